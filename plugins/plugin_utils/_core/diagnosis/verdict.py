"""What a diagnosis comes to, in one sentence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..common.finding_kinds import Severity
from ..common.wording import counted, listed
from ..inventory.options import Options
from ..model.cluster import Cluster
from ..model.services import State
from .findings import Diagnosis

QUORUM_IS_LOST = "quorum is lost"


@dataclass(frozen=True)
class Verdict:
    # "critical", "warning", "incomplete" or "healthy".
    status: str
    text: str
    fails: bool


def without_former_hosts(diagnosis: Diagnosis) -> Diagnosis:
    """If every member was found, a host with none that could be read is still reported, and fails nothing."""
    model = diagnosis.model
    found = {member.stored for member in model.members}
    if not all(cluster.stored and found.issuperset(cluster.stored) for cluster in model.clusters):
        return diagnosis
    hosts = {member.host.name for member in model.members}
    gaps = (replace(gap, fails=False) if gap.hosts and hosts.isdisjoint(gap.hosts) else gap for gap in diagnosis.gaps)
    return replace(diagnosis, gaps=tuple(gaps))


def refuses_writes(alarms: Iterable[str]) -> bool:
    return not {"NOSPACE", "CORRUPT"}.isdisjoint(alarms)


def _but(clusters: Sequence[Cluster]) -> str:
    """What fails although its member is up, so that the count does not pass for an all-clear."""
    members = [member for cluster in clusters for member in cluster.members if member.votes]
    if refuses_writes(alarm for member in members for alarm in member.status.alarms):
        return ", but etcd refuses writes"
    links = (link for cluster in clusters for service in cluster.services for link in service.links)
    missed = sorted(link.target.host.name for link in links if link.failure and link.target and link.target in members)
    return f", but connections to {listed(missed)} fail" if missed else ""


def verdict_of(diagnosis: Diagnosis, options: Options) -> Verdict:
    critical, warnings = diagnosis.count(Severity.CRITICAL), diagnosis.count(Severity.WARNING)
    holes = [gap for gap in diagnosis.gaps if gap.fails]
    status = "critical" if critical else "incomplete" if holes else "warning" if warnings else "healthy"
    counts = [counted(critical, "critical finding")] * bool(critical) + [counted(warnings, "warning")] * bool(warnings)
    clusters = diagnosis.model.clusters
    parts = [listed(counts) or "no warning and no critical finding"]
    if waived := sum(bool(finding.waived) for finding in diagnosis.findings):
        parts.append(f"{counted(waived, 'finding')} waived")
    lost = [cluster for cluster in clusters if cluster.has_lost_quorum and not cluster.is_fate_unknown]
    if lost and critical:
        parts.insert(0, QUORUM_IS_LOST + (f" in {len(lost)} of {len(clusters)} clusters" if clusters[1:] else ""))
        parts += dict.fromkeys(cluster.headcount for cluster in lost)
    elif clusters and all(cluster.is_out_of_sight for cluster in clusters):
        parts.append("most members were not read")
    elif clusters:
        up, size = sum(cluster.up for cluster in clusters), counted(sum(each.size for each in clusters), "member")
        running = sum(member.state is State.RUNNING for member in diagnosis.model.members)
        parts.append(
            f"{up} of {size} up{_but(clusters) if critical else ''}"
            if up or not running
            else f"{running} of {size} running, with no known leader"
        )
    if diagnosis.gaps:
        hosts = listed(host for gap in holes or diagnosis.gaps for host in gap.hosts)
        parts.append(
            f"{counted(len(holes or diagnosis.gaps), 'thing')} not checked" + (f" on {hosts}" if hosts else "")
        )
    reached = {"critical": critical, "warning": critical + warnings, "never": 0}[options.fail_on]
    return Verdict(status, f"{status.capitalize()}: {'; '.join(parts)}.", bool(reached or holes))
