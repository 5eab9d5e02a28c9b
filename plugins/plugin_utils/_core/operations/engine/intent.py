"""What a run is to change, and what that means for an earlier run that was cut short."""

from __future__ import annotations

import hashlib
import json
from datetime import datetime, timedelta

from ...common.errors import RaftmendError
from ...common.json_type import Json
from ...common.playbook_command import playbook_command
from ...common.wording import listed
from ...diagnosis.checks.config.addresses import ADDRESS_ABSENT
from ...inventory.options import Options
from ...plan.history import MODULE, ROLLBACK, PastRun, past_runs, run_id
from .types import Operation, Situation

_RESUME_WITHIN = timedelta(days=1)


def intent_of(operation: Operation, options: Options) -> Json:
    """A digest of each option that was given, since a setting's value may be a secret."""
    given = {name: getattr(options, name) for name in operation.intent}
    return {name: _digest(value) for name, value in given.items() if value != getattr(Options, name)}


def _digest(value: object) -> str:
    if isinstance(value, dict):
        value = tuple((str(name), str(item)) for name, item in value.items())
    text = json.dumps(sorted(value) if isinstance(value, tuple) else value)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def run_to_resume(operation: Operation, situation: Situation) -> str | None:
    """A run that was cut short goes on under its own id, so that one rollback undoes all of it."""
    past = _unfinished_run(situation)
    if past is None or past.command != operation.command:
        return None
    ours, theirs = intent_of(operation, situation.options), past.intent
    is_same = all(theirs is not None and theirs.get(name) == ours.get(name) for name in operation.intent)
    return past.id if is_same or operation.may_resume(situation, past) else None


def check_no_other_is_unfinished(operation: Operation, situation: Situation) -> None:
    past = _unfinished_run(situation)
    if operation.may_intervene or past is None or not past.hosts or past.command in (operation.command, MODULE):
        return
    invocation = situation.model.invocation
    lines = [
        f"Run {past} has not finished, so {operation.command} does not begin. Nothing was changed.",
        f"To finish that run, add {_variables_of(past)} to this command on the controller, as before:"
        if past.intent
        else "To finish that run, on the controller:",
        f"  {playbook_command(past.command, invocation)}",
    ]
    if past.command != ROLLBACK and not past.irreversible_phase and ADDRESS_ABSENT.id not in past.findings:
        lines += [
            "To undo it, on the controller:",
            f"  {playbook_command(ROLLBACK, invocation, f'raftmend_run={past.id}')}",
        ]
    raise RaftmendError("\n".join(lines))


def what_is_left_out(operation: Operation, situation: Situation) -> str:
    """A run with other variables does not do what the one that was cut short had yet to begin."""
    past = _unfinished_run(situation)
    if past is None or past.command != operation.command or past.intent in (None, {}, situation.run.intent):
        return ""
    return (
        f"NOTE  Run {past} was cut short, and may not have reached every host. "
        f"To complete its change, run again with its {_variables_of(past)}."
    )


def _variables_of(run: PastRun) -> str:
    return listed([f"raftmend_{name}" for name in run.intent or ()], most=12)


def _unfinished_run(situation: Situation) -> PastRun | None:
    last = next(reversed(past_runs(situation.model)), None)
    if last is None or last.finished or not _is_recent(last, situation.now):
        return None
    # A new journal in the place of a lost one would hide the loss.
    return None if last.damaged or last.lost_on(situation.model) else last


def _is_recent(run: PastRun, now: datetime) -> bool:
    ages = [host.now.timestamp() - summary["began"] for host, summary in run.summaries.items() if "began" in summary]
    return min(ages) < _RESUME_WITHIN.total_seconds() if ages else run.id > run_id(now - _RESUME_WITHIN)
