"""Find the first phase of an operation that is not done, and plan it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .....module_utils._host.protocol import IRREVERSIBLE
from ...common.errors import RaftmendError
from ...common.wording import listed
from ...plan.snapshot import with_snapshots
from ...plan.types import EVERYWHERE, Plan, refused
from .types import Operation, Phase, Round, Situation

_MOST_LOOKS = 2


def check_pause(operation: Operation, situation: Situation) -> None:
    pause, names = operation.pause(situation.options), [phase.name for phase in operation.phases]
    if pause and pause.after not in names:
        why = f"{pause.variable} is {pause.after!r}, and {operation.command} has no such phase."
        raise RaftmendError(f"{why} It has {listed(names, most=12)}.")


def next_round(operation: Operation, situation: Situation) -> Round:
    """A phase that needs no step is passed at once, without a new look at the cluster."""
    lines = []
    if operation.choose_phases:
        operation = replace(operation, phases=operation.choose_phases(situation))
    for turn in _rounds(operation, situation):
        lines += [turn.text] if turn.text else []
    return replace(turn, text="\n".join(lines))


def _rounds(operation: Operation, situation: Situation) -> Iterator[Round]:
    run, pause = situation.run, operation.pause(situation.options)
    may_begin = True
    for phase in operation.phases:
        if not (phase.once_a_run and phase.id in run.planned_phases) and not phase.is_done(situation):
            if pause and not may_begin:
                yield Round(f"PAUSED  before the phase {phase.name}. To go on, run again without {pause.variable}.")
                return
            turn = _preparation(phase, situation) or _planned(operation, phase, situation)
            yield turn
            if not turn.plan or turn.plan.steps or turn.plan.refusals or phase is operation.phases[-1]:
                return
        may_begin = may_begin and not (pause and pause.after == phase.name)
    yield operation.finish(situation) if operation.finish else Round()


def _preparation(phase: Phase, situation: Situation) -> Round | None:
    """A round that must come before the phase can be planned."""
    run = situation.run
    if run.looks < _MOST_LOOKS and not situation.check_mode and any(phase.transient_blockers(situation)):
        run.looks += 1
        return Round(f"WAITING  the cluster is not ready for the phase {phase.name}", look_again=True, more=True)
    if phase.reads:
        steps = [step for step in phase.reads(situation) if step not in (run.reads or ())]
        if steps or run.reads is None:
            return Round(reads=steps, more=True)
    return None


def _planned(operation: Operation, phase: Phase, situation: Situation) -> Round:
    run, plan = situation.run, _plan(phase, situation)
    run.looks, run.reads = 0, None
    if not plan.is_partial:
        run.planned_phases.append(phase.id)
    if plan.steps:
        pause = operation.pause(situation.options)
        pausing = [f"The run pauses after the phase {pause.after}."] if pause and not run.plans else []
        plan = replace(plan, notes=(*plan.notes, *_points_of_no_return(operation, phase), *pausing))
        if _cannot_be_undone(plan):
            run.announced_phase = phase.name
        elif not phase.reversible:
            run.irreversible_phase = run.irreversible_phase or phase.name
    is_last = phase is operation.phases[-1] and phase.once_a_run and not plan.is_partial and not operation.finish
    heading = f"PHASE {phase.name}  {phase.summary}" if len(operation.phases) > 1 else ""
    # A later phase may rest on all of this one, so a refusal ends the run.
    is_cut = bool(plan.refusals) and phase is not operation.phases[-1]
    return Round(heading, plan, more=not is_last and not is_cut)


def _plan(phase: Phase, situation: Situation) -> Plan:
    if blockers := list(phase.blockers(situation)) or list(phase.transient_blockers(situation)):
        return refused(phase.id, blockers)
    plan = phase.plan(situation)
    is_stuck = phase.id in situation.run.planned_phases or not plan.steps
    if is_stuck and not phase.once_a_run and not plan.refusals:
        why = f"The phase {phase.name} has not taken effect. Does something else change the same files or members?"
        return refused(phase.id, [(EVERYWHERE, why)])
    if phase.reversible and _cannot_be_undone(plan):
        why = f"The phase {phase.name} would make a change that cannot be undone, and has not announced that."
        return refused(phase.id, [(EVERYWHERE, why)])
    return with_snapshots(plan, situation.model, phase.id) if situation.options.snapshot else plan


def _cannot_be_undone(plan: Plan) -> bool:
    return any(isinstance(instruction, IRREVERSIBLE) for instruction in plan.instructions)


def _points_of_no_return(operation: Operation, present: Phase) -> list[str]:
    ahead = operation.phases[operation.phases.index(present) :]
    return [
        f"The phase {phase.name} cannot be undone. Once it has begun, this run can only be finished."
        for phase in ahead
        if not phase.reversible
    ]
