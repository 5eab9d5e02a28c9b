"""Make a host a member: give it an existing member's layout and certificates like that one's, and let it join."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.errors import RaftmendError
from ...common.wording import listed
from ...diagnosis.checks.apiserver.endpoints import Endpoints, usable_urls
from ...diagnosis.checks.config.addresses import ADDRESS_ABSENT
from ...diagnosis.checks.member.rebuilding import own_entry, why_no_join
from ...discovery.installers.known import INSTALLERS
from ...inventory.options import did_you_mean
from ...model.addresses import ADVERTISE, urls_of
from ...model.cluster import Cluster
from ...model.host import Host
from ...model.marks import unfinished_join
from ...model.services import Member
from ...plan.installer_overrides.membership import advise_on_members
from ...plan.membership import followers, installing
from ...plan.membership.credentials import missing_credentials, why_unsigned
from ...plan.membership.joining import Joiner, Joining, release_notes
from ...plan.membership.layout import Layout, lay_out
from ...plan.membership.obstacles import join_obstacles, why_no_addition
from ...plan.membership.roster import Roster
from ...plan.planner import make_plan
from ...plan.types import OUTSIDE_LIMIT, Plan, Request, Step, refused
from ..engine.types import Blockers, Operation, Phase, Situation

COMMAND = "add_member"
_LATER = "Then it gets its certificates and joins. Last, the other members and the kube-apiservers are told of it."
_KUBEADM_JOIN = (
    "The members are static pods, and no kubelet runs on {host}. Let kubeadm join it. On {other}, have it print "
    'the command for that: `kubeadm token create --print-join-command --certificate-key "$(kubeadm init phase '
    'upload-certs --upload-certs | tail -n 1)"` Then run the command that it prints on {host}.'
)


def _host(situation: Situation) -> Host:
    word, model = situation.options.member, situation.model
    if not word:
        raise RaftmendError("Name the inventory's host that is to become a member: -e raftmend_member=HOST")
    if host := model.host_named(word):
        return host
    why = next((gap.why for gap in model.gaps if word in gap.hosts), None)
    if why:
        raise RaftmendError(f"{word} could not be read, so nothing was changed: {why}")
    raise RaftmendError(f"The inventory has no host {word}, so nothing was changed.{did_you_mean(word, model.hosts)}")


def _clusters(situation: Situation) -> list[Cluster]:
    """Several only where they share their hosts, as the main cluster and that for events do."""
    host = _host(situation)
    hosts = {
        cluster: {each.host.name for each in cluster.members} - {host.name} for cluster in situation.model.clusters
    }
    found = [cluster for cluster in hosts if hosts[cluster]]
    if not found:
        raise RaftmendError(f"No member was found on any other host than {host.name}, so there is no cluster to join.")
    if any(hosts[cluster] != hosts[found[0]] for cluster in found):
        raise RaftmendError(
            f"The inventory has several clusters: {'; '.join(listed(sorted(hosts[each])) for each in found)}. "
            "Use an inventory, or a raftmend_etcd_group, with only the one to join."
        )
    return found


def _own(cluster: Cluster, host: Host) -> Member | None:
    return next((member for member in cluster.members if member.host is host), None)


def _members(situation: Situation) -> list[Member]:
    return [member for cluster in _clusters(situation) if (member := _own(cluster, _host(situation)))]


def _template(cluster: Cluster, host: Host) -> Member:
    """Always the same one, so that a run that is resumed makes the same files."""
    voters = [each for each in cluster.members if each.votes and each.host is not host and (each.unit or each.manifest)]
    if not voters:
        raise RaftmendError(f"No working member has a unit or a static pod that {host.name} could be given.")
    return min(voters, key=lambda member: member.host.name)


def _obstacles(situation: Situation) -> Blockers:
    """Those that no phase gets past. Each phase asks them, so that nothing is left half done for their sake."""
    host = _host(situation)
    return [(host.name, why) for cluster in _clusters(situation) for why in _why_not(situation, cluster, host)]


def _why_not(situation: Situation, cluster: Cluster, host: Host) -> Iterator[str]:
    member = _own(cluster, host)
    entry, mark = (own_entry(member), unfinished_join(member)) if member else (None, None)
    keepers = (INSTALLERS[each.installer] for each in cluster.members)
    if keeper := next((installer for installer in keepers if not installer.repairs), None):
        yield keeper.addition(host.name)
    elif not host.changeable:
        yield f"Nothing is changed, since {host.name} {OUTSIDE_LIMIT} Add that host to it."
    elif member and entry and mark and mark.old_id == entry.id and not member.votes:
        yield f"A rebuild of {host.name} has begun. To finish it, run repair with raftmend_allow={mark.reason}."
    elif member and entry and entry.name and not entry.is_learner and not member.votes and not mark:
        yield f"{host.name} is a member already, and is down. Run diagnose, which says how to mend or rebuild it."
    elif not entry:
        yield from why_no_addition(situation.model, cluster)
        pods = [each.host.name for each in cluster.members if each.manifest and each.votes]
        has_kubelet = any(each["program"] == "kubelet" for each in host.found["processes"])
        if pods and not (has_kubelet and host.found["pod_directories"]):
            yield _KUBEADM_JOIN.format(host=host.name, other=pods[0])


def _layouts(situation: Situation) -> list[Layout]:
    host = _host(situation)
    lacking = [cluster for cluster in _clusters(situation) if not _own(cluster, host)]
    return [lay_out(situation.model, _template(cluster, host), host, situation.run.id) for cluster in lacking]


def _survey(situation: Situation) -> list[Step]:
    layouts = [] if _obstacles(situation) or _host(situation).retired else _layouts(situation)
    return [step for layout in layouts for step in installing.survey_steps(layout)]


def _install(situation: Situation) -> Plan:
    host, outputs = _host(situation), situation.run.step_outputs.outputs
    if host.retired:
        marks = tuple(installing.joining_mark(name, COMMAND) for name in host.retired)
        step = Step(host.name, "take up the files of its former member", marks, (COMMAND,))
        return _refused_later(situation, _likenesses(situation)) or Plan((step,), notes=(_LATER,))
    layouts = _layouts(situation)
    reasons: list[str] = []
    for layout in layouts:
        existing = installing.survey_of(layout, outputs)["existing"]
        reasons += filter(None, [why_no_join(layout.member)])
        reasons += installing.why_unfit(layout, outputs, situation.options)
        reasons += why_unsigned(situation.model, layout.template, layout.member, existing)
    if reasons:
        return refused(COMMAND, [(host.name, why) for why in reasons])
    steps = [step for layout in layouts for step in installing.install_steps(layout, COMMAND)]
    return _refused_later(situation, [layout.member for layout in layouts]) or Plan(tuple(steps), notes=(_LATER,))


def _likenesses(situation: Situation) -> list[Member]:
    """A retired member's own files are not read, so these tell what its return would ask of the others."""
    try:
        return [layout.member for layout in _layouts(situation)]
    except RaftmendError:
        return []


