"""What every run does first."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .._core.common.errors import RaftmendError
from .._core.inventory.options import Options
from .._core.reports.names import EVIDENCE, REPORTS, SECOND_EVIDENCE
from .base import Action
from .output import is_among, remove_output
from .saved import load_baseline
from .variables import options_from


def begin_run(action: Action, *, offline: bool = False) -> None:
    """Check the variables, and remove the last run's reports, which must not pass for this one's even if it fails."""
    try:
        _check_policy(action.options)
        load_baseline(action)
    except RaftmendError:
        # The mistake may be in the name of an input, so no evidence is removed.
        with suppress(RaftmendError):
            _clear(_file_options(action), REPORTS)
        raise
    options = action.options if offline else replace(action.options, evidence=None)
    _clear(options, (*REPORTS, *SECOND_EVIDENCE.values(), *([] if offline else [EVIDENCE])))


def _check_policy(options: Options) -> None:
    if options.has_policy:
        # It imports every check. Most runs can leave that until Ansible is busy with the first visit.
        from .._core.diagnosis.policy.validate import check_policy

        check_policy(options)


def _file_options(action: Action) -> Options:
    """The options that name files. They can be read even if another variable is wrong."""
    names = ("output_dir", "evidence", "baseline")
    variables = {name: action.variables[name] for suffix in names if (name := f"raftmend_{suffix}") in action.variables}
    return options_from(variables, action._templar)


def _clear(options: Options, names: tuple[str, ...]) -> None:
    # A baseline that is a report has been read by now, and would pass for this run's.
    inputs = {name: [options.evidence] if name in REPORTS else [options.evidence, options.baseline] for name in names}
    # `publish` warns of a directory that cannot be written.
    with suppress(RaftmendError):
        remove_output(options, (name for name in names if not is_among(options, name, inputs[name])))
