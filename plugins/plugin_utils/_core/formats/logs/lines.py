"""Split a log line into its time, level, message and fields, whatever wrote it and whatever carried it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from typing import Any

LONGEST_LINE = 16_384
_LONGEST_PREFIX = 400

_LEVELS = {
    **dict.fromkeys(["d", "t", "debug"], "debug"),
    **dict.fromkeys(["i", "n", "info"], "info"),
    **dict.fromkeys(["w", "warn", "warning"], "warning"),
    **dict.fromkeys(["e", "error"], "error"),
    **dict.fromkeys(["c", "f", "fatal", "panic", "dpanic"], "fatal"),
}
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_CLOCK = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?"
_DATED = rf"(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[T ]{_CLOCK}(?P<zone>Z|[+-]\d\d:?\d\d)?"
_STAMP = re.compile(_DATED)
_SYSLOG_STAMP = re.compile(rf"\b(?P<month>{'|'.join(_MONTHS)}) {{1,2}}(?P<day>\d\d?) {_CLOCK}")
_UNIX_STAMP = re.compile(r"\d{10}(?:\.\d+)?(?= |$)")
_JSON_START = re.compile(r'\{ ?"(?:level|ts|log|msg|caller|MESSAGE|_[A-Z_]+|[A-Z_]{4,})" ?:')
_HEADERS = [_JSON_START] + [
    re.compile(header)
    for header in (
        rf"{_DATED} (?P<level>[CEWNIDT]) \| ",  # capnslog
        rf"\b(?P<level>[IWEF])(?P<month>\d\d)(?P<day>\d\d) {_CLOCK} +\d+ [\w.-]+:\d+\] ",  # klog
        rf"{_DATED}\s+(?i:(?P<level>debug|info|warn|warning|error|fatal|panic)):?\s+",  # zap's console, raft, gRPC
        rf"(?P<level>INFO|WARNING|ERROR): {_DATED} ",  # older gRPC
        rf'time="{_DATED}" level=(?P<level>debug|info|warning|error|fatal|panic) ',  # containerd, CRI-O, docker
    )
]
# The journal's or syslog's, in each of its forms of time; the CRI's; that of `kubectl logs`; dmesg's; and compose's.
_CARRIER = re.compile(
    r"(?:\[[\d. <>*]+\]|(?:\S+ )?\d{4}-\d\d-\d\d [\d:.]+ \S+|\S+ +\d\d? \d\d:[\d:.]+|[\d-]\S*)"
    r" (?:(?P<host>[\w.-]+) )?(?:[\w.@/()-]+\[\d+\]|kernel|systemd|etcd|kubelet):(?: |$)"
    r"|\S+ std(?:out|err) [FP] "
    r"|(?:\[pod/(?P<pod>\S+)\] )?\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)(?: |$)"
    r"|\[pod/(?P<bare_pod>\S+)\](?: |$)"
    r"|\[ *\d+\.\d+\] "
    r"|(?P<container>[a-z][\w.-]*) +\| "
)
_JSON_PAIR = re.compile(r'"([\w-]{1,40})" ?: ?"((?:[^"\\]|\\.)*)')
_KLOG_PAIR = re.compile(r' (\w{1,40})="((?:[^"\\]|\\.)*)"')
_DECODER = json.JSONDecoder(strict=False)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\xa0", "\"\"'' ")


@dataclass(frozen=True)
class LogLine:
    message: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    time: datetime | None = None
    # debug, info, warning, error or fatal.
    level: str | None = None
    # False where the line gives local time without a zone, which `time` then takes for UTC.
    zoned: bool = False
    # The host or the pod that wrote it, where the carrier says.
    origin: str | None = None


def parse_line(text: str, now: datetime | None = None) -> LogLine:
    """Never raises. A date without a year is taken to be in the twelve months up to `now`."""
    now = now or datetime.now(timezone.utc)
    text = _COLOUR.sub("", text[:LONGEST_LINE])
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
    text = text.lstrip("\ufeff\0> \t").strip().strip("`")
    prefix, line = _split(text, now)
    # docker's json-file driver and `journalctl -o json` wrap the program's line.
    wrapped = line.fields.get("log", line.fields.get("MESSAGE"))
    if isinstance(wrapped, str) and not line.message:
        microseconds = str(line.fields.get("__REALTIME_TIMESTAMP", ""))
        prefix = str(line.fields.get("time", f"{microseconds[:-6]}.{microseconds[-6:]}"))
        line = _split(wrapped.strip(), now)[1]
    if carrier := _CARRIER.match(prefix):
        line = replace(line, origin=carrier["host"] or carrier["pod"] or carrier["bare_pod"] or carrier["container"])
    if prefix and not line.zoned:
        time, zoned = _find_time(prefix, now)
        if zoned or line.time is None:
            return replace(line, time=time, zoned=zoned)
    return line


def is_blank(text: str) -> bool:
    """Whether it holds nothing but what a carrier puts in front."""
    return not text.strip() or (len(text) < _LONGEST_PREFIX and bool(_CARRIER.fullmatch(text)))


def _split(text: str, now: datetime) -> tuple[str, LogLine]:
    """What the carrier put in front, and the program's own line."""
    header = _first_header(text)
    if header is None:
        carrier = _CARRIER.match(text, 0, _LONGEST_PREFIX) or _STAMP.match(text)
        return (carrier[0], LogLine(text[carrier.end() :].strip())) if carrier else ("", LogLine(text))
    prefix = text[: header.start()]
    if header.re is _JSON_START:
        return prefix, _structured(_read_json(text[header.start() :]), now)
    message, tab, tail = text[header.end() :].partition("\t{")
    fields = _read_json("{" + tail) if tab else dict(_KLOG_PAIR.findall(message))
    if header[0].startswith("time="):
        fields = dict(_KLOG_PAIR.findall(f" {message}"))
        message = fields.pop("msg", message)
    time, zoned = _time(header, now)
    return prefix, LogLine(message, fields, time, _LEVELS[header["level"].lower()], zoned)


