"""Clusters, and the model that holds them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from ..common.json_type import Json
from ..common.playbook_command import Invocation
from ..formats.x509.certificate import Certificate
from .host import Host
from .pki import Authority, Identity, Trust
from .services import ApiServer, Client, Member, Service


@dataclass(frozen=True)
class StoredMember:
    """An entry of the member list that raft keeps. One that never started has no name."""

    id: str
    name: str
    peer_urls: tuple[str, ...]
    client_urls: tuple[str, ...] = ()
    is_learner: bool = False

    @property
    def label(self) -> str:
        """Its name, or else the host of its peer URL. A database holds no name for a member that joined later."""
        return self.name or next((url.partition("//")[2].rpartition(":")[0] for url in self.peer_urls), self.id)


@dataclass(eq=False)
class Cluster:
    # The members found on the inventory's hosts, which may be fewer or more than `stored`.
    members: list[Member]
    id: str | None = None
    # Empty where no member answered.
    stored: tuple[StoredMember, ...] = ()
    # By the ID of each of those, the inventory's name for its host.
    stored_hosts: dict[str, str | None] = field(default_factory=dict)
    apiservers: list[ApiServer] = field(default_factory=list)
    clients: list[Client] = field(default_factory=list)
    # The IDs of the clusters that a restore has replaced with this one.
    supersedes: frozenset[str] = frozenset()
    # How many vote: by the stored list, or else by the configuration.
    size: int = 1
    # How many voters are known to be up, those on hosts that were not read included.
    up: int = 0
    # How many voters are known not to run for this cluster, and how many run and say that they have no leader.
    missing: int = 0
    leaderless: int = 0
    # The voters that were found on no host. Without a stored list, those that a member's files name.
    unread: tuple[StoredMember, ...] = ()
    # A quorum's worth of those lie outside the inventory, so their silence may only mean that this host is cut off.
    may_serve_elsewhere: bool = False

    @property
    def quorum(self) -> int:
        return self.size // 2 + 1

    @property
    def has_quorum(self) -> bool:
        return any(member.votes for member in self.members)

    @property
    def running(self) -> int:
        return self.size - self.missing

    @property
    def has_lost_quorum(self) -> bool:
        """More than a lack of `has_quorum`, which may only mean that no member could be asked."""
        return self.size > 1 and not self.has_quorum and self.running - self.leaderless < self.quorum

    @property
    def is_out_of_sight(self) -> bool:
        """Most voters were not read, as on one node's console, and no member that was can say whether they serve."""
        return not self.has_quorum and len(self.unread) > len(self.members)

    @property
    def is_fate_unknown(self) -> bool:
        """Nothing may be said of whether it serves."""
        return self.is_out_of_sight and (self.may_serve_elsewhere or not self.has_lost_quorum)

    @property
    def leader(self) -> Member | None:
        return next((member for member in self.members if member.is_leader and member.votes), None)

    @property
    def services(self) -> list[Service]:
        return [*self.members, *self.apiservers]

    @property
    def identities(self) -> list[Identity]:
        own = [identity for service in self.services for identity in service.identities.values()]
        return own + [client.identity for client in self.clients]

    @property
    def trusts(self) -> list[Trust]:
        own = [trust for service in self.services for trust in service.trusts.values()]
        return own + [client.trust for client in self.clients if client.trust]

    @cached_property
    def roots(self) -> tuple[Certificate, ...]:
        """Every CA that a CA file holds, or was meant to."""
        return tuple(dict.fromkeys(root for trust in self.trusts for root in trust.bundle.intended))

    @cached_property
    def used_by_clients(self) -> frozenset[Identity]:
        return frozenset(client.identity for client in self.clients if client.in_use)

    @property
    def headcount(self) -> str:
        """For a cluster without a quorum, where no member is up and some may still run."""
        if not self.running:
            return f"none of the {self.size} members runs"
        return f"{self.running} of {self.size} members {'runs' if self.running == 1 else 'run'}, without a leader"

    @property
    def risk(self) -> str | None:
        """What it means that members are down."""
        if self.up >= self.size:
            return None
        if self.is_fate_unknown:
            return "most members were not read, so it is not known whether the cluster serves"
        count = f"{self.up} of {self.size} members {'is' if self.up == 1 else 'are'} up"
        if self.size == 1:
            return "the only member is down"
        if self.has_lost_quorum:
            return f"{self.headcount}: the cluster has no quorum, and serves nothing"
        if not self.has_quorum:
            return "no member that could be asked has a leader"
        spare = self.up - self.quorum
        return f"{count}: {'one more failure stops' if not spare else f'{spare + 1} more failures stop'} the cluster"


@dataclass(frozen=True)
class Gap:
    """Something that could not be checked. It is said, and never counted as a pass."""

    what: str
    hosts: tuple[str, ...]
    why: str
    # An etcd host went unchecked, which fails a diagnosis.
    fails: bool = False


@dataclass(frozen=True)
class Garbled:
    """A manifest that kubelet cannot read either."""

    host: Host
    path: str
    why: str


@dataclass(eq=False)
class Model:
    # By the controller's clock, as 2030-01-31T12:00:00Z.
    collected_at: str = ""
    invocation: Invocation = field(default_factory=Invocation)
    hosts: dict[str, Host] = field(default_factory=dict)
    # The inventory's variables for every host in scope, also for those that could not be read.
    inventory: dict[str, Json] = field(default_factory=dict)
    # The other names that the inventory has for a machine, each with the one that it goes by here.
    aliases: dict[str, str] = field(default_factory=dict)
    # The etcd group, in the inventory's order.
    etcd_hosts: list[str] = field(default_factory=list)
    clusters: list[Cluster] = field(default_factory=list)
    # All of them, also one whose cluster is not in the inventory.
    apiservers: list[ApiServer] = field(default_factory=list)
    clients: list[Client] = field(default_factory=list)
    authorities: list[Authority] = field(default_factory=list)
    # The operator gave a CA's key. The plan says so if it is not the one needed.
    has_given_key: bool = False
    garbled: list[Garbled] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    @property
    def members(self) -> list[Member]:
        return [member for cluster in self.clusters for member in cluster.members]

    @property
    def services(self) -> list[Service]:
        return [*self.members, *self.apiservers]

    def host_named(self, name: str) -> Host | None:
        """By any of its names. None for one that was not read."""
        return self.hosts.get(self.aliases.get(name, name))

    def names_of(self, host: str) -> list[str]:
        return [host, *(alias for alias, name in self.aliases.items() if name == host)]

    def can_sign(self, issuer: Certificate) -> bool:
        return self.has_given_key or any(each.certificate.key_id == issuer.key_id for each in self.authorities)
