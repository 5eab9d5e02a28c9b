"""`raftmend_rules`: the operator's own checks, as JMESPath expressions over the `clusters` of report.json."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...common.errors import RaftmendError
from ...common.finding_kinds import KINDS, Kind, Severity
from ...inventory.options import Options, did_you_mean
from ...model.as_json import cluster_json
from ...model.cluster import Gap, Model
from ..findings import Finding, advice
from ..registry import all_checks
from .entries import Entry, read_entries

if TYPE_CHECKING:
    from jmespath.parser import ParsedResult

_KEYS = ("id", "select", "require", "message", "show", "severity", "fix")
_MOST_CHARACTERS = 300


class _OwnKind(Kind):
    def __post_init__(self) -> None:
        """The operator's ids stay out of the catalogue."""


@dataclass(frozen=True)
class Rule:
    kind: Kind
    severity: Severity
    select: ParsedResult
    require: ParsedResult
    show: ParsedResult | None


def read_rules(options: Options) -> list[Rule]:
    rules: dict[str, Rule] = {}
    all_checks()
    for entry in read_entries("raftmend_rules", options.rules, _KEYS):
        identifier = entry.text("id")
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", identifier):
            raise entry.error(f"the id {identifier!r} may hold only letters, digits, dots, dashes and underscores.")
        if identifier in KINDS or identifier in rules:
            raise entry.error(f"the id {identifier} is taken.")
        rules[identifier] = _rule(identifier, entry)
    return list(rules.values())


def apply_rules(model: Model, options: Options) -> Iterator[Finding | Gap]:
    if not options.rules:
        return
    document = {"clusters": [cluster_json(cluster) for cluster in model.clusters]}
    for rule in read_rules(options):
        what = f"the rule {rule.kind.id}"
        try:
            selected = rule.select.search(document)
            items = selected if isinstance(selected, list) else [] if selected is None else [selected]
            findings = [finding for item in items if (finding := _judge(rule, item))]
        # JMESPath's own errors are ValueErrors; ordering text against a number raises TypeError.
        except (ValueError, TypeError) as error:
            yield Gap(what, (), f"it cannot be evaluated: {str(error)[:_MOST_CHARACTERS]}", fails=True)
            continue
        yield from findings
        if not items:
            yield Gap(what, (), f"{rule.select.expression} selects nothing")


def _rule(identifier: str, entry: Entry) -> Rule:
    severity, severities = entry.text("severity", "warning"), [severity.value for severity in Severity]
    if severity not in severities:
        raise entry.error(f"severity must be one of {', '.join(severities)}.{did_you_mean(severity, severities)}")
    message = entry.text("message", f"The rule {identifier} does not hold.")
    fix = entry.text("fix", "Meet the rule, or waive it in raftmend_ignore.")
    return Rule(
        _OwnKind(identifier, message, "A rule in raftmend_rules.", fix),
        Severity(severity),
        _compile(entry, "select", "clusters[].members[]"),
        _compile(entry, "require"),
        _compile(entry, "show") if "show" in entry.values else None,
    )


def _compile(entry: Entry, key: str, default: str | None = None) -> ParsedResult:
    try:
        import jmespath
    except ImportError:
        command = shlex.join([sys.executable, "-m", "pip", "install", "jmespath"])
        raise RaftmendError(f"raftmend_rules needs jmespath on the controller. Install it: {command}") from None
    try:
        return jmespath.compile(entry.text(key, default))
    except (ValueError, RecursionError) as error:
        hint = 'Put a name with dashes in double quotes, and a number in backticks: settings."max-wals".value > `3`'
        raise entry.error(f"{key} is not JMESPath. {error}\n{hint}") from None


def _judge(rule: Rule, item: Any) -> Finding | None:
    answer = rule.require.search(item)
    # To JMESPath, zero is true.
    if answer is not False and answer not in (None, "", [], {}):
        return None
    hosts = _hosts(item)
    evidence = [("requires", rule.require.expression)]
    if answer is None:
        evidence.append(("note", "it gives null: a name may be misspelt, or the value unknown"))
    if rule.show:
        evidence.append(("found", " ".join([*hosts[:1], json.dumps(rule.show.search(item))[:_MOST_CHARACTERS]])))
    return Finding(rule.kind, rule.severity, hosts, rule.kind.symptom, advice(rule.kind.fix), tuple(evidence))


def _hosts(item: Any) -> tuple[str, ...]:
    if not isinstance(item, dict):
        return ()
    if isinstance(item.get("host"), str):
        return (item["host"],)
    members = item.get("members")
    return tuple(dict.fromkeys(host for each in members for host in _hosts(each))) if isinstance(members, list) else ()
