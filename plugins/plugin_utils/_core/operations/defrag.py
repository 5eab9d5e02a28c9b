"""Defragment the members that need it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._host.etcd.answers import database_sizes
from ..common.errors import RaftmendError
from ..common.wording import listed
from ..diagnosis.checks.member.members import quota_of
from ..diagnosis.checks.storage.database import size_text
from ..diagnosis.checks.storage.divergence import CORRUPT
from ..diagnosis.remedies import ReclaimSpace
from ..inventory.options import Options
from ..model.cluster import Cluster
from ..model.services import Member
from ..plan.planner import make_plan
from ..plan.reclaim import compaction_step, sizes_output, why_not_now
from ..plan.snapshot import snapshot_steps
from ..plan.types import EVERYWHERE, Plan, Refused, Request, Step, Task, refused
from .engine.types import Blockers, Operation, Phase, Round, Situation

COMMAND = "defrag"
_DIAGNOSE = "Run raftmend.etcd.diagnose."


def _has_alarm(cluster: Cluster) -> bool:
    return any("NOSPACE" in member.status.alarms for member in cluster.members if not member.is_stray)


def _is_due(member: Member, options: Options) -> bool:
    """Under the alarm all are. No write then updates what etcd says is in use, and any member could raise it again."""
    return _has_free_pages(member, options) or _has_alarm(member.cluster)


def _has_free_pages(member: Member, options: Options) -> bool:
    total, in_use = database_sizes(member.answers)
    free = total - (in_use or total)
    is_bloated = free >= options.defrag_min_mb << 20 and free * 100 >= total * options.defrag_percent
    limit = quota_of(member.live_config) * options.full_percent / 100
    # Near the quota a tenth is worth it. For less, a database that hovers there would be taken in every run.
    is_tight = 0 < limit <= total and free * 10 >= total
    return is_bloated or is_tight


def _sizes(member: Member) -> str:
    total, in_use = database_sizes(member.answers)
    if in_use is None:
        return f"{member} does not tell how much of its {size_text(total)} is free"
    return f"{member} has {size_text(total - in_use)} of free pages in {size_text(total)}"


def _check_options(situation: Situation) -> None:
    if not situation.model.clusters:
        raise RaftmendError("No etcd member was found. raftmend.etcd.diagnose says where it looked.")


def _damage(situation: Situation) -> Blockers:
    """Compaction and defragmentation both destroy what could still tell which member's data is right."""
    for finding in (finding for finding in situation.diagnosis.findings if finding.kind is CORRUPT):
        yield ", ".join(finding.hosts), f"{finding.id}: {finding.summary} Mend that first. {_DIAGNOSE}"


def _absences(situation: Situation) -> Blockers:
    for cluster in situation.model.clusters:
        working = {member.stored for member in cluster.members if member.votes}
        lacking = [entry.name or entry.id for entry in cluster.stored if entry not in working and not entry.is_learner]
        if not cluster.has_quorum:
            yield EVERYWHERE, f"No member on {listed(each.host.name for each in cluster.members)} serves. {_DIAGNOSE}"
        elif lacking and _has_alarm(cluster):
            yield EVERYWHERE, f"The NOSPACE alarm needs every member. Bring {listed(lacking)} back first. {_DIAGNOSE}"
        elif _has_alarm(cluster):
            yield from _against_lifting(cluster, situation.options)


def _against_lifting(cluster: Cluster, options: Options) -> Blockers:
    voters = [member for member in cluster.members if member.votes]
    for member in (member for member in voters if not member.host.changeable):
        yield member.host.name, "Every member has to be defragmented under the NOSPACE alarm. Run without --limit."
    if not options.defrag_compact and not any(_has_free_pages(member, options) for member in voters):
        why = "The NOSPACE alarm is raised, and there are too few free pages to lift it."
        yield EVERYWHERE, f"{why} Drop the history too, with raftmend_defrag_compact=true."


def _against_compaction(situation: Situation) -> Blockers:
    """The history is not given up for a defragmentation that would be refused."""
    yield from _absences(situation)
    for member in (member for member in situation.model.members if member.votes and member.host.changeable):
        if why := why_not_now(member, situation.options, _has_alarm(member.cluster)):
            yield member.host.name, why


def _plan_compaction(situation: Situation) -> Plan:
    voters = ([m for m in cluster.members if m.votes and m.host.changeable] for cluster in situation.model.clusters)
    steps: list[Step] = []
    for first in (members[0] for members in voters if members):
        tasks = [Task(Request(COMMAND, "", ()), first.host, ())]
        try:
            # It keeps the history, and stands for that of the next phase too.
            steps += snapshot_steps(first.cluster, tasks) if situation.options.snapshot else ()
        except Refused as refusal:
            return refused(COMMAND, [(first.host.name, str(refusal))])
        steps.append(compaction_step(first, (COMMAND,)))
    note = (
        "The history up to now goes for good, and every key keeps its present value. "
        "The next phase then defragments the members whose free pages pass the threshold."
    )
    return Plan(tuple(steps), notes=(note,) if steps else ())


def _plan(situation: Situation) -> Plan:
    model, options = situation.model, situation.options
    due = [member for member in model.members if member.votes and _is_due(member, options)]
    requests = [Request(COMMAND, f"{_sizes(member)}.", (_remedy(member),)) for member in due]
    plan = make_plan(model, requests, options)
    return replace(plan, notes=(*_left_alone(situation, due), *plan.notes))


def _remedy(member: Member) -> ReclaimSpace:
    return ReclaimSpace(member, quota_of(member.live_config) if _has_alarm(member.cluster) else None, compacts=False)


def _left_alone(situation: Situation, due: list[Member]) -> Iterator[str]:
    model, options = situation.model, situation.options
    others = [member for member in model.members if member not in due]
    if below := [_sizes(member) for member in others if member.votes]:
        threshold = f"{options.defrag_percent}% and {options.defrag_min_mb} MiB"
        yield "\n  ".join([f"These stay as they are, since the threshold is {threshold} of free pages:", *below])
    for member in (member for member in others if not member.votes):
        yield f"{member} stays as it is, since it is {'not a voter of this cluster' if member.is_up else 'not up'}."
    for cluster in model.clusters:
        for entry in (entry for entry in cluster.stored if all(member.stored != entry for member in cluster.members)):
            yield f"The member {entry.name or entry.id} stays as it is, since it is on no host that was read."


def _report_sizes(situation: Situation) -> Round:
    outputs = situation.run.step_outputs.outputs
    lines = [
        f"  {member.host.name}  {member.name}  {size_text(sizes['before'])} before, {size_text(sizes['after'])} after, "
        f"in {sizes['seconds']:.1f} s"
        for member in situation.model.members
        if (sizes := outputs.get(sizes_output(member)))
    ]
    return Round("\n".join(["SIZES", *lines]) if lines else "")


DEFRAG = Operation(
    COMMAND,
    [
        Phase(
            "defrag.compact",
            "drop the history",
            _plan_compaction,
            is_done=lambda situation: not situation.options.defrag_compact,
            once_a_run=True,
            blockers=_damage,
            transient_blockers=_against_compaction,
        ),
        Phase(
            "defrag.defragment",
            "defragment one member at a time, the leader last",
            _plan,
            once_a_run=True,
            blockers=_damage,
            transient_blockers=_absences,
        ),
    ],
    # It changes no file and no key, and the sizes tell the next run what is left to do.
    changes_cluster=False,
    check_options=_check_options,
    finish=_report_sizes,
)
