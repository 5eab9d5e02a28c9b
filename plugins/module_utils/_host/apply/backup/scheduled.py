"""The program that the timer runs. The controller packs it with all that it imports."""

import json
import os
import sys
import time
from typing import Any, Optional

from ...errors import StepFailed
from ...protocol import from_json
from .. import atomic, lock
from ..context import Context
from . import timer_state
from .saving import Outcome, save_all

# A lock must never cost a backup, so after this long the backup goes ahead.
_WAIT_FOR_RUN_SECONDS = 900


def main() -> int:
    try:
        stored = json.loads((atomic.read(timer_state.own_path("job.json")) or b"").decode())
        job, schedule = from_json(stored["job"]), stored["schedule"]
        context = Context(dict(stored, run="", command="backup", keep_snapshots=0, keep_runs=0))
    except (StepFailed, OSError, ValueError, KeyError, TypeError):
        why = f"{timer_state.own_path('job.json')} is missing or damaged. Set raftmend_backup_schedule again."
        return _end(Outcome([], [], [why]))
    _let_a_run_end()
    # After a boot, the timer makes up for a time that it missed while etcd is still starting.
    return _end(save_all(context, job, patience=context.restart_timeout), schedule=schedule, seconds=job.seconds)


def _let_a_run_end() -> None:
    """A hash would slow a member down while a gate asks it. A run of `backup` is itself waiting for this program."""
    deadline = time.monotonic() + _WAIT_FOR_RUN_SECONDS
    while time.monotonic() < deadline:
        lease = lock.other_lease({"token": None})
        if not lease or lease["holder"].get("command") == "backup":
            return
        time.sleep(2)


def _log(line: str) -> None:
    """systemd takes it to the journal. The timer's locale may know only ASCII."""
    sys.stdout.write(line.encode("ascii", "backslashreplace").decode() + "\n")


def _end(outcome: Outcome, **settings: Any) -> int:
    for line in [*outcome.notes, *outcome.failures]:
        _log(line)
    result = dict(outcome._asdict(), time=time.time())
    if not outcome.failures:
        # The operator's command may have moved a backup elsewhere, and then nobody misses it here.
        good = dict(result, paths=list(filter(os.path.isfile, outcome.paths)))
        settings.update(good=good, due=_next_time(settings["schedule"]))
    try:
        timer_state.update(last=result, **settings)
    except (StepFailed, OSError) as error:
        _log(f"The result could not be noted: {error}")
        return 1
    return 1 if outcome.failures else 0


def _next_time(schedule: str) -> Optional[float]:
    try:
        return timer_state.next_time(schedule)
    except StepFailed:
        # That was its last time, so the next backup is due already.
        return time.time()
