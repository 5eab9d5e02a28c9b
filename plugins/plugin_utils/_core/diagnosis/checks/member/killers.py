"""Who ends a member again and again, and what to do about it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import NamedTuple

from ....common.json_type import Json
from ....common.steps import WITH_KUBECTL, on_host
from ....discovery.ends.types import By, End, dying_words
from ....model.services import Member
from ....model.unit_host import unit_state
from ..host.links import override, steps_on, systemctl

# A job and the end that it brings about are at most this far apart.
_SAME_RUN = 15
_NO_LIMIT = 1 << 62
_JOBS = {
    "timer": "the timer {0}",
    "unit": "the unit {0}",
    "cron": "the cron job in {0}",
    "process": "a script that runs as process {0}",
}
_WHO = ("look at the timers, at the crontabs, and at who has used sudo", "systemctl list-timers; journalctl -t sudo")


class Blame(NamedTuple):
    # The rest of a sentence that begins with the member.
    what: str
    advice: str
    evidence: tuple[tuple[str, str], ...] = ()


def job_behind(ends: Sequence[End], jobs: Sequence[Json]) -> Json | None:
    """A timer whose job ran at the last ends. Other jobs keep no record, so any that is able to is a suspect."""
    by = ends[-1].by
    does = {By.KILL: ("kill",), By.TERM: ("kill",), By.STOP: ("stop",), By.SANDBOX: ("stop",)}.get(by, ())
    able = [job for job in jobs if job["does"] in does]
    timers = (job for job in able if "runs" in job and all(_ran_at(job, end) for end in ends[-3:]))
    return next(timers, None) or next((job for job in able if "runs" not in job), None)


def _ran_at(job: Json, end: End) -> bool:
    return any(abs(run - end.time) <= _SAME_RUN for run in job["runs"])


def blame(member: Member, ends: Sequence[End], jobs: Sequence[Json]) -> Blame:
    last = ends[-1]
    if job := job_behind(ends, jobs):
        told = _job(member, last, job)
    else:
        told = {
            By.MEMORY: _memory,
            By.START_TIMEOUT: _start_timeout,
            By.TIME_LIMIT: _time_limit,
            By.PROBE: _probe,
            By.SANDBOX: _sandbox,
            By.KILL: _signal,
            By.TERM: _signal,
            By.STOP: _stop,
            By.CRASH: _crash,
        }[last.by](member, last)
    return told._replace(evidence=told.evidence or ((("log", last.said),) if last.said else ()))


def _signal_of(end: End) -> str:
    return "SIGTERM" if end.by is By.TERM else end.signal


def _job(member: Member, end: End, job: Json) -> Blame:
    name, step = _JOBS[job["kind"]].format(job["place"]), _ending_the_job(member.host.name, job)
    how = f"killed with {_signal_of(end)}" if job["does"] == "kill" else "restarted"
    return Blame(f"keeps being {how}{' by' if job['kind'] == 'timer' else ', most likely by'} {name}", step)


def _ending_the_job(host: str, job: Json) -> str:
    place = shlex.quote(job["place"])
    disable = f"systemctl disable --now {place}"
    if job["kind"] == "timer":
        return on_host(host, ("take etcd out of the job, or else turn the timer off", disable))
    if job["kind"] == "unit":
        return on_host(host, ("read that unit", f"systemctl cat {place}"), ("turn it off, if it is to blame", disable))
    if job["kind"] == "process":
        return on_host(host, ("look at it", f"ps -fp {place}"), ("end it, if it is to blame", f"kill {place}"))
    return f"Take the job out of {job['place']}, or take etcd out of the job."


def _memory(member: Member, end: End) -> Blame:
    host, state = member.host.name, unit_state(member)
    limits = (state.get(name, "") for name in ("MemoryMax", "MemoryLimit"))
    limit = next((int(text) for text in limits if text.isdecimal() and int(text) < _NO_LIMIT), None)
    size = f" Its database has {member.storage.db_bytes >> 20} MiB." if member.storage.db_bytes else ""
    if "oomd" in end.said:
        look = on_host(host, ("see why", "oomctl"))
        step = f"{look} Give the host more memory, or set ManagedOOMPreference=omit.{size}"
        return Blame("keeps being killed by systemd-oomd, because the host is short of memory", step)
    if limit and member.unit and not end.said.startswith("Out of memory"):
        lift = f"systemctl set-property {shlex.quote(member.unit)} MemoryMax=infinity"
        step = on_host(host, ("set a higher limit, or take the limit away", lift))
        return Blame(
            f"keeps being killed by the OOM killer, at its unit's memory limit of {limit >> 20} MiB", step + size
        )
    if "cgroup" in end.said:
        where = f"resources.limits.memory in {member.manifest}" if member.pod else "the limit of its container or slice"
        return Blame("keeps being killed by the OOM killer, at its memory limit", f"Raise or remove {where}.{size}")
    look = on_host(host, ("see what uses the memory", "ps -eo rss,comm --sort=-rss | head"))
    step = f"{look} Add memory, or raise any limit on etcd."
    return Blame("keeps being killed by the OOM killer, because memory runs out", step + size)


def _start_timeout(member: Member, _end: End) -> Blame:
    unit = shlex.quote(member.unit or "")
    return Blame(
        "keeps being killed by systemd's start timeout: it serves, but systemd never learns that it has started",
        steps_on(
            member,
            ("find the file that sets Type=, and make that Type=simple", f"systemctl cat {unit}"),
            ("restart it", f"systemctl daemon-reload && systemctl restart {unit}"),
        ),
    )


def _is_watchdog(end: End) -> bool:
    return "watchdog" in end.said.lower()


def has_time_limit(member: Member, end: End) -> bool:
    """Whether its unit still has the limit that brought this end about."""
    limit = unit_state(member).get("WatchdogUSec" if _is_watchdog(end) else "RuntimeMaxUSec", "0")
    return limit not in ("0", "infinity")


def _time_limit(member: Member, end: End) -> Blame:
    if _is_watchdog(end):
        cause, lifted = "WatchdogSec=, and etcd sends no sign of life", "WatchdogSec=0"
    else:
        cause, lifted = f"RuntimeMaxSec={unit_state(member)['RuntimeMaxUSec']}", "RuntimeMaxSec=infinity"
    restart = "restart it, while the other members are up", systemctl("restart --no-block", member)
    steps = steps_on(member, override(member, "take the limit out", lifted), restart)
    return Blame(f"keeps being ended by systemd, because its unit has {cause}", steps)


def _probe(member: Member, _end: End) -> Blame:
    events = on_host(
        WITH_KUBECTL, ("see what the probe got", "kubectl get events -A --field-selector reason=Unhealthy")
    )
    load = on_host(member.host.name, ("see whether the disk or the CPU makes etcd answer late", "vmstat 1 5"))
    return Blame(
        "keeps being killed by kubelet, because it fails its liveness or startup probe",
        f"{events} {load} "
        f"If so, relieve the host, or raise the probe's timeoutSeconds and failureThreshold in {member.manifest}.",
    )


def _sandbox(member: Member, _end: End) -> Blame:
    return Blame(
        "keeps being restarted by kubelet, because its pod's sandbox dies and is made anew",
        "Check that kubelet's cgroupDriver and the runtime's cgroup driver are the same. "
        + on_host(
            member.host.name, ("look for what ends the pause container", "journalctl -u containerd -u crio -u kubelet")
        ),
    )


def _signal(member: Member, end: End) -> Blame:
    signal = _signal_of(end)
    if "on client request" in end.said:
        step = f"Find who does that. {on_host(member.host.name, _WHO)}"
        return Blame(f"keeps being killed with {signal}, by somebody who has systemctl kill it", step)
    return Blame(
        f"keeps being killed with {signal}, by another process or a person",
        steps_on(
            member,
            ("have the kernel note who sends signals", "auditctl -a always,exit -F arch=b64 -S kill -k etcd-kill"),
            ("read those notes after the next kill", "ausearch -i -k etcd-kill"),
        )
        + " Look also for earlyoom and for a security agent.",
    )


def _stop(member: Member, _end: End) -> Blame:
    if member.pod:
        return Blame(
            "keeps being stopped through the container runtime, by a job or a person",
            f"Find who stops it. {on_host(member.host.name, _WHO)}",
        )
    return Blame(
        "keeps being restarted through systemd, by a job or by a unit that it depends on",
        on_host(
            member.host.name,
            ("see whether one of these units restarts", systemctl("show -p Requires,BindsTo,PartOf", member)),
            ("look at the timers, at the crontabs, and at your configuration management", "systemctl list-timers"),
        ),
    )


def _crash(member: Member, end: End) -> Blame:
    said = end.said if member.pod else dying_words(member.log) or end.said
    until = f"{datetime.fromtimestamp(end.time + 1, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"
    if pod := member.pod:
        read = shlex.join(["kubectl", "-n", pod.namespace, "logs", "--previous", f"{pod.name}-{member.host.hostname}"])
    else:
        read = shlex.join(["journalctl", "-u", member.unit or "", "--until", until, "-n", "200"])
    step = on_host(WITH_KUBECTL if pod else member.host.name, ("read its last log lines", read))
    return Blame(
        "keeps crashing by itself after it has served for a while",
        f"{step} For a panic, move to the newest patch release of etcd.",
        (("log", said),) if said else (),
    )
