"""Write the reports of a run, and say what it fixed and what remains."""

from __future__ import annotations

from dataclasses import replace

from ..._core.common.errors import RaftmendError
from ..._core.common.json_type import Json
from ..._core.diagnosis.diagnose import diagnose
from ..._core.diagnosis.verdict import verdict_of, without_former_hosts
from ..._core.inventory.options import Options
from ..._core.operations.engine.run import Run
from ..._core.operations.known import OPERATIONS
from ..._core.reports.plan import closing, why_failed
from ..output import write_output
from ..reporting import publish, short_path
from .stepping import RunAction, as_printable


def conclude(action: RunAction) -> Json:
    run, evidence, options = action.load_run(), action.workspace.evidence(), action.options
    if run.error:
        raise RaftmendError(run.error)
    check_mode = bool(action._task.check_mode)
    run.check_complete()
    diagnosis = diagnose(evidence, options)
    if OPERATIONS[run.command].excuses_former_hosts:
        diagnosis = without_former_hosts(diagnosis)
    overrides: list[str] = []
    try:
        publish(action, diagnosis, evidence, quiet=check_mode)
        if check_mode or run.changes:
            overrides = _write_installer_overrides(run, options, "preview" if check_mode else run.id)
    finally:
        action.tell(closing(run, diagnosis, overrides, check_mode))
    # Whatever raftmend_fail_on says, a repair has not succeeded while something critical remains.
    strict = replace(options, fail_on="critical") if options.fail_on == "never" else options
    why = why_failed(run, diagnosis, verdict_of(diagnosis, strict), check_mode)
    return {"failed": True, "msg": as_printable(why)} if why else {"run": run.id if run.changes else None}


def _write_installer_overrides(run: Run, options: Options, label: str) -> list[str]:
    files = {f"lasting/{label}/{name}": text for plan in run.plans for name, text in plan.override_files.items()}
    directory = write_output(options, files)
    return [short_path(str(directory / name)) for name in files]
