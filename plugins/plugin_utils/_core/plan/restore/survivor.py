"""Whether a quorum is lost for good, and whose data the cluster should then live on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone

from ...common.playbook_command import Invocation, playbook_command
from ...common.wording import counted, listed
from ...diagnosis.checks.member.crash_causes import why_start_fails_again
from ...diagnosis.checks.member.members import awaited_entry, can_still_join, is_learner
from ...model.cluster import Cluster
from ...model.data_verdict import damage_to
from ...model.restorations import interrupted_members
from ...model.services import Member, State
from .lineup import entries_of
from .snapshots import revision_of

# The term and the index of a raft entry.
Entry = tuple[int, int]


def _with_sound_files(cluster: Cluster) -> list[Member]:
    own = (member for member in cluster.members if not (member.is_superseded or member.is_clone))
    return [member for member in own if member.storage.has_wal and not awaited_entry(member) and not damage_to(member)]


def begun_anew(cluster: Cluster) -> list[Member]:
    """Members without data may form an empty cluster, even with the old ID. A true quorum is never behind."""
    up = [member for member in cluster.members if member.is_up and not member.is_superseded]
    furthest = max((revision_of(each) for each in _with_sound_files(cluster) if not each.is_up), default=0)
    return up if all(member.data.began == "empty" and revision_of(member) < furthest for member in up) else []


def has_true_quorum(cluster: Cluster) -> bool:
    return any(member.is_up and not member.is_superseded for member in cluster.members) and not begun_anew(cluster)


def holders_of(cluster: Cluster) -> list[Member]:
    """The voters whose WAL is one of this cluster's true history. etcd cannot force a learner."""
    sound = [each for each in _with_sound_files(cluster) if each not in begun_anew(cluster) and not is_learner(each)]
    furthest = max(sound, key=revision_of, default=None)
    return [member for member in sound if furthest and member.status.cluster_id == furthest.status.cluster_id]


def _size(cluster: Cluster) -> int:
    """A cluster that has begun anew tells the wrong member list, and kubeadm's first node is set up as the only one."""
    if begun_anew(cluster):
        return max(cluster.size, len(cluster.members))
    return cluster.size if cluster.stored else max(cluster.size, len(entries_of(cluster)))


def why_repair_would_do(cluster: Cluster, invocation: Invocation) -> str | None:
    # A recovery that has stopped members is finished, even if an emptied one has caught up meanwhile.
    if interrupted_members(cluster):
        return None
    listed_holders = (each for each in holders_of(cluster) if each.stored or not cluster.stored or begun_anew(cluster))
    able = [each for each in listed_holders if each.state is State.RUNNING or not why_start_fails_again(each)]
    if any(revision_of(each) > 1 for each in able):
        # One that was emptied, and has started again under its old ID, has a WAL and nothing in it.
        able = [each for each in able if each.data.began != "empty" or revision_of(each) > 1]
    awaited = [each for each in cluster.members if can_still_join(each)]
    if not able or len(able) + len(awaited) <= _size(cluster) // 2:
        return None
    allowed = ["member.stopped"] * any(each.state is State.STOPPED for each in able) + ["member.unstarted"] * bool(
        awaited
    )
    command = playbook_command("repair", invocation, f"raftmend_allow={','.join(allowed)}" if allowed else None)
    return (
        f"The quorum is not lost for good: {listed(each.host.name for each in (*able, *awaited))} can form one. That "
        f"loses no write, so nothing is recovered. Run this on the controller, and follow its findings:\n  {command}"
    )


@dataclass(frozen=True)
class Survivor:
    member: Member
    # None where no member has a sound WAL, and a database has to do.
    last_entry: Entry | None
    why: str


def choose(cluster: Cluster, entries: Mapping[Member, Entry], named: Member | None) -> Survivor | None:
    """`entries` has the last one of each holder. Raft would elect the same member."""
    if entries and (named is None or named in entries):
        best = named or max(entries, key=lambda member: (entries[member], member.state is State.RUNNING))
        return Survivor(best, entries[best], _why_chosen(best, entries, bool(named)))
    with_database = [member for member in cluster.members if _has_database(member) and named in (member, None)]
    if not with_database:
        return None
    # Another cluster's revisions say nothing of this one's.
    best = max(with_database, key=lambda member: (not member.is_stray, revision_of(member)))
    why = f"{best.host.name} is the survivor, though only its database is of use. That may lack the last few writes."
    return Survivor(best, None, why)


def _has_database(member: Member) -> bool:
    is_sound = not (member.data.database and member.data.database.damage)
    return (
        is_sound and revision_of(member) > 1 and not member.is_superseded and member not in begun_anew(member.cluster)
    )


def _why_chosen(best: Member, entries: Mapping[Member, Entry], is_named: bool) -> str:
    def place(member: Member) -> str:
        return "term {}, index {}".format(*entries[member])

    others = listed(f"that of {member.host.name} at {place(member)}" for member in entries if member is not best)
    reason = "raftmend_member names it" if is_named else "no WAL that was read is newer"
    reason = reason if others or is_named else "no other member that was read has a sound WAL"
    return (
        f"{best.host.name} is the survivor, since {reason}. Its WAL ends at {place(best)}{others and ', and '}{others}."
    )


def doubts(survivor: Survivor, entries: Mapping[Member, Entry], written: float | None) -> Iterator[str]:
    """`written` is when its WAL last grew."""
    member, size = survivor.member, _size(survivor.member.cluster)
    # Every quorum has one of these members, and so every acknowledged write is in one of their WALs.
    if survivor.last_entry and len(entries) >= size - size // 2 and survivor.last_entry == max(entries.values()):
        yield "It has every write that the cluster has acknowledged."
        return
    text = f"{member.host.name} may have been behind: writes that only the other members had received are lost."
    if member.state is not State.RUNNING:
        text += " It does not run, and may have gone down before the others."
    if written:
        text += f" Its WAL was last written at {datetime.fromtimestamp(written, timezone.utc):%Y-%m-%d %H:%M:%S} UTC."
    yield text
    for other in member.cluster.members:
        if not other.is_superseded and (ahead := revision_of(other) - revision_of(member)) > 0:
            yield f"The database on {other.host.name} is {counted(ahead, 'revision')} ahead of that. It is kept."
