"""One setting's value: whether etcd takes it, and what it then means."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...common import go
from .ciphers import known_ciphers
from .table import Spec, Table
from .types import Value
from .urls import url_fault

INTEGER_RANGES = {
    "int": range(-(2**63), 2**63),
    "int64": range(-(2**63), 2**63),
    "uint": range(2**64),
    "uint64": range(2**64),
    "uint32": range(2**32),
}
# These lists are one comma-separated string in YAML, as URL lists are.
_JOINED_IN_YAML = ("cors", "host-whitelist")


class RefusedError(Exception):
    """etcd does not take the value. The message says what it wants."""


def is_yaml_list(spec: Spec) -> bool:
    return spec.type == "list" and spec.name not in _JOINED_IN_YAML


def takes_socket_paths(table: Table) -> bool:
    return table.since((3, 5, 13))


def as_text(value: object) -> str:
    """A value as a flag would spell it."""
    if isinstance(value, (list, tuple)):
        return ",".join(map(as_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def default_value(spec: Spec, in_yaml: bool) -> Value:
    default = spec.yaml_default if in_yaml else spec.default
    return split(str(default)) if spec.type in ("urls", "list") else default


def split(text: str) -> tuple[str, ...]:
    return tuple(text.split(",")) if text else ()


def parse_flag(spec: Spec, text: str, table: Table) -> Value:
    """What the flag parser makes of the text. etcd checks some strings only later, and only if they are in force."""
    parser = _integer if spec.type in INTEGER_RANGES else _PARSERS.get(spec.type)
    return parser(spec, text, table) if parser else text


def parse_text(spec: Spec, text: str, table: Table) -> Value:
    value = parse_flag(spec, text, table)
    if spec.type == "string" and spec.choices:
        _choice(spec, text, table)
    if check := _LATER_CHECKS.get(spec.name):
        check(text, table)
    return value


def parse_yaml(spec: Spec, raw: object, table: Table) -> Value:
    """YAML goes through JSON into Go's types, with no conversion between them."""
    if spec.type == "bool":
        if not isinstance(raw, bool):
            raise RefusedError("it takes true or false, without quotes")
        return raw
    if spec.type in INTEGER_RANGES or spec.type == "duration":
        return _yaml_number(spec, raw, table)
    if is_yaml_list(spec):
        if not isinstance(raw, list) or not all(isinstance(item, str) for item in raw):
            raise RefusedError("it takes a YAML list of strings")
    elif not isinstance(raw, str):
        raise RefusedError("it takes one string" + ("" if isinstance(raw, (list, dict)) else ", so it needs quotes"))
    if raw == "" and (spec.type == "urls" or spec.name in ("proxy", "discovery-fallback", "v2-deprecation")):
        return default_value(spec, True)
    if spec.name == "v2-deprecation":  # Only the flag's parser checks it.
        return str(raw)
    return parse_text(spec, as_text(raw), table)


def _yaml_number(spec: Spec, raw: object, table: Table) -> Value:
    if isinstance(raw, float) and raw.is_integer():
        raw = int(raw)
    if isinstance(raw, bool) or not isinstance(raw, int):
        unit = " of nanoseconds" if spec.type == "duration" else ""
        raise RefusedError(f"in YAML it takes a whole number{unit}, without quotes")
    return parse_text(spec, go.format_duration(raw) if spec.type == "duration" else str(raw), table)


def _boolean(spec: Spec, text: str, table: Table) -> Value:
    value = go.parse_bool(text)
    if value is None:
        raise RefusedError("it takes true or false")
    return value


def _integer(spec: Spec, text: str, table: Table) -> Value:
    allowed = INTEGER_RANGES[spec.type]
    value = go.parse_int(text, modern=table.since((3, 4, 0)))
    if value is None or (allowed.start == 0 and text[0] in "+-"):
        raise RefusedError(f"it takes a whole number with no {'sign or ' if allowed.start == 0 else ''}unit")
    if value not in allowed:
        raise RefusedError("the number is out of range")
    return value


def _duration(spec: Spec, text: str, table: Table) -> Value:
    if go.parse_duration(text) is None:
        raise RefusedError("it takes a duration with a unit, such as 500ms, 20s or 2h")
    return text


def _urls(spec: Spec, text: str, table: Table) -> Value:
    if not text and (table.since((3, 4, 0)) or not spec.default):
        return default_value(spec, False)
    for item in text.split(","):
        if fault := url_fault(item, takes_socket_paths(table)):
            raise RefusedError(fault)
    return tuple(item.strip() for item in text.split(","))


def _list(spec: Spec, text: str, table: Table) -> Value:
    if spec.name == "cors" and text != "*" and table.since((3, 4, 0)):
        _urls(spec, text, table)
    return split(text)


def _choice(spec: Spec, text: str, table: Table) -> Value:
    spelling = (text.lower() or "info") if spec.name == "log-level" and table.since((3, 5, 0)) else text
    if spelling not in spec.choices:
        raise RefusedError("it takes one of " + ", ".join(filter(None, spec.choices)))
    return text


def parse_gates(text: str) -> dict[str, bool | None]:
    pairs = (item.partition("=") for item in text.split(",") if item)
    return {name.strip(): go.parse_bool(value.strip()) for name, _unused, value in pairs}


def _gates(spec: Spec, text: str, table: Table) -> Value:
    for name, value in parse_gates(text).items():
        if name not in spec.choices:
            raise RefusedError(f"this release has no feature gate {name}")
        if value is None:
            raise RefusedError(f"{name} needs =true or =false")
    return text


def _check_ciphers(text: str, table: Table) -> None:
    known = known_ciphers(table)
    for name in split(text):
        if name not in known:
            raise RefusedError(f"this release knows no cipher suite {name!r}")


def is_count(text: str) -> bool:
    return re.fullmatch(r"\+?[0-9]{1,18}", text) is not None


def _check_retention(text: str, table: Table) -> None:
    negative = text.startswith("-") and is_count(text[1:]) and not table.since((3, 3, 23), (3, 4, 10))
    if table.since((3, 3, 0)) and text and not (is_count(text) or negative) and go.parse_duration(text) is None:
        raise RefusedError("it takes a whole number, or a duration in h, m or s")


def _check_auth_token(text: str, table: Table) -> None:
    kind, *options = text.split(",")
    if kind not in ("", "simple", "jwt") or any(option.count("=") != 1 for option in options):
        raise RefusedError("it takes simple or jwt, then name=value options")
    if kind == "jwt" and not any(option.startswith("sign-method=") for option in options):
        raise RefusedError("jwt needs a sign-method and a key")


_PARSERS: dict[str, Callable[[Spec, str, Table], Value]] = {
    "bool": _boolean,
    "duration": _duration,
    "urls": _urls,
    "list": _list,
    "enum": _choice,
    "gates": _gates,
}
_LATER_CHECKS = {
    "cipher-suites": _check_ciphers,
    "auto-compaction-retention": _check_retention,
    "auth-token": _check_auth_token,
}
