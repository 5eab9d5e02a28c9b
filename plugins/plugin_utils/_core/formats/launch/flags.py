"""Group a command line into flags, well enough to edit it without knowing the program's flag table."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .types import Launch, Word


@dataclass(frozen=True)
class Flag:
    # Without dashes. A stray word stands under its own text.
    name: str
    # None where none is given.
    value: str | None
    words: tuple[Word, ...]


def flags_of(launch: Launch) -> list[Flag]:
    flags: list[Flag] = []
    for word in launch.args:
        last = flags[-1] if flags else None
        if re.match(r"--?[A-Za-z]", word.text):
            name, equals, value = word.text.lstrip("-").partition("=")
            flags.append(Flag(name, value if equals else None, (word,)))
        elif last and last.value is None and last.words[0].text.startswith("-"):
            flags[-1] = Flag(last.name, word.text, (*last.words, word))
        else:
            flags.append(Flag(word.text.lstrip("-"), None, (word,)))
    return flags
