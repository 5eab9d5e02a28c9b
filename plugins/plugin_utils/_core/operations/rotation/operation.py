"""Replace the CA."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from ...common.errors import RaftmendError
from ...common.wording import counted, listed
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
    rotation = _rotation(situation)
    notes = [*_idle_authorities(rotation)]
    if rotation.wanted and not situation.run.plans:
        outcome = f"nothing to do: the cluster's CA is {rotation.wanted.subject} already"
    else:
        outcome = "complete: the old CA is trusted no more"
        notes += stale_plugins(situation.model)
        if any(service.installer == "kubespray" for service in rotation.services):
            notes.append("kubespray's next run refreshes its copy of the CA in the system's trust store.")
    return Round("\n".join([f"ROTATION  {outcome}", *(f"NOTE  {why}" for why in notes)]))


def _idle_authorities(rotation: Rotation) -> Iterator[str]:
    """One may serve outside clients, or be left from a rotation whose file was lost. Only the operator can tell."""
    signing = {each for file in rotation.leaves for each in file.path}
    for root in dict.fromkeys(root for trust in rotation.trusts for root in trust.roots if root not in signing):
        files = dict.fromkeys(f"{each.host.name}:{each.file.path}" for each in rotation.trusts if root in each.roots)
        yield (
            f"{root.subject} is still trusted, in {listed(files)}. It signs none of the cluster's leaves. "
            "If no outside client needs it, take it out of those files. "
            "Then run raftmend.etcd.repair with raftmend_allow=cert.ca_not_loaded, which restarts their readers."
        )


ROTATION = Operation(
    COMMAND,
    [_phase(phase) for phase in RotationPhase],
    check_options=_check_options,
    pause=_pause,
    needs_workers=lambda _situation: True,
    files=_new_ca_file,
    finish=_finish,
)
