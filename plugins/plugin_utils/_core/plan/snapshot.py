"""Choose the member that gives the snapshot before a cluster is changed."""

from __future__ import annotations

import posixpath
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from ....module_utils._host.protocol import IRREVERSIBLE, StopService, TakeSnapshot
from ..common.wording import listed
from ..diagnosis.checks.member.members import entry_at_its_url, is_learner
from ..diagnosis.checks.member.start_rule import data_dir
from ..model.cluster import Cluster, Model, StoredMember
from ..model.services import Member
from .types import Plan, Refused, Request, Step, Task, refused

# etcdctl prints the number where the gateway prints the name.
_CORRUPT = ("CORRUPT", "2")
_ALARMED = "carries the CORRUPT alarm"


def with_snapshots(plan: Plan, model: Model, reason: str) -> Plan:
    """A stop, a move of data and a change of membership each need one first. The planner adds those for restarts."""
    needing = (StopService, *IRREVERSIBLE)
    hosts = {step.host for step in plan.steps if any(isinstance(item, needing) for item in step.instructions)}
    tasks = [Task(Request(reason, "", ()), model.hosts[host], ()) for host in sorted(hosts)]
    clusters = [cluster for cluster in model.clusters if any(member.host.name in hosts for member in cluster.members)]
    try:
        snapshots = [
            step
            for cluster in clusters
            for step in (_if_one_can_be_had(cluster) if plan.keeps_old_data else snapshot_steps(cluster, tasks))
        ]
    except Refused as refusal:
        return refused(reason, [(task.host.name, str(refusal)) for task in refusal.tasks])
    return replace(plan, steps=(*snapshots, *(step for step in plan.steps if step not in snapshots)))


def _if_one_can_be_had(cluster: Cluster) -> Iterator[Step]:
    """A cluster that is to be restored may have no sound voter. A copy of a database would add nothing to its data."""
    for step in snapshot_steps(cluster, ()) if cluster.has_quorum else ():
        wishes = (each._replace(required=False) for each in step.instructions if isinstance(each, TakeSnapshot))
        yield replace(step, instructions=tuple(wishes))


def snapshot_steps(cluster: Cluster, tasks: Sequence[Task]) -> Iterator[Step]:
    """The tasks are those that must not be carried out without it."""
    if not any(member.is_up and not member.is_stray for member in cluster.members):
        yield from _without_quorum(cluster)
        return
    sound = [member for member in cluster.members if not why_unsound(member)]
    # A module reads only one host. If that has a learner, it stores the snapshot that a voter sends.
    alone = [member for member in cluster.members if len(cluster.members) == 1 and is_learner(member)]
    if keepers := [member for member in sound or alone if member.host.changeable]:
        keeper = max(keepers, key=lambda member: (_serves(member), member.status.revision or 0, not member.is_leader))
        # The host takes none from a member with the alarm, but needs its hash to find the majority.
        asked = [member for member in cluster.members if why_unsound(member) in (None, _ALARMED)]
        unsound = {member.stored for member in cluster.members} - {member.stored for member in asked}
        voters = [entry for entry in cluster.stored if not entry.is_learner and entry not in {*unsound, keeper.stored}]
        # A member that no client can reach sends nothing, and the repair of that must still be possible.
        instruction = _instruction(keeper, voters, required=True, may_copy=keeper in sound and not _serves(keeper))
        yield Step(keeper.host.name, "take a snapshot, and verify it", (instruction,))
    elif endangering := [task for task in tasks if any(member.host is task.host for member in cluster.members)]:
        raise Refused(_no_source(cluster, sound), endangering)


def why_unsound(member: Member) -> str | None:
    """Why its snapshot would not be that of the cluster. Its host asks again, and compares the members' hashes."""
    if why := _why_foreign(member):
        return why
    if is_learner(member):
        return "is a learner"
    if not member.is_up:
        return "is not up"
    return _ALARMED if _is_corrupt(member) else None


def _why_foreign(member: Member) -> str | None:
    cluster, own_id = member.cluster, _member_id(member)
    if _cluster_id(member) not in (_true_cluster_id(cluster), None):
        return "belongs to another cluster"
    if cluster.stored and (not member.stored or own_id not in (None, *(entry.id for entry in cluster.stored))):
        return "is not in the member list"
    at_its_url = entry_at_its_url(member)
    has_twin = any(other is not member and _member_id(other) == own_id for other in cluster.members)
    if own_id and (at_its_url.id != own_id if at_its_url else has_twin and bool(cluster.stored)):
        return "has the data of another member"
    return None


def _member_id(member: Member) -> str | None:
    return member.status.member_id or member.storage.member_id


def _cluster_id(member: Member) -> str | None:
    return member.status.cluster_id or member.storage.cluster_id


def _true_cluster_id(cluster: Cluster) -> str | None:
    """The cluster's ID. If no member answers, it is the ID that most data directories have."""
    on_disk = Counter(filter(None, map(_cluster_id, sorted(cluster.members, key=_progress, reverse=True))))
    return cluster.id or max(on_disk, key=on_disk.__getitem__, default=None)


def _is_corrupt(member: Member) -> bool:
    witnesses = (peer for peer in member.cluster.members if not peer.is_stray)
    alarms = (alarm for other in witnesses for alarm in other.answers.get("alarms") or () if isinstance(alarm, dict))
    named = {str(alarm.get("memberID")) for alarm in alarms if str(alarm.get("alarm")) in _CORRUPT}
    own_id = _member_id(member)
    return own_id is not None and str(int(own_id, 16)) in named


def _serves(member: Member) -> bool:
    return "client" not in member.status.errors


def _no_source(cluster: Cluster, sound: Sequence[Member]) -> str:
    start = "A snapshot must come first, and"
    without = "or go without one: -e raftmend_snapshot=false."
    if sound:
        hosts = " or ".join(dict.fromkeys(member.host.name for member in sound))
        return f"{start} no member within --limit can give a sound one. Add {hosts} to --limit, {without}"
    reasons = listed(f"{member.host.name} {why_unsound(member)}" for member in cluster.members)
    return f"{start} no member can give a sound one: {reasons}. Mend that first, {without}"


def _without_quorum(cluster: Cluster) -> Iterator[Step]:
    """Try for a snapshot, but do not require one: a cluster that is down must still be started."""
    places = [member for member in cluster.members if member.host.changeable and member.storage.has_wal]
    if places := [member for member in places if not _why_foreign(member)]:
        best = max(places, key=lambda member: (not _is_corrupt(member), _progress(member), not is_learner(member)))
        instruction = _instruction(best, (), required=False, may_copy=True)
        yield Step(best.host.name, "take a snapshot, and verify it", (instruction,))


def _progress(member: Member) -> tuple[int, int]:
    """By its database file, which tells also while it is down."""
    on_disk = member.host.inspected.get("storage", {}).get(member.key) or {}
    return member.status.revision or on_disk.get("revision") or 0, on_disk.get("consistent_index") or 0


def _instruction(member: Member, voters: Sequence[StoredMember], required: bool, may_copy: bool) -> TakeSnapshot:
    name = f"{zlib.crc32(member.key.encode('utf-8', 'surrogateescape')):08x}"
    return TakeSnapshot(
        # A name of its own keeps it from replacing a sound voter's snapshot, or from counting as one later.
        name=name if required else f"{name}.no_quorum",
        access=member.access,
        database=posixpath.join(data_dir(member) or "", "member/snap/db"),
        cluster_id=_true_cluster_id(member.cluster),
        member_id=_member_id(member),
        voters=[asdict(entry) for entry in voters],
        required=required,
        may_copy=may_copy,
    )
