"""Which settings each etcd release has.

table.json lists, for each setting, what changed in each minor release. A change lasts into later minors, except
the first patch that has the setting (since), its YAML key (yaml_since), its list type (list_since) or one of its
choices (choice_since), and the default under a config file (yaml_default): those hold for their own minor only.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ...common.versions import Version, find_version


@dataclass(frozen=True)
class Spec:
    name: str
    type: str
    default: str | int | bool
    yaml_default: str | int | bool
    # Dotted; empty where a config file cannot give the setting.
    yaml_key: str = ""
    choices: tuple[str, ...] = ()

    @property
    def takes_next_word(self) -> bool:
        return self.type not in ("bool", "ignored")


@dataclass(frozen=True)
class Dropped:
    """A setting of earlier releases. The successor is a setting, `log-level=debug` or `feature-gates=Gate`."""

    spec: Spec
    minor: str
    successor: str | None


@dataclass(frozen=True)
class Table:
    version: Version
    specs: Mapping[str, Spec]
    dropped: Mapping[str, Dropped]
    # The settings that only other, mostly later, releases have.
    elsewhere: frozenset[str]

    def since(self, *firsts: tuple[int, int, int]) -> bool:
        """Whether this release has a change, given the first patch with it on each branch, oldest first."""
        for first in firsts:
            if self.version[:2] == first[:2]:
                return self.version >= first
        return self.version >= firsts[-1]


@cache
def _data() -> Any:
    return json.loads(Path(__file__).with_name("table.json").read_text(encoding="utf-8"))


def known_releases() -> list[Version]:
    """The newest known patch of each minor release, oldest first."""
    return [version for version in map(find_version, _data()["newest"]) if version]


def newest_patch(version: Version) -> Version:
    return next((known for known in known_releases() if known[:2] == version[:2]), version)


def nearest_known(version: Version) -> Version:
    oldest = Version(*known_releases()[0][:2])
    return max(oldest, min(version, newest_patch(version), known_releases()[-1]))


def env_name(name: str) -> str:
    return "ETCD_" + name.upper().replace("-", "_")


def setting_name(key: str) -> str:
    """The flag name behind --some-flag, some_flag or ETCD_SOME_FLAG."""
    return key.lower().removeprefix("etcd_").lstrip("-").replace("_", "-")


def _minor(version: Version) -> str:
    return f"{version.major}.{version.minor}"


def _spec(name: str, changes: Mapping[str, Any], version: Version) -> Spec:
    state: dict[str, Any] = {}
    for minor, change in changes.items():
        if minor <= _minor(version):
            state.update(change)
    local = changes.get(_minor(version), {})
    default = state["default"]
    kind = "string" if version.patch < local.get("list_since", 0) else state["type"]
    yaml_key = "" if version.patch < local.get("yaml_since", 0) else state.get("yaml", name)
    first_patches = local.get("choice_since", {})
    choices = tuple(choice for choice in state.get("choices", ()) if version.patch >= first_patches.get(choice, 0))
    return Spec(name, kind, default, local.get("yaml_default", default), yaml_key, choices)


@lru_cache(maxsize=64)
def table_for(version: Version) -> Table:
    known = nearest_known(version)
    specs = {name: Spec(name, "ignored", "", "") for name in _data()["ignored"]}
    dropped = {}
    for name, changes in _data()["settings"].items():
        last = max(changes)
        if min(changes) > _minor(known) or known.patch < changes.get(_minor(known), {}).get("since", 0):
            continue
        if changes[last].get("removed") and last <= _minor(known):
            dropped[name] = Dropped(_spec(name, changes, known), last, changes[last].get("successor"))
        else:
            specs[name] = _spec(name, changes, known)
    if gates := _data()["gates"].get(_minor(known)):
        specs["feature-gates"] = Spec("feature-gates", "gates", "", "", "feature-gates", tuple(gates))
    return Table(version, specs, dropped, frozenset(_data()["settings"]).difference(specs, dropped))
