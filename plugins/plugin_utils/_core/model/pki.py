"""Certificates in use: who presents which, who trusts which, and who can sign."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from ..formats.launch.types import Origin
from ..formats.x509.certificate import Certificate, key_id
from ..formats.x509.pem import Bundle, read_chain, read_trust
from ..formats.x509.verify import Usage
from .host import File, Host

if TYPE_CHECKING:
    from .services import Service

# A member presents "server" and "peer" to those who dial it, "peer_client" to the peers that it dials, and
# "gateway" to itself. The others are clients of the client port.
Role = Literal["server", "peer", "peer_client", "gateway", "apiserver", "admin", "healthcheck", "cni"]


@dataclass(eq=False)
class Identity:
    """A certificate and its key in one role. Roles often share their files."""

    host: Host
    role: Role
    cert: File
    key: File
    # None for a certificate that no process is configured with, such as an administrator's.
    service: Service | None = None
    cert_origin: Origin | None = None
    key_origin: Origin | None = None

    @cached_property
    def bundle(self) -> Bundle:
        return read_chain(self.cert.text or "")

    @property
    def chain(self) -> tuple[Certificate, ...]:
        return tuple(self.bundle.certificates)

    @property
    def leaf(self) -> Certificate | None:
        return self.chain[0] if self.chain else None

    @property
    def usage(self) -> Usage:
        return "serverAuth" if self.role in ("server", "peer") else "clientAuth"

    @property
    def key_matches(self) -> bool:
        return bool(self.leaf and self.key.public_key and self.leaf.key_id == key_id(self.key.public_key))


@dataclass(eq=False)
class Trust:
    """A CA file in one use: a member's for "client" or "peer" traffic, or a client's for the "server"."""

    host: Host
    role: Literal["client", "peer", "server"]
    file: File
    service: Service | None = None
    origin: Origin | None = None

    @cached_property
    def bundle(self) -> Bundle:
        return read_trust(self.file.text or "")

    @property
    def roots(self) -> tuple[Certificate, ...]:
        return tuple(self.bundle.certificates)


@dataclass(frozen=True)
class Authority:
    """A CA certificate whose private key lies on a host, found by matching the key."""

    certificate: Certificate
    host: Host
    key: File
