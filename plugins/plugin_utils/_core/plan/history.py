"""What the hosts' journals say of earlier runs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from ..model.cluster import Model
from ..model.host import Host, Json
from ..model.services import Service
from ..options import Options
from ..remedies import Restart
from .types import Request

ROLLBACK = "rollback"
# Who changes a setting with the module has chosen not to restart yet.
MODULE = "module"
UNFINISHED = "unfinished"
_STAMP = "%Y%m%d-%H%M%S"
_RESUME_WITHIN = timedelta(days=1)


@dataclass
class PastRun:
    id: str
    command: str = ""
    finished: bool = False
    # Some host cannot read its journal, and so could not add to it.
    damaged: bool = False
    # Where it left a change, or a journal that cannot be read.
    hosts: list[Host] = field(default_factory=list)


def run_id(now: datetime) -> str:
    """Ids sort by time."""
    return f"{now.astimezone(timezone.utc).strftime(_STAMP)}-{now.microsecond * 65536 // 1_000_000:04x}"


def journal_header(hosts: Collection[str], _options: Options) -> Json:
    """What each host's journal says of the run as a whole."""
    return {"hosts": list(hosts)}


def _journals(host: Host) -> dict[str, Json]:
    return dict(host.found.get("journal") or {})


def past_runs(model: Model) -> list[PastRun]:
    """Those that changed something, the oldest first."""
    runs: dict[str, PastRun] = {}
    for host in model.hosts.values():
        for name, summary in _journals(host).items():
            run = runs.setdefault(name, PastRun(name))
            run.command = summary.get("command", run.command)
            run.finished |= bool(summary.get("finished"))
            run.damaged |= "error" in summary
            if summary.get("changes") or "error" in summary:
                run.hosts.append(host)
    return [run for _unused, run in sorted(runs.items()) if run.hosts]


def run_to_resume(model: Model, command: str, now: datetime, _options: Options) -> str | None:
    """A run that was cut short goes on under its own id, so that one rollback undoes all of it."""
    last = next(reversed(past_runs(model)), None)
    if last is None or last.finished or last.damaged:
        return None
    return last.id if last.command == command and last.id > run_id(now - _RESUME_WITHIN) else None


def unread_changes(service: Service, commands: Collection[str] | None = None) -> list[Json]:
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
        changes = [each for each in unread_changes(service, commands) if not only or set(only) & set(each["findings"])]
        if changes:
            paths = ", ".join(dict.fromkeys(change["path"] for change in changes))
            summary = f"An earlier run changed {paths}, and ended before it had restarted {service.program}."
            yield Request(UNFINISHED, summary, (Restart(service),))
