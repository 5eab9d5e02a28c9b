"""Go's spellings of booleans, integers and durations. Each parser returns None where Go returns an error."""

from __future__ import annotations

import re
from fractions import Fraction

_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)
_OLD_INTEGER = re.compile(r"[+-]?(?:0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*)")
_INTEGER = re.compile(
    r"[+-]?(?:0[xX](?:_?[0-9a-fA-F])+|0[bB](?:_?[01])+|0[oO](?:_?[0-7])+|0(?:_?[0-7])*|[1-9](?:_?[0-9])*)"
)
_NANOSECONDS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": 10**9}
_NANOSECONDS |= {"m": 60 * 10**9, "h": 3600 * 10**9}
_SPAN = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_NANOSECONDS)})"
# No 64-bit number needs more, and Python refuses to convert very long ones.
_LONGEST = 100


def parse_bool(text: str) -> bool | None:
    return _BOOLEANS.get(text)


def parse_int(text: str, *, modern: bool = True) -> int | None:
    """A leading zero means octal. Go 1.13 added underscores, 0b and 0o."""
    if len(text) > _LONGEST or not (_INTEGER if modern else _OLD_INTEGER).fullmatch(text):
        return None
    digits = text.replace("_", "")
    return int(digits, 8 if re.match(r"[+-]?0[0-7]", digits) else 0)


def parse_duration(text: str) -> int | None:
    """In nanoseconds."""
    if text in ("0", "+0", "-0"):
        return 0
    if len(text) > _LONGEST or not re.fullmatch(rf"[+-]?(?:{_SPAN})+", text):
        return None
    total = int(sum(Fraction(number) * _NANOSECONDS[unit] for number, unit in re.findall(_SPAN, text)))
    if total >= 2**63:
        return None
    return -total if text.startswith("-") else total


def format_duration(nanoseconds: int) -> str:
    unit = next(unit for unit in ("h", "m", "s", "ms", "us", "ns") if nanoseconds % _NANOSECONDS[unit] == 0)
    return f"{nanoseconds // _NANOSECONDS[unit]}{unit}" if nanoseconds else "0s"
