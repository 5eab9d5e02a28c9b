"""Which member's data a cluster without a quorum should live on."""

from __future__ import annotations

from ....model.cluster import Cluster
from ....model.data_verdict import Condition, verdict_on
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
    newest = max((member.data.last_entry for member in holders if member.data.last_entry), default=None)
    # A longer log of an older term holds entries that were never committed.
    holders = [member for member in holders if member.data.last_entry in (None, newest)]
    best = sorted(holders, key=lambda member: (_progress(member), member.state is State.RUNNING), reverse=True)[:1]
    if best and (wal := best[0].data.wal):
        # A member that runs does not tell the term of its last entry.
        best += [member for member in holders if raft_index(member) > (wal.commit or 0) and member not in best]
    return best


def _progress(member: Member) -> int:
    """One that runs tells only its last committed entry."""
    return raft_index(member) or (member.data.wal and member.data.wal.last_index) or 0


def best_database(cluster: Cluster) -> Member | None:
    """The member with the newest database that is sound."""
    return max(filter(_revision, cluster.members), key=_revision, default=None)


def _revision(member: Member) -> int:
    verdict, database = verdict_on(member), member.data.database
    if verdict.condition is Condition.MISSING and not member.is_up and member.storage.has_wal is False:
        # A first start that failed leaves a database at revision 1.
        return member.data.revision if database and not database.damage and member.data.revision > 1 else 0
    if not (verdict.is_usable or verdict.condition is Condition.DAMAGED):
        return 0
    if member.status.source:
        return member.status.revision or 0
    if database:
        return 0 if database.damage else database.revision or 0
    return 1 if verdict.is_usable and member.storage.db_bytes else 0


def position(member: Member) -> str:
    path = member.storage.path or "its data directory"
    if why := _why_unusable(member):
        return f"{path} {why}"
    how_far = f"is at raft index {_progress(member)}" if _progress(member) else "is at an unknown raft index"
    return f"{path} {how_far}{', as a learner' if is_learner(member) else ''}"
