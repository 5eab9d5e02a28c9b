"""What the installers' files share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from ...model.host import Host
from ...model.pki import Identity
from ...model.services import Service


@dataclass
class Changes:
    """What a plan does to one installer's services."""

    # The new value of each setting; None where it goes.
    settings: dict[Service, dict[str, str | None]] = field(default_factory=dict)
    sans: list[tuple[Identity, list[str]]] = field(default_factory=list)
    # Each as it is and as it will be.
    services: list[tuple[Service, Service]] = field(default_factory=list)
    # The paths whose owner or mode changes, by host.
    access: dict[str, list[str]] = field(default_factory=dict)
    # The hosts that have moved, with each old address and its new one.
    moves: dict[Host, Mapping[str, str]] = field(default_factory=dict)


@dataclass
class Advice:
    notes: list[str] = field(default_factory=list)
    # By their path in the output directory.
    files: dict[str, str] = field(default_factory=dict)

    def keep(self, name: str, instruction: str, content: Any) -> None:
        comment = "".join(f"# {line}\n" for line in instruction.splitlines())
        self.files[name] = comment + yaml.safe_dump(content, sort_keys=False)
