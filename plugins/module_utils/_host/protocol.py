"""What the controller can ask a host to change. Both sides import it.

A step is a list of instructions for one host. A field of type `Computed` may depend on what an earlier step returns,
and the controller fills it in just before it sends the step.
"""

import ipaddress
import posixpath
import re
from typing import Any, Mapping, NamedTuple, Optional, Sequence, Tuple, Union

from .json_type import Json

Computed = Any
ANY_CONTENT = "any"
# What keeps a service stopped: a unit's drop-in of this name, or its manifest set aside with this and the run's id.
STOPPED_DROP_IN = "raftmend-stopped.conf"
STOPPED_SUFFIX = ".stopped-"
# Ansible may hold a whole file in memory, so a snapshot travels in pieces of this size.
PIECE_BYTES = 8 << 20
_TYPE = "@type"


def parking_place(manifest: str, run_id: str) -> str:
    """A path for a stopped pod's manifest just outside kubelet's directory, where a diagnosis looks for it."""
    directory, name = posixpath.split(manifest)
    return posixpath.join(posixpath.dirname(directory), f"{name}{STOPPED_SUFFIX}{run_id}")


class Setup(NamedTuple):
    """How a service runs under one version of its files."""

    # The arguments that identify its process.
    words: Sequence[str] = ()
    # Empty for a program that an image holds.
    program: str = ""
    needed_files: Sequence[str] = ()
    # Of a kube-apiserver.
    url: Optional[str] = None
    # Of a member. `access` says how to dial it, and with which credentials.
    access: Mapping[str, Any] = {}
    listeners: Sequence[Tuple[str, int]] = ()
    data_dir: str = ""
    wal_dir: Optional[str] = None
    forces_new_cluster: bool = False
    # It is started in order to join, with initial-cluster-state=existing.
    joins: bool = False
    quota: int = 0


class Target(NamedTuple):
    """A service, with all that its host needs to ask the start rule and the gate, and to prove a restart."""

    # The name of its unit, or the path of its manifest.
    key: str
    program: str
    pid: Optional[int] = None
    # Where a static pod's logs are. A unit has none.
    pod_logs: Optional[str] = None
    before: Setup = Setup()
    after: Setup = Setup()
    # The checksum of each file that its settings were read from, and the files of its unit.
    sources: Mapping[str, Optional[str]] = {}
    unit_files: Sequence[str] = ()
    # The kube-apiservers that must serve afterwards.
    api_urls: Sequence[str] = ()
    api_credentials: Optional[Json] = None

    # Of a kube-apiserver.
    other_api_urls: Sequence[str] = ()
    new_endpoints: Sequence[Json] = ()

    # Of a member.
    cluster_id: Optional[str] = None
    supersedes: Sequence[str] = ()
    member_id: Optional[str] = None
    revision: Optional[int] = None
    stored_members: Sequence[Json] = ()
    neighbours: Sequence[Json] = ()
    # The IDs of the members whose client port does not serve this host.
    without_client_port: Sequence[str] = ()
    # Its host has a new address, under which the member list may still have another member.
    is_moving: bool = False
    # What must work afterwards if it worked before. A port comes with its scheme.
    clients: Sequence[Json] = ()
    client_ports: Sequence[Tuple[str, int]] = ()
    peer_urls: Sequence[str] = ()


class FileChange(NamedTuple):
    path: str
    # The checksum that the plan saw, or None if it saw no file.
    expect: Optional[str] = ANY_CONTENT

    # The new content. `text` has tokens for its secrets. `key` has a `path`, a `staged` name, or a `sealed` text.
    text: Computed = None
    key: Computed = None
    # A run's id, and the number of an entry in its journal.
    backup: Optional[Tuple[str, int]] = None
    copy_of: Optional[str] = None
    # Old addresses, each with the one that takes its place. It suits a file that may not leave its host.
    addresses: Optional[Mapping[str, str]] = None
    # Only the host itself gives this.
    data: Optional[bytes] = None
    remove: bool = False

    owner: Optional[str] = None
    group: Optional[str] = None
    mode: Optional[int] = None
    # For an edit that the running process need never see. Only its date tells whether a config file awaits a restart.
    keeps_date: bool = False

    # An installer's copy is changed only if it exists, and only if `beside_key` still holds the expected key.
    is_copy: bool = False
    beside_key: Optional[Json] = None
    link_directories: Sequence[str] = ()
    # For the journal: the services that read it as they start, and the findings that it repairs.
    readers: Sequence[Target] = ()
    findings: Sequence[str] = ()
    critical: Sequence[str] = ()

    @property
    def has_content(self) -> bool:
        sources = (self.text, self.key, self.backup, self.copy_of, self.addresses, self.data)
        return self.remove or any(source is not None for source in sources)


