"""Read an env file as systemd, docker or a shell reads it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from ...common.errors import RaftmendError
from .assignments import Assignment, read_docker, read_systemd
from .mangled_lines import find_mangled
from .shell.script import Shell
from .types import Launch, Mangled, Variable

DIALECTS = ("systemd", "docker", "shell")


@dataclass(frozen=True)
class ParsedEnv:
    assignments: tuple[Assignment, ...]
    mangled: tuple[Mangled, ...]

    @property
    def variables(self) -> tuple[Variable, ...]:
        """In the order read. Where the reader refuses the file, those that it would see without the bad lines."""
        return tuple(assignment.variable for assignment in self.assignments)

    @property
    def refusal(self) -> Mangled | None:
        return next((entry for entry in self.mangled if entry.fatal), None)


def parse_env(
    text: str,
    dialect: str,
    path: str = "",
    systemd_version: int | None = None,
    caller: Mapping[str, Variable] | None = None,
) -> ParsedEnv:
    """The shell dialect is bash under `set -a`. Docker copies a name that stands alone from `caller`."""
    if dialect == "systemd":
        return _parse_for_systemd(text, path, systemd_version)
    if dialect == "docker":
        reading = read_docker(text, path, caller or {})
    elif dialect == "shell":
        reading = Shell(Launch(""), {}).read(text, path)
    else:
        raise RaftmendError(f"unknown env file dialect {dialect!r}: use one of {', '.join(DIALECTS)}")
    return ParsedEnv(tuple(reading.assignments), find_mangled(text, path, dialect, reading))


@lru_cache(maxsize=16)
def _parse_for_systemd(text: str, path: str, systemd_version: int | None) -> ParsedEnv:
    """Cached, since a unit is read once for each program that it might start, and again for each planned edit."""
    reading = read_systemd(text, path, systemd_version)
    return ParsedEnv(tuple(reading.assignments), find_mangled(text, path, "systemd", reading))


def variables_seen(text: object, dialect: str) -> dict[str, str]:
    """What a program would get from the file, or an error if it would not be started."""
    if not isinstance(text, str):
        raise RaftmendError(f"parse_env takes the text of an env file, not {type(text).__name__}")
    parsed = parse_env(text, dialect)
    if refusal := parsed.refusal:
        raise RaftmendError(f"{dialect} refuses this env file at line {refusal.place.line}: {refusal.why}")
    return {variable.name: variable.value for variable in parsed.variables}
