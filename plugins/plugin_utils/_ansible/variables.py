"""Ansible's variables as plain Python values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError

from .._core.common.errors import RaftmendError
from .._core.inventory.options import PREFIX, Options, read_options
from .._core.inventory.scope import INVENTORY_VARIABLES


def plain(value: Any) -> Any:
    """Without the subclasses and lazy containers that differ between ansible-core releases."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    # A stand-in for a byte that was not UTF-8 would fail a task whose result holds it.
    return str(value).encode("utf-8", "backslashreplace").decode()


def options_from(variables: Mapping[str, Any], templar: Any, suffix: str = "") -> Options:
    """`suffix` narrows the variables that are read."""
    values = {}
    for name in variables:
        if name.startswith(PREFIX) and name.endswith(suffix):
            try:
                values[str(name)] = plain(templar.template(variables[name]))
            except AnsibleError as error:
                raise RaftmendError(f"{name} cannot be evaluated: {error}") from None
    return read_options(values)


def inventory_variables(host_variables: Mapping[str, Any]) -> dict[str, Any]:
    """kubespray defines some of these from facts that exist only in its own runs; those are left out."""
    intent = {}
    for name in INVENTORY_VARIABLES:
        try:
            value = plain(host_variables.get(name))
        except AnsibleError:
            continue
        if isinstance(value, str | list) and "{{" not in str(value):
            intent[name] = value
    return intent
