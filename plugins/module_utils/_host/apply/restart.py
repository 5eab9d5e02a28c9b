"""One restart, whole: start rule, gate, change, restart, proof and undo. It needs no controller once it has begun."""

from typing import List, Optional

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import DisarmAlarm, FileChange, RestartService, VerifyStart, WaitJoined
from ..system import pids
from . import changes, journal, launchers, reclaim, start, stop
from .clients import Clients
from .context import Context
from .interruption import Interruption
from .members import ClusterClient, change_peer_urls
from .service import NotIntact, Service


class _Restart(Interruption):
    instruction: RestartService

    def __init__(self, context: Context, instruction: RestartService) -> None:
        super().__init__(context, instruction)
        self.revision = max((self.status and self.status.revision) or 0, self.target.revision or 0)
        self.peer_entry: Optional[Json] = None

    def carry_out(self) -> None:
        service, instruction = self.service, self.instruction
        unloaded = changes.unloaded_by(service.launcher.key)
        if self._came_back_by_itself(bool(unloaded)):
            self.context.notes.append(f"{service.program} has started anew by itself, and needs no restart")
            return
        service.launcher.check_ready()
        start.check_may_start(self.context, self.target, is_running=bool(self.old), was_up=self.was_serving)
        clients = None
        if self.was_serving:
            start.check_would_come_back(self.context, self.target, [change.path for change in instruction.changes])
            clients = self._present_clients()
            self._pass_gate(self.target.before)
        written = self._change()
        try:
            self.context.changed = True
            service.launcher.restart()
            if instruction.together and not self.was_serving:
                return
            service.await_new(self.target.after, self.old, self.revision, unqueryable=self.serves is None)
            if clients:
                clients.check_served()
        except Exception as error:
            # Any error, also a bug of ours, must lead to the undo.
            raise StepFailed(self._recover(error, unloaded, written)) from None

    def _came_back_by_itself(self, has_unloaded: bool) -> bool:
        if self.instruction.changes or self.instruction.peer_urls or has_unloaded or not self.old:
            return False
        seen = self.target.pid
        is_new = not seen or not pids.identify(seen)
        return is_new and bool(self.serves or self.instruction.together)

    def _present_clients(self) -> Clients:
        clients = Clients(self.context, self.target, self.status)
        if not clients.note_what_works():
            # Requests fail during an election. The gate waits for its end, and then they are tried again.
            self._check_gate(self.target.before)
            clients.note_what_works()
        return clients

    def _change(self) -> List[changes.Recorded]:
        if self.instruction.peer_urls:
            self.peer_entry = change_peer_urls(
                self.context, self.service.cluster(self.target.before), self.instruction.peer_urls
            )
        planned = self.instruction.changes
        released = [path for path in stop.drop_ins(self.target) if path not in {change.path for change in planned}]
        try:
            return changes.write(self.context, [*planned, *(FileChange(path, remove=True) for path in released)])
        except (StepFailed, OSError):
            self._restore_peer_urls()
            raise

    def _restore_peer_urls(self) -> None:
        entry = self.peer_entry
        if entry:
            self.service.cluster(self.target.before).set_peer_urls(entry["member_id"], entry["before"], self.others)
            record = self.context.journal()
            record.entries[entry["number"]]["undone"] = True
            record.save_if_possible()

    def _recover(self, error: Exception, unloaded: List[changes.Recorded], written: List[changes.Recorded]) -> str:
        """Undo the step, or stop a member that serves the wrong data. Returns the message for the operator."""
        story = [str(error) if isinstance(error, StepFailed) else f"The restart could not be followed: {error!r}."]
        is_intact = not isinstance(error, NotIntact)
        # An earlier step's file may be shared, as a CA file is, with a service that has restarted on it since.
        shared = [change for change in unloaded if changes.is_loaded_by_other(change[1], self.service.launcher.key)]
        if self.was_serving:
            try:
                story.append(self._undo([change for change in unloaded if change not in shared] + written, is_intact))
                story += [
                    f"{entry['path']} stays as it is, since another service runs on it." for _unused, entry in shared
                ]
            except (StepFailed, OSError) as failure:
                story.append(f"The step could not be undone: {failure}")
                is_intact = is_intact and not isinstance(failure, NotIntact)
        if not is_intact and not self.context.undone:
            story.append(self.service.take_out())
        return "\n".join(story)

    def _undo(self, recorded: List[changes.Recorded], is_intact: bool) -> str:
        service, launcher = self.service, self.service.launcher
        if not recorded and not self.peer_entry:
            return "This step changed no file, so there is nothing to undo."
        # If kubelet has not replaced the old pod yet, that pod can keep running.
        keeps_old = isinstance(launcher, launchers.StaticPod) and pids.is_alive(self.old)
        failed = None if keeps_old else launcher.process()
        is_running = bool(failed or keeps_old)
        start.check_may_start(self.context, self.target, is_undo=True, is_running=is_running, was_up=True)
        if failed and is_intact and self._may_be_serving():
            self._pass_gate(self.target.after)
        changes.undo(_on_one_journal_each(recorded))
        launcher.restart()
        self._restore_peer_urls()
        service.await_new(self.target.before, failed, self.revision, unqueryable=self.serves is None)
        self._lift_new_alarm()
        self.context.undone = True
        return f"The step was undone, and {service.program} runs as before."

    def _may_be_serving(self) -> bool:
        try:
            return self.service.serves(self.target.after) is not False
        except OSError:
            return True

    def _lift_new_alarm(self) -> None:
        """A quota that was too small has raised NOSPACE for the whole cluster, and the alarm outlives the quota."""
        before, now = self.status, self.service.status
        is_lowered = self.target.after.quota != self.target.before.quota
        if is_lowered and before and now and now.alarms and not before.alarms:
            reclaim.disarm(self.context, DisarmAlarm(self.target.before.access))


def _on_one_journal_each(recorded: List[changes.Recorded]) -> List[changes.Recorded]:
    """Reload each journal once, since two copies of one journal would overwrite each other's changes."""
    records = {record.run: journal.Journal(record.run) for record, _unused in recorded}
    return [(records[record.run], records[record.run].entries[entry["number"]]) for record, entry in recorded]


def restart(context: Context, instruction: RestartService) -> None:
    _Restart(context, instruction).carry_out()


def verify_start(context: Context, instruction: VerifyStart) -> None:
    """Wait for a member that was started with others, since none of them answers before a quorum has formed."""
    target = instruction.target
    service = Service(context, target)
    # A process whose address has gone may take until systemd kills it, and answers on loopback meanwhile.
    old = pids.identify(target.pid) if target.is_moving and target.pid else None
    try:
        service.await_new(target.after, old, target.revision)
    except NotIntact as error:
        raise StepFailed(f"{error}\n{service.take_out()}") from None


def wait_joined(context: Context, instruction: WaitJoined) -> None:
    """Give a member the few seconds that its peers take to dial again. The next diagnosis judges the result."""
    ClusterClient(context, instruction.target.after.access).own_when_up(min(15, context.restart_timeout))
