"""Put the restarts of one cluster in order, refusing those that it cannot afford."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence

from ....module_utils._host.protocol import (
    PeerUrlChange,
    RestartService,
    Target,
    UpdatePeerUrls,
    VerifyStart,
    WaitJoined,
)
from ..diagnosis.checks.member.members import incoming
from ..diagnosis.checks.member.start_rule import keeps_learners, why_peer_url_stays
from ..diagnosis.remedies import ExtendCa, Restart
from ..discovery.grouping import has_no_leader
from ..inventory.options import Options
from ..model.addresses import LISTEN
from ..model.cluster import Cluster
from ..model.services import ApiServer, Member, Service, State
from .effects import PENDING, Effect
from .history import ROLLBACK
from .moving import Moving, at_new_addresses
from .snapshot import snapshot_steps
from .targets import target
from .types import Diff, Step, Task, reasons_of
from .writing import Writer

Restarts = list[tuple[Member, Effect]]


class Rolling:
    def __init__(self, cluster: Cluster, effects: Sequence[Effect], writer: Writer, options: Options) -> None:
        self._cluster = cluster
        self._writer = writer
        self._options = options
        self._effects = [effect for effect in effects if effect.before in cluster.services]
        self._members = {effect.before: effect for effect in self._effects if isinstance(effect.before, Member)}
        self._moving = Moving(cluster, self._members, options)
        # Those that will be up once the steps so far have been carried out. The hosts ask again.
        self._up = {member for member in cluster.members if member.votes}
        self._unread = max(0, cluster.up - len(self._up))
        self._restarted: list[str] = []
        self._ungated = False
        self.apiserver_count = len(cluster.apiservers)

    def snapshot(self, rewriting: Iterable[Task] = ()) -> Iterator[Step]:
        """`rewriting` are tasks that rewrite a member's database, or start it, without a restart of ours."""
        rewritten = [task for task in rewriting if any(member.host is task.host for member in self._cluster.members)]
        changing = (each for each in self._effects if each.restarts or each.peer_urls or each.addresses)
        needing = [task for effect in changing for task in effect.tasks]
        if (needing or rewritten) and self._options.snapshot:
            yield from snapshot_steps(self._cluster, [*needing, *rewritten])

    def members(self) -> Iterator[Step]:
        cluster = self._cluster
        effects = [(member, self._members[member]) for member in cluster.members if member in self._members]
        restarting = [(member, effect) for member, effect in effects if effect.restarts]
        if self._moving.members:
            restarting = yield from self._follow_addresses(restarting)
        yield from self._rejoining()
        for member, effect in effects:
            if effect.peer_urls and not (member.is_up and effect.restarts):
                yield self._peer_urls(member, effect)
        if self._cannot_roll(restarting) or not (cluster.has_quorum or self._moving.members):
            yield from self._together(restarting)
            return
        for member, effect in sorted(restarting, key=lambda pair: _turn(pair[0])):
            if member.is_up or member in self._up:
                self._check_quorum(member, effect)
            yield self._restart(effect, self._availability(member))
            self._up.add(member)

    def _follow_addresses(self, restarting: Restarts) -> Generator[Step, None, Restarts]:
        """Returns the restarts that are left for when the member list is right."""
        moving = self._moving
        if moving.can_roll:
            yield moving.step([member for member in self._cluster.members if member.votes])
            return restarting
        group = moving.first_group()
        first = [
            (member, effect)
            for member, effect in restarting
            if member in group and (member in moving.members or member.state is not State.RUNNING)
        ]
        yield from self._together(first, moving.step(group))
        self._up.update(group)
        return [pair for pair in restarting if pair not in first]

    def apiservers(self, rolled: set[Service]) -> Iterator[Step]:
        """One that uses two clusters restarts once: `rolled` holds those that have their step, and gets ours."""
        running = {apiserver for apiserver in self._cluster.apiservers if apiserver.state is State.RUNNING}
        restarting = [effect for effect in self._effects if isinstance(effect.before, ApiServer) and effect.restarts]
        for effect in sorted(restarting, key=lambda effect: effect.before in running):
            if effect.before in rolled:
                continue
            rolled.add(effect.before)
            others = len(running - {effect.before})
            if self._serves(effect) and not others and not self._may_interrupt(effect):
                raise effect.refuse(
                    f"No other kube-apiserver is known to serve, so the one on {effect.before.host.name} "
                    "restarts only with raftmend_allow_downtime=true."
                )
            up = f"{others} of {len(self._cluster.apiservers)} kube-apiservers stay up"
            yield self._restart(
                effect, up if others else "the Kubernetes API is down, since no other kube-apiserver runs"
            )
            running |= {apiserver for apiserver in self._cluster.apiservers if apiserver is effect.before}

    def _cannot_roll(self, restarting: list[tuple[Member, Effect]]) -> bool:
        """Members that have loaded an expired CA keep their connections, and refuse whoever dials anew."""
        for member, effect in restarting if self._cluster.size > 1 else ():
            extended = [remedy for task in effect.tasks for remedy in task.remedies if isinstance(remedy, ExtendCa)]
            if any(remedy.trust.role == "peer" and remedy.authority.not_after < member.host.now for remedy in extended):
                if self._cluster.has_quorum and not self._options.allow_downtime:
                    raise effect.refuse(
                        "The members still use connections from before their CA expired, so one that restarts cannot "
                        "rejoin. They must restart together, which needs raftmend_allow_downtime=true."
                    )
                self._ungated = self._options.allow_downtime
                return True
        return False

    def _serves(self, effect: Effect) -> bool:
        apiserver = effect.before
        return apiserver.state is State.RUNNING and any(link.works for link in apiserver.links) and self._has_quorum()

    def _has_quorum(self) -> bool:
        """Whether a kube-apiserver may be served, also by members that were not read."""
        cluster = self._cluster
        return cluster.has_quorum or not cluster.members or (cluster.is_out_of_sight and not cluster.has_lost_quorum)

    def _rejoining(self) -> Iterator[Step]:
        """New certificates bring a running member back by themselves, within seconds."""
        mended = [member for member, effect in self._members.items() if not effect.restarts and not effect.peer_urls]
        for member in self._cluster.members if mended else ():
            effect = self._members.get(member)
            waits = member in mended or (effect is None and not self._cluster.has_quorum)
            if waits and member.state is State.RUNNING and not member.is_up and member.host.changeable:
                instruction = WaitJoined(target(member, member, self._cluster))
                yield Step(member.host.name, "wait for etcd to join its peers", (instruction,))
                self._up.add(member)

    def _others_up(self, member: Member) -> int:
        return sum(not (other.stored and other.stored.is_learner) for other in self._up - {member}) + self._unread

    def _availability(self, member: Member) -> str:
        return f"{self._others_up(member)} of {self._cluster.size} members stay up"

    def _check_quorum(self, member: Member, effect: Effect) -> None:
        cluster, others = self._cluster, self._others_up(member)
        if others >= cluster.quorum or (cluster.size == 1 and self._may_interrupt(effect)):
            return
        if cluster.size == 1:
            raise effect.refuse(f"{member} is the only member, and restarts only with raftmend_allow_downtime=true.")
        down = [peer.host.name for peer in cluster.members if peer not in self._up and peer is not member]
        if cluster.size == 2:
            cause = "Two members have none to spare: add a third."
        else:
            cause = f"Bring back {' and '.join(down) or 'the member that is missing'} first."
        raise effect.refuse(
            f"{member} must not be restarted: without it {others} of {cluster.size} members would be up, "
            f"and a quorum needs {cluster.quorum}. {cause}"
        )

    def _together(self, restarting: Restarts, *for_a_quorum: Step) -> Iterator[Step]:
        """No member answers until a quorum has formed, so none can be judged alone."""
        running = sum(member.state is State.RUNNING for member in self._cluster.members)
        unknown = self._cluster.size - len(self._cluster.members)
        for member, effect in restarting:
            self._check_nothing_is_guessed(member, effect)
            # Running members that cannot be asked may have a quorum, so their files are written only after the gate.
            if member.state is not State.RUNNING or running + unknown < self._cluster.quorum:
                yield from self._writer.ahead_of_start(effect)
        for effect in _in_order_without_quorum([effect for _unused, effect in restarting]):
            yield self._restart(effect, self._without_a_roll(), together=True)
        yield from for_a_quorum
        for member, effect in restarting:
            instruction = VerifyStart(
                at_new_addresses(target(member, effect.after, self._cluster), effect, self._effects)
            )
            yield Step(member.host.name, "wait for etcd to join a quorum", (instruction,))

    def _check_nothing_is_guessed(self, member: Member, effect: Effect) -> None:
        """One that is down, or says that it has no leader, is missed by no quorum. Any other may be."""
        if self._cluster.is_out_of_sight and member.state is State.RUNNING and not has_no_leader(member):
            raise effect.refuse(
                f"{member} is not restarted. It runs but does not answer, and most other members were not read. "
                "So the cluster may need it for its quorum. Run again with an inventory that reaches every member."
            )

    def _without_a_roll(self) -> str:
        cluster = self._cluster
        if cluster.has_quorum:
            return "the cluster is down"
        if cluster.is_out_of_sight:
            return "the other members were not read, and this step leaves them alone"
        is_certain = cluster.has_lost_quorum or cluster.running == cluster.leaderless
        return "there is no quorum to lose" if is_certain else "it is not known whether the cluster has a quorum"

    def _restart(self, effect: Effect, availability: str, together: bool = False) -> Step:
        service = effect.before
        changes, diffs = self._writer.with_restart(effect)
        was_up, peer_urls = self._serves(effect) and not self._may_interrupt(effect), None
        successors = tuple(self._restarted)
        if isinstance(service, Member):
            was_up = service.is_up and not together
            if effect.peer_urls and service.is_up:
                peer_urls, diff = _peer_change(service, effect)
                diffs.append(diff)
            self._restarted += [service.stored.id] if service.stored else []
        instruction = RestartService(
            self._target(effect),
            changes,
            peer_urls,
            was_up=was_up,
            together=together,
            downtime=self._may_interrupt(effect) and self._is_alone(effect),
            ungated=together and (self._ungated or bool(effect.addresses)),
            successors=successors,
        )
        verb = "restart" if service.state is State.RUNNING else "start"
        title = f"{verb} {service.unit or service.program}"
        title = f"change {', '.join(diff.name for diff in diffs)}, and {title}" if diffs else title
        return Step(service.host.name, title, (instruction,), reasons_of(effect.tasks), tuple(diffs), availability)

    def _target(self, effect: Effect) -> Target:
        broken = [
            member
            for member, planned in self._members.items()
            if planned.restarts and any(task.request.critical or task.request.may_break for task in planned.tasks)
        ]
        found = target(
            effect.before, effect.after, self._cluster, _may_drop_clients(effect, self._options), to_be_mended=broken
        )
        found = at_new_addresses(found, effect, self._effects)
        # A member that moves to another peer URL need not answer at the old one.
        return found._replace(peer_urls=()) if effect.peer_urls else found

    def _may_interrupt(self, effect: Effect) -> bool:
        wishes = (remedy for task in effect.tasks for remedy in task.remedies)
        return self._options.allow_downtime or Restart(effect.before, failing=True) in wishes

    def _is_alone(self, effect: Effect) -> bool:
        """Whether consent to downtime covers it: a cluster's only member, or the only kube-apiserver that runs."""
        if isinstance(effect.before, Member):
            return self._cluster.size == 1
        return not any(each.state is State.RUNNING for each in self._cluster.apiservers if each is not effect.before)

    def _peer_urls(self, member: Member, effect: Effect) -> Step:
        askable = [peer for peer in self._cluster.members if peer.is_up and peer.host.changeable]
        if not self._cluster.has_quorum:
            raise effect.refuse("The member list can be changed only while the cluster has a quorum.")
        if not member.host.changeable or not askable:
            raise effect.refuse("The member, and a working one to make the request, must both be within --limit.")
        through = member if member.is_up else askable[0]
        change, diff = _peer_change(member, effect)
        instruction = UpdatePeerUrls(through.access, change)
        if member.is_up and self._cluster.size > 1:
            self._check_quorum(member, effect)
            instruction = instruction._replace(gate=self._target(effect))
        title = f"update the peer URL of {member.host.name} in the member list"
        return Step(through.host.name, title, (instruction,), reasons_of(effect.tasks), (diff,))


