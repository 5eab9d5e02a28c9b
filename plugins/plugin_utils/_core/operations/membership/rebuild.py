"""The phase of a repair that replaces members, and finishes joins that were left halfway."""

from __future__ import annotations

from dataclasses import replace

from ...common.wording import listed
from ...diagnosis.checks.member.rebuilding import own_entry
from ...diagnosis.remedies import Rebuild
from ...model.marks import unfinished_join
from ...model.services import Member, State
from ...plan.membership.followers import list_request, plan_followers
from ...plan.membership.joining import Joiner, Joining, release_notes
from ...plan.membership.obstacles import join_obstacles
from ...plan.requests.repair import is_chosen
from ...plan.types import Plan
from ..engine.types import Blockers, Phase, Situation


def wanted_joiners(situation: Situation) -> list[Joiner]:
    """Those of one cluster that this run has yet to finish, in their order."""
    wanted = {member: joiner for member in situation.model.members if (joiner := _left_halfway(member, situation))}
    for finding in situation.diagnosis.findings:
        for remedy in finding.fix.remedies if is_chosen(finding, situation.options) else ():
            if isinstance(remedy, Rebuild):
                entry = own_entry(remedy.member)
                old_id = entry.id if entry and entry.name and not remedy.keeps_id else None
                wanted[remedy.member] = Joiner(remedy.member, finding.id, finding.summary, old_id)
    left = [joiner for joiner in wanted.values() if not _is_finished(joiner, situation)]
    # etcd takes one learner at a time, and a member that joins gets the leader's data.
    left.sort(key=lambda joiner: (not joiner.new_entry, joiner.member.votes, not joiner.member.is_leader))
    return [joiner for joiner in left if joiner.member.cluster is left[0].member.cluster]


def _left_halfway(member: Member, situation: Situation) -> Joiner | None:
    """The finding that began a rebuild goes away with its first steps, and the operator's consent must still hold."""
    mark, options = unfinished_join(member), situation.options
    if not mark or mark.reason not in options.allow:
        return None
    was_given_up = member.state is not State.STOPPED and member.stored and member.stored.id == mark.old_id
    if was_given_up or (options.only and mark.reason not in options.only):
        return None
    return Joiner(member, mark.reason, "An earlier run began to rebuild it.", mark.old_id)


def _is_finished(joiner: Joiner, situation: Situation) -> bool:
    steps = (step for plan in situation.run.plans for step in plan.steps)
    return any(step.host == joiner.member.host.name and joiner.unmark in step.instructions for step in steps)


def obstacles(situation: Situation) -> Blockers:
    joiners = wanted_joiners(situation)
    return list(join_obstacles(situation.diagnosis, joiners)) if joiners else []


def _plan(situation: Situation) -> Plan:
    first, *later = joiners = wanted_joiners(situation)
    joining = Joining(joiners, situation.run.id)
    # etcd adds no member while another is down, so the IDs of all that are down go first.
    leaving = [first, *(joiner for joiner in later if not joiner.member.votes and joiner.old_entry)]
    # A superseded cluster must not serve on while its members wait for their turn.
    leaving += [joiner for joiner in later if joiner.member.is_superseded and joiner not in leaving]
    steps = [*(step for joiner in leaving for step in joining.leave(joiner)), *joining.join(first)]
    plan = Plan(notes=(f"Then it is the turn of {listed(each.member.host.name for each in later)}.",))
    if not later:
        besides = [] if first.keeps_running else [first.member]
        request = list_request(first.reason, joining.cluster, joining.roster.initial_cluster(), besides)
        plan = plan_followers(situation.model, [request], situation.options)
    # The last step takes the mark away, so a run that is killed before it knows that work is left.
    steps[-1:-1] = plan.steps
    reasons = {(joiner.reason, joiner.member.host.name): joiner.summary for joiner in leaving}
    notes = (*plan.notes, *release_notes(first))
    return replace(plan, steps=tuple(steps), notes=notes, reasons={**plan.reasons, **reasons}, is_partial=True)


REBUILD = Phase(
    "rebuild",
    "make each of these hosts a voting member again",
    _plan,
    is_done=lambda situation: not wanted_joiners(situation),
    transient_blockers=obstacles,
    reversible=False,
)
