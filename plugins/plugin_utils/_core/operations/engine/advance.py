"""What every operation passes through between a collection and its steps. It locks first, and then plans."""

from __future__ import annotations

from dataclasses import replace

from ...common.finding_kinds import Severity
from ...plan.history import run_id, run_to_resume
from .run import Run
from .types import Operation, Round, Situation


def advance(operation: Operation, run: Run, situation: Situation) -> Round:
    """Give the run its next steps. After them the caller collects again if the round asks, or if a host has changed."""
    run.check_complete()
    if run.stopped:
        return Round()
    run.reached_as |= {name: host.reached_as for name, host in situation.diagnosis.model.hosts.items()}
    if unlocked := _unlocked_hosts(run, situation):
        # What was read there without the lock may have changed since, so nothing is planned from it.
        run.add_lock_steps(unlocked)
        return Round(look_again=not run.stopped, more=not run.stopped)
    if not run.rounds:
        if not run.include_workers and _lacks_workers(operation, situation):
            run.include_workers = True
            return Round(look_again=True, more=True)
        _start(run, situation)
    next_round = operation.next_round(situation, run)
    run.rounds += 1
    run.stopped = next_round.stop
    if next_round.plan is None:
        run.begin(next_round.reads)
        return next_round
    run.add(next_round.plan)
    if situation.check_mode:
        run.begin([])
    # After a plan that gave no step, the next one would be the same.
    return replace(next_round, more=next_round.more and bool(run.steps))


def _unlocked_hosts(run: Run, situation: Situation) -> list[str]:
    return [] if situation.check_mode else run.unlocked_hosts(situation.diagnosis.model)


def _lacks_workers(operation: Operation, situation: Situation) -> bool:
    is_left_to_us = situation.options.workers is None
    return is_left_to_us and bool(situation.unvisited_workers) and operation.needs_workers(situation)


def _start(run: Run, situation: Situation) -> None:
    """Only now is the id fixed: ids sort in the order in which runs held the locks."""
    diagnosis = situation.diagnosis
    run.id = run_to_resume(diagnosis.model, run.command, situation.now, situation.options) or run_id(situation.now)
    run.found = [(finding.id, finding.hosts) for finding in diagnosis.findings if finding.severity is not Severity.INFO]
