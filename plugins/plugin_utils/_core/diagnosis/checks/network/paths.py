"""The connections that failed. Most turn out to be symptoms of another finding."""

from __future__ import annotations

import shlex
from collections.abc import Hashable, Iterator

from ......module_utils._host.etcd.answers import MAX_ENDPOINTS
from ....common.finding_kinds import Kind, Severity
from ....common.steps import on_host
from ....common.wording import listed
from ....inventory.options import Options
from ....model.addresses import apiserver_urls, network_urls
from ....model.cluster import Gap, Model
from ....model.links import MISDIRECTED, Failure, Link
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from ..member.members import is_learner
from .blame import blamed_hosts, link_needs
from .firewall import is_filtered, opening

UNRESOLVED = Kind(
    "network.dns",
    symptom="A member or kube-apiserver cannot reach an endpoint that is given by name.",
    cause="The dialling host's resolver does not know the name, or does not answer.",
    fix="Correct the record, /etc/hosts or /etc/resolv.conf on the dialling host.",
    errors=("no such host", "Temporary failure in name resolution"),
)
REFUSED = Kind(
    "network.refused",
    symptom="A connection is turned away at once.",
    cause="Nothing listens on that address and port, or a firewall rejects the connection.",
    fix="Compare the URL with what listens on its host, and look at the firewall.",
    errors=("connect: connection refused",),
)
BLOCKED = Kind(
    "network.blocked",
    symptom="A connection times out, perhaps in one direction only while /health says 200 everywhere.",
    cause="A firewall drops the packets, a route is missing, or the host is off.",
    fix="Open the port between these hosts, or mend the route.",
    errors=("i/o timeout", "no route to host", "network is unreachable", "context deadline exceeded"),
)
SILENT = Kind(
    "network.silent",
    symptom="A connection opens, and then nothing comes back.",
    cause="The program behind the port hangs, or a balancer has nobody to pass the connection to.",
    fix="Look at the program that holds the port.",
    errors=("TLS handshake timeout", "context deadline exceeded"),
)
WRONG_ENDPOINT = Kind(
    "network.wrong_endpoint",
    symptom="A connection opens and is dropped, or gets answers that make no sense.",
    cause="The URL has the wrong scheme, mixes up the client and peer ports, or leads to another program.",
    fix="Correct the URL or the listener.",
    errors=("first record does not look like a TLS handshake", "malformed HTTP response"),
)
TLS = Kind(
    "network.tls",
    symptom="The handshake fails although the files on disk agree.",
    cause="One side runs with other certificates, CAs, ciphers or TLS versions than the other accepts.",
    fix="Read the reason in the log of the side that hangs up.",
    errors=("remote error: tls: bad certificate", "handshake failure", "no cipher suite supported by both"),
)
LARGE_PACKETS = Kind(
    "network.large_packets",
    symptom="ping and `nc` work, and handshakes or large answers hang.",
    cause="Something on the path has a smaller MTU than the hosts, and drops what does not fit without a word.",
    fix="Find the largest ping that passes in one piece. Lower the hosts' MTU to it, or raise the path's.",
    errors=("TLS handshake timeout", "i/o timeout", "context deadline exceeded"),
)
NO_HTTP2 = Kind(
    "network.no_http2",
    symptom="curl gets /health through a balancer, and kube-apiserver or etcdctl cannot use it.",
    cause="The balancer ends the connection itself, and does not carry HTTP/2 on both sides.",
    fix="Let it pass TCP through (`mode tcp` in haproxy), or give kube-apiserver the members' own URLs.",
    errors=("missing selected ALPN property", "error reading server preface", "http2: frame too large"),
)
_ONE_WAY = (
    "the members still talk over connections in the other direction, so etcd looks healthy; "
    "a restart or a new leader may end that"
)
_KINDS = {
    Failure.NO_ADDRESS: UNRESOLVED,
    Failure.REFUSED: REFUSED,
    Failure.FILTERED: BLOCKED,
    Failure.NO_ROUTE: BLOCKED,
    Failure.SILENT: SILENT,
    Failure.LARGE_PACKETS: LARGE_PACKETS,
    Failure.NO_HTTP2: NO_HTTP2,
    **dict.fromkeys(MISDIRECTED, WRONG_ENDPOINT),
}


