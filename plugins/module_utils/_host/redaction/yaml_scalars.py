"""Find the values and comments in YAML or JSON. A host has no YAML library, and the text may be broken."""

import re
from typing import Iterator, List, NamedTuple, Tuple, Union

Path = Tuple[Union[str, int], ...]
_DEEPEST = 64
_QUOTED = r""""(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*'"""
_KEY = re.compile(r"""(["']?)([\w./<-]{1,317})\1[ \t]*:(?=\s|\Z)[ \t]*""")
_SPACE = re.compile(r"[\s\ufeff]*")
_ITEM = re.compile(r"-(?=\s|\Z)[ \t]*")
_MARKER = re.compile(r"(?:---|\.\.\.)(?=\s|\Z)")
_REST = re.compile(r"[^\r\n]*")
_PROPERTY = re.compile(r"([&*])([\w-]+)(?![^\s,\]}])[ \t]*|!![a-z]+[ \t]*")
_BLOCK = re.compile(r"[|>][-+\d]{0,2}(?=[ \t]*(?:[\r\n]|\Z)|[ \t]+#)")
_STRING = re.compile(_QUOTED)
_PLAIN = re.compile(r"(?:[^\s]|[ \t]+(?=[^\s#]))+")
_FLOW_PLAIN = re.compile(r"(?:[^\s,\[\]{}:]|:(?![\s,\[\]{}])|\s+(?=[^\s#,\[\]{}:]))+")
_COLON = re.compile(r"\s*:")
_NEXT_LINE = re.compile(r"[ \t]*(?:\r?\n[ \t]*(?=[\r\n]))*\r?\n( *)(?:\t[ \t]*)?(?=\S)")


class Scalar(NamedTuple):
    # The keys that lead to it. An item of a list has its offset for a key.
    path: Path
    # Without quotes.
    start: int
    end: int
    # A quote, | or > for a block, # for a comment, or nothing.
    style: str


def scalars(text: str) -> Iterator[Scalar]:
    """All that is not among them is a key, an anchor in use, or punctuation."""
    return _Scanner(text).scan()


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        # The keys and items that are open, each with its column.
        self._open: List[Tuple[int, Union[str, int]]] = []
        self._anchors = set(re.findall(r"&([\w-]+)", text)) & set(re.findall(r"\*([\w-]+)", text))

    def _take(self, pattern: "re.Pattern[str]") -> str:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found.group() if found else ""

    def _take_property(self) -> bool:
        found = _PROPERTY.match(self._text, self._at)
        return bool(found and (not found.group(1) or found.group(2) in self._anchors) and self._take(_PROPERTY))

    def _skip_space(self) -> Iterator[Scalar]:
        self._take(_SPACE)
        while self._text.startswith("#", self._at):
            start = self._at + 1
            self._take(_REST)
            yield Scalar((), start, self._at, "#")
            self._take(_SPACE)

    def scan(self) -> Iterator[Scalar]:
        text = self._text
        while True:
            yield from self._skip_space()
            start = self._at
            if start >= len(text):
                return
            line_start = text.rfind("\n", 0, start) + 1
            column = start - line_start - (line_start == 0 and text.startswith("\ufeff"))
            key = _KEY.match(text, start)
            if (column == 0 and self._take(_MARKER)) or self._take_property():
                continue
            if self._take(_ITEM):
                # A list may stand in the same column as its key.
                self._enter(2 * column + 1, start)
            elif key:
                self._at = key.end()
                self._enter(2 * column, key.group(2))
                if not _PROPERTY.match(text, self._at) and text[self._at : self._at + 1] not in "#\r\n":
                    yield from self._value()
            else:
                self._close(2 * column)
                yield from self._value()

    def _close(self, rank: int) -> None:
        while self._open and (self._open[-1][0] >= rank or len(self._open) > _DEEPEST):
            self._open.pop()

    def _enter(self, rank: int, key: Union[str, int]) -> None:
        self._close(rank)
        self._open.append((rank, key))

    def _value(self) -> Iterator[Scalar]:
        text, start = self._text, self._at
        path = tuple(key for _rank, key in self._open)
        parent = self._open[-1][0] // 2 if self._open else len(text)
        if text[start] in "[{":
            yield from self._flow(path)
        elif self._take(_BLOCK):
            style, header = text[start], self._at
            comment = self._take(_REST).find("#")
            if comment >= 0:
                yield Scalar((), header + comment + 1, self._at, "#")
            start = self._at
            while self._take_deeper_line(parent):
                self._take(_REST)
            yield Scalar(path, self._at - len(text[start : self._at].lstrip()), self._at, style)
        elif self._take(_STRING):
            yield Scalar(path, start + 1, self._at - 1, text[start])
        else:
            self._take(_PLAIN)
            end = self._at
            while self._take_deeper_line(parent) and text[self._at] != "#" and not _KEY.match(text, self._at):
                self._take(_PLAIN)
                end = self._at
            self._at = end
            yield Scalar(path, start, end, "")

    def _take_deeper_line(self, column: int) -> bool:
        line = _NEXT_LINE.match(self._text, self._at)
        return bool(line and len(line.group(1)) > column and self._take(_NEXT_LINE))

    def _flow(self, path: Path) -> Iterator[Scalar]:
        text = self._text
        # For each open bracket, the present key or item.
        inner: List[Union[str, int]] = []
        while self._at < len(text):
            start, char = self._at, text[self._at]
            if char in "[]{},:":
                self._at += 1
                inner = inner if char in "[{:" else inner[:-1]
                inner += [start] if char in "[{," else []
                if not inner:
                    return
            elif not self._take_property():
                quote = self._take(_STRING)[:1]
                if not quote:
                    self._take(_FLOW_PLAIN)
                first, last = start + len(quote), self._at - len(quote)
                if _COLON.match(text, self._at) and re.fullmatch(r"[\w./<-]+", text[first:last]):
                    inner[-1] = text[first:last]
                else:
                    yield Scalar(path + tuple(inner[:_DEEPEST]), first, last, quote)
            yield from self._skip_space()
