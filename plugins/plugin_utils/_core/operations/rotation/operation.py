"""Replace the CA, in one round for each phase."""

from __future__ import annotations

from dataclasses import dataclass

from ...common.errors import RaftmendError
from ...common.wording import counted
from ...plan.history import run_to_resume
from ..engine.run import Run
from ..engine.types import Files, Operation, Round, Situation
from .phases import COMMAND
from .rounds import Progress, next_round
from .state import Rotation

_BUNDLE = "new-ca.pem"


@dataclass
class _State:
    progress: Progress
    # What this run has written to the output directory.
    bundle: str = ""


def _next_round(situation: Situation, run: Run) -> Round:
    diagnosis, options = situation.diagnosis, situation.options
    if situation.unvisited_workers:
        raise RaftmendError(
            f"raftmend_workers=false leaves out {counted(len(situation.unvisited_workers), 'worker')}, "
            "and a rotation must look for etcd's clients on each. Run without it."
        )
    if not run.rounds:
        was_cut_short = run_to_resume(diagnosis.model, COMMAND, situation.now, options) is not None
        run.state = _State(Progress(must_wait=was_cut_short))
    rotation = Rotation(diagnosis.model)
    files = _new_ca_file(rotation, situation, run.state)
    turn = next_round(rotation, diagnosis, options, run.state.progress, situation.check_mode)
    more = turn.plan is not None or turn.look_again
    return Round(turn.heading, turn.plan, files=files, look_again=turn.look_again, more=more)


def _new_ca_file(rotation: Rotation, situation: Situation, state: _State) -> Files | None:
    """For clients outside the inventory."""
    bundle = "".join(succession.new.pem for succession in rotation.successions)
    if situation.check_mode or bundle in ("", state.bundle):
        return None
    state.bundle = bundle
    return Files({_BUNDLE: bundle}, announcement=f"The new CA is in {situation.output_dir}{_BUNDLE}.", required=False)


ROTATION = Operation(COMMAND, _next_round, needs_workers=lambda _situation: True)
