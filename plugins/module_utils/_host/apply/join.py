"""One join, whole: add, start, catch up and promote. It needs no controller once it has begun.

The new member's own host makes each request. So it has shown that its peers take its certificates before the member
list changes, and it can take the entry back if etcd does not come up.
"""

import contextlib
import glob
import os
import shutil
import time
from typing import Iterator, Optional

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import AddMember, JoinCluster, PromoteLearner, RemoveMember, Setup, StopService, Target
from . import changes, detached, launchers, membership, start, stop
from .context import Context
from .members import ClusterClient
from .restore import records
from .service import Service

RUNTIME_UNITS = "/run/systemd/system"
_MEBIBYTE = 1 << 20
_TELL_SECONDS = 5


class _Join:
    def __init__(self, context: Context, instruction: JoinCluster) -> None:
        self.context, self.instruction, self.target = context, instruction, instruction.target
        self.service = Service(context, self.target)
        self.voter_access = self.service.cluster(self.target.after).access_through(instruction.voter)
        self.voter = ClusterClient(context, self.voter_access)
        self.members = list(self.target.stored_members)
        self.received, self.told_at = 0, time.monotonic()

    def carry_out(self) -> None:
        is_running = bool(self._entry() and self.service.launcher.process())
        if not is_running:
            records.give_up(self.target.after.data_dir)
            self._check_can_start()
        try:
            entry = self._entry() or self._add()
            with self._without_start_timeout():
                if not is_running:
                    self._start(entry["id"])
                self.service.await_new(self.target.after, None, None, has_advanced=self._has_received_more)
        except Exception as error:
            # Any error, also a bug of ours, must lead to the removal.
            why = str(error) if isinstance(error, StepFailed) else f"The join could not be followed: {error!r}."
            raise StepFailed(f"{why}\n{self._withdraw()}".strip()) from None
        if entry["is_learner"]:
            self._promote(entry["id"])
        self.context.notes.append(f"it votes as member {entry['id']}")

    def _entry(self) -> Optional[Json]:
        urls = sorted(self.instruction.peer_urls)
        return next((member for member in self.members if sorted(member["peer_urls"]) == urls), None)

    def _through(self) -> Target:
        return self.target._replace(before=Setup(access=self.voter_access), stored_members=self.members)

    def _check_can_start(self) -> None:
        self.service.launcher.check_ready()
        fault = start.why_no_start(self.context, self.target, ())
        if fault:
            raise StepFailed(f"etcd does not join, since it would not start: {fault}.")
        prepare_directories(self.target.after, self.instruction.user)

    def _add(self) -> Json:
        instruction = self.instruction
        self.members = membership.add(
            self.context, AddMember(self._through(), instruction.peer_urls, instruction.is_learner)
        )
        entry = self._entry() or {}
        # etcd asks any of them for the list as it starts, and exits if that one is behind. A read makes each catch up.
        self.voter.health_of([member for member in self.members if member is not entry], self.target)
        return entry

    def _start(self, member_id: str) -> None:
        context, instruction, key = self.context, self.instruction, self.target.key
        start.check_may_start(context, self.target._replace(member_id=member_id, stored_members=self.members))
        stop.release(context, self.target, instruction.changes, instruction.parked)
        if not self.service.launcher.enable():
            context.notes.append(f"{key} could not be enabled, so it may not start after a reboot")
        self.service.launcher.restart()

    @contextlib.contextmanager
    def _without_start_timeout(self) -> Iterator[None]:
        """etcd tells systemd that it has started only when it has all the data, which may take longer than that."""
        launcher = self.service.launcher
        if not isinstance(launcher, launchers.Unit):
            yield
            return
        path = os.path.join(RUNTIME_UNITS, launcher.key + ".d", start.JOINING_DROP_IN)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="ascii") as stream:
            stream.write("[Service]\nTimeoutStartSec=0\n")
        try:
            yield
        finally:
            os.unlink(path)
            launcher.reload()

    def _has_received_more(self) -> bool:
        size = 0
        for path in glob.glob(glob.escape(self.target.after.data_dir) + "/member/snap/*"):
            with contextlib.suppress(OSError):
                size += os.path.getsize(path)
        # Once all has come, a database that grows with the cluster's writes must not keep the wait going.
        total = self.instruction.database_bytes
        size = min(size, total)
        if time.monotonic() > self.told_at + _TELL_SECONDS:
            self.told_at = time.monotonic()
            amount = f"catching up: {size // _MEBIBYTE} of {total // _MEBIBYTE} MiB"
            detached.tell_progress(amount if total - size > _MEBIBYTE else "waiting for etcd to serve")
        # A transfer that begins anew is no progress.
        has_more, self.received = size > self.received, max(size, self.received)
        return has_more

    def _promote(self, member_id: str) -> None:
        try:
            membership.promote(self.context, PromoteLearner(self._through(), member_id))
        except StepFailed as error:
            outcome = self._withdraw() if "in sync" in str(error) else "Run the same command again to finish the join."
            raise StepFailed(f"{error}\n{outcome}") from None

    def _withdraw(self) -> str:
        """Take an entry that does not vote yet out of the list again. Returns what came of it, for the operator."""
        own = self.voter.own()
        self.members = own.members or self.members
        entry = self._entry()
        if not entry or (entry["name"] and not entry["is_learner"]):
            return ""
        try:
            stop.stop(self.context, StopService(self.target, ungated=True))
            membership.remove(self.context, RemoveMember(self._through(), entry["id"]))
        except (StepFailed, OSError) as failure:
            return f"Member {entry['id']} is still in the member list: {failure}"
        return "It has been stopped, and removed from the member list again. Mend the cause, and run the same command."


def prepare_directories(setup: Setup, user: Optional[str]) -> None:
    # etcd builds a new WAL beside its directory, and then renames it.
    beside_wal = os.path.dirname(setup.wal_dir.rstrip("/")) if setup.wal_dir and user not in (None, "root") else None
    for directory in filter(None, (setup.data_dir, beside_wal, setup.wal_dir)):
        _give_if_unused(directory, user)


def _give_if_unused(directory: str, user: Optional[str]) -> None:
    """A new disk belongs to root, and a service's own user could not make its directory there."""
    if os.path.isdir(directory) and set(os.listdir(directory)) - {"lost+found"}:
        return
    changes.make_directory(os.path.dirname(directory))
    os.makedirs(directory, exist_ok=True)
    os.chmod(directory, 0o700)
    if user:
        try:
            shutil.chown(directory, int(user) if user.isdigit() else user)
        except LookupError:
            raise StepFailed(f"etcd does not join, since there is no user {user}.") from None


def join(context: Context, instruction: JoinCluster) -> None:
    _Join(context, instruction).carry_out()
