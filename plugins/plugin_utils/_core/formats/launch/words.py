"""Build words and variables from traced text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from ...common.errors import RaftmendError
from ..text.traced import Char, Text, plain, substituted
from .types import Place, Variable, Word

NAME = "[A-Za-z_][A-Za-z0-9_]*"
# Linux passes no longer argument or variable. The limit also stops variables that double each other.
_LONGEST = 128 * 1024
_MOST_FILLED_IN = 4 * _LONGEST


def is_name(text: str) -> bool:
    return re.fullmatch(NAME, text) is not None


def place_of(char: Char) -> Place:
    return Place(char.path, char.line)


def bounded(chars: list[Char]) -> list[Char]:
    if len(chars) > _LONGEST:
        start = chars[0].sites[0] if chars[0].sites else chars[0]
        raise RaftmendError(f"{place_of(start)}: a value expands to more than the 128 KiB that Linux can pass on")
    return chars


class Allowance:
    """Fills in variables up to a total, since a small file can use one long value thousands of times."""

    def __init__(self) -> None:
        self._left = _MOST_FILLED_IN

    def fill_in(self, reference: Text, name: str, value: Text) -> Text:
        # A character remembers each variable that it came through, so a long chain of them costs too.
        self._left -= sum(1 + len(char.sites) // 32 for char in value)
        if self._left < 0:
            raise RaftmendError(f"{place_of(reference[0])}: its variables expand to more than 512 KiB in all")
        return substituted(reference, name, value)


def make_word(chars: Text, span: Char) -> Word:
    """A word's place is where its value is to be changed: in the variable, for --name=${NAME}."""
    text = plain(chars)
    value = chars[text.find("=") + 1 :]
    from_one_variable = value and value[0].sites and value[0].sites[:1] == value[-1].sites[:1]
    where = value[0] if from_one_variable else span
    return Word(text, place_of(where), any(char.opaque for char in chars), chars, span)


def tail(word: Word, start: int) -> Word:
    """The end of a word, such as the value of --env=A=b. It has no spelling of its own."""
    return replace(word, text=word.text[start:], chars=word.chars[start:], span=None)


def assigned_by(word: Word) -> Variable:
    name, _unused, value = word.text.partition("=")
    return Variable(name, value, word.place, word.opaque, word.chars[len(name) + 1 :], word)


def effective(variables: Iterable[Variable]) -> dict[str, Variable]:
    return {variable.name: variable for variable in variables}
