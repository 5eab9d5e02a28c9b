"""Calico's and Cilium's copies of a node's etcd credentials, against the originals."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....formats.x509.verify import OF_DATES, Reason, verify
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.services import Client
from ... import capabilities
from ...findings import Finding, automatic
from ...registry import check
from ...remedies import CopyKey, EditFile, Remedy, SetTrust
from ..cert.certificates import cni_of, copied, genuine, verdicts

STALE_COPY = Kind(
    "client.stale_copy",
    symptom="Calico or Cilium cannot reach etcd after a renewal or a new CA, so new pods get no network.",
    cause="Its files were links to the node's certificate, key and CA. Those were replaced, and it kept the old ones.",
    fix="The node's present files are copied over them. Then restart the CNI's pod on that node.",
    errors=("remote error: tls: bad certificate", "certificate signed by unknown authority"),
)


@check
def cni_copies(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        nodes = [client for client in cluster.clients if client.identity.role == "cni"]
        originals = {client.identity.host: client for client in nodes if not cni_of(client.identity)}
        for copy in (client for client in nodes if cni_of(client.identity) and client.identity.host in originals):
            if remedies := dict(_refreshments(copy, originals[copy.identity.host], cluster)):
                yield _finding(copy, remedies)


def _is_accepted(client: Client, cluster: Cluster, ignored: tuple[Reason, ...] = ()) -> bool:
    defects = (defect for _unused, verdict in verdicts(client.identity, cluster) for defect in verdict.defects)
    return client.identity.key_matches and all(defect.reason in ignored for defect in defects)


def _accepts_members(client: Client, cluster: Cluster) -> bool:
    roots = client.trust.roots if client.trust else ()
    chains = [identity.chain for identity in cluster.identities if identity.role == "server" and identity.leaf]
    return any(verify(chain, roots, "serverAuth", client.identity.host.now).path[-1] in roots for chain in chains)


def _refreshments(copy: Client, original: Client, cluster: Cluster) -> Iterator[tuple[str, Remedy]]:
    """A copy that has merely expired is renewed like any other certificate."""
    old, new, host = copy.identity, original.identity, copy.identity.host
    if any(file.unchecked for file in (old.cert, old.key)):
        return
    if not _is_accepted(copy, cluster, OF_DATES) and _is_accepted(original, cluster):
        if old.chain != new.chain:
            pem = "".join(certificate.pem for certificate in new.chain)
            yield old.cert.path, EditFile(host, old.cert.path, lambda _unused: pem, f"Copy {new.cert.path}.")
        if old.key.place != new.key.place and old.key.public_key != new.key.public_key:
            yield old.key.path, CopyKey(host, new.key.path, host, old.key.path)
    if copy.trust and original.trust and not _accepts_members(copy, cluster) and _accepts_members(original, cluster):
        # Of two CAs with one name, OpenSSL may try only the first.
        yield copy.trust.file.path, SetTrust(copy.trust, tuple(dict.fromkeys(original.trust.roots + copy.trust.roots)))


def _finding(copy: Client, remedies: dict[str, Remedy]) -> Finding:
    identity, host = copy.identity, copy.identity.host
    files = [identity.cert] if {identity.cert.path, identity.key.path} & set(remedies) else []
    files += [copy.trust.file] if copy.trust and copy.trust.file.path in remedies else []
    return Finding(
        STALE_COPY,
        Severity.CRITICAL,
        (host.name,),
        f"{cni_of(identity)} has etcd credentials that no longer work, while the node's own do.",
        automatic(f"Copy the node's files over them, then restart {cni_of(identity)}'s pod.", *remedies.values()),
        (("stale", listed(remedies)),),
        breaks=capabilities.all_of(*(effect(host, file) for file in files for effect in (copied, genuine))),
    )
