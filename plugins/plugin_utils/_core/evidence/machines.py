"""A host is a machine, whatever names the inventory gives it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from ..common.json_type import Json

_ROLES = ("etcd", "control_plane", "client")


@dataclass(frozen=True, eq=False)
class _Name:
    """One inventory name, with the facts that show which machine it is."""

    name: str
    entry: Json
    roles: frozenset[str]
    variables: Json
    was_visited: bool
    machine: str | None
    addresses: frozenset[str]
    # The hostname and the processes, for evidence that has no `machine`.
    running: tuple[object, ...] | None
    # It was read to the end, and as root.
    quality: tuple[bool, bool]

    @property
    def dialled(self) -> str:
        return str(self.variables.get("ansible_host", self.name))

    @property
    def port(self) -> str:
        return str(self.variables.get("ansible_port", 22))

    @property
    def stated(self) -> set[str]:
        """The addresses that the inventory gives it. kubespray needs them on an interface of the host."""
        return {str(self.variables[family]) for family in ("ip", "ip6") if family in self.variables}

    @property
    def own_addresses(self) -> set[str]:
        """Those that the inventory gives it, and that it has."""
        return {*self.stated, self.dialled} & self.addresses

    @property
    def is_within_limit(self) -> bool:
        return bool(self.entry.get("changeable", self.was_visited))


def one_entry_per_machine(entries: Mapping[str, Json]) -> dict[str, Json]:
    """The hosts of the evidence, each under its name in the etcd group, or else in the group that comes next.

    An entry that stands for several has `other_names`, and in `reached_as` the name through which to change it.
    """
    names = [each for name, entry in entries.items() if (each := _read(name, entry))]
    machines: list[list[_Name]] = []
    for name in (name for name in names if name.was_visited):
        if known := next((machine for machine in machines if _is_same(machine[0], name)), None):
            known.append(name)
        else:
            machines.append([name])
    for name in (name for name in names if not name.was_visited):
        holders = [machine for machine in machines if _leads_to(name, machine)]
        # Two names in one group are meant for two machines, and one of them may have a typo in its address.
        if len(holders) == 1 and not any(name.roles & sibling.roles for sibling in holders[0]):
            holders[0].append(name)
    merged = dict(entries)
    for machine in (machine for machine in machines if len(machine) > 1):
        machine.sort(key=lambda alias: ([role not in alias.roles for role in _ROLES[:2]], names.index(alias)))
        merged[machine[0].name] = _merge(machine)
        for other in machine[1:]:
            del merged[other.name]
    return merged


def _read(name: str, entry: Json) -> _Name | None:
    """None where the evidence is damaged, which the model reports."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        found = entry.get("found") or {}
        addresses = (ip_address(text.partition("/")[0]) for text in found.get("addresses", ()))
        processes = sorted((process["pid"], process["args"]) for process in found.get("processes", ()))
        return _Name(
            name,
            entry,
            frozenset(entry["roles"]),
            dict(entry.get("variables", {})),
            was_visited=bool(found),
            machine=found.get("machine"),
            addresses=frozenset(str(each) for each in addresses if not each.is_loopback and not each.is_link_local),
            running=(found["hostname"], processes) if processes else None,
            quality=(bool(found) and not entry.get("error"), found.get("uid") == 0),
        )
    return None


def _is_same(one: _Name, other: _Name) -> bool:
    if not one.machine or not other.machine:
        return bool(one.running and one.addresses) and (one.running, one.addresses) == (other.running, other.addresses)
    # Machines that were cloned while they ran share even their boot.
    apart = one.own_addresses - other.addresses and other.own_addresses - one.addresses
    return one.machine == other.machine and not apart


def _leads_to(unvisited: _Name, machine: Sequence[_Name]) -> bool:
    """Only the inventory can tell. Another port at the same address may be forwarded to another machine."""
    visited = machine[0]
    if not visited.machine:
        return False
    if unvisited.stated:
        return unvisited.stated <= visited.addresses
    return unvisited.dialled in visited.addresses and any(unvisited.port == name.port for name in machine)


def _merge(names: Sequence[_Name]) -> Json:
    witness = max(names, key=lambda name: name.quality)
    door = max(names, key=lambda name: (name.quality, name.is_within_limit))
    return {
        **witness.entry,
        "roles": [role for role in _ROLES if any(role in name.roles for name in names)],
        "variables": names[0].variables,
        "changeable": any(name.is_within_limit for name in names),
        "other_names": [name.name for name in names[1:]],
        "reached_as": door.name,
    }
