"""What a service's last words change in the finding that it is down."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace

from ....common.finding_kinds import FixMode, Kind
from ....formats.logs.explain import Explanation
from ....formats.logs.patterns import cause_descriptions
from ....model.services import Member, Service, State
from ...findings import Finding, Fix, advice
from .fatal_lines import cause_of_death, fatal_lines
from .members import rejoining, start, whereabouts
from .start_rule import why_not_start

# With more candidates than this, the first is a guess.
_FEW_CAUSES = 3
# The journal's times are whole seconds.
_ROUNDING = 1


def start_unless_damaged(service: Service) -> Fix:
    """Offer a start, unless the data is damaged. A finding that explains the crash inherits this remedy."""
    fix, cause = start(service), cause_of_death(service)
    if cause and cause.known.blocks_start == "always" and fix.mode is not FixMode.ADVICE:
        return _instead_of_a_start(service, cause)
    return fix


def why_start_fails_again(service: Service) -> str | None:
    """Its log names a cause that no change of a file mends, such as damaged data."""
    cause = cause_of_death(service)
    return f"its last start failed{_reason(cause) or ''}" if cause and cause.known.blocks_start == "always" else None


def with_causes(findings: Sequence[Finding], services: Sequence[Service], *kinds: Kind) -> list[Finding]:
    """After folding, a finding of these kinds has no other explanation, so its cause is taken from the log."""
    down = {(each.host.name, whereabouts(each)[0]): each for each in services if each.state is not State.RUNNING}
    own = ((each, each.kind in kinds and down.get((each.hosts[0], each.evidence[0]))) for each in findings)
    return [_with_cause(finding, service) if service else finding for finding, service in own]


def _with_cause(finding: Finding, service: Service) -> Finding:
    cause = cause_of_death(service)
    if not cause or not (reason := _reason(cause)):
        return finding
    blocked = _blocks_start(service, cause)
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


def _reason(cause: Explanation) -> str | None:
    if cause.known.reason:
        return f": {cause.known.reason}"
    if not cause.causes or cause.causes[0] == "crash" or len(cause.causes) > _FEW_CAUSES:
        return None
    return (": " if len(cause.causes) == 1 else ", most likely because ") + cause_descriptions()[cause.causes[0]]


def _blocks_start(service: Service, cause: Explanation) -> bool:
    if cause.known.blocks_start != "until-changed" or not cause.line.time:
        return bool(cause.known.blocks_start)
    said, now = cause.line.time.timestamp() + _ROUNDING, service.host.now.timestamp() + _ROUNDING
    return not any(file.modified and said < file.modified <= now for file in service.host.files.values())


def _instead_of_a_start(service: Service, cause: Explanation) -> Fix:
    text = f"{service} is not started, since it would fail in the same way. {cause.next_step}"
    if isinstance(service, Member) and cause.known.blocks_start == "always":
        return advice(f"{text} To replace it: {rejoining(service)}" if service.cluster.has_quorum else text)
    if why := why_not_start(service, service):
        return advice(f"{text} {why}")
    return advice(f"{text} Then run `systemctl start {shlex.quote(service.unit)}` there." if service.unit else text)
