"""What an operation is given, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ...diagnosis.findings import Diagnosis
from ...evidence.document import Evidence
from ...inventory.options import Options
from ...plan.types import Plan, Step
from .run import Run


@dataclass(frozen=True)
class Situation:
    """What the latest collection showed, and what the controller knows besides."""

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
    reads: Sequence[Step] = ()
    files: Files | None = None
    # Why the run must end here.
    stop: str | None = None
    # Whether the hosts must be read again even if no step changes them.
    look_again: bool = False
    # Whether the operation is asked for another round.
    more: bool = False


@dataclass(frozen=True)
class Operation:
    """`next_round` may read the run, and changes nothing of it but `state`."""

    command: str
    next_round: Callable[[Situation, Run], Round]
    # Workers cost two visits each, so they are read only where this says so, or raftmend_workers.
    needs_workers: Callable[[Situation], bool] = lambda _situation: False