def _turn(member: Member) -> tuple[bool, bool, bool]:
    """Those that are down or cut off come first, since no other's gate can count on them. The leader comes last."""
    return member.is_up, not is_cut_off(member), member.is_leader


def is_cut_off(member: Member) -> bool:
    """No peer reaches it at its URL in the member list. It may still be up, on the connections that it makes."""
    stored = member.stored.peer_urls if member.stored else ()
    tried = [link for link in incoming(member) if link.port == "peer" and link.is_remote and link.url in stored]
    return bool(tried) and not any(link.works for link in tried)


def _may_drop_clients(effect: Effect, options: Options) -> bool:
    """A rollback needs no name in raftmend_allow, so without one it may drop clients only with their listener."""
    named = [task.request for task in effect.tasks if task.request.allowed]
    is_bare_rollback = set(options.allow) <= {PENDING} and all(request.id == ROLLBACK for request in named)
    if isinstance(effect.before, Member) and is_bare_rollback:
        old, new = effect.before.live_config, effect.after.config
        return bool(named) and any(set(old.items(name)) - set(new.items(name)) for name in LISTEN.values())
    return bool(named)


def _in_order_without_quorum(effects: list[Effect]) -> list[Effect]:
    """The order is: one faulty member that runs, the stopped ones, the other faulty ones, the sound ones.

    A quorum may form halfway. From then on the gate lets a running member restart only when the others are back.
    """
    down = [effect for effect in effects if effect.before.state is not State.RUNNING]
    running = [effect for effect in effects if effect not in down]
    faulty = [effect for effect in running if any(task.request.critical for task in effect.tasks)]
    # One that no peer reaches would hold up the gate of every other.
    faulty.sort(key=lambda effect: _is_reached(effect.before))
    return [*faulty[:1], *down, *faulty[1:], *(effect for effect in running if effect not in faulty)]


def _is_reached(service: Service) -> bool:
    links = incoming(service) if isinstance(service, Member) else []
    return any(link.works for link in links if link.port == "peer" and link.is_remote)


def _peer_change(member: Member, effect: Effect) -> tuple[PeerUrlChange, Diff]:
    if member.stored is None:
        raise effect.refuse(f"{member} is not in the cluster's member list.")
    if why := why_peer_url_stays(member):
        raise effect.refuse(why)
    before, after = member.stored.peer_urls, effect.peer_urls or ()
    critical = reasons_of(task for task in effect.tasks if task.request.critical)
    change = PeerUrlChange(
        member.stored.id, before, after, keeps_learners(member.cluster), reasons_of(effect.tasks), critical
    )
    return change, Diff(f"the peer URL of member {member.stored.id}", "\n".join([*before, ""]), "\n".join([*after, ""]))