def _refused_later(situation: Situation, members: Sequence[Member]) -> Plan | None:
    refusals = _followers(situation, members).refusals
    return (
        Plan(refusals=tuple(replace(each, why=f"{each.why} No member is added.") for each in refusals))
        if refusals
        else None
    )


def _credentials(situation: Situation) -> list[Request]:
    return [
        Request(COMMAND, "A new member needs its certificates.", remedies)
        for member in _members(situation)
        if not member.votes
        if (remedies := tuple(missing_credentials(situation.model, _template(member.cluster, member.host), member)))
    ]


def _new_address(situation: Situation) -> list[Request]:
    """The files of a former member may be from before its host got another address."""
    hosts = tuple(dict.fromkeys(member.host.name for member in _members(situation) if not member.stored))
    findings = (each for each in situation.diagnosis.findings if each.kind is ADDRESS_ABSENT and each.hosts == hosts)
    return [Request(COMMAND, each.summary, each.fix.remedies, allowed=True) for each in findings if each.fix.remedies]


def _certify(situation: Situation) -> Plan:
    plan = make_plan(situation.model, _new_address(situation) or _credentials(situation), situation.options)
    plan = replace(plan, is_partial=bool(_new_address(situation)))
    # That the member stays stopped, and what kubespray would make of its certificates, is no news.
    return replace(plan, notes=(), override_notes=(), override_files={})


