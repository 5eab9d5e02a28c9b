"""What to ask of a host on the second visit."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from ipaddress import ip_address, ip_interface

from ....module_utils._host.redaction.profile_text import PROFILE
from ..common.json_type import Json
from ..formats.etcd_config.table import setting_name
from ..formats.etcd_config.urls import Url
from ..formats.launch.paths import host_path, mount_root
from ..formats.x509.partners import partner_paths
from ..inventory.options import Options
from ..model.access import credentials_of
from ..model.addresses import ADVERTISE, LISTEN, apiserver_urls, dialable, initial_peers, owner, urls_of
from ..model.cluster import Model
from ..model.host import File, Host
from ..model.log_sources import log_file, log_source
from ..model.services import ApiServer, Member, Service
from .apiserver_files import files_for_new_address, kubernetes_ca_files, kubernetes_key_files, usual_files
from .credentials import demands_certificate, file_of
from .find_services import sources
from .installers.known import INSTALLERS
from .probes.exec_probe import probe_files
from .probes.kubelet import probe_ports
from .requests.callers import callers_request
from .requests.contents import contents_request
from .requests.data import data_request
from .requests.node import node_request
from .requests.unit_host import unit_host_request
from .requests.vitals import vitals_request
from .tls_files import files_beside, files_for_tls

_LISTENERS = (*LISTEN.values(), "listen-metrics-urls", "listen-client-http-urls")
_PKI_SETTING = re.compile(r"(cert|key|ca|crl)-?file$")


def inspection_request(model: Model, host: Host, options: Options) -> Json:
    """The model holds the first visit to this host and, if it has a member, to every other member's."""
    services = [service for service in model.services if service.host is host]
    members = [service for service in services if isinstance(service, Member)]
    apiservers = [service for service in services if isinstance(service, ApiServer)]
    dialled = [url for member in members for url in (*_peer_urls(member), *_advertised(member))]
    dialled += [url for apiserver in apiservers for url in apiserver_urls(apiserver.config)]
    doubtful = [doubt for member in members for doubt in _doubtful_sources(member)]
    return {
        "visit": "inspect",
        "timeout": options.timeout,
        "login": options.login,
        "slow_disk_ms": options.slow_disk_ms,
        "members": {member.key: _member_request(member, options) for member in members},
        "links": {apiserver.key: _apiserver_links(apiserver, model) for apiserver in apiservers},
        "pki_files": {**_kubernetes_pki(model, apiservers), **_pki_files(model, host, services, options)},
        "pki_patterns": sorted(
            {pattern for member in members for pattern in INSTALLERS[member.installer].pki_patterns(member)}
        ),
        "strangers": {member.key: url for member in members if (url := _open_url(member))},
        "text_files": [path for service in services for path in sources(service) if path not in host.files]
        + ([PROFILE] if members else []),
        "storage": {member.key: paths for member in members if (paths := _storage_paths(member))},
        "data": _asked({member.key: data_request(member) for member in members}),
        "unit_hosts": _asked({service.key: unit_host_request(service, options) for service in services}),
        "node": _asked({"node": node_request(host, services, options)}),
        "vitals": _asked({member.key: vitals_request(member, options) for member in members}),
        "callers": _asked({member.key: callers_request(member) for member in members}),
        "logs": {service.key: log_source(service) for service in services},
        "log_files": {service.key: path for service in services if (path := log_file(service))},
        "pods": {service.key: service.pod.name for service in services if service.pod},
        "ports": sorted(
            {url.port or 0 for member in members for name in _LISTENERS for url in urls_of(member.config, name)}
            | {options.metrics_port, *(port for member in members for port in probe_ports(member))}
        ),
        "pids": [service.process.pid for service in (*members, *apiservers) if service.process],
        "lookups": sorted(
            {url.host for url in dialled if url.host and not url.address}
            | {name for _unused, names in doubtful for name in names}
        ),
        "reverse_lookups": sorted({address for address, _unused in doubtful}),
    }


def _asked(requests: dict[str, Json | None]) -> dict[str, Json]:
    return {key: request for key, request in requests.items() if request is not None}


def _open_url(member: Member) -> str | None:
    """A TLS client port that asks for no certificate. On any other, a caller without one would be logged."""
    unedited = member.process and not _client_tls_differs(member)
    urls = member.access["http_urls"] or member.access["client_urls"]
    secure = [url for url in urls if url.startswith("https:")]
    return secure[0] if secure and unedited and not demands_certificate(member, "client") else None


def _client_tls_differs(member: Member) -> bool:
    names = ("client-cert-auth", "trusted-ca-file", "ca-file")
    return any(member.config.value(name) != member.live_config.value(name) for name in names)


def _advertised(member: Member) -> list[Url]:
    return [url for setting in ADVERTISE.values() for url in urls_of(member.config, setting)]


