"""The addresses that a member listens on and advertises, against its host's interfaces."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ......module_utils._host.protocol import readdressed
from ....common.finding_kinds import Kind, Severity
from ....common.playbook_command import Invocation, playbook_step
from ....common.steps import numbered, paragraphs
from ....common.wording import listed
from ....formats.etcd_config.rules.listeners import LISTENERS
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, urls_of
from ....model.cluster import Model
from ....model.data_verdict import damage_to
from ....model.marks import unfinished_move
from ....model.services import Member, State
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...shared_faults import all_fixes
from ..cert.certificates import add_names
from ..member.start_rule import why_not_start, why_peer_url_stays
from .following import URL_SETTINGS, follow_former_member, follow_moves, needs_downtime, serving_certificate
from .listeners import cannot_bind, main_address, own_addresses, readable, rewritten
from .moves import PEER_URL, Move, answers_elsewhere, choices, given_addresses, gone_addresses, move_of, other_holders
from .settings import change, misset

ADDRESS_ABSENT = Kind(
    "config.address_absent",
    symptom="etcd exits at start or is cut off, often after a reboot, a new DHCP lease or on a host that was cloned.",
    cause="It is set to listen on, or to advertise, an address that its host does not have.",
    fix="On request the host's present address takes its place, in the settings, the certificates, the member list "
    "and kube-apiserver's files. That works also when every host has a new address.",
    errors=("bind: cannot assign requested address",),
)
_DOWNTIME = "Something that still serves must restart, so add -e raftmend_allow_downtime=true."

_LATER = "The other members follow their new addresses without it. Run the repair again when it has its data."


@check
def absent_addresses(model: Model, options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        moves = []
        for member in (each for each in readable(cluster.members) if each.host.addresses):
            move, why_not = move_of(member, options), why_peer_url_stays(member)
            if move and move.gone and (fix := _without_its_id(model, move)):
                yield _lacking(member, move.gone, fix)
            elif move and not why_not and not member.is_stray:
                moves.append(move)
            elif gone := gone_addresses(member, options):
                yield _lacking(
                    member, gone, advice(why_not) if move and why_not else _mend(model, options, member, gone)
                )
        for move in _left_behind(moves):
            moves.remove(move)
            if move.gone:
                yield _lacking(move.member, move.gone, advice(f"{why_not_start(move.member, move.member)} {_LATER}"))
        if moves:
            yield _moved(model, options, moves)


def _without_its_id(model: Model, move: Move) -> Fix | None:
    """For a host that can only come back as a new member."""
    member, host = move.member, move.member.host.name
    is_a_copy = any(answers_elsewhere(member.cluster, address) for address in move.old)
    if not member.cluster.has_quorum or not move.is_clear or is_a_copy:
        return None
    if member.stored and _lacks_sound_data(member):
        steps = {
            "remove_member": "remove the member if its data is gone",
            "add_member": f"add {host} again, at {listed(move.addresses.values())}",
        }
        commands = (
            playbook_step(what, name, model.invocation, f"raftmend_member={host}") for name, what in steps.items()
        )
        first = f"{why_not_start(member, member)} If you can bring its data back, do so and run diagnose again."
        if not any(map(model.can_sign, member.cluster.roots)) and member.identities:
            first += " No host has the key of etcd's CA, so have it ready as raftmend_ca_key before you begin."
        return advice(paragraphs([first, numbered(commands)]))
    if not member.stored and member.state is State.STOPPED:
        fix = all_fixes(follow_former_member(model, move))
        text = f"Use {listed(move.addresses.values())} instead, in its settings and certificates. It stays stopped."
        return replace(fix, text=text) if fix.remedies else fix
    return None


def _left_behind(moves: Sequence[Move]) -> list[Move]:
    """A member without sound data must not keep the others down. But none can get a peer URL that it keeps."""
    taken = {new for move in moves for new in move.addresses.values()}
    lost = [move for move in moves if _lacks_sound_data(move.member) and taken.isdisjoint(move.old)]
    return lost if len(lost) < len(moves) else []


def _lacks_sound_data(member: Member) -> bool:
    return member.state is not State.RUNNING and bool(not member.storage.has_wal or damage_to(member))


def _naming(member: Member, addresses: frozenset[str]) -> list[str]:
    return [name for name in URL_SETTINGS if any(str(url.address) in addresses for url in urls_of(member.config, name))]


def _lacking(member: Member, gone: frozenset[str], fix: Fix) -> Finding:
    host, outdated = member.host, _naming(member, gone)
    unbound = [] if host.inspected.get("binds_any_address") else [name for name in outdated if name in LISTENERS]
    verb = "listen on" if unbound else "advertise"
    summary = f"{member} is set to {verb} {listed(sorted(gone))}, which {host.name} does not have."
    finding = cannot_bind(ADDRESS_ABSENT, member, unbound or outdated, summary, fix)
    if not unbound:
        finding = replace(finding, risk=None, breaks=frozenset())
    return replace(
        finding,
        evidence=(*finding.evidence, ("has", listed(own_addresses(member)) or "only loopback")),
        breaks=finding.breaks.union(
            misset(member, outdated), (capabilities.unedited(member, name) for name in outdated)
        ),
    )


def _mend(model: Model, options: Options, member: Member, gone: frozenset[str]) -> Fix:
    """For an address by which the cluster does not know the member."""
    given = (address for address in given_addresses(member, options) if address in member.host.addresses)
    new = next(given, None) or main_address(member)
    if new is None:
        return advice(f"Give {member.host.name} that address back, or make etcd listen on one that it has.")
    settings = {
        name: rewritten(
            member,
            name,
            {url: [replace(url, host=new)] for url in urls_of(member.config, name) if str(url.address) in gone},
        )
        for name in _naming(member, gone)
    }
    names = add_names(model, member, [new]) if not set(settings).isdisjoint(ADVERTISE.values()) else []
    fix = all_fixes([on_request(f"Use {new} instead.", change(member, settings)), *names])
    if member.is_up and member.cluster.size == 1 and fix.remedies and not options.allow_downtime:
        return replace(fix, text=f"{fix.text} {_DOWNTIME}")
    return fix


def _moved(model: Model, options: Options, moves: Sequence[Move]) -> Finding:
    """All the moves of one cluster, since none can be followed without regard to the others."""
    cluster, fix = moves[0].member.cluster, _follow(model, options, moves)
    parts = [_lacking(move.member, move.gone, fix) for move in moves if move.gone]
    marks = [mark for move in moves if (mark := unfinished_move(move.member))]
    # Whoever has edited the settings has been told of member.peer_url, and a run that is resumed keeps its consent.
    is_by_hand = all(mark.reason == PEER_URL.id for mark in marks) and bool(marks or cluster.has_quorum) and not parts
    summary = _summary(moves)
    if len(moves) == len(parts) == 1 and moves[0].is_clear:
        summary = f"{parts[0].summary.removesuffix('.')}: its address is now {listed(moves[0].addresses.values())}."
    elif marks and not parts:
        summary += " A repair has begun to follow that, and has not finished."
    return Finding(
        PEER_URL if is_by_hand else ADDRESS_ABSENT,
        Severity.CRITICAL if parts else Severity.WARNING,
        tuple(move.member.host.name for move in moves),
        summary,
        fix,
        tuple(
            (label, f"{part.hosts[0]}: {text}" if len(moves) > 1 else text)
            for part in parts
            for label, text in part.evidence
        ),
        risk=cluster.risk or next((part.risk for part in parts), None),
        breaks=frozenset(_breaks(moves)).union(*(part.breaks for part in parts)),
        needs=frozenset.intersection(*(part.needs for part in parts)) if len(parts) == len(moves) else frozenset(),
    )


def _summary(moves: Sequence[Move]) -> str:
    def told(move: Move) -> str:
        new = listed(move.addresses.values()) if move.is_clear else "another address"
        return f"{move.member.host.name} from {listed(sorted(move.old))} to {new}"

    return f"{'These hosts have' if moves[1:] else 'This host has'} moved: {listed(map(told, moves), most=len(moves))}."


def _follow(model: Model, options: Options, moves: Sequence[Move]) -> Fix:
    cluster = moves[0].member.cluster
    for move in moves:
        for old in (address for address in sorted(move.old) if answers_elsewhere(cluster, address)):
            return advice(
                f"An etcd of this cluster still answers at {old}, so {move.member.host.name} may be a copy of that "
                "machine. Two of them would act as one member. If the old machine is to go, stop etcd there for good, "
                "and run again. If both are to stay, keep etcd off on the copy."
            )
    if unclear := [move for move in moves if not move.is_clear]:
        return advice(_question(model.invocation, unclear, options))
    places = ["the settings", "the certificates", "the member list"]
    places += ["kube-apiserver's files"] if cluster.apiservers else []
    new = listed(moves[0].addresses.values()) if len(moves) == 1 else "the new addresses"
    text = f"Use {new} instead, in {listed(places)}. The data and the IDs stay."
    text += f" {_DOWNTIME}" if needs_downtime(moves, options) else ""
    own = ((each, move) for each in cluster.apiservers for move in moves if each.host is move.member.host)
    if left := [each for each, move in own if serving_certificate(model, each, move.addresses) is None]:
        text += f" The certificate of {listed(left)} is left to you, since the key of its CA was not found."
    fix = all_fixes(follow_moves(model, moves, options))
    return replace(fix, text=text) if fix.remedies else fix


def _question(invocation: Invocation, moves: Sequence[Move], options: Options) -> str:
    example, sentences = {}, []
    for move in moves:
        member, name = move.member, move.member.host.name
        for old in sorted(move.old.difference(move.addresses)):
            if not (own := choices(member, old)):
                return f"{name} has no address of the same family as {old}. Give it one, and run again."
            wrong = [address for address in given_addresses(member, options) if address not in member.host.addresses]
            doubt = f"and not {listed(wrong)}" if wrong else f"and it is unclear which takes the place of {old}"
            sentences.append(f"{name} has {listed(own)}, {doubt}.")
            shared = {address: hosts for address in own if (hosts := other_holders(member, address))}
            sentences += [f"{address} is also on {listed(hosts)}." for address, hosts in shared.items()]
            if len(shared) == len(own):
                return f"{name} has only {listed(own)}, as another member's host does. Give it an address of its own."
            example[name] = next(address for address in own if address not in shared)
    variable = json.dumps({"raftmend_new_addresses": example})
    step = playbook_step("run this, with the right address in it", "diagnose", invocation, variable)
    return f"{' '.join(sentences)} {step}"


def _breaks(moves: Sequence[Move]) -> Iterator[Hashable]:
    cluster = moves[0].member.cluster
    places = [(move.member.host, new) for move in moves for new in move.addresses.values()]
    yield from (capabilities.known_at(*some) for some in (places, *([place] for place in places)))
    yield capabilities.stays(cluster)
    if len(moves) == len(cluster.members):
        yield capabilities.some_stay(cluster)
    if not cluster.has_quorum and cluster.size - len(moves) < cluster.quorum:
        yield capabilities.quorum(cluster)
    hosts = {move.member.host for move in moves}
    for move in moves:
        yield from (capabilities.chooses(move.member, "initial-cluster"), capabilities.follows(move.member))
        yield from (capabilities.unedited(move.member, name) for name in URL_SETTINGS)
    old = {address: "" for move in moves for address in move.old}
    for service in cluster.services:
        outdated = [link for link in service.links if readdressed(link.url, old) != link.url]
        for link in outdated:
            yield from (capabilities.dials(service, link.url), capabilities.present(link.url))
        servers = (service.host.found.get("kubeadm") or {}).get("servers", {}).values()
        if service in cluster.apiservers and (outdated or service.host in hosts or old.keys() & servers):
            yield capabilities.follows(service)
