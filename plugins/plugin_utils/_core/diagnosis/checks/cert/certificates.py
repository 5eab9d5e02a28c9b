"""What the checks of certificates share: who verifies whom, whose a certificate is, and how to reissue it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from datetime import timedelta
from typing import Any

from ....common.wording import listed
from ....discovery.credentials import demands_certificate, speaks_tls
from ....formats.x509.certificate import Certificate
from ....formats.x509.issue import Template
from ....formats.x509.names import missing_sans
from ....formats.x509.verify import Verdict, verify
from ....model.addresses import ADVERTISE, Port, apiserver_urls, owner, urls_of
from ....model.cluster import Cluster, Model
from ....model.host import File, Host
from ....model.pki import Identity, Role, Trust
from ....model.services import Member
from ... import capabilities
from ...findings import Fix, advice, automatic, on_request
from ...remedies import Reissue
from ..config.settings import names_at

_ROLE_NAMES = {
    "server": "certificate",
    "gateway": "certificate",
    "peer": "peer certificate",
    "peer_client": "peer certificate",
    "apiserver": "etcd client certificate for kube-apiserver",
    "admin": "admin certificate",
    "healthcheck": "health-check certificate",
    "cni": "node certificate",
}
_CNI_NAMES = {"/etc/calico/": "Calico", "/etc/cilium/": "Cilium"}
_FRESH_LIFETIME = timedelta(days=365)


def named(identity: Identity) -> str:
    """Such as "node2's peer certificate"."""
    if cni := cni_of(identity):
        return f"{identity.host.name}'s etcd certificate for {cni}"
    server = identity.service.identities.get("server") if identity.service else None
    role = "server" if server and server.cert.path == identity.cert.path else identity.role
    return f"{identity.host.name}'s {_ROLE_NAMES[role]}"


def cni_of(identity: Identity) -> str | None:
    return next((name for directory, name in _CNI_NAMES.items() if identity.cert.path.startswith(directory)), None)


def genuine(host: Host, file: File) -> Hashable:
    """The capability "this is the right file". Checks of the certificate's details need it."""
    return "genuine", host.name, file.place


def copied(host: Host, file: File) -> Hashable:
    """The capability "the network plugin's copy equals the original"."""
    return "copied", host.name, file.place


def settings_of(identity: Identity) -> list[Hashable]:
    """The capabilities "the settings name the right files"."""
    service, origins = identity.service, (identity.cert_origin, identity.key_origin)
    return [capabilities.chooses(service, name) for name in names_at(service, *origins)] if service else []


def located(file: File, origin: object) -> str:
    return f"{file.path}  ({origin})" if origin else file.path


def by_file(identities: Iterable[Identity]) -> list[list[Identity]]:
    """The roles that share a certificate file, a server's first, and a CNI's link after the file that it shares."""
    groups: dict[tuple[Host, str], list[Identity]] = {}
    for identity in sorted(identities, key=lambda identity: (identity.role != "server", bool(cni_of(identity)))):
        groups.setdefault((identity.host, identity.cert.place), []).append(identity)
    return list(groups.values())


def trusts_by_file(trusts: Iterable[Trust]) -> list[list[Trust]]:
    groups: dict[tuple[Host, str], list[Trust]] = {}
    for trust in trusts:
        groups.setdefault((trust.host, trust.file.place), []).append(trust)
    return list(groups.values())


def is_needed(trust: Trust, cluster: Cluster) -> bool:
    return bool(trust.service) or any(client.in_use and client.trust is trust for client in cluster.clients)


def in_use(identity: Identity, cluster: Cluster) -> bool:
    """Whether anything that the cluster needs depends on it."""
    if identity.role in ("peer", "peer_client") and isinstance(identity.service, Member):
        return cluster.size > 1 and speaks_tls(identity.service, "peer")
    if identity.service:
        return identity.role != "gateway"
    return identity in cluster.used_by_clients


def verifiers(identity: Identity, cluster: Cluster) -> list[Trust]:
    """The CA files that it is checked against."""
    others = [member for member in cluster.members if member is not identity.service]
    if identity.role == "server":
        clients = [client for client in cluster.clients if client.in_use or client.identity.host is identity.host]
        trusts = [each.trusts.get("server") for each in cluster.apiservers] + [client.trust for client in clients]
    elif identity.role == "peer":
        trusts = [member.trusts.get("peer") for member in others]
    elif identity.role == "peer_client":
        trusts = [member.trusts.get("peer") for member in others if demands_certificate(member, "peer")]
    elif identity.role == "gateway":
        trusts = [identity.service.trusts.get("client")] if identity.service else []
    else:
        trusts = [member.trusts.get("client") for member in others if demands_certificate(member, "client")]
    # A CA file that does not load is a finding of its own.
    return [trust for trust in trusts if trust and trust.roots and not trust.bundle.flaw]


def verdicts(identity: Identity, cluster: Cluster) -> Iterator[tuple[Trust, Verdict]]:
    """Each by the clock and the Go of the one who verifies."""
    for trust in verifiers(identity, cluster) if identity.leaf else ():
        go = trust.service.go if trust.service else None
        yield trust, verify(identity.chain, trust.roots, identity.usage, trust.host.now, go)


def own_verdict(identity: Identity, cluster: Cluster) -> Verdict:
    """Against every CA that the cluster trusts anywhere, by its own host's clock."""
    go = identity.service.go if identity.service else None
    return verify(identity.chain, cluster.roots, identity.usage, identity.host.now, go)


def issuer_of(identity: Identity, cluster: Cluster) -> Certificate | None:
    """The CA that signed it, if that leads to one that the cluster trusts."""
    path = own_verdict(identity, cluster).path if identity.leaf else ()
    return path[1] if len(path) > 1 and path[-1] in cluster.roots else None


