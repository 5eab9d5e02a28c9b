"""Which proxy a Go program takes for a URL, by the rules of net/http."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from ..common.versions import Version
from ..formats.etcd_config.urls import Url
from .addresses import network_urls
from .links import Link
from .services import Member, Service

# Earlier ones have an etcd client that dials by itself.
_FIRST_PROXIED_APISERVER = Version(1, 22)


def variable(env: Mapping[str, str], name: str) -> str | None:
    """The spelling that counts: the upper-case one, unless it is empty."""
    return next((spelling for spelling in (name, name.lower()) if env.get(spelling)), None)


def capturing_variable(env: Mapping[str, str], url: Url, grpc: bool = False) -> str | None:
    """gRPC asks as for https, whatever the scheme."""
    name = variable(env, "HTTPS_PROXY" if grpc or url.is_tls else "HTTP_PROXY")
    exceptions = env.get(variable(env, "NO_PROXY") or "", "").split(",")
    return None if url.is_local or any(_exempts(entry.strip().lower(), url) for entry in exceptions) else name


def captured_links(service: Service, env: Mapping[str, str]) -> dict[Link, str]:
    """Its connections that this environment would send through a proxy, each with the variable that does it."""
    is_member = isinstance(service, Member)
    if not is_member and service.version and service.version < _FIRST_PROXIED_APISERVER:
        return {}
    links = (link for link in service.links if link.port == "peer" or not is_member)
    names = {link: capturing_variable(env, network_urls([link.url])[0], grpc=not is_member) for link in links}
    return {link: name for link, name in names.items() if name}


def _exempts(entry: str, url: Url) -> bool:
    if entry == "*":
        return True
    if "/" in entry:
        with suppress(ValueError):
            return url.address is not None and url.address in ip_network(entry, strict=False)
    host, port = _split_port(entry)
    if not host or port not in ("", str(url.port)):
        return False
    with suppress(ValueError):
        return ip_address(host) == url.address
    if url.address:
        return False
    name, domain = url.host.lower(), host.removeprefix("*") if host.startswith("*.") else host
    return name.endswith(domain) if domain.startswith(".") else f".{name}".endswith(f".{domain}")


def _split_port(entry: str) -> tuple[str, str]:
    host, colon, port = entry.rpartition(":")
    if host.startswith("[") and host.endswith("]"):
        return host[1:-1], port
    return (host, port) if colon and ":" not in host else (entry, "")
