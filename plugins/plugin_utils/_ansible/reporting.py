"""Print a diagnosis and write its reports."""

from __future__ import annotations

from .._core.common.errors import RaftmendError
from .._core.common.json_type import Json
from .._core.common.wording import printable
from .._core.diagnosis.findings import Diagnosis
from .._core.evidence.document import Evidence
from .._core.inventory.options import Options
from .._core.reports.files import documents, report_files
from .._core.reports.names import EVIDENCE, SECOND_EVIDENCE
from .._core.reports.terminal import render
from .base import Action
from .output import is_among, short_path, write_output
from .saved import load_baseline


def publish(
    action: Action, diagnosis: Diagnosis, evidence: Evidence, *, quiet: bool = False, offline: bool = False
) -> Json:
    """Returns the content of report.json."""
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
