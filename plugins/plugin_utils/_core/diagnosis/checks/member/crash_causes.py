"""What a service's last words change in the finding that it is down."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from textwrap import shorten

from ....common.finding_kinds import FixMode, Kind
from ....formats.logs.explain import Explanation, telling_text
from ....formats.logs.patterns import cause_descriptions
from ....model.data_verdict import data_is_back
from ....model.services import Member, Service, State
from ...by_hand import service as by_hand
from ...by_hand.hints import with_commands
from ...findings import Finding, Fix, advice
from .fatal_lines import cause_of_death, fails_alike, fatal_lines
from .members import rejoining, start, whereabouts
from .start_rule import why_not_start

# With more candidates than this, the first is a guess.
_FEW_CAUSES = 3
# The journal's times are whole seconds.
_ROUNDING = 1
# The evidence has the line whole.
_LONGEST_QUOTE = 200
# After this long, what made it fail may have passed.
_STILL_FAILING = timedelta(minutes=10)
_WITHOUT_DATA = ("already-bootstrapped", "data-dir-no-directory")


def start_unless_damaged(service: Service) -> Fix:
    """Offer a start, unless the data is damaged. A finding that explains the crash inherits this remedy."""
    fix, cause = start(service), cause_of_death(service)
    if cause and cause.known.blocks_start == "always" and fix.mode is not FixMode.ADVICE:
        return _instead_of_a_start(service, cause)
    return fix


def why_start_fails_again(service: Service) -> str | None:
    """Its log names a cause that no change of a file mends, such as damaged data."""
    cause = cause_of_death(service)
    return f"its last start failed{_reason(cause)}" if cause and cause.known.blocks_start == "always" else None


def with_causes(findings: Sequence[Finding], services: Sequence[Service], *kinds: Kind) -> list[Finding]:
    """After folding, a finding of these kinds has no other explanation, so its cause is taken from the log."""
    down = {(each.host.name, whereabouts(each)[0]): each for each in services if each.state is not State.RUNNING}
    own = ((each, each.kind in kinds and down.get((each.hosts[0], each.evidence[0]))) for each in findings)
    return [_with_cause(finding, service) if service else finding for finding, service in own]


def _with_cause(finding: Finding, service: Service) -> Finding:
    cause = cause_of_death(service)
    if not cause:
        return finding
    reason, blocked = _reason(cause), _blocks_start(service, cause)
    if service.state is State.STOPPED:
        if not blocked:
            return finding
        quoted = (("log", line) for line in fatal_lines(service))
        finding = replace(finding, evidence=(*finding.evidence, *quoted))
        reason = f", and its last start failed{reason}"
    finding = replace(finding, summary=f"{finding.summary.removesuffix('.')}{reason}.")
    if blocked and finding.fix.mode is not FixMode.ADVICE:
        return replace(finding, fix=_instead_of_a_start(service, cause))
    return finding


def _reason(cause: Explanation) -> str:
    if cause.known.reason:
        return f": {cause.known.reason}"
    if not cause.causes or cause.causes[0] == "crash" or len(cause.causes) > _FEW_CAUSES:
        return f' with "{shorten(telling_text(cause.line), _LONGEST_QUOTE, placeholder=" ...")}"'
    return (": " if len(cause.causes) == 1 else ", most likely because ") + cause_descriptions()[cause.causes[0]]


def _blocks_start(service: Service, cause: Explanation) -> bool:
    # A disk that was mounted since, or a symlink that was mended, changes none of its settings.
    if cause.pattern in _WITHOUT_DATA and isinstance(service, Member) and data_is_back(service):
        return False
    blocks = cause.known.blocks_start or ("until-changed" if _recurs(service, cause) else None)
    return is_since_last_edit(service, cause) if blocks == "until-changed" else bool(blocks)


def is_since_last_edit(service: Service, cause: Explanation) -> bool:
    """Whether no file on its host has changed since it said this. A line without a time counts."""
    if not cause.line.time:
        return True
    said, now = cause.line.time.timestamp() + _ROUNDING, service.host.now.timestamp() + _ROUNDING
    return not any(file.modified and said < file.modified <= now for file in service.host.files.values())


def _recurs(service: Service, cause: Explanation) -> bool:
    """kube-apiserver fails alike for as long as etcd is away, so that says nothing of its next start."""
    is_recent = cause.line.time and service.host.now - cause.line.time <= _STILL_FAILING
    return isinstance(service, Member) and bool(is_recent) and fails_alike(service)


def _instead_of_a_start(service: Service, cause: Explanation) -> Fix:
    text = f"Do not start {service} yet, since it would fail in the same way. {with_commands(cause.next_step, service)}"
    if isinstance(service, Member) and cause.known.blocks_start == "always":
        return advice(f"{text} {rejoining(service)}" if service.cluster.has_quorum else text)
    if why := why_not_start(service, service):
        return advice(f"{text} {why}")
    return advice(f"{text} {by_hand.start(service, 'start it once that is mended')}" if service.unit else text)
