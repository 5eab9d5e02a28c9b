"""From requests to ordered steps. It is pure, and knows nothing of why the remedies are wanted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..common.errors import RaftmendError
from ..diagnosis.remedies import (
    CopyKey,
    EditSettings,
    EndStray,
    ExtendCa,
    GiveData,
    Readdress,
    Rebuild,
    ReclaimSpace,
    Reissue,
    Remedy,
    Restart,
    RunKubeadm,
    SetPeerUrls,
    SetTrust,
    Start,
)
from ..inventory.options import Options
from ..model.cluster import Cluster, Model
from ..model.host import Host
from ..model.services import Service, State
from .certificates.ca_extension import draft_extension
from .certificates.leaves import Leaves
from .drafts import Drafts
from .edited_service import is_repairable
from .edits import draft_remedy
from .effects import PENDING, Effect, effect_on
from .harm import (
    check_files_are_judged,
    check_hosts_can_run,
    check_no_fault_is_changed,
    check_nothing_is_added,
    check_own_ca_stays_trusted,
    check_services_come_back,
)
from .host_repairs import HostRepairs
from .installer_overrides.addresses import what_is_left
from .installer_overrides.advice import advise
from .moving import all_moves, check_moves_are_whole, marking_steps, readdressings, unmarking_steps
from .projection import Projection
from .reclaim import Reclaiming
from .rolling import Rolling
from .start_blockers import why_start_would_fail
from .types import OUTSIDE_LIMIT, Plan, Refusal, Refused, Request, Step, Task
from .writing import Writer


def make_plan(model: Model, requests: Iterable[Request], options: Options, restart: bool = True) -> Plan:
    """What is unsafe is left out, with its reason. Without `restart`, changes wait for the service's next restart."""
    tasks = list(_tasks(requests))
    refusals: list[Refusal] = []
    while True:
        try:
            return _attempt(model, tasks, options, restart, tuple(dict.fromkeys(refusals)))
        except Refused as refused:
            if not any(task in tasks for task in refused.tasks):
                # With nothing to leave out, the next attempt would end the same way.
                raise RaftmendError(f"No plan can be made. {refused}") from None
            refusals += [Refusal(task.request.id, task.host.name, str(refused)) for task in refused.tasks]
            tasks = [task for task in tasks if task not in refused.tasks]


def _tasks(requests: Iterable[Request]) -> Iterator[Task]:
    for request in requests:
        by_host: dict[Host, list[Remedy]] = defaultdict(list)
        for remedy in request.remedies:
            by_host[_host_of(remedy)].append(remedy)
        yield from (Task(request, host, tuple(remedies)) for host, remedies in by_host.items())


def _host_of(remedy: Remedy) -> Host:
    match remedy:
        case EditSettings(service) | Start(service) | Restart(service) | SetPeerUrls(service) | ReclaimSpace(service):
            return service.host
        case Readdress(service):
            return service.host
        case GiveData(member) | EndStray(member) | Rebuild(member):
            return member.host
        case Reissue(identity):
            return identity.host
        case SetTrust(trust) | ExtendCa(trust):
            return trust.host
    return remedy.host


def _attempt(model: Model, tasks: list[Task], options: Options, restart: bool, refusals: tuple[Refusal, ...]) -> Plan:
    if not tasks:
        return Plan(refusals=refusals)
    check_moves_are_whole(tasks)
    drafts, leaves, effects = _changes(model, tasks, options, restart)
    repairs = HostRepairs(model, tasks)
    if effects or any(drafts) or repairs.tasks:
        projection = _check_harm(model, tasks, options, restart, drafts, effects)
        starting = {effect.before: effect.tasks for effect in effects if effect.restarts}
        check_hosts_can_run(projection, {**repairs.released, **starting}, tasks)
    # kubelet starts such a pod by itself, and a restart as well would race with that.
    effects = [effect for effect in effects if effect.drafts or effect.before not in repairs.started]
    writer = Writer(drafts, effects)
    rollings = [Rolling(cluster, effects, writer, options) for cluster in _clusters(model)]
    by_kubeadm = dict(_kubeadm_steps(tasks))
    reclaimings = [Reclaiming(cluster, tasks, options) for cluster in model.clusters]
    reclaimed = {task for reclaiming in reclaimings for task in reclaiming.tasks}
    writes = list(writer.without_restart())
    early, late = ([], writes) if _breaks_on_purpose(model, tasks, drafts) else (writes, [])
    rolled: set[Service] = set()
    widest_first = sorted(rollings, key=lambda rolling: -rolling.apiserver_count)
    moves = all_moves(model, tasks)
    steps: list[Step] = [
        *leaves.steps(),
        *(step for rolling in rollings for step in rolling.snapshot([*reclaimed, *repairs.starting_tasks])),
        *marking_steps(tasks, moves),
        *early,
        *by_kubeadm.values(),
        *repairs.steps(),
        *(step for rolling in rollings for step in rolling.members()),
        *repairs.waits("etcd"),
        *(step for reclaiming in reclaimings for step in reclaiming.steps()),
        *(step for rolling in widest_first for step in rolling.apiservers(rolled)),
        *repairs.waits("kube-apiserver"),
        *late,
        *unmarking_steps(tasks, refusals),
    ]
    served = {task for draft in drafts for task in draft.tasks} | {task for task, _unused in by_kubeadm} | reclaimed
    served |= {task for effect in effects if effect.restarts or effect.peer_urls for task in effect.tasks}
    served |= {*repairs.tasks, *(task for task, _unused in readdressings(tasks))}
    requests = [task.request for task in tasks if task in served]
    notes = [*(note for effect in effects for note in effect.notes), *leaves.notes]
    notes += [note for reclaiming in reclaimings for note in reclaiming.notes()]
    advice = advise(model, effects, leaves.issued, drafts, moves)
    afterwards = [(request.id, request.afterwards) for request in requests if request.afterwards]
    # It has no id, since the finding is fixed without it.
    afterwards += [("", what_is_left(model, moves))] if moves else []
    return Plan(
        steps=tuple(steps),
        refusals=refusals,
        reasons={(task.request.id, task.host.name): task.request.summary for task in tasks if task in served},
        notes=tuple(dict.fromkeys(notes)),
        afterwards=tuple(dict.fromkeys(afterwards)),
        override_notes=tuple(dict.fromkeys(advice.notes)),
        override_files=advice.files,
    )


