"""The message with which a run fails. It gets pasted alone, so it names host, finding, cause and next command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..common.json_type import Json
from ..common.steps import laid_out, paragraphs, pieces
from ..common.wording import counted, printable
from .views import fix_text, host_list, withheld_note

_MOST_CAUSES = 3


def failure_message(report: Json) -> str:
    """For the content of report.json. The verdict is its first line."""
    verdict, rerun = report["verdict"], report["rerun"]
    causes = causes_of(report["findings"], report["not_checked"], verdict["fail_on"], rerun["command"])
    return "\n".join(map(printable, [verdict["text"], *causes, *withheld_note(rerun["withheld"])]))


def causes_of(findings: Sequence[Json], gaps: Sequence[Json], fail_on: str, diagnose_command: str) -> Iterator[str]:
    """The lines under a verdict that fails."""
    severities = ("critical", "warning") if fail_on == "warning" else ("critical",)
    failing = [each for each in findings if each["severity"] in severities and not each["waived"]]
    # A repair comes before any step by hand, among which are the last resorts.
    lead = next((each for each in failing if each["fix"]["command"]), next(iter(failing), None))
    shown = [each for index, each in enumerate(failing) if index < _MOST_CAUSES or each is lead]
    holes = [gap for gap in gaps if gap["fails"]]
    yield from (f"{_label(each)}: {each['summary']}" for each in shown)
    for gap in holes[:_MOST_CAUSES]:
        yield f"Not checked{_where(gap)}: {gap['what']}: {gap['why']}"
    if more := len(failing) - len(shown) + len(holes[_MOST_CAUSES:]):
        yield f"The report has {more} more."
    advice = fix_text(lead) if lead else ""
    if not any(is_command for _text, is_command in pieces(advice)):
        advice = paragraphs(filter(None, (advice, f"On the controller, look again afterwards: `{diagnose_command}`")))
    yield from _up_to_a_command(f"To fix {lead['id']}: {advice}" if lead else f"Mend that first. {advice}")


def _where(item: Json) -> str:
    return f" on {host_list(item['hosts'])}" if item["hosts"] else ""


def _label(finding: Json) -> str:
    return f"{finding['id']}{_where(finding)}"


def _up_to_a_command(advice: str) -> Iterator[str]:
    """All the words before the first command, since they say when it may be run."""
    commands = [index for index, (_text, is_command) in enumerate(pieces(advice)) if is_command]
    lines = laid_out(advice)
    yield from lines[: commands[0] + 1] if commands[1:] else lines
    if commands[1:]:
        yield f"The report has {counted(len(commands) - 1, 'more command')}. Read the whole finding before you begin."
