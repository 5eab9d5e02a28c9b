"""What lines mean beside each other: which release wrote them, and how often it was restarted."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from .explain import Explanation, explain
from .patterns import Pattern

MANY_RESTARTS = Pattern(
    "many-restarts",
    "fault",
    ("restarted-often", "probe-misconfigured", "crash", "cgroup-mismatch"),
    "This is at least the fifth start or stop within an hour. If etcd was told to stop, the log of kubelet or systemd"
    " says by whom: look for a failed probe, or a replaced sandbox. Otherwise read the lines before each start.",
)
_MANY = 5
_WITHIN = timedelta(hours=1)
_MOST_WRITERS = 1000
_RELEASE = re.compile(r"(?:etcd Version: |^)(\d+\.\d+\.\d+)")


def explain_all(lines: Iterable[str], now: datetime | None = None) -> Iterator[Explanation]:
    """One explanation for each line."""
    release = time = None
    moments: dict[object, deque[datetime | None]] = {}
    for text in lines:
        explanation = explain(text, now, release)
        line, event = explanation.line, explanation.known.event
        # systemd's lines have no time in `journalctl -o cat`.
        time = line.time or time
        if event == "start" and (named := _RELEASE.search(str(line.fields.get("etcd-version", line.message)))):
            release = named[1]
        if event in ("start", "stop") and len(moments) < _MOST_WRITERS:
            # One restart writes several such lines, but each of them once.
            latest = moments.setdefault((line.origin, re.sub(r"\d+", "", line.message)), deque(maxlen=_MANY))
            latest.append(time)
            if len(latest) == _MANY and _are_close(latest[0], time):
                explanation = replace(explanation, known=MANY_RESTARTS, next_step=MANY_RESTARTS.next_step)
        yield explanation


def _are_close(first: datetime | None, last: datetime | None) -> bool:
    return abs(last - first) <= _WITHIN if first and last else first == last
