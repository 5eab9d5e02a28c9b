"""What the inventory intends for an etcd that is not installed yet."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.group import Group
from ansible.vars.plugins import get_vars_from_inventory_sources

from .._core.common.errors import RaftmendError
from .._core.common.json_type import Json
from .._core.model.candidates import CLUSTER_VARIABLES, HOST_VARIABLES
from .base import Action, last_line
from .variables import plain

INTENTIONS = "intentions"
_CLUSTER_GROUP = "k8s_cluster"


def read_intentions(action: Action) -> Json:
    """By host, each variable that is set, as text. One that cannot be evaluated is None."""
    task, hosts = action._task, {}
    manager, of_group = task.get_variable_manager(), _group_variables(action)
    for host in action.workspace.roles():
        variables = manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(host), task=task)
        hosts[host] = _evaluated(action, variables, HOST_VARIABLES)
        hosts[host] |= _evaluated(action, {**of_group, **variables}, CLUSTER_VARIABLES)
    return hosts


def _group_variables(action: Action) -> Mapping[str, Any]:
    """kubespray keeps the ranges in the files of a group that it makes only in its own runs."""
    sources = action.variables.get("ansible_inventory_sources") or ()
    try:
        return dict(get_vars_from_inventory_sources(action._loader, sources, [Group(_CLUSTER_GROUP)], "task"))
    except AnsibleError as error:
        raise RaftmendError(f"The inventory's group_vars/{_CLUSTER_GROUP} cannot be read: {last_line(error)}") from None


def _evaluated(action: Action, variables: Mapping[str, Any], names: Iterable[str]) -> dict[str, str | None]:
    templar = action._templar.copy_with_new_env(available_variables=variables)
    values: dict[str, str | None] = {}
    for name in (name for name in names if name in variables):
        try:
            value = plain(templar.template(variables[name]))
        except AnsibleError:
            values[name] = None
            continue
        if value not in (None, ""):
            values[name] = str(value).strip()
    return values
