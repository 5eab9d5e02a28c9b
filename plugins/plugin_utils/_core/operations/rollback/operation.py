"""Undo a past run. A rotation or a move to TLS goes back by phases, a restore by its records, any other at once."""

from __future__ import annotations

from ...diagnosis.policy.validate import check_ids
from ...plan.history import ROLLBACK as COMMAND
from ...plan.types import Plan, Step
from ..engine.types import Operation, Phase, Situation
from ..renewal.operation import RENEWAL
from ..rotation.operation import ROTATION
from . import restoration
from .rounds import command_to_undo, journal_steps, plan_round


def _read_journals(situation: Situation) -> list[Step]:
    return journal_steps(situation.model, situation.options)


def _plan(situation: Situation) -> Plan:
    run = situation.run
    journals = run.step_outputs.outputs
    return plan_round(situation.evidence, situation.diagnosis, journals, situation.options, is_first=not run.plans)


def _needs_workers(situation: Situation) -> bool:
    command = command_to_undo(situation.model, situation.options)
    return any(undone.command == command and undone.needs_workers(situation) for undone in (RENEWAL, ROTATION))


_PHASES = [Phase("undo", "undo a past run", _plan, once_a_run=True, reads=_read_journals)]
ROLLBACK = Operation(
    COMMAND,
    _PHASES,
    choose_phases=lambda situation: restoration.PHASES if restoration.concerns_one(situation) else _PHASES,
    intent=("run",),
    may_intervene=True,
    check_options=lambda situation: check_ids(situation.options),
    needs_workers=_needs_workers,
)
