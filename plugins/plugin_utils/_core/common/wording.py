"""Small pieces of English, and text made safe to print."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import timedelta

# Control characters, the marks that reorder text, and the stand-ins for bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def listed(items: Iterable[object], most: int = 6) -> str:
    """Such as "a, b and c", each once."""
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration_text(span: timedelta) -> str:
    seconds = abs(span.total_seconds())
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    return next((counted(int(seconds // size), unit) for unit, size in units if seconds >= size), "under a minute")


def printable(text: str) -> str:
    """Whatever a host sent, on one line, with nothing that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
