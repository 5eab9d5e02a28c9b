"""Undo a restore or a recovery: the members get back the data that was moved aside."""

from __future__ import annotations

from collections.abc import Iterator

from .....module_utils._host.protocol import FindMissing
from .....module_utils._host.restore_states import TAKEN_BACK, UNDONE
from ...common.playbook_command import playbook_command
from ...common.wording import counted, listed
from ...model.restorations import Progress, history_of
from ...plan.history import ROLLBACK
from ...plan.restore.lineup import line_up, unaccounted
from ...plan.restore.snapshots import revision_of
from ...plan.restore.switching import newcomers_of, undo_steps
from ...plan.types import EVERYWHERE, Plan, Step
from ..engine.types import Blockers, Phase, Situation
from ..restore import phases
from .planning import run_to_undo
from .rounds import check_reversible, command_to_undo


def concerns_one(situation: Situation) -> bool:
    command = command_to_undo(situation.model, situation.options)
    return command in (phases.RESTORE, phases.RECOVER) or bool(_to_undo(situation))


def _to_undo(situation: Situation) -> list[Progress]:
    """The restores that the run in question took part in. That run may itself be a rollback."""
    past = run_to_undo(situation.model, situation.options.run)
    every = (progress for cluster in situation.model.clusters for progress in history_of(cluster))
    return [progress for progress in every if past and past.id in progress.runs]


def _pending(situation: Situation) -> list[Progress]:
    return [progress for progress in _to_undo(situation) if not progress.states <= {UNDONE}]


def _look_for_old_data(situation: Situation) -> list[Step]:
    return [
        Step(
            member.host.name,
            "look for the old data",
            (FindMissing(phases.missing_output(member), [to for _from, to in moves]),),
        )
        for progress in _pending(situation)
        for member, record in progress.records.items()
        if record.get("is_swapped") and "moves_back" not in record and (moves := record["moves"]["out"])
    ]


def _blockers(situation: Situation) -> Blockers:
    past = run_to_undo(situation.model, situation.options.run)
    if past and past.command == ROLLBACK:
        return [(EVERYWHERE, f"Run {past.id} took a restore back. To have that data after all, restore it again.")]
    if past:
        check_reversible(situation.evidence, past)
    return [blocker for progress in _pending(situation) for blocker in _why_not(situation, progress)]


def _why_not(situation: Situation, progress: Progress) -> Iterator[tuple[str, str]]:
    history = history_of(progress.cluster)
    later = history[[each.restoration.id for each in history].index(progress.restoration.id) + 1 :]
    if last := next((each for each in reversed(later) if not each.states <= set(TAKEN_BACK)), None):
        command = playbook_command(ROLLBACK, situation.model.invocation, f"raftmend_run={last.runs[0]}")
        yield (
            EVERYWHERE,
            f"A later run has restored this cluster again. On the controller, roll that one back first:\n  {command}",
        )
        return
    if not progress.has_moved_data:
        return
    yield from phases.unreachable(situation, progress)
    if progress.has_served and not progress.is_being_undone:
        yield from unaccounted(
            situation.model, line_up(situation.model, progress.cluster), situation.options.lost, False
        )
    for host in (member.host for member in newcomers_of(progress) if not member.host.changeable):
        yield host.name, f"It has joined the restored cluster, and must be stopped. Add {host.name} to --limit."
    for member in progress.records:
        for path in situation.run.step_outputs.outputs.get(phases.missing_output(member), ()):
            yield member.host.name, f"The old data is gone from {path}, so the old cluster cannot come back."
    if not progress.states <= set(TAKEN_BACK):
        serves = any(
            member.is_up and member.status.cluster_id == progress.cluster_id for member in progress.cluster.members
        )
        yield from phases.missing_consent(situation, " ".join(_losses(progress)), serves)


def _losses(progress: Progress) -> Iterator[str]:
    restoration, records = progress.restoration, progress.records
    writes = max(0, max(map(revision_of, records)) - restoration.revision)
    yield f"The old data comes back, so {counted(writes, 'revision')} of the restored cluster would be lost."
    if not any(record.get("was_up") for record in records.values()):
        yield "The old cluster had no quorum, and may have none afterwards."
    if others := [member.host.name for member in newcomers_of(progress)]:
        yield f"etcd stays stopped on {listed(others)}, which joined later."


def _plan(situation: Situation) -> Plan:
    pending = _pending(situation)
    moved = [progress for progress in pending if progress.has_moved_data]
    steps = (step for progress in pending for step in undo_steps(progress, ROLLBACK, situation.run.id))
    notes = [" ".join(_losses(progress)) for progress in moved] if pending else ["That run has left no change to undo."]
    afterwards = [phases.STALE_CACHES for progress in moved if progress.cluster.apiservers]
    if any(progress.restoration.left_out and progress.cluster.apiservers for progress in moved):
        afterwards.append("kube-apiserver does not get back the endpoints of the lost hosts.")
    texts = tuple((ROLLBACK, text) for text in afterwards)
    return Plan(tuple(steps), notes=tuple(notes), afterwards=texts, keeps_old_data=True)


def _swapped_back(situation: Situation) -> list[Progress]:
    return [progress for progress in _pending(situation) if progress.states <= set(TAKEN_BACK)]


PHASES = (
    Phase("undo", "put the old data back", _plan, once_a_run=True, blockers=_blockers, reads=_look_for_old_data),
    phases.serving_phase(_swapped_back),
    phases.closing_phase(_swapped_back),
)
