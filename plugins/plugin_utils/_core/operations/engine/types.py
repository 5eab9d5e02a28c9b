"""What an operation is made of, what it is given, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ...common.json_type import Json
from ...diagnosis.findings import Diagnosis
from ...evidence.document import Evidence
from ...inventory.options import Options
from ...model.cluster import Model
from ...plan.history import PastRun
from ...plan.types import Plan, Step
from .run import Run


@dataclass(frozen=True, eq=False)
class Situation:
    """What the latest collection showed, and what the controller knows besides."""

    # Only the engine changes it.
    run: Run
    evidence: Evidence
    diagnosis: Diagnosis
    options: Options
    now: datetime
    check_mode: bool = False
    # The workers that the collection left out, and whether the inventory says that their network plugin uses etcd.
    unvisited_workers: Sequence[str] = ()
    cni_uses_etcd: bool = False
    # As it is printed.
    output_dir: str = ""
    # Gives the requests for an outside CA, and its answers, by their names in the output directory.
    read_csr_files: Callable[[], Mapping[str, str]] = dict
    # Verifies a snapshot on the controller, as a host's `describe_snapshot` does.
    examine_snapshot: Callable[[str], Json] = lambda path: {"error": f"{path} was not read."}

    @property
    def model(self) -> Model:
        return self.diagnosis.model


@dataclass(frozen=True)
class Files:
    """A change to the output directory, and what to print once it is made."""

    write: Mapping[str, str] = field(default_factory=dict)
    remove: Sequence[str] = ()
    announcement: str = ""
    # Whether the run stops if the change cannot be made.
    required: bool = True


@dataclass(frozen=True)
class Round:
    text: str = ""
    plan: Plan | None = None
    # In place of a plan: steps that only read, and so run in check mode too. The next round has their outputs.
    reads: Sequence[Step] | None = None
    files: Files | None = None
    # Why the run must end here.
    stop: str | None = None
    # Whether the hosts must be read again even if no step changes them.
    look_again: bool = False
    # Whether the operation is asked for another round.
    more: bool = False


# A host's name, and a sentence that says what is in the way there.
Blockers = Iterable[tuple[str, str]]


@dataclass(frozen=True)
class Phase:
    # Such as "rotation.trust". The part after the last dot is its name for raftmend_until.
    id: str
    summary: str
    # Without it the phase only asks its blockers.
    plan: Callable[[Situation], Plan] = lambda _situation: Plan()
    # It must read the answer off the cluster, so that a run that was killed goes on at the right phase.
    is_done: Callable[[Situation], bool] = lambda _situation: False
    # The phase is also done when this run has planned it. That suits a plan that itself finds what is left to do.
    once_a_run: bool = False
    blockers: Callable[[Situation], Blockers] = lambda _situation: ()
    # These rest on probes, which may time out once on a busy host. The cluster is read again before they count.
    transient_blockers: Callable[[Situation], Blockers] = lambda _situation: ()
    # Steps that only read. They run before each plan, which finds their outputs in the run.
    # It is asked again after them, until it gives none that is new.
    reads: Callable[[Situation], Sequence[Step]] | None = None
    reversible: bool = True

    @property
    def name(self) -> str:
        return self.id.rpartition(".")[2]


@dataclass(frozen=True)
class Pause:
    variable: str
    after: str


def pause_of(options: Options) -> Pause | None:
    return Pause("raftmend_until", options.until) if options.until else None


@dataclass(frozen=True)
class Operation:
    # The name of its playbook.
    command: str
    phases: Sequence[Phase]
    # The options that say what it is to change. A run that was killed is resumed only by one with the same values.
    intent: Sequence[str] = ()
    # Whether this run may resume that one although their intents differ.
    may_resume: Callable[[Situation, PastRun], bool] = lambda _situation, _past: False
    # Whether it may run while another operation is unfinished.
    may_intervene: bool = False
    # One that does not has nothing to resume or undo. It keeps no journal, which would hide or push out those of the
    # runs that do, and it does not fail for the cluster's findings.
    changes_cluster: bool = True
    # It raises RaftmendError before the first phase, if the variables make no sense for this cluster.
    check_options: Callable[[Situation], None] = lambda _situation: None
    pause: Callable[[Options], Pause | None] = pause_of
    # Workers cost two visits each, so they are read only where this says so, or raftmend_workers.
    needs_workers: Callable[[Situation], bool] = lambda _situation: False
    # What the output directory must hold by now. It is asked in every round.
    files: Callable[[Situation], Files | None] = lambda _situation: None
    # Which of its phases the next round considers, and in which order. By default all.
    choose_phases: Callable[[Situation], Sequence[Phase]] | None = None
    # An etcd host that cannot be read does not fail it, if every member was found on another.
    excuses_former_hosts: bool = False
    # A last round, on the cluster as the last phase has left it.
    finish: Callable[[Situation], Round] | None = None
