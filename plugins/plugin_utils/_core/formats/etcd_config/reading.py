"""What the flags, the variables and the config file say, before any value is interpreted."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...common.finding_kinds import FixMode, Kind, Severity
from ..launch.types import Edit, Origin
from .edits import GUARDED
from .table import setting_name
from .types import Problem


@dataclass(frozen=True)
class Entry:
    """One assignment: text from a flag or a variable, or any YAML value."""

    name: str
    raw: object
    origin: Origin
    # Part of the value is known only once the launcher runs.
    opaque: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class MalformedLine:
    """An assignment that does not reach etcd as meant. How much that matters depends on all the others."""

    meant: Entry
    kind: Kind
    # Lines with one cause make one problem. It reads on from their keys: "X and Y: <cause>".
    cause: str
    advice: str
    edits: tuple[Edit, ...] = ()
    # It stops etcd whatever the other settings say.
    fatal: bool = False
    # etcd gets a value, but a damaged one.
    damaged: bool = False


@dataclass
class Reading:
    entries: dict[str, Entry] = field(default_factory=dict)
    # Assignments to names that this release does not have.
    unknown: list[Entry] = field(default_factory=list)
    malformed_lines: list[MalformedLine] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def refusal(kind: Kind, summary: str, advice: str, origins: Iterable[Origin | None], *edits: Edit) -> Problem:
    """A problem that stops etcd. Its edits are automatic, unless they touch the member's identity or data."""
    mode = FixMode.ON_REQUEST if touches_guarded(edits) else FixMode.AUTOMATIC if edits else FixMode.ADVICE
    return Problem(kind, Severity.CRITICAL, True, summary, advice, tuple(filter(None, origins)), edits, mode)


def concern(
    kind: Kind, severity: Severity, summary: str, advice: str, origins: Iterable[Origin | None], *edits: Edit
) -> Problem:
    """A problem that etcd starts with. Its edits are on request."""
    mode = FixMode.ON_REQUEST if edits else FixMode.ADVICE
    return Problem(kind, severity, False, summary, advice, tuple(filter(None, origins)), edits, mode)


def touches_guarded(edits: Iterable[Edit]) -> bool:
    return any(setting_name(edit.key) in GUARDED for edit in edits)


def shown(value: object) -> str:
    """A value on one line, with its spaces and control characters visible."""
    text = repr(value)
    return text if len(text) <= 200 else text[:197] + "..."


def listed(words: Iterable[str]) -> str:
    *rest, last = dict.fromkeys(words)
    if len(rest) > 5:
        return f"{', '.join(rest[:5])} and {len(rest) - 4} more"
    return f"{', '.join(rest)} and {last}" if rest else last


def softened(problem: Problem, summary: str) -> Problem:
    """The same fault where it does not stop etcd today."""
    return concern(problem.kind, Severity.WARNING, summary, problem.advice, problem.origins, *problem.edits)
