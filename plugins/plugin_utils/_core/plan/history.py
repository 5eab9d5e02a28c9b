"""What the hosts' journals say of earlier runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from ..common.json_type import Json
from ..diagnosis.remedies import Restart
from ..model.cluster import Model
from ..model.host import Host
from ..model.services import Service
from .types import Request

ROLLBACK = "rollback"
# The command of a module's run. Its user has chosen not to restart yet.
MODULE = "module"
UNFINISHED = "unfinished"
_STAMP = "%Y%m%d-%H%M%S"


@dataclass
class PastRun:
    id: str
    # What each host that was read says of it.
    summaries: dict[Host, Json] = field(default_factory=dict)

    def _told(self, key: str) -> list[Json]:
        return [summary for summary in self.summaries.values() if key in summary]

    @property
    def command(self) -> str:
        return next((summary["command"] for summary in self._told("command")), "")

    @property
    def finished(self) -> bool:
        return any(summary["finished"] for summary in self._told("finished"))

    @property
    def intent(self) -> Json | None:
        """The first release did not note it."""
        return next((summary["intent"] for summary in self._told("intent")), None)

    @property
    def irreversible_phase(self) -> str | None:
        """The name of a phase that it began, and that cannot be undone."""
        return next((summary["irreversible_phase"] for summary in self._told("irreversible_phase")), None)

    @property
    def participants(self) -> list[str]:
        """The hosts on which it began a step, as its inventory named them. The first release did not note them."""
        return sorted({name for summary in self._told("hosts") for name in summary["hosts"]})

    @property
    def findings(self) -> set[str]:
        return {finding for summary in self._told("findings") for finding in summary["findings"]}

    @property
    def hosts(self) -> list[Host]:
        """Where it made a change."""
        return [host for host, summary in self.summaries.items() if summary.get("changes")]

    @property
    def damaged(self) -> dict[Host, str]:
        """Why a host cannot read its journal."""
        return {host: summary["error"] for host, summary in self.summaries.items() if "error" in summary}

    def lost_on(self, model: Model) -> list[Host]:
        """The hosts that took part, were read, and have no journal of it."""
        hosts = (model.hosts[name] for name in self.participants if name in model.hosts)
        return [host for host in hosts if host not in self.summaries]

    def __str__(self) -> str:
        return f"{self.id} ({self.command})" if self.command else self.id


def run_id(now: datetime) -> str:
    return f"{now.astimezone(timezone.utc).strftime(_STAMP)}-{now.microsecond * 65536 // 1_000_000:04x}"


def _journals(host: Host) -> dict[str, Json]:
    return dict(host.found.get("journal") or {})


def past_runs(model: Model) -> list[PastRun]:
    """Every run that reached a step, the oldest first."""
    runs: dict[str, PastRun] = {}
    for host in model.hosts.values():
        for name, summary in _journals(host).items():
            runs.setdefault(name, PastRun(name)).summaries[host] = summary
    return [runs[name] for name in _in_order(model, sorted(runs.values(), key=lambda run: (_began(run), run.id)))]


def _began(run: PastRun) -> float:
    """When the run began. Evidence of the first release has no such time, and is ordered by the id."""
    return min(float(summary.get("began", 0)) for summary in run.summaries.values())


def _in_order(model: Model, by_clock: list[PastRun]) -> list[str]:
    """A host knows which of its runs came first. Only between runs that share no host do the hosts' clocks decide."""
    names = [run.id for run in by_clock]
    earlier: dict[str, set[str]] = defaultdict(set)
    for host in model.hosts.values():
        own = sorted((each.get("began", 0), name) for name, each in _journals(host).items() if "error" not in each)
        for (_unused, first), (_unused, second) in pairwise(own):
            earlier[second].add(first)
    sorter = TopologicalSorter({name: earlier[name] for name in names})
    try:
        sorter.prepare()
    except CycleError:
        # Runs of the modules can overlap.
        return names
    ordered: list[str] = []
    ready: list[str] = []
    while sorter.is_active():
        ready = sorted([*ready, *sorter.get_ready()], key=names.index)
        ordered.append(ready.pop(0))
        sorter.done(ordered[-1])
    return ordered


def unloaded_changes(service: Service, commands: Collection[str] | None = None) -> list[Json]:
    """Our own changes that the running process started too early to see."""
    return [
        change
        for summary in _journals(service.host).values()
        if (summary.get("command") != MODULE if commands is None else summary.get("command") in commands)
        for change in summary.get("unread", ())
        if service.key in change["services"]
    ]


def unfinished_restarts(
    model: Model, only: Collection[str] = (), commands: Collection[str] | None = None
) -> Iterator[Request]:
    for service in model.services:
        changes = [
            change for change in unloaded_changes(service, commands) if not only or set(only) & set(change["findings"])
        ]
        if changes:
            paths = ", ".join(dict.fromkeys(change["path"] for change in changes))
            summary = f"An earlier run changed {paths}, and ended before it had restarted {service.program}."
            yield Request(UNFINISHED, summary, (Restart(service),))
