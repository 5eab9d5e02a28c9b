"""Whether backups are scheduled, and whether they are being made."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from ....common.finding_kinds import Kind, Severity
from ....common.json_type import Json
from ....common.playbook_command import playbook_step
from ....common.steps import Step, numbered
from ....common.wording import duration_text
from ....discovery.installers.known import INSTALLERS
from ....inventory.options import Options
from ....model.backup_timer import timer_of
from ....model.cluster import Gap, Model
from ....model.host import Host
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check

UNSCHEDULED = Kind(
    "storage.backup_unscheduled",
    symptom="After a loss of data there may be no snapshot to restore, or only an old one.",
    cause="No host of the cluster has the timer of raftmend.etcd. Backups that other tools make are not seen.",
    fix="Run raftmend.etcd.backup with `-e raftmend_backup_schedule=daily`. If another tool makes backups, waive this.",
)
FAILING = Kind(
    "storage.backup_failing",
    symptom="The timer runs, and the newest backup is older than the schedule promises, or was not sent on.",
    cause="The last run failed: no member was sound, the disk is full, or `raftmend_backup_command` failed.",
    fix="Mend what the finding names, and start `raftmend-backup.service`.",
)
OVERDUE = Kind(
    "storage.backup_overdue",
    symptom="A backup that the schedule promises does not exist.",
    cause="The timer is stopped or disabled, a run hangs, or somebody has removed the newest backup.",
    fix="Enable and start `raftmend-backup.timer`, and start `raftmend-backup.service` to make up for it.",
)
_SERVICE, _TIMER = "raftmend-backup.service", "raftmend-backup.timer"
_AGAIN = "Run raftmend.etcd.backup with raftmend_backup_schedule again, which writes the timer's files anew."


def _scheduling(model: Model) -> str:
    step = playbook_step("set up a daily backup", "backup", model.invocation, "raftmend_backup_schedule=daily")
    return f"If another tool makes backups, waive this. {step}"


@check
def backup_schedule(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for cluster in model.clusters:
        hosts = list(dict.fromkeys(member.host for member in cluster.members))
        # k3s, RKE2 and kops schedule snapshots by themselves. A host that was not read may have the timer.
        is_ours = all(INSTALLERS[member.installer].repairs for member in cluster.members)
        is_whole = len(cluster.members) >= cluster.size
        if is_ours and is_whole and all(timer_of(host).get("installed") is False for host in hosts):
            summary = "raftmend.etcd has no schedule of backups here."
            yield Finding(
                UNSCHEDULED, Severity.INFO, tuple(host.name for host in hosts), summary, advice(_scheduling(model))
            )
    for host in model.hosts.values():
        timer = timer_of(host)
        if "error" in timer:
            yield Gap("the backup timer", (host.name,), timer["error"])
        elif timer.get("installed") and (finding := _failing(host, timer, model) or _overdue(host, timer)):
            yield finding


def _failing(host: Host, timer: Json, model: Model) -> Finding | None:
    if "damaged" in timer:
        summary = f"The result of the scheduled backups is unknown: {timer['damaged']}"
        return Finding(FAILING, Severity.WARNING, (host.name,), summary, advice(_AGAIN))
    last = timer.get("last") or {}
    steps = [Step(host.name, "when that is mended, save a backup", f"systemctl start {_SERVICE}")]
    if last.get("failures"):
        summary = f"The last scheduled backup has failed. {' '.join(last['failures'])}"
    elif timer.get("service_result") not in ("success", None):
        # It was killed, could not start, or had no room to note its result.
        summary = (
            f"The last scheduled backup has failed: systemd gives {_SERVICE} the result {timer['service_result']}."
        )
        steps.insert(0, Step(host.name, "read why", f"journalctl -u {_SERVICE} -n 20 --no-pager"))
    else:
        return None
    # Only a backup that found no member to ask is explained by an outage.
    clusters = [member.cluster for member in model.members if member.host is host and "No member gave" in summary]
    return Finding(
        FAILING,
        Severity.WARNING,
        (host.name,),
        summary,
        advice(numbered(steps)),
        _evidence(host, timer),
        needs=capabilities.all_of(*map(capabilities.quorum, clusters)),
    )


def _overdue(host: Host, timer: Json) -> Finding | None:
    late = host.now.timestamp() - (timer.get("due") or float("inf"))
    start = Step(host.name, "save a backup now", f"systemctl start {_SERVICE}")
    if not (timer["is_active"] and timer["is_enabled"]):
        state = "is disabled, and will not run after a reboot" if timer["is_active"] else "is stopped"
        summary = f"Scheduled backups cannot be relied on: {_TIMER} {state}."
        steps = [Step(host.name, "start the timer", f"systemctl enable --now {_TIMER}"), start]
    elif late > timer.get("seconds", 0):
        summary = f"A scheduled backup is overdue by {duration_text(timedelta(seconds=late))}."
        steps = [Step(host.name, "end a run that hangs, and save a backup", f"systemctl restart {_SERVICE}")]
    elif timer["missing"]:
        summary, steps = f"The newest scheduled backup is gone: {timer['missing'][0]}.", [start]
    else:
        return None
    return Finding(OVERDUE, Severity.WARNING, (host.name,), summary, advice(numbered(steps)), _evidence(host, timer))


def _evidence(host: Host, timer: Json) -> tuple[tuple[str, str], ...]:
    good = timer.get("good")
    age = good and duration_text(host.now - datetime.fromtimestamp(good["time"], timezone.utc))
    return (
        ("schedule", str(timer.get("schedule"))),
        (host.name, f"last succeeded {age} ago" if good else "has not succeeded yet"),
    )
