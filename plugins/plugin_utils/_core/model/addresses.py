"""Which member an address belongs to, and how to dial a listener."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from ipaddress import IPv4Interface, IPv6Interface, ip_address, ip_interface
from typing import Literal

from ..formats.etcd_config.types import Config
from ..formats.etcd_config.urls import Url, parse_initial_cluster, parse_url
from .host import Host
from .services import Member

Port = Literal["client", "peer"]
LISTEN: dict[Port, str] = {"client": "listen-client-urls", "peer": "listen-peer-urls"}
ADVERTISE: dict[Port, str] = {"client": "advertise-client-urls", "peer": "initial-advertise-peer-urls"}


def network_urls(texts: Iterable[str]) -> list[Url]:
    """Those that name a TCP port. kube-apiserver also takes a bare host:port."""
    parsed = (parse_url(text if "://" in text else f"https://{text}") for text in texts)
    return [url for url in parsed if url and not url.is_unix and url.port and url.port < 65536]


def urls_of(config: Config, setting: str) -> list[Url]:
    return network_urls(item for item in config.items(setting) if "://" in item)


def initial_peers(config: Config) -> list[Url]:
    return network_urls(url for urls in parse_initial_cluster(config.text("initial-cluster")).values() for url in urls)


def apiserver_urls(config: Config) -> list[Url]:
    """Its endpoints, then those that it uses for some resources only."""
    overrides = (url for item in config.items("etcd-servers-overrides") for url in item.partition("#")[2].split(";"))
    urls = (endpoint_url(config, text) for text in (*config.items("etcd-servers"), *overrides))
    return list(dict.fromkeys(url for url in urls if url))


def endpoint_url(config: Config, text: str) -> Url | None:
    """One endpoint as this kube-apiserver dials it. Without TLS files, a bare one is plain."""
    scheme = "https" if config.text("etcd-cafile") or config.text("etcd-certfile") else "http"
    return next(
        (replace(url, path="") for url in network_urls([text if "://" in text else f"{scheme}://{text}"])), None
    )


def dialable(url: Url) -> Url:
    return replace(url, host="127.0.0.1") if url.is_wildcard or not url.host else url


def addresses_of(url: Url, seen_from: Host) -> set[str]:
    return {str(url.address)} if url.address else {url.host, *seen_from.resolve(url.host)}


def interface_of(address: str, host: Host) -> IPv4Interface | IPv6Interface:
    """The host must have the address."""
    return next(each for each in map(ip_interface, host.found["addresses"]) if str(each.ip) == address)


def is_absent(text: str, host: Host) -> bool:
    """Whether this is an IP address that a host must have in order to use it, and this one has not."""
    address = Url("", text).address
    if not host.addresses or not address or address.is_unspecified or (address.is_loopback and address.version == 4):
        return False
    return str(getattr(address, "ipv4_mapped", None) or address) not in host.addresses


def is_on_own_network(address: str, host: Host) -> bool:
    return any(ip_address(address) in ip_interface(text).network for text in host.found["addresses"])


def same_place(one: Url, other: Url, seen_from: Host) -> bool:
    return one.port == other.port and bool(addresses_of(one, seen_from) & addresses_of(other, seen_from))


def owner(url: Url, seen_from: Host, members: Sequence[Member], port: Port) -> Member | None:
    """The member that has this address on its host, or else the one that advertises it."""
    names = addresses_of(url, seen_from)
    candidates = sorted(
        (member for member in members if url.port in _ports(member, LISTEN[port], ADVERTISE[port])),
        key=lambda member: (url.port not in _ports(member, LISTEN[port]), member.host is not seen_from),
    )
    if url.is_local or url.is_wildcard:
        return next((member for member in candidates if member.host is seen_from), None)
    holders = (each for each in candidates if names & {*each.host.addresses, each.host.hostname, each.host.name})
    advertisers = (each for each in candidates if names & {own.host for own in urls_of(each.config, ADVERTISE[port])})
    return next(holders, None) or next(advertisers, None)


def _ports(member: Member, *settings: str) -> set[int | None]:
    configs = (member.config, member.live_config)
    return {url.port for config in configs for name in settings for url in urls_of(config, name)}


def accepts(listener: Url, url: Url, host: Host) -> bool:
    """Whether a connection to this URL, once it is on the host, arrives at the listener."""
    places = {url.bound_address, *addresses_of(url, host)}
    anywhere = listener.is_wildcard or not listener.host
    return (listener.scheme, listener.port) == (url.scheme, url.port) and (anywhere or listener.bound_address in places)
