"""The steps that make a database smaller."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...common.steps import Step
from ...model.cluster import Cluster
from ...model.services import Member
from ..defrag_releases import why_unsafe
from .etcdctl import etcdctl, through_a_voter


def compact(cluster: Cluster) -> Iterator[Step]:
    """Up to a revision that every voter has reached."""
    if revisions := [member.status.revision for member in cluster.members if member.votes and member.status.revision]:
        what = "drop the history, unless it has been compacted since"
        yield through_a_voter(cluster, what, "--command-timeout=10m", "compaction", "--physical", str(min(revisions)))


def defragment(members: Iterable[Member]) -> Iterator[Step]:
    """The leader comes last. A learner refuses."""
    for member in sorted((member for member in members if member.votes), key=lambda member: member.is_leader):
        yield Step(member.host.name, "defragment", etcdctl(member, "--command-timeout=10m", "defrag"))


def caution(cluster: Cluster) -> str:
    unsafe = next(filter(None, (why_unsafe(member.version) for member in cluster.members)), None)
    return f"{unsafe} Upgrade first if you can. {_pace(cluster)}" if unsafe else _pace(cluster)


def _pace(cluster: Cluster) -> str:
    if cluster.up > cluster.quorum:
        return "Defragment one member at a time, since it serves nothing meanwhile."
    first = "Bring the other members back first. " if cluster.up < cluster.size else ""
    return f"{first}Defragment at a quiet time, since the cluster serves nothing meanwhile."
