"""The user's inventory on the controller: where its variables come from, and where a further file can go."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Source:
    """A file of variables, or those that the hosts file gives one group or host."""

    name: str
    variables: Mapping[str, Any]
    # It is encrypted as a whole, so none of its values may be copied.
    is_secret: bool = False


@dataclass(frozen=True)
class Slot:
    """Where Ansible would read a further file of one group or host, after all that it has."""

    # Such as group_vars/all or host_vars/node2.
    path: str
    # The last name in that directory, if it exists.
    last_entry: str | None = None
    # Such as node2.yml, which a directory of the same name would hide.
    single_file: str | None = None
    # The path is a link that an earlier run made.
    is_linked: bool = False


@dataclass(frozen=True)
class Inventory:
    # The directory that has group_vars and host_vars, if there is one.
    directory: str | None = None
    # By host, in Ansible's order of precedence, with the weakest first.
    layers: Mapping[str, Sequence[Source | Slot]] = field(default_factory=dict)
    # As kubespray sees them, which adds groups while it runs.
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Ansible's hash_behaviour is merge.
    merges: bool = False

    def slot(self, host: str, path: str) -> Slot | None:
        return next((each for each in self.layers.get(host, ()) if isinstance(each, Slot) and each.path == path), None)

    def sources(self, host: str, variable: str, below: Slot | None = None) -> list[Source]:
        """Those that set this variable. `below` keeps only those that a file there would beat."""
        layers = self.layers.get(host, ())
        weaker = layers[: layers.index(below)] if below else layers
        return [each for each in weaker if isinstance(each, Source) and variable in each.variables]

    def wins(self, host: str, variable: str, slot: Slot) -> bool:
        return self.sources(host, variable, slot) == self.sources(host, variable)

    def value(self, sources: Sequence[Source], variable: str) -> Any:
        """None if none of them sets it."""
        result = None
        for value in (source.variables[variable] for source in sources):
            both = self.merges and isinstance(result, dict) and isinstance(value, dict)
            result = {**(result or {}), **value} if both else value
        return result

    def names(self, host: str) -> set[str]:
        return {name for each in self.layers.get(host, ()) if isinstance(each, Source) for name in each.variables}


# A slot whose single file is linked in keeps its files in a directory with this ending, which Ansible ignores.
LINKED = ".raftmend"
