"""Add, promote and remove a member. Each request is judged by the member list afterwards, and not by its answer."""

import re
import time
from typing import Callable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..errors import StepFailed
from ..etcd.client import RequestFailed
from ..etcd.maintenance import Maintenance
from ..etcd.rpc import Caller, Request
from ..etcd.status import MemberStatus
from ..json_type import Json
from ..protocol import AddMember, MarkMember, PromoteLearner, RemoveMember, Target
from . import gates, marks
from .context import Context
from .members import ClusterClient

# etcd refuses every change for some seconds after a peer has connected, and a promotion until the learner is in sync.
_PASSING = re.compile("unhealthy cluster|in sync with leader|timed out|leader changed|no leader|deadline exceeded")
_IsMade = Callable[[List[Json]], bool]
# Takes our member's status, and the ids of the voters that have proven that they work.
_Blocker = Callable[[MemberStatus, Set[str]], Optional[str]]


class _Change(NamedTuple):
    # Such as "remove member 8e9e05c52164694d".
    title: str
    path: str
    body: Json
    # The same, as gRPC takes it.
    message: Request
    is_made: _IsMade
    blocker: _Blocker


def add(context: Context, instruction: AddMember) -> List[Json]:
    """Returns the member list with the new entry."""
    urls, is_learner = sorted(instruction.peer_urls), instruction.is_learner
    planned = {member["id"] for member in instruction.through.stored_members}

    def is_made(members: List[Json]) -> bool:
        return any(sorted(member["peer_urls"]) == urls and member["id"] not in planned for member in members)

    def blocker(own: MemberStatus, working: Set[str]) -> Optional[str]:
        if any(set(member["peer_urls"]) & set(urls) for member in own.members):
            return "another member has that peer URL"
        if is_learner and not _has_learners(context, instruction.through):
            return "this etcd has no learners, or does not tell its release, and would add a voter"
        if not is_learner and len(_voters(own)) == 1:
            return "the cluster would have no quorum until the new member runs"
        return _degraded(own, working)

    message: Request = {1: [url.encode() for url in urls], 2: int(is_learner)}
    body = {"peerURLs": urls, "isLearner": is_learner}
    change = _Change("add " + ",".join(urls), "add", body, message, is_made, blocker)
    return _make(context, instruction.through, change)


def promote(context: Context, instruction: PromoteLearner) -> None:
    member_id = instruction.member_id

    def is_made(members: List[Json]) -> bool:
        return any(member["id"] == member_id and not member["is_learner"] for member in members)

    def blocker(own: MemberStatus, working: Set[str]) -> Optional[str]:
        # etcd may promote a learner that has never run, or that has just died.
        learner = next((member for member in own.members if member["id"] == member_id and member["name"]), None)
        if learner is None:
            return "it has never started"
        cluster = ClusterClient(context, instruction.through.before.access)
        status = MemberStatus(cluster.etcd_client(learner).state(quietly=True))
        if not status.is_up or status.member_id != member_id:
            return "it does not answer on its client port, or follows no leader"
        return _degraded(own, working)

    _make(context, instruction.through, _by_id("promote", member_id, is_made, blocker))


def remove(context: Context, instruction: RemoveMember) -> None:
    member_id = instruction.member_id

    def is_made(members: List[Json]) -> bool:
        return all(member["id"] != member_id for member in members)

    def blocker(own: MemberStatus, working: Set[str]) -> Optional[str]:
        if instruction.is_stopped and member_id in working:
            return "it still works, on another host than the one on which etcd was stopped"
        if member_id in (own.member_id, own.leader_id):
            return "it is the leader, or the member that is asked; stop it first"
        if member_id in working and own.leader_id is None:
            return "it runs, and may be the leader; stop it first"
        staying = {member["id"] for member in _voters(own)} - {member_id}
        up = len(staying & working)
        return None if up > len(staying) // 2 else f"only {up} of the {len(staying)} voters that stay are up"

    _take_leadership_from(context, instruction)
    _make(context, instruction.through, _by_id("remove", member_id, is_made, blocker))


