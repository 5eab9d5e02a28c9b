"""What the author of an env file meant by each line, and where its reader sees something else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..text.traced import BOM, is_utf8, plain
from .assignments import Assignment, Reading
from .types import Mangled, Place
from .words import NAME

# Pasted text brings no-break and zero-width spaces with it.
_BLANK = " \t\u00a0\u200b"
_LINE = re.compile(
    rf"(?P<lead>[{BOM}{_BLANK}]*)(?P<export>export[ \t]+)?(?P<name>{NAME})"
    rf"(?P<equals>[{_BLANK}]*=|:(?=[ \t]))(?P<rest>.*)"
)
_QUOTED = re.compile(r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|[\u201c\u2018](.*)[\u201d\u2019])(?:[ \t]*(#.*))?""")
# Past this many characters, what a line means by a variable is no longer guessed.
_MOST_SPELT_OUT = 4 << 20
_REFERENCE = re.compile(rf"\$\{{({NAME})\}}|\$([A-Z_][A-Z0-9_]+)\b|\$\(")


@dataclass(frozen=True)
class Line:
    """One line that looks like an assignment."""

    number: int
    # Offsets in the file, without the line's end.
    start: int
    end: int
    name: str
    value: str
    comment: str
    lead: str
    exported: bool
    equals: str
    # All that follows the equals sign.
    rest: str

    @property
    def quote(self) -> str:
        first = self.rest.lstrip(_BLANK)[:1]
        return first if first in ('"', "'") else ""

    @property
    def unclosed(self) -> bool:
        return bool(self.quote) and self.rest.count(self.quote) == 1


def meant_lines(text: str) -> Iterator[Line]:
    start = 0
    for number, whole in enumerate(text.split("\n"), 1):
        content = whole.rstrip("\r")
        match = _LINE.fullmatch(content)
        # "NOTE: ..." is prose, and "ETCD_NAME: ..." is a mistake.
        if match and (match["equals"] != ":" or "_" in match["name"]):
            value, comment = _value_and_comment(match["rest"])
            parts = match["lead"], bool(match["export"]), match["equals"], match["rest"]
            yield Line(number, start, start + len(content), match["name"], value, comment, *parts)
        start += len(whole) + 1


def _value_and_comment(rest: str) -> tuple[str, str]:
    if match := _QUOTED.fullmatch(rest.strip(_BLANK)):
        value = re.sub(r'\\(["\\`$])', r"\1", match[1]) if match[1] is not None else match[2] or match[3] or ""
        return value, match[4] or ""
    comment = re.search(r"[ \t]#", rest)
    cut = comment.start() if comment else len(rest)
    value = rest[:cut].strip(_BLANK)
    if value[:1] in ('"', "'") and value.count(value[0]) == 1:
        value = value[1:]
    return value.removesuffix("\\").rstrip(_BLANK), rest[cut:].strip()


def find_mangled(text: str, path: str, dialect: str, reading: Reading) -> tuple[Mangled, ...]:
    seen = {(found.variable.place.line, found.variable.name): found for found in reading.assignments}
    refusals = {refusal.place.line: refusal for refusal in reading.refusals}
    mangled = []
    if dialect != "systemd" and "\r" in text.rstrip() and "\n" not in text.rstrip():
        one_line = Mangled(Place(path, 1), dialect, "its lines end in carriage returns alone, so they count as one")
        return (one_line, *reading.refusals)
    known: dict[str, str] = {}
    covered = spelt_out = 0
    for line in meant_lines(text):
        found = seen.get((line.number, line.name))
        if found is None and (line.start < covered or line.number in reading.passed_over):
            continue
        if found and found.end > line.end + 1 and _continues_on_purpose(text, line, found):
            covered = found.end
            continue
        intended = (
            _shell_intent(found) if dialect == "shell" and found and not line.unclosed else _expanded(line, known)
        )
        spelt_out += len(intended or "")
        known[line.name] = intended or ""
        if spelt_out >= _MOST_SPELT_OUT:
            known.clear()
        why = _why_misread(line, found, dialect) if found else _why_dropped(text, line, dialect)
        actual = found.variable.value if found else None
        if refusal := refusals.pop(line.number, None):
            why = refusal.why if found or why in (None, _SWALLOWED) else str(why)
            mangled.append(replace(refusal, why=why, name=line.name, intended=intended))
        elif why and (actual is None or actual != intended):
            mangled.append(Mangled(Place(path, line.number), dialect, why, line.name, intended, actual))
    return tuple(sorted([*mangled, *refusals.values()], key=lambda entry: entry.place.line or 0))


