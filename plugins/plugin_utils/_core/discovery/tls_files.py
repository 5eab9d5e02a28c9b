"""Which ports still lack mutual TLS, and where their certificates go. No setting names those files at first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..model.addresses import LISTEN, Port, apiserver_urls, urls_of
from ..model.cluster import Model
from ..model.host import File
from ..model.services import Member, Service
from .apiserver_files import CA, CERT, KEY
from .credentials import demands_certificate, file_of
from .installers.base import PKI_DIR
from .installers.kubespray import Kubespray
from .installers.traces import CERT_DIR

LISTENERS_OF: dict[Port, tuple[str, ...]] = {
    "client": (LISTEN["client"], "listen-client-http-urls"),
    "peer": (LISTEN["peer"],),
}
_KUBEADM_DIR = "/etc/kubernetes/pki"


class Pair(NamedTuple):
    cert: str
    key: str


class Places(NamedTuple):
    ca: Pair
    server: Pair
    peer: Pair
    admin: Pair
    apiserver: Pair


class TlsSettings(NamedTuple):
    cert: str
    key: str
    ca: str


def usual_places(model: Model, service: Service) -> Places:
    """An installer's own names, so that its next run finds the files and keeps them."""
    host = service.host
    if any(member.host is host and member.installer == Kubespray.name for member in model.members):
        stems = ("ca", *(f"{kind}-{host.name}" for kind in ("member", "member", "admin", "node")))
        return Places(*(Pair(f"{CERT_DIR}/{stem}.pem", f"{CERT_DIR}/{stem}-key.pem") for stem in stems))
    directory, names = PKI_DIR, ("ca", "server", "peer", "admin")
    if service.manifest:
        directory, names = _KUBEADM_DIR, ("etcd/ca", "etcd/server", "etcd/peer", "etcd/healthcheck-client")
    return Places(
        *(Pair(f"{directory}/{name}.crt", f"{directory}/{name}.key") for name in (*names, "apiserver-etcd-client"))
    )


def tls_settings(service: Service, port: Port) -> TlsSettings:
    if not isinstance(service, Member):
        return TlsSettings(CERT, KEY, CA)
    prefix = "peer-" if port == "peer" else ""
    ca = f"{prefix}ca-file" if service.config.text(f"{prefix}ca-file") else f"{prefix}trusted-ca-file"
    return TlsSettings(f"{prefix}cert-file", f"{prefix}key-file", ca)


def tls_files(model: Model, service: Service, port: Port) -> dict[str, File]:
    """The certificate, the key and the CA file by their settings: those that it names, or else the usual ones."""
    places = usual_places(model, service)
    own = places.apiserver if not isinstance(service, Member) else places.peer if port == "peer" else places.server
    return {
        name: file_of(service, name) if service.config.text(name) else service.host.file(usual)
        for name, usual in zip(tls_settings(service, port), (*own, places.ca.cert), strict=True)
    }


def lacks_mutual_tls(service: Service, port: Port) -> bool:
    config = service.config
    if isinstance(service, Member):
        urls = [url for name in LISTENERS_OF[port] for url in urls_of(config, name)]
        return bool(urls) and not (all(url.is_tls for url in urls) and demands_certificate(service, port))
    urls = apiserver_urls(config) if port == "client" else []
    return bool(urls) and not (all(url.is_tls for url in urls) and config.text(CERT))


def files_for_tls(model: Model, service: Service) -> Iterator[File]:
    """What the service itself would read."""
    for port in LISTEN:
        if lacks_mutual_tls(service, port):
            yield from tls_files(model, service, port).values()


def files_beside(model: Model, service: Service) -> Iterator[File]:
    """The CA's key and the administrator's pair, which no service reads."""
    if isinstance(service, Member) and any(lacks_mutual_tls(service, port) for port in LISTEN):
        places = usual_places(model, service)
        yield from map(service.host.file, (*places.ca, *places.admin))
