"""A member that insists on TLS 1.3, against those who must reach it and cannot speak that."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....discovery.credentials import speaks_tls
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.services import Member, Service
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from .settings import stated

TLS_VERSIONS = Kind(
    "config.tls_versions",
    symptom="An older member or kube-apiserver cannot connect, while curl and a new etcdctl can.",
    cause="tls-min-version is TLS1.3. etcd 3.3 and 3.5.0 to 3.5.7, and kube-apiserver before 1.17, stop at TLS 1.2.",
    fix="Allow TLS 1.2 until the other side has been upgraded.",
    errors=("client offered only unsupported versions", "protocol version not supported"),
)


@check
def tls_versions(model: Model, _options: Options) -> Iterator[Finding]:
    for member in (member for member in model.members if member.config.text("tls-min-version") == "TLS1.3"):
        callers = [
            service
            for service in member.cluster.services
            if service is not member
            and _stops_at_1_2(service)
            and any(link.target is member and speaks_tls(member, link.port) for link in service.links)
        ]
        if callers:
            yield Finding(
                TLS_VERSIONS,
                Severity.CRITICAL,
                (member.host.name,),
                f"etcd demands TLS 1.3, which {listed(callers)} cannot speak.",
                advice("Set tls-min-version to TLS1.2, or upgrade the other side."),
                (stated(member, "tls-min-version"),),
                breaks=capabilities.all_of(
                    capabilities.chooses(member, "tls-min-version"),
                    *(capabilities.reaches(link) for each in callers for link in each.links if link.target is member),
                ),
            )


def _stops_at_1_2(service: Service) -> bool:
    version = service.version
    if not isinstance(service, Member):
        return bool(version and version < (1, 17))
    is_old = bool(version and (version < (3, 4) or (3, 5) <= version < (3, 5, 8)))
    return is_old or service.config.text("tls-max-version") == "TLS1.2"
