"""All that must follow a host to its new address. Each remedy is worked out from what is still left to do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ......module_utils._host.protocol import readdressed
from ....common.wording import listed
from ....discovery.apiserver_files import serving_identity
from ....formats.etcd_config.apiserver import OVERRIDES, OWN_ADDRESSES, SERVERS
from ....formats.etcd_config.rules.listeners import LISTENERS
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, LISTEN, apiserver_urls, urls_of
from ....model.cluster import Cluster, Model
from ....model.host import Host
from ....model.services import ApiServer, Member, Service, State
from ...findings import Fix, on_request
from ...remedies import EditFile, EditSettings, Readdress, Reissue, Remedy, ReplaceAddresses, Restart
from ..cert.certificates import by_file, reissue
from .moves import Move
from .settings import change

URL_SETTINGS = (*LISTENERS, *ADVERTISE.values())
_EVERYONE = "initial-cluster"
# Each old address with its new one.
Addresses = Mapping[str, str]


def follow_moves(model: Model, moves: Sequence[Move], options: Options) -> list[Fix]:
    """The moves are those of one cluster."""
    cluster, by_host = moves[0].member.cluster, {move.member.host: move.addresses for move in moves}
    remedies: list[Remedy] = [each for move in moves for each in _own_settings(move, moves)]
    remedies += _other_members(cluster, moves)
    waiting = [each for each in cluster.apiservers if _waits_for_consent(each, cluster, by_host, options)]
    for apiserver in cluster.apiservers:
        endpoints = {} if apiserver in waiting else _endpoints(apiserver, cluster, by_host)
        is_failing = not cluster.has_quorum or not any(link.works for link in apiserver.links)
        remedies += follow_apiserver(model, apiserver, by_host, endpoints, is_failing)
    remedies += [Readdress(move.member, move.addresses, is_last=not waiting) for move in moves]
    return [on_request("", *remedies), *(fix for move in moves for fix in _certificates(model, move))]


def follow_former_member(model: Model, move: Move) -> list[Fix]:
    """It is stopped and in no member list, so only its own files have the old address."""
    return [on_request("", *_own_settings(move, [move])), *_certificates(model, move)]


def needs_downtime(moves: Sequence[Move], options: Options) -> bool:
    cluster, by_host = moves[0].member.cluster, {move.member.host: move.addresses for move in moves}
    if any(_waits_for_consent(apiserver, cluster, by_host, options) for apiserver in cluster.apiservers):
        return True
    restarting = [move for move in moves if move.member.state is State.RUNNING and move.gone]
    can_roll = cluster.size - len(restarting) >= cluster.quorum
    return bool(restarting) and not (can_roll or cluster.has_lost_quorum or options.allow_downtime)


def _edited(service: Service, names: Sequence[str], addresses: Addresses) -> dict[str, str]:
    texts = {name: service.config.text(name) for name in names if service.config.origin(name)}
    changed = {name: new for name, text in texts.items() if (new := readdressed(text, addresses)) != text}
    # Two old addresses may have become one.
    return {name: ",".join(dict.fromkeys(text.split(","))) for name, text in changed.items()}


def _everyone(member: Member, moves: Sequence[Move]) -> dict[str, str]:
    """Entries go by their names, since one member's old address may be another's new one."""
    by_name, text = {move.member.name: move.addresses for move in moves}, member.config.text(_EVERYONE)
    new = ",".join(readdressed(item, by_name.get(item.partition("=")[0], {})) for item in text.split(","))
    return {_EVERYONE: new} if member.config.origin(_EVERYONE) and new != text else {}


def _own_settings(move: Move, moves: Sequence[Move]) -> Iterator[Remedy]:
    member = move.member
    if settings := _edited(member, URL_SETTINGS, move.addresses) | _everyone(member, moves):
        yield change(member, settings)
    # A probe may name the address, and kubeadm finds the members by an annotation. Peer URLs are settled above.
    ports = "|".join(
        str(url.port) for name in (LISTEN["peer"], ADVERTISE["peer"]) for url in urls_of(member.config, name)
    )
    yield from _manifest(member, move.addresses, rf"://[\w.:\[\]]+:(?:{ports})\b")
    live = (member.live_config.text(name) for name in URL_SETTINGS)
    if member.state is State.RUNNING and any(readdressed(text, move.addresses) != text for text in live):
        yield Restart(member)


def _manifest(service: Service, addresses: Addresses, besides: str) -> Iterator[EditFile]:
    edit = _editor(addresses, besides)
    text = service.host.file(service.manifest).text if service.manifest else None
    if service.manifest and text and edit(text) != text:
        yield EditFile(service.host, service.manifest, edit, f"use {listed(addresses.values())}")


def _editor(addresses: Addresses, besides: str) -> Callable[[str], str]:
    def edit(text: str) -> str:
        parts = re.split(f"({besides})", text)
        return "".join(part if index % 2 else readdressed(part, addresses) for index, part in enumerate(parts))

    return edit


def _other_members(cluster: Cluster, moves: Sequence[Move]) -> Iterator[Remedy]:
    """etcd ignores the setting while it has its data. A unit takes the edit without a restart, and a pod does not."""
    moved = [move.member for move in moves]
    returning = sum(member.state is not State.STOPPED and not member.votes for member in moved)
    can_roll = min(cluster.size, max(cluster.up, cluster.running) + returning) > cluster.quorum
    for member in (each for each in cluster.members if each not in moved and each.state is not State.CRASHED):
        if (settings := _everyone(member, moves)) and (member.unit or can_roll):
            yield EditSettings(member, change(member, settings).edits, keeps_date=True)


def _certificates(model: Model, move: Move) -> Iterator[Fix]:
    member = move.member
    is_dialled_by_address = any(url.address for name in ADVERTISE.values() for url in urls_of(member.config, name))
    own = (member.identities.get(role) for role in ("server", "peer", "peer_client"))
    for identity, *_unused in by_file(each for each in own if each and each.leaf):
        covered, is_served = identity.chain[0].ip_addresses, is_dialled_by_address and identity.role != "peer_client"
        missing = [new for old, new in move.addresses.items() if new not in covered and (is_served or old in covered)]
        if missing:
            text = f"Reissue {identity.cert.path} on {member.host.name} with {listed(missing)} added."
            yield reissue(model, member.cluster, identity, text, add_sans=tuple(dict.fromkeys(missing)))


def _endpoints(apiserver: ApiServer, cluster: Cluster, by_host: Mapping[Host, Addresses]) -> dict[str, str]:
    """Hosts may have taken each other's addresses, so a list that has followed them must not be rewritten again."""
    everyone = {old: new for addresses in by_host.values() for old, new in addresses.items()}
    held = {address for member in cluster.members for address in member.host.addresses}
    named = {str(url.address) for url in apiserver_urls(apiserver.config)}
    has_lost_its_own = any(old in named and new not in named for old, new in by_host.get(apiserver.host, {}).items())
    is_outdated = has_lost_its_own or bool(named.intersection(everyone) - held)
    return _edited(apiserver, (SERVERS, OVERRIDES), everyone) if is_outdated else {}