class PeerUrlChange(NamedTuple):
    member_id: str
    before: Sequence[str]
    after: Sequence[str]
    # Some releases turn a learner into a voter when its URL changes.
    keeps_learner: bool = False
    findings: Sequence[str] = ()
    critical: Sequence[str] = ()


class WriteFiles(NamedTuple):
    changes: Sequence[FileChange]
    # Members that are crash-looping. Each starts by itself once its files let it, so the start rule is asked first.
    may_start: Sequence[Target] = ()


class RestartService(NamedTuple):
    """It also starts a service that is down, or that `StopService` keeps stopped."""

    target: Target
    changes: Sequence[FileChange] = ()
    peer_urls: Optional[PeerUrlChange] = None
    # Whether the plan saw it work.
    was_up: bool = False
    # It starts with others, and `VerifyStart` follows when all have started.
    together: bool = False
    # The operator's consent: to restart the only instance, and to skip the gate where a cluster cannot roll.
    downtime: bool = False
    ungated: bool = False
    # The IDs of the members that have restarted already. The first that works is made the leader.
    successors: Sequence[str] = ()


class StopService(NamedTuple):
    """It stays stopped, also through a reboot. The fields are those of `RestartService`, and so is the gate."""

    target: Target
    was_up: bool = False
    downtime: bool = False
    ungated: bool = False
    successors: Sequence[str] = ()
    # Several members that stop together need not wait for each other. A second stop then waits.
    waits: bool = True


class MoveDataAside(NamedTuple):
    """Of a member that `StopService` keeps stopped."""

    target: Target
    # The operator has said that the data is lost, so a missing directory is no sign of a volume that is not mounted.
    may_be_missing: bool = False


class ChangeUnit(NamedTuple):
    unit: str
    # "enable", "unmask" or "start".
    action: str
    # The services that this may bring to run, now or at the next boot.
    may_start: Sequence[Target]


class GiveDirectories(NamedTuple):
    """Let this user own, read and write a member's data and WAL."""

    target: Target
    user: str
    findings: Sequence[str] = ()
    critical: Sequence[str] = ()


class EndProcess(NamedTuple):
    """End a stray etcd that holds the ports of `target`. `started` tells it from a later process with its pid."""

    target: Target
    pid: int
    started: float


class AddMember(NamedTuple):
    """`through` is a voter that stays. Its `stored_members` are the list that the change was planned on."""

    through: Target
    peer_urls: Sequence[str]
    # etcd has learners from 3.4 on.
    is_learner: bool = True


class PromoteLearner(NamedTuple):
    through: Target
    member_id: str


class RemoveMember(NamedTuple):
    through: Target
    member_id: str
    # An earlier step has stopped its etcd. If the ID still works, that etcd was only a copy.
    is_stopped: bool = False


class JoinCluster(NamedTuple):
    """It goes on from wherever a join has got to. `target` has the member list that it was planned on."""

    target: Target
    peer_urls: Sequence[str]
    is_learner: bool
    # The entry of the voter that takes the requests.
    voter: Json
    changes: Sequence[FileChange] = ()
    # Where the manifest lies that goes back into kubelet's directory.
    parked: Optional[str] = None
    user: Optional[str] = None
    database_bytes: int = 0


class CompareHashes(NamedTuple):
    """Of this host's member with its peers. If all agree, a CORRUPT alarm is lifted."""

    access: Mapping[str, Any]


class MarkMember(NamedTuple):
    name: str
    # None takes the mark away.
    mark: Optional[Json]


