"""The hosts that a failure is about."""

from __future__ import annotations

from ..common.finding_kinds import Severity
from .findings import Diagnosis


def suspects(diagnosis: Diagnosis) -> list[str]:
    """The worst first, each under all of its names in the inventory."""
    findings = [finding for finding in diagnosis.findings if not finding.waived]
    hosts = [
        *(host for finding in findings if finding.severity is Severity.CRITICAL for host in finding.hosts),
        *(host for gap in diagnosis.gaps if gap.fails for host in gap.hosts),
        *(host for finding in findings if finding.severity is Severity.WARNING for host in finding.hosts),
    ]
    return [name for host in dict.fromkeys(hosts) for name in diagnosis.model.names_of(host)]
