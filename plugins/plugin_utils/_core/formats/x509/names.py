"""Which names and addresses a certificate is good for: to a Go client, and to etcd's peer listener."""

from __future__ import annotations

import ipaddress
import re
import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ...common.versions import Version
from . import fields
from .certificate import Certificate

_SAN_EXTENSION_HIDES_COMMON_NAME = Version(1, 9)
_COMMON_NAME_IGNORED = Version(1, 15)
_LABEL = "[a-z0-9_][a-z0-9_-]*"
HOST_NAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*", re.ASCII | re.IGNORECASE)
_LOWER_ASCII = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class PeerVerdict:
    accepted: bool
    by: Literal["no_sans", "ip", "ptr", "dns"] | None


def missing_sans(certificate: Certificate, names: Iterable[str], go: Version | None = None) -> list[str]:
    """The names that Go's VerifyHostname refuses, in order and once each. `go` is the client's; None is current."""
    patterns = [certificate.common_name] if _uses_common_name(certificate, go) else certificate.dns_names

    def covered(name: str) -> bool:
        if address := as_address(name):
            return address in certificate.ip_addresses
        return any(_matches(pattern.translate(_LOWER_ASCII), name.translate(_LOWER_ASCII)) for pattern in patterns)

    return [name for name in dict.fromkeys(names) if not covered(name)]


def peer_source_verdict(
    certificate: Certificate, source: str, ptr_names: Sequence[str], resolved: Mapping[str, Sequence[str]]
) -> PeerVerdict:
    """etcd's check of a peer that connects from `source`, given the answers of the accepting host's resolver."""
    source = as_address(source) or source
    if not certificate.has_sans:
        return PeerVerdict(True, "no_sans")
    if source in certificate.ip_addresses:
        return PeerVerdict(True, "ip")
    # Unlike VerifyHostname, this is case-sensitive, and a wildcard spans any number of labels.
    suffixes = tuple(name[1:] for name in certificate.dns_names if name.startswith("*."))
    exact = [name for name in certificate.dns_names if not name.startswith("*.")]
    pointers = [name.removesuffix(".") for name in ptr_names]
    if any(name in exact or name.endswith(suffixes) for name in pointers):
        return PeerVerdict(True, "ptr")
    # An address written as a DNS name resolves to itself.
    if any(as_address(answer) == source for name in exact for answer in (name, *resolved.get(name, ()))):
        return PeerVerdict(True, "dns")
    return PeerVerdict(False, None)


def as_address(name: str) -> str | None:
    """The IP address as `Certificate.ip_addresses` spells it, or None for a host name."""
    try:
        address = ipaddress.ip_address(name[1:-1] if name.startswith("[") and name.endswith("]") else name)
    except ValueError:
        return None
    return str(fields.AltName(fields.IP, address.packed))


def _uses_common_name(certificate: Certificate, go: Version | None) -> bool:
    if go is None or go >= _COMMON_NAME_IGNORED:
        return False
    if go >= _SAN_EXTENSION_HIDES_COMMON_NAME:
        return certificate.extension(fields.ALT_NAMES) is None
    return not certificate.dns_names


def _matches(pattern: str, name: str) -> bool:
    host = name.removesuffix(".")
    if not (HOST_NAME.fullmatch(host) and HOST_NAME.fullmatch(pattern.removeprefix("*."))):
        return bool(host) and pattern == name
    return pattern in (host, "*." + host.partition(".")[2])
