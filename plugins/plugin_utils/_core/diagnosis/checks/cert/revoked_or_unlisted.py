"""Sound certificates that a member is told to refuse: by a revocation list, or by an allow-list."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind, Severity
from ....common.steps import EACH_HOST, on_host
from ....common.versions import Version, find_version
from ....common.wording import listed
from ....discovery.credentials import demands_certificate, file_of
from ....formats.x509.names import missing_sans
from ....formats.x509.pem import crl_form, read_crl
from ....inventory.options import Options
from ....model.addresses import LISTEN, Port
from ....model.cluster import Cluster, Gap, Model
from ....model.pki import Identity
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from ..config.settings import connections, stated
from ..member.start_rule import why_not_start
from .certificates import by_file, genuine, in_use, located, named, verifiers
from .trust import ALLOW_LISTS, grpc_skips_crl, is_revoked

REVOKED = Kind(
    "cert.revoked",
    symptom="Connections close right after the handshake, with no reason given to the one who dials.",
    cause="The certificate's serial number is in a member's CRL. etcd ignores the CRL's issuer and its dates.",
    fix="Find out why it was revoked. Then give its host a new key and certificate, or correct the CRL.",
    errors=("certificate serial", "revoked", "error reading server preface: EOF"),
)
CRL_FILE = Kind(
    "cert.crl_file",
    symptom="etcd starts, and hangs up on everybody.",
    cause="Its CRL file is missing, or is no CRL. From 3.6 on etcd reads only a list of version 2, and only as DER.",
    fix="Put the list in its place, which needs no restart, or remove the setting.",
    errors=(
        "no such file or directory",
        "x509: malformed crl",
        "x509: unsupported crl version",
        "error reading server preface: EOF",
    ),
)
NOT_ALLOWED = Kind(
    "cert.not_allowed",
    symptom="A certificate from the right CA is refused.",
    cause="Its name is not in peer-cert-allowed-cn, peer-cert-allowed-hostname or client-cert-allowed-hostname. "
    "Before 3.5.15 each takes one name, commas included.",
    fix="Issue the certificate with an allowed name, or correct the setting.",
    errors=("client certificate authentication failed", "CommonName authentication failed"),
)
_DER_ONLY = Version(3, 6)
_EMPTY = hashlib.sha256().hexdigest()
# The members that refuse it, each with the setting that makes it.
Refusals = list[tuple[Member, str]]


def _refusals(uses: list[Identity], cluster: Cluster, refuses: Callable[[Member, Identity], list[str]]) -> Refusals:
    judges = ((trust.service, use) for use in uses for trust in verifiers(use, cluster))
    found = ((member, name) for member, each in judges if isinstance(member, Member) for name in refuses(member, each))
    return list(dict.fromkeys(found))


def _port(identity: Identity) -> Port:
    return "peer" if identity.role.startswith("peer") else "client"


def _port_of_setting(name: str) -> Port:
    return "peer" if name.startswith("peer") else "client"


def _barred(kind: Kind, uses: list[Identity], cluster: Cluster, summary: str, refusals: Refusals) -> Finding:
    identity = uses[0]
    return Finding(
        kind,
        Severity.CRITICAL if any(in_use(use, cluster) for use in uses) else Severity.INFO,
        (identity.host.name,),
        summary,
        advice(kind.fix),
        (
            ("file", located(identity.cert, identity.cert_origin)),
            *(("refused", f"by {member.host.name}: {stated(member, name)[1]}") for member, name in refusals),
        ),
        breaks=capabilities.all_of(*map(capabilities.presents, uses)),
        needs=capabilities.all_of(genuine(identity.host, identity.cert)),
    )


@check
def revocations(model: Model, options: Options) -> Iterator[Finding | Gap]:
    target = find_version(options.target_version)
    for cluster in model.clusters:
        for member in cluster.members:
            yield from filter(None, (_unusable_list(member, port, target) for port in LISTEN))
        for uses in by_file(each for each in cluster.identities if each.leaf and each.usage == "clientAuth"):
            if refusals := _refusals(uses, cluster, _revokes):
                yield _revoked(uses, cluster, refusals)


def _revoked(uses: list[Identity], cluster: Cluster, listings: Refusals) -> Finding:
    affected = [use for use in uses if any(_revokes(member, use) for member, _unused in listings)]
    summary = f"{named(affected[0])}, with the serial number {uses[0].chain[0].serial:x}, is revoked"
    refusals = [(member, name) for member, name in listings if not grpc_skips_crl(member, _port_of_setting(name))]
    if refusals:
        return _barred(REVOKED, affected, cluster, f"{summary}.", refusals)
    summary += ", and still gets in: with listen-client-http-urls, this etcd applies the list to HTTP only."
    finding = _barred(REVOKED, affected, cluster, summary, [])
    ignored = (("listed", f"by {member.host.name}: {stated(member, name)[1]}") for member, name in listings)
    return replace(
        finding,
        severity=Severity.WARNING,
        fix=advice(f"{REVOKED.fix} Then upgrade to etcd 3.5.32, 3.6.13 or later, which refuse it on gRPC too."),
        evidence=(*finding.evidence, *ignored),
    )


def _revokes(member: Member, identity: Identity) -> list[str]:
    port = _port(identity)
    return [f"{port}-crl-file"] if is_revoked(identity, member, port) else []


def _unusable_list(member: Member, port: Port, target: Version | None) -> Finding | Gap | None:
    name = f"{port}-crl-file"
    file = file_of(member, name)
    if not member.config.text(name) or not demands_certificate(member, port):
        return None
    if read_crl(file.text or "") is not None:
        return _outdated_list(member, port, target)
    # Of a file that is not PEM, only what openssl can read may leave its host.
    if file.unchecked or (file.text == "" and file.sha256 != _EMPTY):
        return Gap(f"the CRL {file.path}", (member.host.name,), f"it {file.error or 'is not PEM'}")
    return _shut_out(member, port, f"The CRL {file.path} {file.error or 'holds no revocation list'}", CRL_FILE.fix)


def _outdated_list(member: Member, port: Port, target: Version | None) -> Finding | None:
    name = f"{port}-crl-file"
    file = file_of(member, name)
    form = crl_form(file.text or "")
    path, converted = shlex.quote(file.path), shlex.quote(f"{file.path}.der")
    if form.version == 1:
        flaw = f"The CRL {file.path} has version 1"
        fix = "Have the CA issue it anew as version 2, in DER. OpenSSL makes version 2 if crlnumber is set."
    elif form.is_pem:
        flaw = f"The CRL {file.path} is PEM and not DER"
        convert = f"openssl crl -in {path} -outform DER -out {converted} && cp {converted} {path}"
        fix = on_host(EACH_HOST, ("convert it to DER", convert))
    else:
        return None
    fix += " Every release reads that form, and no restart is needed."
    if member.version and member.version >= _DER_ONLY:
        return _shut_out(member, port, flaw, fix)
    if not target or target < _DER_ONLY:
        return None
    summary = f"{flaw}, so after the upgrade to {target} etcd will refuse all {port}s."
    return Finding(CRL_FILE, Severity.WARNING, (member.host.name,), summary, advice(fix), (stated(member, name),))


def _shut_out(member: Member, port: Port, flaw: str, fix: str) -> Finding:
    name, only_http = f"{port}-crl-file", grpc_skips_crl(member, port)
    return Finding(
        CRL_FILE,
        Severity.WARNING if only_http else Severity.CRITICAL,
        (member.host.name,),
        f"{flaw}, so etcd refuses all {'HTTP ' if only_http else ''}{port}s.",
        advice(fix),
        (stated(member, name),),
        breaks=capabilities.all_of(capabilities.chooses(member, name), *connections(member, port)),
    )


@check
def allow_lists(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        too_strict: dict[tuple[Member, str], list[Identity]] = {}
        for uses in by_file(identity for identity in cluster.identities if identity.leaf and in_use(identity, cluster)):
            refusals = _refusals(uses, cluster, _excludes)
            # Where another member would take it, or nobody is let in at all, the list is wrong.
            welcome = any(not any(_excludes(member, use) for use in uses) for member in cluster.members)
            if welcome or any(_admits_nobody(*refusal) for refusal in refusals):
                for refusal in refusals:
                    too_strict.setdefault(refusal, []).append(uses[0])
            elif refusals:
                summary = f"{named(uses[0])}, for {uses[0].chain[0].subject}, is not on the members' allow-list."
                yield _barred(NOT_ALLOWED, uses, cluster, summary, refusals)
        for member, name in sorted(too_strict, key=lambda refusal: cluster.members.index(refusal[0])):
            yield _strict_list(member, name, too_strict[member, name])


def _excludes(member: Member, identity: Identity) -> list[str]:
    leaf, refusing = identity.chain[0], []
    for name in ALLOW_LISTS[_port(identity)] if identity.role != "server" else ():
        value = member.config.value(name)
        allowed = list(value) if isinstance(value, tuple) else [str(value)] if value else []
        by_name = name.endswith("-cn")
        known = [
            permitted
            for permitted in allowed
            if (permitted == leaf.common_name if by_name else not missing_sans(leaf, [permitted], member.go))
        ]
        refusing += [name] if allowed and not known else []
    return refusing


def _admits_nobody(member: Member, name: str) -> bool:
    callers = [each for each in member.cluster.identities if each.leaf and name in ALLOW_LISTS[_port(each)]]
    return all(name in _excludes(member, identity) for identity in callers if identity.usage == "clientAuth")


def _strict_list(member: Member, name: str, refused: list[Identity]) -> Finding:
    port = _port_of_setting(name)
    return Finding(
        NOT_ALLOWED,
        Severity.CRITICAL,
        (member.host.name,),
        f"{name} is {member.config.text(name)}, which shuts out the cluster's own {port}s.",
        advice(why_not_start(member, member) or f"Correct {name} or remove it, and restart the member."),
        (stated(member, name), ("refused", listed(f"{named(each)} ({each.chain[0].subject})" for each in refused))),
        breaks=capabilities.all_of(capabilities.chooses(member, name), *connections(member, port)),
    )
