"""What goes into a plan, and what comes out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ....module_utils._host.protocol import FileChange, Instruction, RestartService, WriteFiles
from ..diagnosis.remedies import Remedy
from ..model.host import Host

OUTSIDE_LIMIT = "is outside --limit."
# In the place of a host's name, for a refusal that concerns no single host.
EVERYWHERE = "all"


@dataclass(frozen=True, eq=False)
class Request:
    """Remedies with their reason. Those for one host are carried out together or not at all."""

    # A finding's id, or a word such as "renewal".
    id: str
    summary: str
    remedies: tuple[Remedy, ...]
    # The journal notes it, so that a rollback knows what it would bring back.
    critical: bool = False
    # The operator asked for it by name, which lets it move a data directory or start a stopped service.
    allowed: bool = False
    # It may leave files that a unit cannot start with. The process then keeps running as it is.
    may_break: bool = False
    # The edits that its restart would activate are the requester's own.
    owns_pending: bool = False
    # What is left to the operator.
    afterwards: str = ""


@dataclass(frozen=True, eq=False)
class Task:
    """A request's share for one host."""

    request: Request
    host: Host
    remedies: tuple[Remedy, ...]


class Refused(Exception):
    """These tasks cannot be part of the plan. It is made again without them."""

    def __init__(self, why: str, tasks: Iterable[Task]) -> None:
        super().__init__(why)
        self.tasks = list(tasks)


@dataclass(frozen=True)
class Refusal:
    id: str
    host: str
    why: str


@dataclass(frozen=True)
class Diff:
    """Texts to compare. They never hold a secret."""

    name: str
    before: str
    after: str


@dataclass(frozen=True)
class Relay:
    """A snapshot that the controller carries to hosts, which cannot be relied on to reach each other."""

    name: str
    pieces: int
    receivers: tuple[str, ...]
    # The host that has cut it into pieces. Without one, `path` is a file of the controller's.
    source: str | None
    path: str


@dataclass(frozen=True)
class Step:
    """One visit to one host. A step without instructions takes the lock."""

    host: str
    title: str
    instructions: tuple[Instruction, ...]
    reasons: tuple[str, ...] = ()
    diffs: tuple[Diff, ...] = ()
    # What stays up meanwhile.
    availability: str = ""
    # It comes before the instructions.
    relay: Relay | None = None
    # It begins together with the step before it, on another host. Only for steps that touch no service.
    is_alongside: bool = False

    @property
    def file_changes(self) -> list[FileChange]:
        writing = (item for item in self.instructions if isinstance(item, WriteFiles | RestartService))
        return [change for instruction in writing for change in instruction.changes]


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    # The summary of each request that the steps serve, by id and host.
    reasons: Mapping[tuple[str, str], str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # What those requests leave to the operator, each with its id.
    afterwards: tuple[tuple[str, str], ...] = ()
    # Where the installer would undo the changes, and the files for the output directory that keep them.
    override_notes: tuple[str, ...] = ()
    override_files: Mapping[str, str] = field(default_factory=dict)
    # Whether its phase needs a further plan, which can be made only from the cluster as this one leaves it.
    is_partial: bool = False
    # Whether its steps change nothing that a collection reads, so that none has to follow them.
    keeps_evidence: bool = False
    # Whether it replaces the data of every member and keeps the old, so that it may go on without a snapshot.
    keeps_old_data: bool = False

    @property
    def instructions(self) -> list[Instruction]:
        return [instruction for step in self.steps for instruction in step.instructions]

    @property
    def restarts(self) -> list[RestartService]:
        return [instruction for instruction in self.instructions if isinstance(instruction, RestartService)]

    @property
    def file_changes(self) -> list[FileChange]:
        return [change for step in self.steps for change in step.file_changes]


def refused(reason: str, blockers: Iterable[tuple[str, str]]) -> Plan:
    return Plan(refusals=tuple(dict.fromkeys(Refusal(reason, host, why) for host, why in blockers)))


def one_a_host(reads: Iterable[Step]) -> list[Step]:
    """Steps that only read need no order, and each visit to a host costs time."""
    by_host: dict[str, list[Step]] = defaultdict(list)
    for step in reads:
        by_host[step.host].append(step)
    return [
        Step(host, "; ".join(step.title for step in own), tuple(each for step in own for each in step.instructions))
        for host, own in by_host.items()
    ]


def reasons_of(tasks: Iterable[Task]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(task.request.id for task in tasks))
