"""The certificates and CA files that the move needs. A file that exists is used if it is fit, and never replaced."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from ipaddress import ip_address

from ...common.errors import RaftmendError
from ...common.wording import listed
from ...diagnosis.checks.cert.dates import is_near
from ...diagnosis.remedies import CreateFile, Reissue, Remedy
from ...discovery.tls_files import lacks_mutual_tls, tls_files, usual_places
from ...formats.x509.certificate import Certificate, format_time
from ...formats.x509.names import missing_sans
from ...formats.x509.template import Template, parse_san
from ...formats.x509.verify import Usage, verify
from ...inventory.options import Options
from ...model.addresses import ADVERTISE, LISTEN, Port, apiserver_urls, network_urls, owner, urls_of
from ...model.cluster import Model
from ...model.host import File, Host
from ...model.pki import Identity, Role, Trust
from ...model.services import Member
from ...plan.certificates.given_ca import GivenCa
from ...plan.certificates.kubernetes_cas import let_in_by
from ...plan.certificates.new_ca import new_ca_steps
from ...plan.certificates.signing import private_key_id
from ...plan.types import Step
from .phases import TlsPhase

Reasons = Iterator[tuple[str, str]]
LEAF_DAYS, CA_DAYS = 1095, 3650
# For each role of a leaf: the CA files that it is checked against, by their role, and for which use.
_CHECKED_BY: dict[Role, tuple[tuple[str, Usage], ...]] = {
    # etcd's gateway dials the client port with the server's certificate.
    "server": (("server", "serverAuth"), ("client", "clientAuth")),
    "peer": (("peer", "serverAuth"), ("peer", "clientAuth")),
    "apiserver": (("client", "clientAuth"),),
}
_NAME_FILTERS: dict[Port, tuple[str, ...]] = {
    "client": ("client-cert-allowed-hostname",),
    "peer": ("peer-cert-allowed-cn", "peer-cert-allowed-hostname"),
}
_OWN_CLIENT_PAIR: dict[Role, str] = {"server": "client-cert-file", "peer": "peer-client-cert-file"}


@dataclass
class _Side:
    """The client or the peer side of the clusters on which that side has yet to move."""

    port: Port
    # Those of the services that have yet to move, whether or not the files exist.
    leaves: list[Identity]
    # Those of every service.
    trusts: list[Trust]

    @property
    def roots(self) -> list[Certificate]:
        return list(dict.fromkeys(root for trust in self.trusts for root in trust.roots))

    @property
    def lacking(self) -> list[Identity]:
        return [identity for identity in self.leaves if identity.cert.missing]


class Credentials:
    def __init__(self, model: Model, options: Options, given: GivenCa | None) -> None:
        self._model, self._options, self._given = model, options, given
        self._sides = [_side(model, port) for port in LISTEN]
        moving = {identity.service for side in self._sides for identity in side.leaves}
        self._clusters = [cluster for cluster in model.clusters if moving.intersection(cluster.services)]

    @cached_property
    def roots(self) -> list[Certificate]:
        in_use = (root for cluster in self._clusters for root in cluster.roots)
        return list(dict.fromkeys([*(root for side in self._sides for root in side.roots), *in_use]))

    @property
    def needs_ca(self) -> bool:
        """Only a cluster's first CA is made. One that somebody has lost is not made again."""
        leaves = [identity for side in self._sides for identity in side.leaves]
        in_use = [identity for cluster in self._clusters for identity in cluster.identities if identity.service]
        has_leaf = not all(identity.cert.missing for identity in (*leaves, *in_use))
        return bool(leaves) and not (self._given or self.roots or has_leaf)

    @property
    def is_complete(self) -> bool:
        return not any(side.lacking or any(trust.file.missing for trust in side.trusts) for side in self._sides)

    @property
    def keeper(self) -> tuple[Host, File, File]:
        """The host of a new CA, its certificate and its key. kubespray looks for them on the first etcd host."""
        members = [each.service for side in self._sides for each in side.leaves if isinstance(each.service, Member)]
        member = min(members, key=lambda member: [*self._model.etcd_hosts, member.host.name].index(member.host.name))
        cert, key = map(member.host.file, usual_places(self._model, member).ca)
        return member.host, cert, key

    def ca_steps(self) -> Iterator[Step]:
        host, cert, key = self.keeper
        template = Template.authority("etcd-ca", timedelta(days=self._options.ca_days or CA_DAYS))
        now = min(service.host.now for service in self._model.services)
        return new_ca_steps(host, (cert.path, key.path), template, "RSA 2048", now, now, TlsPhase.PREPARE.id)

    def remedies(self) -> Iterator[Remedy]:
        contents: dict[tuple[Host, str], list[Certificate]] = {}
        above = self._given.intermediates if self._given else None
        for side in self._sides:
            for trust in (trust for trust in side.trusts if trust.file.missing):
                contents.setdefault((trust.host, trust.file.path), []).extend(self._roots_for(side, trust))
            if issuer := self._issuer(side):
                for identity in (*side.lacking, *self._admins(side)):
                    template = self._template(identity)
                    # Two members on one host share a file, which then needs the names of both.
                    names = tuple(map(str, template.sans))
                    yield Reissue(
                        identity, issuer, names, new_key=identity.key.missing, template=template, intermediates=above
                    )
        for (host, path), roots in contents.items():
            yield CreateFile(host, path, "".join(root.pem for root in dict.fromkeys(roots)), 0o644)

    def _admins(self, side: _Side) -> Iterator[Identity]:
        """A pair for etcdctl beside each member."""
        for member in (each.service for each in side.leaves if each.role == "server" and each.service):
            cert, key = map(member.host.file, usual_places(self._model, member).admin)
            if cert.missing and key.missing:
                yield Identity(member.host, "admin", cert, key)

    # Who signs

    def _candidates(self, side: _Side) -> list[Certificate]:
        """A side without a CA of its own takes that of the other."""
        if self._given:
            return [self._given.certificate]
        in_use = (identity for cluster in self._clusters for identity in cluster.identities)
        intermediates = [each for identity in (*side.leaves, *in_use) for each in identity.chain[1:]]
        roots = side.roots or self.roots
        return [*(each for each in intermediates if any(map(each.signed_by, roots))), *roots]

    def _issuer(self, side: _Side) -> Certificate | None:
        keys = {authority.certificate.key_id for authority in self._model.authorities}
        keys |= {private_key_id(self._options.ca_key)} if self._options.ca_key else set()
        usable = [each for each in self._candidates(side) if each.key_id in keys]
        return min(usable, key=lambda each: len(_distrusting(side, each)), default=None)

    def _roots_for(self, side: _Side, trust: Trust) -> list[Certificate]:
        """What the CA file holds, or will."""
        if not trust.file.missing:
            return list(trust.roots)
        issuer = self._issuer(side)
        return [*side.roots, *([issuer] if issuer and not _vouches(side.roots, issuer) else [])] or self.roots

    def _template(self, identity: Identity) -> Template:
        host, service = identity.host, identity.service
        lifetime = timedelta(days=self._options.cert_days or LEAF_DAYS)
        if not isinstance(service, Member):
            name = "kube-apiserver-etcd-client" if service else f"etcd-admin-{host.name}"[:64]
            return Template.new(name, None, (), ("clientAuth",), lifetime)
        sans = [*_own_names(service), *(name for port in LISTEN for name in _dialled_names(service, port))]
        sans += self._options.renew_sans
        return Template.new(host.hostname[:64], None, sans, ("serverAuth", "clientAuth"), lifetime)

    # What is in the way

    def flaws(self) -> Reasons:
        if self.needs_ca:
            host, _cert, key = self.keeper
            if not key.missing:
                yield host.name, f"{key.path} is where the new CA's key goes, and exists already. Move it away."
        for side in self._sides:
            for trust in side.trusts:
                if not trust.file.missing and not trust.roots:
                    why = trust.file.error or "holds no CA certificate"
                    yield trust.host.name, f"{trust.file.path} is needed as a CA file, but it {why}."
            if side.lacking:
                yield from self._name_filters(side)
            if side.lacking and not self.needs_ca:
                yield from self._why_unsigned(side)
            for identity in side.leaves:
                if flaw := self._why_unfit(side, identity):
                    what = f"{identity.cert.path} cannot serve as the {identity.role} certificate of {identity.service}"
                    way = "Replace it. If nothing uses it, move it and its key away, and a new one is issued."
                    yield identity.host.name, f"{what}: {flaw}. {way}"

    def _name_filters(self, side: _Side) -> Reasons:
        for member in (member for cluster in self._clusters for member in cluster.members):
            for name in filter(member.config.text, _NAME_FILTERS[side.port]):
                why = f"{member} has {name}, which would refuse the new certificates."
                yield (
                    member.host.name,
                    f"{why} Remove it for the time of the move, or put your own certificates in place.",
                )

    def _why_unsigned(self, side: _Side) -> Reasons:
        first, issuer = side.lacking[0], self._issuer(side)
        if issuer is None:
            names = listed(each.subject for each in self._candidates(side)) or "the certificates that exist"
            why = f"{first.cert.path} has to be issued, and no host has the key of the CA of {names}."
            yield first.host.name, f"{why} Give that key as raftmend_ca_key, with raftmend_ca_cert if need be."
            return
        for trust in _distrusting(side, issuer):
            why = f"{trust.file.path} does not hold {issuer.subject}, which is to sign the new certificates."
            yield trust.host.name, f"{why} Use the CA of that file, or move the file away if nothing reads it."
        if not side.roots and side.port == "client" and let_in_by(self._model, issuer):
            why = f"{issuer.subject} is a CA of Kubernetes or has signed one, so every kubelet could open etcd."
            yield first.host.name, f"{why} Give another CA as raftmend_ca_cert and raftmend_ca_key."
        if given := self._given:
            yield from (
                (each.host.name, why) for each in side.lacking for why in given.why_not_sign(self._template(each))
            )

    def _why_unfit(self, side: _Side, identity: Identity) -> str | None:
        service = identity.service
        for file in (identity.cert, identity.key):
            if file.error and not (file.missing and identity.cert.missing):
                return f"{file.path} {file.error}"
            if file.denied:
                return f"the user {min(file.denied)} cannot read {file.path}"
        if identity.cert.missing or not service:
            return None
        if not identity.leaf or not identity.key_matches:
            return f"it does not load with {identity.key.path}"
        if is_near(identity.leaf, identity.host.now, self._options):
            return f"it is valid only until {format_time(identity.leaf.not_after)}"
        names = _dialled_names(service, side.port) if isinstance(service, Member) else []
        if uncovered := missing_sans(identity.leaf, names, service.go):
            return f"it does not cover {listed(uncovered)}"
        has_client_pair = identity.role in _OWN_CLIENT_PAIR and service.config.text(_OWN_CLIENT_PAIR[identity.role])
        for role, usage in _CHECKED_BY[identity.role]:
            for trust in (each for each in side.trusts if each.role == role):
                verdict = verify(identity.chain, self._roots_for(side, trust), usage, trust.host.now)
                if not verdict.ok and not (has_client_pair and usage == "clientAuth"):
                    return verdict.defects[0].text
        return None


