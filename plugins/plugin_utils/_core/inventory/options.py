"""The `raftmend_` variables: their types, their defaults, and clear errors for wrong ones.

`make docs` writes the roles' argument specs from these, with the meanings that docs/variables.md gives.
"""

from __future__ import annotations

import difflib
import ipaddress
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ..common.errors import RaftmendError
from ..common.versions import find_version, names_patch
from ..formats.etcd_config.table import newest_patch

PREFIX = "raftmend_"
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _boolean(value: object) -> bool:
    if str(value).lower() not in _BOOLEANS:
        raise ValueError("must be true or false")
    return _BOOLEANS[str(value).lower()]


def _count(value: object) -> int:
    if not str(value).isdecimal():
        raise ValueError("must be a whole number")
    return int(str(value))


def _between(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if _count(value) < least:
            raise ValueError(f"must be at least {least}")
        if _count(value) > most:
            raise ValueError(f"must be at most {most}")
        return _count(value)

    return read


_seconds = _between(1, 86_400)
_milliseconds = _between(0, 86_400_000)
_kept = _between(0, 1_000_000)
# Far more would pass the year 9999, where dates end.
_days = _between(0, 1_000_000)


def _text(value: object) -> str:
    if isinstance(value, Mapping | list):
        raise ValueError("must be text")
    return str(value)


def _release(value: object) -> str:
    """A bare minor release, such as 3.5, means its newest known patch."""
    text = _text(value)
    version = find_version(text)
    return str(newest_patch(version)) if version and not names_patch(text) else text


def _directory(value: object) -> str:
    if not re.fullmatch(r"/[^\x00-\x1f]*", _text(value)):
        raise ValueError("must be an absolute path")
    return posixpath.normpath("/" + str(value).lstrip("/"))


def _calendar(value: object) -> str:
    """It becomes a line of a unit file. The host's systemd judges its meaning."""
    if not isinstance(value, str) or not re.fullmatch(r"[\w*][\w :.,*/~+-]*", value, re.ASCII):
        raise ValueError("must be `never`, or a calendar expression of systemd's in quotes, such as `daily` or `03:30`")
    return value.strip()


def _words(value: object) -> tuple[str, ...]:
    """A list, or the text that `-e name=a,b` and `-e name=[a,b]` give."""
    if isinstance(value, Mapping):
        raise ValueError("must be a list")
    items = value if isinstance(value, list | tuple) else str(value).strip("[]").split(",")
    return tuple(word for item in items if (word := str(item).strip(" '\"")))


def _mapping(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("must be a dictionary")
    return dict(value)


def _addresses_by_host(value: object) -> dict[str, tuple[str, ...]]:
    try:
        given = {str(host): _words(addresses) for host, addresses in _mapping(value).items()}
        return {host: tuple(str(ipaddress.ip_address(word)) for word in words) for host, words in given.items()}
    except ValueError:
        raise ValueError("must be a dictionary that gives each host an IP address, or a list of them") from None


def _mappings(value: object) -> tuple[dict[str, Any], ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(item, Mapping) for item in value):
        raise ValueError("must be a list of dictionaries")
    return tuple(dict(item) for item in value)


@dataclass(frozen=True)
class _OneOf:
    choices: tuple[str, ...]

    def __call__(self, value: object) -> str:
        if value not in self.choices:
            raise ValueError(f"must be one of {', '.join(self.choices)}")
        return str(value)


def _option(default: Any, read: Callable[[object], Any], *, secret: bool = False) -> Any:
    return field(default=default, repr=not secret, metadata={"read": read})  # pylint: disable=invalid-field-call


@dataclass(frozen=True)
class Options:
    # Scope
    etcd_group: tuple[str, ...] = _option(("etcd",), _words)
    control_plane_group: tuple[str, ...] = _option(("kube_control_plane", "kube-master"), _words)
    client_group: tuple[str, ...] = _option((), _words)
    worker_group: tuple[str, ...] = _option(("kube_node", "kube-node", "calico_rr", "calico-rr"), _words)
    workers: bool | None = _option(None, _boolean)
    etcd_user: str | None = _option(None, _text)
    etcd_password: str | None = _option(None, _text, secret=True)
    timeout: int = _option(3, _seconds)

    # Judging
    fail_on: str = _option("critical", _OneOf(("critical", "warning", "never")))
    critical_days: int = _option(7, _days)
    warning_days: int = _option(30, _days)
    target_version: str | None = _option(None, _release)
    clock_skew_ms: int = _option(1000, _milliseconds)
    slow_disk_ms: int = _option(100, _milliseconds)
    full_percent: int = _option(80, _between(0, 100))
    hash_max_mb: int = _option(256, _between(0, 1_000_000))

    # Policy
    ignore: tuple[dict[str, Any], ...] = _option((), _mappings)
    rules: tuple[dict[str, Any], ...] = _option((), _mappings)
    profile: str | None = _option(None, _OneOf(("cis",)))

    # Reports
    output_dir: str = _option("raftmend-report", _text)
    evidence: str | None = _option(None, _text)
    baseline: str | None = _option(None, _text)
    anonymize: bool = _option(False, _boolean)
    log: str | None = _option(None, _text)

    # Repair
    allow: tuple[str, ...] = _option((), _words)
    only: tuple[str, ...] = _option((), _words)
    allow_downtime: bool = _option(False, _boolean)
    run: str | None = _option(None, _text)
    until: str | None = _option(None, _text)
    probe_style: str = _option("metrics", _OneOf(("metrics", "exec")))
    metrics_port: int = _option(2381, _between(1, 65_535))
    etcd_settings: Mapping[str, Any] | None = _option(None, _mapping)
    apiserver_settings: Mapping[str, Any] | None = _option(None, _mapping)
    new_addresses: Mapping[str, tuple[str, ...]] | None = _option(None, _addresses_by_host)
    restart_timeout: int = _option(120, _seconds)
    snapshot: bool = _option(True, _boolean)
    keep_runs: int = _option(20, _kept)
    keep_snapshots: int = _option(3, _kept)

    # Backup
    backup_dir: str = _option("/var/lib/raftmend/backups", _directory)
    backup_copies: int = _option(2, _between(1, 1_000_000))
    backup_keep: int = _option(7, _between(1, 1_000_000))
    backup_now: bool = _option(True, _boolean)
    backup_schedule: str | None = _option(None, _calendar)
    backup_command: str | None = _option(None, _text, secret=True)
    backup_drill: bool = _option(False, _boolean)
    backup_timeout: int = _option(3600, _seconds)

    # Restore
    restore_from: str | None = _option(None, _text)
    restore_foreign: bool = _option(False, _boolean)
    allow_data_loss: bool = _option(False, _boolean)
    lost: tuple[str, ...] = _option((), _words)

    # Defragmentation
    defrag_percent: int = _option(30, _between(0, 100))
    defrag_min_mb: int = _option(20, _between(0, 1_000_000))
    defrag_compact: bool = _option(False, _boolean)
    defrag_unsafe: bool = _option(False, _boolean)
    defrag_timeout: int = _option(1800, _seconds)

    # Membership
    member: str | None = _option(None, _text)

    # Certificates
    ca_cert: str | None = _option(None, _text)
    ca_key: str | None = _option(None, _text, secret=True)
    renew_days: int = _option(30, _days)
    renew_all: bool = _option(False, _boolean)
    renew_sans: tuple[str, ...] = _option((), _words)
    renew_keys: bool = _option(False, _boolean)
    cert_days: int | None = _option(None, _days)
    ca_days: int | None = _option(None, _days)
    rotate_until: str = _option("drop", _OneOf(("prepare", "trust", "leaves", "verify", "drop")))

    # The move to TLS
    tls_port_offset: int = _option(5000, _between(1, 65_534))
    cut_off_clients: bool = _option(False, _boolean)

    @property
    def has_policy(self) -> bool:
        """Whether any variable names findings or adds rules."""
        return bool(self.ignore or self.rules or self.allow or self.only)

    @property
    def login(self) -> dict[str, str] | None:
        return {"user": self.etcd_user, "password": self.etcd_password or ""} if self.etcd_user else None


def read_options(variables: Mapping[str, object]) -> Options:
    """Options from the variables that start with the prefix."""
    readers = {PREFIX + option.name: option.metadata["read"] for option in fields(Options)}
    values = {}
    for name, value in variables.items():
        if name not in readers:
            raise RaftmendError(f"{name} is not a variable of raftmend.etcd.{did_you_mean(name, readers)}")
        if value is None:
            continue
        try:
            values[name.removeprefix(PREFIX)] = readers[name](value)
        except ValueError as error:
            shown = "" if name.endswith(("password", "key", "command")) else f", not {value!r}"
            raise RaftmendError(f"{name} {error}{shown}.") from None
    return Options(**values)
