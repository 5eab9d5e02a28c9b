"""What a finding asks for. A remedy says what should become true; the plan decides when, and what must restart."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from ....module_utils._host.protocol import KubeadmRenew
from ..formats.launch.types import Edit
from ..formats.x509.certificate import Certificate
from ..formats.x509.issue import Template
from ..model.host import File, Host, Process
from ..model.pki import Identity, Trust
from ..model.services import Member, Service


@dataclass(frozen=True)
class EditSettings:
    """Change settings wherever they come from."""

    service: Service
    edits: tuple[Edit, ...]
    # The running process need never see them, so a config file must not look as if it awaited a restart.
    keeps_date: bool = False


@dataclass(frozen=True)
class EditFile:
    """Change a file's text. Several edits of one file apply in turn."""

    host: Host
    path: str
    edit: Callable[[str], str]
    title: str
    # Those that read the file only as they start.
    readers: tuple[Service, ...] = ()


@dataclass(frozen=True)
class ReplaceAddresses:
    """Edit a file on its host, since it holds a key. Each old address comes with the one that takes its place."""

    host: Host
    path: str
    addresses: Mapping[str, str] = field(hash=False)


@dataclass(frozen=True)
class CreateFile:
    host: Host
    path: str
    text: str
    mode: int


@dataclass(frozen=True)
class MoveAside:
    """Take a file away, keeping it in the journal."""

    host: Host
    path: str
    readers: tuple[Service, ...] = ()


@dataclass(frozen=True)
class Reissue:
    """Replace a leaf with a fresh one of the same subject and SANs. Several for one file merge."""

    identity: Identity
    # The CA to sign with; the plan finds its key.
    issuer: Certificate
    add_sans: tuple[str, ...] = ()
    add_usages: tuple[str, ...] = ()
    # Made on the host, with the type of the old key.
    new_key: bool = False
    # Instead of the old certificate's identity, where that is foreign or there is none.
    template: Template | None = None
    # The chain that an outside CA has signed for the present key, so that nothing is left to sign.
    signed: tuple[Certificate, ...] = ()
    # What follows it in its file, where that is not to be told from the old file and the issuer.
    intermediates: tuple[Certificate, ...] | None = None


@dataclass(frozen=True)
class CopyKey:
    """Put one host's private key on another. It travels encrypted to the host that gets it."""

    # None for the controller, which has raftmend_ca_key.
    source: Host | None
    source_path: str
    host: Host
    path: str
    # It is written in the step that restarts the first of these.
    readers: tuple[Service, ...] = ()


@dataclass(frozen=True)
class SetTrust:
    """Make a CA file hold these certificates. Whatever reads it must restart."""

    trust: Trust
    certificates: tuple[Certificate, ...]


@dataclass(frozen=True)
class ExtendCa:
    """Give a root in a CA file a later end, signed with its own key. Whatever reads the file must restart."""

    trust: Trust
    authority: Certificate
    until: datetime


@dataclass(frozen=True)
class RunKubeadm:
    """Let kubeadm renew its own certificates. It precedes any restart."""

    host: Host
    title: str
    instruction: KubeadmRenew


@dataclass(frozen=True)
class SetAccess:
    """Change a file's or a directory's owner, group or mode; None keeps it."""

    host: Host
    path: str
    owner: str | None = None
    group: str | None = None
    mode: int | None = None


@dataclass(frozen=True)
class Start:
    service: Service


@dataclass(frozen=True)
class Restart:
    service: Service
    # It runs, yet serves nothing or is about to be killed, so its restart needs no consent to downtime.
    failing: bool = False


@dataclass(frozen=True)
class SetUnit:
    """Enable, unmask or start a unit: a service's own, kubelet's or the container runtime's."""

    host: Host
    unit: str
    action: Literal["enable", "unmask", "start"]
    # Those that this may bring to run, now or at the next boot. The start rule is asked for each.
    services: tuple[Service, ...]


@dataclass(frozen=True)
class GiveData:
    """Make a member's data and WAL directories, with all that they hold, its user's own to read and write."""

    member: Member
    user: str


@dataclass(frozen=True)
class EndStray:
    """End an etcd that no unit and no pod started, so that `member` can have its ports."""

    member: Member
    process: Process = field(hash=False)


@dataclass(frozen=True)
class SetPeerUrls:
    """Change a member's entry in the stored member list."""

    member: Member
    urls: tuple[str, ...]


@dataclass(frozen=True)
class Readdress:
    """Its host has moved. A member's entry in the member list follows, also where that takes a quorum back first."""

    service: Service
    addresses: Mapping[str, str] = field(hash=False)
    # Whether the remedies beside it are all that is left to follow.
    is_last: bool = True


@dataclass(frozen=True)
class ReclaimSpace:
    """Defragment this member."""

    member: Member
    # With it, the NOSPACE alarm is lifted once every member's database is smaller.
    quota: int | None
    # Whether the history is compacted first.
    compacts: bool = True


@dataclass(frozen=True)
class Rebuild:
    """Make it a new member, with the others' data. A phase of its own carries this out, and not the planner."""

    member: Member
    # It has joined as a learner, and lacks only its vote.
    keeps_id: bool = False


@dataclass(frozen=True)
class Restore:
    """Give a file the content that a journal keeps of it."""

    host: Host
    # As it is, and as it was.
    file: File
    old: File
    run: str
    number: int
    readers: tuple[Service, ...] = ()


FileRemedy = EditFile | ReplaceAddresses | CreateFile | MoveAside | CopyKey | SetAccess | Restore
ServiceRemedy = EditSettings | Start | Restart | SetPeerUrls | Readdress | ReclaimSpace
HostRemedy = SetUnit | GiveData | EndStray
Remedy = FileRemedy | ServiceRemedy | HostRemedy | Reissue | SetTrust | ExtendCa | RunKubeadm | Rebuild
