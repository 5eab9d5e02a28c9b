"""The NOSPACE alarm, and the room that is left under the quota and on the disk."""

from __future__ import annotations

from collections.abc import Iterator

from ......module_utils._host.etcd.answers import database_sizes
from ......module_utils._host.etcd.room import WAL_SEGMENT
from ....common.finding_kinds import Kind, Severity
from ....common.playbook_command import playbook_step
from ....common.steps import numbered
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.services import Member
from ... import capabilities
from ...by_hand import reclaiming
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import ReclaimSpace
from ..member.members import quota_of
from .database import raised_on, size_text
from .reconciling import disarming

NOSPACE = Kind(
    "storage.nospace",
    symptom="Reads work, and every write fails. /health says 503.",
    cause="A member's database reached its quota, mostly with history that was never compacted or defragmented.",
    fix="On request, history is compacted, each member is defragmented in turn, and the alarm is lifted.",
    errors=("mvcc: database space exceeded", "alarm:NOSPACE", "ALARM NOSPACE"),
)
NEAR_QUOTA = Kind(
    "storage.near_quota",
    symptom="Nothing yet. At the quota, every write will fail.",
    cause="A member's database takes more than raftmend_full_percent of quota-backend-bytes.",
    fix="Run `raftmend.etcd.defrag` with `raftmend_defrag_compact=true`, or raise the quota.",
)
DISK_FULL = Kind(
    "storage.disk_full",
    symptom="A member will crash, or does, when it cannot extend its WAL.",
    cause="The filesystem of its data or its WAL is fuller than raftmend_full_percent.",
    fix="Free space on it, or grow it. Delete nothing in the data directory.",
    errors=("no space left on device",),
)


def _quota(member: Member) -> int:
    return quota_of(member.live_config)


def _tightest_quota(member: Member) -> int:
    """That of the process, or of its next start. Negative for none."""
    return min((quota for quota in (_quota(member), quota_of(member.config)) if quota > 0), default=-1)


def _database(member: Member) -> int:
    """As etcd counts it; the file grows ahead of that."""
    return database_sizes(member.answers)[0]


def _usage(member: Member) -> tuple[str, str]:
    in_use = database_sizes(member.answers)[1]
    part = f"; {size_text(in_use)} of that is in use, and the rest is free pages" if in_use else ""
    return member.host.name, f"{size_text(_database(member))} of {size_text(_tightest_quota(member))}{part}"


@check
def alarms(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        raised = {alarm for member in cluster.members if not member.is_stray for alarm in member.status.alarms}
        if "NOSPACE" in raised:
            yield Finding(
                NOSPACE,
                Severity.CRITICAL,
                raised_on(cluster, ("NOSPACE", "1")),
                "The NOSPACE alarm is raised, so the cluster refuses writes.",
                _reclaim(cluster, corrupt="CORRUPT" in raised),
                tuple(_usage(member) for member in cluster.members if member.is_up),
                breaks=capabilities.all_of(capabilities.takes_writes(cluster)),
            )


def _reclaim(cluster: Cluster, corrupt: bool) -> Fix:
    if corrupt:
        return advice("Deal with the CORRUPT alarm first. Then run diagnose again for the way to lift this one.")
    # One that is left out would raise the alarm again.
    working = {member.stored for member in cluster.members if member.votes}
    if lacking := [entry.name or entry.id for entry in cluster.stored if entry not in working and not entry.is_learner]:
        first = f"Bring {listed(lacking)} back and into the inventory first. Then run diagnose again."
        return advice(f"{first} {_lifting_by_hand(cluster)}" if cluster.has_quorum else first)
    return on_request(
        "Compact the history up to now, defragment one member at a time, and lift the alarm.",
        *(ReclaimSpace(member, _quota(member)) for member in cluster.members if member.votes),
    )


def _lifting_by_hand(cluster: Cluster) -> str:
    steps = numbered([*reclaiming.compact(cluster), *reclaiming.defragment(cluster.members), *disarming(cluster)])
    by_hand = "Or do it by hand, though a member that is left out may raise the alarm again."
    return f"{by_hand} {reclaiming.caution(cluster)} {steps}"


@check
def quotas(model: Model, options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        shares = {member: _database(member) / _tightest_quota(member) for member in cluster.members}
        near = [member for member, share in shares.items() if share > 0 and share * 100 >= options.full_percent]
        if near:
            share = max(shares.values())
            yield Finding(
                NEAR_QUOTA,
                Severity.CRITICAL if share >= 1 else Severity.WARNING,
                tuple(member.host.name for member in near),
                f"The database takes {share:.0%} of its quota.",
                advice(_making_room(model, cluster)),
                tuple(map(_usage, near)),
                needs=capabilities.all_of(capabilities.takes_writes(cluster), *map(capabilities.has_room, near)),
            )


def _making_room(model: Model, cluster: Cluster) -> str:
    if not cluster.has_quorum:
        return "Raise quota-backend-bytes. Or get the quorum back, and run diagnose again for the way to make room."
    steps = numbered([*reclaiming.compact(cluster), *reclaiming.defragment(cluster.members)])
    playbook = playbook_step("make room", "defrag", model.invocation, "raftmend_defrag_compact=true")
    return (
        f"Raise quota-backend-bytes, or make room. {playbook} Or do that by hand. {reclaiming.caution(cluster)} {steps}"
    )


@check
def disks(model: Model, options: Options) -> Iterator[Finding]:
    for member in model.members:
        free, total = member.storage.free_bytes, member.storage.total_bytes
        if free is None or not total or (total - free) * 100 < total * options.full_percent:
            continue
        exhausted = free < WAL_SEGMENT
        yield Finding(
            DISK_FULL,
            Severity.CRITICAL if exhausted else Severity.WARNING,
            (member.host.name,),
            f"The disk that holds etcd's data on {member.host.name} is {1 - free / total:.0%} full.",
            advice(DISK_FULL.fix),
            (("data", f"{member.storage.path}  ({size_text(free)} of {size_text(total)} free)"),),
            breaks=capabilities.all_of(capabilities.starts(member) if exhausted else None),
        )
