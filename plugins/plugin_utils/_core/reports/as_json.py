"""Findings and gaps in JSON types."""

from __future__ import annotations

from ..common.json_type import Json
from ..diagnosis.findings import Finding
from ..model.cluster import Gap


def finding_json(finding: Finding) -> Json:
    return {
        "id": finding.id,
        "severity": finding.severity.value,
        "hosts": list(finding.hosts),
        "summary": finding.summary,
        "evidence": [f"{label}: {text}" for label, text in finding.evidence],
        "symptoms": list(finding.symptoms),
        "risk": finding.risk,
        "waived": finding.waived,
        "fix": {"mode": finding.fix.mode.value, "text": finding.fix.text},
    }


def gap_json(gap: Gap) -> Json:
    return {"what": gap.what, "hosts": list(gap.hosts), "why": gap.why}
