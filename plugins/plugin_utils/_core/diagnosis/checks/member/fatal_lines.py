"""Why a service died, in the words of its latest attempt. The very last line is mostly a stack frame, or help text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from ....formats.logs.entries import entries
from ....formats.logs.explain import FATAL, NO_ERROR, STACK, UNKNOWN, Explanation, explain, telling_text
from ....model.data_verdict import data_is_back
from ....model.log_sources import kubelet_log
from ....model.services import Member, Service

# A program says why as it exits, so an older complaint is one that it survived.
_DYING = timedelta(seconds=3)
# A start that is going to fail does so within this time.
_YOUNG = timedelta(seconds=45)
_LONGEST_BACK_OFF = timedelta(minutes=6)
_FROM_SYSTEMD = re.compile(r"\S+ \S+ (?:systemd\[1\]|\([\w.-]+\)\[\d+\]): ")
_PANIC = re.compile(r"panic: |fatal error: |\[signal ")
_GIVES_UP = re.compile(r'[Ee]rror: |"command failed"')
_EXITED = re.compile(r"Main process exited|Failed with result|Deactivated successfully|^Stopped ")
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")
# Damage that a full reading of the files finds too.
_SHOWS_IN_FILES = re.compile(
    "crc mismatch|wal: file not found|max entry size limit|do not increase continuously|invalid database"
    "|failed to recover v3 backend|database snapshot file|file size too small"
)
# They say that it died, and not why.
_VAGUE = (FATAL.id, UNKNOWN.id, "unit-failed", "start-failed")


class _Line(NamedTuple):
    said: Explanation
    by_systemd: bool

    @property
    def time(self) -> datetime | None:
        return self.said.line.time

    @property
    def is_fatal(self) -> bool:
        if self.by_systemd or self.said.known is NO_ERROR:
            return False
        return self.said.line.level == "fatal" or bool(_PANIC.match(self.said.line.message))

    @property
    def gives_up(self) -> bool:
        """A program may say this as it exits, without the level fatal."""
        line = self.said.line
        refuses = self.said.known.blocks_start and line.level in (None, "error")
        return not self.by_systemd and bool(refuses or _GIVES_UP.match(line.message))

    @property
    def names_a_cause(self) -> bool:
        return self.said.verdict == "fault" and self.said.pattern not in _VAGUE

    @property
    def is_exit(self) -> bool:
        return self.by_systemd and bool(_EXITED.search(self.said.line.message))


def cause_of_death(service: Service) -> Explanation | None:
    """The line that tells why it last exited, or did not start."""
    attempt = _latest_attempt(service)
    own = _reason(attempt)
    if own and _is_refuted(own, service):
        own = None
    since = max((line.time for line in attempt if line.time), default=None)
    # What keeps kubelet from starting it now is newer than whatever its last container said.
    newer = [each for each in _kubelet_faults(service) if not since or (each.line.time or since) > since]
    return next((explanation for explanation in reversed(newer) if explanation.known.blocks_start), own)


def _is_refuted(cause: Explanation, service: Service) -> bool:
    """The line names damage that the files no longer have, since they or the release were replaced."""
    if cause.known.blocks_start != "always" or not isinstance(service, Member):
        return False
    is_read = all(part and part.coverage.is_complete for part in (service.data.wal, service.data.database))
    return is_read and data_is_back(service) and bool(_SHOWS_IN_FILES.search(telling_text(cause.line)))


def fatal_lines(service: Service) -> list[str]:
    """The lines to quote. There may be none."""
    cause, faults = cause_of_death(service), _kubelet_faults(service)
    if cause and cause not in faults:
        return [telling_text(each.line) for each in (*_first_refusal(service, cause), cause)]
    # A container that kubelet kills, or cannot start, has nothing to say itself.
    telling = [cause] if cause else [each for each in faults if each.pattern != "crash-loop"] or faults
    return [f"kubelet: {telling_text(explanation.line)}" for explanation in telling[-1:]]


def _first_refusal(service: Service, cause: Explanation) -> list[Explanation]:
    """On its way up to the fatal line, an error may be swapped for a vaguer one. It was logged where it arose."""
    dying = _last_moments(_latest_attempt(service))
    errors = (line.said for line in dying if line.gives_up and line.said.line.level == "error")
    earlier = [each for each in errors if each.causes == cause.causes][:1] if cause.line.level == "fatal" else []
    return [each for each in earlier if str(each.line.fields.get("error", "")) not in telling_text(cause.line)]


def fails_alike(service: Service) -> bool:
    """Whether its last two starts both gave up before they served, with the same words of their own."""
    ended = [attempt for attempt in _attempts(service) if not _is_under_way(attempt, service.host.now)]
    words = [_parting_words(attempt) for attempt in ended[-2:]]
    return len(words) == 2 and words[0] is not None and words[0] == words[1]


def _parting_words(attempt: Sequence[_Line]) -> str | None:
    reason = _reason(attempt)
    if not reason or any(line.said.known.event in ("ready", "stop") for line in attempt):
        return None
    # What systemd says, such as that a start timed out without a quorum, may not hold for the next.
    if any(line.by_systemd and line.said is reason for line in attempt):
        return None
    return _NUMBER.sub("", telling_text(reason.line))


def _attempts(service: Service) -> list[list[_Line]]:
    now, release = service.host.now, ".".join(map(str, service.version[:3])) if service.version else None
    attempts: list[list[_Line]] = [[]]
    for _position, text in entries(service.log):
        line = _Line(explain(text, now, release), bool(_FROM_SYSTEMD.match(text)))
        if _begins_anew(line, attempts[-1]):
            attempts.append([])
        attempts[-1].append(line)
    return attempts


def _latest_attempt(service: Service) -> list[_Line]:
    now, attempts = service.host.now, _attempts(service)
    # In a crash loop, the newest attempt may not have got to its end yet.
    for attempt in reversed(attempts):
        if not _is_under_way(attempt, now):
            ended = attempt[-1].time if attempt else None
            return attempt if attempt is attempts[-1] or (ended and now - ended <= _LONGEST_BACK_OFF) else []
    return []


def _begins_anew(line: _Line, attempt: Sequence[_Line]) -> bool:
    if not line.by_systemd:
        return line.said.known.event == "start"
    # A simple unit has only "Started", which a notifying one says once it is ready.
    message = line.said.line.message
    return message.startswith("Starting ") or (message.startswith("Started ") and any(each.is_exit for each in attempt))


def _is_under_way(attempt: Sequence[_Line], now: datetime) -> bool:
    if any(line.is_exit or line.said.known.event in ("ready", "stop") for line in attempt) or _reason(attempt):
        return False
    return bool(attempt and attempt[0].time and now - attempt[0].time <= _YOUNG)


def _reason(attempt: Sequence[_Line]) -> Explanation | None:
    dying = _last_moments(attempt)
    events = {line.said.known.event for line in attempt}
    # A warning can explain only a failed start. A member that went on to serve was ended by something else.
    at_start = "start" in events and not events & {"ready", "stop"}
    fatal = [line.said for line in dying if line.is_fatal]
    if fatal and at_start:
        fatal[0] = _located(fatal[0], dying)
    systemd = [line.said for line in dying if line.by_systemd and line.said.verdict == "fault"]
    refusals = [
        line.said
        for line in reversed(dying)
        if line.gives_up or (at_start and not line.by_systemd and line.said.known.blocks_start)
    ]
    # The first fatal line is the cause of the others. A refusal may stand in for one that gives no reason.
    ranked = [each for each in fatal if each.known.blocks_start] + fatal + ([] if fatal else systemd) + refusals
    return next((each for each in ranked if each.pattern not in _VAGUE), next(iter(fatal + refusals + systemd), None))


def _located(panic: Explanation, dying: Sequence[_Line]) -> Explanation:
    """A Go runtime error does not name the cause, so add the function in which it happened."""
    frames = (line.said.line.message for line in dying if line.said.known is STACK)
    function = next((each for each in frames if each.endswith(")") and not each.startswith(("panic", "runtime"))), None)
    if not function or not panic.line.message.startswith("panic: runtime error"):
        return panic
    located = explain(f"{panic.line.message}, in {function.rpartition('(')[0]}")
    return replace(located, line=replace(located.line, time=panic.line.time))


def _last_moments(attempt: Sequence[_Line]) -> list[_Line]:
    """systemd goes on talking of a unit long after its process has gone."""
    of_process = (
        line
        for line in attempt
        if not line.by_systemd or "Main process exited" in line.said.line.message or line.names_a_cause
    )
    end = max((line.time for line in of_process if line.time), default=None)
    return [line for line in attempt if not (end and line.time) or end - line.time <= _DYING]


def _kubelet_faults(service: Service) -> list[Explanation]:
    explained = (explain(text, service.host.now) for text in kubelet_log(service))
    since = service.host.now - _LONGEST_BACK_OFF
    return [each for each in explained if each.verdict == "fault" and (each.line.time or since) >= since]
