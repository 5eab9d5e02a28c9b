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
        self._patience = patience
        self._began = time.monotonic()
        self._resumer: Optional[subprocess.Popen[bytes]] = None
        self.has_suspended = False

    def __enter__(self) -> "ProbeHold":
        self.suspend_if_due()
        return self

    def __exit__(self, *_unused: object) -> None:
        if self._resumer:
            self._resumer.communicate()

    def suspend_if_due(self) -> None:
        if self._patience is None or time.monotonic() - self._began < self._patience:
            return
        pids, self._patience = kubelet_pids(), None
        if pids:
            self.has_suspended = True
            command = ["sh", "-c", _RESUME, "raftmend-resume-kubelet", *map(str, pids)]
            self._resumer = subprocess.Popen(
                command, stdin=subprocess.PIPE, env={"PATH": search_path()}, start_new_session=True
            )
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
