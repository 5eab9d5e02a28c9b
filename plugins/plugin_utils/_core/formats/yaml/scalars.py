"""The type that Go's YAML library gives to a scalar without quotes."""

from __future__ import annotations

import math
import re

from ...common import go

_WORDS: dict[str, bool | None] = {
    spelling: value
    for value, words in ((True, "y yes on true"), (False, "n no off false"), (None, "null ~"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


def plain_scalar(text: str, *, signed_exponents: bool = False) -> str | int | float | bool | None:
    """Old parsers take 1e+4 for a number, but 1e4 for text."""
    if text in _WORDS:
        return _WORDS[text]
    digits = text if text.startswith("_") else text.replace("_", "")
    if (number := go.parse_int(digits)) is not None:
        return number
    if signed_exponents and re.search("[eE][0-9]", digits):
        return text
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text