def _waits_for_consent(
    apiserver: ApiServer, cluster: Cluster, by_host: Mapping[Host, Addresses], options: Options
) -> bool:
    """The only one that serves is left alone, since its refusal could hold up the member on its host."""
    running = [each for each in cluster.apiservers if each.state is State.RUNNING]
    serves = cluster.has_quorum and any(link.works for link in apiserver.links)
    has_moved = bool(_edited(apiserver, OWN_ADDRESSES, by_host.get(apiserver.host, {})))
    is_needed = running == [apiserver] and serves and not has_moved and not options.allow_downtime
    return is_needed and bool(_endpoints(apiserver, cluster, by_host))


def follow_apiserver(
    model: Model,
    apiserver: ApiServer,
    by_host: Mapping[Host, Addresses],
    endpoints: Mapping[str, str],
    is_failing: bool = False,
) -> Iterator[Remedy]:
    """Its flags, probes and certificate, and the kubeconfigs on its host."""
    own = by_host.get(apiserver.host, {})
    flags = _edited(apiserver, OWN_ADDRESSES, own)
    # Of its URLs, the endpoints are settled already. A new service-account-issuer would void every token.
    probes = list(_manifest(apiserver, own, r"://[\w.:\[\]]+"))
    if flags or endpoints:
        yield change(apiserver, {**endpoints, **flags})
    yield from probes
    if apiserver.state is State.RUNNING and (flags or probes or (endpoints and is_failing)):
        yield Restart(apiserver, failing=True)
    yield from serving_certificate(model, apiserver, own) or ()
    yield from _kubeconfigs(model, apiserver.host, by_host)


def serving_certificate(model: Model, apiserver: ApiServer, addresses: Addresses) -> list[Reissue] | None:
    """None where it lacks a new address, and its CA's key was not found."""
    identity = serving_identity(apiserver)
    leaf = identity.leaf if identity else None
    if not identity or not leaf:
        return []
    is_kubeadms = bool(apiserver.host.found.get("kubeadm"))
    covered = leaf.ip_addresses
    missing = [new for old, new in addresses.items() if new not in covered and (old in covered or is_kubeadms)]
    issuer = next((each.certificate for each in model.authorities if leaf.signed_by(each.certificate)), None)
    if missing and not issuer:
        return None
    return [Reissue(identity, issuer, add_sans=tuple(dict.fromkeys(missing)))] if missing and issuer else []


def _kubeconfigs(model: Model, host: Host, by_host: Mapping[Host, Addresses]) -> Iterator[ReplaceAddresses]:
    """They may dial another host's kube-apiserver. An address at which one still answers can stay."""
    serving = {apiserver.host for apiserver in model.apiservers}
    held = {address for each in serving for address in each.addresses}
    others = {old: new for each in serving for old, new in by_host.get(each, {}).items() if old not in held}
    addresses, kubeadm = {**others, **by_host.get(host, {})}, host.found.get("kubeadm") or {}
    dialled = {path: [server] for path, server in kubeadm.get("servers", {}).items()} | kubeadm.get("copies", {})
    for path, servers in dialled.items():
        if wanted := {new for server in servers if (new := readdressed(server, addresses)) != server}:
            yield ReplaceAddresses(host, path, {old: new for old, new in addresses.items() if new in wanted})
