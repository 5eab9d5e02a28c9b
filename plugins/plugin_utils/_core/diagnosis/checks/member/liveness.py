"""Who is up: each member, and the quorum."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from ....common.finding_kinds import Kind, Severity
from ....common.steps import on_host
from ....inventory.options import Options
from ....model.cluster import Gap, Model
from ....model.services import Member, State
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check, review
from .crash_causes import start_unless_damaged, with_causes
from .members import incoming, leader_hears, outage, whereabouts

_UNAVAILABLE = ("context deadline exceeded", "etcdserver: no leader", "etcdserver: request timed out")
DOWN = Kind(
    "member.down",
    symptom="A member has crashed, or crashes again and again.",
    cause="Nothing in its files explains it. The cause is taken from the log of its latest start.",
    fix="It is started, if it still has its WAL, is still a member, and its log shows no fault that would repeat.",
    errors=("connect: connection refused",),
)
STOPPED = Kind(
    "member.stopped",
    symptom="A member is not running, and nothing tries to start it.",
    cause="Somebody stopped its unit or kubelet, or moved its manifest away.",
    fix="It is started on request, if it still has its WAL and is still a member.",
)
UNRESPONSIVE = Kind(
    "member.unresponsive",
    symptom="A member's process is there, and answers on no port.",
    cause="It is frozen, starved of CPU, or stuck on its disk.",
    fix="Look at the process and the disk before you restart it.",
    errors=_UNAVAILABLE,
)
NO_LEADER = Kind(
    "member.no_leader",
    symptom="A member runs, and serves nothing.",
    cause="It is cut off from the leader, or too few members are up to elect one.",
    fix="Bring the other members back. A restart does not help.",
    errors=(*_UNAVAILABLE, "failed to publish local member"),
)
_ALONE = "The others have a leader, so leave them as they are. Read this member's log to see what it waits for."


@check
def members(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for member in model.members:
        if member.state is not State.RUNNING:
            yield _not_running(member)
        elif not member.is_up:
            yield _not_serving(member)


@review("why members are down")
def with_crash_causes(findings: Sequence[Finding], model: Model, _options: Options) -> list[Finding]:
    return with_causes(findings, model.members, DOWN, STOPPED)


def _not_running(member: Member) -> Finding:
    stopped = member.state is State.STOPPED
    return Finding(
        STOPPED if stopped else DOWN,
        outage(member),
        (member.host.name,),
        f"{member} {'has been stopped' if stopped else 'has crashed'}.",
        start_unless_damaged(member),
        whereabouts(member),
        risk=member.cluster.risk,
        breaks=_lost_with(member),
        needs=capabilities.all_of(
            capabilities.belongs(member), capabilities.can_run(member), None if stopped else capabilities.starts(member)
        ),
    )


def _lost_with(member: Member) -> frozenset[Hashable]:
    quorum = None if member.cluster.has_quorum else capabilities.quorum(member.cluster)
    return capabilities.all_of(capabilities.runs(member), capabilities.serves(member), quorum)


def _not_serving(member: Member) -> Finding | Gap:
    status, links = member.status, incoming(member)
    if member.process and member.process.frozen:
        return _unresponsive(member)
    if status.source:
        return _no_leader(member)
    error = status.errors.get("client", {})
    # Where others get through and its own host does not even connect, the silence is not the member's.
    is_cut_from_its_host = error.get("stage") == "tcp" and any(link.works for link in links)
    hangs = error.get("reason") == "timeout" and not is_cut_from_its_host
    is_slow = leader_hears(member) or any(link.works and link.port == "client" for link in links)
    if hangs and not is_slow:
        # An answer on the peer port, and silence on the client port, is a member that waits for its first quorum.
        turned_away = status.errors.get("peer", {}).get("reason") in ("alert", "closed")
        waiting = status.members or turned_away or any(link.served or link.works for link in links)
        return _no_leader(member) if waiting else _unresponsive(member)
    why = next((each["detail"] for each in status.errors.values()), "it did not answer in time")
    hint = "; on a busy host, raise raftmend_timeout" if hangs or not status.errors else ""
    return Gap(
        "whether the member has a leader", (member.host.name,), f"it could not be asked: {why}{hint}", fails=True
    )


def _no_leader(member: Member) -> Finding:
    cluster = member.cluster
    links = [link for link in (*member.links, *incoming(member)) if link.port == "peer"]
    return Finding(
        NO_LEADER,
        outage(member),
        (member.host.name,),
        f"{member} has no leader."
        if cluster.has_quorum or cluster.may_serve_elsewhere
        else "The cluster has no quorum.",
        advice(_ALONE if cluster.has_quorum else NO_LEADER.fix),
        risk=cluster.risk,
        breaks=capabilities.all_of(capabilities.serves(member)),
        needs=capabilities.all_of(
            capabilities.quorum(cluster), capabilities.belongs(member), *map(capabilities.reaches, links)
        ),
    )


def _unresponsive(member: Member) -> Finding:
    frozen = member.process and member.process.frozen
    pid = member.process.pid if member.process else 0
    return Finding(
        UNRESPONSIVE,
        Severity.CRITICAL,
        (member.host.name,),
        f"{member} {'is frozen by a signal' if frozen else 'does not answer'}.",
        advice(on_host(member.host.name, ("let it go on", f"kill -CONT {pid}")) if frozen else UNRESPONSIVE.fix),
        (*whereabouts(member), ("process", str(pid))),
        risk=member.cluster.risk,
        breaks=_lost_with(member),
        needs=frozenset() if frozen else capabilities.all_of(capabilities.starts(member), capabilities.belongs(member)),
    )