def _first_header(text: str) -> re.Match[str] | None:
    # Most lines have no prefix, and matching costs far less than searching.
    for header in _HEADERS:
        if found := header.match(text):
            return found
    starts = [found for header in _HEADERS if (found := header.search(text, 0, _LONGEST_PREFIX))]
    return min(starts, key=re.Match.start, default=None)


def _read_json(text: str) -> dict[str, Any]:
    try:
        return dict(_DECODER.raw_decode(text)[0])
    except (ValueError, RecursionError):
        # A pager or a ticket has cut it short.
        return {name: value.replace('\\"', '"') for name, value in _JSON_PAIR.findall(text)}


def _structured(fields: dict[str, Any], now: datetime) -> LogLine:
    time, zoned = _find_time(str(fields.pop("ts", "")), now)
    level = _LEVELS.get(str(fields.pop("level", "")).lower())
    return LogLine(str(fields.pop("msg", "")), fields, time, level, zoned)


def _find_time(text: str, now: datetime) -> tuple[datetime | None, bool]:
    if seconds := _UNIX_STAMP.match(text):
        return datetime.fromtimestamp(float(seconds[0]), timezone.utc), True
    found = _STAMP.search(text) or _SYSLOG_STAMP.search(text)
    return _time(found, now) if found else (None, False)


def _time(found: re.Match[str], now: datetime) -> tuple[datetime | None, bool]:
    parts = found.groupdict("")
    month = _MONTHS.index(parts["month"]) + 1 if parts["month"] in _MONTHS else int(parts["month"])
    day, hour, minute, second = (int(parts[name]) for name in ("day", "hour", "minute", "second"))
    # The writer's zone may be a day ahead.
    latest = now + timedelta(days=1)
    year = int(parts.get("year") or latest.year - ((month, day) > (latest.month, latest.day)))
    zone = parts.get("zone", "")
    offset = timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[-2:])) if len(zone) > 1 else timedelta(0)
    microsecond = int(parts["fraction"].ljust(6, "0")[:6])
    try:
        return datetime(year, month, day, hour, minute, second, microsecond, timezone.utc) - offset, bool(zone)
    except (ValueError, OverflowError):
        return None, False
