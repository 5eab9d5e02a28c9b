"""Say what one log line of etcd, of a client, or of what runs them means."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime

from .addresses import fill_advice, find_ends
from .lines import LogLine, parse_line
from .patterns import Pattern, Verdict, find_pattern

UNKNOWN = Pattern("unknown", "unknown", (), "This message is not one that raftmend knows.")
FATAL = Pattern("fatal", "fault", ("crash",), "The program stopped, for the reason in this line or those before it.")
INFORMATION = Pattern("information", "harmless", (), "Nothing to do: it is logged as information, and names no error.")
STACK = Pattern("stack-trace", "harmless", (), "This is part of a stack trace. The reason is in the line above it.")
NO_ERROR = Pattern("no-error", "harmless", (), "etcd before 3.5 may write this as it stops. The reason is above it.")

_NIL = re.compile(r"(?:[\w/]+: )?<nil>")
_STACK_FRAME = re.compile(r"goroutine \d+ |created by \S|\S+\.(?:go|s):\d+(?: |$)|(?=.*\)$)(?:panic|[\w/-]+\.\S+)\(")
# Other fields hold settings and keys, in which any words may occur.
_TELLING_FIELDS = ("error", "err", "output", "alarm", "reason")
_TROUBLE = re.compile(r"\berr|fail|cannot|can't|could not|couldn't|unable|refus|denied|invalid|timed out|unhealthy")
# The client chooses the server name, so only its presence may count.
_SERVER_NAME = re.compile(r"(, servername) ([^,)])?.*")
_EPHEMERAL_PORT = re.compile(r":\d{5}\b")
_LISTENER = re.compile(r"rejected connection on (client|peer) endpoint")


@dataclass(frozen=True)
class Explanation:
    known: Pattern
    next_step: str
    # The other side's IP address.
    remote: str | None
    # The local port of an accepted connection, or the port that was dialled.
    port: int | None
    # `client` or `peer`, where etcd says which of its listeners refused.
    listener: str | None
    line: LogLine

    @property
    def verdict(self) -> Verdict:
        return self.known.verdict

    @property
    def pattern(self) -> str:
        return self.known.id

    @property
    def causes(self) -> tuple[str, ...]:
        """Candidates, the likeliest first: one message often has several causes."""
        return self.known.causes


def explain(text_line: str, now: datetime | None = None, release: str | None = None) -> Explanation:
    line = parse_line(text_line, now)
    text = _sentence(line)
    words = _SERVER_NAME.sub(lambda found: found[1] if found[2] else "", _EPHEMERAL_PORT.sub("", text.lower()))
    pattern = _classify(line, words, release)
    remote, port = find_ends(f"{text} {_destination(line)}")
    listener = _LISTENER.search(line.message)
    return Explanation(
        known=pattern,
        next_step=fill_advice(pattern.next_step, text, remote),
        remote=remote,
        port=port,
        listener=listener[1] if listener else None,
        line=line,
    )


def telling_text(line: LogLine) -> str:
    """The message, with the fields that say what went wrong."""
    details = (str(line.fields[name]) for name in _TELLING_FIELDS if line.fields.get(name))
    return ": ".join([line.message, *(detail for detail in details if f'="{detail}"' not in line.message)])


def _sentence(line: LogLine) -> str:
    """Reword a structured line as etcd 3.3 would have written it, so that one phrase serves every format."""
    text = telling_text(line)
    if "remote-addr" in line.fields:
        text = text.replace("rejected connection", f"rejected connection from {line.fields['remote-addr']}", 1)
    if line.fields.get("server-name"):
        text += ", ServerName given"
    # Each layer that quotes an error adds quotes and backslashes.
    return " ".join(text.replace('"', "").replace("\\", "").split())


def _destination(line: LogLine) -> str:
    target = line.fields.get("target") or line.fields.get("address")
    return f"Get {target}" if isinstance(target, str) else ""


def _classify(line: LogLine, words: str, release: str | None) -> Pattern:
    if _NIL.fullmatch(words):
        return NO_ERROR
    known = find_pattern(words, release, line.level in ("debug", "info"))
    if line.level == "fatal" or words.startswith(("panic: ", "fatal error: ")):
        return known if known and known.verdict == "fault" else FATAL
    if known:
        return known
    if line.level in ("debug", "info") and line.message and not _TROUBLE.search(words):
        return UNKNOWN if line.fields.get("error") else INFORMATION
    return STACK if not line.level and _STACK_FRAME.match(line.message) else UNKNOWN
