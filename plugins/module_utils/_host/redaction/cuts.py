"""The stretches of one text that stay on the host, and the tokens that stand for them."""

import re
import zlib
from collections import Counter
from contextlib import contextmanager
from typing import AbstractSet, Dict, Iterable, Iterator, List, NamedTuple, Optional, Set, Tuple

TOKEN = re.compile(r"REDACTED_\d+_")
# Marks a cut that YAML reads as a number. Its token starts with 0, which tells the controller so.
NUMBER = "number "
COMMENT = "#"
# What a line holds between its indentation or comment sign, and its continuation or end.
_CONTENT = re.compile(r"(?:(?<=\n)[ \t]*[#;]|[ \t]*)[ \t]*([^\r\n]*)")
# systemd and docker refuse a file for one such byte.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class Cut(NamedTuple):
    start: int
    end: int
    # The name that it is the value of.
    label: str
    # If a setting expands this variable, the text is needed and is not cut.
    variable: Optional[str]


class Cuts:
    def __init__(self, text: str) -> None:
        self.text = text
        self.cuts: List[Cut] = []
        # The variables that settings expand, under None, and those that each variable expands in turn.
        self.expands: Dict[Optional[str], Set[str]] = {}
        # How the YAML string that starts at an offset is quoted.
        self.yaml_styles: Dict[int, str] = {}
        self._within: Optional[str] = None

    def hide(self, start: int, end: int, label: str, variable: Optional[str] = None) -> None:
        """Line ends and continuations stay, so that every line keeps its number and its place in the syntax."""
        for line in _CONTENT.finditer(self.text, start, end):
            content = line.group(1).rstrip(" \t")
            if (len(content) - len(content.rstrip("\\"))) % 2:
                content = content[:-1].rstrip(" \t")
            first, last = line.start(1), line.start(1) + len(content)
            odd = _NOT_TEXT.search(self.text, first, last)
            for piece in ((first, odd.start()), (odd.end(), last)) if odd else ((first, last),):
                if piece[0] < piece[1] and not TOKEN.fullmatch(self.text, *piece):
                    self.cuts.append(Cut(piece[0], piece[1], label, variable))

    def hide_around(self, mark: str, start: int, end: int, label: str, variable: Optional[str] = None) -> None:
        """All but the first `mark`, which is a fault of syntax that the controller has to see."""
        at = self.text.find(mark, start, end) if mark else -1
        for first, last in ((start, end),) if at < 0 else ((start, at), (at + len(mark), end)):
            self.hide(first, last, label, variable)

    def hide_quoted(self, start: int, end: int, label: str, variable: Optional[str] = None) -> None:
        """All but a quote that is never closed."""
        unclosed = re.sub(r"""\\.|"(?:[^"\\]|\\.)*"|'[^']*'|[^"']""", "", self.text[start:end])
        self.hide_around(unclosed[:1], start, end, label, variable)

    def expand(self, name: str) -> None:
        self.expands.setdefault(self._within, set()).add(name)

    @contextmanager
    def value_of(self, variable: str) -> Iterator[None]:
        outer, self._within = self._within, variable
        yield
        self._within = outer

    def tokens(self) -> Dict[Cut, str]:
        """They depend on the text alone, and a value's token on its name, so that copies of a file agree."""
        taken = set(TOKEN.findall(self.text))
        counts: Dict[str, int] = Counter()
        tokens = {}
        for cut in self.cuts:
            stem = "0" * cut.label.startswith(NUMBER) + str(zlib.crc32(ascii(cut.label).encode()) % 9000 + 1000)
            while cut not in tokens:
                counts[stem] += 1
                token = "REDACTED_{}{}_".format(stem, counts[stem])
                if token not in taken:
                    tokens[cut] = token
        return tokens

    def made(self, expanded: AbstractSet[str]) -> List[Cut]:
        """The outermost cuts, in order, where settings expand these variables."""
        made: List[Cut] = []
        for cut in sorted(self.cuts, key=lambda cut: (cut.start, -cut.end)):
            if cut.variable not in expanded and (not made or cut.start >= made[-1].end):
                made.append(cut)
        return made

    def comments(self, expanded: AbstractSet[str]) -> Iterator[str]:
        """With their sign. systemd takes one behind a value for a part of it, and etcd then quotes it in its log."""
        for cut in self.made(expanded):
            line = self.text[self.text.rfind("\n", 0, cut.start) + 1 : cut.end]
            if cut.label == COMMENT and "#" in line:
                yield line[line.index("#") :]

    def shown(self, expanded: AbstractSet[str]) -> str:
        return self.shown_parts(expanded, [(0, len(self.text))])[0]

    def shown_parts(self, expanded: AbstractSet[str], parts: Iterable[Tuple[int, int]]) -> List[str]:
        tokens, waiting, shown = self.tokens(), self.made(expanded)[::-1], []
        for at, end in parts:
            pieces = []
            while waiting and waiting[-1].end <= end:
                cut = waiting.pop()
                pieces += [self.text[at : cut.start], tokens[cut]]
                at = cut.end
            shown.append("".join([*pieces, self.text[at:end]]))
        return shown


def expanded_in(texts: Iterable[Cuts], known: AbstractSet[str] = frozenset()) -> Set[str]:
    """The variables that reach a setting, directly or through each other."""
    tables = [cuts.expands for cuts in texts]
    found: Set[str] = set()
    waiting = [*known, *(name for table in tables for name in table.get(None, ()))]
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += [child for table in tables for child in table.get(name, ())]
    return found
