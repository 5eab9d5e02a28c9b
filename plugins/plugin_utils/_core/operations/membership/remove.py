"""Take a member out of its cluster. The removal comes last, since a dead host is known by nothing else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.errors import RaftmendError
from ...common.wording import listed
from ...diagnosis.checks.apiserver.endpoints import Endpoints
from ...inventory.options import did_you_mean
from ...model.cluster import Model
from ...plan.history import past_runs
from ...plan.installer_overrides.membership import advise_on_members
from ...plan.membership import followers
from ...plan.membership.leaving import Leaver, everyone, find_leavers, removal_steps, why_it_stays
from ...plan.membership.roster import Roster
from ...plan.types import Plan, Step
from ..engine.intent import intent_of
from ..engine.types import Blockers, Operation, Phase, Situation

COMMAND = "remove_member"


def _leavers(situation: Situation) -> list[Leaver]:
    return find_leavers(situation.model, situation.options.member or "")


def _check_options(situation: Situation) -> None:
    word, model = situation.options.member, situation.model
    if not word:
        raise RaftmendError("Name the host, or the member's name or ID: -e raftmend_member=NAME")
    if _leavers(situation) or _was_removed(situation):
        return
    known = everyone(model)
    names = [name for each in known for name in (each.host, each.entry and each.entry.name) if name]
    told = f"The members are {listed(map(str, known), most=12)}." if known else "No member was found."
    raise RaftmendError(f"No member is known as {word}, so nothing was changed.{did_you_mean(word, names)} {told}")


def _was_removed(situation: Situation) -> bool:
    host, intent = situation.model.host_named(situation.options.member or ""), intent_of(REMOVAL, situation.options)
    earlier = (run for run in past_runs(situation.model) if run.command == COMMAND and run.irreversible_phase)
    return bool(host and host.is_retired) or any(run.intent == intent for run in earlier)


def _blockers(situation: Situation) -> Blockers:
    return [
        (leaver.label, f"{leaver} cannot be removed. {why}")
        for leaver in _leavers(situation)
        for why in why_it_stays(leaver)
    ]


def _plan(situation: Situation) -> Plan:
    model, leavers = situation.model, _leavers(situation)
    steps: list[Step] = []
    requests, notes = [], []
    for leaver in leavers:
        roster = Roster(leaver.cluster)
        steps += removal_steps(leaver, roster, COMMAND, situation.run.id)
        lists = leaver.cluster, roster.initial_cluster(), [leaver.member]
        requests.append(followers.list_request(COMMAND, *lists))
        notes += [*followers.list_notes(*lists), *_warnings(leaver)]

    def rewrite(endpoints: Endpoints) -> list[str]:
        leaver = next((each for each in leavers if each.cluster is endpoints.cluster), None)
        return (
            followers.without(endpoints, leaver.cluster, leaver.entry, leaver.member) if leaver else [*endpoints.links]
        )

    requests.append(followers.endpoint_request(COMMAND, model, rewrite))
    plan = followers.plan_followers(model, requests, situation.options)
    if plan.refusals:
        return Plan(refusals=tuple(replace(each, why=f"{each.why} No member is removed.") for each in plan.refusals))
    advice = advise_on_members(model, leavers[0].cluster, leavers[0].entry)
    return replace(
        plan,
        steps=(*plan.steps, *steps),
        notes=(*plan.notes, *notes),
        reasons={**plan.reasons, **{(COMMAND, each.label): f"{each.label} leaves the cluster." for each in leavers}},
        afterwards=tuple((COMMAND, text) for text in _afterwards(model, leavers)),
        override_notes=tuple(advice.notes),
        override_files=advice.files,
    )


def _warnings(leaver: Leaver) -> Iterator[str]:
    if len(leaver.staying) == 2:
        yield "Two voters will remain, and the failure of either stops the cluster. Add a third with add_member."


def _afterwards(model: Model, leavers: Sequence[Leaver]) -> Iterator[str]:
    for leaver in leavers:
        if leaver.member and (leaver.member.unit or leaver.member.manifest):
            yield f"The data of {leaver.label} stays in {leaver.member.storage.path}. It holds every Secret."
        elif leaver.member or leaver.host not in model.hosts:
            yield f"etcd on {leaver.label} could not be stopped. If that host still exists, disable etcd there."
        keys = [each for each in model.authorities if each.certificate in leaver.cluster.roots]
        if keys and all(each.host.name == leaver.host for each in keys):
            yield f"Only {leaver.host} has the CA's key, in {keys[0].key.path}. Keep a copy before you wipe that host."
        yield from [f"Take {leaver.host} out of the inventory's etcd group, if it is there."] if leaver.host else []


REMOVAL = Operation(
    COMMAND,
    [
        Phase(
            "remove",
            "take the member out of its cluster",
            _plan,
            is_done=lambda situation: not _leavers(situation),
            once_a_run=True,
            transient_blockers=_blockers,
            reversible=False,
        )
    ],
    intent=("member",),
    # It is the way back from an addition that cannot be finished.
    may_intervene=True,
    check_options=_check_options,
    excuses_former_hosts=True,
)
