"""A probe of the etcd pod, as kubelet would run it against the listeners of the same manifest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...common.versions import Version
from ...formats.etcd_config.urls import Url
from ...formats.launch.paths import host_path
from ...formats.launch.pod import Probe
from ...formats.x509.names import missing_sans
from ...formats.x509.pem import read_trust
from ...formats.x509.verify import verify
from ...model.addresses import LISTEN, accepts, urls_of
from ...model.host import File
from ...model.pki import Identity
from ...model.services import Member, Service
from ..credentials import OUTSIDE_MOUNTS, demands_certificate
from .exec_probe import Call, read_call

METRICS = "listen-metrics-urls"
CLIENT_HTTP = "listen-client-http-urls"
LISTENERS = (METRICS, CLIENT_HTTP, *LISTEN.values())
_HEALTH_PAGES = ("health", "livez", "readyz", "metrics")
_CLIENT_PAGES = (*_HEALTH_PAGES, "version", "debug", "config", "v2", "v3", "v3beta", "v3alpha")
_PAGES = {METRICS: _HEALTH_PAGES, LISTEN["peer"]: ("version", "members", "raft", "leases", "downgrade")}


@dataclass(frozen=True)
class Listener:
    setting: str
    url: Url
    demands_certificate: bool


class CannotPassError(Exception):
    """Its text completes "The probe cannot pass: ..."."""


def listeners(member: Member) -> Iterator[Listener]:
    for setting in LISTENERS:
        demands = demands_certificate(member, "peer" if setting == LISTEN["peer"] else "client")
        yield from (Listener(setting, url, url.is_tls and demands) for url in urls_of(member.config, setting))


def has_livez(version: Version | None) -> bool:
    return not version or version >= Version(3, 5, 11) or Version(3, 4, 29) <= version < Version(3, 5)


def port_of(service: Service, fields: Mapping[str, Any]) -> int | None:
    port = str(fields.get("port"))
    return int(port) if port.isdecimal() else service.pod.ports.get(port) if service.pod else None


def probe_ports(service: Service) -> list[int]:
    probes = service.pod.probes if service.pod else ()
    ports = [port_of(service, fields) for probe in probes for fields in probe.handler.values()]
    ports += [url.port for probe in probes if (call := read_call(probe, service)) for url in call.urls]
    return [port for port in ports if port]


def why_failing(member: Member, probe: Probe) -> str | None:
    """None if it can pass, or if it runs a command that cannot be read."""
    try:
        for kind, fields in probe.handler.items():
            if kind != "exec":
                _connect_as_kubelet(member, kind, fields)
            elif call := read_call(probe, member):
                _connect_from_container(member, call)
    except CannotPassError as error:
        return str(error)
    return None


def _connect_as_kubelet(member: Member, kind: str, fields: Mapping[str, Any]) -> None:
    port = port_of(member, fields)
    if port is None:
        raise CannotPassError(f"the container has no port named {fields.get('port')}")
    url = Url(str(fields.get("scheme") or "http").lower(), str(fields.get("host") or ""), port)
    listener = _listener_at(member, url)
    if not listener or kind == "tcpSocket":
        return
    # kubelet verifies no server, and has no certificate to show.
    _shake_hands(listener, url, has_certificate=False)
    if kind == "httpGet":
        _get(member, listener, str(fields.get("path") or "/"))
    elif listener.setting != LISTEN["client"]:
        raise CannotPassError(f"port {port} does not speak gRPC")


def _listener_at(member: Member, url: Url) -> Listener | None:
    """None where what answers is not etcd, such as a sidecar. Without a host kubelet dials the pod's address."""
    on_port = [listener for listener in listeners(member) if listener.url.port == url.port]
    if not on_port:
        if any(socket.port == url.port and socket.program != "etcd" for socket in member.host.sockets):
            return None
        raise CannotPassError(f"etcd does not listen on port {url.port}")
    for candidate in on_port:
        reached = replace(url, scheme=candidate.url.scheme, host="127.0.0.1" if url.is_wildcard else url.host)
        is_unknown_name = not url.address and not url.is_local and not member.host.resolve(url.host)
        if not candidate.url.is_local if is_unknown_name else accepts(candidate.url, reached, member.host):
            return candidate
    dialled = url.host or "the node's address, as it names no host"
    raise CannotPassError(f"it dials {dialled}, and port {url.port} listens only on {on_port[0].url.host}")


