"""What a service's log says of the present: nothing from before its start, or from before the last change."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from ipaddress import ip_address
from itertools import pairwise
from statistics import median

from ....common.wording import counted
from ....formats.logs.explain import Explanation, explain, telling_text
from ....model.cluster import Model
from ....model.host import Host
from ....model.log_sources import kubelet_log
from ....model.services import Service

_HORIZON = 3600
# Connections that were under way at a change still fail, and the journal's times are whole seconds.
_SETTLING = 1
# Hosts are not visited at the same instant, so only a larger difference is one of clocks.
_SKEWED = 60
_LONGEST_QUOTE = 90
_KUBELET_WORDS = re.compile(r"CrashLoopBackOff|\w+Error|ErrImage\w+|ImagePullBackOff|[Pp]robe failed|failed \w+ probe")


@dataclass(eq=False)
class Stream:
    """Similar lines of one log about one remote address."""

    service: Service
    # The newest.
    explanation: Explanation
    # The host that has the other side's address, if it was read.
    remote_host: Host | None
    by_kubelet: bool = False
    # By the host's own clock, oldest first.
    times: list[float] = field(default_factory=list)

    @property
    def count(self) -> int:
        return len(self.times)

    @property
    def span(self) -> float:
        return self.times[-1] - self.times[0]

    @property
    def silence(self) -> float:
        return max(0.0, _read_at(self.service.host) - self.times[-1])

    @property
    def pause(self) -> float:
        """The usual time between one try and the next."""
        gaps = [later - earlier for earlier, later in pairwise(sorted(set(map(int, self.times))))]
        return median(gaps) if gaps else 0

    def goes_on(self, grace: float) -> bool:
        """Whether the lines still come: the last is no older than `grace` seconds, or than twice their interval."""
        return self.silence <= max(grace, 2 * self.pause if self.count > 3 else 0)

    @property
    def rhythm(self) -> str:
        if self.span < 5 or self.count < 3:
            return f"{counted(self.count, 'line')}, the last {self.silence:.0f} s ago"
        every = self.span / (self.count - 1)
        rate = f"one every {every:.0f} s" if every >= 0.95 else f"{1 / every:.0f} a second"
        return f"{self.count} lines in {self.span:.0f} s, about {rate}"

    @property
    def account(self) -> str:
        source = f", from {self.explanation.remote}" if self.explanation.remote else ""
        return f"{self.service.host.name}{source}: {self.rhythm}"

    @property
    def remote_name(self) -> str:
        address = self.explanation.remote or "an unknown address"
        return f"{self.remote_host.name} ({address})" if self.remote_host else address

    @property
    def log_name(self) -> str:
        host, program = self.service.host.name, "kubelet" if self.by_kubelet else self.service.program
        return f"{host}'s log" if program == "etcd" else f"{program}'s log on {host}"

    @property
    def quote(self) -> str:
        """Go puts the root cause last."""
        text = telling_text(self.explanation.line).replace("\\", "").partition(", ServerName ")[0]
        if self.by_kubelet:
            named = _KUBELET_WORDS.search(text)
            text = named[0] if named else text
        for lead in ("x509: ", "tls: ", '(error "', "connect: ", "desc = "):
            if lead in text:
                text = text.rpartition(lead)[2]
                break
        text = text.partition(": current time")[0].replace('"', "").strip()
        text = text.rstrip(")") if text.count(")") > text.count("(") else text
        return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE].rpartition(' ')[0]} ..."


def streams(model: Model, service: Service) -> list[Stream]:
    found: dict[object, Stream] = {}
    horizon = _read_at(service.host) - _HORIZON
    started = service.process.started if service.process else horizon
    changed: dict[Host | None, float] = {}
    # kubelet outlives the containers that it kills.
    for by_kubelet, lines, since in ((False, service.log, started), (True, kubelet_log(service), horizon)):
        for time, explanation in _explained(lines, service.host.now, max(since, horizon)):
            remote = _holder(model, service.host, explanation.remote)
            if remote not in changed:
                changed[remote] = _last_change(service.host, remote)
            if explanation.causes and time > changed[remote]:
                key = (by_kubelet, explanation.pattern, explanation.remote, explanation.listener)
                found.setdefault(key, Stream(service, explanation, remote, by_kubelet)).times.append(time)
    for stream in found.values():
        stream.times.sort()
    return sorted(found.values(), key=lambda stream: -stream.count)


@lru_cache(maxsize=64)
def _explained(lines: tuple[str, ...], now: datetime, since: float) -> Sequence[tuple[float, Explanation]]:
    """Newest first. Most of a healthy log is old or mere information, and is never parsed."""
    found = []
    for line in reversed(lines):
        if '{"level":"info"' in line:
            continue
        explanation = explain(line, now)
        if moment := explanation.line.time:
            if moment.timestamp() < since:
                break
            found.append((moment.timestamp(), explanation))
    return found


def _read_at(host: Host) -> float:
    return float(host.inspected.get("time") or host.now.timestamp())


def _holder(model: Model, here: Host, address: str | None) -> Host | None:
    if address and (ip_address(address).is_loopback or address in here.addresses):
        return here
    return next((host for host in model.hosts.values() if address in host.addresses), None)


def _last_change(here: Host, remote: Host | None) -> float:
    """When either end last changed in a way that may have been the fix."""
    moments = list(_file_times(here))
    if remote:
        skew = (here.now - remote.now).total_seconds()
        theirs = [*_file_times(remote), *(process["started"] for process in remote.found["processes"])]
        moments += [moment + (skew if abs(skew) > _SKEWED else 0) for moment in theirs]
    return max(moments, default=0) + _SETTLING


def _file_times(host: Host) -> Iterator[float]:
    return (file.modified for file in host.files.values() if file.modified and file.modified <= _read_at(host))
