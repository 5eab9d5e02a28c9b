"""The model in JSON types: for report.json, users' rules, and what the modules return."""

from __future__ import annotations

from datetime import datetime

from ..common.json_type import Json
from ..formats.etcd_config.types import Config
from ..formats.x509.certificate import Certificate
from .cluster import Cluster
from .data_verdict import verdict_on
from .links import Link
from .pki import Identity
from .services import Member, Service


def cluster_json(cluster: Cluster, defaults: bool = True) -> Json:
    """`defaults` keeps the settings that nobody set."""
    leader = next((member.status.leader_id for member in cluster.members if member.votes), None)
    hosts = {key: {"host": host} for key, host in cluster.stored_hosts.items() if host}
    return {
        "id": cluster.id,
        "size": cluster.size,
        "up": cluster.up,
        "has_quorum": cluster.has_quorum,
        "leader_id": leader,
        "stored_members": [
            {
                **vars(entry),
                **hosts.get(entry.id, {}),
                "peer_urls": list(entry.peer_urls),
                "client_urls": list(entry.client_urls),
            }
            for entry in cluster.stored
        ],
        "members": [member_json(member, defaults) for member in cluster.members],
        "apiservers": [service_json(apiserver, defaults) for apiserver in cluster.apiservers],
        "clients": [{**identity_json(client.identity), "in_use": client.in_use} for client in cluster.clients],
        "authorities": _authorities_json(cluster),
    }


def _authorities_json(cluster: Cluster) -> list[Json]:
    """Each trusted CA once, under the first file that holds it."""
    found: dict[Certificate, Json] = {}
    for trust in cluster.trusts:
        for root in (root for root in trust.roots if root not in found):
            certificate = _certificate_json(root, trust.host.now)
            found[root] = {"host": trust.host.name, "role": "ca", "path": trust.file.path, "certificate": certificate}
    return list(found.values())


def _certificate_json(certificate: Certificate, now: datetime) -> Json:
    # JMESPath has no dates.
    return {**certificate.to_json(), "days_left": (certificate.not_after - now).days}


def member_json(member: Member, defaults: bool = True) -> Json:
    status = member.status
    return {
        **service_json(member, defaults),
        "name": member.name,
        "id": status.member_id or (member.stored.id if member.stored else None),
        "standing": _standing(member),
        "is_up": member.is_up,
        "is_leader": member.is_leader,
        "revision": status.revision,
        "alarms": list(status.alarms),
        "asked_through": status.source,
        "storage": dict(vars(member.storage)),
        "data": _data_json(member),
    }


def _data_json(member: Member) -> Json:
    verdict, wal, database = verdict_on(member), member.data.wal, member.data.database
    return {
        "verdict": verdict.condition.value,
        "file": verdict.file,
        "how": verdict.how,
        "last_index": wal.last_index if wal else None,
        "last_term": wal.last_term if wal else None,
        "commit_index": wal.commit if wal else None,
        "applied_index": database.consistent_index if database else None,
        "revision": database.revision if database else None,
        "wal_checked": dict(vars(wal.coverage)) if wal else None,
        "db_checked": dict(vars(database.coverage)) if database else None,
    }


def _standing(member: Member) -> str:
    if not member.process:
        return member.state.value
    if not member.is_up:
        return "no leader" if member.status.source else "no answer"
    if member.is_stray:
        return "in another cluster"
    return "leader" if member.is_leader else "follower" if member.votes else "learner"


def service_json(service: Service, defaults: bool = True) -> Json:
    # kube-apiserver has some 150 flags, and only a few concern etcd.
    settings = settings_json(service.config, "" if isinstance(service, Member) else "etcd-", defaults)
    return {
        "host": service.host.name,
        "program": service.program,
        "version": str(service.version) if service.version else None,
        "installer": service.installer,
        "state": service.state.value,
        "unit": service.unit,
        "manifest": service.manifest,
        "settings": settings,
        "certificates": [identity_json(identity) for identity in service.identities.values()],
        "paths": [link_json(link) for link in service.links],
    }


def settings_json(config: Config, prefix: str = "", defaults: bool = True) -> Json:
    """Each with the key, file and line that set it, which are null for a default."""
    return {
        name: {
            "value": list(setting.value) if isinstance(setting.value, tuple) else setting.value,
            "key": setting.origin.key if setting.origin else None,
            "file": setting.origin.place.path if setting.origin else None,
            "line": setting.origin.place.line if setting.origin else None,
        }
        for name, setting in sorted(config.settings.items())
        if name.startswith(prefix) and (defaults or setting.origin)
    }


def identity_json(identity: Identity) -> Json:
    return {
        "host": identity.host.name,
        "role": identity.role,
        "path": identity.cert.path,
        "key_path": identity.key.path,
        "key_mode": None if identity.key.mode is None else f"{identity.key.mode:04o}",
        "certificate": _certificate_json(identity.leaf, identity.host.now) if identity.leaf else None,
    }


def link_json(link: Link) -> Json:
    return {
        "url": link.url,
        "port": link.port,
        "to": link.target.host.name if link.target else None,
        "works": link.works,
        "failed_stage": link.stage.value if link.stage else None,
        "why": f"{link.failure.value}: {link.detail}" if link.failure else None,
        "milliseconds": link.milliseconds,
    }
