"""The programs that make up a control plane: etcd members and their clients."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING

from ..common.json_type import Json
from ..common.versions import Version
from ..formats.etcd_config.types import Config
from ..formats.launch.pod import Pod
from ..formats.launch.types import Launch
from .data_files import DataFiles
from .host import Host, Process
from .pki import Identity, Role, Trust

if TYPE_CHECKING:
    from .cluster import Cluster, StoredMember
    from .links import Link

FIRST_NAME_FIXED = Version(1, 16, 3)


class State(Enum):
    RUNNING = "running"
    # It should run, and does not: it failed, is between two tries, or waits for another unit.
    CRASHED = "crashed"
    # Somebody stopped it on purpose.
    STOPPED = "stopped"


@dataclass(eq=False, repr=False)
class Service:
    """etcd or kube-apiserver on one host, as its files define it."""

    host: Host
    program: str
    launch: Launch
    # What the files say, and so what the next start gets.
    config: Config
    state: State
    # A service has a systemd unit, or a pod manifest, or neither where another program starts it.
    unit: str | None = None
    manifest: str | None = None
    pod: Pod | None = None
    # Other manifests of the same pod, of which kubelet runs only one.
    copies: tuple[str, ...] = ()
    # Its manifest was moved out of kubelet's directory.
    parked: bool = False
    # The name of an entry in `installers`.
    installer: str = "custom"
    version: Version | None = None
    go: Version | None = None
    process: Process | None = None
    # What the process was started with. A config file counts as it is now, since nothing records its past.
    running_config: Config | None = None
    identities: dict[Role, Identity] = field(default_factory=dict)
    trusts: dict[str, Trust] = field(default_factory=dict)
    # The connections that it makes, tried from its host with its own credentials.
    links: list[Link] = field(default_factory=list)
    # The newest lines of its log, oldest first.
    log: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Tells it from the other services of its host."""
        return self.unit or self.manifest or f"{self.program}[{self.process.pid if self.process else 0}]"

    @property
    def live_config(self) -> Config:
        return self.running_config or self.config

    def __str__(self) -> str:
        return f"{self.program} on {self.host.name}"

    __repr__ = __str__


@dataclass(frozen=True)
class Storage:
    """A member's data directory, by its path on the host."""

    path: str | None = None
    # With its links resolved.
    real_path: str | None = None
    # None where it could not be looked at.
    has_wal: bool | None = None
    filesystem: str | None = None
    free_bytes: int | None = None
    total_bytes: int | None = None
    db_bytes: int | None = None
    # Whose data it is, by the WAL.
    member_id: str | None = None
    cluster_id: str | None = None


@dataclass(frozen=True)
class Status:
    """What a member said of itself. Ids are hex, as etcdctl prints them; None is unknown."""

    # "gateway", "etcdctl" or "metrics"; None where it did not answer.
    source: str | None = None
    cluster_id: str | None = None
    member_id: str | None = None
    leader_id: str | None = None
    has_leader: bool = False
    revision: int | None = None
    alarms: tuple[str, ...] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    # The member list that it stores.
    members: tuple[StoredMember, ...] = ()
    # For each way of asking that failed: its `detail`, and for a connection its `stage` and `reason`.
    errors: Mapping[str, Json] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Member(Service):
    storage: Storage = Storage()
    data: DataFiles = field(default_factory=DataFiles)
    status: Status = field(default_factory=Status)
    # Its entry in the cluster's member list.
    stored: StoredMember | None = None
    # How its own host asks it, as the host's `EtcdClient` takes it.
    access: Json = field(default_factory=dict)
    # Its data is a copy of that of a member whose home is another host.
    is_clone: bool = False
    cluster: Cluster = field(init=False)

    @property
    def name(self) -> str:
        return self.config.text("name")

    @property
    def answers(self) -> Json:
        """Its raw answers, for facts that only one check needs."""
        state: Json = (self.host.inspected.get("members", {}).get(self.key) or {}).get("state", {})
        return state

    @property
    def is_up(self) -> bool:
        """It runs and follows a leader."""
        return self.status.has_leader

    @property
    def is_stray(self) -> bool:
        """It answers for another cluster than its peers do."""
        return bool(self.status.cluster_id and self.cluster.id and self.status.cluster_id != self.cluster.id)

    @property
    def is_superseded(self) -> bool:
        return self.status.cluster_id in self.cluster.supersedes

    @property
    def votes(self) -> bool:
        return self.is_up and not (self.is_stray or self.is_clone) and not (self.stored and self.stored.is_learner)

    @property
    def is_leader(self) -> bool:
        return self.status.leader_id is not None and self.status.leader_id == self.status.member_id


@dataclass(eq=False, repr=False)
class ApiServer(Service):
    @property
    def endpoints(self) -> tuple[str, ...]:
        return self.config.items("etcd-servers")

    @property
    def checks_first_name(self) -> bool:
        """Whether it checks every member's certificate against the name of its first endpoint."""
        return bool(self.version and Version(1, 13) <= self.version < FIRST_NAME_FIXED)


@dataclass(eq=False)
class Client:
    """Credentials for etcd that lie on a host with no service of ours behind them: an admin's, or a CNI's."""

    identity: Identity
    trust: Trust | None
    cluster: Cluster | None = None
    # False for a certificate that the installer leaves and nothing is known to use.
    in_use: bool = False
