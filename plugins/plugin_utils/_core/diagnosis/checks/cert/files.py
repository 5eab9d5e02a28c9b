"""Whether each certificate loads together with its key."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from ....common.finding_kinds import Kind, Severity
from ....discovery.credentials import OUTSIDE_MOUNTS
from ....formats.launch.paths import container_path
from ....formats.launch.types import Origin
from ....formats.x509.certificate import Certificate, key_id
from ....formats.x509.issue import replace_certificates
from ....formats.x509.pem import read_chain
from ....inventory.options import Options
from ....model.cluster import Cluster, Gap, Model
from ....model.host import File
from ....model.pki import Identity
from ... import capabilities
from ...findings import Finding, Fix, advice, automatic, on_request
from ...registry import check
from ...remedies import CopyKey, EditFile, EditSettings, Remedy, SetAccess
from ...shared_faults import all_fixes, once_for_all
from ..config.settings import change, names_at, running_value
from .certificates import by_file, copied, genuine, in_use, located, named, reissue, settings_of

_SYMPTOM = "etcd or kube-apiserver does not start, or fails every new handshake."
UNUSABLE = Kind(
    "cert.unusable",
    symptom=_SYMPTOM,
    cause="A certificate file is missing or is not PEM, or its chain does not start with the leaf.",
    fix="A file whose only fault is its form is rewritten, and a mistyped path is corrected. "
    "A lost certificate is issued anew, on request.",
    errors=("failed to find any PEM data in certificate input", "no such file or directory"),
)
KEY_UNUSABLE = Kind(
    "cert.key_unusable",
    symptom=_SYMPTOM,
    cause="A private key is missing, encrypted or damaged, or belongs to another certificate.",
    fix="If the right key lies beside the certificate, the setting is pointed at it. "
    "Otherwise the certificate is reissued with a new key, made on its host.",
    errors=("private key does not match public key", "failed to parse private key"),
)
SWAPPED = Kind(
    "cert.swapped",
    symptom=_SYMPTOM,
    cause="A certificate and its key have changed places, in the settings or on the disk.",
    fix="They are swapped back.",
    errors=("PEM inputs may have been switched",),
)


class Fault(NamedTuple):
    kind: Kind
    # Completes "node2's certificate ...".
    why: str
    fix: Fix


@check
def certificate_files(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for cluster in model.clusters:
        found = []
        for uses in by_file(cluster.identities):
            files = [file for use in uses for file in (use.cert, use.key)]
            if unread := [file for file in files if file.unchecked]:
                yield from (Gap(file.path, (uses[0].host.name,), f"it {file.error}") for file in unread)
            elif all(file.error != OUTSIDE_MOUNTS for file in files):
                # Roles that share a certificate each have their own settings, and may name different keys.
                faults = {use: fault for use in uses if (fault := _fault(model, cluster, use))}
                found += [(first.role, _finding(cluster, faults)) for first in list(faults)[:1]]
        yield from once_for_all(cluster, found)


def _fault(model: Model, cluster: Cluster, identity: Identity) -> Fault | None:
    if identity.key_matches:
        return None
    if identity.leaf:
        return _misordered(identity) or _key_fault(model, cluster, identity)
    return _swapped(identity) or _certificate_fault(model, cluster, identity)


def _opens(key: File, certificate: Certificate) -> bool:
    return bool(key.public_key and key_id(key.public_key) == certificate.key_id)


def _rewrite(identity: Identity, chain: list[Certificate], text: str) -> EditFile:
    """A key that shares the file stays in it."""
    pem, shared = "".join(certificate.pem for certificate in chain), identity.cert.path == identity.key.path
    return EditFile(
        identity.host, identity.cert.path, lambda old: replace_certificates(old, chain) if shared else pem, text
    )


def _misordered(identity: Identity) -> Fault | None:
    """Go skips a block that a byte order mark hides, so the leaf may be in its place and still not come first."""
    intended = identity.bundle.intended
    leaf = next((certificate for certificate in intended if _opens(identity.key, certificate)), None)
    if leaf is None:
        return None
    text = "Rewrite it as plain PEM, with the leaf first."
    chain = [leaf, *(certificate for certificate in intended if certificate != leaf)]
    why = f"does not load: {identity.bundle.flaw or f'its file starts with {identity.chain[0].subject}'}"
    return Fault(UNUSABLE, why, automatic(text, _rewrite(identity, chain, text)))


def _swapped(identity: Identity) -> Fault | None:
    cert, key, service = identity.cert, identity.key, identity.service
    chain = read_chain(key.text or "").certificates
    if not chain or not _opens(cert, chain[0]):
        return None
    names = [name for origin in (identity.cert_origin, identity.key_origin) for name in names_at(service, origin)]
    if service and "key" in posixpath.basename(cert.path):
        values = dict(zip(names, map(service.config.text, reversed(names)), strict=True))
        return Fault(
            SWAPPED,
            "is set as the key, and its key as the certificate",
            automatic("Swap the two settings.", change(service, values)),
        )
    text = "Swap the two files' contents, on the host."
    remedies: list[Remedy] = [
        CopyKey(identity.host, cert.path, identity.host, key.path),
        _rewrite(identity, list(chain), text),
    ]
    if key.mode is not None and cert.mode is not None and key.mode & ~cert.mode:
        remedies.append(SetAccess(identity.host, key.path, mode=key.mode & cert.mode))
    return Fault(SWAPPED, f"lies in {key.path}, and its key in {cert.path}", automatic(text, *remedies))


def _certificate_fault(model: Model, cluster: Cluster, identity: Identity) -> Fault:
    file, bundle = identity.cert, identity.bundle
    why = file.error or f"does not load: {bundle.error}"
    if bundle.intended and (not file.public_key or file.path == identity.key.path):
        text = "Rewrite it as plain PEM."
        chain = sorted(bundle.intended, key=lambda certificate: not _opens(identity.key, certificate))
        return Fault(UNUSABLE, why, automatic(text, _rewrite(identity, chain, text)))
    others = [
        file
        for file in identity.host.files.values()
        if any(_opens(identity.key, leaf) for leaf in read_chain(file.text or "").certificates[:1])
    ]
    if fix := _point_at(identity, identity.cert_origin, others):
        return Fault(UNUSABLE, why, fix)
    if file.public_key or (file.error and not file.missing):
        return Fault(UNUSABLE, why, advice("Put the certificate in its place, or correct the path."))
    return Fault(UNUSABLE, why, reissue(model, cluster, identity, "Issue it anew."))


def _key_fault(model: Model, cluster: Cluster, identity: Identity) -> Fault:
    key = identity.key
    if key.error:
        why = f"has no key: {key.path} {key.error}"
    elif key.public_key:
        why = f"does not match its key, {key.path}"
    else:
        why = f"has no key that loads: {key.path} is {key.key_error or 'not a private key'}"
    others = [file for file in identity.host.files.values() if _opens(file, identity.chain[0])]
    if fix := _point_at(identity, identity.key_origin, others):
        return Fault(KEY_UNUSABLE, why, fix)
    if (key.error and not (key.missing and key.path.startswith("/"))) or _serves_otherwise(model, identity):
        return Fault(
            KEY_UNUSABLE, why, advice("Give it a key file of its own, with the right key, or correct the path.")
        )
    return Fault(KEY_UNUSABLE, why, reissue(model, cluster, identity, "Reissue it with a new key.", new_key=True))


def _serves_otherwise(model: Model, identity: Identity) -> bool:
    """The file named as its key is another certificate, or another's key, and must not be overwritten."""
    identities = [other for cluster in model.clusters for other in cluster.identities if other.host is identity.host]
    files = [file for other in identities if other.key_matches for file in (other.cert, other.key)]
    files += [authority.key for authority in model.authorities if authority.host is identity.host]
    files += [trust.file for cluster in model.clusters for trust in cluster.trusts if trust.host is identity.host]
    return identity.key.place in (file.place for file in files)


