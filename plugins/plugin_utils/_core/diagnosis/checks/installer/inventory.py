"""The inventory against the cluster, and what the installer's next run would make of the difference."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....discovery.installers.kubespray import Kubespray, cert_dir
from ....discovery.installers.traces import CERT_DIR
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, network_urls
from ....model.cluster import Cluster, Model
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from ..member.members import addresses_behind, host_of

CA_KEY_MISSING = Kind(
    "installer.ca_key_missing",
    symptom="After a run of kubespray, members and clients no longer trust each other.",
    cause="The first host of the etcd group lacks ca-key.pem, so kubespray makes a new CA without a word.",
    fix="Before the next run, put the key back, or list a host that has it first.",
    errors=("certificate signed by unknown authority",),
)
INVENTORY = Kind(
    "installer.inventory",
    symptom="A run of the installer adds a member twice, renames one, or leaves one out.",
    cause="The inventory has other hosts, addresses or names than the cluster's member list.",
    fix="Correct the inventory before the installer's next run.",
    errors=("Peer URLs already exists", "member count is unequal"),
)
_KUBESPRAY_CA = "etcd-ca"


@check
def first_host_has_ca_key(model: Model, _options: Options) -> Iterator[Finding]:
    first = model.hosts.get(model.etcd_hosts[0]) if model.etcd_hosts else None
    installed = [member for member in model.members if _has_kubespray_ca(member)]
    if not first or not first.is_root or not installed:
        return
    own = next((member for member in installed if member.host is first), None)
    path = posixpath.join(cert_dir(own) if own else CERT_DIR, "ca-key.pem")
    if own:
        is_missing = bool(first.inspected) and (path not in first.files or first.file(path).missing)
    else:
        is_missing = CERT_DIR not in first.found["existing"] and all(each.host is not first for each in model.members)
    if is_missing:
        holders = listed(each.host.name for each in model.authorities if each.key.path.endswith("/ca-key.pem"))
        source = f"Copy it from {holders}, or list such a host first" if holders else "Restore it from a backup"
        yield Finding(
            CA_KEY_MISSING,
            Severity.WARNING,
            (first.name,),
            f"{first.name} is the first etcd host and lacks the CA's key, so kubespray's next run would make a new CA.",
            advice(f"{source}. Until then, run kubespray only with --skip-tags=etcd-secrets."),
            (("file", f"{path} does not exist"),),
        )


def _has_kubespray_ca(member: Member) -> bool:
    """With cert_management set to none, the CA is somebody else's and its key is rightly elsewhere."""
    roots = (root for trust in member.trusts.values() for root in trust.roots)
    return member.installer == Kubespray.name and any(root.common_name == _KUBESPRAY_CA for root in roots)


@check
def inventory(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters if model.etcd_hosts else ():
        is_kubespray = any(member.installer == Kubespray.name for member in cluster.members)
        yield from _outsiders(model, cluster, Severity.WARNING if is_kubespray else Severity.INFO)
        for member in cluster.members:
            if member.installer == Kubespray.name and (differences := list(_differences(model, member))):
                yield Finding(
                    INVENTORY,
                    Severity.WARNING,
                    (member.host.name,),
                    f"The inventory disagrees with the cluster on {member.host.name}: {listed(differences)}.",
                    advice(INVENTORY.fix),
                    needs=capabilities.all_of(
                        capabilities.belongs(member), capabilities.unedited(member, ADVERTISE["peer"])
                    ),
                )


def _outsiders(model: Model, cluster: Cluster, severity: Severity) -> Iterator[Finding]:
    """Members that answer, and that the inventory lacks. A host that was not read may be any of them."""
    # `-i node1,` is a list of hosts, as on a console. No installer runs from that.
    is_host_list = bool(model.invocation.inventory) and all(
        source.endswith(",") for source in model.invocation.inventory
    )
    if is_host_list or any(gap.fails for gap in model.gaps):
        return
    known = {member.stored for member in cluster.members}
    reached = {link.url for member in cluster.members for link in member.links if link.works}
    for entry in cluster.stored:
        if entry not in known and reached.intersection(entry.peer_urls) and not host_of(model, entry):
            yield Finding(
                INVENTORY,
                severity,
                (entry.name or entry.id,),
                f"The member {entry.name} ({listed(entry.peer_urls)}) is on no host of the inventory.",
                advice("Add its host to the etcd group."),
                needs=capabilities.all_of(*map(capabilities.present, entry.peer_urls)),
            )


def _differences(model: Model, member: Member) -> Iterator[str]:
    host, entry = member.host, member.stored
    if not entry or not entry.name:
        return
    if host.name not in model.etcd_hosts:
        yield "it is a member, and is not in the etcd group"
    name = host.variables.get("etcd_member_name")
    if name and entry.name not in (name, f"{name}-events"):
        yield f"etcd_member_name is {name}, and the member is called {entry.name}"
    stored = {address for url in network_urls(entry.peer_urls) for address in addresses_behind(url, member)}
    families = (("access_ip", "ip"), ("access_ip6", "ip6"))
    stated = [variable for pair in families if (variable := next(filter(host.variables.get, pair), None))]
    intended = {host.variables.get(variable) for variable in (*stated, "etcd_access_address")}
    if stated and not stored & intended:
        yield f"{stated[0]} is {host.variables[stated[0]]}, and the member list has {listed(entry.peer_urls)}"
