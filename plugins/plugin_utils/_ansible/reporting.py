"""Print a diagnosis and write its reports."""

from __future__ import annotations

import importlib
import os
from contextlib import suppress
from dataclasses import replace

from .._core.common.errors import RaftmendError
from .._core.common.json_type import Json
from .._core.common.wording import printable
from .._core.diagnosis.findings import Diagnosis
from .._core.diagnosis.policy.validate import check_policy
from .._core.diagnosis.registry import all_checks
from .._core.evidence.document import Evidence
from .._core.inventory.options import Options
from .._core.reports.names import EVIDENCE, REPORTS, SECOND_EVIDENCE
from .base import Action
from .output import is_among, remove_output, write_output
from .saved import load_baseline
from .variables import options_from


def import_checks_and_reports() -> None:
    """In Ansible's main process, so that every later worker has them."""
    all_checks()
    for name in ("files", "terminal"):
        importlib.import_module(f".._core.reports.{name}", __package__)


def begin_run(action: Action, *, offline: bool = False) -> None:
    """Check the variables, and remove the last run's reports, which must not pass for this one's even if it fails."""
    try:
        check_policy(action.options)
        load_baseline(action)
    except RaftmendError:
        # The mistake may be in the name of an input, so no evidence is removed.
        with suppress(RaftmendError):
            _clear(_file_options(action), REPORTS)
        raise
    options = action.options if offline else replace(action.options, evidence=None)
    _clear(options, (*REPORTS, *SECOND_EVIDENCE.values(), *([] if offline else [EVIDENCE])))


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


def publish(
    action: Action, diagnosis: Diagnosis, evidence: Evidence, *, quiet: bool = False, offline: bool = False
) -> Json:
    """Returns the content of report.json."""
    # The first task of a run imports this file too, and renders nothing.
    from .._core.reports.files import documents, report_files
    from .._core.reports.terminal import render

    options = action.options
    report, evidence = documents(diagnosis, evidence, options, load_baseline(action))
    text, unwritten = render(report, action.paint), ""
    try:
        files, warning = _sparing_inputs(report_files(report, evidence, options), options, offline)
        directory = write_output(options, files)
        text += printable(f"  Reports: {short_path(str(directory))}/") + warning
    except RaftmendError as error:
        unwritten = printable(f"WARNING  This run has left no reports, and any that are there are old. {error}")
    finally:
        # In an outage the findings matter more than the files.
        blocks = [unwritten] if quiet else [text, unwritten, _upgrade_answer(action, report)]
        if any(blocks):
            action.say("\n\n".join(filter(None, blocks)))
    return report


def _upgrade_answer(action: Action, report: Json) -> str:
    if not (upgrade := report.get("upgrade")):
        return ""
    answer = action.paint("healthy" if upgrade["ready"] else "warning", printable(upgrade["text"]))
    return "\n".join([answer, *(f"  {printable(reason)}" for reason in upgrade["reasons"])])


def _sparing_inputs(files: dict[str, str], options: Options, offline: bool) -> tuple[dict[str, str], str]:
    """Keep the outputs from overwriting an input. Only new evidence with real names may replace a baseline."""
    inputs = [options.evidence if offline else None, options.baseline if offline or options.anonymize else None]
    if not is_among(options, EVIDENCE, inputs):
        return files, ""
    text, second = files.pop(EVIDENCE), SECOND_EVIDENCE[options.anonymize]
    if not is_among(options, second, inputs) and (options.anonymize or not is_among(options, EVIDENCE, inputs[:1])):
        files[second] = text
    warning = f"\nThe {EVIDENCE} there is your input, and is left as it was. The one to post is {second}."
    return files, warning if options.anonymize else ""


def short_path(path: str) -> str:
    """Relative to the user's directory, if it lies below."""
    return path.removeprefix(os.getcwd().rstrip("/") + "/")
