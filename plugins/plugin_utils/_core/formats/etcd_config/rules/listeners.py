"""The addresses that etcd binds and advertises."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations

from ....common.finding_kinds import Severity
from ..catalog import CONFLICT, INVALID_VALUE, LOOPBACK_ONLY, MISSING_SETTING
from ..edits import assignment, beside
from ..reading import concern, refusal
from ..resolve import DISCOVERY, Resolved
from ..types import Problem
from ..urls import Url, parse_initial_cluster

LISTENERS = ("listen-peer-urls", "listen-client-urls", "listen-client-http-urls", "listen-metrics-urls")
# Far more than any host has; the comparison of every pair must stay quick.
_MOST_LISTENERS = 200


def bindable(resolved: Resolved) -> Iterator[Problem]:
    for name in LISTENERS:
        for url in resolved.urls(name):
            if fault := _bind_fault(url, resolved):
                summary = f"{resolved.key(name)} has {url}, which etcd cannot listen on: {fault}."
                advice = "Use an IP address of this host, 0.0.0.0 or localhost, and a port up to 65535."
                yield refusal(INVALID_VALUE, summary, advice, [resolved.config.origin(name)])
                break


def _bind_fault(url: Url, resolved: Resolved) -> str | None:
    if url.is_unix:
        return None
    if (url.port or 0) > 65535:
        return "the port is out of range"
    if url.address or url.host == "localhost" or not resolved.table.since((3, 2, 0)):
        return None
    # The Go that built releases before 3.4 allowed leading zeros.
    if re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3}){3}", url.host) and not resolved.table.since((3, 4, 0)):
        return None
    return "the host must be an IP address or localhost"


def advertised(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    for name in ("initial-advertise-peer-urls", "advertise-client-urls"):
        checked = [url for url in resolved.urls(name) if not (url.is_unix and resolved.table.since((3, 7, 0)))]
        partial = [url for url in checked if not url.host or (url.is_unix and url.port is None)]
        if partial and resolved.table.since((3, 4, 0)):
            summary = f"{resolved.key(name)} has {partial[0]}, but an advertised URL needs a host and a port."
            yield refusal(INVALID_VALUE, summary, "Add the address that others reach.", [config.origin(name)])
    listen = config.origin("listen-client-urls")
    if listen and config.file is None and not config.origin("advertise-client-urls") and not may_be_proxy(resolved):
        urls = resolved.urls("listen-client-urls")
        reachable = ",".join(map(str, [url for url in urls if not url.is_local] or urls))
        summary = f"{listen.key} is {config.text('listen-client-urls')}, but advertise-client-urls is not set."
        if urls and not any(url.is_wildcard for url in urls):
            edit = beside(listen, resolved.table.specs["advertise-client-urls"], reachable)
            yield refusal(MISSING_SETTING, summary, f"Set {edit.key} to {reachable}.", [listen], edit)
        else:
            yield refusal(MISSING_SETTING, summary, "Set it to the URL that clients reach.", [listen])


def loopback_only(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    sides: dict[str, tuple[str, ...]] = {"advertise-client-urls": ("listen-client-urls", "listen-client-http-urls")}
    if len(parse_initial_cluster(config.text("initial-cluster"))) > 1 or any(map(config.text, DISCOVERY)):
        sides["initial-advertise-peer-urls"] = ("listen-peer-urls",)
    for name, listeners in sides.items():
        remote = [url for url in resolved.urls(name) if url.host and not url.is_local and not url.is_wildcard]
        bound = resolved.urls(*listeners)
        if remote and bound and resolved.knows(*listeners) and all(url.is_local for url in bound):
            key = resolved.key(listeners[0])
            summary = f"{resolved.key(name)} has {remote[0]}, but etcd listens only on loopback: "
            summary += f"{key} is {config.text(listeners[0])}."
            advice = f"Add an address that other hosts reach to {key}, unless a proxy on this host serves {remote[0]}."
            yield concern(LOOPBACK_ONLY, Severity.WARNING, summary, advice, map(config.origin, (name, listeners[0])))


def may_be_proxy(resolved: Resolved) -> bool:
    text = resolved.config.text
    return text("proxy") in ("on", "readonly") or bool(text("discovery") and text("discovery-fallback") == "proxy")


def distinct_ports(resolved: Resolved) -> Iterator[Problem]:
    if resolved.config.enabled("socket-reuse-port"):
        return
    bound = [(name, url) for name in LISTENERS for url in resolved.urls(name) if url.port and not url.is_unix]
    reported = set()
    for (name, url), (other_name, other) in combinations(bound[:_MOST_LISTENERS], 2):
        if (name, other_name) in reported or not _overlap(url, other):
            continue
        if name == other_name and _shares_socket(name, url, other, resolved):
            continue
        reported.add((name, other_name))
        yield _port_clash(resolved, name, url, other_name, other)


def _overlap(url: Url, other: Url) -> bool:
    return url.port == other.port and (url.is_wildcard or other.is_wildcard or url.bound_address == other.bound_address)


def _shares_socket(name: str, url: Url, other: Url, resolved: Resolved) -> bool:
    if name.startswith("listen-client"):
        return url.host == other.host
    return url == other and resolved.config.file is None and resolved.table.since((3, 4, 28), (3, 5, 10))


def _port_clash(resolved: Resolved, name: str, url: Url, other_name: str, other: Url) -> Problem:
    origin = resolved.config.origin(name)
    if name != other_name:
        summary = f"{resolved.key(name)} has {url} and {resolved.key(other_name)} has {other}: they need one port."
        return refusal(CONFLICT, summary, "Give each its own port.", [origin, resolved.config.origin(other_name)])
    summary = f"{resolved.key(name)} has both {url} and {other}, and the second finds the port taken by the first."
    kept: list[Url] = []
    for candidate in sorted(resolved.urls(name), key=lambda url: not url.is_wildcard):
        if not any(_overlap(candidate, earlier) and candidate.scheme == earlier.scheme for earlier in kept):
            kept.append(candidate)
    if origin is None or url.scheme != other.scheme:
        return refusal(CONFLICT, summary, "Keep one of them.", [origin])
    text = ",".join(map(str, kept))
    advice = f"Set {origin.key} to {text}, which covers the same addresses."
    return refusal(CONFLICT, summary, advice, [origin], assignment(origin, resolved.table.specs[name], text))


RULES = (bindable, advertised, loopback_only, distinct_ports)
