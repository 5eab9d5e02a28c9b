"""Write the reports of a run, and say what it fixed and what remains."""

from __future__ import annotations

from dataclasses import replace

from ..._core.common.errors import RaftmendError
from ..._core.common.json_type import Json
from ..._core.diagnosis.diagnose import diagnose
from ..._core.diagnosis.suspects import suspects
from ..._core.diagnosis.verdict import verdict_of, without_former_hosts
from ..._core.operations.engine.run import Run
from ..._core.operations.known import OPERATIONS
from ..._core.plan.installer_overrides.export import merged_advice
from ..._core.reports.plan import closing, why_failed
from ..reporting import publish
from ..results import role_result
from .lasting import lasting_files, write_lasting
from .stepping import RunAction


def conclude(action: RunAction) -> Json:
    run = action.load_run()
    plans = run.plans if action._task.check_mode or run.changes else []
    settings = merged_advice([plan.override_files for plan in plans])
    try:
        report, why, at_fault = _close(action, run, settings)
    except RaftmendError as error:
        report, why, at_fault = None, str(error), []
    refusals = dict.fromkeys(refusal for plan in run.plans for refusal in plan.refusals)
    return role_result(
        action,
        run.command,
        report,
        why,
        at_fault,
        run=run.id if run.changes else None,
        changes=run.changes,
        stopped=run.stopped,
        refused=[{"id": each.id, "host": each.host, "why": each.why} for each in refusals],
        installer_settings=settings,
    )


def _close(action: RunAction, run: Run, settings: dict[str, str]) -> tuple[Json, str | None, list[str]]:
    """Returns the report, why the run has failed, and the hosts that a failure is about."""
    evidence, options = action.workspace.evidence(), action.options
    if run.error:
        raise RaftmendError(run.error)
    check_mode = bool(action._task.check_mode)
    run.check_complete()
    diagnosis = diagnose(evidence, options)
    if OPERATIONS[run.command].excuses_former_hosts:
        diagnosis = without_former_hosts(diagnosis)
    overrides: list[str] = []
    try:
        report = publish(action, diagnosis, evidence, quiet=check_mode)
        if check_mode or run.changes:
            overrides = _write_installer_settings(action, run, settings)
    finally:
        action.tell(closing(run, diagnosis, overrides, check_mode))
    # Whatever raftmend_fail_on says, a repair has not succeeded while something critical remains.
    strict = replace(options, fail_on="critical") if options.fail_on == "never" else options
    why = why_failed(run, diagnosis, verdict_of(diagnosis, strict), check_mode)
    stopped_at = [step.host for step in run.steps[run.next_step :][:1] if run.stopped]
    refused_at = [refusal.host for plan in run.plans for refusal in plan.refusals]
    return report, why, [*stopped_at, *refused_at, *suspects(diagnosis)]


def _write_installer_settings(action: RunAction, run: Run, settings: dict[str, str]) -> list[str]:
    """Returns what to say of their files. Where those cannot be written, the settings are printed instead."""
    try:
        return write_lasting(action, run, lasting_files(action, run))
    except RaftmendError as error:
        action.tell(str(error))
        for name, text in settings.items():
            action.tell(f"The file {name} for your installer could not be written. Save these lines:\n\n{text}")
        return []
