"""Install, run and remove the systemd timer that saves backups with no controller."""

import base64
import contextlib
import json
import os
import sys

from ...errors import StepFailed
from ...protocol import RemoveBackupTimer, RepointBackupTimer, SetBackupTimer, to_json
from ...system.commands import run
from .. import atomic
from ..context import Context
from . import timer_state
from .saving import Outcome
from .timer_state import SERVICE, TIMER, own_path

_HEADER = "# raftmend.etcd.backup wrote this file. To remove it, run that with raftmend_backup_schedule=never.\n"
_SERVICE_TEXT = """[Unit]
Description=Save a verified backup of etcd
After=network-online.target remote-fs.target

[Service]
Type=oneshot
ExecStart="{python}" -I {program}
SyslogIdentifier=raftmend-backup
Nice=10
UMask=0077
"""
_TIMER_TEXT = """[Unit]
Description=Save verified backups of etcd

[Timer]
OnCalendar={schedule}
AccuracySec=1s
Persistent=true

[Install]
WantedBy=timers.target
"""
# systemd notes there when the timer last ran.
_STAMP = "/var/lib/systemd/timers/stamp-" + TIMER
# Each part of a backup has a limit of its own. This one only keeps a step from waiting for ever.
_MOST_SECONDS = 86400


def install(context: Context, instruction: SetBackupTimer) -> None:
    _check_systemd()
    schedule, job = instruction.schedule, instruction.job
    due = timer_state.next_time(schedule)
    settings = {"login": context.login, "timeout": context.timeout, "restart_timeout": context.restart_timeout}
    stored = json.dumps(dict(settings, job=to_json(job), schedule=schedule), indent=1, sort_keys=True)
    service = _SERVICE_TEXT.format(python=sys.executable.replace("%", "%%"), program=own_path("program.zip"))
    wanted = [
        (own_path("program.zip"), base64.b64decode(instruction.program), 0o600),
        (own_path("job.json"), stored.encode(), 0o600),
        (_unit_path(SERVICE), (_HEADER + service).encode(), 0o644),
        (_unit_path(TIMER), (_HEADER + _TIMER_TEXT.format(schedule=schedule)).encode(), 0o644),
    ]
    differing = [(path, data, mode) for path, data, mode in wanted if atomic.read(path) != data]
    state = timer_state.overview()
    if not differing and state.get("is_active") and state.get("is_enabled"):
        context.notes.append("the timer is as wanted already")
        return
    context.changed = True
    timer_state.update(schedule=schedule, seconds=job.seconds, due=due)
    owner = {"uid": os.geteuid(), "gid": os.getegid(), "xattrs": {}}
    atomic.replace_all([atomic.Replacement(path, data, dict(owner, mode=mode)) for path, data, mode in differing])
    _systemctl("daemon-reload")
    _systemctl("enable", TIMER)
    _systemctl("restart", TIMER)


def remove(context: Context, _instruction: RemoveBackupTimer) -> None:
    """The backups stay. The timer's file goes last, so that a removal that was cut short is planned again."""
    if os.path.lexists(_unit_path(TIMER)):
        _systemctl("disable", "--now", TIMER)
    for verb in ("stop", "reset-failed"):
        run(["systemctl", verb, SERVICE], timeout=120)
    for path in [_STAMP, *map(own_path, ("job.json", "program.zip", "state.json")), *map(_unit_path, (SERVICE, TIMER))]:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
            context.changed = True
    _systemctl("daemon-reload")


def repoint(context: Context, instruction: RepointBackupTimer) -> None:
    """The job holds the operator's secrets, so it is changed here, and stays out of the journal."""
    target, path = instruction.target, own_path("job.json")
    try:
        stored = json.loads((atomic.read(path) or b"").decode())
        members = [member for member in stored["job"]["members"] if member["cluster_id"] == target.cluster_id]
    except (ValueError, KeyError, TypeError):
        context.notes.append(f"{path} is missing or damaged; set raftmend_backup_schedule again")
        return
    for member in members:
        member["access"] = dict(target.after.access, etcdctl=[])
        others = (entry for entry in target.stored_members if entry["id"] != target.member_id)
        member["voters"] = [entry for entry in others if not entry["is_learner"]]
    atomic.write_private(path, json.dumps(stored, indent=1, sort_keys=True).encode())


def run_service() -> Outcome:
    earlier = timer_state.read_or_begin().get("last")
    answer = run(["systemctl", "start", SERVICE], timeout=_MOST_SECONDS)
    last = timer_state.read_or_begin().get("last")
    if not last or last == earlier:
        said = answer.error.partition("\n")[0] or "It gave no reason."
        return Outcome([], [], [f"{SERVICE} left no result. {said} Its log: journalctl -u {SERVICE}"])
    return Outcome(last["paths"], last["notes"], last["failures"])


def _check_systemd() -> None:
    if not os.path.isdir("/run/systemd/system"):
        raise StepFailed("raftmend_backup_schedule needs systemd, which does not run here.")


def _unit_path(name: str) -> str:
    return os.path.join(timer_state.UNITS, name)


def _systemctl(*words: str) -> None:
    answer = run(["systemctl", *words], timeout=120)
    if not answer.ok:
        raise StepFailed("`systemctl {}` failed: {}".format(" ".join(words), answer.error.partition("\n")[0]))
