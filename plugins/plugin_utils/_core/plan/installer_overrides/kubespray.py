"""kubespray writes etcd's files anew from its inventory, and hands out certificates from the first etcd host."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ...discovery.installers.kubespray import CERT_DIR
from ...formats.x509.names import as_address
from ...model.cluster import Model
from ...model.host import File, Host
from ...model.pki import Identity
from ...model.services import Member, Service
from .kubeadm import flag_patch, is_shared, pod_patch
from .kubespray_env import VARIABLES, EnvVariables, removal_note
from .types import Advice, Changes

# Calico and Cilium read hard links to a node's certificate, which a rename alone would leave with the old one.
LINK_DIRECTORIES = (CERT_DIR, "/etc/calico/certs", "/etc/cilium/certs")
_LEAF_PREFIXES = ("member-", "admin-", "node-")
# Setting etcd_cert_alt_names drops its default.
_DEFAULT_NAMES = ("etcd.kube-system.svc.cluster.local", "etcd.kube-system.svc", "etcd.kube-system", "etcd")
# kubespray's template for kubeadm lists these flags itself, so an extra argument would be there twice.
_POD_VARIABLES = {
    **{name: variable for name, variable in VARIABLES.items() if not name.endswith(("cert-auth", "cipher-suites"))},
    "data-dir": "etcd_data_dir",
    "listen-metrics-urls": "etcd_listen_metrics_urls",
    "log-level": "etcd_log_level",
    "max-request-bytes": "etcd_max_request_bytes",
    "metrics": "etcd_metrics",
}
_APISERVER_FILES = {
    "etcd-cafile": "kube_etcd_cacert_file",
    "etcd-certfile": "kube_etcd_cert_file",
    "etcd-keyfile": "kube_etcd_key_file",
}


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
    by_host: dict[str, dict[str, Any]] = defaultdict(dict)
    for_all: dict[str, Any] = {}
    for service, settings in changes.settings.items():
        variables = by_host[service.host.name]
        if isinstance(service, Member) and not service.manifest:
            env_variables = EnvVariables(model, changes, service, variables, advice.notes)
            for name, value in settings.items():
                env_variables.keep(name, value)
        else:
            shared = {name for name, value in settings.items() if is_shared(model, changes, service, name, value)}
            _keep_flags(service, settings, shared, variables, for_all, advice)
    for host, addresses in changes.moves.items():
        by_host[host.name] |= _address_variables(host, addresses)
    for before, after in changes.services:
        _add_patch(by_host[before.host.name], before, "strategic", pod_patch(before, after))
    files = {f"host_vars/{host}.yml": variables for host, variables in by_host.items() if variables}
    if for_all := for_all | _alt_names(model, changes):
        files["group_vars/all.yml"] = for_all
    if any("kubeadm_patches" in variables for variables in files.values()):
        advice.notes.append("A host's kubeadm_patches replaces its group's, so copy the group's patches into it.")
    for name, variables in files.items():
        advice.keep(f"kubespray/{name}", f"Merge this into {name} of your kubespray inventory.", variables)
    if files:
        advice.notes.append("kubespray's next run undoes these changes, unless its inventory has the variables below.")
    if changes.access:
        advice.notes.append("kubespray's next run resets owners and modes, from etcd_owner and etcd_cert_group.")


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
    service: Service,
    settings: dict[str, str | None],
    shared: set[str],
    for_host: dict[str, Any],
    for_all: dict[str, Any],
    advice: Advice,
) -> None:
    """Of a program whose manifest kubeadm writes, from one ClusterConfiguration for all nodes."""
    own = {}
    for name, value in settings.items():
        if value is None:
            advice.notes.append(removal_note(name))
        elif name.startswith("initial-cluster"):
            continue
        elif service.installer == "kubespray" and not isinstance(service, Member):
            _set_for_external_etcd(for_host, name, value)
        elif name in shared:
            _set_flag(for_all, isinstance(service, Member), name, value)
        else:
            own[name] = value
    _add_patch(for_host, service, "json", flag_patch(service, own, advice))


def _set_for_external_etcd(variables: dict[str, Any], name: str, value: str) -> None:
    """A flag of kube-apiserver. Where kubeadm runs etcd, kubespray ignores or overrides these variables."""
    if name == "etcd-servers":
        variables["etcd_access_addresses"] = value
    elif name in _APISERVER_FILES:
        variables[_APISERVER_FILES[name]] = posixpath.basename(value)
    else:
        _set_flag(variables, False, name, value)


def _set_flag(variables: dict[str, Any], is_etcd: bool, name: str, value: str) -> None:
    own = _POD_VARIABLES if is_etcd else {"etcd-compaction-interval": "kube_apiserver_etcd_compaction_interval"}
    if name in own:
        variables[own[name]] = value
    else:
        variables.setdefault("etcd_extra_vars" if is_etcd else "kube_kubeadm_apiserver_extra_args", {})[name] = value


def _add_patch(variables: dict[str, Any], service: Service, form: str, patch: object) -> None:
    if patch:
        variables.setdefault("kubeadm_patches", []).append({"target": service.program, "type": form, "patch": patch})


def _alt_names(model: Model, changes: Changes) -> dict[str, list[str]]:
    """The added SANs that kubespray would not think of itself, after those that the inventory already lists."""
    hosts = [host for host in model.hosts.values() if "etcd" in host.roles]
    stock = {"localhost", "127.0.0.1", "::1", *_DEFAULT_NAMES, *(host.name for host in hosts)}
    stock |= {str(host.variables.get(name)) for host in hosts for name in ("ip", "access_ip", "ip6", "access_ip6")}
    added = [name for _unused, names in changes.sans for name in names if name not in stock]
    variables = {}
    for variable, default, wanted in (
        ("etcd_cert_alt_names", _DEFAULT_NAMES, [name for name in added if not as_address(name)]),
        ("etcd_cert_alt_ips", (), [name for name in added if as_address(name)]),
    ):
        listed = next((host.variables[variable] for host in hosts if host.variables.get(variable)), default)
        if set(wanted) - set(listed):
            variables[variable] = list(dict.fromkeys([*map(str, listed), *wanted]))
    return variables
