"""Group like log lines, in bounded memory however long the log is."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from .explain import FATAL, UNKNOWN, Explanation, telling_text
from .whole import explain_all

MOST_GROUPS = 500
MOST_REMOTES = 2000
_VERDICTS_IN_ORDER = ("fault", "unknown", "harmless")
_VARIABLE = re.compile(r"\b[0-9a-f]*\d[\w.]*")
_SHAPE_LENGTH = 80


@dataclass
class Group:
    # That of the first line, which stands for them all.
    explanation: Explanation
    count: int = 0
    first: datetime | None = None
    last: datetime | None = None
    # Lines by the other side's IP address.
    remotes: Counter[str] = field(default_factory=Counter)

    @property
    def example(self) -> str:
        return telling_text(self.explanation.line)

    def add(self, explanation: Explanation) -> None:
        self.count += 1
        if time := explanation.line.time:
            self.first, self.last = min(time, self.first or time), max(time, self.last or time)
        if explanation.remote and (explanation.remote in self.remotes or len(self.remotes) < MOST_REMOTES):
            self.remotes[explanation.remote] += 1


def group_lines(lines: Iterable[str], now: datetime | None = None) -> list[Group]:
    return group_explanations(explain_all((line for line in lines if line.strip()), now))


def group_explanations(explanations: Iterable[Explanation]) -> list[Group]:
    """Faults first, and the most frequent first among equals."""
    groups: dict[object, Group] = {}
    for explanation in explanations:
        key = _likeness(explanation)
        if key not in groups and len(groups) >= MOST_GROUPS:
            # Coarser from here on, so that a late fault still gets a group of its own.
            key = explanation.pattern
        if key not in groups:
            groups[key] = Group(explanation)
        groups[key].add(explanation)
    return sorted(
        groups.values(), key=lambda group: (_VERDICTS_IN_ORDER.index(group.explanation.verdict), -group.count)
    )


def _likeness(explanation: Explanation) -> object:
    if explanation.pattern in (UNKNOWN.id, FATAL.id):
        return explanation.pattern, _VARIABLE.sub("0", telling_text(explanation.line))[:_SHAPE_LENGTH]
    if not explanation.causes:
        return explanation.pattern
    return explanation.pattern, explanation.next_step, explanation.port, explanation.listener
