"""An installer goes on writing some old names, and etcd 3.6 refuses to start with such a name beside its successor."""

from __future__ import annotations

from ...formats.etcd_config.table import known_releases, table_for
from ...formats.etcd_config.values import split


def successor_of(old: str) -> tuple[str, str]:
    """The setting that takes its place, and the gate, if that setting is a list of gates."""
    name, _unused, gate = (table_for(known_releases()[-1]).dropped[old].successor or "").partition("=")
    return name, gate


def without_successor(old: str, name: str, value: str) -> str:
    """What is left of a setting's value when the part that stands for the old name is taken out."""
    successor, gate = successor_of(old)
    if name != successor:
        return value
    return ",".join(item for item in split(value) if gate and item.partition("=")[0].strip() != gate)