def _point_at(identity: Identity, origin: Origin | None, candidates: list[File]) -> Fix | None:
    """Correct the setting, where the file that fits lies on the host or the process still has the old path."""
    if (service := identity.service) is None:
        return None
    for name in names_at(service, origin):
        if path := next(filter(None, (container_path(service.launch, file.path) for file in candidates)), None):
            return automatic(f"Set {name} to {path}, which fits.", change(service, {name: path}))
        if old := running_value(service, name):
            return on_request(f"Set {name} back to {old}, as the process has it.", change(service, {name: old}))
    return None


def _finding(cluster: Cluster, faults: dict[Identity, Fault]) -> Finding:
    uses, (identity, fault) = list(faults), next(iter(faults.items()))
    by_setting = {identity.cert_origin: fault.fix for identity, fault in reversed(faults.items())}
    repointed = [fix for fix in by_setting.values() if any(isinstance(remedy, EditSettings) for remedy in fix.remedies)]
    needed = any(use.service or in_use(use, cluster) for use in uses)
    evidence = [("file", located(identity.cert, identity.cert_origin))]
    evidence += [("key", located(identity.key, identity.key_origin))] if fault.kind is not UNUSABLE else []
    services = [use.service for use in uses if use.service]
    settings = [effect for use in uses for effect in settings_of(use)]
    running = next((service for service in services if service.process), None)
    return Finding(
        fault.kind,
        Severity.CRITICAL if needed else Severity.INFO,
        (identity.host.name,),
        f"{named(identity)} {fault.why}.",
        all_fixes(repointed) if fault.fix in repointed else fault.fix,
        tuple(evidence),
        risk=f"{running.program} still runs, and will not survive a restart" if running else None,
        breaks=capabilities.all_of(
            *map(capabilities.presents, uses),
            *map(capabilities.starts, services),
            genuine(identity.host, identity.cert),
        ),
        needs=capabilities.all_of(*settings, copied(identity.host, identity.cert)),
    )
