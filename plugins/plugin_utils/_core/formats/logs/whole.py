"""What lines mean in a log of any origin: which release wrote them, whom they concern, and how often etcd restarted."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from .explain import Explanation, explain, telling_text
from .patterns import Pattern

MANY_RESTARTS = Pattern(
    "many-restarts",
    "fault",
    ("restarted-often", "probe-misconfigured", "crash", "cgroup-mismatch"),
    "This is at least the fifth start or stop within an hour, or in a log that has no times. If etcd was told to stop,"
    " the log of kubelet or systemd says by whom: look for a failed probe, or a replaced sandbox. Otherwise read the"
    " lines before each start.",
)
OTHER_PROGRAM = Pattern(
    "other-program",
    "unknown",
    (),
    "Another program has failed. That matters only if its unit runs your etcd, or if it takes the memory that etcd"
    " needs.",
)
_OURS = re.compile("etcd|apiserver|kubelet|containerd|docker|crio|podman|k3s|rke2|haproxy", re.IGNORECASE)
# Times that make no date: seconds since the boot, and a day of a month whose name is in another language.
_UPTIME = re.compile(r"\[ *(\d{1,9})\.\d+[ \]]")
_DAY_AND_CLOCK = re.compile(r"\S+ +(\d\d?) (\d\d):(\d\d):\d\d")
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
        time = line.time or _relative_time(text) or time
        if _is_about_another_program(explanation):
            explanation = replace(explanation, known=OTHER_PROGRAM, next_step=OTHER_PROGRAM.next_step)
        if event == "start" and (named := _RELEASE.search(str(line.fields.get("etcd-version", line.message)))):
            release = named[1]
        if event in ("start", "stop") and len(moments) < _MOST_WRITERS:
            # One restart writes several such lines, but each of them once.
            latest = moments.setdefault((line.origin, re.sub(r"\d+", "", line.message)), deque(maxlen=_MANY))
            latest.append(time)
            if len(latest) == _MANY and _are_close(latest[0], time):
                explanation = replace(explanation, known=MANY_RESTARTS, next_step=MANY_RESTARTS.next_step)
        yield explanation


def _relative_time(text: str) -> datetime | None:
    """It is good only for a comparison with another from the same log."""
    start = datetime.fromtimestamp(0, timezone.utc)
    if found := _UPTIME.match(text):
        return start + timedelta(seconds=int(found[1]))
    found = _DAY_AND_CLOCK.match(text)
    return start + timedelta(days=int(found[1]), hours=int(found[2]), minutes=int(found[3])) if found else None


def _is_about_another_program(explanation: Explanation) -> bool:
    subject = explanation.known.subject
    named = re.search(subject, telling_text(explanation.line)) if subject else None
    return bool(named and not _OURS.search(named[1]))


def _are_close(first: datetime | None, last: datetime | None) -> bool:
    return abs(last - first) <= _WITHIN if first and last else first == last
