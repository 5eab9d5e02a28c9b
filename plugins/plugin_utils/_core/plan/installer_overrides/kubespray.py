"""kubespray writes etcd's files anew from its inventory, and hands out certificates from the first etcd host."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from ...discovery.installers.traces import CERT_DIR, CNI_CERT_DIRS
from ...formats.etcd_config.apiserver import OVERRIDES, SERVERS
from ...formats.x509.names import as_address
from ...model.addresses import ADVERTISE
from ...model.cluster import Model
from ...model.host import File, Host
from ...model.pki import Identity
from ...model.services import Member, Service
from .kubeadm import flag_patch, is_shared, leave_out_successors, pod_patch
from .kubespray_env import MAIN_VARIABLES, VARIABLES, EnvVariables, removal_note
from .types import Advice, Changes

# Calico and Cilium read hard links to a node's certificate, which a rename alone would leave with the old one.
LINK_DIRECTORIES = (CERT_DIR, *CNI_CERT_DIRS)
_LEAF_PREFIXES = ("member-", "admin-", "node-")
# kubespray's template for kubeadm lists these flags itself, so an extra argument would be there twice.
POD_VARIABLES = {
    **{name: variable for name, variable in VARIABLES.items() if not name.endswith(("cert-auth", "cipher-suites"))},
    **{name: MAIN_VARIABLES[name] for name in ("listen-metrics-urls", "log-level")},
    "data-dir": "etcd_data_dir",
}
_APISERVER_FLAGS = {
    "etcd-compaction-interval": "kube_apiserver_etcd_compaction_interval",
    "storage-backend": "kube_apiserver_storage_backend",
    "request-timeout": "kube_apiserver_request_timeout",
    "event-ttl": "event_ttl_duration",
}
# Where kubeadm runs etcd, kubespray ignores or overrides these.
_EXTERNAL_ETCD = {
    SERVERS: "etcd_access_addresses",
    "etcd-cafile": "kube_etcd_cacert_file",
    "etcd-certfile": "kube_etcd_cert_file",
    "etcd-keyfile": "kube_etcd_key_file",
}
_EVENTS = "/events#"
_EVENTS_SERVERS = "etcd_events_access_addresses_semicolon"
APISERVER_VARIABLES = {**_APISERVER_FLAGS, **_EXTERNAL_ETCD, OVERRIDES: _EVENTS_SERVERS}
_STOCK_FILES = {"etcd-cafile": "ca.pem", "etcd-certfile": "node-*.pem", "etcd-keyfile": "node-*-key.pem"}
FOR_ALL = "kubespray/group_vars/all.yml"
_ADD = """Add this to the variables of {whom} in your kubespray inventory.
Keep the entries that a list or dictionary has, and the defaults of etcd_cert_alt_names."""


def master_copy(model: Model, identity: Identity, notes: list[str]) -> tuple[Host, File, File] | None:
    """The first etcd host, and its copies of this certificate and its key, which were seldom read."""
    paths = [file.real_path or file.path for file in (identity.cert, identity.key)]
    members = [member for member in model.members if member.installer == "kubespray"]
    if not members or not posixpath.basename(paths[0]).startswith(_LEAF_PREFIXES):
        return None
    first = model.hosts.get(model.etcd_hosts[0]) if model.etcd_hosts else None
    if first is identity.host:
        return None
    if first is None or not first.changeable:
        notes.append(
            f"kubespray will overwrite {paths[0]} on {identity.host.name} from the first etcd host, which is "
            f"{'outside --limit' if first else 'not part of this run'}. Copy the certificate and its key there."
        )
        return None
    cert, key = map(first.file, paths)
    # On the first host such a name may be a symlink to that host's own certificate.
    return None if cert.missing or cert.real_path not in (None, cert.path) else (first, cert, key)


def advise(model: Model, changes: Changes, advice: Advice) -> None:
    leave_out_successors(changes, advice)
    by_host: dict[str, dict[str, Any]] = defaultdict(dict)
    for_all: dict[str, Any] = {}
    for service, settings in changes.settings.items():
        variables = by_host[service.host.name]
        if isinstance(service, Member) and not service.manifest:
            env_variables = EnvVariables(model, changes, service, variables, for_all, advice.notes)
            for name, value in settings.items():
                env_variables.keep(name, value)
        else:
            _keep_flags(model, changes, service, variables, for_all, advice)
    for host, addresses in changes.moves.items():
        by_host[host.name] |= _address_variables(host, addresses)
    for before, after in changes.services:
        _add_patch(by_host[before.host.name], before, "strategic", pod_patch(before, after))
    for name, variables in by_host.items():
        keep_for_host(advice, name, variables)
    if for_all := for_all | _alt_names(model, changes):
        advice.keep(FOR_ALL, _ADD.format(whom="all hosts"), for_all)
    if for_all or any(by_host.values()):
        advice.notes.append("kubespray's next run undoes these changes, unless its inventory has the variables below.")
    if changes.access:
        advice.notes.append("kubespray's next run resets owners and modes, from etcd_owner and etcd_cert_group.")


def keep_for_host(advice: Advice, host: str, variables: dict[str, Any]) -> None:
    if variables:
        advice.keep(f"kubespray/host_vars/{host}.yml", _ADD.format(whom=host), variables)


def host_of_file(name: str) -> str | None:
    found = re.fullmatch(r"kubespray/host_vars/(.+)\.yml", name)
    return found[1] if found else None


def _address_variables(host: Host, addresses: Mapping[str, str]) -> dict[str, str]:
    """`ip` also places kube-apiserver and kubelet, so it stays where it is another address that the host still has."""
    variables: dict[str, str] = {}
    for old, new in addresses.items():
        main = "ip6" if ":" in new else "ip"
        if host.variables.get(main) in set(host.addresses) - {new}:
            variables |= {"etcd_address": new, "etcd_access_address": new}
        else:
            variables[main] = new
        variables |= {name: new for name, value in host.variables.items() if value == old}
    return variables


def _keep_flags(
    model: Model, changes: Changes, service: Service, for_host: dict[str, Any], for_all: dict[str, Any], advice: Advice
) -> None:
    """Of a program whose manifest kubeadm writes, from one ClusterConfiguration for all nodes."""
    own = {}
    is_external = service.installer == "kubespray" and not isinstance(service, Member)
    for name, value in changes.settings[service].items():
        if value is None:
            advice.notes.append(removal_note(name))
        elif name.startswith("initial-cluster"):
            continue
        elif is_external and _is_stock(model, name, value):
            # A variable would pin it, and a later change of the members would then not reach kube-apiserver.
            advice.notes.append(removal_note(APISERVER_VARIABLES[name]))
        elif not is_shared(model, changes, service, name, value):
            own[name] = value
        elif isinstance(service, Member):
            _set_flag(for_all, POD_VARIABLES, "etcd_extra_vars", name, value)
        elif is_external and (variable := _external_variable(name, value)):
            for_all[APISERVER_VARIABLES[name]] = variable
        else:
            _set_flag(for_all, _APISERVER_FLAGS, "kube_kubeadm_apiserver_extra_args", name, value)
    _add_patch(for_host, service, "json", flag_patch(service, own, advice))


def _is_stock(model: Model, name: str, value: str) -> bool:
    """kubespray gives kube-apiserver this value by itself."""
    if name in _STOCK_FILES:
        return fnmatchcase(value, f"{CERT_DIR}/{_STOCK_FILES[name]}")
    urls = set(value.removeprefix(_EVENTS).split(";") if name == OVERRIDES else value.split(","))
    stored = [{url for each in cluster.stored for url in each.client_urls} for cluster in model.clusters]
    # No member list can be read while the cluster is down.
    configured = [
        {url for each in cluster.members for url in each.config.items(ADVERTISE["client"])}
        for cluster in model.clusters
        if len(cluster.members) == cluster.size
    ]
    return name in (SERVERS, OVERRIDES) and urls in stored + configured


def _external_variable(name: str, value: str) -> str | None:
    """The value of the flag's own variable, if that can express it."""
    if name in _STOCK_FILES:
        return posixpath.basename(value) if posixpath.dirname(value) == CERT_DIR else None
    if name == OVERRIDES:
        return value.removeprefix(_EVENTS) if value.startswith(_EVENTS) else None
    return value if name == SERVERS else None


