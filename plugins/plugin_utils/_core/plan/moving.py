"""The steps by which the member list follows hosts to their new addresses, and the marks that let a run resume."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from ....module_utils._host.protocol import FollowAddresses, MarkMember, MovingMember, Target, readdressed
from ..common.versions import Version
from ..common.wording import listed
from ..diagnosis.checks.member.members import is_learner
from ..diagnosis.checks.member.start_rule import keeps_learners
from ..diagnosis.remedies import Readdress
from ..discovery.grouping import silent_voters
from ..inventory.options import Options
from ..model.addresses import ADVERTISE, LISTEN, is_absent, urls_of
from ..model.cluster import Cluster, Model
from ..model.host import Host
from ..model.marks import MOVING, move_mark_name, unfinished_move
from ..model.services import Member, State
from .effects import Effect
from .targets import api_url, target
from .types import OUTSIDE_LIMIT, Diff, Refusal, Refused, Step, Task, reasons_of


def readdressings(tasks: Sequence[Task]) -> list[tuple[Task, Readdress]]:
    return [(task, remedy) for task in tasks for remedy in task.remedies if isinstance(remedy, Readdress)]


def check_moves_are_whole(tasks: Sequence[Task]) -> None:
    """The files of the other hosts must not follow a member that stays behind."""
    planned = {remedy.service for _unused, remedy in readdressings(tasks)}
    for task, remedy in readdressings(tasks):
        if not remedy.service.host.changeable:
            raise Refused(f"{task.host.name} {OUTSIDE_LIMIT}", [task])
    for request in dict.fromkeys(task.request for task in tasks):
        wanted = (each.service for each in request.remedies if isinstance(each, Readdress))
        if left := [service.host.name for service in wanted if service not in planned]:
            why = f"It waits until {listed(left)} can be changed too."
            raise Refused(why, [task for task in tasks if task.request is request])


def all_moves(model: Model, tasks: Sequence[Task]) -> dict[Host, Mapping[str, str]]:
    """Also those that an interrupted run has finished, since what they leave to the operator was never printed."""
    members = (remedy.service for _unused, remedy in readdressings(tasks) if isinstance(remedy.service, Member))
    noted = {name: each for mark in map(unfinished_move, members) if mark for name, each in mark.moves.items()}
    moves: dict[Host, Mapping[str, str]] = {}
    for host in (model.hosts[name] for name in noted if name in model.hosts):
        pairs = noted[host.name].items()
        if in_force := {old: new for old, new in pairs if is_absent(old, host) and new in host.addresses}:
            moves[host] = in_force
    return moves | {task.host: remedy.addresses for task, remedy in readdressings(tasks)}


def marking_steps(tasks: Sequence[Task], moves: Mapping[Host, Mapping[str, str]]) -> Iterator[Step]:
    """Once a member's own files have followed, nothing else tells what its old address was."""
    by_name = {host.name: dict(addresses) for host, addresses in moves.items()}
    for task, remedy in readdressings(tasks):
        if isinstance(remedy.service, Member):
            mark = {"state": MOVING, "reason": task.request.id, "addresses": dict(remedy.addresses), "moves": by_name}
            instruction = MarkMember(move_mark_name(remedy.service), mark)
            yield Step(task.host.name, "note its old and its new address", (instruction,), reasons_of([task]))


def unmarking_steps(tasks: Sequence[Task], refusals: Sequence[Refusal]) -> Iterator[Step]:
    unfinished = {refusal.id for refusal in refusals}
    for task, remedy in readdressings(tasks):
        if isinstance(remedy.service, Member) and remedy.is_last and task.request.id not in unfinished:
            instruction = MarkMember(move_mark_name(remedy.service), None)
            yield Step(task.host.name, "forget its old address", (instruction,), reasons_of([task]))


def at_new_addresses(found: Target, effect: Effect, effects: Sequence[Effect]) -> Target:
    """The start rule and the gates must ask the others where they are now."""
    moves = {each.before.host.name: each.addresses for each in effects if each.addresses}
    if not moves:
        return found
    neighbours = [
        each | {key: [readdressed(url, moves.get(each["name"], {})) for url in each[key]] for key in _URL_LISTS}
        for each in found.neighbours
    ]
    apiservers = (each for each in effects if each.before.program != "etcd" and each is not effect)
    urls = {api_url(each.before, local=False): api_url(each.after, local=False) for each in apiservers}
    found = found._replace(neighbours=neighbours, other_api_urls=[urls.get(url, url) for url in found.other_api_urls])
    return found._replace(is_moving=True, peer_urls=()) if effect.addresses else found


_URL_LISTS = ("client_urls", "peer_urls")