def _peer_urls(member: Member) -> list[Url]:
    """Where its peers say that they are. A running member adds its stored list on the host."""
    peers = [other for other in member.cluster.members if other is not member]
    urls = [url for peer in peers for url in urls_of(peer.live_config, ADVERTISE["peer"]) if not url.is_local]
    if not member.process:
        everyone = member.cluster.members
        urls += [url for url in initial_peers(member.config) if not owner(url, member.host, everyone, "peer")]
    return list(dict.fromkeys(urls))


def _member_request(member: Member, options: Options) -> Json:
    return {
        "access": member.access,
        "contents": contents_request(member, options),
        "running": member.process is not None,
        "peers": [str(url) for url in _peer_urls(member)],
        "own_peer_urls": [str(url) for url in urls_of(member.live_config, ADVERTISE["peer"])],
        "advertised": [str(dialable(url)) for url in urls_of(member.live_config, ADVERTISE["client"])],
    }


def _apiserver_links(apiserver: ApiServer, model: Model) -> list[Json]:
    """An endpoint that is no member's may be a balancer, and has to show that it carries gRPC."""
    credentials = credentials_of(apiserver.identities.get("apiserver"))
    owners = {url: owner(url, apiserver.host, model.members, "client") for url in apiserver_urls(apiserver.config)}
    return [
        {"url": str(url), "port": "client", "credentials": credentials, "grpc": member is None}
        for url, member in owners.items()
    ]


def _pki_files(model: Model, host: Host, services: Sequence[Service], options: Options) -> dict[str, list[list[str]]]:
    """Each path, with the users who must be able to read it."""
    wanted: dict[str, list[list[str]]] = {}

    def want(file: File, user: str | None = None, group: str | None = None, root: str = "/") -> None:
        if file.path.startswith("/"):
            wanted.setdefault(file.path, []).extend([[user, group or "", root]] if user else [])

    for service in services:
        files = [file for identity in service.identities.values() for file in (identity.cert, identity.key)]
        files += [trust.file for trust in service.trusts.values()]
        for identity in service.identities.values():
            files += map(File, partner_paths(identity.cert.path, identity.key.path))
        files += map(File, (*probe_files(service), *_wanted_files(service, options)))
        files += files_for_tls(model, service)
        for file in files_beside(model, service):
            want(file)
        if isinstance(service, ApiServer):
            files += [File(path) for paths in usual_files(model, service) for path in paths]
        for file in (*files, file_of(service, "client-crl-file"), file_of(service, "peer-crl-file")):
            want(file, service.launch.user, service.launch.group, mount_root(service.launch, file.path))
    for client in model.clients:
        if client.identity.host is host:
            for file in (client.identity.cert, client.identity.key, *([client.trust.file] if client.trust else [])):
                want(file)
    return wanted


def _wanted_files(service: Service, options: Options) -> Iterator[str]:
    """Those that the operator's settings are about to name, so that the plan can judge them first."""
    settings = options.apiserver_settings if isinstance(service, ApiServer) else options.etcd_settings
    for name, value in (settings or {}).items():
        is_pki = _PKI_SETTING.search(setting_name(str(name))) and isinstance(value, str) and value.startswith("/")
        if is_pki and (path := host_path(service.launch, value)):
            yield path


def _kubernetes_pki(model: Model, apiservers: Sequence[ApiServer]) -> dict[str, list[list[str]]]:
    """Before etcd's CA or one of its keys is replaced, it must be known whether Kubernetes uses the same."""
    named = (pair for each in apiservers for pair in (*kubernetes_ca_files(each).items(), *kubernetes_key_files(each)))
    moved = (path for each in apiservers for path in files_for_new_address(model, each))
    return {path: [] for path in (*(path for _unused, path in named), *moved)}


def _storage_paths(member: Member) -> list[str | None]:
    wal_dir = member.config.text("wal-dir")
    return [member.storage.path, host_path(member.launch, wal_dir) if wal_dir else None] if member.storage.path else []


def _doubtful_sources(member: Member) -> Iterator[tuple[str, list[str]]]:
    """The addresses that peers may dial from and that no IP SAN covers, with the names that etcd would then try."""
    own = {url.host for url in urls_of(member.config, ADVERTISE["peer"])}
    networks = [ip_interface(text) for text in member.host.found["addresses"]]
    networks = [interface for interface in networks if not interface.ip.is_loopback and not interface.ip.is_link_local]
    shared = [interface for interface in networks if str(interface.ip) in own] or [
        interface for interface in networks if interface.network.num_addresses > 1
    ]
    for peer in member.cluster.members:
        identity = peer.identities.get("peer_client")
        if peer is member or not identity or not identity.leaf or not identity.leaf.dns_names:
            continue
        nearby = {each for each in peer.host.addresses if any(ip_address(each) in mine.network for mine in shared)}
        advertised = {str(url.address) for url in urls_of(peer.config, ADVERTISE["peer"]) if url.address}
        for address in (nearby | advertised).difference(identity.leaf.ip_addresses):
            yield address, [name for name in identity.leaf.dns_names if not name.startswith("*.")]
