"""Undo a past run: read its journals, check the whole of it, then plan one round of undoing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...common.errors import RaftmendError
from ...common.playbook_command import invocation_in, playbook_command
from ...common.wording import listed
from ...diagnosis.findings import Diagnosis
from ...evidence.document import Evidence
from ...inventory.options import Options
from ...model.cluster import Model
from ...plan.history import ROLLBACK, PastRun, past_runs
from ...plan.types import OUTSIDE_LIMIT, Plan, Refusal, Step
from ..renewal.due import unread_hosts
from ..rotation.phases import COMMAND as ROTATE
from ..rotation.state import is_next_authority
from ..tls.phases import COMMAND as ENABLE_TLS
from .later_runs import check_later_runs
from .participants import check_participants, unknown_hosts
from .planning import Journals, plan_undoing, reading_steps, run_to_undo
from .rotation import undo_rotation
from .tls import check_is_not_redone_at_once, undo_tls


def command_to_undo(model: Model, options: Options) -> str:
    past = run_to_undo(model, options.run)
    return past.command if past else ""


def journal_steps(model: Model, options: Options) -> list[Step]:
    """Read-only steps, whose outputs are the `journals` of `plan_round`."""
    past = run_to_undo(model, options.run)
    return reading_steps(past) if past else []


def plan_round(evidence: Evidence, diagnosis: Diagnosis, journals: Journals, options: Options, is_first: bool) -> Plan:
    model = diagnosis.model
    past = run_to_undo(model, options.run)
    if past is None:
        return Plan(notes=("No host has a run to undo.", *_unread(model)))
    try:
        is_whole = past.command in (ROTATE, ENABLE_TLS)
        left_out = check_participants(evidence, model, past, may_leave_out=not is_whole) if is_first else []
        if is_first:
            check_reversible(evidence, past)
            check_later_runs(model, past, journals)
        if past.command == ROTATE:
            plan = undo_rotation(evidence, diagnosis, past.id, journals, options, is_first)
        elif past.command == ENABLE_TLS:
            plan = undo_tls(evidence, diagnosis, past.id, journals, options, is_first)
        else:
            plan = _undo_at_once(evidence, diagnosis, past, journals, options)
    except RaftmendError as error:
        raise RaftmendError(f"{error} Nothing was changed." if is_first else str(error)) from None
    refusals = (*plan.refusals, *(Refusal(ROLLBACK, name, f"{name} {OUTSIDE_LIMIT}") for name in left_out))
    if plan.steps:
        notes = [*_unread(model), *unknown_hosts(model, past)] if is_first else []
    else:
        notes = [] if refusals else [_nothing_left(model, past), *_unread(model), *unknown_hosts(model, past)]
    return replace(plan, refusals=refusals, notes=(*plan.notes, *notes))


def check_reversible(evidence: Evidence, past: PastRun) -> None:
    if past.irreversible_phase:
        command = playbook_command(past.command, invocation_in(evidence))
        way_on = (
            ""
            if past.finished
            else f" To finish it, run this on the controller with the variables that it had:\n  {command}\n"
        )
        raise RaftmendError(f"Run {past} began the phase {past.irreversible_phase}, which cannot be undone.{way_on}")


def _undo_at_once(
    evidence: Evidence, diagnosis: Diagnosis, past: PastRun, journals: Journals, options: Options
) -> Plan:
    paths = (entry.get("path", "") for journal in journals.values() for entry in journal)
    if past.command == ROLLBACK and any(map(is_next_authority, paths)):
        raise RaftmendError(
            f"Run {past.id} took a rotation back, and undoing that in one go would part the members. "
            "To replace the CA after all, run raftmend.etcd.rotate_ca."
        )
    if past.command == ROLLBACK:
        check_is_not_redone_at_once(diagnosis.model, past.id, journals)
    plan = plan_undoing(evidence, diagnosis, past.id, journals, options, may_break=True)
    if plan.steps and options.run is None and (unread := unread_hosts(diagnosis.model)):
        raise RaftmendError(
            f"{listed(unread)} could not be read, and may hold a later run than {past}. "
            f"If that is the run to undo, run again with -e raftmend_run={past.id}."
        )
    if any(not refusal.why.endswith(OUTSIDE_LIMIT) for refusal in plan.refusals):
        return Plan(refusals=plan.refusals, notes=("A rollback that cannot be finished does not begin.",))
    return plan


def _unread(model: Model) -> Iterator[str]:
    return (f"{name} could not be read, so whatever was changed there stays." for name in unread_hosts(model))


def _nothing_left(model: Model, past: PastRun) -> str:
    runs = past_runs(model)
    before = runs[: [run.id for run in runs].index(past.id)]
    earlier = [run for run in reversed(before) if run.hosts and run.command != ROLLBACK]
    state = f"Run {past.id} is undone already." if past.hosts else f"Run {past} left no change to undo."
    return state + (f" raftmend_run can name an earlier one: {listed(earlier)}." if earlier else "")
