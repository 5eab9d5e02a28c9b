"""A program's effective configuration, and what is wrong with it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...common.finding_kinds import FixMode, Kind, Severity
from ..launch.types import Edit, Origin

Value = str | int | float | bool | tuple[str, ...] | None


@dataclass(frozen=True)
class Setting:
    """A setting under its flag name, without dashes in front. URL and other lists are tuples of text."""

    name: str
    value: Value
    # None for a default.
    origin: Origin | None = None


@dataclass(frozen=True)
class Problem:
    kind: Kind
    severity: Severity
    # The program exits instead of serving.
    fatal: bool
    summary: str
    advice: str
    origins: tuple[Origin, ...] = ()
    # The correction, where the intent is plain.
    edits: tuple[Edit, ...] = ()
    mode: FixMode = FixMode.ADVICE


@dataclass(frozen=True)
class Config:
    settings: Mapping[str, Setting]
    problems: tuple[Problem, ...] = ()
    # The config file that replaces flags and variables, as the program names it.
    file: str | None = None
    # Settings whose value only a run can tell, such as $(hostname -i). They hold the text as written.
    unjudged: tuple[str, ...] = ()

    @property
    def starts(self) -> bool:
        return not any(problem.fatal for problem in self.problems)

    def value(self, name: str) -> Value:
        return self.settings[name].value if name in self.settings else None

    def origin(self, name: str) -> Origin | None:
        return self.settings[name].origin if name in self.settings else None

    def text(self, name: str) -> str:
        value = self.value(name)
        if isinstance(value, tuple):
            return ",".join(value)
        if isinstance(value, bool):
            return str(value).lower()
        return "" if value is None else str(value)

    def items(self, name: str) -> tuple[str, ...]:
        return tuple(item.strip() for item in self.text(name).split(",") if item.strip())

    def enabled(self, name: str) -> bool:
        return self.value(name) is True
