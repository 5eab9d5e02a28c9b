"""The hosts of a cluster that is not installed yet, with what kubespray would make of their variables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import NamedTuple

from ..common.json_type import Json
from ..formats.etcd_config.urls import Url, parse_url
from .cluster import Model
from .host import Host

CLIENT_PORT, PEER_PORT = PORTS = (2379, 2380)
# The host must have these. The others may be addresses that a NAT forwards to it.
OWN_ADDRESSES = ("ip", "ip6", "etcd_address")
ACCESS_ADDRESSES = ("access_ip", "access_ip6", "etcd_access_address")
HOST_VARIABLES = (*OWN_ADDRESSES, *ACCESS_ADDRESSES, "etcd_member_name", "etcd_data_dir", "etcd_quota_backend_bytes")
# By address family, with kubespray's defaults.
RANGES = {
    4: {"kube_service_addresses": "10.233.0.0/18", "kube_pods_subnet": "10.233.64.0/18"},
    6: {
        "kube_service_addresses_ipv6": "fd85:ee78:d8a6:8607::1000/116",
        "kube_pods_subnet_ipv6": "fd85:ee78:d8a6:8607::1:0000/112",
    },
}
CLUSTER_VARIABLES = (*RANGES[4], *RANGES[6], "ipv4_stack", "ipv6_stack", "enable_dual_stack_networks")
DEFAULT_ROUTE = "the default route's address"


def address_in(text: str) -> str | None:
    """In its one spelling. None if the text is no address."""
    try:
        return str(ip_address(text))
    except ValueError:
        return None


class Stated(NamedTuple):
    """An address or a name, with the variable that gives it."""

    variable: str
    text: str

    @property
    def address(self) -> str | None:
        return address_in(self.text)

    @property
    def is_wildcard(self) -> bool:
        return self.variable == "etcd_address" and self.address in ("0.0.0.0", "::")

    @property
    def is_valid(self) -> bool:
        """Only etcd_access_address may be a name."""
        if self.address or self.variable != "etcd_access_address":
            return bool(self.address)
        url = parse_url(f"https://{self.text}:{PEER_PORT}")
        return bool(url and url.host == self.text and not self.text.replace(".", "").isdecimal())


@dataclass(eq=False)
class Candidate:
    name: str
    # None if it could not be read.
    host: Host | None
    # A value is None if it could not be evaluated.
    variables: Mapping[str, str | None]
    will_be_member: bool
    will_be_client: bool
    # Why a visit failed.
    error: str | None = None
    # What shows that it has an etcd already.
    etcd: str | None = None
    # The host's answers, by visit.
    answers: Json = field(default_factory=dict, repr=False)

    def stated(self, *names: str) -> list[Stated]:
        return [Stated(name, text) for name in names if (text := self.variables.get(name))]

    def is_on(self, name: str, default: bool) -> bool:
        text = self.variables.get(name)
        return text.lower() in ("true", "yes", "on", "1") if text else default

    @property
    def families(self) -> list[int]:
        """The address families of the cluster. etcd uses the first."""
        has_ipv6 = self.is_on("ipv6_stack", self.is_on("enable_dual_stack_networks", False))
        return [4, 6][: 1 + has_ipv6] if self.is_on("ipv4_stack", True) else [6]

    @property
    def main_variables(self) -> tuple[str, str]:
        """Those for its own address, and for the one at which others reach it."""
        return ("ip", "access_ip") if self.families[0] == 4 else ("ip6", "access_ip6")

    @property
    def main(self) -> Stated | None:
        """None where it is unknown, or where the host has none."""
        if self.main_variables[0] in self.variables:
            return next(iter(self.stated(self.main_variables[0])), None)
        default = self.examined.get("default_address")
        return Stated(DEFAULT_ROUTE, default) if default else None

    @property
    def listens_on(self) -> Stated | None:
        return next(iter(self.stated("etcd_address")), self.main)

    @property
    def dialled_at(self) -> Stated | None:
        return next(iter(self.stated("etcd_access_address", self.main_variables[1])), self.main)

    @property
    def data_dir(self) -> str | None:
        return self.variables.get("etcd_data_dir", "/var/lib/etcd")

    @property
    def examined(self) -> Json:
        return dict(self.answers.get("examine", {}))

    @property
    def tokens(self) -> dict[int, str]:
        """What its listener answers, for each port that it holds."""
        ports = self.examined.get("listener", {}).get("ports", ())
        return {each["port"]: each["token"] for each in ports if "token" in each}

    @property
    def can_be_tried(self) -> bool:
        return bool(self.host and self.host.is_root and not self.error and not self.etcd)

    def has(self, address: str | None) -> bool:
        return bool(self.host and address in self.host.addresses)

    def url(self, port: int, scheme: str = "https") -> Url | None:
        at = self.dialled_at
        return Url(scheme, at.address or at.text, port) if at and at.is_valid else None

    def ports_on(self, member: Candidate) -> tuple[int, ...]:
        """Those that it will dial there. A member is a client too, since installers run etcdctl on it."""
        if self.will_be_member and member is not self:
            return PORTS
        return (CLIENT_PORT,) if self.will_be_member or self.will_be_client else ()


@dataclass(frozen=True, eq=False)
class Path:
    """One connection that was tried."""

    source: Candidate
    target: Candidate
    port: int
    facts: Json = field(repr=False)

    @property
    def works(self) -> bool:
        return self.facts.get("token") == self.target.tokens[self.port]

    @property
    def is_remote(self) -> bool:
        return self.source is not self.target


@dataclass(eq=False)
class Site:
    """All that a preflight knows. The model has the hosts, and no cluster."""

    model: Model
    candidates: list[Candidate]
    # The control-plane hosts will run etcd, because the etcd group is empty.
    is_stacked: bool = False
    # The names in the etcd group of each machine that has several there.
    twins: list[list[str]] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    is_anonymized: bool = False

    @property
    def members(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.will_be_member]