def _side(model: Model, port: Port) -> _Side:
    clusters = (each for each in model.clusters if any(lacks_mutual_tls(service, port) for service in each.services))
    side = _Side(port, [], [])
    for service in dict.fromkeys(service for cluster in clusters for service in cluster.services):
        is_member = isinstance(service, Member)
        if lacks_mutual_tls(service, port):
            cert, key, ca = tls_files(model, service, port).values()
            role: Role = "apiserver" if not is_member else "peer" if port == "peer" else "server"
            side.leaves.append(Identity(service.host, role, cert, key, service))
            side.trusts.append(Trust(service.host, port if is_member else "server", ca, service))
        elif trust := service.trusts.get("server" if port == "client" and not is_member else port):
            side.trusts.append(trust)
    return side


def _vouches(roots: list[Certificate], issuer: Certificate) -> bool:
    return issuer in roots or any(map(issuer.signed_by, roots))


def _distrusting(side: _Side, issuer: Certificate) -> list[Trust]:
    return [trust for trust in side.trusts if trust.roots and not _vouches(list(trust.roots), issuer)]


def _dialled_names(member: Member, port: Port) -> list[str]:
    """Those by which peers or kube-apiservers reach this port."""
    urls = urls_of(member.config, ADVERTISE[port])
    if member.stored:
        urls += network_urls(member.stored.peer_urls if port == "peer" else member.stored.client_urls)
    for apiserver in member.cluster.apiservers if port == "client" else ():
        endpoints = apiserver_urls(apiserver.config)
        own = [url for url in endpoints if owner(url, apiserver.host, member.cluster.members, port) is member]
        urls += [*own, *(endpoints[:1] if own and apiserver.checks_first_name else ())]
    return list(dict.fromkeys(url.host for url in urls if url.host and not url.is_wildcard))


def _own_names(member: Member) -> Iterator[str]:
    """Other clients may use any address that it listens on, and peers check the one that it dials from."""
    host = member.host
    listeners = [url for name in LISTEN.values() for url in urls_of(member.config, name)]
    everywhere = host.addresses if any(url.is_wildcard or not url.host for url in listeners) else ()
    names = [host.hostname, host.name, "localhost", "127.0.0.1", "::1"]
    names += [url.host for url in listeners if not url.is_wildcard]
    names += [address for address in everywhere if not ip_address(address).is_link_local]
    names += [link.source_address for link in member.links if link.source_address]
    for name in names:
        # An inventory's name need not be a host name.
        with suppress(RaftmendError):
            yield str(parse_san(name))
