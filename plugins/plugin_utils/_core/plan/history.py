"""What the hosts' journals say of earlier runs."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from ..common.json_type import Json
from ..diagnosis.diagnose import judge_model
from ..diagnosis.findings import Finding
from ..diagnosis.remedies import Restart, Start
from ..inventory.options import Options
from ..model.cluster import Model
from ..model.host import Host
from ..model.services import Service
from .types import Request

ROLLBACK = "rollback"
# Who changes a setting with the module has chosen not to restart yet.
MODULE = "module"
UNFINISHED = "unfinished"
_REPAIR = "repair"
_STAMP = "%Y%m%d-%H%M%S"
_RESUME_WITHIN = timedelta(days=1)
# The options that say what a run is to change. A cluster has one rotation at a time, so no option tells two apart.
_INTENT = {
    _REPAIR: ("only", "allow", "etcd_settings", "apiserver_settings", "probe_style", "metrics_port"),
    "renew_certs": ("renew_days", "renew_all", "renew_sans", "renew_keys", "cert_days"),
    "rotate_ca": (),
    ROLLBACK: ("run",),
}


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


def journal_header(hosts: Collection[str], options: Options) -> Json:
    """What each host's journal says of the run as a whole."""
    return {"hosts": list(hosts), "intent": _intent(options)}


def _intent(options: Options) -> Json:
    """A digest of each option that was given, since a setting's value may be a secret."""
    given = {name: getattr(options, name) for names in _INTENT.values() for name in names}
    return {name: _digest(value) for name, value in given.items() if value != getattr(Options, name)}


def _digest(value: object) -> str:
    if isinstance(value, dict):
        value = tuple((str(name), str(each)) for name, each in value.items())
    text = json.dumps(sorted(value) if isinstance(value, tuple) else value)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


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
    """Evidence of the first release has no time but that of the id, and needs no other."""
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


def run_to_resume(model: Model, command: str, now: datetime, options: Options) -> str | None:
    """A run that was cut short goes on under its own id, so that one rollback undoes all of it."""
    last = next(reversed(past_runs(model)), None)
    if last is None or last.finished or last.command != command or not _is_recent(last, now):
        return None
    # A new journal in the place of a lost one would hide the loss.
    if last.damaged or last.lost_on(model):
        return None
    return last.id if _has_same_intent(last, options) or _only_finishes(last, model, options) else None


def _is_recent(run: PastRun, now: datetime) -> bool:
    ages = [host.now.timestamp() - each["began"] for host, each in run.summaries.items() if "began" in each]
    return min(ages) < _RESUME_WITHIN.total_seconds() if ages else run.id > run_id(now - _RESUME_WITHIN)


def _has_same_intent(run: PastRun, options: Options) -> bool:
    ours, theirs = _intent(options), run.intent
    return all(theirs is not None and theirs.get(name) == ours.get(name) for name in _INTENT.get(run.command, ours))


def _only_finishes(run: PastRun, model: Model, options: Options) -> bool:
    """Whether this is a bare repair, which would take on nothing but what that run has left half done."""
    # That module imports this one.
    from .requests.repair import is_chosen

    if run.command != _REPAIR or _intent(options).keys() & set(_INTENT[_REPAIR]):
        return False
    findings = judge_model(model, options).findings
    return all(_is_left_by(run, finding) for finding in findings if is_chosen(finding, options))


def _is_left_by(run: PastRun, finding: Finding) -> bool:
    only_starts = all(isinstance(remedy, Start | Restart) for remedy in finding.fix.remedies)
    return finding.id in run.findings or (only_starts and set(finding.hosts) <= {host.name for host in run.hosts})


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
            each for each in unloaded_changes(service, commands) if not only or set(only) & set(each["findings"])
        ]
        if changes:
            paths = ", ".join(dict.fromkeys(change["path"] for change in changes))
            summary = f"An earlier run changed {paths}, and ended before it had restarted {service.program}."
            yield Request(UNFINISHED, summary, (Restart(service),))
