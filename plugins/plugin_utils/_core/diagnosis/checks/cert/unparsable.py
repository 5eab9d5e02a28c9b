"""Certificates that older releases of etcd and Kubernetes read, and that newer ones refuse to parse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....common.finding_kinds import Kind, Severity
from ....common.versions import Version, find_version
from ....common.wording import listed
from ....formats.x509.certificate import Certificate
from ....formats.x509.strictness import NEGATIVE_SERIAL, STRICT_GO, parse_flaws
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.pki import Identity, Trust
from ....model.services import Member, Service
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from ...shared_faults import once_for_all
from .certificates import by_file, genuine, in_use, located, named, reissue, settings_of, trusts_by_file, verifiers
from .trust import premises

UNPARSABLE = Kind(
    "cert.unparsable",
    symptom="After an upgrade, even by a patch, etcd or kube-apiserver does not start or refuses a certificate.",
    cause="Go 1.23 refuses a negative serial number, and a key identifier or authority information access that is "
    "marked critical. It builds etcd from 3.4.36 and 3.5.19 on, and Kubernetes from 1.32 on.",
    fix="A leaf is reissued. A CA has to be replaced, best before the upgrade.",
    errors=("x509: negative serial number", "incorrectly marked critical"),
)
_REPLACE_CA = advice(
    "Take that CA out if no certificate depends on it. Otherwise replace it with the playbook raftmend.etcd.rotate_ca, "
    "while the members run a release that still reads it."
)


@check
def unparsable(model: Model, options: Options) -> Iterator[Finding]:
    target = find_version(options.target_version)
    for cluster in model.clusters:
        leaves = (
            (uses[0].role, _shown(model, cluster, uses, flawed, target))
            for uses in by_file(cluster.identities)
            if (flawed := next(filter(parse_flaws, uses[0].chain), None))
        )
        yield from once_for_all(cluster, leaves)
        for trusts in trusts_by_file(cluster.trusts):
            yield from (_trusted(trusts, flawed, target) for flawed in filter(parse_flaws, trusts[0].roots))


def _is_strict_etcd(release: Version) -> bool:
    return release >= Version(3, 5, 19) or Version(3, 4, 36) <= release < Version(3, 5)


def _refuses(service: Service, certificate: Certificate) -> bool:
    release = service.version
    if release is None:
        by_release = service.process is None
    else:
        by_release = _is_strict_etcd(release) if isinstance(service, Member) else release >= Version(1, 32)
    by_compiler = service.go >= STRICT_GO if service.go else by_release
    if parse_flaws(certificate) != [NEGATIVE_SERIAL]:
        return by_compiler
    # This one follows the Go release in go.mod. Debian builds without that file, and so keeps the old way.
    debug = {variable.name: variable.value for variable in service.launch.env}.get("GODEBUG", "")
    is_lenient = service.installer == "debian" or "x509negativeserial=1" in debug.split(",")
    return by_release and by_compiler and not is_lenient


def _outcome(readers: Sequence[Service], certificate: Certificate, target: Version | None) -> tuple[Severity, str]:
    if refusing := [service for service in readers if _refuses(service, certificate)]:
        return Severity.CRITICAL, f"so {listed(sorted({service.program for service in refusing}))} cannot parse it"
    if target and _is_strict_etcd(target) and any(isinstance(service, Member) for service in readers):
        return Severity.WARNING, f"so etcd {target} will not parse it"
    return Severity.INFO, "so programs built with Go 1.23 or later may not parse it"


def _risk(stopped: Sequence[Service]) -> str | None:
    running = next((service for service in stopped if service.process), None)
    return f"{running.program} still runs, and will not survive a restart" if running else None


def _shown(
    model: Model, cluster: Cluster, uses: list[Identity], flawed: Certificate, target: Version | None
) -> Finding:
    identity, is_leaf = uses[0], flawed == uses[0].leaf
    # A program that presents a chain parses only the leaf. One that verifies it parses every certificate.
    owners = [use.service for use in uses if use.service and is_leaf]
    trusts = (trust for use in uses if in_use(use, cluster) for trust in verifiers(use, cluster))
    severity, outcome = _outcome([*owners, *(trust.service for trust in trusts if trust.service)], flawed, target)
    subject = named(identity) if is_leaf else f"{flawed.subject}, in the chain of {named(identity)},"
    finding = Finding(
        UNPARSABLE,
        severity,
        (identity.host.name,),
        f"{subject} {listed(parse_flaws(flawed))}, {outcome}.",
        reissue(model, cluster, identity, "Reissue it.") if is_leaf else _REPLACE_CA,
        (("file", located(identity.cert, identity.cert_origin)),),
        needs=capabilities.all_of(genuine(identity.host, identity.cert), *settings_of(identity)),
    )
    if severity is not Severity.CRITICAL:
        return finding
    stopped = [service for service in owners if _refuses(service, flawed)]
    breaks = capabilities.all_of(*map(capabilities.presents, uses), *map(capabilities.starts, stopped))
    return replace(finding, risk=_risk(stopped), breaks=breaks)


def _trusted(uses: list[Trust], flawed: Certificate, target: Version | None) -> Finding:
    trust, readers = uses[0], [use.service for use in uses if use.service]
    severity, outcome = _outcome(readers, flawed, target)
    stopped = [service for service in readers if _refuses(service, flawed)]
    return Finding(
        UNPARSABLE,
        severity,
        (trust.host.name,),
        f"{flawed.subject}, in the CA file {trust.file.path}, {listed(parse_flaws(flawed))}, {outcome}.",
        _REPLACE_CA,
        (("file", located(trust.file, trust.origin)),),
        risk=_risk(stopped),
        breaks=capabilities.all_of(
            *map(capabilities.starts, stopped), *map(capabilities.trusts, uses if stopped else ())
        ),
        needs=premises(uses),
    )
