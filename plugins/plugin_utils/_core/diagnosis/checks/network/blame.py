"""Where a failed connection has its cause, going by which others work."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from ....model.addresses import network_urls
from ....model.links import MISDIRECTED, Failure, Link
from ... import capabilities

# If the other connections do not show who is at fault, these failures are blamed on the dialling host.
_DIALLER_FAULTS = (Failure.CLIENT_REJECTED, Failure.NO_ADDRESS)
# These failures may come from either end, or from the network between.
_PATH_FAULTS = (Failure.FILTERED, Failure.NO_ROUTE, Failure.LARGE_PACKETS)


def blamed_hosts(link: Link, links: Sequence[Link]) -> tuple[Hashable, tuple[str, ...]]:
    """A key that is equal for failures with one cause, and the hosts to name."""
    source = link.source.host.name
    if link.failure is Failure.NO_CREDENTIALS:
        return link.source, (source,)
    if not link.target:
        return (source if _reaches_nobody(link, links) else link.url), (source,)
    target = link.target.host.name
    if not link.target.process and link.failure not in (*_PATH_FAULTS, Failure.NO_ADDRESS):
        return link.target, (target,)
    others = [each for each in links if each.url == link.url and each.is_remote and each.source.host.name != source]
    nobody_gets_in = not any(other.works for other in others)
    if _reaches_nobody(link, links):
        if others and nobody_gets_in and link.failure in _PATH_FAULTS:
            return "everywhere", (source, target)
        if others and nobody_gets_in and link.failure is Failure.NO_ADDRESS:
            return "everywhere", (source,)
        if not nobody_gets_in or link.failure in _DIALLER_FAULTS or (not others and link.failure in _PATH_FAULTS):
            return _with_isolated(link, links) or (source, (source,))
    if others and nobody_gets_in:
        return target, (target,)
    if link.failure in _DIALLER_FAULTS:
        return source, (source,)
    if link.failure in _PATH_FAULTS and source != target:
        return _with_isolated(link, links) or (frozenset((source, target)), (source, target))
    return target, (target,)


def _reaches_nobody(link: Link, links: Sequence[Link]) -> bool:
    """It tries several other hosts, and every one fails alike."""
    tried = [other for other in link.source.links if other.is_remote and other in links]
    alike = _PATH_FAULTS if link.failure in _PATH_FAULTS else (link.failure,)
    return link.is_remote and len(tried) > 1 and all(other.failure in alike for other in tried)


def _with_isolated(link: Link, links: Sequence[Link]) -> tuple[str, tuple[str]] | None:
    """A client's failure belongs to a host that the peers cannot reach either."""
    if link.port == "client" and link.target:
        from_peers = [other for other in links if other.target is link.target and other.port == "peer"]
        if from_peers and all(other.failure is link.failure for other in from_peers):
            return link.target.host.name, (link.target.host.name,)
    return None


def link_needs(link: Link) -> Iterator[Hashable | None]:
    """What must hold for this link not to fail in the way that it did."""
    source, target, is_peer = link.source, link.target, link.port == "peer"
    shown = source.identities.get("peer_client" if is_peer else "apiserver")
    served = target.identities.get("peer" if is_peer else "server") if target else None
    own_trust = source.trusts.get("peer" if is_peer else "server")
    their_trust = target.trusts.get(link.port) if target else None
    yield capabilities.dials(source, link.url)
    # A port that closes under us belongs to a process that is just dying.
    if target and link.facts.get("reason") == "closed":
        yield capabilities.runs(target)

    if link.failure in (Failure.NO_CREDENTIALS, Failure.CLIENT_REJECTED):
        yield capabilities.authenticates(source)
        yield capabilities.presents(shown) if shown else None
        if link.failure is Failure.CLIENT_REJECTED:
            yield capabilities.covers(shown) if shown and is_peer else None
            yield capabilities.trusts(their_trust) if their_trust else None
            yield capabilities.keeps_time(target.host) if target else None
    elif link.failure in (Failure.SERVER_UNTRUSTED, Failure.SERVER_MISNAMED, Failure.HANDSHAKE):
        yield capabilities.presents(served) if served else None
        yield capabilities.covers(served) if served and link.failure is Failure.SERVER_MISNAMED else None
        if link.failure is Failure.SERVER_UNTRUSTED:
            yield from (capabilities.trusts(own_trust) if own_trust else None, capabilities.keeps_time(source.host))
    else:
        yield from _transport_needs(link)


def _transport_needs(link: Link) -> Iterator[Hashable]:
    if target := link.target:
        yield capabilities.listens(target, link.port)
        if link.failure in (Failure.REFUSED, Failure.SILENT, *MISDIRECTED):
            yield capabilities.runs(target)
        # Until a member has had a quorum, its client port accepts connections and never answers.
        if link.failure is Failure.SILENT and link.port == "client":
            yield capabilities.serves(target)
    elif link.failure is Failure.REFUSED and _stays_on_its_host(link):
        # The member that should listen here may be in a manifest that cannot be read.
        yield capabilities.defines(link.source.host)
    yield capabilities.present(link.url)


def _stays_on_its_host(link: Link) -> bool:
    return link.address in link.source.host.addresses or any(url.is_local for url in network_urls([link.url]))
