"""The ends of a static pod's containers. Nothing on the node keeps their exit codes, so the events around each tell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ...common.json_type import Json
from ...formats.logs.explain import STACK, Explanation, explain, telling_text
from .types import By, End, Entry, dying_words

# A container that is gone this soon has failed to start.
_AT_ONCE = 1.5
# A start that fails writes fewer.
_MANY_LINES = 60
_PROBE_SECONDS = 20
_CROSSING = 2
_BY_ITS_LOG = (By.KILL, By.TERM, By.CRASH)
_UNHEALTHY = ("/health error", "serving /health false", "Health check error")


def pod_ends(history: Json, now: float) -> list[End]:
    starts = history["starts"]
    history = {**history, "runtime": list(_in_true_order(history["runtime"], starts))}
    lives = zip(starts, [*starts[1:], *([] if history["is_running"] else [now])], strict=False)
    last = _by_last_log(history["last_log"])
    ends = [(start, _end(history, start, following, last)) for start, following in lives]
    # One kill after a crash loop must not turn every failed start into a kill.
    at_once = min(_AT_ONCE, (ends[-1][1].time - ends[-1][0]) / 3) if ends else 0
    return [
        replace(end, by=By.FAILED_START) if end.by in _BY_ITS_LOG and end.time - start < at_once else end
        for start, end in ends
    ]


def _in_true_order(runtime: Sequence[Entry], starts: Sequence[float]) -> Iterator[Entry]:
    """A sandbox is made just before its container. A file's time is coarse and the journal late, so they may cross."""
    for (previous, _before), (time, event) in pairwise([(0.0, ""), *runtime]):
        crossed = (start for start in starts if previous < start < time <= start + _CROSSING)
        yield next(crossed, time) if event == "sandbox" else time, event


def _end(history: Json, start: float, following: float, last: End) -> End:
    """`last` is what the one log that kubelet has kept says. It stands for each end that no event explains."""
    runtime, kernel, kubelet = (_between(history[name], start, following) for name in ("runtime", "kernel", "kubelet"))
    events = {event: time for time, event in reversed(runtime)}
    time = min(events.values(), default=following)
    if kernel or "oom" in events:
        return End(time, By.MEMORY, kernel[-1][1] if kernel else "")
    if "sandbox" in events:
        return End(time, By.SANDBOX)
    # Only a failed probe makes kubelet stop a container and keep its sandbox. By default it logs nothing of that.
    if "stop" in events or (kubelet and not events and last.by in (By.TERM, By.PROBE)):
        outputs = (text for _time, text in reversed(kubelet) if "output=" in text)
        return End(time, By.PROBE, next(outputs, last.said if last.by is By.PROBE else ""))
    if "halt" in events:
        return End(time, By.STOP)
    # kubelet would have asked the runtime to stop it.
    return End(time, By.TERM) if events and last.by is By.PROBE else replace(last, time=time)


def _between(entries: Sequence[Entry], start: float, end: float) -> list[Entry]:
    return [(time, text) for time, text in entries if start < time <= end]


def _by_last_log(log: Sequence[str]) -> End:
    lines = [explain(text) for text in log]
    events = {each.known.event for each in lines}
    if stop := next((each for each in reversed(lines) if each.known.event == "stop"), None):
        before = [each for each in lines[: lines.index(stop)] if _is_just_before(each, stop)]
        failed = next((each for each in reversed(before) if each.line.message.startswith(_UNHEALTHY)), None)
        return End(0, By.PROBE, telling_text(failed.line)) if failed else End(0, By.TERM, telling_text(stop.line))
    has_served = "ready" in events or (len(lines) > _MANY_LINES and "start" not in events)
    if not has_served:
        return End(0, By.FAILED_START)
    said = dying_words(log)
    return End(0, By.CRASH, said) if said or any(each.known is STACK for each in lines[-20:]) else End(0, By.KILL)


def _is_just_before(one: Explanation, other: Explanation) -> bool:
    earlier, later = one.line.time, other.line.time
    return bool(earlier and later and (later - earlier).total_seconds() <= _PROBE_SECONDS)
