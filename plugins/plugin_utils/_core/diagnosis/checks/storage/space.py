"""Alarms, and the room that is left under the quota and on the disk."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import ReclaimSpace
from ..member.members import quota_of

_BY_HAND = "`etcdctl compaction REVISION`, then `etcdctl defrag` on one member at a time"
NOSPACE = Kind(
    "storage.nospace",
    symptom="Reads work, and every write fails. /health says 503.",
    cause="A member's database reached its quota, mostly with history that was never compacted or defragmented.",
    fix="On request, history is compacted, each member is defragmented in turn, and the alarm is lifted.",
    errors=("mvcc: database space exceeded", "alarm:NOSPACE", "ALARM NOSPACE"),
)
CORRUPT = Kind(
    "storage.corrupt",
    symptom="The cluster refuses requests, or members give different answers.",
    cause="etcd found that a member's data differs from the others'.",
    fix="Take a snapshot, find the odd member with `etcdctl endpoint hashkv --cluster`, and replace it.",
    errors=("etcdserver: corrupt cluster", "alarm:CORRUPT", "found data inconsistency with peers"),
)
NEAR_QUOTA = Kind(
    "storage.near_quota",
    symptom="Nothing yet. At the quota, every write will fail.",
    cause="A member's database takes more than raftmend_full_percent of quota-backend-bytes.",
    fix=f"Run {_BY_HAND}, or raise the quota.",
)
DISK_FULL = Kind(
    "storage.disk_full",
    symptom="A member will crash, or does, when it cannot extend its WAL.",
    cause="The filesystem of its data or its WAL is fuller than raftmend_full_percent.",
    fix="Free space on it, or grow it. Delete nothing in the data directory.",
    errors=("no space left on device",),
)
_MEBIBYTE = 1 << 20
# etcd allocates its WAL in files of this size, one ahead.
_WAL_SEGMENT = 64_000_000


def _size(number: float) -> str:
    return f"{number / (1 << 30):.1f} GiB" if number >= 1 << 30 else f"{number / _MEBIBYTE:.1f} MiB"


def _quota(member: Member) -> int:
    return quota_of(member.live_config)


def _tightest_quota(member: Member) -> int:
    """That of the process, or of its next start. Negative for none."""
    return min((quota for quota in (_quota(member), quota_of(member.config)) if quota > 0), default=-1)


def _database(member: Member) -> int:
    """As etcd counts it; the file grows ahead of that."""
    measured = (value for name, value in member.status.metrics.items() if name.endswith("db_total_size_in_bytes"))
    return int(member.answers.get("status", {}).get("dbSize") or next(measured, 0))


def _usage(member: Member) -> tuple[str, str]:
    in_use = member.answers.get("status", {}).get("dbSizeInUse")
    part = f", of which {_size(int(in_use))} hold keys and their history" if in_use else ""
    return member.host.name, f"{_size(_database(member))} of {_size(_tightest_quota(member))}{part}"


@check
def alarms(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        raised = {alarm for member in cluster.members if not member.is_stray for alarm in member.status.alarms}
        if "NOSPACE" in raised:
            yield Finding(
                NOSPACE,
                Severity.CRITICAL,
                _raised_on(cluster, ("NOSPACE", "1")),
                "The NOSPACE alarm is raised, so the cluster refuses writes.",
                _reclaim(cluster, corrupt="CORRUPT" in raised),
                tuple(_usage(member) for member in cluster.members if member.is_up),
                breaks=capabilities.all_of(capabilities.takes_writes(cluster)),
            )
        if "CORRUPT" in raised:
            yield Finding(
                CORRUPT,
                Severity.CRITICAL,
                _raised_on(cluster, ("CORRUPT", "2")),
                "The CORRUPT alarm is raised: etcd found that its members' data differ.",
                advice(f"{CORRUPT.fix} Only then run `etcdctl alarm disarm`. A restart does not help."),
                breaks=capabilities.all_of(capabilities.takes_writes(cluster)),
            )


def _raised_on(cluster: Cluster, names: tuple[str, str]) -> tuple[str, ...]:
    """An alarm may name no member, or one that has left."""
    raised = (alarm for member in cluster.members for alarm in member.answers.get("alarms") or ())
    ids = {f"{int(alarm.get('memberID', 0)):x}" for alarm in raised if str(alarm.get("alarm")) in names}
    named = [member for member in cluster.members if member.status.member_id in ids]
    return tuple(dict.fromkeys(member.host.name for member in named or cluster.members))


def _reclaim(cluster: Cluster, corrupt: bool) -> Fix:
    by_hand = f"run {_BY_HAND}, then `etcdctl alarm disarm`"
    if corrupt:
        return advice(f"Deal with the CORRUPT alarm first. Then {by_hand}.")
    # One that is left out would raise the alarm again.
    working = {member.stored for member in cluster.members if member.votes}
    if lacking := [entry.name or entry.id for entry in cluster.stored if entry not in working and not entry.is_learner]:
        return advice(f"Bring {listed(lacking)} back and into the inventory first, or {by_hand}.")
    return on_request(
        "Compact the history up to now, defragment one member at a time, and lift the alarm.",
        *(ReclaimSpace(member, _quota(member)) for member in cluster.members if member.votes),
    )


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
                advice(NEAR_QUOTA.fix),
                tuple(map(_usage, near)),
                needs=capabilities.all_of(capabilities.takes_writes(cluster)),
            )


@check
def disks(model: Model, options: Options) -> Iterator[Finding]:
    for member in model.members:
        free, total = member.storage.free_bytes, member.storage.total_bytes
        if free is None or not total or (total - free) * 100 < total * options.full_percent:
            continue
        exhausted = free < _WAL_SEGMENT
        yield Finding(
            DISK_FULL,
            Severity.CRITICAL if exhausted else Severity.WARNING,
            (member.host.name,),
            f"The disk that holds etcd's data on {member.host.name} is {1 - free / total:.0%} full.",
            advice(DISK_FULL.fix),
            (("data", f"{member.storage.path}  ({_size(free)} of {_size(total)} free)"),),
            breaks=capabilities.all_of(capabilities.starts(member) if exhausted else None),
        )
