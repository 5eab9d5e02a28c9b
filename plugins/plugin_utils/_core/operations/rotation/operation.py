"""Replace the CA."""

from __future__ import annotations

from functools import lru_cache

from ...common.errors import RaftmendError
from ...common.wording import counted
from ...inventory.options import Options
from ...plan.certificates.given_ca import given_certificate, read_given_ca
from ...plan.history import past_runs
from ...plan.types import Plan
from ..engine.types import Blockers, Files, Operation, Pause, Phase, Round, Situation, pause_of
from ..renewal.due import check_options
from ..renewal.readers import stale_plugins
from . import blockers
from .given import against_other_variables
from .phases import COMMAND, RotationPhase
from .planning import plan_phase
from .state import Rotation

_BUNDLE = "new-ca.pem"


@lru_cache(maxsize=1)
def _rotation(situation: Situation) -> Rotation:
    return Rotation(situation.model, given_certificate(situation.options))


def _phase(phase: RotationPhase) -> Phase:
    only_checks = phase is RotationPhase.VERIFY
    # The check is made again by every run that is to drop the old CA.
    last_undone = RotationPhase.DROP if only_checks else phase
    return Phase(
        phase.id,
        phase.value,
        plan=lambda situation: Plan() if only_checks else plan_phase(_rotation(situation), situation.options),
        is_done=lambda situation: _rotation(situation).phase.rank > last_undone.rank or _is_complete(situation),
        once_a_run=only_checks,
        blockers=_blockers,
        transient_blockers=lambda situation: blockers.unhealthy(_rotation(situation)),
    )


def _is_complete(situation: Situation) -> bool:
    """A cluster after a rotation looks like one before it. Only this run, or its journal, tells them apart."""
    rotation, run = _rotation(situation), situation.run
    if rotation.successions or blockers.unread_members(rotation):
        return False
    if rotation.has_wanted:
        return True
    journalled = [finding for past in past_runs(situation.model) if past.id == run.id for finding in past.findings]
    return RotationPhase.TIDY.id in (*run.planned_phases, *journalled)


def _blockers(situation: Situation) -> Blockers:
    rotation = _rotation(situation)
    if mismatches := list(against_other_variables(rotation, situation.options)):
        yield from mismatches
        return
    if rotation.phase is RotationPhase.PREPARE:
        yield from blockers.against_beginning(rotation, situation.diagnosis, situation.options)
    yield from blockers.against_any_phase(rotation)


def _check_options(situation: Situation) -> None:
    if situation.unvisited_workers:
        raise RaftmendError(
            f"raftmend_workers=false leaves out {counted(len(situation.unvisited_workers), 'worker')}, "
            "and a rotation must look for etcd's clients on each. Run without it."
        )
    rotation = _rotation(situation)
    # A CA that was sound when its rotation began must not strand that rotation, as it comes nearer to its end.
    if all(each.new != rotation.wanted for each in rotation.successions) and situation.model.clusters:
        read_given_ca(situation.model, situation.options)
    check_options(situation.model, situation.options)


def _pause(options: Options) -> Pause | None:
    """For raftmend_rotate_until, `drop` is the default and means the whole rotation."""
    is_whole = options.rotate_until == RotationPhase.DROP.word
    return pause_of(options) or (None if is_whole else Pause("raftmend_rotate_until", options.rotate_until))


def _new_ca_file(situation: Situation) -> Files | None:
    """For clients outside the inventory."""
    bundle = "".join(succession.bundle for succession in _rotation(situation).successions)
    announcement = f"The new CA is in {situation.output_dir}{_BUNDLE}."
    return Files({_BUNDLE: bundle}, announcement=announcement, required=False) if bundle else None


def _finish(situation: Situation) -> Round:
    wanted = _rotation(situation).wanted
    if wanted and not situation.run.plans:
        return Round(f"ROTATION  nothing to do: the cluster's CA is {wanted.subject} already")
    notes = [*stale_plugins(situation.model)]
    if any(service.installer == "kubespray" for service in _rotation(situation).services):
        notes.append("kubespray's next run refreshes its copy of the CA in the system's trust store.")
    return Round("\n".join(["ROTATION  complete: the old CA is trusted no more", *(f"NOTE  {why}" for why in notes)]))


ROTATION = Operation(
    COMMAND,
    [_phase(phase) for phase in RotationPhase],
    check_options=_check_options,
    pause=_pause,
    needs_workers=lambda _situation: True,
    files=_new_ca_file,
    finish=_finish,
)