def _changes(model: Model, tasks: list[Task], options: Options, restart: bool) -> tuple[Drafts, Leaves, list[Effect]]:
    drafts = Drafts()
    leaves = Leaves(model, drafts, options.ca_key)
    _draft(tasks, drafts, leaves)
    return drafts, leaves, _effects(model, drafts, tasks, options, restart)


def _check_harm(
    model: Model, tasks: list[Task], options: Options, restart: bool, drafts: Drafts, effects: list[Effect]
) -> Projection:
    def project(some: list[Task]) -> Projection:
        fewer_drafts, _unused, fewer_effects = _changes(model, some, options, restart)
        return Projection(model, fewer_drafts, fewer_effects, options)

    check_files_are_judged(effects)
    projection = Projection(model, drafts, effects, options)
    check_nothing_is_added(projection, tasks, options, project)
    check_no_fault_is_changed(projection, tasks, options, project)
    check_own_ca_stays_trusted(effects)
    check_services_come_back(projection, effects)
    return projection


def _breaks_on_purpose(model: Model, tasks: Sequence[Task], drafts: Drafts) -> bool:
    """Whether bad certificates are written after the restarts, which need the good ones.

    Not if the CA goes back too.
    """
    trusts = (trust for service in model.services for trust in service.trusts.values())
    changes_trust = any((draft := drafts.find(trust.host, trust.file)) and draft.changes_content for trust in trusts)
    return any(task.request.may_break for task in tasks) and not changes_trust


def _draft(tasks: Sequence[Task], drafts: Drafts, leaves: Leaves) -> None:
    for task in tasks:
        try:
            for remedy in task.remedies:
                if isinstance(remedy, CopyKey):
                    leaves.copy_key(task, remedy)
                elif isinstance(remedy, ExtendCa):
                    draft_extension(drafts, leaves, task, remedy)
                else:
                    draft_remedy(drafts, task, remedy)
        except RaftmendError as error:
            raise Refused(str(error), [task]) from None
    leaves.reissue([(task, remedy) for task in tasks for remedy in task.remedies if isinstance(remedy, Reissue)])


def _kubeadm_steps(tasks: Sequence[Task]) -> Iterator[tuple[tuple[Task, str], Step]]:
    wishes = [(task, wish) for task in tasks for wish in task.remedies if isinstance(wish, RunKubeadm)]
    for task, remedy in wishes:
        if not task.host.changeable:
            raise Refused(f"{task.host.name} {OUTSIDE_LIMIT}", [task])
        reasons = (task.request.id,)
        instruction = remedy.instruction._replace(findings=reasons, critical=reasons if task.request.critical else ())
        yield (task, remedy.title), Step(task.host.name, remedy.title, (instruction,), reasons)


def _effects(model: Model, drafts: Drafts, tasks: Sequence[Task], options: Options, restart: bool) -> list[Effect]:
    effects = []
    for service in model.services:
        try:
            effect = effect_on(model, service, drafts, tasks, accepts_pending=PENDING in options.allow or not restart)
        except RaftmendError as error:
            editors = (task for draft in drafts.on(service.host) for task in draft.tasks)
            raise Refused(f"The new files would not be readable: {error}", editors) from None
        if effect is None:
            continue
        if not is_repairable(service):
            raise effect.refuse(f"{service.installer} rewrites the files of {service}, so they are left to it.")
        if not restart:
            _hold_restart(effect)
        effects.append(effect)
    return effects + [effect for cluster in model.clusters for effect in _revivals(cluster, effects, restart)]


def _hold_restart(effect: Effect) -> None:
    service = effect.before
    if any(draft.is_named(service.manifest) for draft in effect.drafts):
        raise effect.refuse(f"kubelet restarts the pod as soon as {service.manifest} changes, so this needs a restart.")
    effect.restarts = False


def _revivals(cluster: Cluster, effects: list[Effect], restart: bool) -> Iterator[Effect]:
    """Restart a kube-apiserver that crashed with its etcd, so that it need not wait for its back-off."""
    mended = {effect.before: effect for effect in effects if effect.before in cluster.members}
    for apiserver in cluster.apiservers if mended and restart else ():
        own = [link.target for link in apiserver.links]
        lost_etcd = not cluster.has_quorum or (own and all(each in mended and each and not each.is_up for each in own))
        is_idle = apiserver.state is State.CRASHED and all(effect.before is not apiserver for effect in effects)
        can_start = apiserver.host.changeable and (apiserver.unit or apiserver.manifest) and is_repairable(apiserver)
        if lost_etcd and is_idle and can_start and not why_start_would_fail(apiserver, apiserver, None):
            first, *_others = mended.values()
            yield Effect(apiserver, apiserver, [], first.tasks, restarts=True)


def _clusters(model: Model) -> list[Cluster]:
    """kube-apiservers whose etcd is not in the inventory roll as a group of their own."""
    strays = [each for each in model.apiservers if not any(each in cluster.apiservers for cluster in model.clusters)]
    return [*model.clusters, Cluster([], apiservers=strays)]
