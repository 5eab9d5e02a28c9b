"""The tokens that a host sends in place of the values that it keeps to itself."""

from __future__ import annotations

import re

_TOKEN = re.compile(r"REDACTED_\d+_")


def tokens_in(text: str) -> set[str]:
    return set(_TOKEN.findall(text))


def is_hidden_number(text: str) -> bool:
    """Whether this stands for what YAML reads as a number."""
    return re.fullmatch(r"REDACTED_0\d+_", text) is not None
