"""What the author of a refused value or an unknown name plainly meant."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from fractions import Fraction

from ...common import go
from .ciphers import go_cipher_name
from .table import Spec, Table
from .urls import mend_url
from .values import INTEGER_RANGES, RefusedError, parse_text

_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")
_TRUTHS = dict.fromkeys(("true", "yes", "y", "on", "enabled", "1"), "true") | dict.fromkeys(
    ("false", "no", "n", "off", "disabled", "0"), "false"
)
_SYNONYMS = {"warning": "warn", "err": "error", "capnslog": "zap"}
_NUMBER = r"([0-9]{1,20}(?:\.[0-9]{1,20})?(?:[eE]\+?[0-9]{1,2})?)"


def tidy(text: str) -> str:
    """The text without surrounding space and quotes, or a comment after it."""
    text = re.split(r"\s#", text, maxsplit=1)[0].strip()
    while len(text) > 1 and text[0] + text[-1] in _QUOTES:
        text = text[1:-1].strip()
    return text


def intended_text(spec: Spec, text: str, table: Table) -> str | None:
    """A spelling that etcd takes, if only one reading is sensible."""
    for candidate in (tidy(text), _respell(spec, tidy(text))):
        try:
            parse_text(spec, candidate, table)
        except RefusedError:
            continue
        if candidate:
            return candidate
    return None


def _respell(spec: Spec, text: str) -> str:
    if spec.type == "bool":
        return _TRUTHS.get(text.lower(), text)
    if spec.type in INTEGER_RANGES:
        return _whole_number(spec.name, text)
    if spec.type == "duration" or spec.name == "auto-compaction-retention":
        days = re.fullmatch(r"([0-9]{1,4})d", text)
        return f"{int(days[1]) * 24}h" if days else text.replace(" ", "")
    if spec.type == "urls":
        port = 2380 if "peer" in spec.name else 2379 if spec.name.endswith("client-urls") else None
        return ",".join(mend_url(item, port) for item in _items(text, r"[,;\s]"))
    if spec.name == "cipher-suites":
        return ",".join(filter(None, map(go_cipher_name, _items(text, r"[,:\s]"))))
    if spec.name in ("tls-min-version", "tls-max-version"):
        found = re.fullmatch(r"(?:version)?(?:tls)?[v ]?1[._]?([23])", text.lower())
        return f"TLS1.{found[1]}" if found else text
    if spec.name == "proxy" and text == "false":
        return "off"
    return _SYNONYMS.get(text.lower(), text.lower()) if spec.choices else text


def _items(text: str, separator: str) -> list[str]:
    return [item for item in map(tidy, re.split(separator, text)) if item]


def _whole_number(name: str, text: str) -> str:
    if re.fullmatch(r"[1-9][0-9]{0,2}(?:[,_][0-9]{3})+", text):
        return re.sub(r"[,_]", "", text)
    number: Fraction | None = None
    if re.fullmatch(_NUMBER, text):
        number = Fraction(text)
    elif name.endswith("-bytes") and (size := re.fullmatch(_NUMBER + r" ?([KMG])I?B?", text.upper())):
        # etcd's own documentation says 2GB and 8GB for powers of 1024.
        number = Fraction(size[1]) * 1024 ** ("KMG".index(size[2]) + 1)
    elif name.endswith(("-interval", "-timeout", "-wait")) and (span := go.parse_duration(text.replace(" ", ""))):
        number = Fraction(span, 10**6)
    return str(number) if number is not None and number.denominator == 1 else text


def closest(name: str, names: Iterable[str]) -> str | None:
    """The best suggestion, however loose."""
    return next(iter(difflib.get_close_matches(name[:100], sorted(names), n=1)), None)


def misspelling_of(name: str, names: Iterable[str]) -> str | None:
    """The one name that is one typo away."""
    near = []
    for candidate in difflib.get_close_matches(name[:100], sorted(names), n=2, cutoff=0.75):
        shared = sum(block.size for block in difflib.SequenceMatcher(None, name, candidate).get_matching_blocks())
        distance = len(name) + len(candidate) - 2 * shared
        if distance <= (3 if len(candidate) > 12 else 2):
            near.append((distance, candidate))
    near.sort()
    return near[0][1] if len(near) == 1 or (near and near[0][0] < near[1][0]) else None