class SurveyHost(NamedTuple):
    output: str
    dial: Sequence[Tuple[str, int]]
    setup: Setup = Setup()
    programs: Sequence[str] = ()
    # Each must not exist, or have this checksum.
    new_files: Mapping[str, Optional[str]] = {}
    directories: Sequence[str] = ()
    # The file whose checksum is wanted.
    program: Optional[str] = None
    # A directory, the user and the group that must be able to enter it, and the mount through which they do.
    readers: Sequence[Tuple[str, str, str, str]] = ()


class ListCallers(NamedTuple):
    """Those that are connected to this process at any time within these seconds."""

    output: str
    pid: int
    seconds: float


class SendFile(NamedTuple):
    output: str
    path: str
    recipient: Computed


class Copy(NamedTuple):
    path: str
    # The output of `SendFile`. None for a file that the other host does not have.
    sent: Computed
    # In place of its own content, with tokens for the secrets of the file that was sent.
    text: Optional[str] = None
    # A user who must be able to read it.
    reader: Optional[str] = None


class AddUser(NamedTuple):
    user: str
    group: Optional[str]


class InstallCopies(NamedTuple):
    """It replaces no file. Of the programs, only the first must exist on the host that sends them."""

    programs: Sequence[Copy]
    files: Sequence[Copy]
    directories: Sequence[str]
    # The other host's names and addresses, each with this one's.
    renames: Sequence[Tuple[str, str]]


def renamed(text: str, renames: Sequence[Tuple[str, str]]) -> str:
    """Only whole names and addresses are replaced, so node1 is not found in node10."""
    new = dict(renames)
    choices = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
    return re.sub(rf"(?<![^\W_])(?:{choices})(?![^\W_])", lambda found: new[found.group()], text) if new else text


class VerifyStart(NamedTuple):
    target: Target


class WaitJoined(NamedTuple):
    target: Target


class UpdatePeerUrls(NamedTuple):
    # Of the member that makes the request.
    access: Mapping[str, Any]
    change: PeerUrlChange
    # The member whose URL changes, if it works and so needs the gate.
    gate: Optional[Target] = None


class MovingMember(NamedTuple):
    id: str
    name: str
    # Its old addresses, each with the new one.
    addresses: Mapping[str, str]
    # Where its peer port answers now. Empty for one that does not run.
    url: str = ""
    # Where it can be asked in place of the member that was to make the requests.
    client_urls: Sequence[str] = ()


class FollowAddresses(NamedTuple):
    """Put new addresses into the member list. Without a quorum, the host carries raft's messages until that is done."""

    # The member that makes the requests.
    through: Target
    members: Sequence[MovingMember]
    keeps_learner: bool = False
    findings: Sequence[str] = ()
    critical: Sequence[str] = ()


def readdressed(text: str, addresses: Mapping[str, str]) -> str:
    """Only whole addresses are replaced, however they are spelt: 10.0.0.1 is no part of 10.0.0.12."""

    def follow(found: Any) -> str:
        try:
            return addresses.get(str(ipaddress.ip_address(found.group())), str(found.group()))
        except ValueError:
            return str(found.group())

    return re.sub(r"(?<![\w.])(?:\d+(?:\.\d+){3}|(?<!:)[0-9a-fA-F]*(?::[0-9a-fA-F]*){2,7})(?![\w.])", follow, text)


class TakeSnapshot(NamedTuple):
    name: str
    access: Mapping[str, Any]
    database: str
    cluster_id: Optional[str]
    member_id: Optional[str]
    # The other members that may send it.
    voters: Sequence[Json]
    # Whether the snapshot must come from a sound voter, and a failure stops the run.
    required: bool
    # Whether a copy of this host's `database` file will do.
    may_copy: bool

    @property
    def output(self) -> str:
        return "snapshot " + self.name


class BackupJob(NamedTuple):
    """What one host saves, now or on its timer."""

    # For each cluster: its `cluster_id` and `voters`, and the `access` and `data_dir` of this host's member.
    members: Sequence[Json]
    directory: str
    keep: int
    # The operator's, for a shell.
    command: Optional[str]
    # For each transfer, and for the command.
    seconds: int