def _joiners(situation: Situation) -> list[Joiner]:
    waiting = (member for member in _members(situation) if not member.votes or unfinished_join(member))
    return [Joiner(member, COMMAND, "It is to become a member.") for member in waiting]


def _join_obstacles(situation: Situation) -> Blockers:
    own = [each for joiner in _joiners(situation) for each in join_obstacles(situation.diagnosis, [joiner])]
    return _obstacles(situation) or own


def _join(situation: Situation) -> Plan:
    steps: list[Step] = []
    joiners = _joiners(situation)
    for joiner in joiners:
        joining = Joining([joiner], situation.run.id)
        steps += [*joining.leave(joiner), *joining.join(joiner)]
    unlisted = [joiner.member for joiner in joiners if not joiner.new_entry]
    return _refused_later(situation, unlisted) or Plan(tuple(steps), notes=release_notes(joiners[0]))


def _followers(situation: Situation, members: Sequence[Member]) -> Plan:
    """The members need not have joined yet. It then tells what would be refused."""
    requests, notes = [], []
    for member in members:
        urls = member.stored.peer_urls if member.stored else member.config.items(ADVERTISE["peer"])
        lists = member.cluster, Roster(member.cluster).initial_cluster(member.name, urls)
        requests.append(followers.list_request(COMMAND, *lists))
        notes += followers.list_notes(*lists)

    def rewrite(endpoints: Endpoints) -> list[str]:
        member = next((each for each in members if each.cluster is endpoints.cluster), None)
        if not member:
            return [*endpoints.links]
        advertised = [str(url) for url in urls_of(member.config, ADVERTISE["client"]) if not url.is_local]
        urls = usable_urls(member, endpoints.apiserver) if member.votes else advertised
        return followers.including(endpoints, member.cluster, member, urls)

    requests.append(followers.endpoint_request(COMMAND, situation.model, rewrite))
    plan = followers.plan_followers(situation.model, requests, situation.options)
    return replace(plan, notes=(*plan.notes, *notes))


def _tell_others(situation: Situation) -> Plan:
    members = _members(situation)
    advice = advise_on_members(situation.model, members[0].cluster)
    grouping = f"Put {members[0].host.name} into the other members' group of the inventory, if it is not there yet."
    return replace(
        _followers(situation, members),
        afterwards=((COMMAND, grouping),),
        override_notes=tuple(advice.notes),
        override_files=advice.files,
    )


def _is_installed(situation: Situation) -> bool:
    return len(_members(situation)) == len(_clusters(situation))


ADDITION = Operation(
    COMMAND,
    [
        Phase(
            "add.install",
            "give the host the layout of an existing member",
            _install,
            _is_installed,
            transient_blockers=_obstacles,
            reads=_survey,
            reversible=False,
        ),
        Phase(
            "add.certificates",
            "make its keys, and have the cluster's CA sign them",
            _certify,
            lambda situation: not (_obstacles(situation) or _new_address(situation) or _credentials(situation)),
            transient_blockers=_obstacles,
        ),
        Phase(
            "add.join",
            "let it join, and make it a voter",
            _join,
            lambda situation: not _joiners(situation),
            transient_blockers=_join_obstacles,
            reversible=False,
        ),
        Phase("add.endpoints", "tell the other members and the kube-apiservers", _tell_others, once_a_run=True),
    ],
    intent=("member",),
    excuses_former_hosts=True,
)
