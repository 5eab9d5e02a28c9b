"""The certificates and CAs on disk, against those that the running processes have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from ....common.finding_kinds import Kind, Severity
from ....common.wording import duration_text
from ....formats.x509.certificate import Certificate, format_time
from ....formats.x509.verify import verify
from ....inventory.options import Options
from ....model.addresses import LISTEN, Port, accepts, network_urls, urls_of
from ....model.cluster import Cluster, Model
from ....model.links import Failure, Link
from ....model.pki import Identity, Trust
from ....model.services import Member, Service
from ... import capabilities
from ...findings import Finding, on_request
from ...registry import check
from ...remedies import Restart
from ..config.settings import CLOCK_SLACK, names_at, running_value
from .certificates import by_file, located, named, trusts_by_file
from .trust import ALLOW_LISTS

CA_NOT_LOADED = Kind(
    "cert.ca_not_loaded",
    symptom="A certificate is refused although the CA file on disk accepts it.",
    cause="The CA file changed after the process started. etcd and kube-apiserver read it only once.",
    fix="The process is restarted, on request.",
    errors=("certificate signed by unknown authority", "remote error: tls: unknown certificate authority"),
)
NOT_SERVED = Kind(
    "cert.not_served",
    symptom="A certificate was renewed, and clients still see the old one.",
    cause="Before 3.2.19 and 3.3.4 etcd does not read it again, and a container that mounts the file alone, "
    "not its directory, keeps the old one.",
    fix="The member is restarted, on request.",
    errors=("certificate has expired or is not yet valid",),
)


@check
def loaded_authorities(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        for service in (service for service in cluster.services if service.process):
            sound = (trust for trust in service.trusts.values() if trust.roots and not _is_repointed(trust))
            yield from filter(None, (_stale_trust(cluster, service, uses) for uses in trusts_by_file(sound)))


def _is_repointed(use: Trust | Identity) -> bool:
    """The process has another path, which is a pending edit of its settings."""
    service, origin = use.service, use.origin if isinstance(use, Trust) else use.cert_origin
    return bool(service and any(running_value(service, name) is not None for name in names_at(service, origin)))


def _stale_trust(cluster: Cluster, service: Service, uses: list[Trust]) -> Finding | None:
    trust, started = uses[0], service.process.started if service.process else 0
    age = (trust.file.modified or 0) - started
    refused = [link for use in uses for link in _wrongly_refused(cluster, use)]
    # A copy may keep its date, but then the refusal names the cause.
    if age <= CLOCK_SLACK and not any("UNKNOWN_CA" in link.detail.upper() for link in refused):
        return None
    if refused or _log_tells(service):
        severity, what = Severity.CRITICAL, "refuses certificates that its CA file accepts: it has not read"
    elif any(root.not_before.timestamp() > started for root in trust.roots):
        severity, what = Severity.WARNING, "started before one of its CAs was made, so it has not read"
    else:
        severity, what = Severity.INFO, "may not have read"
    written = [("written", f"{duration_text(timedelta(seconds=age))} after the process started")] if age > 0 else []
    return Finding(
        CA_NOT_LOADED,
        severity,
        (service.host.name,),
        f"{service.program} {what} the present {trust.file.path}.",
        on_request(f"Restart {service.program}.", Restart(service)),
        (("file", located(trust.file, trust.origin)), *written),
        breaks=capabilities.all_of(
            *(capabilities.dials(link.source, link.url) for link in refused),
            # A member that has refused its peers since it started has never had a quorum.
            capabilities.serves(service) if any(link.port == "peer" for link in refused) else None,
        ),
        needs=capabilities.all_of(capabilities.trusts(trust), capabilities.starts(service)),
    )


def _wrongly_refused(cluster: Cluster, trust: Trust) -> Iterator[Link]:
    """A CRL or the check of the source address hangs up without an alert, and an allow-list is judged apart."""
    member = trust.service
    if not isinstance(member, Member) or any(map(member.live_config.text, ALLOW_LISTS[trust.role])):
        return
    for link in (link for service in cluster.services for link in service.links):
        shown = link.source.identities.get("peer_client" if link.port == "peer" else "apiserver")
        alerted = link.failure is Failure.CLIENT_REJECTED and link.facts.get("reason") == "alert"
        if alerted and link.target is member and link.port == trust.role and shown and shown.leaf:
            accepted = verify(shown.chain, trust.roots, "clientAuth", member.host.now, member.go).ok
            yield from [link] if accepted else []


def _log_tells(service: Service) -> bool:
    """kube-apiserver's own view of the members shows in nothing but its log."""
    if isinstance(service, Member) or not all(link.works for link in service.links):
        return False
    return any("unknown authority" in line and "grpc" in line for line in service.log[-20:])


@check
def served_certificates(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        served = (member.identities.get(role) for role in ("server", "peer"))
        for uses in by_file(each for each in served if each and each.key_matches and not _is_repointed(each)):
            stale = [link for use in uses for link in _direct_links(member, use) if link.served[0] != use.leaf]
            if stale and member.process:
                yield _not_served(member, uses[0], stale)


def _direct_links(member: Member, identity: Identity) -> Iterator[Link]:
    """Those that end at etcd itself. A proxy on its host shows a certificate of its own."""
    port: Port = "peer" if identity.role == "peer" else "client"
    listeners = urls_of(member.live_config, LISTEN[port])
    for link in (link for service in member.cluster.services for link in service.links):
        if link.target is member and link.port == port and link.served and link.address in member.host.addresses:
            url = replace(network_urls([link.url])[0], host=link.address)
            yield from [link] if any(accepts(listener, url, member.host) for listener in listeners) else []


def _not_served(member: Member, identity: Identity, links: list[Link]) -> Finding:
    return Finding(
        NOT_SERVED,
        Severity.WARNING,
        (member.host.name,),
        f"{named(identity)} has been replaced on disk, and etcd still serves the old one.",
        on_request("Restart etcd.", Restart(member)),
        (
            ("file", located(identity.cert, identity.cert_origin)),
            ("on disk", _identified(identity.chain[0])),
            ("served", _identified(links[0].served[0])),
        ),
        breaks=capabilities.all_of(*(capabilities.dials(link.source, link.url) for link in links)),
        # With its port taken, it is another program that answers.
        needs=capabilities.all_of(capabilities.starts(member), capabilities.presents(identity)),
    )


def _identified(certificate: Certificate) -> str:
    return f"{certificate.subject}, SHA-256 {certificate.fingerprint[:16]}, until {format_time(certificate.not_after)}"
