"""How a member's own host asks it."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from ..common.json_type import Json
from ..formats.etcd_config.urls import Url
from ..formats.etcd_config.values import parse_gates
from .addresses import ADVERTISE, LISTEN, dialable, is_absent, urls_of
from .pki import Identity
from .services import Client, Member, Service


def credentials_of(identity: Identity | None) -> Json | None:
    return {"cert": identity.cert.path, "key": identity.key.path} if identity else None


def _peer_credentials(member: Member) -> Json | None:
    """With SetMemberLocalAddr it dials from its advertised address, and that is the one its certificate must name."""
    pair, gates = (
        credentials_of(member.identities.get("peer_client")),
        parse_gates(member.live_config.text("feature-gates")),
    )
    if not pair or not gates.get("SetMemberLocalAddr", gates.get("AllAlpha")):
        return pair
    urls = urls_of(member.live_config, ADVERTISE["peer"])
    source = next((url.address for url in urls if url.address and not (url.is_local or url.is_wildcard)), None)
    return {**pair, "source": str(source)} if source else pair


def _may_lead_elsewhere(url: Url, member: Member, is_bound: bool) -> bool:
    """An address that has left the host may be another member's now. One behind NAT is kept where TLS needs it."""
    server = member.identities.get("server")
    has_other_way = (
        is_bound or not url.is_tls or bool(server and server.leaf and "127.0.0.1" in server.leaf.ip_addresses)
    )
    return has_other_way and is_absent(url.host, member.host) and not member.launch.own_network


def access_to(member: Member, neighbours: Sequence[Service], clients: Sequence[Client]) -> Json:
    def listening(setting: str) -> list[str]:
        # The advertised address comes first, since its certificate must cover that one.
        advertised = urls_of(member.live_config, ADVERTISE["client"])
        urls = urls_of(member.live_config, setting)
        wildcards = {(url.scheme, url.port) for url in urls if url.is_wildcard}
        first = [url for url in advertised if url in urls or ((url.scheme, url.port) in wildcards and url.address)]
        own = [url for url in (*first, *urls) if not _may_lead_elsewhere(url, member, is_bound=url in urls)]
        return list(dict.fromkeys(str(dialable(url)) for url in own))

    # An administrator's certificate is made for asking; the others may lack clientAuth, or rights.
    identities = [
        *(client.identity for client in clients if client.identity.role != "cni"),
        *(service.identities.get("apiserver") for service in neighbours),
        *(member.identities.get(role) for role in ("gateway", "server", "peer_client")),
    ]
    pairs = {(identity.cert.path, identity.key.path): credentials_of(identity) for identity in identities if identity}
    client_ca, peer_ca = (trust.file.path if (trust := member.trusts.get(role)) else None for role in LISTEN)
    server_cas = (trust.file.path for service in neighbours if (trust := service.trusts.get("server")))
    # With no CA file anywhere, the certificate on disk vouches for the one that is served.
    server = member.identities.get("server")
    beside = posixpath.join(posixpath.dirname(member.launch.program) or "/usr/local/bin", "etcdctl")
    in_container = member.process and member.process.in_container and f"/proc/{member.process.pid}/root{beside}"
    return {
        "client_urls": listening(LISTEN["client"]),
        "http_urls": listening("listen-client-http-urls"),
        "metrics_urls": listening("listen-metrics-urls"),
        "peer_urls": [str(dialable(url)) for url in urls_of(member.live_config, ADVERTISE["peer"])],
        "ca": client_ca or next(server_cas, None) or (server.cert.path if server else None),
        "client_ca": client_ca,
        "peer_ca": peer_ca,
        "credentials": list(pairs.values()),
        "peer_credentials": _peer_credentials(member),
        "etcdctl": [in_container or beside],
    }
