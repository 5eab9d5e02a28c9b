"""Kubernetes' own CAs, which etcd must neither trust nor replace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...discovery.apiserver_files import kubernetes_ca_files
from ...formats.x509.certificate import Certificate
from ...formats.x509.pem import read_chain
from ...model.cluster import Model
from ...model.host import Host


class KubernetesCa(NamedTuple):
    host: Host
    # A path, or the flag that names one.
    where: str
    certificate: Certificate


def kubernetes_cas(model: Model) -> Iterator[KubernetesCa]:
    texts = [
        (host, entry["path"], entry["pem"])
        for host in model.hosts.values()
        for entry in (host.found.get("kubeadm") or {}).get("authorities", {}).values()
    ]
    texts += [
        (apiserver.host, f"kube-apiserver's {flag}", apiserver.host.file(path).text or "")
        for apiserver in model.apiservers
        for flag, path in kubernetes_ca_files(apiserver).items()
    ]
    return (KubernetesCa(host, where, each) for host, where, text in texts for each in read_chain(text).certificates)


def let_in_by(model: Model, authority: Certificate) -> KubernetesCa | None:
    """One whose certificates would open an etcd that trusts this CA."""
    cas = kubernetes_cas(model)
    return next(
        (ca for ca in cas if ca.certificate.key_id == authority.key_id or ca.certificate.signed_by(authority)), None
    )
