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
from ..system.processes import RESUMER, find_processes

# Its input ends when the step does, in whatever way. So not even a step that is killed leaves kubelet suspended.
# etcd outlives a step that times out. It is still at work while it holds its copy open, and keeps writing to it.
_RESUME = r"""
trap "" HUP INT TERM
read line
while find "/proc/$2/fd" -lname '*/db.tmp*' -exec find -L {} -mmin -5 \; | grep -q .; do sleep 1; done
kill -s CONT "$1"
"""
_RESUMING_SECONDS = 2


def kubelet_pids() -> List[int]:
    found = find_processes(["kubelet", "hyperkube"])
    return [each["pid"] for each in found if each["program"] == "kubelet" or "kubelet" in each["args"][:2]]


class ProbeHold:
    """Suspends kubelet once `patience` seconds have passed, until the block and etcd's work end. None: no probe."""

    def __init__(self, patience: Optional[float], etcd_pid: Optional[int]) -> None:
        self._etcd_pid = etcd_pid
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
            with contextlib.suppress(subprocess.TimeoutExpired):
                resumer.communicate(timeout=_RESUMING_SECONDS)

    def suspend_if_due(self) -> None:
        if self._due is not None and time.monotonic() >= self._due:
            self.suspend_now()

    def suspend_now(self) -> None:
        if self._due is None:
            return
        # A watchdog may replace the suspended kubelet with a new one.
        self._due = time.monotonic() + 1
        for pid in [pid for pid in kubelet_pids() if pid not in self._suspended]:
            resumer = subprocess.Popen(
                ["sh", "-c", _RESUME, RESUMER, str(pid), str(self._etcd_pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": search_path()},
                start_new_session=True,
            )
            self._resumers.append(resumer)
            self._suspended.append(pid)
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
