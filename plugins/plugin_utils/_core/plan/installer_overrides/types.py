"""What the installers' files share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from ...model.host import Host
from ...model.pki import Identity
from ...model.services import Service

# For the files that Ansible must not read, since they say what to edit.
BY_HAND = "by-hand/"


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
    # What to add to the installer's files. `export` turns them into files that can be copied.
    files: dict[str, str] = field(default_factory=dict)

    def keep(self, name: str, instruction: str, content: Any) -> None:
        self.files[name] = commented([instruction]) + yaml.safe_dump(content, sort_keys=False)


def commented(texts: Iterable[str]) -> str:
    return "".join(f"# {line}\n" for text in texts for line in text.splitlines())
