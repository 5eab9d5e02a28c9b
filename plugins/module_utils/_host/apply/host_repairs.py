"""Mend what keeps a service from running on its host: a unit's state, the rights on its data, a stray etcd."""

import contextlib
import glob
import os
import pwd
import signal
import stat
from typing import Iterator, Sequence

from ..errors import StepFailed
from ..protocol import ChangeUnit, EndProcess, FileChange, GiveDirectories, Target
from ..system import pids
from ..system.commands import run
from ..system.processes import describe_process
from ..system.units import show
from . import changes, gates, launchers, start
from .context import Context

# A process's start is worked out from two clocks, so two readings differ a little.
_SAME_START_SECONDS = 2


def change_unit(context: Context, instruction: ChangeUnit) -> None:
    unit, action = instruction.unit, instruction.action
    _ask_start_rule(context, instruction.may_start)
    context.announce({action: unit})
    context.changed = True
    if action == "start":
        run(["systemctl", "daemon-reload"], timeout=60)
        run(["systemctl", "reset-failed", "--", unit], timeout=30)
    _systemctl(context, action, unit)
    if action == "unmask":
        _systemctl(context, action, unit, "--runtime")
    state = next(iter(show([unit])), {})
    if action == "enable" and state.get("UnitFileState") != "enabled":
        raise StepFailed(f"{unit} cannot be enabled. Add an [Install] section with WantedBy=multi-user.target to it.")
    if action == "start" and state.get("ActiveState") != "active":
        raise StepFailed(f"{unit} exits as it starts." + launchers.fatal_line({"unit": unit}))


def _systemctl(context: Context, action: str, unit: str, *options: str) -> None:
    answer = run(["systemctl", action, *options, "--", unit], timeout=max(60, context.restart_timeout))
    if not answer.ok:
        raise StepFailed(f"systemd could not {action} {unit}: {answer.error}" + launchers.fatal_line({"unit": unit}))


def _ask_start_rule(context: Context, targets: Sequence[Target]) -> None:
    """Each of these repairs lets a member start by itself."""
    for target in targets:
        is_running = bool(launchers.launcher_for(target).process())
        start.check_may_start(context, target, is_running=is_running, was_up=is_running and bool(target.pid))


def give_directories(context: Context, instruction: GiveDirectories) -> None:
    _ask_start_rule(context, [instruction.target])
    try:
        user = pwd.getpwuid(int(instruction.user)) if instruction.user.isdigit() else pwd.getpwnam(instruction.user)
        uid, gid = user.pw_uid, user.pw_gid
    except KeyError:
        if not instruction.user.isdigit():
            raise StepFailed(f"There is no user {instruction.user}.") from None
        # A container's user need not exist on the host.
        uid = gid = int(instruction.user)
    wanted = []
    for path in _data_paths(instruction.target):
        # A running member purges old files meanwhile.
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(path)
            mode = stat.S_IMODE(status.st_mode) | (0o700 if stat.S_ISDIR(status.st_mode) else 0o600)
            group = None if status.st_uid == uid else str(gid)
            wanted.append(FileChange(path, owner=str(uid), group=group, mode=mode))
    reasons = instruction.findings, instruction.critical
    changes.write(context, [change._replace(findings=reasons[0], critical=reasons[1]) for change in wanted])


def _data_paths(target: Target) -> Iterator[str]:
    """Only what is etcd's own. The data directory may hold other things, and a link inside may lead anywhere."""
    setup = target.after
    yield setup.data_dir
    for top in filter(None, (os.path.join(setup.data_dir, "member"), setup.wal_dir)):
        if top != setup.wal_dir and os.path.islink(top):
            raise StepFailed(f"{top} is a symlink. Change the owner of what it leads to by hand.")
        for directory, _unused, names in os.walk(top):
            yield directory
            files = (os.path.join(directory, name) for name in names)
            yield from (path for path in files if os.path.isfile(path) and not os.path.islink(path))


def end_process(context: Context, instruction: EndProcess) -> None:
    pid, process = instruction.pid, pids.identify(instruction.pid)
    found = describe_process(pid)
    if not found or abs(found["started"] - instruction.started) > _SAME_START_SECONDS:
        context.notes.append(f"process {pid} has ended by itself")
        return
    _check_is_not_the_member(pid, instruction.target)
    start.check_may_start(context, instruction.target)
    context.announce({"end": pid})
    context.changed = True
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)

    def check_ended() -> None:
        if pids.is_alive(process):
            raise StepFailed(
                f"Process {pid} was asked to end, and still runs. On that host, force it: `kill -KILL {pid}`"
            )

    gates.retry_until(check_ended, context.restart_timeout)


def _check_is_not_the_member(pid: int, target: Target) -> None:
    """An etcd that was started by hand on the member's own data votes, and no gate has been asked for it."""
    database = os.path.join(target.after.data_dir, "member", "snap", "db")
    for opened in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(OSError):
            if os.path.samefile(opened, database):
                raise StepFailed(f"Process {pid} is not ended: it has {database} open, so it is the member itself.")
