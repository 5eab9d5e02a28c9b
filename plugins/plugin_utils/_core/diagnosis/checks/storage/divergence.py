"""Members that serve different data, whether or not etcd has noticed and raised its alarm."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Gap, Model
from ....model.contents import contents_of
from ... import capabilities
from ...by_hand.etcdctl import through_a_voter
from ...findings import Finding, advice
from ...registry import check
from . import reconciling
from .comparison import Comparison, compare, members_with
from .database import raised_on, size_text

CORRUPT = Kind(
    "storage.corrupt",
    symptom="Members give different answers though each is healthy, or the CORRUPT alarm stops all writes.",
    cause="A member's data differs from the others': by a bad disk, a restore from another file, or a bug in etcd.",
    fix="On request, each member that differs from the majority is rebuilt, and then the alarm is lifted.",
    errors=("etcdserver: corrupt cluster", "alarm:CORRUPT", "found data inconsistency with peers"),
)
_WHAT = "whether the members hold the same data"


@check
def divergence(model: Model, options: Options) -> Iterator[Finding | Gap]:
    for cluster in model.clusters:
        comparison = compare(cluster)
        alarmed = any("CORRUPT" in member.status.alarms for member in cluster.members if not member.is_stray)
        if comparison.involved:
            yield _differing(model, cluster, comparison, alarmed)
            continue
        if alarmed:
            yield _alarm_alone(cluster, comparison)
        yield from _not_compared(cluster, comparison, options)


def _differing(model: Model, cluster: Cluster, comparison: Comparison, alarmed: bool) -> Finding:
    majority = comparison.majority(cluster)
    odd = comparison.involved - majority
    members = members_with(cluster, odd)
    if fuller := comparison.with_keys_outside_the_log(cluster):
        lacking = comparison.involved - fuller
        members = members_with(cluster, lacking if fuller == majority else comparison.involved)
        summary = (
            f"The data of {_names(cluster, lacking)} lacks keys that are in no raft entry: "
            f"{_names(cluster, fuller)} began on a database without its WAL."
        )
        # In a minority, those keys may be the restored ones or a stray copy. Only the operator knows.
        choice = f"Rebuild no member, since that would not give it those keys. {reconciling.choosing(model, cluster)}"
        fix = advice(reconciling.restoring(model, cluster, majority) if fuller == majority else choice)
    elif majority:
        summary = f"The data of {_names(cluster, odd)} differs from that of the majority, {_names(cluster, majority)}."
        fix = reconciling.rebuilding(cluster, odd, majority, alarmed)
    else:
        summary = f"The data of {_names(cluster, odd)} differs, and no majority tells which is right."
        fix = advice(f"A restart does not help. {reconciling.choosing(model, cluster)}")
    return Finding(
        CORRUPT,
        Severity.CRITICAL,
        tuple(dict.fromkeys(member.host.name for member in members or cluster.members)),
        summary,
        fix,
        tuple(_evidence(cluster, comparison)),
        symptoms=("The CORRUPT alarm is raised, so the cluster refuses writes",) if alarmed else (),
        risk="what a client reads depends on the member that it asks",
        breaks=capabilities.all_of(
            capabilities.takes_writes(cluster) if alarmed else None,
            capabilities.agrees(cluster),
        ),
    )


def _alarm_alone(cluster: Cluster, comparison: Comparison) -> Finding:
    if comparison.hashed and comparison.hashed >= {entry.id for entry in cluster.stored}:
        summary = "The CORRUPT alarm is raised, though the members' hashes are equal now."
        fix = "The alarm outlives its cause, such as a member that has been replaced."
    else:
        summary = "The CORRUPT alarm is raised: etcd found that its members' data differ."
        fix = "A restart does not help. Take a snapshot, find the member whose hash differs, and replace it."
        if cluster.has_quorum:
            fix += f" {through_a_voter(cluster, 'compare the hashes', 'endpoint', 'hashkv', '--cluster')}"
        fix += " Only then go on."
    return Finding(
        CORRUPT,
        Severity.CRITICAL,
        raised_on(cluster, ("CORRUPT", "2")),
        summary,
        advice(" ".join([fix, *map(str, reconciling.disarming(cluster))])),
        tuple(_evidence(cluster, comparison)),
        breaks=capabilities.all_of(capabilities.takes_writes(cluster)),
    )


def _evidence(cluster: Cluster, comparison: Comparison) -> Iterator[tuple[str, str]]:
    fullest = max(reversed(comparison.rounds), key=len, default={})
    for entry in sorted(cluster.stored, key=lambda entry: _names(cluster, [entry.id])):
        facts = []
        if (hashed := fullest.get(entry.id)) and (comparison.unequal or not comparison.drifted):
            facts.append(f"hash {hashed.value} at revision {hashed.revision}")
        if (progress := comparison.progress.get(entry.id)) and comparison.drifted:
            facts.append(f"revision {progress.revision} at raft index {progress.last_index}")
        if facts:
            leads = cluster.leader and cluster.leader.stored == entry
            yield _names(cluster, [entry.id]), ", ".join(facts) + ("  (the leader)" if leads else "")


def _not_compared(cluster: Cluster, comparison: Comparison, options: Options) -> Iterator[Gap]:
    """Other findings tell of the members that are down, and of a cluster without a quorum."""
    up = [member for member in cluster.members if member.is_up and member.stored and not member.is_stray]
    answers = [contents_of(member) for member in up]
    left_out = [member for member in up if member.stored and member.stored.id not in comparison.hashed]
    has_hashes = all(not member.version or member.version >= (3, 3) for member in up)
    if not (options.hash_max_mb and has_hashes and len(up) > 1 and left_out and any(each.asked for each in answers)):
        return
    said = (error for each in answers for error in each.hash_errors)
    if size := next((each.too_large for each in answers if each.too_large), None):
        why = (
            f"the database holds {size_text(size)}, and a member applies no writes while it is hashed; "
            f"-e raftmend_hash_max_mb={(size >> 20) * 5 // 4 + 1} compares it all the same"
        )
    else:
        why = next(said, "no hashes of one revision could be had in time")
    yield Gap(_WHAT, tuple(dict.fromkeys(member.host.name for member in left_out)), why)


def _names(cluster: Cluster, ids: Iterable[str]) -> str:
    """By their hosts, or by their own names where the inventory lacks them."""
    hosts = {member.stored.id: member.host.name for member in cluster.members if member.stored}
    names = {entry.id: hosts.get(entry.id) or f"member {entry.name or entry.id}" for entry in cluster.stored}
    return listed(sorted(names[member_id] for member_id in ids))