class SaveBackups(NamedTuple):
    """What goes wrong is the `failures` of its output, so that the other hosts still save theirs."""

    output: str
    # None runs the timer's own service and job, which shows that they work.
    job: Optional[BackupJob]


class SetBackupTimer(NamedTuple):
    job: BackupJob
    schedule: str
    # The host code that the timer runs, as a zip file in base64.
    program: str


class RemoveBackupTimer(NamedTuple):
    pass


class RepointBackupTimer(NamedTuple):
    """Have the timer reach this member as its new files say."""

    target: Target


class ListBackups(NamedTuple):
    output: str
    directory: str


class DrillBackup(NamedTuple):
    path: str
    # The member's own etcd. etcdutl or etcdctl is looked for in `tool_directory` first.
    etcd: str
    tool_directory: str
    seconds: int


class Programs(NamedTuple):
    """Where a member's etcd and its tools may be found."""

    # Empty for a container that does not run.
    etcd: str
    image: Optional[str]
    # The major and minor number, in case the program cannot be asked.
    release: Optional[Sequence[int]]


class Restoration(NamedTuple):
    """What all the members of one restore share. Each host keeps it in its record."""

    id: str
    # The playbook, the value of raftmend_restore_from, and the file that this led to.
    command: str
    request: str
    source: str
    # The hash at the end of the snapshot, and the time of its data.
    trailer: str
    taken: float
    snapshot_revision: int
    # Higher than the snapshot's, where it is bumped.
    revision: int
    initial_cluster: str
    hosts: Sequence[str]
    # The IDs that the cluster had before.
    supersedes: Sequence[str]
    # The entries of the old member list that the new one lacks, and the hosts that have no etcd to restore.
    left_out: Sequence[Json] = ()
    bare_hosts: Sequence[str] = ()
    # Of a recovery: the host whose data it is, and the last entry of its WAL.
    survivor: Optional[str] = None
    last_entry: Optional[Sequence[int]] = None


class ExamineSnapshot(NamedTuple):
    output: str
    path: str


class SurveyMember(NamedTuple):
    output: str
    setup: Setup
    programs: Programs
    backup_dir: str


class ReadLastEntry(NamedTuple):
    output: str
    setup: Setup


class FindMissing(NamedTuple):
    output: str
    paths: Sequence[str]


class RescueData(NamedTuple):
    """Save all that a survivor holds as a snapshot at `path`."""

    path: str
    setup: Setup
    programs: Programs
    # None where only its database is of use.
    last_entry: Optional[Sequence[int]]
    # Whether its client port does.
    answers: bool
    database_bytes: int
    seconds: int


class SendSnapshot(NamedTuple):
    """Leave it encrypted, in pieces, for the controller to carry."""

    path: str
    name: str
    # By the output that gets the password, encrypted to that recipient.
    recipients: Mapping[str, Computed]


class Pieces(NamedTuple):
    """A snapshot that the controller has brought."""

    name: str
    number: int
    # None for a file of the controller's own, which comes as it is.
    password: Computed


class SendRestoreTool(NamedTuple):
    output: str
    programs: Programs
    recipient: Computed


class StageRestore(NamedTuple):
    restoration: Restoration
    # The name of its unit or pod, as in a mark.
    member: str
    setup: Setup
    name: str
    peer_urls: Sequence[str]
    user: Optional[str]
    programs: Programs
    seconds: int
    # The snapshot is at one of these two.
    path: Optional[str] = None
    pieces: Optional[Pieces] = None
    # The output of `SendRestoreTool`, where this host has none.
    tool: Computed = None


class DiscardStage(NamedTuple):
    member: str
    setup: Setup


class AdvanceRestore(NamedTuple):
    restoration: str
    member: str
    # None leaves the state as it is.
    state: Optional[str]
    # The record keeps what it has already, which is older.
    facts: Mapping[str, Any] = {}


class SwapData(NamedTuple):
    """Of a member that `StopService` keeps stopped."""

    restoration: str
    member: str
    target: Target
    user: Optional[str]
    # Of a survivor. If its WAL has grown beyond that, nothing is moved.
    last_entry: Optional[Sequence[int]] = None


class SwapBack(NamedTuple):
    restoration: str
    member: str
    target: Target


