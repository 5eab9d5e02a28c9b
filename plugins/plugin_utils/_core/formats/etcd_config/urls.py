"""URLs as Go reads them, and the narrower forms that etcd accepts."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass
from functools import lru_cache

SCHEMES = ("http", "https", "unix", "unixs")

_URL = re.compile(
    r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*)://"
    r"(?:[\w\-.~:!$&'()*+,;=%@]*@)?"
    r"(?:\[(?P<bracketed>[\w:.%-]*)\]|(?P<host>[\w\-.~!$&'()*+,;=<>\"\x80-\U0010ffff]*))"
    r"(?P<colon>:(?P<port>[0-9]{0,18}))?"
    r"(?P<path>/[^?#\x00-\x1f\x7f]*)?"
    r"(?:\?[^#\x00-\x1f\x7f]*)?(?:#.*)?",
    re.ASCII,
)


@dataclass(frozen=True)
class Url:
    scheme: str
    # Without brackets. For a socket with an absolute path, that path.
    host: str
    port: int | None = None
    path: str = ""

    @property
    def is_tls(self) -> bool:
        return self.scheme in ("https", "unixs")

    @property
    def is_unix(self) -> bool:
        return self.scheme in ("unix", "unixs")

    @property
    def address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            return None if "%" in self.host else ipaddress.ip_address(self.host)
        except ValueError:
            return None

    @property
    def bound_address(self) -> str:
        return "127.0.0.1" if self.host == "localhost" else str(self.address or self.host)

    @property
    def is_wildcard(self) -> bool:
        return self.address is not None and self.address.is_unspecified

    @property
    def is_local(self) -> bool:
        """Only this host can reach it."""
        return self.is_unix or self.host == "localhost" or (self.address is not None and self.address.is_loopback)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host and not self.host.startswith("/") else self.host
        return f"{self.scheme}://{host}{'' if self.port is None else f':{self.port}'}{self.path}"


@lru_cache(maxsize=1024)
def parse_url(text: str) -> Url | None:
    """None where Go finds no scheme and host in the text. Credentials and the query are left out."""
    found = _URL.fullmatch(text.strip())
    if not found:
        return None
    host = (found["bracketed"] or found["host"] or "").replace("%25", "%")
    url = Url(found["scheme"].lower(), host, int(found["port"]) if found["port"] else None, found["path"] or "")
    return Url(url.scheme, url.path) if url.is_unix and not host and url.path else url


def parse_initial_cluster(text: str) -> dict[str, tuple[str, ...]]:
    """Each member's URLs. Like etcd, this trims the URLs but not the names."""
    members: dict[str, list[str]] = {}
    for item in filter(None, text.split(",")):
        name, _unused, url = item.partition("=")
        members.setdefault(name, []).append(url.strip())
    return {name: tuple(urls) for name, urls in members.items()}


def url_fault(text: str, socket_paths: bool) -> str | None:
    """Why etcd refuses one item of a URL list. Only later releases take the path of a socket."""
    text = text.strip()
    if not text:
        return "the list has an empty item"
    found = _URL.fullmatch(text)
    if not found:
        if _bracketed(text) != text:
            return "an IPv6 address needs brackets"
        return "a URL has the form scheme://host:port"
    scheme = found["scheme"].lower()
    if scheme not in SCHEMES:
        return "the scheme must be http, https, unix or unixs"
    if socket_paths and scheme.startswith("unix"):
        return None
    if not found["colon"]:
        return "a URL needs a port"
    return "a URL must have no path, not even a trailing slash" if found["path"] else None


def mend_url(text: str, usual_port: int | None) -> str:
    """The URL without a trailing slash, with brackets round an IPv6 address, and with a port."""
    text = _bracketed(text.strip().rstrip("/"))
    found = _URL.fullmatch(text)
    if found and usual_port and text.startswith("http") and found.end("colon") < 0 and not found["path"]:
        return f"{text}:{usual_port}"
    return text


def _bracketed(text: str) -> str:
    found = re.fullmatch(r"(https?://)([0-9A-Fa-f:.]+):([0-9]{4,5})", text)
    if found and isinstance(Url("http", found[2]).address, ipaddress.IPv6Address):
        return f"{found[1]}[{found[2]}]:{found[3]}"
    return text
