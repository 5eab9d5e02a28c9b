"""kubespray's lists and dictionaries, which must gain entries and lose none.

Ansible can only replace a variable. So each run's entries get a variable of their own, the user's get another, and a
template joins them all. The runs' files then add up in whatever order they are copied, and each can be deleted alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .inventory import Inventory, Slot
from .values import Template, holds_secret, merged

# With the defaults of kubespray's roles, which any value in the inventory replaces.
JOINED: dict[str, Any] = {
    "etcd_cert_alt_names": [
        Template("etcd.kube-system.svc.{{ dns_domain | default('cluster.local') }}"),
        "etcd.kube-system.svc",
        "etcd.kube-system",
        "etcd",
    ],
    "etcd_cert_alt_ips": [],
    "etcd_extra_vars": {},
    "kube_kubeadm_apiserver_extra_args": {},
    "kubeadm_patches": [],
}
# The user's entries of then and of later. Both sort before every run's stamp, so that the runs win.
_BEFORE, OWN = "0_before", "1_own"


@dataclass(frozen=True)
class Before:
    """What a list or dictionary holds without the entries of any run."""

    value: Any
    can_be_copied: bool
    # The source that sets the variable itself, and that a new file will beat.
    source: str | None


def part(variable: str, name: str = "") -> str:
    return f"lasting_{variable}_{name}"


def before(inventory: Inventory, host: str, variable: str, below: Slot | None = None) -> Before:
    name, sources = variable, inventory.sources(host, variable, below)
    source = sources[-1].name if sources else None
    if inventory.value(sources, variable) == _template(variable):
        name, source = part(variable, _BEFORE), None
        sources = inventory.sources(host, name, below)
    # Only a merge lets more than the last one count.
    sources = sources if inventory.merges else sources[-1:]
    value = inventory.value(sources, name)
    value = JOINED[variable] if value is None else value
    is_usable = isinstance(value, (type(JOINED[variable]), Template))
    return Before(value, is_usable and not any(each.is_secret for each in sources) and not holds_secret(value), source)


def joined(variable: str, old: Before, entries: Any, stamp: str) -> dict[str, Any]:
    return {part(variable, stamp): entries, part(variable, _BEFORE): old.value, variable: _template(variable)}


def updated(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Two sets of variables as one. Any other list, such as the cipher suites, is a single value."""
    return old | {name: merged(old.get(name), value) if name in JOINED else value for name, value in new.items()}


def keys(inventory: Inventory, host: str, variable: str) -> set[str]:
    """Of a dictionary, as far as they show without expanding a template."""
    names = (name for name in inventory.names(host) if name == variable or name.startswith(part(variable)))
    values = (inventory.value(inventory.sources(host, name), name) for name in names)
    return {key for value in values if isinstance(value, dict) for key in value}


def _template(variable: str) -> Template:
    join = "combine" if isinstance(JOINED[variable], dict) else "flatten(levels=1)"
    return Template(f"{{{{ query('vars', *(query('varnames', '^{part(variable)}') | sort)) | {join} }}}}")
