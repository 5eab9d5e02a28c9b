"""Ask the run's operation for its next round, and print it."""

from __future__ import annotations

import os
from datetime import datetime, timezone
from functools import partial

from ansible.errors import AnsibleError

from ....module_utils._host.apply.restore.examining import describe_snapshot
from ..._core.common.errors import RaftmendError
from ..._core.common.json_type import Json
from ..._core.diagnosis.diagnose import diagnose
from ..._core.inventory.scope import CNI_USES_ETCD, workers
from ..._core.operations.engine.advance import advance
from ..._core.operations.engine.run import Run
from ..._core.operations.engine.types import Files, Round, Situation
from ..._core.operations.known import OPERATIONS
from ..._core.reports.plan import preview
from ..csr_files import read_csr_files
from ..output import output_directory, remove_output, short_path, write_output
from ..variables import plain
from ..workspace import REFUSAL
from .stepping import RunAction


def plan_next_round(action: RunAction) -> Json:
    if action.workspace.load(REFUSAL):
        return {"steps": [], "look_again": False, "keeps_evidence": True, "more": False}
    with action.changing_run() as run:
        action.stepper(run).renew_leases()
        try:
            next_round = advance(OPERATIONS[run.command], _situation(action, run))
        except RaftmendError as error:
            # The closing task fails instead of this one, since under max_fail_percentage Ansible would skip `always`.
            run.error, next_round = str(error), Round()
        if next_round.files:
            _change_files(action, run, next_round.files)
    action.tell(next_round.text)
    if next_round.plan and not run.stopped:
        action.tell(preview(next_round.plan, show_diffs=bool(action._task.diff)))
    indexes = () if run.stopped else range(run.next_step, len(run.steps))
    return {
        "changed": bool(action._task.check_mode and next_round.plan and next_round.plan.steps),
        "steps": [
            {"index": index, "host": run.delegate_for(run.steps[index]), "label": run.label(index)} for index in indexes
        ],
        "look_again": next_round.look_again,
        "keeps_evidence": bool(next_round.plan and next_round.plan.keeps_evidence),
        "include_workers": run.include_workers or bool(action.options.workers),
        "more": next_round.more,
    }


def _situation(action: RunAction, run: Run) -> Situation:
    evidence, options = action.workspace.evidence(), action.options
    unvisited = [host for host in workers(action.variables["groups"], options) if host not in evidence["hosts"]]
    return Situation(
        run,
        evidence,
        diagnose(evidence, options),
        options,
        datetime.now(timezone.utc),
        check_mode=bool(action._task.check_mode),
        unvisited_workers=unvisited,
        cni_uses_etcd=bool(unvisited) and _cni_uses_etcd(action, unvisited[0]),
        output_dir=short_path(f"{output_directory(options)}/"),
        read_csr_files=partial(read_csr_files, options),
        examine_snapshot=_examine_snapshot,
    )


def _examine_snapshot(name: str) -> Json:
    path = os.path.abspath(os.path.expanduser(name))
    return {**describe_snapshot(path), "path": path}


def _cni_uses_etcd(action: RunAction, worker: str) -> bool:
    try:
        return any(plain(action.variables["hostvars"][worker].get(name)) == value for name, value in CNI_USES_ETCD)
    except AnsibleError:
        # This variable can be evaluated only inside kubespray, so the hosts' files decide.
        return True


def _change_files(action: RunAction, run: Run, files: Files) -> None:
    try:
        remove_output(action.options, files.remove)
        write_output(action.options, files.write)
    except RaftmendError as error:
        if files.required:
            run.stopped = str(error)
        else:
            action.tell(f"NOTE  {error}")
    else:
        action.tell(files.announcement)