def _take_leadership_from(context: Context, instruction: RemoveMember) -> None:
    cluster = ClusterClient(context, instruction.through.before.access)
    own = cluster.own()
    entries = {member["id"]: member for member in own.members}
    leader, successor = entries.get(own.leader_id), entries.get(own.member_id)
    if leader and successor and leader["id"] == instruction.member_id != successor["id"]:
        moved = cluster.hand_over(successor, leader)
        context.notes.append("leadership " + ("moved to " + successor["name"] if moved else "could not be moved"))


def _by_id(verb: str, member_id: str, is_made: _IsMade, blocker: _Blocker) -> _Change:
    body = {"ID": str(int(member_id, 16))}
    return _Change(f"{verb} member {member_id}", verb, body, {1: int(member_id, 16)}, is_made, blocker)


def _make(context: Context, through: Target, change: _Change) -> List[Json]:
    """Returns the member list that shows the change."""
    cluster, deadline = ClusterClient(context, through.before.access), time.monotonic() + context.restart_timeout
    refusal: Optional[str] = None

    def once_made() -> Optional[List[Json]]:
        try:
            return _made_or_may_be(cluster, through, change)
        except StepFailed as why:
            if refusal is None:
                raise StepFailed(f"etcd is not asked to {change.title}, since {why}.") from None
            raise StepFailed(f"etcd was asked to {change.title}, and may have done so. Now {why}.") from None

    while True:
        members = gates.retry_until(once_made)
        if members is not None:
            return members
        if refusal is None:
            context.announce({"membership": change.title})
        elif time.monotonic() > deadline or (refusal and not _PASSING.search(refusal)):
            raise StepFailed(f"etcd did not {change.title}: {refusal or 'its member list is as before'}")
        else:
            time.sleep(0.5)
        context.changed = True
        refusal = _request(context, cluster, change)


def _made_or_may_be(cluster: ClusterClient, through: Target, change: _Change) -> Optional[List[Json]]:
    """The list if it shows the change, and None where that may be asked for now. Otherwise it raises why."""
    own = cluster.own()
    if own.proven_revision is None or not own.members or through.cluster_id != own.cluster_id:
        why: Optional[str] = "the member that is asked has not shown that it is part of the cluster's quorum"
    elif change.is_made(own.members):
        return own.members
    elif _outline(own.members) != _outline(through.stored_members):
        why = "the member list has changed since it was read"
    else:
        others = [member for member in _voters(own) if member["id"] != own.member_id]
        working = {key for key, health in cluster.health_of(others, through).items() if not health.fault}
        why = change.blocker(own, {*working, str(own.member_id)})
    if why:
        raise StepFailed(why)
    return None


def _request(context: Context, cluster: ClusterClient, change: _Change) -> str:
    """Returns etcd's refusal, if any. The gateway may be off, and a host that joins may have no etcdctl."""
    etcd_client = cluster.etcd_client()
    try:
        etcd_client.call("/cluster/member/" + change.path, change.body, timeout=10)
        return ""
    except RequestFailed as error:
        if _PASSING.search(str(error)):
            return str(error)
    try:
        caller = Caller(etcd_client.access, context.login, context.timeout)
        caller.call("Cluster/Member" + change.path.capitalize(), change.message, 10)
    except RequestFailed as error:
        return str(error)
    return ""


def _has_learners(context: Context, through: Target) -> bool:
    """3.3 ignores the wish for a learner."""
    try:
        version = Maintenance(dict(through.before.access), context.login, context.timeout).status().version
    except RequestFailed:
        return False
    return [int(part) for part in re.findall(r"\d+", version)[:2]] >= [3, 4]


def _degraded(own: MemberStatus, working: Set[str]) -> Optional[str]:
    down = [member["name"] or member["id"] for member in _voters(own) if member["id"] not in working]
    return f"{down[0]} has not shown that it works" if down else None


def _voters(own: MemberStatus) -> List[Json]:
    return [member for member in own.members if not member["is_learner"]]


def _outline(members: Sequence[Json]) -> Set[Tuple[str, bool, Tuple[str, ...]]]:
    """Without the names and client URLs, which a member adds by itself as it starts."""
    return {(member["id"], member["is_learner"], tuple(sorted(member["peer_urls"]))) for member in members}


def mark(context: Context, instruction: MarkMember) -> None:
    noted = marks.read()
    if noted.pop(instruction.name, None) == instruction.mark:
        return
    if instruction.mark:
        noted[instruction.name] = instruction.mark
    marks.write(noted)
    context.changed = True