def _shell_intent(found: Assignment) -> str | None:
    """What the author meant. The shell's expansions are intended, but a stray end of the line is not."""
    own_line = [char for char in found.variable.chars if (*char.sites, char)[0].line == found.variable.place.line]
    return None if found.variable.opaque else plain(own_line).replace("\r", "").strip("\u201c\u201d\u2018\u2019")


def _continues_on_purpose(text: str, line: Line, found: Assignment) -> bool:
    """Tell a value of several lines from one that runs on into the settings below it."""
    raw = text[found.value_start : found.end]
    if re.search(r"\n(export )?[A-Z][A-Z0-9]*_[A-Z0-9_]+=", raw):
        return False
    return not line.unclosed or raw.count(line.quote) > 1


def _expanded(line: Line, known: dict[str, str]) -> str | None:
    """The value with earlier variables filled in, or None if nobody can tell what was meant."""
    if not is_utf8(line.value):
        return None
    if line.quote == "'" or "\\$" in line.rest:
        return line.value
    names = [match[1] or match[2] for match in _REFERENCE.finditer(line.value)]
    if not all(known.get(name) for name in names) or sum(len(known[name]) for name in names) > 65536:
        return None
    return _REFERENCE.sub(lambda match: known[match[1] or match[2]], line.value)


_SWALLOWED = "an open quote, a backslash or an error on an earlier line hides this one"


def _why_dropped(text: str, line: Line, dialect: str) -> str:
    if BOM in line.lead:
        return "a byte order mark stands before the name"
    if re.search("[\u00a0\u200b]", line.lead + line.equals):
        return "an invisible character stands beside the name"
    if line.exported and dialect != "shell":
        return f"{dialect} does not understand `export`"
    if line.equals == ":":
        return "the line has a colon in place of ="
    if line.equals != "=" and dialect != "systemd":
        return "a space stands before the ="
    if dialect == "shell" and text[line.end - 1 : line.end + 1] in (" \r", "\t\r"):
        return "the shell runs the carriage return at the end of the line as a command"
    if dialect == "shell" and not line.quote and re.search(r"[ \t|&]", line.rest.split(" #")[0].rstrip()):
        return "the value is not quoted, so the shell runs part of it as a command"
    if re.search(r"(?m)^[ \t]*[#;].*\\\n\Z", text[max(0, line.start - 1024) : line.start]) and dialect == "systemd":
        return "the comment above ends in a backslash, which hides this line"
    return _SWALLOWED


def _why_misread(line: Line, found: Assignment, dialect: str) -> str | None:
    actual = found.variable.value
    bare = line.rest.strip(_BLANK)
    causes = (
        (found.end > line.end + 1 and not line.unclosed, "a backslash joins the next line to the value"),
        (line.unclosed, "the quote is never closed"),
        (actual.endswith("\r"), "the line ends in a carriage return, which becomes part of the value"),
        (line.comment and actual.endswith(line.comment), "the comment becomes part of the value"),
        (dialect == "docker" and line.quote and _QUOTED.fullmatch(bare), "the quotes become part of the value"),
        (bare.startswith(("\u201c", "\u2018")), "typographic quotes become part of the value"),
        (actual != line.value == actual.strip(_BLANK), "the spaces around the value become part of it"),
        (dialect != "shell" and _REFERENCE.search(actual) and actual == line.value, "variables are not expanded"),
    )
    return next((why for applies, why in causes if applies), None)
