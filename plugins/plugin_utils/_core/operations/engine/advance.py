"""What every operation passes through between a collection and its steps. It locks first, and then plans."""

from __future__ import annotations

from dataclasses import replace

from ...common.finding_kinds import Severity
from ...plan.history import run_id
from .intent import check_no_other_is_unfinished, intent_of, run_to_resume, what_is_left_out
from .phases import check_pause, next_round
from .types import Files, Operation, Round, Situation


def advance(operation: Operation, situation: Situation) -> Round:
    """Give the run its next steps. After them the caller collects again if the round asks, or if a host has changed."""
    run = situation.run
    run.check_complete()
    if run.stopped:
        return Round()
    run.reached_as |= {name: host.reached_as for name, host in situation.model.hosts.items()}
    if not situation.check_mode and (unlocked := run.unlocked_hosts(situation.model)):
        # What was read there without the lock may have changed since, so nothing is planned from it.
        run.add_lock_steps(unlocked)
        return Round(look_again=not run.stopped, more=not run.stopped)
    if not run.rounds:
        if not run.include_workers and _lacks_workers(operation, situation):
            run.include_workers = True
            return Round(look_again=True, more=True)
        _start(operation, situation)
    turn = next_round(operation, situation)
    if not run.rounds and (note := what_is_left_out(operation, situation)):
        turn = replace(turn, text=f"{note}\n{turn.text}".rstrip())
    turn = replace(turn, files=turn.files or _new_files(operation, situation))
    run.rounds += 1
    run.stopped = turn.stop
    if turn.plan is None:
        if turn.reads is None:
            run.begin([])
        else:
            run.read(turn.reads)
        return turn
    run.add(turn.plan)
    if situation.check_mode:
        run.begin([])
    # After a plan that gave no step, the next one would be the same.
    return replace(turn, more=turn.more and bool(run.steps))


def _lacks_workers(operation: Operation, situation: Situation) -> bool:
    is_left_to_us = situation.options.workers is None
    return is_left_to_us and bool(situation.unvisited_workers) and operation.needs_workers(situation)


def _start(operation: Operation, situation: Situation) -> None:
    """Only now is the id fixed: ids sort in the order in which runs held the locks."""
    run, findings = situation.run, situation.diagnosis.findings
    check_pause(operation, situation)
    operation.check_options(situation)
    check_no_other_is_unfinished(operation, situation)
    run.id = run_to_resume(operation, situation) or run_id(situation.now)
    run.intent = intent_of(operation, situation.options)
    run.changes_cluster = operation.changes_cluster
    run.found = [(finding.id, finding.hosts) for finding in findings if finding.severity is not Severity.INFO]


def _new_files(operation: Operation, situation: Situation) -> Files | None:
    files = None if situation.check_mode else operation.files(situation)
    if files is None or files.write.items() <= situation.run.written.items():
        return None
    situation.run.written |= files.write
    return files
