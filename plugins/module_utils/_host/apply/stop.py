"""Stop a service, so that neither a reboot nor an installer starts it again."""

import os
from typing import List, Optional, Sequence

from ..errors import StepFailed
from ..protocol import STOPPED_DROP_IN, STOPPED_SUFFIX, FileChange, StopService, Target
from ..system import pids
from . import changes, launchers
from .context import Context
from .interruption import Interruption

UNITS = "/etc/systemd/system"
_DROP_IN = """\
# Run {run} of raftmend.etcd has stopped this service. systemd does not start it while this file exists.
[Unit]
ConditionPathExists=!{path}
"""


class _Stop(Interruption):
    instruction: StopService

    def carry_out(self) -> None:
        context, target = self.context, self.target
        if self.was_serving:
            self._pass_gate(target.before)
        place = None if target.pod_logs else _drop_in(target)
        if place and not os.path.exists(place):
            os.makedirs(os.path.dirname(place), mode=0o755, exist_ok=True)
            text = _DROP_IN.format(run=context.run, path=place.replace("%", "%%"))
            changes.write(context, [FileChange(place, text=text, readers=[target])])
        _load_drop_in(self.service.launcher)
        parked = self.service.stop(waits=self.instruction.waits)
        if place or parked:
            context.notes.append(f"{place} keeps it stopped" if place else f"its manifest is now {parked}")


def stop(context: Context, instruction: StopService) -> None:
    _Stop(context, instruction).carry_out()


def release(context: Context, target: Target, edits: Sequence[FileChange], parked: Optional[str]) -> None:
    """Take back what keeps it stopped. The edits come first, since a manifest that is back starts its pod."""
    changes.write(context, edits)
    if parked:
        changes.write(context, [FileChange(target.key, copy_of=parked), FileChange(parked, remove=True)])
    else:
        changes.write(context, [FileChange(path, remove=True) for path in drop_ins(target)])
    context.changed = True


def drop_ins(target: Target) -> List[str]:
    """The one that keeps this unit stopped, if there is one."""
    return [_drop_in(target)] if not target.pod_logs and os.path.exists(_drop_in(target)) else []


def check_is_kept_stopped(target: Target) -> None:
    is_parked = bool(target.pod_logs) and (STOPPED_SUFFIX in target.key or not os.path.exists(target.key))
    launcher = launchers.launcher_for(target)
    if not launcher.has_ended() or (target.pid and pids.identify(target.pid)):
        raise StepFailed(f"{target.program} may still run, so its data stays where it is.")
    if not is_parked and not drop_ins(target):
        raise StepFailed(f"{target.program} could start at any moment, so its data stays where it is.")
    _load_drop_in(launcher)


def _load_drop_in(launcher: launchers.Launcher) -> None:
    """The step that wrote it may have died before systemd had read it."""
    if isinstance(launcher, launchers.Unit):
        launcher.reload()


def _drop_in(target: Target) -> str:
    return os.path.join(UNITS, target.key + ".d", STOPPED_DROP_IN)
