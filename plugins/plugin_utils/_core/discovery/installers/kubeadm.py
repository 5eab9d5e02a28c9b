"""kubeadm's static pods, stacked or external, alone or under kubespray."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from ...model.host import Host
from ...model.services import Member, Service
from .base import ClientFiles, Installer

_KUBESPRAY_PKI = "/etc/kubernetes/ssl"


class Kubeadm(Installer):
    name = "kubeadm"

    def installed(self, service: Service) -> bool:
        return service.manifest is not None

    def clients(self, host: Host, members: Sequence[Member]) -> Iterator[ClientFiles]:
        for member in members:
            if trust := member.trusts.get("client"):
                stem = posixpath.join(posixpath.dirname(trust.file.path), "healthcheck-client")
                # Up to kubeadm 1.15 the liveness probe presents it, so its expiry kills etcd.
                probes = member.pod.probes if member.pod else ()
                in_use = any("healthcheck-client.crt" in str(probe.handler) for probe in probes)
                yield ClientFiles("healthcheck", f"{stem}.crt", f"{stem}.key", trust.file.path, in_use)


class KubesprayKubeadm(Kubeadm):
    name = "kubespray-kubeadm"

    def installed(self, service: Service) -> bool:
        paths = (service.config.text(name) for name in ("cert-file", "etcd-certfile"))
        return super().installed(service) and any(path.startswith(_KUBESPRAY_PKI) for path in paths)
