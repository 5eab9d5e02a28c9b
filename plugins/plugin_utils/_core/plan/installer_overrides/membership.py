"""What an installer must be told when a member has come or gone."""

from __future__ import annotations

import shlex

from ...diagnosis.checks.member.members import host_of
from ...model.cluster import Cluster, Model, StoredMember
from .kubespray import keep_for_host
from .types import BY_HAND, Advice

_GROUP = """\
# Make this the group etcd in the hosts file of your kubespray inventory, in this order.
# If that file has [etcd:children], take that section out, or change the group that it names.
# kubespray numbers the members by their places in the group, unless etcd_member_name is set.
# It hands out the certificates from the first host, and makes a new CA if that one lacks ca-key.pem.
[etcd]
"""


def advise_on_members(model: Model, cluster: Cluster, leaving: StoredMember | None = None) -> Advice:
    hosts = {member.stored: member.host.name for member in cluster.members}
    staying = (entry for entry in cluster.stored if entry != leaving and entry.name)
    names = {hosts.get(entry) or host_of(model, entry) or entry.name: entry.name for entry in staying}
    advice, installers = Advice(), {member.installer for member in cluster.members}
    if "kubespray" in installers and not any(name.endswith("-events") for name in names.values()):
        with_key = {each.host.name for each in model.authorities}
        order = [*model.etcd_hosts, *names]
        group = sorted(names, key=lambda host: (host not in with_key, order.index(host)))
        lines = "".join(f"{shlex.quote(host)} etcd_member_name={shlex.quote(names[host])}\n" for host in group)
        advice.files[f"{BY_HAND}etcd-group.ini"] = _GROUP + lines
        for host in (host for host in group if host in model.inventory):
            if model.inventory[host].get("etcd_member_name") != names[host]:
                keep_for_host(advice, host, {"etcd_member_name": names[host]})
        advice.notes.append(
            "Before kubespray's next run, give its inventory the group etcd and the members' names from the files "
            "below. If it sets etcd_access_addresses, bring that up to date too."
        )
    elif "kubespray-kubeadm" in installers:
        advice.notes.append("Before kubespray's next run, bring its groups etcd and kube_control_plane up to date.")
    member_hosts = {member.host for member in cluster.members}
    if any(each.installer == "kubeadm" and each.host not in member_hosts for each in cluster.apiservers):
        advice.notes.append(
            "kubeadm's next upgrade takes the endpoints from etcd.external.endpoints. "
            "Change them there: kubectl -n kube-system edit configmap kubeadm-config"
        )
    return advice
