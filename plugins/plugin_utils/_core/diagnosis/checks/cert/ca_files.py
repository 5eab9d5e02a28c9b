"""Whether each CA file loads, and holds what it seems to."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....discovery.credentials import OUTSIDE_MOUNTS
from ....formats.launch.paths import container_path
from ....formats.x509.certificate import Certificate
from ....formats.x509.pem import read_trust
from ....inventory.options import Options
from ....model.cluster import Cluster, Gap, Model
from ....model.pki import Trust
from ... import capabilities
from ...findings import Finding, Fix, advice, automatic, on_request
from ...registry import check
from ...remedies import SetTrust
from ..config.settings import change, names_at, running_value
from .certificates import in_use, is_needed, located, own_verdict, trusts_by_file
from .trust import premises, unless_shared

CA_FILE = Kind(
    "cert.ca_file",
    symptom="The program does not start, or starts and trusts nobody.",
    cause="A CA file is missing or empty, holds a key, or has a form that Go skips, such as a byte order mark.",
    fix="A file whose only fault is its form is rewritten. On request, a mistyped path is corrected, "
    "and a lost file gets the CA that the others trust.",
    errors=("certificate signed by unknown authority", "malformed tbs certificate", "asn1: structure error"),
)


@check
def ca_files(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for cluster in model.clusters:
        for uses in trusts_by_file(cluster.trusts):
            file, bundle = uses[0].file, uses[0].bundle
            if file.unchecked:
                yield Gap(file.path, (uses[0].host.name,), f"it {file.error}")
            elif file.error != OUTSIDE_MOUNTS and (file.error or bundle.error or bundle.flaw):
                yield _finding(cluster, uses)


def _finding(cluster: Cluster, uses: list[Trust]) -> Finding:
    trust = uses[0]
    file, bundle = trust.file, trust.bundle
    stopped = [use.service for use in uses if use.service and (file.error or bundle.error)]
    running = next((service for service in stopped if service.process), None)
    return Finding(
        CA_FILE,
        _severity(cluster, uses),
        (trust.host.name,),
        f"The CA file {file.path} {file.error or f'is faulty: {bundle.error or bundle.flaw}'}.",
        _mend(trust) or _point_back(cluster, uses) or unless_shared(trust, cluster, _refill(trust, cluster)),
        (("file", located(file, trust.origin)),),
        risk=f"{running.program} still runs, and will not survive a restart" if running else None,
        breaks=capabilities.all_of(*map(capabilities.trusts, uses), *map(capabilities.starts, stopped)),
        needs=premises(uses),
    )


def _severity(cluster: Cluster, uses: list[Trust]) -> Severity:
    if not any(is_needed(use, cluster) for use in uses):
        return Severity.INFO
    roots, skipped = uses[0].roots, set(uses[0].bundle.intended) - set(uses[0].roots)
    paths = (own_verdict(each, cluster).path for each in cluster.identities if each.leaf and in_use(each, cluster))
    return Severity.WARNING if roots and not any(path[-1] in skipped for path in paths) else Severity.CRITICAL


def _mend(trust: Trust) -> Fix | None:
    file, intended = trust.file, trust.bundle.intended
    text = file.text or ""
    if not intended:
        return None
    twins = (other for other in trust.host.files.values() if other.public_key and other.real_path != file.real_path)
    if "PRIVATE KEY" in text and not any(other.public_key == file.public_key for other in twins):
        return advice("Move the private key into a file of its own, readable by root alone.")
    if text.count("BEGIN CERTIFICATE") > len(intended):
        return advice("Restore the damaged certificate in it, or take that one out.")
    return automatic("Rewrite it as plain PEM certificates.", SetTrust(trust, intended))


def _point_back(cluster: Cluster, uses: list[Trust]) -> Fix | None:
    """If the CA file does not exist, the setting may have the wrong path."""
    host, wanted = uses[0].host, _usual_roots(uses[0], cluster)
    fitting = [
        path for path, file in host.files.items() if wanted and read_trust(file.text or "").certificates == wanted
    ]
    changes = {}
    for service, origin in ((use.service, use.origin) for use in uses if use.service and use.file.missing):
        for name in names_at(service, origin):
            paths = (running_value(service, name), *(container_path(service.launch, path) for path in fitting))
            if path := next(filter(None, paths), None):
                changes[service, name] = path
    if not changes or any(trust.file.path == uses[0].file.path and trust.roots for trust in cluster.trusts):
        return None
    remedies = (change(service, {name: path}) for (service, name), path in changes.items())
    return on_request(f"Name {next(iter(changes.values()))} instead.", *remedies)


def _usual_roots(trust: Trust, cluster: Cluster) -> tuple[Certificate, ...]:
    is_peer = trust.role == "peer"
    others = [other.roots for other in cluster.trusts if other.roots and (other.role == "peer") == is_peer]
    return max(others, key=others.count, default=())


def _refill(trust: Trust, cluster: Cluster) -> Fix:
    roots, file = _usual_roots(trust, cluster), trust.file
    if not roots or (file.error and not file.missing) or "PRIVATE KEY" in (file.text or ""):
        return advice("Put the cluster's CA certificate there, or correct the path.")
    return on_request("Put the CA that the others trust there.", SetTrust(trust, roots))
