"""One line for each message of a program, from the formats that spread one over several lines or wrap it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timezone
from typing import Any, NamedTuple

from .lines import LONGEST_LINE, is_blank

# What journalctl and `tail` say between entries, and the help texts of `journalctl -x`.
_REMARK = re.compile(r"-- |--$|\u2591\u2591|==> .* <==$|Hint: You are currently not seeing")
_CRI = re.compile(r"(\S+ (std(?:out|err))) ([FP])(?: |$)")
_JSON_ENTRY = re.compile(r'(?:data: |\x1e)?(\{ ?"(?:log|[A-Z_][A-Z0-9_]*)" ?:.*)')
_VERBOSE_HEAD = re.compile(r"\S+ (\d{4}-\d\d-\d\d) ([\d:.]+) (\S+) \[s=[0-9a-f]+;")
_EXPORT_HEAD = "__CURSOR="
_FIELD = re.compile(r"(?:    )?([A-Z_][A-Z0-9_]*)(?:=(.*)|$)")
_PRETTY_FIELD = re.compile(r'\s+"[A-Z_][A-Z0-9_]*" : ')
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MOST_FIELD_LINES = 20_000


class Entry(NamedTuple):
    # Of the line that holds the message, or its beginning.
    position: int
    text: str


def entries(lines: Iterable[str]) -> Iterator[Entry]:
    numbered = (Entry(position, line.rstrip("\r\n")) for position, line in enumerate(lines) if line.strip())
    return (entry for entry in _joined(_unwrapped(_blocks(numbered))) if not is_blank(entry.text))


def _blocks(lines: Iterable[Entry]) -> Iterator[list[Entry]]:
    """The lines of each entry of the journal's verbose, export and json-pretty formats. Any other line is alone."""
    block: list[Entry] = []
    for line in lines:
        text = _COLOUR.sub("", line.text).lstrip("\ufeff")
        opens = text == "{" or text.startswith(_EXPORT_HEAD) or _VERBOSE_HEAD.match(text)
        if block and (opens or len(block) > _MOST_FIELD_LINES or not _continues(block, text)):
            yield block
            block = []
        if opens or block:
            block.append(Entry(line.position, text))
        elif not _REMARK.match(text):
            yield [Entry(line.position, text)]
    if block:
        yield block


def _continues(block: list[Entry], text: str) -> bool:
    if block[0].text == "{":
        return block[-1].text != "}" and (len(block) > 1 or bool(_PRETTY_FIELD.match(text)))
    return block[0].text.startswith(_EXPORT_HEAD) or text[:1].isspace()


def _unwrapped(blocks: Iterable[list[Entry]]) -> Iterator[Entry]:
    for block in blocks:
        position, text = block[0]
        if len(block) > 1:
            position = next((entry.position for entry in block if re.match(r'\s*"?MESSAGE\b', entry.text)), position)
            fields = _object("".join(entry.text for entry in block)) if text == "{" else _fields(block)
        else:
            fields = _object(found[1]) if (found := _JSON_ENTRY.match(text)) else {}
        if isinstance(log := fields.get("log"), str):
            # docker ends the last piece of a line with a newline, where the CRI marks it F.
            piece = "F " + log.rstrip("\r\n") if log.endswith("\n") else "P " + log
            yield Entry(position, f"{fields.get('time', '-')} {fields.get('stream', 'stderr')} {piece}")
        elif "MESSAGE" in fields:
            yield from (Entry(position, line) for line in _journal_lines(fields))
        else:
            yield from block


def _object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return {}


def _fields(block: list[Entry]) -> dict[str, Any]:
    fields, name = {}, ""
    if head := _VERBOSE_HEAD.match(block[0].text):
        fields["time"] = f"{head[1]}T{head[2]}{'Z' if head[3] == 'UTC' else ''}"
    for _position, text in block:
        if field := _FIELD.match(text):
            name = field[1]
            fields[name] = field[2] or ""
        elif name == "MESSAGE":
            # An export puts a message with control characters below its name, after eight bytes of length.
            fields[name] += "\n" + (text if fields[name] else text[text.rfind("\0", 0, 8) + 1 :])
    return fields


def _journal_lines(fields: Mapping[str, Any]) -> Iterator[str]:
    message = fields["MESSAGE"]
    if isinstance(message, list) and all(isinstance(byte, int) and 0 <= byte < 256 for byte in message):
        message = bytes(message).decode(errors="replace")
    if not isinstance(message, str):
        message = "(journalctl left out this long message: save the log again with --all)"
    time, microseconds = fields.get("time", "-"), str(fields.get("__REALTIME_TIMESTAMP"))
    if re.fullmatch(r"\d{16}", microseconds):
        time = datetime.fromtimestamp(int(microseconds) / 1e6, timezone.utc).isoformat()
    prefix = f"{time} {fields.get('_HOSTNAME', '-')} journal[0]: "
    return (prefix + line for line in message.split("\n"))


def _joined(lines: Iterable[Entry]) -> Iterator[Entry]:
    """A runtime cuts a long line into pieces, between which the other stream may write."""
    unfinished: dict[str, Entry] = {}
    for line in lines:
        if not (cri := _CRI.match(line.text)):
            yield line
            continue
        position, begun = unfinished.pop(cri[2], Entry(line.position, f"{cri[1]} F "))
        whole = Entry(position, (begun + line.text[cri.end() :])[:LONGEST_LINE])
        if cri[3] == "P":
            unfinished[cri[2]] = whole
        else:
            yield whole
    yield from unfinished.values()
