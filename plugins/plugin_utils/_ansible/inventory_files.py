"""Reads where an inventory's variables come from. No template is expanded, and no value is decrypted by itself."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ansible import constants, template
from ansible.inventory.group import Group
from ansible.inventory.helpers import sort_groups
from ansible.parsing.vault import is_encrypted
from ansible.vars.plugins import get_vars_from_path

from .._core.plan.installer_overrides.inventory import LINKED, Inventory, Slot, Source
from .._core.plan.installer_overrides.values import Template, Vaulted, looks_like_template
from .output import short_path
from .variables import plain

# The groups that kubespray fills while it runs, from these others. Their variables count there, and not in our runs.
_KUBESPRAY_GROUPS = {
    "kube_control_plane": {"kube-master"},
    "kube_node": {"kube-node"},
    "calico_rr": {"calico-rr"},
    "k8s_cluster": {"kube_node", "kube_control_plane", "calico_rr"},
}


def read_inventory(manager: Any, loader: Any, hosts: Iterable[str]) -> Inventory:
    """`manager` is Ansible's InventoryManager."""
    paths = [Path(source).absolute() for source in manager._sources if source and os.path.exists(source)]
    directories = [path if path.is_dir() else path.parent for path in paths]
    # The variables beside a later source beat all those beside an earlier one.
    with_variables = [each for each in directories if (each / "group_vars").exists() or (each / "host_vars").exists()]
    target = next(reversed(with_variables or directories), None)
    ours = len(directories) - 1 - directories[::-1].index(target) if target else None

    @cache
    def files(position: int, kind: str, entity: Any) -> list[Source | Slot]:
        directory = directories[position]
        slot = _slot(directory, kind, entity.name) if position == ours else None
        return [*_files(loader, directory, kind, entity), *filter(None, [slot])]

    def beside_sources(kind: str, entities: list[Any]) -> Iterator[Source | Slot]:
        return (each for at in range(len(directories)) for entity in entities for each in files(at, kind, entity))

    known = {name: Group(name) for name in _KUBESPRAY_GROUPS}
    for group in known.values():
        group.depth = 1
    known |= manager.groups
    layers, members = {}, {}
    for host in filter(None, map(manager.hosts.get, hosts)):
        groups = sort_groups([known[name] for name in _group_names(host)])
        layers[str(host.name)] = [
            *map(_inline, [known["all"], *groups]),
            *beside_sources("group_vars", [known["all"]]),
            *beside_sources("group_vars", groups),
            _inline(host),
            *beside_sources("host_vars", [host]),
        ]
        members[str(host.name)] = {group.name for group in groups}
    by_group = {str(name): [host for host in members if name in members[host]] for name in known}
    directory = short_path(str(target)) if target else None
    return Inventory(directory, layers, by_group, constants.DEFAULT_HASH_BEHAVIOUR == "merge")


def _group_names(host: Any) -> set[str]:
    names = {group.name for group in host.get_groups()} - {"all"}
    for name, others in _KUBESPRAY_GROUPS.items():
        names |= {name} if names & others else set()
    return names


def _inline(entity: Any) -> Source:
    return Source(f"the part of the hosts file for {entity.name}", _unexpanded(entity.vars))


def _files(loader: Any, directory: Path, kind: str, entity: Any) -> Iterator[Source]:
    seen: set[str] = set()
    for path in loader.find_vars_files(str(directory / kind), entity.name):
        variables = _unexpanded(loader.load_from_file(path, unsafe=True, **_TRUSTED) or {})
        seen.update(variables)
        yield Source(short_path(str(path)), variables, is_secret=is_encrypted(Path(path).read_bytes()[:64]))
    # Another plugin, such as that of sops, may well have decrypted what it gives.
    others = get_vars_from_path(loader, str(directory), [entity], "task")
    yield Source(f"a vars plugin for {entity.name}", dict.fromkeys(map(str, others.keys() - seen)), is_secret=True)


def _slot(directory: Path, kind: str, name: str) -> Slot | None:
    """None where a copy would have to replace a file or a link, or would change the variables of others."""
    path, place = f"{kind}/{name}", directory / kind / name
    is_linked = place.is_symlink() and os.readlink(place) == name + LINKED
    if "/" in name or place.parent.is_symlink() or place.is_file() or (place.is_symlink() and not is_linked):
        return None
    if place.is_dir():
        return Slot(path, last_entry=max(os.listdir(place), default=""), is_linked=is_linked)
    candidates = (place.with_name(name + ending) for ending in constants.YAML_FILENAME_EXTENSIONS)
    single = next(filter(Path.exists, candidates), None)
    return None if single and single.is_dir() else Slot(path, single_file=single.name if single else None)


def _unexpanded(value: Any) -> Any:
    if hasattr(value, "_ciphertext"):
        ciphertext = value._ciphertext
        return Vaulted(ciphertext.decode() if isinstance(ciphertext, bytes) else ciphertext)
    if isinstance(value, Mapping):
        return {_unexpanded(key): _unexpanded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_unexpanded(item) for item in value]
    if isinstance(value, str) and looks_like_template(value) and _is_trusted(value):
        return Template(value)
    # Up to 2.18, no method of Ansible's unsafe text gives a plain str.
    return "".join(value) if isinstance(value, str) else plain(value)


# Up to 2.18, ansible-core marks the text that is no template. Later releases mark the text that may be one.
_MARKS_TRUST = hasattr(template, "is_trusted_as_template")
_TRUSTED = {"trusted_as_template": True} if _MARKS_TRUST else {}


def _is_trusted(text: str) -> bool:
    return bool(template.is_trusted_as_template(text)) if _MARKS_TRUST else not hasattr(text, "__UNSAFE__")