@check
def paths(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    links = [link for service in model.services for link in service.links if _matters(link)]
    groups: dict[Hashable, list[Link]] = {}
    blame: dict[Link, tuple[str, ...]] = {}
    for link in links:
        if _is_merely_slow(link):
            why = "the member works, and did not answer in time; on a busy host, raise raftmend_timeout"
            yield Gap(f"the path to {link.url}", (link.source.host.name,), why)
        elif link.failure:
            cause, blame[link] = blamed_hosts(link, links)
            groups.setdefault((_KINDS.get(link.failure, TLS), cause), []).append(link)
    for failed in groups.values():
        yield _finding(failed, tuple(sorted({host for link in failed for host in blame[link]})))


@check
def untried_paths(model: Model, _options: Options) -> Iterator[Gap]:
    """A probe that outlasts the whole visit leaves no result."""
    for service in model.services:
        if isinstance(service, Member):
            others = (entry for entry in service.cluster.stored if entry != service.stored and service.votes)
            wanted = network_urls(url for entry in others for url in entry.peer_urls)
        else:
            wanted = apiserver_urls(service.config)
        tried = network_urls(link.url for link in service.links)
        if service.host.inspected and (untried := [url for url in wanted if url not in tried]):
            why = "no probe finished in time; on a busy host, raise raftmend_timeout"
            if len(wanted) > MAX_ENDPOINTS:
                why = f"only {MAX_ENDPOINTS} endpoints of one program are tried"
            yield Gap(f"the path to {listed(untried)}", (service.host.name,), why)


def _matters(link: Link) -> bool:
    source = link.source
    if not isinstance(source, Member):
        return True
    if link.port == "client":
        # Its own client URL is tried with borrowed credentials, whose refusal is no fault of the member.
        return link.failure not in (Failure.CLIENT_REJECTED, Failure.NO_CREDENTIALS)
    if link.target is source:
        return False
    # Raft dials only the others in the member list, whatever a stale initial-cluster names.
    stored = source.cluster.stored
    is_listed = link.target.stored if link.target else any(link.url in entry.peer_urls for entry in stored)
    return not stored or bool(is_listed and source.stored and not source.is_stray)


def _is_merely_slow(link: Link) -> bool:
    """Whether the member is only busy: TCP connected, small packets stalled too, and it is known to work."""
    target = link.target
    return link.failure is Failure.SILENT and bool(target and target.is_up and link.address in target.host.addresses)


def _advice(kind: Kind, link: Link) -> str:
    if kind is REFUSED and link.target:
        look = on_host(link.target.host.name, ("see what listens", "ss -ltn"))
        return f"Compare {link.url} with what listens on its host, and look at the firewall. {look}"
    if kind is LARGE_PACKETS and link.address:
        # 1500 bytes, less the headers.
        ping = f"ping -c 3 -M do -s {1452 if ':' in link.address else 1472} {shlex.quote(link.address)}"
        find = on_host(link.source.host.name, ("find the largest size that passes, beginning with this one", ping))
        return f"{find} Lower the hosts' MTU to fit it, or raise the path's."
    return kind.fix


def _finding(links: list[Link], hosts: tuple[str, ...]) -> Finding:
    failure = links[0].failure or Failure.NOT_ETCD
    kind = _KINDS.get(failure, TLS)
    clusters = [link.source.cluster for link in links if isinstance(link.source, Member)]
    summary, fix = f"{_who_misses_whom(links)}: {failure.value}.", _advice(kind, links[0])
    if kind is BLOCKED and not any(link.is_remote for link in links):
        look = on_host(links[0].source.host.name, ("check that the loopback interface is UP", "ip link show lo"))
        fix = f"The host cannot reach its own address. Check that its firewall lets it talk to itself. {look}"
    elif kind is BLOCKED and all(map(is_filtered, links)):
        ports = sorted({link.url.rpartition(":")[2] for link in links})
        cause = f"A firewall most likely blocks port {listed(ports)}, on which etcd listens"
        summary, fix = f"{cause}: {_who_misses_whom(links)}.", opening(ports)
    return Finding(
        kind,
        Severity.CRITICAL if any(map(_is_vital, links)) else Severity.WARNING,
        hosts,
        f"A{summary[1:]}" if summary.startswith("a client") else summary,
        advice(fix),
        tuple(("path", _staged(link)) for link in links),
        risk=_ONE_WAY if any(map(_is_one_way, links)) else next((cluster.risk for cluster in clusters), None),
        breaks=capabilities.all_of(*map(capabilities.reaches, links)),
        needs=capabilities.all_of(*(need for link in links for need in link_needs(link))),
    )


def _is_vital(link: Link) -> bool:
    source = link.source
    if not isinstance(source, Member):
        is_unknown = not link.target and link.failure is not Failure.NO_HTTP2
        may_be_a_slip = is_unknown or link.failure in (Failure.REFUSED, *MISDIRECTED)
        return not may_be_a_slip or not any(other.works for other in source.links)
    # Only unknown clients use the advertised client URL. Raft depends on the voters' stored peer URLs.
    stored = source.cluster.stored
    to_voter = not stored or any(link.url in entry.peer_urls and not entry.is_learner for entry in stored)
    return link.port == "peer" and to_voter and not is_learner(source)


def _is_one_way(link: Link) -> bool:
    source, target = link.source, link.target
    if not (target and isinstance(source, Member) and source.cluster.up == source.cluster.size):
        return False
    return link.port == "peer" and any(back.works and back.target is source for back in target.links)


def _who_misses_whom(links: list[Link]) -> str:
    missed: dict[str, list[str]] = {}
    for link in links:
        missed.setdefault(_dialler(link), []).append(_destination(link))
    diallers: dict[str, list[str]] = {}
    for dialler, destinations in missed.items():
        diallers.setdefault(listed(destinations), []).append(dialler)
    if len(diallers) > 2:
        return f"{len(links)} connections fail, from {listed(missed)}"
    return ", and ".join(f"{listed(names)} cannot reach {destinations}" for destinations, names in diallers.items())


def _dialler(link: Link) -> str:
    if isinstance(link.source, Member):
        return link.source.host.name if link.port == "peer" else f"a client on {link.source.host.name}"
    return str(link.source)


def _destination(link: Link) -> str:
    return f"{link.target.host.name}:{link.url.rpartition(':')[2]}" if link.target else link.url


def _staged(link: Link) -> str:
    stage = link.stage.value if link.stage else ""
    return f"{link.source} to {link.url} stops at {stage}: {link.detail}"
