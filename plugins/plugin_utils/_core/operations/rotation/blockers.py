"""Why a rotation must not begin, or go on. Each reason is a host's name and a sentence."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.finding_kinds import Severity
from ...diagnosis.findings import Diagnosis
from ...diagnosis.remedies import Restart
from ...discovery.apiserver_files import why_key_must_stay
from ...formats.x509.certificate import Certificate, key_id
from ...inventory.options import Options
from ...model.services import ApiServer, Service, State
from ...plan.certificates.given_ca import read_given_ca
from ...plan.certificates.kubernetes_cas import kubernetes_cas, let_in_by
from ...plan.planner import make_plan
from ...plan.types import EVERYWHERE, Request
from ..renewal.due import unread_hosts
from ..renewal.readers import links, served_otherwise, stale_plugins
from .given import against_given_ca
from .phases import RotationPhase
from .state import Rotation, is_kubesprays, usual_key_path

Reasons = Iterator[tuple[str, str]]
# A rotation cures the first two, and the third has no bearing on it.
_TOLERATED = ("cert.ca_expiry", "cert.expiring", "apiserver.cert_expiry")
_REPAIR = "Run raftmend.etcd.repair first."


def unhealthy(rotation: Rotation) -> Reasons:
    """The blockers that come from probes, and so may be gone at the next collection."""
    model, phase = rotation.model, rotation.phase
    # A worker can catch up for as long as the old leaves are served.
    for name in unread_hosts(model) if phase.rank > RotationPhase.TRUST.rank else unread_members(rotation):
        yield name, "It could not be read, and may depend on the old CA. Bring it back, or take it off the inventory."
    for member in model.members:
        if not member.is_up or member.is_stray:
            yield member.host.name, f"{member} is not known to be up. {_REPAIR}"
    for service in rotation.services:
        if service.state is State.CRASHED:
            yield service.host.name, f"{service} does not run. {_REPAIR}"
    for link in (link for link in links(model) if link.failure and link.source.state is State.RUNNING):
        yield link.source.host.name, f"{link.source} cannot use {link.url}: {link.detail or link.failure}. {_REPAIR}"
    if phase is RotationPhase.DROP:
        yield from ((EVERYWHERE, why) for why in served_otherwise(model))


def unread_members(rotation: Rotation) -> list[str]:
    """The new CA may lie on one of them."""
    return [name for name in unread_hosts(rotation.model) if name in rotation.model.etcd_hosts]


def against_any_phase(rotation: Rotation) -> Reasons:
    model, phase = rotation.model, rotation.phase
    for host in dict.fromkeys(trust.host for trust in rotation.trusts if not trust.host.changeable):
        yield host.name, "--limit leaves it out, and a rotation has to change every host."
    for cluster in model.clusters:
        for entry in cluster.stored:
            if all(member.stored != entry for member in cluster.members):
                yield entry.name or entry.id, f"The member at {', '.join(entry.peer_urls)} is on no host that was read."
    for each in rotation.successions:
        if each.key and phase is not RotationPhase.TIDY and not each.has_new_key(each.key):
            yield each.keeper.name, f"{each.key.path} no longer holds the new CA's key. Restore it, or roll back."
    for file in rotation.leaves:
        if file.is_used and not file.issuer:
            yield file.host.name, f"{file} is not this host's own certificate under the cluster's CA. {_REPAIR}"
    for service in filter(_trusts_by_system, rotation.services):
        flag = "etcd-cafile" if isinstance(service, ApiServer) else "peer-trusted-ca-file"
        yield service.host.name, f"{service} trusts etcd through the system's CAs, which stay as they are. Set {flag}."
    if phase in (RotationPhase.LEAVES, RotationPhase.DROP):
        yield from ((EVERYWHERE, f"{why} Then run again.") for why in stale_plugins(model))


def _trusts_by_system(service: Service) -> bool:
    role, port = ("server", "client") if isinstance(service, ApiServer) else ("peer", "peer")
    verifies = "peer" in service.identities or isinstance(service, ApiServer)
    dials = any(link.port == port and link.url.startswith("https:") for link in service.links)
    return verifies and dials and role not in service.trusts


def against_beginning(rotation: Rotation, diagnosis: Diagnosis, options: Options) -> Reasons:
    if not rotation.unserved:
        yield EVERYWHERE, "The cluster uses no CA, so there is none to rotate."
    hierarchies = [] if rotation.wanted else rotation.hierarchies
    for old in dict.fromkeys([*rotation.unserved, *(each for hierarchy in hierarchies for each in hierarchy)]):
        yield from _not_ours_to_replace(rotation, old)
    for hierarchy in hierarchies:
        yield from _no_place_for_the_key(rotation, hierarchy)
    if rotation.unserved and (given := read_given_ca(rotation.model, options)):
        yield from _shared_with_kubernetes(rotation, given.certificate)
        yield from against_given_ca(given, rotation, options)
    for file in rotation.leaves:
        if why := why_key_must_stay(rotation.model, file.identity):
            yield file.host.name, why
    for finding in diagnosis.findings:
        if finding.severity is Severity.CRITICAL and not finding.waived and finding.id not in _TOLERATED:
            yield ", ".join(finding.hosts), f"{finding.id}: {finding.summary} {_REPAIR}"
    # Every reader restarts twice, so find out now whether it may.
    restarts = Request(RotationPhase.PREPARE.id, "", tuple(Restart(each) for each in rotation.services if each.trusts))
    yield from ((refusal.host, refusal.why) for refusal in make_plan(rotation.model, [restarts], options).refusals)


def _not_ours_to_replace(rotation: Rotation, old: Certificate) -> Reasons:
    for host, where, certificate in kubernetes_cas(rotation.model):
        if certificate.key_id == old.key_id:
            why = f"etcd's CA, {old.subject}, is also a CA of Kubernetes ({where})."
            yield host.name, f"{why} Replacing it would lock out every kubelet and kubeconfig; give etcd its own CA."
            return


def _no_place_for_the_key(rotation: Rotation, hierarchy: list[Certificate]) -> Reasons:
    old_keys = {each.key_id for each in hierarchy}
    files = (file for host in rotation.model.hosts.values() for file in host.files.values())
    holders = [file for file in files if file.public_key and key_id(file.public_key) in old_keys]
    for trust in [trust for trust in rotation.trusts if trust.role != "server" and hierarchy[0] in trust.roots][:1]:
        key = trust.host.file(usual_key_path(trust.file.path))
        if (not holders or is_kubesprays(trust)) and key.sha256 and all(each is not key for each in holders):
            yield trust.host.name, f"{key.path} is where the new key goes, and holds another CA's. Move it away."


def _shared_with_kubernetes(rotation: Rotation, given: Certificate) -> Reasons:
    if shared := let_in_by(rotation.model, given):
        why = f"raftmend_ca_cert, {given.subject}, is a CA of Kubernetes or has signed one ({shared.where})."
        yield shared.host.name, f"{why} etcd would let in every kubelet and kubeconfig; give etcd its own CA."
