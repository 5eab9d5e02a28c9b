"""A fault that every member shares was made once, by whatever set them up, and is told once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from ..common.finding_kinds import FixMode
from ..model.cluster import Cluster
from .findings import Finding, Fix, advice


def once_for_all(cluster: Cluster, findings: Iterable[tuple[Hashable, Finding]]) -> Iterator[Finding]:
    """Merge findings that are one fault. Each comes with a key that must be equal, besides its id and its mode."""
    groups: dict[Hashable, list[Finding]] = {}
    for trait, finding in findings:
        groups.setdefault((trait, finding.id, finding.fix.mode), []).append(finding)
    everyone = {member.host.name for member in cluster.members}
    for group in groups.values():
        shared = len(everyone) > 1 and everyone <= {host for finding in group for host in finding.hosts}
        # Those that read the same become one when they are folded.
        yield from [_joined(group)] if shared and len({finding.summary for finding in group}) > 1 else group


def _joined(group: list[Finding]) -> Finding:
    first = group[0]
    fix = all_fixes([finding.fix for finding in group])
    return replace(
        first,
        severity=max((finding.severity for finding in group), key=lambda severity: severity.rank),
        hosts=tuple(dict.fromkeys(host for finding in group for host in finding.hosts)),
        summary=f"{first.summary} Every member has this fault.",
        fix=replace(fix, text=f"{fix.text} Likewise for the others."),
        evidence=tuple((label, f"{finding.hosts[0]}: {text}") for finding in group for label, text in finding.evidence),
        breaks=frozenset(effect for finding in group for effect in finding.breaks),
        # A cause on one host explains only that host's share.
        needs=frozenset.intersection(*(finding.needs for finding in group)),
    )


def all_fixes(fixes: Sequence[Fix]) -> Fix:
    """One fix for all. Its mode is the one that asks most of the operator."""
    weakest = max(fixes, key=lambda fix: list(FixMode).index(fix.mode))
    if weakest.mode is FixMode.ADVICE:
        return advice(weakest.text)
    return Fix(weakest.mode, weakest.text, tuple(remedy for fix in fixes for remedy in fix.remedies))
