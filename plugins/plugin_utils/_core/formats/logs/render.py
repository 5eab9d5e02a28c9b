"""Groups of log lines, as text for a terminal and as plain data."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from .groups import Group
from .patterns import cause_descriptions

_WIDTH = 110
_LONGEST_EXAMPLE = 400
_SHOWN_GROUPS = {"fault": 40, "unknown": 10, "harmless": 10}
_SHOWN_REMOTES = 5
_DESCRIBED_CAUSES = 4


def to_json(group: Group) -> dict[str, Any]:
    return {
        "verdict": group.explanation.verdict,
        "pattern": group.explanation.pattern,
        "causes": list(group.explanation.causes),
        "next_step": group.explanation.next_step,
        "example": _example(group),
        "count": group.count,
        "first": group.first.isoformat() if group.first else None,
        "last": group.last.isoformat() if group.last else None,
        "remotes": dict(group.remotes),
    }


def render(groups: Sequence[Group]) -> str:
    blocks = []
    for verdict, limit in _SHOWN_GROUPS.items():
        alike = [group for group in groups if group.explanation.verdict == verdict]
        # Every pattern is shown once, however many variants of another come before it.
        shown: set[str] = set()
        hidden = 0
        for position, group in enumerate(alike):
            if position < limit or group.explanation.pattern not in shown:
                blocks.append("\n".join(_block(group)))
                shown.add(group.explanation.pattern)
            else:
                hidden += group.count
        if hidden:
            blocks.append(f"Not shown: {_lines(hidden)} more with the verdict {verdict}.")
    return "\n\n".join([*blocks, summarise(groups)])


def summarise(groups: Sequence[Group]) -> str:
    counts: Counter[str] = Counter()
    for group in groups:
        counts[group.explanation.verdict] += group.count
    return f"{_lines(counts.total())}: " + ", ".join(f"{counts[verdict]} {verdict}" for verdict in _SHOWN_GROUPS) + "."


def _block(group: Group) -> Iterator[str]:
    explanation = group.explanation
    yield f"{explanation.verdict.upper()}  {explanation.pattern}  {_lines(group.count)}"
    yield _row("example", _example(group))
    if group.first and group.last:
        yield _row("when", " to ".join(dict.fromkeys(map(_moment, (group.first, group.last)))))
    if group.remotes:
        remotes = ", ".join(f"{address} ({count})" for address, count in group.remotes.most_common(_SHOWN_REMOTES))
        others = len(group.remotes) - _SHOWN_REMOTES
        yield _row("remote", remotes + (f" and {others} more" if others > 0 else ""))
    if len(explanation.causes) > _DESCRIBED_CAUSES:
        yield _row("may be", ", ".join(explanation.causes))
    else:
        label = "cause" if len(explanation.causes) == 1 else "may be"
        for position, cause in enumerate(explanation.causes):
            yield _row("" if position else label, f"{cause}: {cause_descriptions()[cause]}")
    yield _row("next", explanation.next_step)


def _row(label: str, text: str) -> str:
    lead = f"  {label:<9}"
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)


def _example(group: Group) -> str:
    text = group.example
    if len(text) > _LONGEST_EXAMPLE:
        # Go puts the root cause last.
        text = f"{text[: _LONGEST_EXAMPLE // 2]} ... {text[-_LONGEST_EXAMPLE // 2 :]}"
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _moment(time: datetime) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S")


def _lines(count: int) -> str:
    return "1 line" if count == 1 else f"{count:,} lines"
