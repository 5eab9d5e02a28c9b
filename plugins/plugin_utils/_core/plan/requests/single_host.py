"""The requests behind the modules `setting` and `certificate`, from a model of one host."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from ...common.errors import RaftmendError
from ...common.wording import listed
from ...diagnosis.checks.cert.names import SAN_MISSING
from ...diagnosis.remedies import EditFile, Reissue, Restart
from ...formats.x509.certificate import Certificate, format_time, key_id
from ...formats.x509.issue import replace_certificates
from ...formats.x509.names import missing_sans
from ...formats.x509.pem import read_chain, read_trust
from ...formats.x509.template import parse_san
from ...formats.x509.verify import verify
from ...model.cluster import Model
from ...model.host import Host
from ...model.pki import Identity
from ...model.services import Member
from ..history import MODULE, unloaded_changes
from ..types import Request
from .repair import setting_requests

CERTIFICATE = "certificate"


def setting_change(
    model: Model, program: str, key: str | None, name: str, value: object, restart: bool, allowed: bool = False
) -> list[Request]:
    (host,) = model.hosts
    found = [service for service in model.services if service.program == program]
    chosen = [service for service in found if key is None or service.key in (key, f"{key}.service")]
    if len(chosen) != 1:
        known = f"Name one of {', '.join(service.key for service in found)} as `service`." if found else ""
        gaps = " ".join(f"{gap.what}: {gap.why}." for gap in model.gaps if not found)
        raise RaftmendError(f"{host} has {'more than one' if chosen else 'no such'} {program}. {known or gaps}".strip())
    (request,) = setting_requests(chosen, {name: value}, allowed)
    # An earlier task may have made the change, and left the restart.
    waits = restart and unloaded_changes(chosen[0], [MODULE])
    return [replace(request, remedies=(*request.remedies, Restart(chosen[0])), owns_pending=True) if waits else request]


@dataclass(frozen=True)
class CertificateWish:
    path: str
    key: str | None = None
    ca: str | None = None
    ca_key: str | None = None
    sans: Sequence[str] = ()
    usages: Sequence[str] = ()
    renew_days: int = 0
    force: bool = False
    new_key: bool = False
    content: str | None = None

    def __post_init__(self) -> None:
        for path in self.files:
            if not path.startswith("/") or "\n" in path:
                # What was given in place of a path may be a key, so it is not repeated.
                raise RaftmendError("path, key, ca and ca_key must be absolute paths on the host.")
        if self.content is not None and (self.sans or self.usages or self.renew_days or self.force or self.new_key):
            raise RaftmendError("content is installed as it is, so it goes only with path, key and ca.")

    @property
    def files(self) -> list[str]:
        return [path for path in (self.path, self.key, self.ca, self.ca_key) if path is not None]


def certificate_change(model: Model, wish: CertificateWish, allow: Collection[str] = ()) -> list[Request]:
    (host,) = model.hosts.values()
    for file in (host.file(path) for path in wish.files[1:]):
        if file.error and not (file.path == wish.key and file.missing and wish.new_key):
            raise RaftmendError(f"{host.name}: {file.path} {file.error}.")
    identity = _identity(model, host, wish)
    if wish.content is not None:
        return _install(identity, wish, wish.content, allow)
    leaf = identity.leaf
    if leaf is None:
        raise RaftmendError(f"{host.name}: {wish.path} {identity.cert.error or 'holds no certificate'}.")
    if not wish.new_key and not identity.key_matches:
        raise RaftmendError(f"{host.name}: {identity.key.path} is not the key of {wish.path}. new_key=true makes one.")
    issuers = [certificate for certificate in _authorities(identity, wish) if leaf.signed_by(certificate)]
    issuer = max(issuers, key=lambda certificate: certificate.not_after, default=None)
    reasons = list(_why_reissue(identity, leaf, issuer, wish))
    if not reasons:
        return []
    if issuer is None:
        raise RaftmendError(
            f"{host.name}: no known CA file holds {leaf.issuer}, which signed {wish.path}. Name it as ca."
        )
    remedy = Reissue(identity, issuer, tuple(wish.sans), tuple(wish.usages), wish.new_key)
    return [Request(CERTIFICATE, "; ".join(reasons), (remedy,))]


def _identity(model: Model, host: Host, wish: CertificateWish) -> Identity:
    cert = host.file(wish.path)
    known = [identity for service in model.services for identity in service.identities.values()]
    known += [client.identity for client in model.clients]
    used = next((identity for identity in known if cert.inode and identity.cert.inode == cert.inode), None)
    if used is None and wish.key is None:
        why = cert.error or "is not one that etcd or a known client uses, so name its key"
        raise RaftmendError(f"{host.name}: {wish.path} {why}.")
    key = used.key if used and not wish.key else host.file(str(wish.key))
    return Identity(host, used.role if used else "admin", cert, key, used.service if used else None)


def _authorities(identity: Identity, wish: CertificateWish) -> list[Certificate]:
    host = identity.host
    texts = [host.file(wish.ca).text or ""] if wish.ca else list(host.texts.values())
    found = [certificate for text in texts if "CERTIFICATE" in text for certificate in read_trust(text).intended]
    return [each for each in (*found, *identity.chain[1:]) if each.is_ca or each.self_signed]


def _why_reissue(
    identity: Identity, leaf: Certificate, issuer: Certificate | None, wish: CertificateWish
) -> Iterator[str]:
    if wish.force:
        yield "it was forced"
    if not identity.key_matches:
        yield "it does not match its key"
    held = {(name.tag, name.value.lower()) for name in leaf.sans}
    if missing := [str(name) for name in map(parse_san, wish.sans) if (name.tag, name.value.lower()) not in held]:
        yield f"it lacks {', '.join(missing)}"
    if missing := [usage for usage in wish.usages if not leaf.allows(usage)]:
        yield f"it does not allow {', '.join(missing)}"
    if leaf.not_after < identity.host.now + timedelta(days=wish.renew_days):
        if issuer and leaf.not_after >= issuer.not_after:
            raise RaftmendError(
                f"{identity.host.name}: renewing {wish.path} would gain nothing, "
                f"since its CA expires at {format_time(issuer.not_after)}."
            )
        yield f"it expires at {format_time(leaf.not_after)}"


def _install(identity: Identity, wish: CertificateWish, content: str, allow: Collection[str]) -> list[Request]:
    host, chain = identity.host, read_chain(content).certificates
    refusal = f"{host.name}: {wish.path} is left as it is, since the content"
    if "PRIVATE KEY" in content or not chain:
        raise RaftmendError(f"{refusal} must hold PEM certificates, and no key.")
    if not identity.key.public_key or key_id(identity.key.public_key) != chain[0].key_id:
        raise RaftmendError(f"{refusal} is not for the key {identity.key.path}.")
    trusted = [] if wish.ca or not identity.service else list(identity.service.trusts.values())
    roots = [root for trust in trusted for root in trust.roots] or _authorities(identity, wish)
    if defects := verify(chain, roots, identity.usage, host.now).defects:
        raise RaftmendError(f"{refusal} does not verify: {defects[0].text}.")
    if chain == identity.chain:
        return []
    if isinstance(identity.service, Member) and identity.leaf and SAN_MISSING.id not in allow:
        # Only this host was read, so nothing shows by which of its names the other hosts dial it.
        old = [*identity.leaf.dns_names, *map(str, identity.leaf.ip_addresses)]
        if lost := missing_sans(chain[0], old, identity.service.go):
            raise RaftmendError(
                f"{refusal} lacks {listed(lost)}, by which another host may dial this member. "
                f"If none does, add {SAN_MISSING.id} to raftmend_allow."
            )
    remedy = EditFile(host, wish.path, lambda text: replace_certificates(text, chain), "install a certificate")
    return [Request(CERTIFICATE, "it is not the given content", (remedy,))]
