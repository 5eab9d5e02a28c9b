"""Gives kubespray's variables files that Ansible reads, and that neither replace nor hide one of the user's."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from ...formats.etcd_config.table import env_name
from .inventory import LINKED, Inventory, Slot
from .joining import JOINED, OWN, before, joined, keys, part, updated
from .kubespray import APISERVER_VARIABLES, POD_VARIABLES
from .kubespray_env import MAIN_VARIABLES, VARIABLES
from .types import commented
from .values import as_variables, merged

Variables = dict[str, Any]
# kubespray writes a dictionary's entries after its own settings, so an entry of the same name beats the variable.
_BEATEN_BY = {
    **{
        variable: ("etcd_extra_vars", (name, env_name(name)))
        for name, variable in {**VARIABLES, **MAIN_VARIABLES, **POD_VARIABLES}.items()
    },
    **{variable: ("kube_kubeadm_apiserver_extra_args", (name,)) for name, variable in APISERVER_VARIABLES.items()},
}


class Placement:
    """`stamp` is in the names of the files and of their variables, and sorts after that of every earlier run."""

    def __init__(self, inventory: Inventory, stamp: str, earlier_hosts: Collection[str] = ()) -> None:
        self._inventory, self._stamp = inventory, stamp
        # An earlier run's file for such a host may be copied later, and would then beat a group's.
        self._earlier_hosts = earlier_hosts
        self._variables: dict[Slot, Variables] = defaultdict(dict)
        self._notes: dict[Slot, list[str]] = defaultdict(list)
        # By host, what no file of ours can set.
        self.by_hand: dict[str, Variables] = defaultdict(dict)
        # Each variable with a source of the user's whose entries were copied.
        self.copied: dict[tuple[str, str], None] = {}

    def place(self, for_all: Variables, by_host: Mapping[str, Variables]) -> None:
        own: dict[str, Variables] = defaultdict(dict)
        for host in self._inventory.layers:
            for_all = updated(for_all, self._beaten(host, for_all))
        for variable, value in for_all.items():
            for host in self._place_for_all(variable, value):
                own[host][variable] = value
        for host, variables in by_host.items():
            own[host] = updated(own[host], updated(variables, self._beaten(host, variables)))
        for host, variables in sorted(own.items()):
            for variable, value in variables.items():
                # A host's part has the name of its group's, and so replaces it.
                entries = merged(for_all.get(variable), value) if variable in JOINED else value
                if not self._put(self._inventory.slot(host, f"host_vars/{host}"), host, variable, entries):
                    self.by_hand[host][variable] = entries

    def _place_for_all(self, variable: str, value: Any) -> list[str]:
        """It goes to a group, so that a later host has it too. Returns the hosts that need it in their own file."""
        inventory = self._inventory
        hosts, groups = self._readers(variable)
        slots = [slot for group in groups if hosts and (slot := inventory.slot(hosts[0], f"group_vars/{group}"))]
        slot = min(slots, key=lambda each: self._drawbacks(each, hosts, variable), default=None)
        if not slot or not self._put(slot, hosts[0], variable, value):
            if not hosts:
                self.by_hand["all"][variable] = value
            return hosts
        if variable not in JOINED:
            return [host for host in hosts if not inventory.wins(host, variable, slot) or host in self._earlier_hosts]
        old = before(inventory, hosts[0], variable, slot).value
        return [
            host
            for host in hosts
            if not inventory.wins(host, variable, slot) or before(inventory, host, variable).value != old
        ]

    def _drawbacks(self, slot: Slot, hosts: list[str], variable: str) -> tuple[int, bool, bool]:
        losses = sum(not self._inventory.wins(host, variable, slot) for host in hosts)
        return losses, slot.single_file is not None, slot.last_entry is None

    def _readers(self, variable: str) -> tuple[list[str], tuple[str, ...]]:
        """The hosts on which kubespray reads it, and the groups that may set it."""
        groups = self._inventory.groups
        is_for_apiserver = variable.startswith("kube") or variable in APISERVER_VARIABLES.values()
        group = "etcd" if groups.get("etcd") and not is_for_apiserver else "kube_control_plane"
        if not groups.get(group):
            return list(self._inventory.layers), ("all",)
        # The network plugin and kubespray's own checks read the endpoints too.
        return list(groups[group]), (group,) if "addresses" in variable else ("all", group)

    def _beaten(self, host: str, variables: Variables) -> Variables:
        entries: dict[str, Variables] = defaultdict(dict)
        for variable in (name for name in variables if name in _BEATEN_BY and host in self._readers(name)[0]):
            (dictionary, names), value = _BEATEN_BY[variable], variables[variable]
            for key in keys(self._inventory, host, dictionary).intersection(names):
                entries[dictionary][key] = ",".join(value) if isinstance(value, list) else value
        return entries

    def _put(self, slot: Slot | None, host: str, variable: str, value: Any) -> bool:
        if not slot:
            return False
        if variable not in JOINED:
            self._variables[slot][variable] = value
            return True
        old = before(self._inventory, host, variable, slot)
        if old.can_be_copied:
            self._variables[slot] |= joined(variable, old, value, self._stamp.replace("-", "_"))
            self._notes[slot].append(
                f"This file decides {variable}. Put your own further entries into {part(variable, OWN)}."
            )
            if old.source and old.value:
                self.copied[variable, old.source] = None
        return old.can_be_copied

    def files(self, heading: str) -> dict[str, str]:
        return {
            f"{_directory(slot)}/{self._file_name(slot)}": commented([heading, *self._notes[slot]])
            + as_variables(variables)
            for slot, variables in self._variables.items()
        }

    def links(self) -> dict[str, str]:
        """Ansible reads a directory or a single file, never both. So the directory gets a link to the file.

        The directory is itself a link. A copy that leaves out links then changes nothing, and hides nothing.
        """
        links = {}
        for slot in (slot for slot in self._variables if slot.single_file):
            links[f"{_directory(slot)}/0-{slot.single_file}"] = f"../{slot.single_file}"
            links[slot.path] = posixpath.basename(_directory(slot))
        return links

    def _file_name(self, slot: Slot) -> str:
        """Ansible reads a directory in the order of its names, and the last file wins."""
        last, ending = slot.last_entry or "", f"-raftmend-{self._stamp}.yml"
        names = (stem + ending for stem in ("zz", re.sub(r"-raftmend-[^.]*\.yml$", "", last), last))
        return next(name for name in names if name > last)


def _directory(slot: Slot) -> str:
    return slot.path + LINKED if slot.single_file or slot.is_linked else slot.path