class Moving:
    """Of one cluster. `effects` are those on its members."""

    def __init__(self, cluster: Cluster, effects: dict[Member, Effect], options: Options) -> None:
        self._cluster, self._effects, self._options = cluster, effects, options
        self.members = {member: effect for member, effect in effects.items() if effect.addresses}
        self._tasks = list(dict.fromkeys(task for effect in self.members.values() for task in effect.tasks))

    @property
    def can_roll(self) -> bool:
        """No gate counts a member whose peer port is bound to an address that has gone, though it may still vote."""
        cluster = self._cluster
        deaf = sum(member.votes and _is_deaf(member) for member in self.members)
        return cluster.has_quorum and (not deaf or cluster.size == 1 or cluster.up - deaf >= cluster.quorum)

    def first_group(self) -> list[Member]:
        """Those that run once the first have been started together. They change the member list."""
        cluster, effects = self._cluster, self._effects
        running = [member for member in cluster.members if member.state is State.RUNNING]
        if any(member in self.members and effects[member].restarts for member in running):
            self._check_consent()
        down = [member for member, effect in effects.items() if effect.restarts and member not in running]
        unread = max(0, cluster.size - sum(map(_is_voter, cluster.members)) - len(silent_voters(cluster)))
        needed = cluster.quorum - unread
        if sum(map(_is_voter, [*running, *down])) < needed:
            raise Refused(self._why_too_few([*running, *down]), self._tasks)
        groups = ([*running, *some] for size in range(len(down), -1, -1) for some in combinations(down, size))
        for group in groups:
            if sum(map(_is_voter, group)) >= needed and (len(group) + unread <= 2 or not self._mix_up(group)):
                return group
        raise Refused(
            "These hosts have taken each other's addresses. Before 3.4.32 and 3.5.14, etcd acts on a message that is "
            "meant for another member, and that could lose writes. "
            + (
                f"Stop etcd on {listed(member.host.name for member in running if member in self.members)}, and run "
                "again with member.stopped in raftmend_allow too."
                if set(running) & set(self.members)
                else "Install a later patch release, or give one of the hosts an address that no member has had."
            ),
            self._tasks,
        )

    def _check_consent(self) -> None:
        if not self._cluster.has_lost_quorum and not self._options.allow_downtime:
            raise Refused(
                "etcd still runs on the old address, and may still serve. No quorum can stay up while it restarts, "
                "so that needs raftmend_allow_downtime=true.",
                self._tasks,
            )

    def _why_too_few(self, group: Sequence[Member]) -> str:
        cluster = self._cluster
        why = f"The member list changes only with a quorum, and fewer than {cluster.quorum} members would run."
        if stopped := [each.host.name for each in cluster.members if each.state is State.STOPPED and each not in group]:
            return f"{why} To start etcd on {listed(stopped)}, add member.stopped to raftmend_allow."
        return f"{why} Bring the others back first. If their hosts have moved too, correct them in the inventory."

    def _mix_up(self, group: Sequence[Member]) -> bool:
        """Whether a vote for one of them could be counted by another. Of two, each can only get its own messages."""
        if all(_checks_addressee(member.version) for member in group):
            return False
        outdated = (
            (member, old)
            for member, effect in self.members.items()
            for old in effect.addresses
            if member in group and (not member.stored or _new_urls(member, effect) != member.stored.peer_urls)
        )
        return any(old in other.host.addresses for member, old in outdated for other in group if other is not member)

    def step(self, group: Sequence[Member]) -> Step:
        """`group` are the members that run by then."""
        askable = [member for member in group if member.host.changeable and _is_voter(member)]
        if not askable:
            raise Refused("A working member must be within --limit, to change the member list.", self._tasks)
        has_restarted = not self.can_roll
        # Peers accept a host only from an address that its certificate has, and a moved one has just got that.
        through = max(askable, key=lambda member: (member in self.members) == has_restarted)
        after = self._effects[through].after if has_restarted and through in self._effects else through
        spare = [member for member in group if has_restarted and _is_voter(member) and member is not through]
        members = [self._entry(member, member in group, member in spare) for member in self.members]
        critical = reasons_of(task for task in self._tasks if task.request.critical)
        instruction = FollowAddresses(
            target(through, after, self._cluster),
            members,
            keeps_learners(self._cluster),
            reasons_of(self._tasks),
            critical,
        )
        title = f"put the new {'addresses' if members[1:] else 'address'} into the member list"
        title = f"relay the members' messages to each other, and {title}" if has_restarted and members[1:] else title
        diffs = tuple(_diff(member, effect) for member, effect in self.members.items())
        return Step(through.host.name, title, (instruction,), reasons_of(self._tasks), diffs)

    def _entry(self, member: Member, runs: bool, is_askable: bool) -> MovingMember:
        effect = self.members[member]
        member_id = member.stored.id if member.stored else member.status.member_id
        if not member_id or not self._cluster.id or (self._cluster.stored and not member.stored):
            raise Refused(f"{member} cannot be found in the cluster's member list.", self._tasks)
        urls = [*_new_urls(member, effect), *map(str, urls_of(effect.after.config, LISTEN["peer"]))]
        client_urls = target(member, effect.after, self._cluster).after.access["client_urls"] if is_askable else []
        return MovingMember(
            member_id, member.host.name, effect.addresses, urls[0] if runs and urls else "", client_urls
        )


def _is_voter(member: Member) -> bool:
    return bool(member.stored or not member.cluster.stored) and not (is_learner(member) or member.is_clone)


def _is_deaf(member: Member) -> bool:
    return all(is_absent(url.host, member.host) for url in urls_of(member.live_config, LISTEN["peer"]))


def _checks_addressee(version: Version | None) -> bool:
    return bool(version and (version >= Version(3, 5, 14) or Version(3, 4, 32) <= version < Version(3, 5)))


def _old_urls(member: Member) -> tuple[str, ...]:
    """Where no member runs, its settings are all that tell what the member list has."""
    stated = urls_of(member.config, ADVERTISE["peer"]) if member.config.origin(ADVERTISE["peer"]) else []
    return member.stored.peer_urls if member.stored else tuple(map(str, stated))


def _new_urls(member: Member, effect: Effect) -> tuple[str, ...]:
    return tuple(readdressed(url, effect.addresses) for url in _old_urls(member))


def _diff(member: Member, effect: Effect) -> Diff:
    before, after = ("".join(f"{url}\n" for url in urls) for urls in (_old_urls(member), _new_urls(member, effect)))
    return Diff(f"the peer URL of {member.host.name}", before, after)
