"""A rollback's rounds: one that reads the journals and one that undoes, for each phase of the run to undo."""

from __future__ import annotations

from ...diagnosis.policy.validate import check_ids
from ...plan.history import ROLLBACK as COMMAND
from ..engine.run import Run
from ..engine.types import Operation, Round, Situation
from ..renewal.operation import RENEWAL
from ..rotation.operation import ROTATION
from .rounds import command_to_undo, journal_steps, plan_round


def _next_round(situation: Situation, run: Run) -> Round:
    diagnosis, options = situation.diagnosis, situation.options
    check_ids(options)
    if run.rounds % 2 == 0:
        return Round(reads=journal_steps(diagnosis.model, options), more=True)
    plan, more = plan_round(situation.evidence, diagnosis, run.step_outputs.outputs, options, not run.plans)
    return Round(plan=plan, more=more)


def _needs_workers(situation: Situation) -> bool:
    command = command_to_undo(situation.diagnosis.model, situation.options)
    return any(undone.command == command and undone.needs_workers(situation) for undone in (RENEWAL, ROTATION))


ROLLBACK = Operation(COMMAND, _next_round, _needs_workers)
