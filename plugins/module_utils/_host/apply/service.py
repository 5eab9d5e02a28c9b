"""A service on this host, while a step restarts or stops it."""

import os
import time
from typing import Callable, Optional

from ..errors import StepFailed
from ..etcd.status import MemberStatus
from ..protocol import STOPPED_SUFFIX, FileChange, Setup, Target, parking_place
from ..system import pids
from . import changes, gates, launchers
from .context import Context
from .members import ClusterClient


class NotIntact(StepFailed):
    """The member runs, on other data than the cluster's."""


class Service:
    def __init__(self, context: Context, target: Target) -> None:
        self.context = context
        self.target = target
        self.program = target.program
        self.launcher = launchers.launcher_for(target)
        # A member's last answer.
        self.status: Optional[MemberStatus] = None

    def cluster(self, setup: Setup) -> ClusterClient:
        return ClusterClient(self.context, setup.access)

    def serves(self, setup: Setup) -> Optional[bool]:
        """None for a member that has shown neither that it works nor that it does not."""
        if self.program != "etcd":
            return gates.api_serves(setup.url, self.context.timeout, self.target.api_credentials)
        self.status = self.cluster(setup).own()
        return self.status.is_proven or (False if self.status.is_down else None)

    def await_new(
        self,
        setup: Setup,
        old: Optional[pids.Process],
        revision: Optional[int],
        unqueryable: bool = False,
        has_advanced: Callable[[], bool] = lambda: False,
    ) -> None:
        """Wait for a new process that has these settings, and works. `unqueryable`: it could not be asked before.

        The time begins anew whenever `has_advanced` says so.
        """
        deadline = time.monotonic() + self.context.restart_timeout
        while True:
            process = self.launcher.process(setup.words)
            if process and not pids.is_alive(old):
                serves = self.serves(setup)
                self._check_intact(revision)
                if serves or (unqueryable and serves is None and self.status and self.status.members):
                    # Some faults end the program just after its first answer.
                    time.sleep(0.3)
                    if pids.is_alive(process):
                        return
            if self.launcher.has_crashed():
                raise StepFailed(f"{self.program} exits as it starts." + launchers.fatal_line(self.launcher.log))
            if has_advanced():
                deadline = time.monotonic() + self.context.restart_timeout
            if time.monotonic() > deadline:
                what = "was not replaced" if pids.is_alive(old) else "did not answer"
                raise StepFailed(
                    f"{self.program} {what} within {self.context.restart_timeout:g} s."
                    + launchers.fatal_line(self.launcher.log)
                )
            time.sleep(0.2)

    def _check_intact(self, revision: Optional[int]) -> None:
        """Healthy does not mean intact: a member on an empty or an old disk is healthy too."""
        status = self.status
        if status is None:
            return
        if status.cluster_id and self.target.cluster_id not in (status.cluster_id, None):
            raise NotIntact("etcd came back in cluster {}, not {}.".format(status.cluster_id, self.target.cluster_id))
        # Only a linearizable answer counts, since a member that is still catching up is behind too.
        if status.proven_revision and revision and status.proven_revision < revision:
            raise NotIntact(
                f"etcd came back at revision {status.proven_revision}, and the cluster had reached {revision}."
            )

    def take_out(self) -> str:
        """For a member that serves the wrong data. Returns what came of that, for the operator."""
        try:
            parked = self.stop()
        except (StepFailed, OSError) as failure:
            return f"{self.program} could not be stopped, and clients may read the wrong data from it: {failure}"
        how = f"A reboot starts it again. On that host, prevent that: `systemctl disable {self.launcher.key}`"
        how = f"Its manifest is now {parked}." if parked else how
        return f"{self.program} has been stopped, so that no client reads the wrong data. {how}"

    def stop(self, waits: bool = True) -> Optional[str]:
        """Returns the new place of a pod's manifest."""
        self.context.changed, parked = True, None
        if not isinstance(self.launcher, launchers.StaticPod):
            self.launcher.stop()
        elif os.path.exists(self.launcher.key) and STOPPED_SUFFIX not in self.launcher.key:
            manifest, parked = self.launcher.key, parking_place(self.launcher.key, self.context.run)
            changes.write(self.context, [FileChange(parked, copy_of=manifest), FileChange(manifest, remove=True)])
        if waits:
            gates.retry_until(self._check_ended, self.context.restart_timeout)
        return parked

    def _check_ended(self) -> None:
        if not self.launcher.has_ended():
            raise StepFailed("it still runs.")
