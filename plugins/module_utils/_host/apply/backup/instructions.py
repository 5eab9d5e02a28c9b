"""Which function carries out each instruction about backups."""

from typing import Any, Callable, Dict

from ... import protocol
from ..context import Context
from . import drill, shelf, timer
from .saving import save_all

# Enough for an election.
_SETTLING_SECONDS = 10


def _save(context: Context, instruction: protocol.SaveBackups) -> None:
    patience = min(context.restart_timeout, _SETTLING_SECONDS)
    outcome = save_all(context, instruction.job, patience) if instruction.job else timer.run_service()
    context.changed |= bool(outcome.paths)
    context.notes += [*outcome.notes, *outcome.failures]
    context.outputs[instruction.output] = {"paths": outcome.paths, "failures": outcome.failures}


def _list(context: Context, instruction: protocol.ListBackups) -> None:
    found = shelf.listing(instruction.directory)
    context.notes += found.unusable
    context.outputs[instruction.output] = [backup._asdict() for backup in found.backups]


CHANGING: Dict[type, Callable[[Context, Any], None]] = {
    protocol.DrillBackup: drill.drill,
    protocol.RemoveBackupTimer: timer.remove,
    protocol.RepointBackupTimer: timer.repoint,
    protocol.SaveBackups: _save,
    protocol.SetBackupTimer: timer.install,
}
READ_ONLY: Dict[type, Callable[[Context, Any], None]] = {protocol.ListBackups: _list}
