"""The paths to the listeners that failed, and those that could not be tried."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...common.finding_kinds import Kind, Severity
from ...common.steps import Step
from ...common.wording import listed
from ...inventory.options import Options
from ...model.candidates import Candidate, Path, Site, Stated
from ...model.cluster import Gap
from ..checks.network.firewall import opening
from ..checks.preflight.kinds import ACCESS_ADDRESS, BLOCKED, DNS, LARGE_PACKETS, WRONG_ANSWER
from ..findings import Finding, advice
from .addresses import addresses_of, is_addressed
from .blame import Blame, blames
from .ports import ports_text

_WHAT_HAPPENS = {
    BLOCKED: "are blocked",
    LARGE_PACKETS: "lose their full-sized packets",
    WRONG_ANSWER: "end at the wrong host, port or program",
}
_REASONS = {"timeout": "it times out", "refused": "it is refused", "large_packets": "only small packets get through"}


def failed(site: Site, _options: Options) -> Iterator[Finding]:
    misnamed = [path for path in site.paths if not path.works and _is_misnamed(path, site)]
    yield from _unresolved(misnamed)
    tried = [path for path in site.paths if path not in misnamed]
    for member in site.members:
        inbound = [path for path in tried if path.target is member]
        at, listening = member.dialled_at, member.listens_on
        if at and listening and inbound and _is_dialled_elsewhere(member) and not any(path.works for path in inbound):
            yield _not_forwarded(member, at, listening, inbound)
            tried = [path for path in tried if path not in inbound]
    for kind in _WHAT_HAPPENS:
        alike = [path for path in tried if not path.works and _kind(path) is kind]
        # A path that fails in another way says nothing about this one.
        known = [path for path in tried if path.works or path in alike]
        yield from (_finding(kind, blame) for blame in blames(alike, known))


def _kind(path: Path) -> Kind:
    reason = path.facts.get("reason")
    if reason == "large_packets":
        return LARGE_PACKETS
    return BLOCKED if path.facts.get("stage") == "tcp" or reason in ("timeout", "closed") else WRONG_ANSWER


def _row(path: Path) -> tuple[str, str]:
    what = _REASONS.get(path.facts.get("reason", "")) or path.facts.get("detail") or "another host or port answers"
    return path.source.name, f"to {path.facts['url'].removeprefix('http://')} ({path.target.name}): {what}"


def _finding(kind: Kind, blame: Blame) -> Finding:
    """Hosts with the same closed ports get the same summary, and so become one finding."""
    sides = [f"incoming connections to {ports_text(blame.inbound)}"] * bool(blame.inbound)
    sides += [f"outgoing connections to {ports_text(blame.outbound)}"] * bool(blame.outbound)
    ports = sorted({path.port for path in blame.paths})
    if sides:
        summary = f"All {' and all '.join(sides)} {_WHAT_HAPPENS[kind]}."
    else:
        sources, targets = (listed(getattr(path, end).name for path in blame.paths) for end in ("source", "target"))
        summary = f"Connections from {sources} to {ports_text(ports)} of {targets} {_WHAT_HAPPENS[kind]}."
    down = [each.name for each in blame.hosts if each.host and each.host.found.get("loopback_is_down")]
    fix = opening(list(map(str, ports))) if kind is BLOCKED else kind.fix
    if down and not any(path.is_remote for path in blame.paths):
        fix = f"The loopback interface of {down[0]} is down. {Step(down[0], 'bring it up', 'ip link set lo up')}"
    return Finding(
        kind,
        Severity.CRITICAL,
        tuple(each.name for each in blame.hosts),
        summary,
        advice(fix),
        tuple(map(_row, dict.fromkeys(blame.paths))),
        needs=frozenset(need for each in blame.hosts for need in is_addressed(each, each.dialled_at)),
    )


def _is_dialled_elsewhere(member: Candidate) -> bool:
    at, listening = member.dialled_at, member.listens_on
    if not at or not at.address or not listening:
        return False
    return not member.has(at.address) if listening.is_wildcard else at.address != listening.address


def _not_forwarded(member: Candidate, at: Stated, listening: Stated, paths: Sequence[Path]) -> Finding:
    lacks = "" if member.has(at.address) else f" {member.name} does not have that address."
    return Finding(
        ACCESS_ADDRESS,
        Severity.CRITICAL,
        (member.name,),
        f"Nobody reaches {member.name} at {at.text}, which is its {at.variable}.{lacks}",
        advice(ACCESS_ADDRESS.fix),
        (("listens", f"etcd would listen on {listening.text}"), *map(_row, paths)),
        needs=is_addressed(member, at),
    )


def _is_misnamed(path: Path, site: Site) -> bool:
    """Its name gave no address, or one that is not known to lead to the member."""
    at = path.target.dialled_at
    known = {stated.address for stated in addresses_of(path.target)}
    known |= {other.facts["address"] for other in site.paths if other.target is path.target and other.works}
    return bool(at and not at.address and (path.facts.get("stage") == "dns" or path.facts.get("address") not in known))


def _unresolved(paths: Sequence[Path]) -> Iterator[Finding]:
    """One missing record is one finding, and so is one host whose resolver knows none of the names."""
    by_sources: dict[tuple[str, ...], list[Path]] = {}
    for target in dict.fromkeys(path.target for path in paths):
        own = [path for path in paths if path.target is target]
        by_sources.setdefault(tuple(dict.fromkeys(path.source.name for path in own)), []).extend(own)
    for sources, own in by_sources.items():
        names = {path: path.target.dialled_at.text for path in own if path.target.dialled_at}
        rows = (
            (path.source.name, f"{name} gives {path.facts.get('address') or 'no address: ' + path.facts['detail']}")
            for path, name in names.items()
        )
        yield Finding(
            DNS,
            Severity.CRITICAL,
            sources,
            f"On {listed(sources)}, looking up {listed(names.values())} does not lead to "
            f"{listed(path.target.name for path in own)}.",
            advice(DNS.fix),
            tuple(dict.fromkeys(rows)),
            needs=frozenset(need for path in own for need in is_addressed(path.target, path.target.dialled_at)),
        )


def untried(site: Site, _options: Options) -> Iterator[Gap]:
    """It fails the run only where no finding, and no other gap, says why."""
    tried = {(path.source, path.target, path.port) for path in site.paths}
    sources = [each for each in site.candidates if each.can_be_tried]
    for member in (each for each in site.members if each.can_be_tried):
        missing = {
            port for source in sources for port in source.ports_on(member) if (source, member, port) not in tried
        }
        if unheard := [port for port in missing if port not in member.tokens or not member.url(port)]:
            why = "preflight could not listen there, or has no address to dial"
            yield Gap(f"the paths to {ports_text(unheard)}", (member.name,), why)
        if late := missing.difference(unheard):
            why = "the listener ended before they were all tried; run preflight again, with a larger raftmend_timeout"
            yield Gap(f"the paths to {ports_text(late)}", (member.name,), why, fails=True)
