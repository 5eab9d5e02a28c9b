"""A member that is ended again and again. Between two ends it looks healthy."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from statistics import median

from ....common.finding_kinds import Kind, Severity
from ....common.json_type import Json
from ....common.wording import counted, duration_text
from ....discovery.ends.pod import pod_ends
from ....discovery.ends.types import By, End
from ....discovery.ends.unit import unit_ends
from ....discovery.running import age
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.services import Member, State
from ....model.unit_host import unit_state
from ... import capabilities
from ...findings import Finding, Fix, advice
from ...registry import check
from .killers import blame, has_time_limit, job_behind
from .members import last_said, start

KILLED = Kind(
    "member.keeps_restarting",
    symptom="A member is ended again and again, and looks healthy in between.",
    cause="The OOM killer, a signal, a time limit of its unit, a timer or cron job, kubelet's probe, a "
    "sandbox that dies, or its own panics. The finding says which.",
    fix="Stop what ends it. The finding goes once a file of the member has changed, or the ends have clearly ceased.",
    errors=("code=killed, status=9/KILL", "Pod sandbox changed", "received signal; shutting down"),
)
_FEWEST = 3
# Nobody does these on purpose, so the second is no accident.
_NEVER_MEANT = (By.MEMORY, By.START_TIMEOUT, By.TIME_LIMIT, By.PROBE)
# kubelet, too, forgets a container's restarts once it has run this long.
_CALM = 600
_HOUR = 3600
# A person restarts a member a few times in a row, or now and then. A machine keeps time, or does not tire.
_SHORTEST_RHYTHM = 15
_TIRELESS = 8
# How long a member that has just been restarted may take to find its leader.
_STARTING = 30


@check
def killed_members(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        history, ends = _history(member), _ends(member)
        # A member that is down is so because of its last end.
        for by in dict.fromkeys(end.by for end in (ends[::-1] if member.process else ends[-1:])):
            alike = [end for end in ends if end.by is by]
            if _can_explain(member, alike[-1]) and (series := _series(member, alike, history)):
                yield _finding(member, series, history["jobs"])
                break


def _now(member: Member) -> float:
    return float(member.host.inspected["time"])


def _history(member: Member) -> Json:
    history: Json = (member.host.inspected.get("vitals", {}).get(member.key) or {}).get("history", {})
    return history


def _ends(member: Member) -> list[End]:
    if not (history := _history(member)):
        return []
    if "starts" in history:
        return pod_ends(history, _now(member))
    return unit_ends(history["systemd"], history["kernel"], unit_state(member).get("Type") == "notify")


def _can_explain(member: Member, last: End) -> bool:
    by = last.by
    if by is By.START_TIMEOUT:
        # Without a quorum every start times out, and that ends when the quorum is back.
        return member.is_up and unit_state(member).get("ActiveState") == "activating"
    if by is By.TERM:
        # A member that has been removed exits just as cleanly.
        return member.is_up or bool(last_said(member, "signal; shutting down", "signal, shutting down"))
    if by is By.TIME_LIMIT:
        return has_time_limit(member, last)
    # The finding that a member is down has a crash's own words.
    return by is not By.FAILED_START and not (by is By.CRASH and member.state is State.CRASHED)


def _series(member: Member, ends: Sequence[End], history: Json) -> Sequence[End]:
    """Those of these ends, which are all of one kind, that make a fault of the present."""
    by, now = ends[0].by, _now(member)
    job = job_behind(ends, history["jobs"])
    if job and job["kind"] == "timer" and not job["active"]:
        return []
    # A timer that renews a certificate and restarts etcd is to blame in spite of the changed file.
    if not (job and job["kind"] == "timer"):
        changed = max(_last_change(member, by), history.get("drop_ins_changed", 0))
        ends = [end for end in ends if end.time > changed]
    if len(ends) < (2 if by in _NEVER_MEANT else _FEWEST):
        return []
    gaps = [later.time - earlier.time for earlier, later in pairwise(ends)]
    silence = now - ends[-1].time
    if by not in (By.STOP, By.TERM):
        return ends if silence <= max(_CALM, 2 * median(gaps[-3:])) else []
    if job and job["kind"] == "timer":
        return ends
    if _keeps_time(gaps[-(_FEWEST - bool(job)) :], silence) and len(gaps) >= _FEWEST - bool(job):
        return ends
    recent = [end for end in ends if now - end.time <= _HOUR]
    fewest = _FEWEST if by is By.TERM else _FEWEST + 1 if member.pod else _TIRELESS
    return recent if len(recent) >= fewest and silence <= _CALM else []


def _keeps_time(gaps: Sequence[float], silence: float) -> bool:
    usual = median(gaps)
    slack = usual / 5 + 2
    return usual >= _SHORTEST_RHYTHM and all(abs(gap - usual) <= slack for gap in gaps) and silence <= usual + slack


def _last_change(member: Member, by: By) -> float:
    """When something last happened that may have been the fix."""
    times = [file.modified for file in member.host.files.values()]
    # A probe also fails for a fault of the whole cluster, which is mended elsewhere.
    for other in member.cluster.members if by is By.PROBE else ():
        times += [file.modified for file in other.host.files.values()]
        times += [run.get("began") for run in other.host.found["journal"].values()]
        if other.process and other is not member and not any(end.by is By.PROBE for end in _ends(other)):
            times.append(other.process.started)
    return max((time for time in times if time and time <= _now(member)), default=0)


def _finding(member: Member, ends: Sequence[End], jobs: Sequence[Json]) -> Finding:
    by, told = ends[0].by, blame(member, ends, jobs)
    times = ", ".join(f"{datetime.fromtimestamp(end.time, timezone.utc):%H:%M:%S}" for end in ends[-5:])
    span = duration_text(timedelta(seconds=_now(member) - ends[0].time))
    count = f"{counted(len(ends), 'time')} in {span}, the last at {times} UTC"
    return Finding(
        KILLED,
        Severity.WARNING,
        (member.host.name,),
        f"{member} {told.what}.",
        _fix(member, by, told.advice),
        (("ended", count), *told.evidence),
        breaks=capabilities.all_of(*_breaks(member)),
        needs=capabilities.all_of(capabilities.can_run(member), *(_probe_needs(member) if by is By.PROBE else ())),
    )


def _fix(member: Member, by: By, text: str) -> Fix:
    """systemd gives up after too many starts. Where the killer is outside, another start can work."""
    if member.state is State.CRASHED and member.unit and by in (By.KILL, By.TERM):
        again = start(member)
        return replace(again, text=f"{again.text} {text}")
    return advice(text)


def _breaks(member: Member) -> Iterator[Hashable]:
    if member.state is State.CRASHED:
        yield capabilities.starts(member)
    elif not member.is_up and (age(member) or 0) < _STARTING:
        yield from (capabilities.runs(member), capabilities.belongs(member))


def _probe_needs(member: Member) -> Iterator[Hashable]:
    yield from (capabilities.starts(member), capabilities.runs(member))
    yield from (capabilities.quorum(member.cluster), capabilities.takes_writes(member.cluster))
