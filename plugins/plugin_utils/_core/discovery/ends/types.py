"""How a member's processes ended."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ...formats.logs.explain import NO_ERROR, STACK, explain, telling_text

Entry = tuple[float, str]
_DYING_WORDS = re.compile(r"panic: |fatal error: |SIG[A-Z]+: ")


class By(Enum):
    MEMORY = auto()
    # WatchdogSec or RuntimeMaxSec.
    TIME_LIMIT = auto()
    START_TIMEOUT = auto()
    PROBE = auto()
    SANDBOX = auto()
    # A signal that etcd cannot, or does not, handle.
    KILL = auto()
    # SIGTERM that came neither from systemd nor from the runtime.
    TERM = auto()
    # systemd or the runtime was asked to stop it.
    STOP = auto()
    # It exited by itself after it had served.
    CRASH = auto()
    FAILED_START = auto()


@dataclass(frozen=True)
class End:
    # By the host's own clock.
    time: float
    by: By
    # The line that shows it.
    said: str = ""
    signal: str = "SIGKILL"


def dying_words(log: Sequence[str]) -> str:
    """The newest fatal line of a log, if any."""
    lines = (explain(text) for text in reversed(log) if '{"level":"info"' not in text)
    fatal = (
        each.line
        for each in lines
        if each.known not in (STACK, NO_ERROR) and (each.line.level == "fatal" or _DYING_WORDS.match(each.line.message))
    )
    return next(map(telling_text, fatal), "")
