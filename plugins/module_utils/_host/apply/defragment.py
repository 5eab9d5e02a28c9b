"""Defragment one member, whole: checks, gate, hand-over, the wait for the real end, and proof."""

import os
import shutil
import time
from contextlib import suppress
from typing import List, Tuple

from ..errors import StepFailed
from ..etcd.answers import database_sizes
from ..etcd.client import RequestFailed
from ..etcd.maintenance import Maintenance
from ..etcd.room import room_to_defragment
from ..etcd.status import MemberStatus
from ..json_type import Json
from ..protocol import Defragment
from ..system.parallel import Job
from . import detached, gates
from .context import Context
from .members import ClusterClient
from .probes import ProbeHold

_MEBIBYTE = 1 << 20
# A leader keeps 5000 entries for a slow member, and sends a snapshot to one that is further behind.
_MOST_BEHIND = 1000
_SHRINKING_SECONDS = 0.5
_TELL_EVERY = 30
_NO_HAND_OVER = ("3.0.", "3.1.", "3.2.")
_STAYS_SUSPENDED = " kubelet stays suspended until etcd has finished, or has written nothing for 5 minutes."


class _Defragmentation:
    def __init__(self, context: Context, instruction: Defragment) -> None:
        self.context, self.instruction, self.target = context, instruction, instruction.target
        self.cluster = ClusterClient(context, self.target.before.access)
        self.maintenance = self._maintenance(dict(self.target.before.access))

    def _maintenance(self, access: Json) -> Maintenance:
        return Maintenance(access, self.context.login, self.context.timeout)

    def carry_out(self) -> None:
        context, quota = self.context, self.instruction.quota
        before, in_use = self._sizes_once_compacted()
        self._check_disk(in_use)
        own, others = gates.retry_until(self._pass_gate)
        self._hand_over(own, others)
        context.changed = True
        began = time.monotonic()
        with ProbeHold(self.instruction.probe_patience, self.target.pid) as hold:
            failure = self._defragment(hold)
            if hold.has_suspended and not failure:
                # Some probes pass only once it has caught up.
                self.cluster.own_when_up(self.context.restart_timeout)
        seconds = time.monotonic() - began
        if hold.has_suspended:
            context.notes.append("kubelet was suspended meanwhile, so that its liveness probes killed nothing")
        self._prove(own)
        after = self._sizes()[0]
        if failure and not 0 < after < before:
            raise StepFailed(f"etcd serves, and has not been defragmented: {failure}.")
        context.outputs[self.instruction.output] = {"before": before, "after": after, "seconds": seconds}
        context.notes.append(f"{before / _MEBIBYTE:.1f} MiB before, {after / _MEBIBYTE:.1f} MiB now")
        if quota is not None and 0 < quota <= after:
            raise StepFailed(
                "The keys and their history fill the quota, so the alarm stays. Raise quota-backend-bytes, "
                "or compact the history if this run has not: raftmend_defrag_compact=true."
            )

    def _sizes(self) -> Tuple[int, int]:
        """Of the database, and of what is in use. A release that does not tell the second may use all of it."""
        total, in_use = database_sizes(self.cluster.etcd_client().state(quietly=True))
        return total, in_use or total

    def _sizes_once_compacted(self) -> Tuple[int, int]:
        """Each member compacts at its own pace, and has finished when its live data stops shrinking."""
        deadline = time.monotonic() + self.context.restart_timeout
        sizes = self._sizes()
        while time.monotonic() < deadline:
            time.sleep(_SHRINKING_SECONDS)
            earlier, sizes = sizes, self._sizes()
            if sizes[1] >= earlier[1]:
                break
        if not sizes[0]:
            raise StepFailed("etcd is not defragmented, since it does not tell the size of its database.")
        return sizes

    def _check_disk(self, in_use: int) -> None:
        data_dir = self.target.before.data_dir
        free = shutil.disk_usage(data_dir).free if os.path.isdir(data_dir) else 0
        needed = room_to_defragment(in_use, takes_writes=self.instruction.quota is None)
        if free < needed:
            raise StepFailed(
                f"etcd is not defragmented: {data_dir} has {free // _MEBIBYTE} MiB free, "
                f"and a copy of the database needs {needed // _MEBIBYTE + 1} MiB."
            )
        # Before 3.2.29, 3.3.19 and 3.4.4 etcd would write into this file, and keep the deleted keys that it holds.
        leftover = os.path.join(data_dir, "member/snap/db.tmp")
        if os.path.lexists(leftover):
            raise StepFailed(
                f"etcd is not defragmented: {leftover} is left from a defragmentation that was cut short, and could "
                "bring deleted keys back. Move that file out of the data directory, and run again."
            )

    def _pass_gate(self) -> Tuple[MemberStatus, List[Json]]:
        """The member serves nothing meanwhile, so it passes the gate of a restart. Returns it, and who may lead."""
        own, target = self.cluster.own(), self.target
        if not own.is_proven:
            raise StepFailed("etcd is not defragmented, since it answers no read. It may lag, or be defragmenting.")
        if target.cluster_id not in (own.cluster_id, None) or target.member_id not in (own.member_id, None):
            raise StepFailed("etcd is not defragmented, since another member answers here than the plan saw.")
        stored = own.members or target.stored_members
        others = [each for each in stored if each["id"] != own.member_id and not each["is_learner"]]
        if self.instruction.gated or len(others) > 1:
            up = gates.check_quorum(self.cluster, own, target, downtime=False, verb="defragmented")
            # One that does not serve may be defragmenting, and a degraded cluster has more pressing needs.
            silent = [each["name"] or each["id"] for each in others if each not in up]
            if silent:
                raise StepFailed(f"etcd is not defragmented while {silent[0]} does not serve.")
        self._check_lag(others)
        return own, others

    def _check_lag(self, others: List[Json]) -> None:
        """Before 3.4.38, 3.5.23 and 3.6.5, a snapshot that arrives during a defragmentation can corrupt the data."""
        committed = [0]
        for other in others:
            # Where its client port is closed to this host, the read that the member has proven must do.
            if other["id"] not in self.target.without_client_port:
                with suppress(RequestFailed):
                    committed.append(self._maintenance(self.cluster.access_through(other)).position()[2])
        try:
            _unused, applied, own_committed = self.maintenance.position()
        except RequestFailed as error:
            raise StepFailed(f"etcd is not defragmented, since it does not tell how far it is: {error}.") from None
        # etcd tells the applied index from 3.4 on.
        behind = max(*committed, own_committed) - (applied or own_committed)
        if behind > _MOST_BEHIND:
            raise StepFailed(f"etcd is not defragmented: it lags by {behind} entries. Run again when it has caught up.")

    def _hand_over(self, own: MemberStatus, others: List[Json]) -> None:
        if not others or not own.leader_id or own.leader_id != own.member_id:
            return
        if self.cluster.hand_over(others[0]):
            self.context.notes.append("leadership moved to " + others[0]["name"])
        elif self.instruction.quota is not None or self._version().startswith(_NO_HAND_OVER):
            self.context.notes.append("leadership could not be moved beforehand")
        else:
            raise StepFailed(f"etcd is not defragmented: it leads, and could not hand over to {others[0]['name']}.")

    def _version(self) -> str:
        return str(self.cluster.etcd_client().state(quietly=True).get("version", ""))

    def _defragment(self, hold: ProbeHold) -> str:
        """Returns when etcd has ended it, with what went wrong with the request, if anything."""
        began = told = time.monotonic()
        job = Job(self._request_and_outwait)
        while True:
            outcome = job.result(time.monotonic() + 0.2)
            if outcome is not None:
                return outcome
            hold.suspend_if_due()
            now = time.monotonic()
            if now - began > self.instruction.seconds:
                hold.suspend_now()
                raise StepFailed(
                    f"etcd has not finished within {self.instruction.seconds} s (raftmend_defrag_timeout). It cannot "
                    "be cancelled and goes on, so no other member is touched. Run again when this one serves."
                    + (_STAYS_SUSPENDED if hold.has_suspended else "")
                )
            if now - told > _TELL_EVERY:
                told = now
                detached.tell_progress(f"still defragmenting, after {now - began:.0f} s")

    def _request_and_outwait(self) -> str:
        """A request that fails cancels nothing. etcd tells its status only when no defragmentation is at work."""
        deadline = time.monotonic() + self.instruction.seconds + self.context.timeout
        try:
            self.maintenance.defragment(deadline - time.monotonic())
        except RequestFailed as error:
            while time.monotonic() < deadline and self._is_blocked():
                time.sleep(0.5)
            return str(error)
        return ""

    def _is_blocked(self) -> bool:
        try:
            self.maintenance.status()
        except RequestFailed as error:
            return "timed out" in str(error)
        return False

    def _prove(self, before: MemberStatus) -> None:
        """It has yet to apply what the cluster wrote meanwhile, and the next member waits for that."""
        own = self.cluster.own_when_up(self.context.restart_timeout)
        if not own.is_proven:
            raise StepFailed("etcd has not served since its defragmentation began. Run raftmend.etcd.diagnose.")
        if own.cluster_id != before.cluster_id or (own.revision or 0) < (before.revision or 0):
            raise StepFailed("etcd serves other or older data than before it was defragmented. Run diagnose.")


def defragment(context: Context, instruction: Defragment) -> None:
    _Defragmentation(context, instruction).carry_out()
