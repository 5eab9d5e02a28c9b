"""Advice in numbered steps. It stays one text, in which a report finds the commands to set on lines of their own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

CONTROLLER = "the controller"
# For a finding that becomes one with its twins, whose hosts it does not know.
EACH_HOST = "each of these hosts"
WITH_KUBECTL = "a host where kubectl works"
_BREAK = re.compile(r"(?<=:) `([^`]+)`\.?(?: +|$)| (?=\(\d+\) On )|(?<=\.)  |(?<=\.) (?=On [^,`]+, [^`]*: `)")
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


def on_host(host: str, *actions: tuple[str, str | None]) -> str:
    """Steps without numbers, which may be choices. Each action is what to do, and its command."""
    return " ".join(str(Step(host, *action)) for action in actions)


def paragraphs(texts: Iterable[str]) -> str:
    """Each begins on a new line of a report."""
    return "  ".join(texts)


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Its paragraphs and its commands, each with whether it is a command."""
    return ((piece, index % 2 == 1) for index, piece in enumerate(_BREAK.split(text)) if piece)


def laid_out(text: str) -> list[str]:
    """Its lines, with each command indented on one of its own."""
    return [f"  {piece}" if is_command else piece for piece, is_command in pieces(text)]
