"""The answers of the modules that discover etcd on a single host."""

from __future__ import annotations

from ...common.errors import RaftmendError
from ...common.finding_kinds import Severity
from ...common.json_type import Json
from ...diagnosis.findings import Diagnosis
from ...model.as_json import cluster_json, identity_json, link_json, service_json
from ...model.services import Service
from ..as_json import finding_json, gap_json


def config_info(diagnosis: Diagnosis, host: str) -> Json:
    services = [{**service_json(service), "starts": service.config.starts} for service in _services(diagnosis, host)]
    for service in services:
        del service["certificates"], service["paths"]
    return {"services": services, **_judged(diagnosis, host, "config.")}


def certificates_in_use(diagnosis: Diagnosis, host: str) -> Json:
    model = diagnosis.model
    identities = [identity for service in model.services for identity in service.identities.values()]
    identities += [client.identity for client in model.clients]
    if not identities:
        _services(diagnosis, host)
    return {"certificates": list(map(identity_json, identities)), **_judged(diagnosis, host, "cert.")}


def paths_in_use(diagnosis: Diagnosis, host: str) -> Json:
    endpoints = [
        {**link_json(link), "consumer": service.program}
        for service in _services(diagnosis, host)
        for link in service.links
    ]
    return {"endpoints": endpoints, "reachable": all(endpoint["works"] for endpoint in endpoints)}


def cluster_info(diagnosis: Diagnosis, host: str) -> Json:
    clusters = diagnosis.model.clusters
    if not clusters:
        raise _nothing_found(diagnosis, host, "etcd")
    described = []
    for cluster in clusters:
        facts = cluster_json(cluster)
        local = facts["members"][0]
        described.append(
            {
                **{key: facts[key] for key in ("id", "size", "up", "has_quorum", "leader_id")},
                "members": facts["stored_members"],
                "local": {
                    key: local[key] for key in ("name", "id", "version", "state", "is_leader", "revision", "alarms")
                },
            }
        )
    return {"clusters": described, "healthy": all(each.has_quorum and each.up == each.size for each in clusters)}


def _services(diagnosis: Diagnosis, host: str) -> list[Service]:
    if not diagnosis.model.services and not diagnosis.model.garbled:
        raise _nothing_found(diagnosis, host, "etcd or kube-apiserver")
    return diagnosis.model.services


def _nothing_found(diagnosis: Diagnosis, host: str, what: str) -> RaftmendError:
    why = "; ".join(gap.why for gap in diagnosis.gaps) or "no unit, static pod or process there runs it"
    return RaftmendError(f"{host}: found no {what}: {why}.")


def _judged(diagnosis: Diagnosis, host: str, family: str) -> Json:
    findings = [finding for finding in diagnosis.findings if finding.id.startswith(family) and host in finding.hosts]
    return {
        "valid": not any(finding.severity is Severity.CRITICAL for finding in findings),
        "findings": list(map(finding_json, findings)),
        # The other members lie beyond one host's view, which is no news to whoever asked about this one.
        "not_checked": [gap_json(gap) for gap in diagnosis.gaps if host in gap.hosts],
    }
