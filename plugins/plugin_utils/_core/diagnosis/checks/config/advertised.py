"""The URLs that a member advertises, against those that it listens on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....formats.etcd_config.urls import Url
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, LISTEN, Port, accepts, addresses_of, network_urls, urls_of
from ....model.cluster import Model
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...shared_faults import all_fixes, once_for_all
from ..cert.certificates import add_names
from .listeners import dialled_urls, main_address, readable, rewritten
from .settings import change, joined, misset, stated

ADVERTISED_URL = Kind(
    "config.advertised_url",
    symptom="The member runs, but peers, `etcdctl --cluster` or `kubeadm join` cannot reach it.",
    cause="It advertises loopback, or an address, port or scheme on which it does not listen.",
    fix="On request, the setting that disagrees with the member list and the clients is corrected.",
    errors=("connect: connection refused",),
)


@check
def advertised_urls(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        found = (
            (port, finding)
            for member in readable(cluster.members)
            for port in LISTEN
            if (finding := _unreachable(model, member, port) or _unserved(model, member, port))
        )
        yield from once_for_all(cluster, found)


def _unreachable(model: Model, member: Member, port: Port) -> Finding | None:
    urls = urls_of(member.config, ADVERTISE[port])
    has_remote_peer = any(peer.host is not member.host for peer in member.cluster.members)
    if not urls or not has_remote_peer or not all(url.is_local or url.is_wildcard for url in urls):
        return None
    # In place of its default, etcd advertises the address of the default route where it listens everywhere.
    listeners = urls_of(member.config, LISTEN[port])
    if not member.config.origin(ADVERTISE[port]) and any(url.is_wildcard for url in listeners):
        return None
    summary = f"{member} advertises {listed(urls)} to its {port}s, which leads each of them to its own host."
    return _misadvertised(member, port, summary, _advertise(model, member, port), [ADVERTISE[port]])


def _unserved(model: Model, member: Member, port: Port) -> Finding | None:
    host, listeners = member.host, urls_of(member.config, LISTEN[port])
    # Something in front of etcd, such as a proxy or a port mapping, may serve a URL that it does not.
    tried = [link for service in member.cluster.services for link in service.links]
    unchanged = member.config.value(LISTEN[port]) == member.live_config.value(LISTEN[port])
    forwarded = network_urls(link.url for link in tried if link.works and link.port == port and unchanged)
    dead = [
        url
        for url in urls_of(member.config, ADVERTISE[port])
        if (url.is_local or not addresses_of(url, host).isdisjoint(host.addresses))
        and url not in forwarded
        and not any(accepts(listener, url, host) for listener in listeners)
    ]
    if not dead or not listeners or (port == "peer" and member.cluster.size == 1):
        return None
    summary = f"{member} advertises {listed(dead)} to its {port}s, but listens on {listed(listeners)}."
    if all(url.is_local for url in listeners) or any(_is_relied_on(url, member, port) for url in dead):
        return _misadvertised(member, port, summary, _listen(member, port, dead), [LISTEN[port]])
    return _misadvertised(member, port, summary, _advertise(model, member, port), [ADVERTISE[port]])


def _is_relied_on(url: Url, member: Member, port: Port) -> bool:
    """Whether clients depend on the URL, so that the listener is wrong. With no known client, compare the members."""
    if dialled := [other for other in dialled_urls(member, port) if not other.is_local]:
        return any((other.scheme, other.port) == (url.scheme, url.port) for other in dialled)
    peers = [peer for peer in member.cluster.members if peer.host is not member.host]
    customs = {(other.scheme, other.port) for peer in peers for other in urls_of(peer.config, ADVERTISE[port])}
    return (url.scheme, url.port) in customs


def _listen(member: Member, port: Port, dead: list[Url]) -> Fix:
    name, host = LISTEN[port], member.host
    listeners = urls_of(member.config, name)
    own = [(url, sorted(addresses_of(url, host).intersection(host.addresses))) for url in dead]
    wanted = [replace(url, host=addresses[0]) if addresses else url for url, addresses in own]
    # A listener on the right port only has the wrong scheme, and one on the right address the wrong port.
    changes = {
        listener: [replace(url, host=listener.host) if listener.is_wildcard else url]
        for listener in listeners
        for url in wanted
        if listener.is_wildcard or listener.host == url.host
    }
    kept = rewritten(member, name, changes).split(",")
    added = [url for url in wanted if not any(accepts(other, url, host) for other in network_urls(kept))]
    value = ",".join([*map(str, added), *kept])
    secure_before = any(url.is_tls for url in listeners)
    if secure_before and not all(url.is_tls for url in wanted):
        return advice(f"Advertise an https URL: a listener for {listed(dead)} would turn TLS off.")
    return on_request(f"Set {name} to {value}.", change(member, {name: value}))


def _advertise(model: Model, member: Member, port: Port) -> Fix:
    name, host, own = ADVERTISE[port], member.host, main_address(member)
    listeners = urls_of(member.config, LISTEN[port])
    reachable = [replace(url, host=own) if url.is_wildcard and own else url for url in listeners]
    served = [url for url in dialled_urls(member, port) if any(accepts(listener, url, host) for listener in listeners)]
    choices = ([url for url in urls if not url.is_local and not url.is_wildcard] for urls in (served, reachable))
    urls = next(filter(None, choices), None)
    if not urls:
        return advice(f"Add an address that others reach to {LISTEN[port]}, and set {name} to it.")
    fix = on_request(f"Set {name} to {joined(urls)}.", change(member, {name: joined(urls)}))
    return all_fixes([fix, *add_names(model, member, [url.host for url in urls if url.is_tls], port)])


def _misadvertised(member: Member, port: Port, summary: str, fix: Fix, wrong: list[str]) -> Finding:
    both = (ADVERTISE[port], LISTEN[port])
    # Peers go by the member list, and kube-apiserver by its own flag, so only a listener can fail them.
    is_needed = LISTEN[port] in wrong and (
        port == "peer" or any(not url.is_local for url in dialled_urls(member, port))
    )
    return Finding(
        ADVERTISED_URL,
        Severity.CRITICAL if is_needed else Severity.WARNING,
        (member.host.name,),
        summary,
        fix,
        tuple(stated(member, name) for name in both),
        breaks=capabilities.all_of(*misset(member, wrong)),
        needs=capabilities.all_of(
            *(capabilities.chooses(member, name) for name in both),
            capabilities.some_stay(member.cluster),
            # What stops etcd, such as a line that got lost, may also be why a setting has its default.
            None if all(map(member.config.origin, both)) else capabilities.starts(member),
        ),
    )
