"""Which of the inventory's hosts a run visits, and as what."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .options import Options

# The values of kubespray's variables with which the network plugin keeps its state in etcd.
CNI_USES_ETCD = (("calico_datastore", "etcd"), ("cilium_identity_allocation_mode", "kvstore"))
# What an inventory says of a host's address, name and certificates in etcd. Nothing else enters the evidence.
INVENTORY_VARIABLES = (
    *("ansible_host", "ip", "access_ip", "ip6", "access_ip6"),
    *("etcd_member_name", "etcd_access_address", "etcd_deployment_type"),
    *("etcd_cert_alt_names", "etcd_cert_alt_ips", "cert_management"),
    *dict(CNI_USES_ETCD),
)
_CONTROLLER = ("localhost", "127.0.0.1")


def roles_by_host(
    groups: Mapping[str, Sequence[str]], options: Options, play_hosts: Sequence[str] = ()
) -> dict[str, list[str]]:
    """In the order of the etcd group, whose first host matters to kubespray."""
    roles: dict[str, list[str]] = {}
    named = {"etcd": options.etcd_group, "control_plane": options.control_plane_group, "client": options.client_group}
    for role, names in named.items():
        for host in dict.fromkeys(str(host) for name in names for host in groups.get(name, ())):
            roles.setdefault(host, []).append(role)
    if options.member in groups.get("all", ()) and "etcd" not in roles.get(str(options.member), ()):
        roles[str(options.member)] = ["etcd", *roles.pop(str(options.member), ())]
    for host in (*(workers(groups, options) if options.workers else ()), *play_hosts):
        if host not in _CONTROLLER:
            roles.setdefault(str(host), ["client"])
    return roles


def workers(groups: Mapping[str, Sequence[str]], options: Options) -> list[str]:
    return list(dict.fromkeys(str(host) for name in options.worker_group for host in groups.get(name, ())))
