"""What the checks of CA files share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ....discovery.credentials import file_of
from ....formats.etcd_config.table import table_for
from ....formats.launch.paths import host_path
from ....formats.x509.pem import read_crl
from ....model.addresses import Port
from ....model.cluster import Cluster
from ....model.pki import Identity, Trust
from ....model.services import Member
from ... import capabilities
from ...findings import Fix, advice
from ..config.settings import names_at
from .certificates import copied

ALLOW_LISTS = {
    "client": ("client-cert-allowed-hostname",),
    "peer": ("peer-cert-allowed-cn", "peer-cert-allowed-hostname"),
}
_OTHER_USES = ("client-ca-file", "requestheader-client-ca-file")


def premises(uses: Sequence[Trust]) -> frozenset[Hashable]:
    """The capabilities "this is the intended file" and "it is no stale copy"."""
    settings = (
        capabilities.chooses(trust.service, name)
        for trust in uses
        if trust.service
        for name in names_at(trust.service, trust.origin)
    )
    return capabilities.all_of(*settings, *(copied(trust.host, trust.file) for trust in uses))


def unless_shared(trust: Trust, cluster: Cluster, fix: Fix) -> Fix:
    """etcd's CA must not go into kube-apiserver's client CA file, where it would let etcd's clients log in."""
    for apiserver in (apiserver for apiserver in cluster.apiservers if apiserver.host is trust.host):
        for name in _OTHER_USES:
            if (path := apiserver.config.text(name)) and host_path(apiserver.launch, path) == trust.file.path:
                return advice(
                    f"It is also kube-apiserver's --{name}. Put etcd's CA in a file of its own, and name that."
                )
    return fix


def grpc_skips_crl(member: Member, port: Port) -> bool:
    """Where HTTP has listeners of its own, etcd applied the list to those alone (GHSA-3wh4-j44w-pg92)."""
    is_mended = not member.version or table_for(member.version).since((3, 5, 32), (3, 6, 13))
    return port == "client" and bool(member.config.text("listen-client-http-urls")) and not is_mended


def is_revoked(identity: Identity, member: Member, port: Port) -> bool:
    """Whether it is on the member's list, even where the member fails to apply that."""
    serials = read_crl(file_of(member, f"{port}-crl-file").text or "") or frozenset()
    return any(certificate.serial in serials for certificate in identity.chain)
