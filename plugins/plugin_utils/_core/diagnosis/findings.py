"""Findings, and the diagnosis that holds them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from ..common.finding_kinds import FixMode, Kind, Severity
from ..model.cluster import Gap, Model
from .remedies import Remedy


@dataclass(frozen=True)
class Fix:
    mode: FixMode
    text: str
    remedies: tuple[Remedy, ...] = ()
    # What the operator must still do once the remedies are in place.
    afterwards: str = ""


def advice(text: str) -> Fix:
    return Fix(FixMode.ADVICE, text)


def automatic(text: str, *remedies: Remedy) -> Fix:
    return Fix(FixMode.AUTOMATIC, text, remedies)


def on_request(text: str, *remedies: Remedy, afterwards: str = "") -> Fix:
    return Fix(FixMode.ON_REQUEST, text, remedies, afterwards)


@dataclass(frozen=True, eq=False)
class Finding:
    kind: Kind
    severity: Severity
    # Where the cause is.
    hosts: tuple[str, ...]
    summary: str
    fix: Fix
    # Pairs of a short label and a text.
    evidence: tuple[tuple[str, str], ...] = ()
    symptoms: tuple[str, ...] = ()
    risk: str | None = None
    # One fault, one finding: this becomes a symptom of any finding that `breaks` something that it `needs`.
    # Both hold the values of `capabilities`.
    breaks: frozenset[Hashable] = frozenset()
    needs: frozenset[Hashable] = frozenset()
    # Why the operator waived it. It stays visible, and neither fails a run nor is repaired unasked.
    waived: str | None = None

    @property
    def id(self) -> str:
        return self.kind.id


@dataclass(frozen=True)
class Diagnosis:
    model: Model
    # The worst first.
    findings: tuple[Finding, ...]
    gaps: tuple[Gap, ...]

    def count(self, severity: Severity) -> int:
        return sum(finding.severity is severity and not finding.waived for finding in self.findings)
