"""Undo a past run: read its journals, then plan one round of undoing."""

from __future__ import annotations

from functools import partial

from ..evidence import Evidence
from ..findings import Diagnosis
from ..model.cluster import Model
from ..options import Options
from ..plan.rollback import Journals, plan_rollback, recall_steps, run_to_undo
from ..plan.types import Plan, Step
from ..rotation.phases import COMMAND as ROTATE
from ..rotation.undo import undo_last_phase


def command_to_undo(model: Model, options: Options) -> str:
    past = run_to_undo(model, options.run)
    return past.command if past else ""


def journal_steps(model: Model, options: Options) -> list[Step]:
    """Read-only steps, whose outputs are the `journals` of `plan_round`."""
    return recall_steps(run_to_undo(model, options.run))


def plan_round(
    evidence: Evidence, diagnosis: Diagnosis, journals: Journals, options: Options, _is_first: bool
) -> tuple[Plan, bool]:
    """The plan, and whether another round follows it."""
    past = run_to_undo(diagnosis.model, options.run)
    undoing = partial(plan_rollback, evidence, diagnosis, past, options=options)
    if past and past.command == ROTATE:
        return undo_last_phase(diagnosis.model, journals, undoing)
    return undoing(journals), False
