"""A run's directory under lasting/: the advice of all its plans, in files that can be copied as they are."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from .inventory import Inventory
from .joining import OWN, part, updated
from .kubespray import FOR_ALL, host_of_file
from .placing import Placement
from .types import BY_HAND, commented
from .values import as_variables, merged

_BY_HAND = """\
No file can set these variables beside yours, so add them to your kubespray inventory yourself.
They are listed by host. Keep the entries that a list or dictionary already has."""


@dataclass(frozen=True)
class Export:
    # Both by their path in the run's directory; a link with its target.
    files: dict[str, str]
    links: dict[str, str]
    # Each variable with a source of the user's whose entries were copied.
    copied: Sequence[tuple[str, str]]
    inventory_directory: str | None

    def instructions(self, directory: str) -> Iterator[str]:
        """`directory` is where the files have been written."""
        if any(name.startswith("kubespray/") for name in self.files):
            yield "On the controller, copy the files into your inventory. That replaces none of yours:"
            yield "  " + shlex.join(["cp", "-RP", f"{directory}/kubespray/.", f"{self.inventory_directory}/"])
        if self.links:
            yield "The copy includes links, through which Ansible goes on reading your own files. Keep them as links."
        for variable, source in self.copied:
            yield f"The files have a copy of {variable} from {source}, where a change then has no effect."
            yield f"Put further entries into {part(variable, OWN)}."
        for name in (name for name in self.files if name.startswith(BY_HAND)):
            yield f"A copy cannot do what {directory}/{name} describes. Do that yourself."


def has_variables(plans: Sequence[Mapping[str, str]]) -> bool:
    return any(name.startswith("kubespray/") for files in plans for name in files)


def export(
    plans: Sequence[Mapping[str, str]], inventory: Inventory, run: str, stamp: str, earlier_hosts: Collection[str] = ()
) -> Export:
    """`plans` holds each plan's files. `stamp` tells the files of this run from those of every other."""
    for_all: dict[str, Any] = {}
    by_host: dict[str, dict[str, Any]] = defaultdict(dict)
    others: dict[str, str] = {}
    for name, text in (pair for files in plans for pair in files.items()):
        if name == FOR_ALL:
            variables = yaml.safe_load(text)
            for_all = updated(for_all, variables)
            # A host's value from an earlier plan would beat this one.
            for each, own in by_host.items():
                by_host[each] = updated(own, {key: value for key, value in variables.items() if key in own})
        elif host := host_of_file(name):
            by_host[host] = updated(by_host[host], yaml.safe_load(text))
        else:
            is_further = name in others and name.startswith("kubeadm/")
            others[name] = _merged_text(others[name], text) if is_further else text
    placement = Placement(inventory, stamp, earlier_hosts)
    placement.place(for_all, by_host)
    if placement.by_hand:
        others[f"{BY_HAND}variables.yml"] = commented(_BY_HAND.splitlines()) + as_variables(dict(placement.by_hand))
    heading = f"Keeps what the run {run} of raftmend.etcd changed. Delete this file if you roll that run back."
    files = {f"kubespray/{name}": text for name, text in placement.files(heading).items()}
    return Export(
        files | {_stamped(name, stamp): text for name, text in others.items()},
        {f"kubespray/{name}": target for name, target in placement.links().items()},
        list(placement.copied),
        inventory.directory,
    )


def _merged_text(old: str, new: str) -> str:
    heading = "".join(re.findall(r"(?m)^#.*\n", new))
    return heading + yaml.safe_dump(merged(yaml.safe_load(old), yaml.safe_load(new)), sort_keys=False)


def _stamped(name: str, stamp: str) -> str:
    """kubeadm reads the type of a patch after the +, and applies the patches in the order of their names."""
    if patch := re.fullmatch(r"(.*)\d(\+\w+\.yaml)", name):
        return f"{patch[1]}_raftmend-{stamp}{patch[2]}"
    stem, ending = posixpath.splitext(name)
    return f"{stem}-{stamp}{ending}"
