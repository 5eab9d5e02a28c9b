"""The steps that stop a cluster, give its members other data, and start it: for a restore, and for its rollback."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .....module_utils._host.protocol import (
    AdvanceRestore,
    DiscardStage,
    Instruction,
    SettleRestored,
    StartService,
    StopService,
    SwapBack,
    SwapData,
    Target,
    VerifyStart,
)
from .....module_utils._host.restore_states import (
    DONE,
    IN_PLACE,
    SERVING,
    STAGED,
    STOPPING,
    SWAPPED,
    SWAPPED_BACK,
    TAKEN_BACK,
    UNDOING,
    UNDONE,
)
from ...common.json_type import Json
from ...diagnosis.checks.member.start_rule import why_not_start
from ...formats.etcd_config.urls import parse_initial_cluster
from ...model.restorations import Progress, name_of
from ...model.services import Member, State
from ..membership.joining import settings_to_join
from ..membership.roster import parked_manifest, place
from ..membership.starting import edited
from ..types import Step
from .surveys import setup_of

_FORCE = "force-new-cluster"
Settings = Mapping[str, str | None]


def switch_steps(progress: Progress, run_id: str) -> Iterator[Step]:
    """From wherever it has got to. No member starts before every one has the restored data."""
    restoration, records = progress.restoration, progress.records
    waiting = [member for member in records if records[member]["state"] not in IN_PLACE]
    starting = [member for member in records if member in waiting or member.state is not State.RUNNING]
    for member in starting:
        state = STOPPING if records[member]["state"] == STAGED else None
        yield _stop(member, _advance(progress, member, state, _as_it_was(member, _settings(member, progress))))
    # The survivor comes first, so that nothing has moved if its WAL has grown.
    for member in sorted(starting, key=lambda member: member.host.name != restoration.survivor):
        if member in waiting:
            last_entry = restoration.last_entry if member.host.name == restoration.survivor else None
            swap = SwapData(restoration.id, name_of(member), place(member, member), member.launch.user, last_entry)
            yield _once_stopped(member, "move its data aside, and put the restored data in its place", swap)
        else:
            yield _once_stopped(member, "wait until it has stopped")
    facts = {"cluster_id": progress.cluster_id, "revision": restoration.revision}
    targets = {}
    for member in records:
        step, targets[member] = _start(member, _settings(member, progress), restoration.command, run_id, facts)
        yield from [step] if member in starting else []
    yield from map(_verify, targets, targets.values())
    (first, *_others), size = records, len(restoration.hosts)
    settling = (SettleRestored(first.access, size), _advance(progress, first, SERVING))
    yield Step(first.host.name, "compare the hashes, and lift the alarms that came back", settling)


def _settings(member: Member, progress: Progress) -> Settings:
    """etcd ignores initial-cluster while it has its data, so that is edited only where it names a member that goes."""
    everyone = progress.restoration.initial_cluster
    named, kept = (parse_initial_cluster(text).values() for text in (member.config.text("initial-cluster"), everyone))
    if set().union(*named) <= set().union(*kept):
        return {_FORCE: None} if member.config.enabled(_FORCE) else {}
    return settings_to_join(member, everyone)


def _as_it_was(member: Member, settings: Settings) -> Json:
    """What a rollback must know, and can no longer see."""
    return {
        "was_active": member.state is not State.STOPPED and not why_not_start(member, member),
        "was_up": member.is_up,
        "old_cluster_id": member.status.cluster_id,
        "old_settings": {name: member.config.text(name) for name in settings if name.startswith("initial-cluster")},
    }


def undo_steps(progress: Progress, command: str, run_id: str) -> Iterator[Step]:
    records = progress.records
    if not progress.has_moved_data:
        # One that still runs may have been told to stop, and would not start again.
        stopping = progress.members_in([STOPPING])
        yield from (_once_stopped(member, "wait until it has stopped") for member in stopping)
        yield from _old_starts(progress, stopping, command, run_id)
        for member in records:
            yield Step(member.host.name, "remove the staged data", (DiscardStage(name_of(member), setup_of(member)),))
        return
    waiting = [member for member in records if records[member]["state"] not in TAKEN_BACK]
    newcomers = [each for each in newcomers_of(progress) if each.state is not State.STOPPED]
    yield from (
        _stop(
            member,
            _advance(progress, member, UNDOING, _as_it_was(member, {}) if records[member]["state"] == STAGED else {}),
        )
        for member in waiting
    )
    yield from (_once_stopped(member, "stop it, and keep it stopped: it has no older data") for member in newcomers)
    for member in waiting:
        swap = SwapBack(progress.restoration.id, name_of(member), place(member, member))
        yield _once_stopped(member, "move the restored data aside, and put the old data back", swap)
    stopped = [member for member in progress.members_in([SWAPPED_BACK]) if member.state is State.STOPPED]
    yield from _old_starts(progress, [*waiting, *stopped], command, run_id)


def newcomers_of(progress: Progress) -> list[Member]:
    """The members that have joined the restored cluster since."""
    others = (member for member in progress.cluster.members if member not in progress.records)
    return [member for member in others if member.status.cluster_id == progress.cluster_id]


def _old_starts(progress: Progress, stopped: Sequence[Member], command: str, run_id: str) -> Iterator[Step]:
    """Of those that ran before. Only a cluster that had a quorum then is waited for."""
    records, targets = progress.records, {}
    for member in (member for member in stopped if records[member].get("was_active")):
        record = records[member]
        settings = {name: old for name, old in record["old_settings"].items() if member.config.text(name) != old}
        step, target = _start(member, settings, command, run_id, {"cluster_id": record["old_cluster_id"]}, True)
        targets[member] = target
        yield step
    served = [member for member in records if records[member].get("was_up", member.is_up)]
    if 2 * len(served) > len(progress.restoration.hosts) + len(progress.restoration.left_out):
        yield from (_verify(member, targets[member]) for member in served if member in targets)


def closing_steps(progress: Progress) -> Iterator[Step]:
    state, due = (UNDONE, (SWAPPED_BACK,)) if progress.is_being_undone else (DONE, (SWAPPED, SERVING))
    for member in (member for member, record in progress.records.items() if record["state"] in due):
        yield Step(
            member.host.name,
            f"note that the {progress.restoration.command} is {state}",
            (_advance(progress, member, state),),
        )


def _advance(progress: Progress, member: Member, state: str | None, facts: Json | None = None) -> AdvanceRestore:
    return AdvanceRestore(progress.restoration.id, name_of(member), state, facts or {})


def _stop(member: Member, note: AdvanceRestore) -> Step:
    stop = StopService(place(member, member), ungated=True, waits=False)
    return Step(
        member.host.name,
        f"stop {member.unit or 'etcd'}, and keep it stopped",
        (note, stop),
        availability="the cluster is down",
    )


def _once_stopped(member: Member, title: str, *instructions: Instruction) -> Step:
    return Step(member.host.name, title, (StopService(place(member, member), ungated=True), *instructions))


def _start(
    member: Member, settings: Settings, command: str, run_id: str, facts: Json, may_refuse: bool = False
) -> tuple[Step, Target]:
    """`facts` are those of the cluster that it starts in, which is not the one in the model."""
    edits = edited(member, settings, command, run_id)
    target = place(member, edits.after)._replace(member_id=None, stored_members=(), revision=None)._replace(**facts)
    start = StartService(target, edits.changes, parked_manifest(member, run_id), may_refuse)
    title = f"set {', '.join(settings)}, and start" if settings else "start"
    return Step(
        member.host.name, f"{title} {member.unit or 'etcd'}", (start,), diffs=edits.diffs if settings else ()
    ), target


def _verify(member: Member, target: Target) -> Step:
    return Step(member.host.name, "wait for etcd to join a quorum", (VerifyStart(target),))
