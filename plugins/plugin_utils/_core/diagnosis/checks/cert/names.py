"""Each member's certificates against the addresses that are really used."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ....common.finding_kinds import Kind, Severity
from ....common.versions import Version
from ....common.wording import listed
from ....formats.etcd_config.urls import Url
from ....formats.x509.names import HOST_NAME, missing_sans
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, Port, apiserver_urls, network_urls, owner, urls_of
from ....model.cluster import Model
from ....model.links import Link
from ....model.pki import Identity
from ....model.services import Member
from ... import capabilities
from ...findings import Finding
from ...registry import check
from ...shared_faults import all_fixes, once_for_all
from .certificates import by_file, genuine, in_use, located, named, other_owner, reissue

SAN_MISSING = Kind(
    "cert.san_missing",
    symptom="Peers or clients cannot connect to one member, while its log fills with rejected connections.",
    cause="Its certificate lacks an address that it advertises, that the member list stores, or that a client dials.",
    fix="The certificate is reissued with the address added. The key stays on its host, and nothing restarts.",
    errors=(
        "x509: certificate is valid for",
        "doesn't contain any IP SANs",
        "relies on legacy Common Name field",
        "remote error: tls: bad certificate",
    ),
)
FOREIGN = Kind(
    "cert.foreign",
    symptom="One member can neither be reached nor reach the others.",
    cause="It presents a certificate that was made for another host.",
    fix="On request it gets a key and a certificate of its own.",
    errors=("x509: certificate is valid for", "does not match any of DNSNames"),
)


@dataclass(frozen=True)
class Need:
    name: str
    # Completes "the address that ...".
    why: str
    go: Version | None
    # The capability "the address itself is right".
    premise: Hashable = None


@check
def names(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        lacks = ((member, _lacking(member)) for member in cluster.members)
        yield from once_for_all(cluster, ((None, _finding(model, member, needs)) for member, needs in lacks if needs))


def _lacking(member: Member) -> dict[Identity, list[Need]]:
    served = (member.identities.get(role) for role in ("server", "peer"))
    lacking = {}
    for uses in by_file(each for each in served if each and each.leaf and in_use(each, member.cluster)):
        needs = (need for identity in uses for need in _needs(member, identity))
        if unmet := [need for need in needs if missing_sans(uses[0].chain[0], [need.name], need.go)]:
            lacking[uses[0]] = unmet
    return lacking


def _needs(member: Member, identity: Identity) -> Iterator[Need]:
    def each(urls: list[Url], why: str, go: Version | None, premise: Hashable = None) -> Iterator[Need]:
        return (Need(url.host, why, go, premise) for url in urls if url.is_tls and url.host and not url.is_wildcard)

    port: Port = "peer" if identity.role == "peer" else "client"
    yield from each(
        urls_of(member.config, ADVERTISE[port]),
        "it advertises",
        member.go,
        capabilities.chooses(member, ADVERTISE[port]),
    )
    if port == "peer":
        stored = network_urls(member.stored.peer_urls if member.stored else ())
        own = [url for url in stored if owner(url, member.host, member.cluster.members, "peer") is member]
        yield from each(own, "the member list has for it", member.go)
        return
    for apiserver in member.cluster.apiservers:
        # Behind a balancer, whichever member answered today stands for all of them.
        balanced = {link.url for link in apiserver.links if not link.target and link.cluster_id == member.cluster.id}
        dialled = [
            url
            for url in apiserver_urls(apiserver.config)
            if owner(url, apiserver.host, member.cluster.members, "client") is member
            or (str(url) in balanced and _passes_through(apiserver.links, str(url), member))
        ]
        yield from each(dialled, f"{apiserver} dials", apiserver.go)


def _passes_through(links: list[Link], url: str, member: Member) -> bool:
    """A balancer that ends TLS shows a certificate of its own."""
    leaves = {server.leaf for peer in member.cluster.members if (server := peer.identities.get("server"))}
    return any(link.url == url and link.served and link.served[0] in leaves for link in links)


def _finding(model: Model, member: Member, lacking: dict[Identity, list[Need]]) -> Finding:
    first = next(iter(lacking))
    needs = [need for unmet in lacking.values() for need in unmet]
    missing = list(dict.fromkeys(need.name for need in needs))
    subject = f"{named(first)} does" if len(lacking) == 1 else f"{member.host.name}'s certificates do"
    purpose = f"the address that {needs[0].why}" if len(missing) == 1 else "which are used to reach it"
    summary = f"{subject} not cover {listed(missing)}, {purpose}."
    if stranger := other_owner(first, member.cluster):
        summary = f"{named(first)} was made for {stranger.name}, and does not cover {listed(missing)}."

    evidence = []
    for identity in lacking:
        leaf = identity.chain[0]
        covered = ", ".join((*leaf.dns_names, *leaf.ip_addresses)) or f"no name; Go ignores the CN {leaf.common_name}"
        evidence += [("file", located(identity.cert, identity.cert_origin)), ("covers", covered)]
    text = f"Reissue it with {listed(missing)} added."
    fixes = [
        reissue(model, member.cluster, identity, text, add_sans=_additions(identity, unmet))
        for identity, unmet in lacking.items()
    ]
    # A wrong address explains the finding only if no right one is missing as well.
    premises = [need.premise for need in needs] if all(need.premise for need in needs) else []
    if len(missing) == 1:
        premises += [capabilities.known_at((member.host, missing[0])), capabilities.some_stay(member.cluster)]
    return Finding(
        FOREIGN if stranger else SAN_MISSING,
        Severity.CRITICAL,
        (member.host.name,),
        summary,
        all_fixes(fixes),
        tuple(evidence),
        breaks=capabilities.all_of(*map(capabilities.covers, lacking)),
        needs=capabilities.all_of(*premises, *(genuine(identity.host, identity.cert) for identity in lacking)),
    )


def _additions(identity: Identity, unmet: list[Need]) -> tuple[str, ...]:
    """The SANs to add. With a first SAN, old clients ignore the CN, and etcd starts to check peers' addresses."""
    names, leaf = [need.name for need in unmet], identity.chain[0]
    if not leaf.has_sans and identity.service:
        names += [leaf.common_name] if HOST_NAME.fullmatch(leaf.common_name) else []
        names += [link.source_address for link in identity.service.links if link.source_address]
    return tuple(dict.fromkeys(names))