def _shake_hands(listener: Listener, url: Url, has_certificate: bool) -> None:
    demand = "TLS and a client certificate" if listener.demands_certificate else "TLS"
    if listener.url.is_tls and not url.is_tls:
        raise CannotPassError(f"it speaks plain HTTP to port {url.port}, which demands {demand}")
    if url.is_tls and not listener.url.is_tls:
        raise CannotPassError(f"it speaks TLS to port {url.port}, which speaks plain HTTP")
    if listener.demands_certificate and not has_certificate:
        raise CannotPassError(f"it shows no client certificate to port {url.port}, which demands one")


def _get(member: Member, listener: Listener, path: str) -> None:
    page, port = page_of(path), listener.url.port
    if listener.setting == LISTEN["client"] and urls_of(member.config, CLIENT_HTTP):
        raise CannotPassError(f"port {port} speaks only gRPC, since {CLIENT_HTTP} is set")
    if page not in _PAGES.get(listener.setting, _CLIENT_PAGES):
        raise CannotPassError(f"port {port} has no page /{page}")
    if page in ("livez", "readyz") and not has_livez(member.version):
        raise CannotPassError(f"etcd {member.version} has no page /{page}")


def page_of(path: str) -> str:
    return path.partition("?")[0].lstrip("/").partition("/")[0]


def _connect_from_container(member: Member, call: Call) -> None:
    if call.refusal:
        raise CannotPassError(call.refusal)
    for path in filter(None, (call.ca, call.cert, call.key)):
        if (file := _file(member, path)).missing:
            raise CannotPassError(f"{path} {file.error}")
    # With several endpoints, one that answers may be enough.
    url = call.urls[0]
    is_here = url.is_local or url.host in member.host.addresses
    listener = _listener_at(member, url) if len(call.urls) == 1 and is_here and not url.is_unix else None
    if listener:
        _shake_hands(listener, url, has_certificate=bool(call.cert and call.key))
    if listener and url.is_tls and listener.setting != LISTEN["peer"]:
        if call.verifies:
            _verify_server(member, call, url)
        if listener.demands_certificate and (why := why_refused(member, shown_by(member, call))):
            raise CannotPassError(f"etcd refuses {call.cert}: {why}")


def _file(member: Member, path: str) -> File:
    on_host = host_path(member.launch, path)
    return member.host.file(on_host) if on_host else File(path, error=OUTSIDE_MOUNTS, missing=True)


def shown_by(member: Member, call: Call) -> Identity:
    return Identity(member.host, "healthcheck", _file(member, call.cert), _file(member, call.key), member)


def _verify_server(member: Member, call: Call, url: Url) -> None:
    server = member.identities.get("server")
    if not call.ca:
        raise CannotPassError("it names no CA to verify etcd with")
    ca = _file(member, call.ca)
    if not server or not server.leaf or ca.unchecked:
        return
    verdict = verify(server.chain, read_trust(ca.text or "").certificates, "serverAuth", member.host.now, member.go)
    if not verdict.ok:
        raise CannotPassError(f"etcd's certificate does not verify against {call.ca}: {verdict.defects[0].text}")
    if missing_sans(server.leaf, [url.host], member.go):
        raise CannotPassError(f"etcd's certificate does not cover {url.host}")


def why_refused(member: Member, identity: Identity) -> str | None:
    trust = member.trusts.get("client")
    if not trust or not trust.roots or identity.cert.unchecked or identity.key.unchecked:
        return None
    if not identity.key_matches:
        return "it does not load with its key"
    verdict = verify(identity.chain, trust.roots, "clientAuth", member.host.now, member.go)
    return None if verdict.ok else verdict.defects[0].text
