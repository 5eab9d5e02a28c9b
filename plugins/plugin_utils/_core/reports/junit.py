"""junit.xml: a case fails exactly when it fails the playbook."""

from __future__ import annotations

from ..common.json_type import Json
from .markup import Markup, on_lines, tag
from .terminal import finding_lines
from .views import host_list

_FAILING = {"critical": ("critical",), "warning": ("critical", "warning"), "never": ()}
_MOST_ROWS = 50
# Its outcome, which is None for a pass, and its element.
Case = tuple[str | None, Markup]


def render(report: Json) -> str:
    verdict = report["verdict"]
    cases = [_finding(finding, verdict["fail_on"]) for finding in report["findings"]]
    cases += [_gap(gap) for gap in report["not_checked"]]
    if not verdict["failed"]:
        # CI systems take a suite without cases for a mistake.
        cases.append(_case("raftmend.etcd", "verdict", None, "", [verdict["text"]]))
    outcomes = [outcome for outcome, _unused in cases]
    counts = {"tests": len(cases), "failures": outcomes.count("failure"), "errors": outcomes.count("error")}
    suite = tag(
        "testsuite",
        on_lines(["", *(element for _unused, element in cases)]),
        name="raftmend.etcd",
        timestamp=report["collected_at"].removesuffix("Z"),
        time=0,
        skipped=outcomes.count("skipped"),
        **counts,
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tag("testsuites", suite, **counts)}\n'


def _finding(finding: Json, fail_on: str) -> Case:
    outcome = "skipped" if finding["waived"] else "failure" if finding["severity"] in _FAILING[fail_on] else None
    name = ": ".join(filter(None, (host_list(finding["hosts"]), finding["summary"])))
    message = f"waived: {finding['waived']}" if finding["waived"] else f"{finding['severity']}: {finding['summary']}"
    return _case(finding["id"], name, outcome, message, list(finding_lines(finding, _MOST_ROWS)))


def _gap(gap: Json) -> Case:
    name = ": ".join(filter(None, (host_list(gap["hosts"]), gap["what"])))
    return _case("not_checked", name, "error" if gap["fails"] else "skipped", gap["why"], [gap["why"]])


def _case(group: str, name: str, outcome: str | None, message: str, lines: list[str]) -> Case:
    body = tag(outcome, on_lines(lines), message=message) if outcome else tag("system-out", on_lines(lines))
    return outcome, tag("testcase", body, classname=group, name=name, time=0)
