"""The hosts' clocks against each other. Every reading is an interval, so a slow answer widens it and proves less."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from ....common.finding_kinds import Kind, Severity
from ....common.steps import on_host
from ....common.wording import duration_text, listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.host import Host
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check

CLOCK = Kind(
    "network.clock_skew",
    symptom="Members warn of clock drift, or one host alone takes good certificates for expired or not yet valid.",
    cause="A host's clock differs from the others' by more than raftmend_clock_skew_ms.",
    fix="Synchronise it, and keep it synchronised.",
    errors=("prober found high clock drift", "the clock difference against peer", "is not yet valid"),
)
# The least and the most seconds that one clock may be ahead of another.
Interval = tuple[float, float]
_UNKNOWN = (float("-inf"), float("inf"))


@check
def clocks(model: Model, options: Options) -> Iterator[Finding]:
    limit = options.clock_skew_ms / 1000
    for cluster in model.clusters:
        hosts = list(dict.fromkeys(service.host for service in cluster.services))
        yield from skewed_clocks(hosts, _readings(cluster), limit)


def skewed_clocks(hosts: list[Host], readings: dict[tuple[Host, Host], Interval], limit: float) -> Iterator[Finding]:
    leads = {
        host: {other: _least(_ahead(host, other, readings)) for other in hosts if other is not host} for host in hosts
    }
    quarrels = {host: {other for other, lead in leads[host].items() if abs(lead) > limit} for host in hosts}
    while any(quarrels.values()):
        # Of two that disagree, the controller's clock decides.
        odd = max(hosts, key=lambda host: (len(quarrels[host]), abs(_least(_ahead_of_controller(host)))))
        yield _finding(odd, {other: leads[odd][other] for other in hosts if other in quarrels[odd]})
        quarrels = {host: set() if host is odd else others - {odd} for host, others in quarrels.items()}


def lead_over(host: Host, other: Host) -> float:
    """The least by which its clock is ahead, as far as the controller's own visits tell."""
    return _least(_ahead(host, other, {}))


def _readings(cluster: Cluster) -> dict[tuple[Host, Host], Interval]:
    """How far the first is ahead of the second, by the time that a member tells on its peer port."""
    readings = {}
    for link in (link for member in cluster.members for link in member.links):
        clock = link.facts.get("clock")
        if link.target and clock and (theirs := _timestamp(clock["theirs"])):
            readings[link.target.host, link.source.host] = (theirs - clock["received"], theirs - clock["sent"])
    return readings


def _timestamp(text: str) -> float | None:
    """Go writes up to nine decimals, and Python 3.10 reads only three or six."""
    found = re.fullmatch(r"([-\d]{10}T[:\d]{8})(\.\d+)?(Z|[-+]\d\d:\d\d)", text)
    try:
        whole = datetime.fromisoformat(found[1] + found[3].replace("Z", "+00:00")).timestamp() if found else None
    except ValueError:
        return None
    return whole + float(found[2] or 0) if found and whole else None


def _ahead(host: Host, other: Host, readings: dict[tuple[Host, Host], Interval]) -> Interval:
    own, theirs = _ahead_of_controller(host), _ahead_of_controller(other)
    backwards = readings.get((other, host), _UNKNOWN)
    intervals = [readings.get((host, other), _UNKNOWN), (-backwards[1], -backwards[0])]
    intervals.append((own[0] - theirs[1], own[1] - theirs[0]))
    return min(intervals, key=lambda interval: interval[1] - interval[0])


def _ahead_of_controller(host: Host) -> Interval:
    now = host.now.timestamp()
    return (now - host.visit["received"], now - host.visit["sent"]) if host.visit else _UNKNOWN


def _least(interval: Interval) -> float:
    """The value nearest to zero."""
    return max(interval[0], min(interval[1], 0))


def _finding(host: Host, leads: dict[Host, float]) -> Finding:
    lead = min(leads.values(), key=abs)
    amount = f"{abs(lead):.1f} s" if abs(lead) < 120 else duration_text(timedelta(seconds=lead))
    direction = "ahead of" if lead > 0 else "behind"
    return Finding(
        CLOCK,
        Severity.WARNING,
        (host.name,),
        f"{host.name}'s clock is {amount} {direction} {listed(other.name for other in leads)}.",
        advice(f"{CLOCK.fix} {on_host(host.name, ('see whether a time service runs', 'timedatectl'))}"),
        (("clock", f"{host.now:%Y-%m-%d %H:%M:%S} UTC when it was read"),),
        breaks=capabilities.all_of(capabilities.keeps_time(host)),
    )
