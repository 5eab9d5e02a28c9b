"""The assignments that systemd and docker find in an env file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..text.traced import BOM, Char, Text, is_utf8, plain, quoted, trace
from .types import Mangled, Place, Variable
from .words import is_name, place_of

_COMMENTS_END_AT_NEWLINE_SINCE = 254
_BLANKS = re.compile(r"[ \t\r\n]*")
_COMMENT = re.compile(r"[#;][^\r\n]*")
_CONTINUED_COMMENT = re.compile(r"[#;](?:[^\\\r\n]|\\.?)*", re.DOTALL)
_KEY = re.compile(r"(.[^=\r\n]*)(=?)")
_PIECE = re.compile(
    r"""[ \t]*(?:'(?P<single>[^']*)'?|"(?P<double>(?:[^"\\]|\\.?)*)"?|(?P<bare>(?:[^\\\r\n]|\\.?)*))""", re.DOTALL
)
_LONGEST_DOCKER_LINE = 64 * 1024


@dataclass(frozen=True)
class Assignment:
    variable: Variable
    # Offsets in the file: of the name, and of the value with its quotes.
    start: int
    value_start: int
    end: int


@dataclass
class Reading:
    assignments: list[Assignment] = field(default_factory=list)
    refusals: list[Mangled] = field(default_factory=list)
    # Lines of a script in branches that it does not take.
    passed_over: set[int] = field(default_factory=set)

    def refuse(self, place: Place, reader: str, why: str) -> None:
        self.refusals.append(Mangled(place, reader, why, fatal=True))


def read_systemd(text: str, path: str, version: int | None) -> Reading:
    chars = trace(text, path)
    reading = Reading()
    if "\0" in text:
        reading.refuse(place_of(chars[text.index("\0")]), "systemd", "it holds a NUL byte, as UTF-16 text does")
        return reading
    for name, value, start, value_start, end in _systemd_pairs(text, chars, version):
        place = place_of(chars[start])
        if not is_utf8(name + plain(value)):
            reading.refuse(place, "systemd", "the line is not valid UTF-8")
        elif is_name(name):
            variable = Variable(name, plain(value), place, chars=value, dialect="systemd")
            reading.assignments.append(Assignment(variable, start, value_start, end))
    return reading


def _systemd_pairs(text: str, chars: Text, version: int | None) -> Iterator[tuple[str, Text, int, int, int]]:
    comment = _COMMENT if version and version >= _COMMENTS_END_AT_NEWLINE_SINCE else _CONTINUED_COMMENT
    at = 0
    while (blanks := _BLANKS.match(text, at)) and (key := _KEY.match(text, blanks.end())):
        if skipped := comment.match(text, key.start()):
            at = skipped.end()
        elif not key[2]:
            at = key.end()
        else:
            value, value_start, at = _systemd_value(text, chars, key.end())
            yield key[1].rstrip(" \t"), value, key.start(), value_start, at


def _systemd_value(text: str, chars: Text, at: int) -> tuple[Text, int, int]:
    """Quotes count only at the start of a value, or straight after other quotes."""
    value: list[Char] = []
    start = None
    while piece := _PIECE.match(text, at):
        kind = str(piece.lastgroup)
        first, last = piece.span(kind)
        if kind == "bare":
            last = first + len(_without_trailing_blanks(piece[kind]))
            if first == last:
                break
        start = first - (kind != "bare") if start is None else start
        inner = chars[first:last]
        value += quoted(inner if kind == "single" else _unescaped(inner, kind), f"env-{kind}")
        at = last if kind == "bare" else piece.end()
    return tuple(value), at if start is None else start, at


def _without_trailing_blanks(raw: str) -> str:
    kept = raw.rstrip(" \t")
    ends_in_escape = (len(kept) - len(kept.rstrip("\\"))) % 2
    return raw[: len(kept) + ends_in_escape]


def _unescaped(chars: Text, kind: str) -> Iterator[Char]:
    rest = iter(chars)
    for char in rest:
        if char.value != "\\":
            yield char
            continue
        following = next(rest, None)
        if following is None or following.value in ("\r\n" if kind == "bare" else "\n"):
            continue
        if kind == "bare" or following.value in '"\\`$':
            yield following._replace(start=char.start)
        else:
            yield from (char, following)


def read_docker(text: str, path: str, caller: Mapping[str, Variable]) -> Reading:
    """Docker stops at a bad line. This reads on, so that the rest of a broken setup can still be found."""
    chars = trace(text, path)
    reading = Reading()
    for match in re.finditer(r"[^\n]+", text):
        place = place_of(chars[match.start()])
        whole = match[0].removesuffix("\r")
        line = (whole.removeprefix(BOM) if match.start() == 0 else whole).lstrip()
        name, equals, value = line.partition("=")
        end = match.start() + len(whole)
        if why := _docker_objection(line, name):
            reading.refuse(place, "docker", why)
        elif equals and not line.startswith("#"):
            variable = Variable(name, value, place, chars=chars[end - len(value) : end], dialect="docker")
            reading.assignments.append(Assignment(variable, end - len(line), end - len(value), end))
        elif name in caller:
            variable = Variable(name, caller[name].value, place, caller[name].opaque, dialect="docker")
            reading.assignments.append(Assignment(variable, end - len(line), end, end))
    return reading


def _docker_objection(line: str, name: str) -> str | None:
    if not is_utf8(line):
        return "the line is not valid UTF-8"
    if len(line) >= _LONGEST_DOCKER_LINE:
        return "the line is longer than 64 KiB"
    if not line or line.startswith("#"):
        return None
    if not name:
        return "the line has no name before its ="
    if "\0" in line:
        return "it holds a NUL byte, as UTF-16 text does"
    return "the text before the = holds a space" if re.search("[ \t]", name) else None
