"""Bring back a cluster whose quorum is lost for good: save all that a survivor holds, and restore that."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from .....module_utils._host.protocol import ReadLastEntry, RescueData
from .....module_utils._host.restore_states import DONE
from ...common.errors import RaftmendError
from ...common.playbook_command import Invocation, playbook_command
from ...model.cluster import Cluster
from ...model.restorations import latest_of, name_of
from ...model.services import Member
from ...plan.membership.obstacles import RESERVE
from ...plan.restore import survivor as survivors
from ...plan.restore.lineup import Lineup, line_up, obstacles, unaccounted
from ...plan.restore.snapshots import why_too_new
from ...plan.restore.staging import Staging
from ...plan.restore.surveys import Surveys, programs_of, setup_of, survey_steps, why_no_room
from ...plan.restore.survivor import Entry, Survivor
from ...plan.types import EVERYWHERE, Plan, Step, refused
from ..backup.keepers import why_not_there
from ..backup.stored import listing_steps
from ..engine.types import Blockers, Operation, Phase, Situation
from . import phases, sources
from .phases import RECOVER, STAGE


def _stricken(situation: Situation) -> list[Cluster]:
    """One that a repair would bring back does not keep another from its recovery."""
    down = [cluster for cluster in phases.named_clusters(situation) if not survivors.has_true_quorum(cluster)]
    return [cluster for cluster in down if not survivors.why_repair_would_do(cluster, Invocation())] or down


def _was_recovered(situation: Situation) -> bool:
    latest = filter(None, map(latest_of, situation.model.clusters))
    return not _stricken(situation) and any(
        progress.restoration.command == RECOVER and progress.states == {DONE} and progress.is_recent
        for progress in latest
    )


def _is_staged(situation: Situation) -> bool:
    return bool(phases.under_way(situation)) or _was_recovered(situation)


def _check_options(situation: Situation) -> None:
    if not situation.model.clusters:
        raise RaftmendError("No etcd member was found, so there is no data to recover. Use restore with a backup.")
    if not _was_recovered(situation):
        phases.check_may_begin(situation)


def _blockers(situation: Situation) -> Blockers:
    """Those that need no further look at the hosts."""
    model, invocation = situation.model, situation.model.invocation
    if not _stricken(situation):
        text = "The cluster has a quorum, so there is nothing to recover. "
        text += "Use remove_member for a lost host, or run this on the controller:"
        return [(EVERYWHERE, f"{text}\n  {playbook_command('repair', invocation)}")]
    if reasons := [
        why for cluster in _stricken(situation) if (why := survivors.why_repair_would_do(cluster, invocation))
    ]:
        return [(EVERYWHERE, why) for why in reasons]
    return [
        blocker
        for cluster in _stricken(situation)
        for blocker in obstacles(situation.diagnosis, line_up(model, cluster))
    ]


def _entry_output(member: Member) -> str:
    return f"last entry of {name_of(member)} on {member.host.name}"


def _surveys(situation: Situation) -> list[Step]:
    members = (member for cluster in _stricken(situation) for member in cluster.members)
    return [*listing_steps(situation.model, situation.options), *survey_steps(members, situation.options.backup_dir)]


def _read_positions(situation: Situation) -> list[Step]:
    if any(_blockers(situation)):
        return []
    holders = (member for cluster in _stricken(situation) for member in survivors.holders_of(cluster))
    reading = ((each.host.name, ReadLastEntry(_entry_output(each), setup_of(each))) for each in holders)
    return [*_surveys(situation), *(Step(host, "read the end of its WAL", (read,)) for host, read in reading)]


def _entries(situation: Situation, cluster: Cluster) -> dict[Member, Entry]:
    outputs = situation.run.step_outputs.outputs
    found = ((member, outputs[_entry_output(member)]) for member in survivors.holders_of(cluster))
    return {member: (entry[0], entry[1]) for member, entry in found if entry}


def _survivor(situation: Situation, cluster: Cluster) -> Survivor:
    word = situation.options.member
    named = next((member for member in cluster.members if word in (member.name, *member.host.names)), None)
    if survivor := survivors.choose(cluster, _entries(situation, cluster), named):
        return survivor
    command = playbook_command("restore", situation.model.invocation, "raftmend_restore_from=latest")
    who = f"{word} has no" if word else "No member that was read has"
    raise RaftmendError(
        f"{who} data to recover from. Nothing was changed. On the controller, restore a backup instead:\n  {command}"
    )


def _plan_rescue(situation: Situation) -> Plan:
    steps, notes, blockers = [], [], []
    for cluster in _stricken(situation):
        lineup, survivor = line_up(situation.model, cluster), _survivor(situation, cluster)
        surveys = Surveys(lineup.members, situation.run.step_outputs.outputs)
        told = [survivor.why, *_doubts(situation, survivor, surveys)]
        blockers += [
            *unaccounted(situation.model, lineup, situation.options.lost),
            *_why_no_rescue(situation, survivor, surveys),
        ]
        blockers += phases.missing_consent(situation, " ".join(told), lineup.serves)
        steps.append(_rescue_step(situation, survivor))
        notes += [*told, _outlook(lineup)]
    return refused(RECOVER, blockers) if blockers else Plan(tuple(steps), notes=tuple(notes), keeps_evidence=True)


def _doubts(situation: Situation, survivor: Survivor, surveys: Surveys) -> Iterator[str]:
    member, survey = survivor.member, surveys.of[survivor.member]
    yield from survivors.doubts(survivor, _entries(situation, member.cluster), survey["written"])
    for backup in sources.own_backups(situation, member.cluster):
        manifest = backup.manifest
        is_newer = (
            manifest["consistent_index"] > survivor.last_entry[1]
            if survivor.last_entry
            else manifest["revision"] > survey["revision"]
        )
        # A database without its WAL does not tell its cluster.
        if is_newer and member.status.cluster_id in (None, manifest["cluster_id"]):
            yield (
                f"A backup is newer than the survivor. {sources.label_of(backup)} is at revision "
                f"{manifest['revision']}, and the survivor's database at {survey['revision']}. "
                "To lose fewer writes, use restore with that file."
            )
            return


def _why_no_rescue(situation: Situation, survivor: Survivor, surveys: Surveys) -> Iterator[tuple[str, str]]:
    member, survey = survivor.member, surveys.of[survivor.member]
    size = member.storage.db_bytes or 0
    reasons = [*why_not_there(situation.options.backup_dir, member.host, situation.model)]
    reasons += why_no_room(survey, {"backups": 2 * size + max(survey["wal_bytes"], RESERVE)})
    if survivor.last_entry and not survey["has_etcd"]:
        reasons.append(f"The program of {member} was not found on its host or in its image, and its WAL needs it.")
    yield from ((member.host.name, why) for why in reasons)
    yield from surveys.obstacles(size, member.host.name)


def _outlook(lineup: Lineup) -> str:
    return (
        "Its own files are only read. Then its data is restored on every member that was read, as a cluster with a new "
        f"ID: {', '.join([*lineup.hosts, *lineup.bare_hosts])}. The data that each has now is moved aside."
    )


def _rescue_step(situation: Situation, survivor: Survivor) -> Step:
    member, options = survivor.member, situation.options
    name = re.sub(
        r"[^\w.-]", "_", f"recovered-{situation.run.id}-{member.status.member_id or name_of(member)}.db", flags=re.ASCII
    )
    instruction = RescueData(
        posixpath.join(options.backup_dir, name),
        setup_of(member),
        programs_of(member),
        survivor.last_entry,
        answers=bool(member.status.source),
        database_bytes=member.storage.db_bytes or 0,
        seconds=options.backup_timeout,
    )
    how = (
        "take its snapshot, and add what only its WAL has"
        if instruction.answers
        else "make a snapshot from a scratch copy of its data"
    )
    return Step(member.host.name, how, (instruction,))


def _rescued(situation: Situation) -> list[tuple[Member, RescueData]]:
    """What this run has saved, with the member that it came from."""
    saved = ((step.host, each) for plan in situation.run.plans for step in plan.steps for each in step.instructions)
    return [
        (member, rescue)
        for host, rescue in saved
        for member in situation.model.members
        if isinstance(rescue, RescueData)
        and (member.host.name, setup_of(member).data_dir) == (host, rescue.setup.data_dir)
    ]


def _read_rescued(situation: Situation) -> list[Step]:
    examining = (sources.examining_steps((member.host, rescue.path)) for member, rescue in _rescued(situation))
    return [*_surveys(situation), *(step for steps in examining for step in steps)]


def _plan_staging(situation: Situation) -> Plan:
    steps: list[Step] = []
    notes: list[str] = []
    for member, rescue in _rescued(situation):
        lineup, snapshot = (
            line_up(situation.model, member.cluster),
            sources.examined(situation, (member.host, rescue.path)),
        )
        surveys = Surveys(lineup.members, situation.run.step_outputs.outputs)
        if why := snapshot.facts.get("error") or why_too_new(snapshot, surveys.releases):
            return refused(RECOVER, [(member.host.name, why)])
        if blockers := list(surveys.obstacles(snapshot.size, member.host.name)):
            return refused(RECOVER, blockers)
        staging = Staging(lineup, snapshot, surveys, situation.options.backup_timeout)
        revisions = (backup.manifest["revision"] for backup in sources.own_backups(situation, member.cluster))
        restoration = staging.restoration(phases.unique_name(situation), RECOVER, "", revisions)
        restoration = restoration._replace(survivor=member.host.name, last_entry=rescue.last_entry)
        steps += staging.steps(restoration)
        notes += phases.outlook(restoration, lineup)
    return Plan(tuple(steps), notes=tuple(notes), afterwards=tuple(_afterwards(situation)))


def _afterwards(situation: Situation) -> Iterator[tuple[str, str]]:
    if situation.options.lost:
        yield (
            RECOVER,
            (
                "Keep the lost hosts off. If one comes back, it has the old cluster's data: run diagnose at once. "
                "Use add_member for new hosts, until there are three members."
            ),
        )


_PHASES = (
    Phase(
        "rescue",
        "save all that the survivor holds",
        _plan_rescue,
        _is_staged,
        once_a_run=True,
        transient_blockers=_blockers,
        reads=_read_positions,
    ),
    Phase(
        STAGE,
        "restore that on every member, beside its present data",
        _plan_staging,
        _is_staged,
        once_a_run=True,
        reads=_read_rescued,
    ),
    *phases.LATER_PHASES,
)
RECOVERY = Operation(
    RECOVER,
    _PHASES,
    may_intervene=True,
    check_options=_check_options,
    choose_phases=lambda situation: phases.with_additions(_PHASES, situation),
    excuses_former_hosts=True,
)
