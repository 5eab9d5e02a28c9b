"""A run's directory under lasting/: the advice of all its plans, in files that can be copied as they are."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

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
    advice = merged_advice(plans)
    for_all = yaml.safe_load(advice.get(FOR_ALL, "{}"))
    by_host = {host: yaml.safe_load(text) for name, text in advice.items() if (host := host_of_file(name))}
    others = {name: text for name, text in advice.items() if not name.startswith("kubespray/")}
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


def merged_advice(plans: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """The plans' files, of which a later one adds to an earlier one of the same name."""
    files: dict[str, str] = {}
    for plan in plans:
        shared = yaml.safe_load(plan.get(FOR_ALL, "{}"))
        # A host's value from an earlier plan would beat this plan's value for all.
        for name in filter(host_of_file, files):
            own = yaml.safe_load(files[name])
            files[name] = _with(files[name], updated(own, {key: shared[key] for key in shared if key in own}))
        for name, text in plan.items():
            if name in files and not name.startswith(BY_HAND):
                join = updated if name.startswith("kubespray/") else merged
                files[name] = _with(text, join(yaml.safe_load(files[name]), yaml.safe_load(text)))
            else:
                files[name] = text
    return files


def _with(text: str, content: object) -> str:
    """The same heading over other content."""
    return "".join(re.findall(r"(?m)^#.*\n", text)) + yaml.safe_dump(content, sort_keys=False)


def _stamped(name: str, stamp: str) -> str:
    """kubeadm reads the type of a patch after the +, and applies the patches in the order of their names."""
    if patch := re.fullmatch(r"(.*)\d(\+\w+\.yaml)", name):
        return f"{patch[1]}_raftmend-{stamp}{patch[2]}"
    stem, ending = posixpath.splitext(name)
    return f"{stem}-{stamp}{ending}"
