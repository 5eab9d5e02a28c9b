"""The stored member list: entries with nobody behind them, learners, and the cluster's size."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import counted
from ....inventory.options import Options
from ....model.cluster import Cluster, Gap, Model, StoredMember
from ....model.links import MISDIRECTED, UNANSWERED, Link
from ....model.services import Member, State
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from .members import WRONG_CLUSTER, host_of, is_learner

_UNREACHED = ("failed to reach the peer URL", "prober detected unhealthy status")
ABSENT = Kind(
    "member.absent",
    symptom="The cluster tolerates fewer failures than its size should.",
    cause="The member list has an entry that no peer can reach, and that was found on no host.",
    fix="Bring its host back. If it is gone for good, remove it with `etcdctl member remove`.",
    errors=_UNREACHED,
)
UNSTARTED = Kind(
    "member.unstarted",
    symptom="`etcdctl member list` shows an entry as unstarted, and further members cannot be added.",
    cause="It was added, and never joined. Unless it is a learner, it counts towards the quorum all the same.",
    fix="Start it with initial-cluster-state=existing and an empty data directory, or remove the entry.",
    errors=(*_UNREACHED, "not enough started members", "etcdserver: unhealthy cluster"),
)
LEARNER = Kind(
    "member.learner",
    symptom="A member neither votes nor takes writes, and another learner cannot be added.",
    cause="It joined as a learner, and was not promoted. One that never starts or falls behind cannot be.",
    fix="Promote it with `etcdctl member promote` once it has caught up, or remove it.",
    errors=("rpc not supported for learner", "can only promote a learner member which is in sync", "too many learner"),
)
NO_SPARE = Kind(
    "member.no_spare",
    symptom="The loss or the restart of one member stops the cluster.",
    cause="It has one or two voters.",
    fix="Grow it to three, one member at a time.",
)
EVEN_SIZE = Kind(
    "member.even_size",
    symptom="The cluster tolerates no more failures than a smaller one would.",
    cause="It has an even number of voters.",
    fix="Add a member, or remove one.",
)
# etcd promotes a learner that has nine tenths of the log. The two indexes are not read at the same moment.
_READY, _SLACK = 0.9, 1000


@check
def entries(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for cluster in model.clusters:
        found = {member.stored: member for member in cluster.members}
        for entry in cluster.stored:
            member = found.get(entry)
            if member is None:
                yield from _elsewhere(model, cluster, entry)
            elif not entry.name and member.state is not State.RUNNING and not member.storage.has_wal:
                yield _unstarted(cluster, entry, member.host.name, member)


def _elsewhere(model: Model, cluster: Cluster, entry: StoredMember) -> Iterator[Finding | Gap]:
    """A stored member that was found on no host."""
    links = [link for member in cluster.members for link in member.links if link.url in entry.peer_urls]
    name = host_of(model, entry) or entry.name or entry.peer_urls[0].partition("//")[2].rpartition(":")[0]
    if stranger := next((link for link in links if link.cluster_id not in (cluster.id, None)), None):
        yield _taken_over(cluster, entry, name, stranger)
    elif not links or any(link.failure not in (*UNANSWERED, *MISDIRECTED) for link in links):
        if not any(name in gap.hosts for gap in model.gaps):
            yield Gap(f"member {_label(entry)}", (name,), "it is on no host of the inventory")
    elif not entry.name:
        yield _unstarted(cluster, entry, name)
    else:
        yield Finding(
            ABSENT,
            Severity.WARNING if entry.is_learner else Severity.CRITICAL,
            (name,),
            f"The member list has {_label(entry)}, which no peer can reach.",
            advice(f"Bring it back, or if it is gone for good run `etcdctl member remove {entry.id}`."),
            risk=cluster.risk,
            breaks=_missing(cluster, entry),
            needs=capabilities.all_of(
                capabilities.defines(model.hosts[name]) if name in model.hosts else None,
                *map(capabilities.present, entry.peer_urls),
            ),
        )


def _label(entry: StoredMember) -> str:
    return f"{entry.name or 'an unnamed entry'} ({entry.id}, {', '.join(entry.peer_urls)})"


def _missing(cluster: Cluster, entry: StoredMember) -> frozenset[object]:
    quorum = None if cluster.has_quorum or entry.is_learner else capabilities.quorum(cluster)
    return capabilities.all_of(*map(capabilities.present, (*entry.peer_urls, *entry.client_urls)), quorum)


def _taken_over(cluster: Cluster, entry: StoredMember, name: str, link: Link) -> Finding:
    return Finding(
        WRONG_CLUSTER,
        Severity.CRITICAL,
        (name,),
        f"Cluster {link.cluster_id} answers at the address of {_label(entry)}, which belongs to cluster {cluster.id}.",
        advice(f"Add its host to the inventory to learn why, or run `etcdctl member remove {entry.id}`."),
        risk=cluster.risk,
        breaks=_missing(cluster, entry),
    )


def _unstarted(cluster: Cluster, entry: StoredMember, name: str, member: Member | None = None) -> Finding:
    crashes = member is not None and member.state is State.CRASHED
    return Finding(
        LEARNER if entry.is_learner else UNSTARTED,
        Severity.WARNING if entry.is_learner else Severity.CRITICAL,
        (name,),
        f"The {'learner' if entry.is_learner else 'member'} {entry.id} was added, and has never joined.",
        advice(
            "Start it with initial-cluster-state=existing, every member in initial-cluster, and no data. "
            f"Or take it out with `etcdctl member remove {entry.id}`."
        ),
        (("peer URL", ", ".join(entry.peer_urls)),),
        risk=cluster.risk,
        breaks=_missing(cluster, entry) | capabilities.all_of(capabilities.belongs(member) if member else None),
        needs=capabilities.all_of(
            capabilities.starts(member) if member and crashes else None, *map(capabilities.present, entry.peer_urls)
        ),
    )


@check
def learners(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        if member.stored and is_learner(member) and member.is_up:
            own, leading = _raft_index(member), _raft_index(member.cluster.leader)
            lags = 0 < own < leading * _READY - _SLACK
            state = f"it has {own} of the leader's {leading} log entries" if lags else "it does not vote"
            promote = f"`etcdctl member promote {member.stored.id}`"
            yield Finding(
                LEARNER,
                Severity.WARNING if lags else Severity.INFO,
                (member.host.name,),
                f"{member} is a learner: {state}.",
                advice(
                    f"Look at its disk and its link, then run {promote}." if lags else f"To let it vote: {promote}."
                ),
            )


def _raft_index(member: Member | None) -> int:
    return int(member.answers.get("status", {}).get("raftIndex", 0)) if member else 0


@check
def size(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        if cluster.stored and (cluster.size < 3 or cluster.size % 2 == 0):
            kind, spare = NO_SPARE if cluster.size < 3 else EVEN_SIZE, cluster.size - cluster.quorum
            tolerance = f"{counted(spare, 'failure')}, as {cluster.size - 1} would" if spare else "no failure"
            yield Finding(
                kind,
                Severity.INFO,
                tuple(dict.fromkeys(member.host.name for member in cluster.members if member.stored)),
                f"With {counted(cluster.size, 'voting member')}, the cluster tolerates {tolerance}.",
                advice(kind.fix),
            )
