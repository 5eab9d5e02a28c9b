"""One connection, tried in stages from its consumer's host with that consumer's own credentials."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from ..common.json_type import Json
from ..formats.x509.certificate import Certificate
from .services import Member, Service


class Stage(Enum):
    CREDENTIALS = "credentials"
    DNS = "dns"
    TCP = "tcp"
    TLS = "tls"
    REQUEST = "request"


class Failure(Enum):
    NO_CREDENTIALS = "its certificate or key does not load"
    NO_ADDRESS = "the name does not resolve"
    REFUSED = "the connection is refused"
    FILTERED = "the connection times out"
    NO_ROUTE = "there is no route"
    WRONG_SCHEME = "one side speaks TLS and the other does not"
    HANDSHAKE = "the TLS handshake fails"
    SILENT = "the port accepts the connection and never answers"
    LARGE_PACKETS = "small packets get through, and full-sized ones vanish"
    NO_HTTP2 = "it passes HTTP/1.1, and not the HTTP/2 that gRPC needs"
    SERVER_UNTRUSTED = "the certificate that it is shown does not verify"
    SERVER_MISNAMED = "the certificate that it is shown does not cover the address"
    CLIENT_REJECTED = "its own certificate is refused"
    WRONG_PORT = "the client and peer ports are mixed up"
    NOT_ETCD = "what answers is not etcd"


# Nothing at all answers there.
UNANSWERED = (Failure.NO_ADDRESS, Failure.REFUSED, Failure.FILTERED, Failure.NO_ROUTE, Failure.SILENT)
# Something answers, and it is not what the URL promises.
MISDIRECTED = (Failure.WRONG_SCHEME, Failure.WRONG_PORT, Failure.NOT_ETCD)


@dataclass(eq=False)
class Link:
    source: Service
    url: str
    port: Literal["client", "peer"]
    # None where no member in the inventory owns the address: a balancer, or a host that was not read.
    target: Member | None = None
    # Where it stopped, and why; both None if it works.
    stage: Stage | None = None
    failure: Failure | None = None
    detail: str = ""
    address: str | None = None
    source_address: str | None = None
    served: tuple[Certificate, ...] = ()
    cluster_id: str | None = None
    milliseconds: float | None = None
    # The probe's raw result.
    facts: Json = field(default_factory=dict, repr=False)

    @property
    def works(self) -> bool:
        return self.failure is None

    @property
    def is_remote(self) -> bool:
        return not self.target or self.target.host is not self.source.host
