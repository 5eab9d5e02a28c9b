"""Which member's data a cluster without a quorum should live on."""

from __future__ import annotations

from ....model.cluster import Cluster
from ....model.data_verdict import verdict_on
from ....model.services import Member, State
from .crash_causes import why_start_fails_again
from .members import awaited_entry, is_learner, raft_index


def has_usable_data(member: Member) -> bool:
    return _why_unusable(member) is None


def _why_unusable(member: Member) -> str | None:
    if member.is_stray or member.is_clone:
        return "is a copy of another member's" if member.is_clone else "belongs to another cluster"
    if member.storage.has_wal is False or awaited_entry(member):
        return "holds no data of this member"
    if member.cluster.stored and not member.stored:
        return "is that of a removed member"
    if verdict_on(member).is_damage or (member.state is not State.RUNNING and why_start_fails_again(member)):
        return "is damaged"
    return None


def best_data(cluster: Cluster) -> list[Member]:
    """Several where they cannot be compared. A learner does not count, since etcd cannot force one."""
    holders = [member for member in cluster.members if has_usable_data(member) and not is_learner(member)]
    if not all(map(_progress, holders)):
        return holders
    return sorted(holders, key=lambda member: (_progress(member), member.state is State.RUNNING), reverse=True)[:1]


def _progress(member: Member) -> int:
    """One that runs tells only its last committed entry."""
    return raft_index(member) or (member.data.wal and member.data.wal.last_index) or 0


def position(member: Member) -> str:
    path = member.storage.path or "its data directory"
    if why := _why_unusable(member):
        return f"{path} {why}"
    how_far = f"is at raft index {_progress(member)}" if _progress(member) else "is at an unknown raft index"
    return f"{path} {how_far}{', as a learner' if is_learner(member) else ''}"
