"""Keep kubelet from killing a member that is busy. Every probe of etcd's fails while it defragments.

A change to the probe would restart the pod, and a restart of kubelet disturbs every pod on the node. So kubelet is
suspended, which leaves its containers and its own state as they are.
"""

import contextlib
import os
import signal
import subprocess
import time
from typing import List, Optional

from ..system.commands import search_path
from ..system.processes import find_processes

# Its input ends when the step does, in whatever way. So not even a step that is killed leaves kubelet suspended.
_RESUME = 'trap "" HUP INT TERM; read line; kill -s CONT "$@"'


def kubelet_pids() -> List[int]:
    found = find_processes(["kubelet", "hyperkube"])
    return [each["pid"] for each in found if each["program"] == "kubelet" or "kubelet" in each["args"][:2]]


class ProbeHold:
    """Suspends kubelet once `patience` seconds have passed, and until the block ends. None is for no probe."""

    def __init__(self, patience: Optional[float]) -> None:
        self._due = None if patience is None else time.monotonic() + patience
        self._suspended: List[int] = []
        self._resumers: List[subprocess.Popen[bytes]] = []

    @property
    def has_suspended(self) -> bool:
        return bool(self._suspended)

    def __enter__(self) -> "ProbeHold":
        self.suspend_if_due()
        return self

    def __exit__(self, *_unused: object) -> None:
        for resumer in self._resumers:
            resumer.communicate()

    def suspend_if_due(self) -> None:
        if self._due is None or time.monotonic() < self._due:
            return
        # A watchdog may replace the suspended kubelet with a new one.
        self._due = time.monotonic() + 1
        for pid in [pid for pid in kubelet_pids() if pid not in self._suspended]:
            command, env = ["sh", "-c", _RESUME, "raftmend-resume-kubelet", str(pid)], {"PATH": search_path()}
            self._resumers.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=env, start_new_session=True))
            self._suspended.append(pid)
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
