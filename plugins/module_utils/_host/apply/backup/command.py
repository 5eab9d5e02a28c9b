"""Run the operator's command on a verified backup."""

import contextlib
import os
import signal
import subprocess

from ...errors import StepFailed
from ...system.commands import search_path
from .. import atomic
from . import shelf, timer_state


def run_after(command: str, path: str, seconds: int) -> None:
    """The command and what it prints may hold secrets, so neither leaves this host."""
    log = timer_state.own_path("command.log")
    atomic.write_private(log, b"")
    environment = {
        "PATH": search_path(),
        "HOME": os.path.expanduser("~root"),
        "RAFTMEND_BACKUP_FILE": path,
        "RAFTMEND_BACKUP_MANIFEST": shelf.manifest_path(path),
    }
    with open(log, "wb") as output:
        child = subprocess.Popen(
            ["/bin/sh", "-ec", "umask 077\n" + command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
    try:
        status = child.wait(seconds)
        how = f"ended with status {status}" if status > 0 else f"was ended by signal {-status}"
    except subprocess.TimeoutExpired:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        status, how = child.wait() or 1, f"was ended after {seconds} s (raftmend_backup_timeout)"
    if status:
        raise StepFailed(f"{path} is saved, but raftmend_backup_command {how}. Its output is in {log}.")