def _set_flag(variables: dict[str, Any], own: Mapping[str, str], dictionary: str, name: str, value: str) -> None:
    if name in own:
        variables[own[name]] = value
    else:
        variables.setdefault(dictionary, {})[name] = value


def _add_patch(variables: dict[str, Any], service: Service, form: str, patch: object) -> None:
    if patch:
        variables.setdefault("kubeadm_patches", []).append({"target": service.program, "type": form, "patch": patch})


def _alt_names(model: Model, changes: Changes) -> dict[str, list[str]]:
    """The added SANs that neither kubespray nor the inventory would think of."""
    hosts = [host for host in model.hosts.values() if "etcd" in host.roles]
    stock = {"localhost", "127.0.0.1", "::1", *(host.name for host in hosts)}
    stock |= {str(host.variables.get(name)) for host in hosts for name in ("ip", "access_ip", "ip6", "access_ip6")}
    added = dict.fromkeys(name for _unused, names in changes.sans for name in names if name not in stock)
    variables = {}
    for variable, wanted in (
        ("etcd_cert_alt_names", [name for name in added if not as_address(name)]),
        ("etcd_cert_alt_ips", [name for name in added if as_address(name)]),
    ):
        listed = hosts[0].variables.get(variable, ()) if hosts else ()
        if missing := [name for name in wanted if name not in listed]:
            variables[variable] = missing
    return variables
