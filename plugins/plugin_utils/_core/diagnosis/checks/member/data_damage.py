"""Data that etcd cannot go on from, by what its files hold."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from ....common.finding_kinds import Kind, Severity
from ....common.steps import numbered
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Gap, Model
from ....model.data_verdict import verdict_on
from ....model.services import Member, State
from ... import capabilities
from ...by_hand import service
from ...findings import Finding, advice
from ...registry import check
from ..storage.database import size_text
from .best_data import best_database
from .members import is_learner, outage, whereabouts
from .missing_data import has_lost_data, is_only_misplaced
from .rebuilding import rebuild
from .recovering import absent_voters, has_playbooks, recovery, restore_step, snapshot_and_restore, warning_of

DAMAGED = Kind(
    "member.data_damaged",
    symptom="A member panics at each start, or would. After a database was copied into place, it drops every write.",
    cause="Its database, its WAL or a raft snapshot is damaged or incomplete. A power cut, a bad disk, a copy of a "
    "running member or a deleted file does that.",
    fix="While the others have a quorum, the member is rebuilt on request. Otherwise run `recover` or `restore`, "
    "as the finding says. It is never started as it is.",
    errors=(
        "walpb: crc mismatch",
        "wal: file not found",
        "failed to recover v3 backend from snapshot",
        "freepages: failed to get all reachable pages",
        "invalid database",
    ),
)
CHECK_FAULTY = Kind(
    "member.wal_check_faulty",
    symptom="etcd 3.3.21 or 3.4.8 refuses to start, and calls a sound WAL corrupt.",
    cause="Those two releases get the checksum wrong once the WAL's first segment has been purged.",
    fix="Leave the data as it is, and install a later patch release.",
    errors=("walpb: crc mismatch",),
)
_FAULTY_RELEASES = ((3, 3, 21), (3, 4, 8))


@check
def damaged_data(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for cluster in model.clusters:
        damaged = [member for member in cluster.members if verdict_on(member).is_damage]
        lost = [member for member in cluster.members if _is_lost_for_good(member)]
        voters = [member for member in (*damaged, *lost) if not is_learner(member)]
        if damaged and cluster.size - len(voters) < cluster.quorum:
            yield _beyond_replacing(model, cluster, damaged, lost)
        else:
            yield from map(_damaged, damaged)
        for member in cluster.members:
            if member not in damaged:
                yield from _faulty_check(member)
                yield from _torn_beginning(member)
                yield from _unfinished(member)


def _is_lost_for_good(member: Member) -> bool:
    return has_lost_data(member) and not is_only_misplaced(member)


def _damaged(member: Member) -> Finding:
    return Finding(
        DAMAGED,
        outage(member),
        (member.host.name,),
        f"{member} has damaged data: {_what(member)}.",
        rebuild(member, f"Do not {'restart' if member.is_up else 'start'} it on this data."),
        tuple(line for line in whereabouts(member) if line[0] == "log"),
        risk="it still runs, and will not survive a restart" if member.is_up else member.cluster.risk,
        breaks=_broken(member),
    )


def _what(member: Member) -> str:
    verdict = verdict_on(member)
    return f"{verdict.file} {verdict.how}"


def _broken(member: Member) -> frozenset[Hashable]:
    return capabilities.all_of(capabilities.can_run(member), capabilities.serves(member))


def _beyond_replacing(model: Model, cluster: Cluster, damaged: Sequence[Member], lost: Sequence[Member]) -> Finding:
    """Too few members have their data to form a quorum, and only a quorum can replace a member."""
    survivor, hosts = best_database(cluster), listed(member.host.name for member in damaged)
    if cluster.size == 1:
        summary = f"{damaged[0]}, the only member, has damaged data: {_what(damaged[0])}."
    else:
        gone = f", and lost on {listed(member.host.name for member in lost)}" if lost else ""
        state = "is at stake" if cluster.has_quorum else "is lost"
        summary = f"Quorum {state}: the data is damaged on {hosts}{gone}."
    keep = f" {survivor.host.name} holds the best data: keep it." if survivor and survivor not in damaged else ""
    return Finding(
        DAMAGED,
        Severity.CRITICAL,
        tuple(dict.fromkeys(member.host.name for member in (*damaged, *lost))),
        summary + keep,
        advice(_way_back(model, cluster, survivor)),
        tuple(("data", f"{member.host.name}: {_what(member)}") for member in (*damaged, *lost) if cluster.size > 1),
        risk=cluster.risk,
        breaks=capabilities.all_of(
            capabilities.quorum(cluster),
            *(effect for member in (*damaged, *lost) for effect in _broken(member)),
            *(capabilities.chooses(member, "data-dir") for member in lost),
        ),
    )


def _way_back(model: Model, cluster: Cluster, survivor: Member | None) -> str:
    start = "Delete no data directory, and start no member on damaged data."
    if absent := absent_voters(model, cluster):
        start += (
            f" The data on {listed(absent)} was not read, and may be the best. Bring that back if you can, and run "
            f"diagnose again. What follows is only for the case that it is gone for good.{warning_of(absent)}"
        )
    if not has_playbooks(cluster):
        return f"{start} Restore a snapshot, with the procedure of the product that runs etcd here."
    if not survivor:
        other = "For another snapshot, put HOST:PATH or a path on the controller in the place of latest."
        return f"{start} No sound database was found, so restore a snapshot. {other} {restore_step(model, cluster)}"
    host = survivor.host.name
    start += f" The data on {host} is likely newer than your backup, so go on from that."
    if not survivor.is_up:
        return f"{start} {recovery(model, survivor)}"
    return f"{start} {snapshot_and_restore(model, survivor)}"


def _torn_beginning(member: Member) -> Iterator[Finding]:
    """etcd makes its database before its WAL. Where the member has had a life, it has lost its data instead."""
    damage = member.data.database and member.data.database.damage
    if not damage or member.storage.has_wal is not False or member.cluster.stored:
        return
    if not has_lost_data(member):
        steps = numbered([*service.stop(member), service.move_data_aside(member)])
        yield Finding(
            DAMAGED,
            outage(member),
            (member.host.name,),
            f"{member} has damaged data and no WAL, as after a first start that was cut off: "
            f"{damage.file} {damage.how}.",
            advice(
                "If this cluster has ever held keys, keep these files and restore a snapshot. If it is new, do this. "
                f"{steps} Then set it up again with your installer, or start it as you did the first time."
            ),
            tuple(line for line in whereabouts(member) if line[0] == "log"),
            risk=member.cluster.risk,
            breaks=_broken(member),
        )


def _faulty_check(member: Member) -> Iterator[Finding]:
    wal = member.data.wal
    if wal and wal.is_purged and member.version in _FAULTY_RELEASES and verdict_on(member).is_usable:
        yield Finding(
            CHECK_FAULTY,
            outage(member),
            (member.host.name,),
            f"etcd {member.version} cannot start: that release's check of the WAL is faulty. No damage was found.",
            advice(f"{CHECK_FAULTY.fix} The check was mended in 3.3.22 and 3.4.9."),
            whereabouts(member),
            breaks=capabilities.all_of(capabilities.can_run(member)),
        )


def _unfinished(member: Member) -> Iterator[Gap]:
    parts = (("WAL", member.data.wal), ("database", member.data.database))
    shares = [
        f"{size_text(part.coverage.checked_bytes)} of its {name}'s {size_text(part.coverage.total_bytes)}"
        for name, part in parts
        if part and not part.coverage.is_complete
    ]
    if shares and member.state is not State.RUNNING:
        why = f"no damage lies in the {listed(shares)} that were read in time; raise raftmend_timeout to read more"
        yield Gap("the rest of the member's data", (member.host.name,), why)