class StartService(NamedTuple):
    """Take back `StopService`, under the start rule. It waits for nothing, since the others have yet to start."""

    target: Target
    changes: Sequence[FileChange] = ()
    parked: Optional[str] = None
    # A refusal leaves this one stopped, and the run goes on.
    may_refuse: bool = False


class SettleRestored(NamedTuple):
    """Compare the members' hashes, and lift every alarm."""

    access: Mapping[str, Any]
    size: int


class AskApiserver(NamedTuple):
    output: str
    url: str
    credentials: Optional[Json]
    seconds: int


class RestartCaches(NamedTuple):
    """Of kube-controller-manager, kube-scheduler and kubelet, those that run on this host."""


class Compact(NamedTuple):
    access: Mapping[str, Any]


class Defragment(NamedTuple):
    target: Target
    # Under a NOSPACE alarm, what the database must get below.
    quota: Optional[int]
    gated: bool
    output: str
    seconds: int
    # After these seconds kubelet is suspended. None where no liveness probe depends on the member.
    probe_patience: Optional[int]


class DisarmAlarm(NamedTuple):
    access: Mapping[str, Any]


class KubeadmRenew(NamedTuple):
    program: str
    directory: str
    # Each of kubeadm's names with the files that it rewrites, the certificate first.
    renewals: Sequence[Tuple[str, Sequence[str]]]
    findings: Sequence[str] = ()
    critical: Sequence[str] = ()


class MakeKey(NamedTuple):
    """The key is staged under the name `output`, and its public half is returned."""

    output: str
    # As "RSA 2048", "EC P-256" or "Ed25519".
    key_type: str


class MakeRecipient(NamedTuple):
    output: str


class SealKey(NamedTuple):
    output: str
    key: Json
    recipient: Computed


class Sign(NamedTuple):
    output: str
    key: Json
    # The bytes in base64, and the name of the digest.
    message: Computed


class ReadJournal(NamedTuple):
    output: str
    run: str


Instruction = Union[
    WriteFiles,
    RestartService,
    StopService,
    MoveDataAside,
    ChangeUnit,
    GiveDirectories,
    EndProcess,
    AddMember,
    PromoteLearner,
    RemoveMember,
    JoinCluster,
    CompareHashes,
    MarkMember,
    SurveyHost,
    ListCallers,
    SendFile,
    AddUser,
    InstallCopies,
    VerifyStart,
    WaitJoined,
    UpdatePeerUrls,
    FollowAddresses,
    TakeSnapshot,
    SaveBackups,
    SetBackupTimer,
    RemoveBackupTimer,
    RepointBackupTimer,
    ListBackups,
    DrillBackup,
    ExamineSnapshot,
    SurveyMember,
    ReadLastEntry,
    FindMissing,
    RescueData,
    SendSnapshot,
    SendRestoreTool,
    StageRestore,
    DiscardStage,
    AdvanceRestore,
    SwapData,
    SwapBack,
    StartService,
    SettleRestored,
    AskApiserver,
    RestartCaches,
    Compact,
    Defragment,
    DisarmAlarm,
    KubeadmRenew,
    MakeKey,
    MakeRecipient,
    SealKey,
    Sign,
    ReadJournal,
]
# `rollback` cannot take these back.
IRREVERSIBLE = (MoveDataAside, AddMember, PromoteLearner, RemoveMember, JoinCluster, InstallCopies)
_TYPES = {name: kind for name, kind in dict(globals()).items() if hasattr(kind, "_fields")}


def to_json(value: Any) -> Any:
    if hasattr(value, "_fields"):
        return dict(to_json(value._asdict()), **{_TYPE: type(value).__name__})
    if isinstance(value, Mapping):
        return {name: to_json(item) for name, item in value.items()}
    return [to_json(item) for item in value] if isinstance(value, (list, tuple)) else value


def from_json(value: Any) -> Any:
    if isinstance(value, dict):
        fields = {name: from_json(item) for name, item in value.items() if name != _TYPE}
        return _TYPES[value[_TYPE]](**fields) if _TYPE in value else fields
    return [from_json(item) for item in value] if isinstance(value, list) else value