def siblings(identity: Identity, cluster: Cluster) -> list[Identity]:
    """Sound certificates to take a pattern from: of the same role on other hosts, then any on the same port."""
    is_peer = identity.role.startswith("peer")
    sound = (
        other
        for other in cluster.identities
        if other.role.startswith("peer") == is_peer and other.leaf != identity.leaf and issuer_of(other, cluster)
    )
    return sorted(sound, key=lambda other: other.role != identity.role)


def other_owner(identity: Identity, cluster: Cluster) -> Host | None:
    """The member's host that a certificate names, where it does not name the host that presents it."""
    leaf = identity.leaf
    if not leaf or not isinstance(identity.service, Member) or _names_host(leaf, identity.service):
        return None
    return next((member.host for member in cluster.members if _names_host(leaf, member)), None)


def _names_host(leaf: Certificate, member: Member) -> bool:
    host = member.host
    words = {host.name, host.hostname, host.hostname.partition(".")[0]}
    urls = (url for setting in ADVERTISE.values() for url in urls_of(member.config, setting))
    names = words | {url.host for url in urls if not url.is_local}
    in_subject = any(f"-{leaf.common_name}".endswith(f"-{word}") for word in words)
    return in_subject or len(missing_sans(leaf, names)) < len(names)


def reissue(model: Model, cluster: Cluster, identity: Identity, text: str, **changes: Any) -> Fix:
    """Automatic for a host's own certificate under the cluster's CA. A foreign one is replaced, never re-signed."""
    issuer = issuer_of(identity, cluster)
    if not issuer or other_owner(identity, cluster):
        return replace_foreign(model, cluster, identity, changes.get("add_sans", ()))
    return _unless_unsignable(model, issuer, automatic(text, Reissue(identity, issuer, **changes)), identity)


def add_names(model: Model, member: Member, names: list[str], port: Port | None = None) -> list[Fix]:
    """What it takes for the certificates that a member serves, on one port or both, to cover these names."""
    roles: dict[Port, Role] = {"client": "server", "peer": "peer"}
    served = (member.identities.get(role) for other, role in roles.items() if port in (other, None))
    return [
        reissue(model, member.cluster, identity, f"Reissue it with {listed(missing)} added.", add_sans=tuple(missing))
        for identity, *_unused in by_file(other for other in served if other and other.leaf)
        if (missing := missing_sans(identity.chain[0], names, member.go))
    ]


def replace_foreign(
    model: Model,
    cluster: Cluster,
    identity: Identity,
    add_sans: Iterable[str] = (),
    issuers: Iterable[Certificate] | None = None,
) -> Fix:
    """`issuers` narrows the CAs to those that its verifiers trust."""
    trusted = set(cluster.roots if issuers is None else issuers)
    patterns = [other for other in siblings(identity, cluster) if own_verdict(other, cluster).path[-1] in trusted]
    candidates = [issuer_of(pattern, cluster) for pattern in patterns]
    candidates += [authority.certificate for authority in model.authorities if authority.certificate in trusted]
    text = f"Issue {identity.cert.path} anew for {identity.host.name}, with a new key, under the cluster's CA."
    if not candidates or not candidates[0]:
        return advice(text)
    remedy = Reissue(identity, candidates[0], new_key=True, template=_layout_template(identity, patterns, add_sans))
    return _unless_unsignable(model, candidates[0], on_request(text, remedy), identity)


def _layout_template(identity: Identity, patterns: list[Identity], add_sans: Iterable[str]) -> Template:
    host, service = identity.host, identity.service
    pattern = next((other for other in patterns if other.role == identity.role), None)
    name = pattern.leaf.common_name.replace(pattern.host.name, host.name) if pattern and pattern.leaf else ""
    lifetime = pattern.leaf.not_after - pattern.leaf.not_before if pattern and pattern.leaf else _FRESH_LIFETIME
    if not isinstance(service, Member):
        usual = "kube-apiserver-etcd-client" if service else f"etcd-client-{host.name}"
        return Template.new(name or usual, None, (), ("clientAuth",), lifetime)
    # A SAN that all the other certificates have, such as a balancer's address, belongs in this one too.
    others = [
        {*each.leaf.dns_names, *each.leaf.ip_addresses} for each in patterns if each.leaf and each.role == identity.role
    ]
    shared = sorted(set.intersection(*others)) if len(others) > 1 else []
    sans = [host.hostname, "localhost", "127.0.0.1", *_reached_by(service), *shared, *add_sans]
    return Template.new(name or host.hostname, None, sans, ("serverAuth", "clientAuth"), lifetime)


def _reached_by(member: Member) -> Iterator[str]:
    """The names by which others dial it, and the addresses from which it dials its peers."""
    cluster = member.cluster
    urls = [url for setting in ADVERTISE.values() for url in urls_of(member.config, setting)]
    for apiserver in cluster.apiservers:
        urls += [
            url
            for url in apiserver_urls(apiserver.config)
            if owner(url, apiserver.host, cluster.members, "client") is member
        ]
    yield from (url.host for url in urls if url.host and not url.is_wildcard)
    yield from (link.source_address for link in member.links if link.source_address)


def _unless_unsignable(model: Model, issuer: Certificate, fix: Fix, identity: Identity) -> Fix:
    if issuer.not_after < identity.host.now:
        return advice(f"{fix.text} First extend or replace its CA, {issuer.subject}, which has expired.")
    if not model.can_sign(issuer):
        return advice(
            f"{fix.text} No host that was read holds the key of its CA, {issuer.subject}: give it as raftmend_ca_key."
        )
    return fix
