"""`raftmend_ignore`: findings that the operator has accepted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from ...inventory.options import Options
from ...model.cluster import Model
from ..findings import Finding
from .entries import Entry, read_entries


@dataclass(frozen=True)
class Waiver:
    # An id, or a pattern with *.
    id: str
    reason: str
    hosts: tuple[str, ...]
    networks: tuple[IPv4Network | IPv6Network, ...]
    # The last day on which it holds.
    until: date | None

    def covers(self, host: str | None, model: Model) -> bool:
        """None stands for a finding that names no host."""
        if not self.hosts and not self.networks:
            return True
        if host is None:
            return False
        return any(fnmatchcase(name, pattern) for name in model.names_of(host) for pattern in self.hosts) or any(
            address in network for network in self.networks for address in _addresses(host, model)
        )


def read_waivers(options: Options) -> list[Waiver]:
    entries = read_entries("raftmend_ignore", options.ignore, ("id", "reason", "hosts", "networks", "until"))
    return [
        Waiver(entry.text("id"), entry.text("reason"), entry.words("hosts"), _networks(entry), _until(entry))
        for entry in entries
    ]


def waive(findings: Iterable[Finding], model: Model, options: Options) -> list[Finding]:
    """End dates are judged by the day of collection, so that saved evidence always gives the same answer."""
    waivers = read_waivers(options)
    return [_waive(finding, waivers, model) if waivers and not finding.waived else finding for finding in findings]


def _waive(finding: Finding, waivers: list[Waiver], model: Model) -> Finding:
    hosts = finding.hosts or (None,)
    named = [waiver for waiver in waivers if fnmatchcase(finding.id, waiver.id)]
    named = [waiver for waiver in named if any(waiver.covers(host, model) for host in hosts)]
    current = [waiver for waiver in named if not waiver.until or model.collected_at[:10] <= waiver.until.isoformat()]
    if all(any(waiver.covers(host, model) for waiver in current) for host in hosts):
        reasons = (waiver.reason + (f" (until {waiver.until})" if waiver.until else "") for waiver in current)
        return replace(finding, waived="; ".join(dict.fromkeys(reasons)))
    notes = [
        ("waiver", f"{'covers only some of these hosts' if each in current else f'ended {each.until}'}: {each.reason}")
        for each in named
    ]
    return replace(finding, evidence=tuple(dict.fromkeys((*notes, *finding.evidence))))


def _addresses(host: str, model: Model) -> Iterator[IPv4Address | IPv6Address]:
    own = model.hosts[host].addresses if host in model.hosts else ()
    for text in (*model.names_of(host), *own, *model.inventory.get(host, {}).values()):
        with suppress(ValueError):
            if not (address := ip_address(str(text))).is_loopback:
                yield address


def _networks(entry: Entry) -> tuple[IPv4Network | IPv6Network, ...]:
    try:
        return tuple(ip_network(word, strict=False) for word in entry.words("networks"))
    except ValueError as error:
        raise entry.error(f"{error}. Write it as 192.0.2.0/24.") from None


def _until(entry: Entry) -> date | None:
    text = entry.text("until", "")
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise entry.error(f"until must be a date such as 2030-01-31, not {text!r}.") from None
