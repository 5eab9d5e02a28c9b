"""What a run does next. It plans one phase, the hosts carry it out, and the cluster is read again."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...common.errors import RaftmendError
from ...common.wording import counted
from ...diagnosis.findings import Diagnosis
from ...inventory.options import Options
from ...plan.types import Plan, Step
from ..renewal.due import check_options
from ..renewal.readers import links, stale_plugins
from . import blockers
from .phases import Phase
from .planning import plan_phase, refused
from .state import Rotation

# A probe may time out once on a host that is busy starting a service.
_MOST_LOOKS = 2


@dataclass
class Progress:
    """Of this run alone. Where the rotation stands is always read off the cluster."""

    # A step of a run that was killed may still be at work.
    must_wait: bool = False
    # The words of the phases that were planned.
    planned: list[str] = field(default_factory=list)
    is_resumed: bool = False
    looks: int = 0


@dataclass(frozen=True)
class Round:
    heading: str
    plan: Plan | None = None
    look_again: bool = False


def next_round(rotation: Rotation, diagnosis: Diagnosis, options: Options, progress: Progress, preview: bool) -> Round:
    phase, model = rotation.phase, rotation.model
    if not progress.planned and not progress.is_resumed:
        check_options(model, options)
    if progress.must_wait and not preview:
        progress.must_wait, progress.is_resumed = False, True
        wait = Step(model.members[0].host.name, "wait for its last step to end", ({"do": "write", "changes": []},))
        return Round("ROTATION  an earlier run was cut short", Plan((wait,)), look_again=True)
    was_under_way = progress.must_wait or progress.is_resumed or Phase.TIDY.word in progress.planned
    if was_under_way and not rotation.successions and not any(blockers.unread_members(rotation)):
        return Round("\n".join(["ROTATION  complete: the old CA is trusted no more", *_afterwards(rotation)]))
    until = Phase[options.rotate_until.upper()]
    if until is not Phase.DROP and phase.rank > until.rank and (until, phase) != (Phase.VERIFY, Phase.DROP):
        return Round(f"ROTATION  paused before the phase {phase.word}. Run again without raftmend_rotate_until.")
    if any(blockers.unhealthy(rotation)) and progress.looks < _MOST_LOOKS and not preview:
        progress.looks += 1
        return Round("ROTATION  not every path works; looking again", look_again=True)
    return _planned(rotation, diagnosis, options, progress, stop=(until, phase) == (Phase.VERIFY, Phase.DROP))


def _planned(rotation: Rotation, diagnosis: Diagnosis, options: Options, progress: Progress, stop: bool) -> Round:
    phase = rotation.phase
    try:
        plan = plan_phase(rotation, diagnosis, options)
    except RaftmendError as error:
        plan = refused(phase, [(blockers.EVERYWHERE, str(error))])
    if not plan.refusals and (phase.word in progress.planned or not plan.steps):
        why = f"The phase {phase.word} has not taken effect. Does something else write etcd's certificates?"
        plan = refused(phase, [(blockers.EVERYWHERE, why)])
    lines = []
    if phase is Phase.DROP and not plan.refusals:
        paths = counted(len(list(links(rotation.model))), "path")
        lines.append(f"PHASE verify  {paths} work with the new leaves, and no known client needs the old CA")
        if stop:
            return Round("\n".join([*lines, "ROTATION  paused before the phase drop."]))
    progress.planned.append(phase.word)
    progress.looks = 0
    return Round("\n".join([*lines, f"PHASE {phase.word}  {phase.value}"]), plan)


def _afterwards(rotation: Rotation) -> list[str]:
    notes = [*stale_plugins(rotation.model)]
    if any(each.installer == "kubespray" for each in rotation.services):
        notes.append("kubespray's next run refreshes its copy of the CA in the system's trust store.")
    return [f"NOTE  {note}" for note in notes]
