"""Which certificate, key and CA file a service uses for what."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from ..formats.launch.paths import host_path
from ..formats.x509.certificate import key_id
from ..formats.x509.pem import read_trust
from ..model.addresses import LISTEN, Port, apiserver_urls, urls_of
from ..model.host import File, Host
from ..model.pki import Authority, Identity, Role, Trust
from ..model.services import Client, Member, Service
from .installers.known import INSTALLERS

OUTSIDE_MOUNTS = "lies outside the container's mounts"


def add_credentials(service: Service) -> None:
    if not isinstance(service, Member):
        if any(url.is_tls for url in apiserver_urls(service.config)):
            _identify(service, "apiserver", ("etcd-certfile", "etcd-keyfile"))
            _trust(service, "server", "etcd-cafile")
        return
    # etcd loads the peer files whatever its URLs, and the client files only for an https listener.
    peer = ("peer-cert-file", "peer-key-file")
    _identify(service, "peer", peer)
    _identify(service, "peer_client", ("peer-client-cert-file", "peer-client-key-file"), peer)
    if "peer" in service.identities or speaks_tls(service, "peer"):
        _trust(service, "peer", "peer-trusted-ca-file", "peer-ca-file")
    if speaks_tls(service, "client"):
        _identify(service, "server", ("cert-file", "key-file"))
        _trust(service, "client", "trusted-ca-file", "ca-file")
        if demands_certificate(service, "client") and service.config.value("enable-grpc-gateway") is not False:
            _identify(service, "gateway", ("client-cert-file", "client-key-file"), ("cert-file", "key-file"))


def speaks_tls(member: Member, port: Port) -> bool:
    return any(url.is_tls for url in urls_of(member.config, LISTEN[port]))


def demands_certificate(member: Member, port: Port) -> bool:
    prefix = "peer-" if port == "peer" else ""
    config = member.config
    implied_by_ca = not member.version or member.version >= (3, 4)
    demanded = config.enabled(f"{prefix}client-cert-auth") or config.text(f"{prefix}ca-file")
    has_files = speaks_tls(member, port) and config.text(f"{prefix}cert-file")
    return bool(has_files and (demanded or (implied_by_ca and config.text(f"{prefix}trusted-ca-file"))))


def file_of(service: Service, setting: str) -> File:
    named = service.config.text(setting)
    if not named:
        return File(f"--{setting}", error="is not set", missing=True)
    path = host_path(service.launch, named)
    return service.host.file(path) if path else File(named, error=OUTSIDE_MOUNTS)


def _identify(service: Service, role: Role, *choices: tuple[str, str]) -> None:
    config = service.config
    for cert, key in choices:
        if config.text(cert):
            files = file_of(service, cert), file_of(service, key)
            service.identities[role] = Identity(
                service.host, role, *files, service, config.origin(cert), config.origin(key)
            )
            return


def _trust(service: Service, role: Literal["client", "peer", "server"], *settings: str) -> None:
    if setting := next((name for name in settings if service.config.text(name)), None):
        file = file_of(service, setting)
        service.trusts[role] = Trust(service.host, role, file, service, service.config.origin(setting))


def find_clients(host: Host, services: Sequence[Service]) -> Iterator[Client]:
    """Credentials that installers leave on a host. Until the host is inspected, all that might be there."""
    seen = {_place(identity.cert) for service in services for identity in service.identities.values()}
    for installer in INSTALLERS.values():
        members = [member for member in services if isinstance(member, Member) and member.installer == installer.name]
        for files in installer.clients(host, members):
            cert = host.file(files.cert)
            if _place(cert) not in seen and (files.in_use or not cert.missing):
                seen.add(_place(cert))
                trust = Trust(host, "server", host.file(files.ca)) if files.ca else None
                yield Client(Identity(host, files.role, cert, host.file(files.key)), trust, in_use=files.in_use)


def _place(file: File) -> str:
    return file.real_path or file.path


def find_authorities(hosts: Sequence[Host]) -> list[Authority]:
    files = [(host, file) for host in hosts for file in host.files.values()]
    texts = {file.text for _unused, file in files if file.text and "CERTIFICATE" in file.text}
    signers = {each for text in texts for each in read_trust(text).intended if each.is_ca or each.version < 3}
    keys = [(key_id(file.public_key), host, file) for host, file in files if file.public_key]
    return [
        Authority(certificate, host, file)
        for certificate in sorted(signers, key=lambda other: (other.not_after, other.fingerprint), reverse=True)
        if certificate.is_ca or certificate.self_signed
        for identifier, host, file in keys
        if identifier == certificate.key_id
    ]
