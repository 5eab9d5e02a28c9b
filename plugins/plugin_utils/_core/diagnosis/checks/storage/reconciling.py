"""The advice that gives the members the same data again."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.steps import Step, numbered
from ....common.wording import listed
from ....model.cluster import Cluster, Model
from ....model.services import Member
from ...by_hand import joining
from ...by_hand.etcdctl import etcdctl, through_a_voter
from ...findings import Fix, advice, on_request
from ...remedies import Rebuild
from ..member.rebuilding import why_no_join
from ..member.recovering import has_playbooks, restore_step, snapshot_and_restore
from .comparison import members_with


def rebuilding(cluster: Cluster, odd: frozenset[str], majority: frozenset[str], alarmed: bool) -> Fix:
    wrong = members_with(cluster, odd)
    if len(wrong) < len(odd) or any(map(why_no_join, wrong)) or cluster.up < cluster.size:
        return advice(f"A restart does not help. {_replacing(cluster, odd, majority, alarmed)}")
    text = (
        f"A restart does not help. Rebuild {listed(member.host.name for member in wrong)} from the majority. "
        "The data that differs is moved aside, and kept."
    )
    return on_request(text + " Then the alarm is lifted." * alarmed, *map(Rebuild, wrong))


def _replacing(cluster: Cluster, odd: frozenset[str], majority: frozenset[str], alarmed: bool) -> str:
    """One member for each diagnosis, since each replacement changes the member list that the next one needs."""
    wrong = sorted(members_with(cluster, odd), key=lambda member: not member.is_leader)
    sound = [member for member in members_with(cluster, majority) if member.votes]
    if not wrong or not sound or (cluster.leader is None and len(odd) > 1):
        return "Add every member's host to the inventory, and run diagnose again for the steps that replace it."
    member, steps = wrong[0], [_saving(sound[0])]
    if cluster.up < cluster.size:
        return f"Bring the members back that are down, and run diagnose again. Until then, replace none. {steps[0]}"
    if member.is_leader:
        move = etcdctl(member, "move-leader", sound[0].status.member_id or "")
        steps.append(Step(member.host.name, "give up the lead, since a member that joins gets the leader's data", move))
    steps += joining.replace(member, member.stored)
    steps += disarming(cluster, besides=member) if alarmed and len(odd) == 1 else ()
    more = " Then run diagnose again for the next one." if len(odd) > 1 else ""
    return (
        f"Replace {member.host.name} with a new member.{more} "
        f'If etcd answers "unhealthy cluster", repeat that step after five seconds. {numbered(steps)}'
    )


def choosing(model: Model, cluster: Cluster) -> str:
    members = cluster.members
    saving = [_saving(member) for member in members if member.votes]
    if cluster.up < cluster.size or len(members) < cluster.size:
        return (
            "Keep every copy. Bring every member back and into the inventory, and run diagnose again, "
            f"since the others may settle it. {numbered(saving)}"
        )
    start = "Keep every copy. Read the keys that matter from each member, choose the right copy, and restore it on all."
    if not has_playbooks(cluster):
        return f"{start} Restore it as the product that runs etcd here describes. {numbered(saving)}"
    first = members[0]
    what = f"the one that you chose, such as that of {first.host.name}"
    restoring = restore_step(model, cluster, f"{first.host.name}:{_path_for(first)}", what)
    return f"{start} {numbered([*saving, restoring])}"


def restoring(model: Model, cluster: Cluster, majority: frozenset[str]) -> str:
    start = (
        "A restart does not help, and any member that is rebuilt or added would lack those keys too. "
        "Stop the clients' writes, take a snapshot of the majority's data, and restore it on every member."
    )
    source = members_with(cluster, majority)[0]
    if not has_playbooks(cluster):
        return f"{start} Restore it as the product that runs etcd here describes. {_saving(source)}"
    return f"{start} {snapshot_and_restore(model, source, _path_for(source))}"


def disarming(cluster: Cluster, besides: Member | None = None) -> Iterator[Step]:
    if cluster.has_quorum:
        yield through_a_voter(cluster, "lift the alarm", "alarm", "disarm", besides=besides)


def _path_for(member: Member) -> str:
    return f"/root/etcd-{member.status.member_id}.db"


def _saving(member: Member) -> Step:
    return Step(member.host.name, "take a snapshot", etcdctl(member, "snapshot", "save", _path_for(member)))
