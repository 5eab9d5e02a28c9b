"""A quorum that is lost because too few voters run. The causes that can be mended keep their own findings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....common.finding_kinds import Kind, Severity
from ....common.steps import paragraphs
from ....common.wording import listed
from ....discovery.grouping import runs_for_its_cluster, silent_voters
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, LISTEN, urls_of
from ....model.cluster import Cluster, Model, StoredMember
from ....model.restorations import interrupted_members
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, advice
from ...registry import review
from ..config.moves import PEER_URL
from .best_data import best_data, best_database, has_usable_data, position
from .members import ABSENT, awaited_entry, can_still_join, host_of, is_learner, undialable_voter
from .missing_data import is_only_misplaced
from .recovering import absent_voters, has_playbooks, recovery, restore_step, warning_of
from .unstarted import UNSTARTED, loopback_reason

QUORUM_LOST = Kind(
    "member.quorum_lost",
    symptom="Nothing is served, and `etcdctl member remove` hangs.",
    cause="Half of the voters or more are gone, are down, or were added and never started.",
    fix="Keep the data of the host that the finding names, and bring the others back. Only if they are gone for good, "
    "run `recover`. The finding has the command.",
    errors=("etcdserver: no leader", "etcdserver: request timed out", "context deadline exceeded"),
)
_NO_RESTART = "A restart of a member that runs does not help. After it, that member cannot even give a snapshot."
_MEND_FIRST = "Mend what keeps it from starting, as the other findings say."


@review("whether the quorum is lost")
def with_lost_quorums(findings: Sequence[Finding], model: Model, _options: Options) -> list[Finding]:
    findings = list(findings)
    for cluster in model.clusters:
        if cluster.has_lost_quorum and cluster.running < cluster.quorum and not _is_told(cluster, findings):
            parts = [finding for finding in findings if _is_part(finding, cluster)]
            findings = [_lost(model, cluster, parts), *(finding for finding in findings if finding not in parts)]
        elif any(_is_beyond_replacing(finding, cluster) for finding in findings):
            # That finding names the hosts that are gone.
            findings = [finding for finding in findings if not _only_misses_voters(finding, cluster)]
    return findings


def _down(cluster: Cluster) -> list[Member]:
    voters = (member for member in cluster.members if not is_learner(member))
    listed_voters = (member for member in voters if member.stored or not cluster.stored)
    return [member for member in listed_voters if not runs_for_its_cluster(member)]


def _is_told(cluster: Cluster, findings: Sequence[Finding]) -> bool:
    """One fault that took all of them down stays one finding. So does a rival cluster, which may be a restore."""
    if any(member.is_stray and member.is_up for member in cluster.members) or interrupted_members(cluster):
        return True
    if any(_is_beyond_replacing(finding, cluster) for finding in findings):
        return True
    down = _down(cluster)
    # Where only some have lost their data, the one that has not must be named.
    if silent_voters(cluster) or len(down) < 2 or (best_data(cluster) and not all(map(has_usable_data, down))):
        return False
    return any(all(_explains(finding, member) for member in down) for finding in findings)


def _is_beyond_replacing(finding: Finding, cluster: Cluster) -> bool:
    return finding.id == "member.data_damaged" and capabilities.quorum(cluster) in finding.breaks


def _explains(finding: Finding, member: Member) -> bool:
    is_symptom = any(symptom.startswith(f"{member} has ") for symptom in finding.symptoms)
    return is_symptom and member.host.name in finding.hosts


def _is_part(finding: Finding, cluster: Cluster) -> bool:
    """Whether it says no more than that a voter is not there."""
    if finding.kind in (ABSENT, UNSTARTED):
        return capabilities.quorum(cluster) in finding.breaks
    if finding.kind is PEER_URL:
        # Its own fix needs a quorum.
        return any(voter and finding.hosts == (voter.host.name,) for voter in map(undialable_voter, cluster.members))
    return _only_misses_voters(finding, cluster)


def _only_misses_voters(finding: Finding, cluster: Cluster) -> bool:
    urls = {url for entry in silent_voters(cluster) for url in entry.peer_urls}
    links = (link for member in cluster.members for link in member.links if link.url in urls)
    return bool(finding.breaks) and finding.breaks <= set(map(capabilities.reaches, links))


def _lost(model: Model, cluster: Cluster, parts: Sequence[Finding]) -> Finding:
    best, down = best_data(cluster), _down(cluster)
    gone = {_name(model, entry): entry for entry in silent_voters(cluster)}
    reasons = ", and ".join(_reasons(down, gone))
    if cluster.may_serve_elsewhere:
        seen = listed(member.host.name for member in cluster.members)
        verb = "are" if cluster.members[1:] else "is"
        summary = f"Either the quorum is lost, or {seen} {verb} cut off from members that still serve: {reasons}."
        ways = _look_elsewhere(cluster, gone)
    else:
        summary = f"Quorum is lost: {reasons}. {_holder(cluster, best)}"
        ways = _ways_back(model, cluster, best, parts)
    symptoms = (text for part in parts for text in (part.summary.removesuffix("."), *part.symptoms))
    return Finding(
        QUORUM_LOST,
        Severity.CRITICAL,
        tuple(dict.fromkeys([*(member.host.name for member in down), *gone])),
        summary,
        advice(paragraphs(ways)),
        tuple(("data", f"{member.host.name}: {position(member)}") for member in cluster.members),
        symptoms=tuple(dict.fromkeys(symptoms)),
        risk=cluster.risk if cluster.may_serve_elsewhere else f"{cluster.headcount}; a quorum takes {cluster.quorum}",
        breaks=frozenset(effect for part in parts for effect in part.breaks) | {capabilities.quorum(cluster)},
    )


def _holder(cluster: Cluster, best: Sequence[Member]) -> str:
    if best[1:]:
        return f"The best data is on one of {listed(member.host.name for member in best)}: keep it on each."
    if best:
        return f"{best[0].host.name} holds the best data: keep it."
    if survivor := best_database(cluster):
        return f"No WAL that was read is sound, but the database on {survivor.host.name} is: keep it."
    return "No host that was read has sound data."


def _look_elsewhere(cluster: Cluster, gone: dict[str, StoredMember]) -> Iterator[str]:
    yield "Delete no data directory. Force no new cluster yet: it could take writes beside the one that still serves."
    if cluster.running:
        yield _NO_RESTART
    yield (
        f"Run diagnose on the hosts of {listed(gone)}. If etcd serves there, mend the network. "
        "If it is down there, follow the findings on those hosts."
    )
    yield "If those hosts are gone, add them to the inventory and run diagnose again. It then prints the way back."


def _name(model: Model, entry: StoredMember) -> str:
    return host_of(model, entry) or entry.name or entry.peer_urls[0].partition("//")[2].rpartition(":")[0]


def _reasons(down: Sequence[Member], gone: dict[str, StoredMember]) -> Iterator[str]:
    unstarted = [member.host.name for member in down if awaited_entry(member)]
    unstarted += [name for name, entry in gone.items() if not entry.name]
    if voter := next(filter(None, map(undialable_voter, down)), None):
        yield f"a voter was added for {listed(unstarted)} that cannot join, since {loopback_reason(voter)}"
    elif unstarted:
        yield f"a voter was added for {listed(unstarted)} that has never started"
    if silent := [name for name in gone if name not in unstarted]:
        yield f"no peer reaches {listed(silent)}"
    if hosts := [member.host.name for member in down if member.host.name not in unstarted]:
        yield f"etcd is down on {listed(hosts)}"


def _ways_back(model: Model, cluster: Cluster, best: Sequence[Member], parts: Sequence[Finding]) -> Iterator[str]:
    yield "Delete no data directory. The member list cannot be changed without a quorum."
    if cluster.running:
        yield _NO_RESTART
    down = _down(cluster)
    mendable = [member for member in down if has_usable_data(member)]
    if mendable:
        yield f"Bring back etcd on {listed(member.host.name for member in mendable)}, as the other findings say."
    if cluster.running + len(mendable) >= cluster.quorum:
        yield "That loses no write, so do not force a new cluster."
        return
    if misplaced := [member.host.name for member in down if is_only_misplaced(member)]:
        yield f"The data on {listed(misplaced)} may only be out of place. Bring it back, as the other findings say."
    if absent := absent_voters(model, cluster):
        yield f"Bring back {listed(absent)} if you can: that loses no write."
    joins = [part.fix.text for part in parts if part.kind is UNSTARTED]
    if voter := next(filter(None, map(undialable_voter, down)), None):
        yield f"The new member can never join, since {loopback_reason(voter)}."
        if all(url.is_local for url in urls_of(voter.config, ADVERTISE["peer"])):
            yield (
                f"First put the host's own address into {ADVERTISE['peer']} and {LISTEN['peer']} on "
                f"{voter.host.name}. Do not restart it."
            )
    elif joins or any(map(can_still_join, down)):
        yield from (f"The quorum returns when the new member joins. {text}" for text in joins or [_MEND_FIRST])
    if cluster.running + len(mendable) + sum(map(can_still_join, down)) < cluster.quorum:
        yield _last_resort(model, cluster, best, absent)


def _last_resort(model: Model, cluster: Cluster, best: Sequence[Member], absent: Sequence[str]) -> str:
    warning = warning_of(absent)
    if not best and has_playbooks(cluster) and (survivor := best_database(cluster)):
        return (
            f"Otherwise make a new cluster from the database on {survivor.host.name}, which is likely newer than your "
            f"backup. It may lack the last few writes.{warning} {recovery(model, survivor)}"
        )
    if not best:
        command = f" {restore_step(model, cluster)}" if has_playbooks(cluster) else ""
        return f"Otherwise restore a snapshot.{warning}{command}"
    hosts = listed(member.host.name for member in best)
    # `recover` reads each WAL to its end, and so can choose where a diagnosis cannot.
    if best[1:] and not has_playbooks(cluster):
        return (
            "The last resort is a new cluster, forced on the best data. To learn where that is, stop etcd on "
            f"{hosts}, and run diagnose again."
        )
    return (
        f"Only as the last resort, make a new cluster from the {'best data' if best[1:] else f'data on {hosts}'}. "
        f"Writes that it has not received are lost.{warning} {recovery(model, best[0])}"
    )
