"""The advice for a cluster that only `recover` or `restore` can bring back."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from ....common.playbook_command import playbook_command
from ....common.steps import CONTROLLER, Step, numbered
from ....common.wording import listed
from ....discovery.grouping import silent_voters
from ....discovery.installers.known import INSTALLERS
from ....model.cluster import Cluster, Model
from ....model.services import Member
from ...by_hand import service
from ...by_hand.etcdctl import etcdctl
from .members import host_of


def has_playbooks(cluster: Cluster) -> bool:
    return all(service.has_own_files(member) and member.storage.path for member in cluster.members)


def absent_voters(model: Model, cluster: Cluster) -> list[str]:
    """The hosts that no peer reaches, and whose members have started once."""
    return [host_of(model, entry) or entry.name for entry in silent_voters(cluster) if entry.name]


def warning_of(absent: Sequence[str]) -> str:
    """It goes before any command that gives these hosts up."""
    return (
        f" First make sure that etcd is off on {listed(absent)}, and stays off: a host that is only cut off may still "
        "serve, and take writes."
    ) * bool(absent)


def with_consent(model: Model, cluster: Cluster, playbook: str, variable: str | None = None) -> str:
    silent = absent_voters(model, cluster)
    lost = [name for name in dict.fromkeys([*model.etcd_hosts, *silent]) if name not in model.hosts]
    variables = [f"raftmend_lost={','.join(lost)}"] * bool(lost) + ["raftmend_allow_data_loss=true"]
    variables += ["raftmend_allow_downtime=true"] * any(member.is_up for member in cluster.members)
    variables += [f"raftmend_member={cluster.members[0].name}"] * (playbook == "restore" and len(model.clusters) > 1)
    return playbook_command(playbook, model.invocation, variable, *variables)


def restore_step(model: Model, cluster: Cluster, source: str = "latest", what: str = "the newest backup") -> Step:
    command = with_consent(model, cluster, "restore", f"raftmend_restore_from={source}")
    return Step(CONTROLLER, f"restore {what} (add --check first, to see what would be lost)", command)


def snapshot_and_restore(model: Model, source: Member, path: str = "/root/etcd-snapshot.db") -> str:
    """The steps that give every member the present data of one that runs."""
    host = source.host.name
    saving = Step(host, "take a snapshot", etcdctl(source, "snapshot", "save", path))
    return numbered([saving, restore_step(model, source.cluster, f"{host}:{path}", "that snapshot")])


def recovery(model: Model, survivor: Member) -> str:
    cluster = survivor.cluster
    if has_playbooks(cluster):
        what = "recover the cluster (add --check first, to see the plan)"
        return str(Step(CONTROLLER, what, with_consent(model, cluster, "recover")))
    return numbered(_by_its_product(survivor))


def _by_its_product(survivor: Member) -> Iterator[Step]:
    host = survivor.host.name
    for member in survivor.cluster.members:
        yield from service.stop(member)
    places = service.data_places(survivor)
    copies = (shlex.join(["cp", "-aT", path, service.beside(survivor, path, "kept")]) for path in places)
    yield Step(host, "keep a copy of the data", " && ".join(copies) or None)
    yield from INSTALLERS[survivor.installer].forcing(survivor) or [
        Step(host, "start etcd once with force-new-cluster, and wait until it serves"),
        Step(host, "take that setting out again, or a later restart drops every other member"),
    ]
