"""The phases that follow the staging, which `restore` and `recover` share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from .....module_utils._host.protocol import FindMissing, Restoration
from .....module_utils._host.restore_states import DONE, IN_PLACE, STOPPING
from ...common.errors import RaftmendError
from ...common.playbook_command import playbook_command
from ...common.wording import listed
from ...model.cluster import Cluster
from ...model.restorations import Progress, latest_of, name_of
from ...model.services import Member
from ...plan.restore import lineup as lineups
from ...plan.restore.apiservers import asking_steps, has_gone_back, plan_apiservers
from ...plan.restore.snapshots import loss_text
from ...plan.restore.survivor import has_true_quorum
from ...plan.restore.switching import closing_steps, switch_steps
from ...plan.types import EVERYWHERE, OUTSIDE_LIMIT, Plan, Step
from ..engine.types import Blockers, Phase, Situation
from ..membership.add import ADDITION
from .sources import LATEST

Answer = TypeVar("Answer")
RESTORE, RECOVER = "restore", "recover"
STAGE = "stage"
STALE_CACHES = (
    "The revision has gone back, so every program that watches Kubernetes must start anew. Restart kubelet and "
    "kube-proxy on the other nodes, and the pods of controllers and operators."
)


def named_clusters(situation: Situation) -> list[Cluster]:
    """Those that raftmend_member leaves to choose from."""
    word, clusters = situation.options.member, situation.model.clusters
    named = [each for each in clusters if any(word in (member.name, *member.host.names) for member in each.members)]
    if word and not named:
        raise RaftmendError(f"raftmend_member names {word}, which is no member and no host of one that was read.")
    return named or clusters


def under_way(situation: Situation) -> list[Progress]:
    """The restores that this run has staged, or goes on with."""
    latest = filter(None, map(latest_of, named_clusters(situation)))
    return [progress for progress in latest if _is_ours(progress, situation)]


def _is_ours(progress: Progress, situation: Situation) -> bool:
    run, restoration = situation.run, progress.restoration
    if (restoration.command, restoration.request) != (run.command, request_of(situation)) or progress.is_being_undone:
        return False
    if not progress.has_moved_data:
        return run.id in progress.runs if STAGE in run.planned_phases else _needs_no_new_staging(progress, situation)
    if not progress.is_in_place or (run.id in progress.runs and (run.plans or progress.cluster.has_quorum)):
        return True
    # After this, the same command means a new restore, and no longer that this one should be finished.
    if DONE in progress.states or 2 * len(progress.records) <= len(restoration.hosts):
        return False
    return progress.is_recent if progress.cluster.has_quorum else not progress.has_served


def _needs_no_new_staging(progress: Progress, situation: Situation) -> bool:
    """Otherwise the source is read again, since a file may have been replaced and a survivor may have run on."""
    restoration, lost = progress.restoration, situation.options.lost
    if not progress.is_complete(lost):
        return False
    if restoration.source.partition(":/")[0] in lost:
        return True
    # A newer backup may hold the very damage that this restore is to undo.
    is_pinned = restoration.request == LATEST and progress.is_recent
    return restoration.command == RESTORE and progress.is_complete() and (STOPPING in progress.states or is_pinned)


def request_of(situation: Situation) -> str:
    return (situation.options.restore_from or "") if situation.run.command == RESTORE else ""


def check_may_begin(situation: Situation) -> None:
    """Members that hold part old and part new data must come to one or the other first."""
    if under_way(situation):
        return
    invocation = situation.model.invocation
    for progress in filter(None, map(latest_of, named_clusters(situation))):
        if progress.has_moved_data and not (progress.is_in_place or progress.is_being_undone):
            command, request = progress.restoration.command, progress.restoration.request
            raise RaftmendError(
                f"Run {progress.runs[0]} ({command}) was cut short while it moved the data. Nothing was changed.\n"
                "To finish that run, add its other variables to this command on the controller:\n"
                f"  {playbook_command(command, invocation, request and f'raftmend_restore_from={request}')}\n"
                f"To undo it, on the controller:\n"
                f"  {playbook_command('rollback', invocation, f'raftmend_run={progress.runs[0]}')}"
            )
    lineups.check_lost(situation.model, situation.options.lost)


def unique_name(situation: Situation) -> str:
    """A run that is resumed keeps its id, and may stage again."""
    return f"{situation.run.id}-{situation.run.lock_owner['token'][:6]}"


def missing_consent(situation: Situation, what: str, serves: bool) -> Blockers:
    """`what` says in whole sentences what would be lost."""
    options = situation.options
    lacking = ["data_loss"] * (not options.allow_data_loss) + ["downtime"] * (serves and not options.allow_downtime)
    down = " The cluster serves now, and would be down for a while." if serves else ""
    flags = " ".join(f"-e raftmend_allow_{name}=true" for name in lacking)
    return [(EVERYWHERE, f"{what}{down} If that is meant, add {flags}")] if lacking else []


def outlook(restoration: Restoration, lineup: lineups.Lineup) -> Iterator[str]:
    """What follows the staging, for the preview."""
    yield (
        f"Nothing stops until all is staged. Then etcd stops on {listed(restoration.hosts)}, and the present data is "
        "moved aside. The members start on the restored data, as a cluster with a new ID."
    )
    if restoration.revision > restoration.snapshot_revision:
        yield f"The revision becomes {restoration.revision}. All before it count as compacted, so watchers list again."
    else:
        yield "The restore tool cannot bump the revision. That takes etcd 3.4.27, 3.5.10 or later."
        if lineup.cluster.apiservers:
            yield "So kube-apiserver is restarted, and the programs beside it that cache its objects."
    if left := [entry.name or entry.id for entry in lineup.left_out]:
        yield f"The new member list lacks {listed(left)}."
    if restoration.bare_hosts:
        yield (
            f"No etcd was found on {listed(restoration.bare_hosts)}. Last, it is added there as add_member does it. "
            "From then on, this run cannot be undone."
        )


def _to_switch(situation: Situation) -> list[Progress]:
    return [progress for progress in under_way(situation) if not progress.has_served]


def missing_output(member: Member) -> str:
    return f"what is missing of {name_of(member)} on {member.host.name}"


def _look_for_staged_data(situation: Situation) -> list[Step]:
    earlier = (each for each in _to_switch(situation) if not each.has_moved_data and not situation.run.plans)
    return [
        Step(member.host.name, "look for the staged data", (FindMissing(missing_output(member), [record["stage"]]),))
        for progress in earlier
        for member, record in progress.records.items()
    ]


def _switch_blockers(situation: Situation) -> Blockers:
    return [blocker for progress in _to_switch(situation) for blocker in _why_no_switch(situation, progress)]


def _why_no_switch(situation: Situation, progress: Progress) -> Iterator[tuple[str, str]]:
    restoration, cluster = progress.restoration, progress.cluster
    loss = loss_text(cluster, restoration.source, restoration.taken, restoration.snapshot_revision, situation.now)
    serves = any(member.is_up for member in progress.records if member not in progress.members_in(IN_PLACE))
    yield from missing_consent(situation, loss, serves)
    yield from unreachable(situation, progress)
    if progress.has_moved_data:
        return
    lineup, outputs = lineups.line_up(situation.model, cluster), situation.run.step_outputs.outputs
    missing = [member.host.name for member in progress.records if outputs.get(missing_output(member))]
    if restoration.command == RECOVER and has_true_quorum(cluster):
        yield EVERYWHERE, "The cluster has a quorum again, so the recovery ends here. rollback removes the staged data."
    elif lineup.hosts != [member.host.name for member in progress.records] or missing:
        what = f"The staged data is gone from {listed(missing)}" if missing else "The members have changed"
        yield EVERYWHERE, f"{what} since run {progress.runs[0]}. Roll that run back, and then begin again."
    yield from lineups.unaccounted(situation.model, lineup, situation.options.lost)
    yield from lineups.obstacles(situation.diagnosis, lineup)


def unreachable(situation: Situation, progress: Progress) -> Iterator[tuple[str, str]]:
    """The hosts of a restore that this run could not change, and that the operator has not given up."""
    model, lost = situation.model, situation.options.lost
    for name in (name for name in progress.restoration.hosts if not model.host_named(name) and name not in lost):
        yield name, f"{name} takes part, and could not be read. If it is off for good, add -e raftmend_lost={name}"
    for host in (member.host for member in progress.records if not member.host.changeable):
        yield host.name, f"Every member must take part, and {host.name} {OUTSIDE_LIMIT} Add that host to it."


def _plan_switch(situation: Situation) -> Plan:
    progresses = _to_switch(situation)
    steps = tuple(step for progress in progresses for step in switch_steps(progress, situation.run.id))
    notes = [
        f"This goes on with {each.restoration.source}, which run {each.runs[0]} has staged." for each in progresses
    ]
    is_stale = any(has_gone_back(progress) and progress.cluster.apiservers for progress in progresses)
    return Plan(
        steps,
        notes=() if situation.run.plans else tuple(notes),
        afterwards=((situation.run.command, STALE_CACHES),) * is_stale,
        keeps_old_data=True,
    )


def serving_phase(progresses: Callable[[Situation], Sequence[Progress]]) -> Phase:
    def due(situation: Situation) -> list[Progress]:
        found = (each for each in progresses(situation) if each.cluster.apiservers and each.cluster.has_quorum)
        return [progress for progress in found if any(closing_steps(progress))]

    def plan(now: Situation) -> Plan:
        return plan_apiservers(now.model, due(now), now.run.step_outputs.outputs, now.run.command, now.options)

    return Phase(
        "serve",
        "see that kube-apiserver serves",
        plan,
        is_done=lambda situation: not due(situation),
        once_a_run=True,
        reads=lambda situation: list(asking_steps(due(situation))),
    )


def closing_phase(progresses: Callable[[Situation], Sequence[Progress]]) -> Phase:
    def plan(situation: Situation) -> Plan:
        return Plan(tuple(step for each in progresses(situation) for step in closing_steps(each)), keeps_evidence=True)

    return Phase("close", "note on each host that this has ended", plan, once_a_run=True)


LATER_PHASES = (
    Phase(
        "switch",
        "stop the cluster, and start it on the restored data",
        _plan_switch,
        is_done=lambda situation: not _to_switch(situation),
        blockers=_switch_blockers,
        reads=_look_for_staged_data,
    ),
    serving_phase(under_way),
    closing_phase(under_way),
)


def with_additions(phases: Sequence[Phase], situation: Situation) -> list[Phase]:
    """Once the cluster serves, the hosts that had no etcd become members, before the last phase."""
    serving = (progress for progress in under_way(situation) if progress.has_served and DONE not in progress.states)
    hosts = dict.fromkeys(
        name for each in serving for name in each.restoration.bare_hosts if name in situation.model.hosts
    )
    return [*phases[:-1], *(_for_host(phase, host) for host in hosts for phase in ADDITION.phases), phases[-1]]


def _for_host(phase: Phase, host: str) -> Phase:
    def asking(question: Callable[[Situation], Answer]) -> Callable[[Situation], Answer]:
        return lambda now: question(replace(now, options=replace(now.options, member=host, allow_downtime=True)))

    return replace(
        phase,
        id=f"{host}.{phase.id}",
        summary=f"{host}: {phase.summary}",
        plan=asking(phase.plan),
        is_done=asking(phase.is_done),
        blockers=asking(phase.blockers),
        transient_blockers=asking(phase.transient_blockers),
        reads=phase.reads and asking(phase.reads),
    )
