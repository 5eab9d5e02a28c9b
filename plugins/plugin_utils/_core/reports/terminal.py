"""A report as the operator reads it in the terminal."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence

from ..common.json_type import Json
from ..common.wording import counted, printable
from ..diagnosis.checks.member.quorum import QUORUM_LOST
from .views import CONTROL_WORDS, cluster_title, dated, details, fix_pieces, host_list, tone, withheld_note, worst_first

# Given a severity or a verdict's status, and a text.
Paint = Callable[[str, str], str]
WIDTH = 118
COMMAND_INDENT = " " * 16
_CODE = re.compile("`[^`]+`")
_MOST_ROWS = 8
_MOST_CHANGES = 40
_RANKS = ("waived", "info", "warning", "critical")


def plain(_tone: str, text: str) -> str:
    return text


def render(report: Json, paint: Paint = plain) -> str:
    """The worst comes last, just above the verdict, where the eye is when the run ends."""
    blocks = [member_lines(cluster) for cluster in report["clusters"]]
    if "controls" in report:
        blocks.append(["CIS CONTROLS", *control_lines(report["controls"])])
    if "changes" in report:
        blocks.append([printable(f"SINCE  {dated(report['changes']['since'])}"), *change_lines(report["changes"])])
    blocks += [gap_lines(gap, paint) for gap in report["not_checked"]]
    notes = [each for each in report["findings"] if tone(each) == "info" and report["verdict"]["status"] == "critical"]
    if notes:
        blocks.append([f"The reports also have {counted(len(notes), 'harmless note')}, which can wait."])
    for finding in sorted((each for each in worst_first(report) if each not in notes), key=_weight):
        heading = _heading(tone(finding).upper(), finding["hosts"], finding["id"])
        blocks.append([paint(tone(finding), heading), *finding_lines(finding)])
    blocks += [_wrapped(text, "") for text in withheld_note(report["rerun"]["withheld"])]
    blocks.append([paint(report["verdict"]["status"], printable(report["verdict"]["text"]))])
    return "\n\n".join("\n".join(block) for block in blocks)


def _weight(finding: Json) -> tuple[int, bool]:
    return _RANKS.index(tone(finding)), finding["id"] == QUORUM_LOST.id


def finding_lines(finding: Json, most: int = _MOST_ROWS) -> Iterator[str]:
    yield from _wrapped(finding["summary"])
    for label, text in details(finding, most):
        yield from _row(label, text)
    for index, (text, is_command) in enumerate(fix_pieces(finding)):
        # A command is never wrapped, so that it can be copied.
        yield from [COMMAND_INDENT + printable(text)] if is_command else _row("" if index else "fix", text)


def gap_lines(gap: Json, paint: Paint = plain) -> list[str]:
    return [paint("incomplete", _heading("NOT CHECKED", gap["hosts"])), *_wrapped(f"{gap['what']}: {gap['why']}")]


def member_lines(cluster: Json) -> list[str]:
    rows = [
        (member["host"], member["name"], f"etcd {member['version'] or '?'}", member["installer"], member["standing"])
        for member in cluster["members"]
    ]
    return [printable(f"CLUSTER  {cluster_title(cluster)}"), *columns(rows)]


def control_lines(controls: list[Json]) -> list[str]:
    return columns([(control["control"], CONTROL_WORDS[control["status"]], control["title"]) for control in controls])


def change_lines(changes: Json) -> list[str]:
    lines, items = [], changes["items"]
    for change in items[:_MOST_CHANGES]:
        lines += _row(change["kind"], "  ".join(filter(None, (host_list(change["hosts"]), change["text"]))))
    if len(items) > _MOST_CHANGES:
        lines += _row("", f"and {len(items) - _MOST_CHANGES} more in report.json")
    return lines or ["  Nothing changed."]


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _heading(word: str, hosts: list[str], identifier: str = "") -> str:
    return printable("  ".join(filter(None, (word, host_list(hosts), identifier))))


def _row(label: str, text: str) -> list[str]:
    return _wrapped(text, f"  {printable(label):<9} ", " " * 12)


def _wrapped(text: str, first: str = "  ", rest: str = "  ") -> list[str]:
    """A command between backticks is not broken, so that it can be copied."""
    lines = textwrap.wrap(
        _CODE.sub(lambda found: found[0].replace(" ", "\0"), printable(text)),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines]
