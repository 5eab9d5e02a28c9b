"""Advice in numbered steps. It stays one text, in which a report finds the commands to set on lines of their own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_BREAK = re.compile(r"(?<=:) `([^`]+)`\.?(?: +|$)| (?=\(\d+\) On )|(?<=\.)  |(?<=\.) (?=On the controller, )")
# Backticks end a command in the text. shlex has put any that a host supplied between single quotes.
_BACKTICK = "'\"$(printf '\\140')\"'"


class Step(NamedTuple):
    host: str
    # Completes "On node1, ...".
    what: str
    # For root's shell. None where no command can be given.
    command: str | None = None

    def __str__(self) -> str:
        ending = f": `{self.command.replace('`', _BACKTICK)}`" if self.command else "."
        return f"On {self.host}, {self.what}{ending}"


def numbered(steps: Iterable[Step]) -> str:
    return " ".join(f"({number}) {step}" for number, step in enumerate(steps, 1))


def paragraphs(texts: Iterable[str]) -> str:
    """Each begins on a new line of a report."""
    return "  ".join(texts)


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Its paragraphs and its commands, each with whether it is a command."""
    return ((piece, index % 2 == 1) for index, piece in enumerate(_BREAK.split(text)) if piece)
