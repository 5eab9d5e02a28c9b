"""The messages that we know, loaded from `data`. The first pattern that matches wins.

A pattern lists phrases from the programs' source, in lower case and without double quotes or backslashes.
As in a format string, `%s` stands for any text; `^` and `$` are the message's ends. Its verdict is `fault` unless it
says otherwise.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

import yaml

Verdict = Literal["harmless", "fault", "unknown"]

_FILES_IN_ORDER = (
    "wrappers",
    "host",
    "pods",
    "tls",
    "tools",
    "startup",
    "storage",
    "cluster",
    "libraries",
    "network",
    "server",
    "lifecycle",
)
_WARNINGS_ONLY = "server"
# The first letters of each word. A phrase may begin in the middle of one, so its own first word gives none.
_STEM = re.compile(r"[^a-z]([a-z]{4})")


@dataclass(frozen=True)
class Pattern:
    id: str
    verdict: Verdict
    causes: tuple[str, ...]
    next_step: str
    phrases: tuple[str, ...] = ()
    # Why a program that says this has died, where the first cause is too vague for that.
    reason: str | None = None
    # Another start dies in the same way: until the host or a setting is changed, or with this data always.
    blocks_start: Literal["until-changed", "always"] | None = None
    event: Literal["start", "ready", "stop"] | None = None
    # A regular expression. Its group is the process, the unit or the container that the line is about.
    subject: str | None = None
    # Where given, it is true of these releases of etcd alone.
    releases: tuple[str, ...] = ()
    warnings_only: bool = False


def cause_descriptions() -> dict[str, str]:
    return dict(_load("causes")["causes"])


@cache
def patterns() -> tuple[Pattern, ...]:
    return tuple(
        Pattern(
            id=entry["id"],
            verdict=entry.get("verdict", "fault"),
            causes=tuple(dict.fromkeys(_expand(entry.get("causes", "")))),
            next_step=entry["next"],
            phrases=tuple(entry["match"]),
            reason=entry.get("reason"),
            blocks_start=entry.get("blocks_start"),
            event=entry.get("event"),
            subject=entry.get("subject"),
            releases=tuple(entry.get("releases", ())),
            warnings_only=name == _WARNINGS_ONLY,
        )
        for name in _FILES_IN_ORDER
        for entry in _load(name)
    )


@lru_cache(maxsize=512)
def find_pattern(text: str, release: str | None = None, is_information: bool = False) -> Pattern | None:
    text, by_stem = f"^{text}$", _phrases_by_stem()
    candidates = [
        phrase for stem in {"", *_STEM.findall(text)} for phrase in by_stem.get(stem, ()) if phrase[1] in text
    ]
    for _rank, first, rest, pattern in sorted(candidates):
        applies = (release in pattern.releases or not pattern.releases) and not (
            is_information and pattern.warnings_only
        )
        if applies and _follow(text.partition(first)[2], rest):
            return pattern
    return None


def _follow(text: str, parts: list[str]) -> bool:
    for part in parts:
        _before, found, text = text.partition(part)
        if not found:
            return False
    return True


@cache
def _phrases_by_stem() -> dict[str, list[tuple[int, str, list[str], Pattern]]]:
    """Each under its rarest stem, so that a line is compared with few of them."""
    split = [(phrase.split("%s"), pattern) for pattern in patterns() for phrase in pattern.phrases]
    stems = [[stem for part in parts for stem in _STEM.findall(part)] for parts, _pattern in split]
    uses = Counter(stem for own in stems for stem in own)
    index: dict[str, list[tuple[int, str, list[str], Pattern]]] = {}
    for rank, (parts, pattern) in enumerate(split):
        rarest = min(stems[rank], key=uses.__getitem__, default="")
        index.setdefault(rarest, []).append((rank, parts[0], parts[1:], pattern))
    return index


def _expand(names: str) -> list[str]:
    sets = _load("causes")["sets"]
    return [cause for name in names.split() for cause in (_expand(sets[name]) if name in sets else [name])]


@cache
def _load(name: str) -> Any:
    text = (Path(__file__).parent / "data" / f"{name}.yml").read_text(encoding="utf-8")
    return yaml.load(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
