"""Text that remembers, for each character, where it was written and what quoting it has passed through.

A flag may sit in a shell string, in a unit's quotes, in a variable from another file. Tracing lets each reader
ignore the others, and lets an editor find the bytes and escape their replacement.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

BOM = "\ufeff"


class Char(NamedTuple):
    value: str
    path: str
    line: int
    start: int
    end: int
    # Names of the escapes in quoting.py that a replacement needs, innermost first.
    quoting: tuple[str, ...] = ()
    # The references that brought it here, outermost first. The value of each is the variable's name.
    sites: tuple[Char, ...] = ()
    opaque: bool = False


Text = tuple[Char, ...]


def trace(text: str, path: str) -> Text:
    chars = []
    line = 1
    for offset, value in enumerate(text):
        chars.append(Char(value, path, line, offset, offset + 1))
        line += value == "\n"
    return tuple(chars)


def plain(chars: Iterable[Char]) -> str:
    return "".join([char.value for char in chars])


def quoted(chars: Iterable[Char], quoting: str) -> Text:
    """The characters, as they come out of one more layer of quoting."""
    return tuple([Char(c[0], c[1], c[2], c[3], c[4], (quoting, *c[5]), c[6], c[7]) for c in chars])


def span_of(chars: Text, *quoting: str) -> Char:
    """The one stretch of a file that yields all of `chars`: of a variable's value if they lie within one."""
    first, last = chars[0], chars[-1]
    depth = 0
    while depth < min(len(first.sites), len(last.sites)) and first.sites[depth] == last.sites[depth]:
        depth += 1
    shared = first.sites[:depth]
    first, last = (char.sites[depth] if len(char.sites) > depth else char for char in (first, last))
    return Char("", first.path, first.line, first.start, last.end, (*quoting, *first.quoting), shared)


def standing_for(source: Text, value: str) -> Text:
    """The text `value`, which an escape or a specifier spells as `source`."""
    span = span_of(source)._replace(opaque=source[0].opaque)
    return tuple(span._replace(value=char) for char in value)


def substituted(reference: Text, name: str, value: Text) -> Text:
    site = span_of(reference)._replace(value=name)
    return tuple(char._replace(sites=(site, *char.sites)) for char in value)


def unknowable(chars: Text) -> Text:
    return tuple(char._replace(opaque=True) for char in chars)


def stripped(chars: Text, blanks: str = " \t\r\n") -> Text:
    text = plain(chars)
    return chars[len(text) - len(text.lstrip(blanks)) : len(text.rstrip(blanks))]


def is_utf8(text: str) -> bool:
    """Bytes that are not UTF-8 arrive as lone surrogates."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
