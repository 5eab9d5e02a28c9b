"""Who holds a lock, and whether they are known to be dead."""

from __future__ import annotations

import getpass
import hashlib
import multiprocessing
import os
import socket
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from ansible import constants

from ....module_utils._host.system.pids import identify
from ..._core.common.json_type import Json
from ..._core.formats.x509.certificate import format_time


def _controller_pid() -> int:
    """That of ansible-playbook itself; actions run in its workers."""
    parent = multiprocessing.parent_process()
    return parent.pid if parent and parent.pid else os.getpid()


def _pid_space() -> str | None:
    """Equal for two processes only where a pid means the same to both. None off Linux."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")
    except OSError:
        return None


def this_lock_owner(command: str) -> Json:
    user = str(os.getuid())
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    # Ansible makes this directory anew for each run, under a random name.
    token = hashlib.sha256(f"{socket.gethostname()} {constants.DEFAULT_LOCAL_TMP}".encode()).hexdigest()[:24]
    return {
        "token": token,
        "command": command,
        "user": user,
        "machine": socket.gethostname(),
        "since": format_time(datetime.now(timezone.utc)),
        "pid_space": _pid_space(),
        "process": identify(_controller_pid()),
    }


def is_dead(owner: Json) -> bool:
    """Only a run of this very machine can be known to be; any other's lock must lapse."""
    process = owner.get("process")
    if not process or not owner.get("pid_space") or owner["pid_space"] != _pid_space():
        return False
    if found := identify(process[0]):
        return bool(found != process)
    try:
        # /proc may hide other users' processes.
        os.kill(process[0], 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        return False
    # It has ended, and its parent has not collected it yet.
    return True
