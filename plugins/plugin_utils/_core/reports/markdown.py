"""report.md. All that a host had a hand in is set as code, where no tracker sees a link, a mention or markup."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

from ..common.json_type import Json
from ..common.wording import printable
from .terminal import COMMAND_INDENT, change_lines, control_lines, finding_lines, gap_lines, member_lines
from .views import dated, host_list, tone, withheld_note, worst_first

_MOST_ROWS = 20


def render(report: Json) -> str:
    verdict = report["verdict"]
    anonymized = " Names and addresses are replaced." if report["anonymized"] else ""
    parts = [
        f"# etcd diagnosis: {verdict['status']}",
        _code(verdict["text"]),
        f"Collected {_code(dated(report['collected_at']))} by raftmend.etcd.{anonymized}",
    ]
    if report["findings"]:
        parts.append("## Findings")
    for finding in worst_first(report):
        where = f" on {_code(host_list(finding['hosts']))}" if finding["hosts"] else ""
        heading = f"### {tone(finding).capitalize()}: {_code(finding['id'])}{where}"
        parts += [heading, *_finding(finding)]
    parts += map(_code, withheld_note(report["rerun"]["withheld"]))
    if report["not_checked"]:
        parts += ["## Not checked", _block(line for gap in report["not_checked"] for line in gap_lines(gap))]
    if changes := report.get("changes"):
        parts += [f"## Changes since {_code(dated(changes['since']))}", _block(change_lines(changes))]
    if report["clusters"]:
        parts += ["## Members", *(_block(member_lines(cluster)) for cluster in report["clusters"])]
    if "controls" in report:
        parts += ["## CIS controls", _block(control_lines(report["controls"]))]
    return "\n\n".join(parts) + "\n"


def _finding(finding: Json) -> Iterator[str]:
    """Each command has a block of its own, which a tracker lets one copy with a click."""
    for is_command, lines in groupby(finding_lines(finding, _MOST_ROWS), lambda line: line.startswith(COMMAND_INDENT)):
        yield _block(lines, "sh" if is_command else "text")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    fence, space = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{space}{printable(text)}{space}{fence}"


def _block(lines: Iterable[str], language: str = "text") -> str:
    text = textwrap.dedent("\n".join(lines))
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"
