"""What keeps a host from joining. All of it is known before the first change."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ...common.wording import listed
from ...diagnosis import capabilities
from ...diagnosis.checks.host.comeback import NOT_AT_BOOT
from ...diagnosis.checks.member.data_damage import DAMAGED
from ...diagnosis.checks.member.members import host_of
from ...diagnosis.checks.member.rebuilding import own_entry, why_no_join
from ...diagnosis.checks.storage.database import size_text
from ...diagnosis.findings import Diagnosis
from ...formats.etcd_config.catalog import INITIAL_CLUSTER
from ...model.cluster import Cluster, Model, StoredMember
from ...model.services import Member, State
from ..types import OUTSIDE_LIMIT
from .joining import Joiner, sound_voters

# Two files of the WAL, and as much again to stay free.
RESERVE = 192 << 20
_ENDED_BY_A_JOIN = (DAMAGED, INITIAL_CLUSTER, NOT_AT_BOOT)
NO_QUORUM = "The other members have no quorum, so the member list cannot be changed. Run diagnose."


def join_obstacles(diagnosis: Diagnosis, joiners: Sequence[Joiner]) -> Iterator[tuple[str, str]]:
    """For the joiners of one cluster. Each comes with its host."""
    cluster = joiners[0].member.cluster
    waiting = [joiner for joiner in joiners if not joiner.has_joined]
    for joiner in joiners:
        if not joiner.member.host.changeable:
            yield joiner.member.host.name, f"{joiner.member.host.name} {OUTSIDE_LIMIT}"
    for joiner in waiting:
        member = joiner.member
        reasons = [why_no_join(member), why_not_its_id(member, joiner.old_entry), *_why_no_start(diagnosis, member)]
        reasons += [] if joiner.keeps_data else [_why_no_place(member)]
        yield from ((member.host.name, why) for why in reasons if why)
    # An unstarted voter needs only its start.
    if changing := [joiner for joiner in waiting if not joiner.new_entry or joiner.new_entry.is_learner]:
        host, voters = changing[0].member.host.name, sound_voters(cluster, joiners)
        entries = [own_entry(joiner.member) for joiner in waiting]
        yield from ((host, why) for why in why_no_addition(diagnosis.model, cluster, besides=entries))
        if voters and any(joiner.old_entry for joiner in changing) and not any(each.host.changeable for each in voters):
            yield host, f"A working member must remove the old ID. Add {voters[0].host.name} to --limit."


def why_no_addition(model: Model, cluster: Cluster, besides: Collection[StoredMember | None] = ()) -> Iterator[str]:
    if not cluster.has_quorum or not cluster.stored:
        yield NO_QUORUM
        return
    for entry in cluster.stored:
        label = host_of(model, entry) or entry.name or entry.id
        if entry in besides:
            continue
        if entry.is_learner:
            yield f"{label} is a learner, and etcd allows only one. Finish its join, or remove it with remove_member."
        elif not is_up(cluster, entry):
            yield (
                f"The member on {label} is down, and none is added to a cluster that lacks one. "
                f"Mend it first, or remove it with remove_member and raftmend_member={entry.id}."
            )


def is_up(cluster: Cluster, entry: StoredMember) -> bool:
    """One on a host that was not read counts if a member reaches it. The hosts ask again before each change."""
    if holders := [member for member in cluster.members if member.stored == entry]:
        return any(member.votes for member in holders)
    return not _answering_ids(cluster, entry).isdisjoint((cluster.id, None))


def _answering_ids(cluster: Cluster, entry: StoredMember) -> set[str | None]:
    """The cluster IDs that the voters hear at its peer URLs. None stands for an answer without one."""
    links = (link for member in cluster.members if member.votes for link in member.links)
    return {link.cluster_id for link in links if link.works and link.url in entry.peer_urls}


def why_not_its_id(member: Member, entry: StoredMember | None) -> str | None:
    """A copy passes for the member itself where the host of that one was not read."""
    cluster = member.cluster
    if not entry or member.state is State.RUNNING or cluster.id not in _answering_ids(cluster, entry) - {None}:
        return None
    return (
        f"{member} does not run, and yet {listed(entry.peer_urls)} answers. "
        f"So member {entry.id} works on another host. Make that host reachable in the inventory, and run diagnose."
    )


def _why_no_place(member: Member) -> str | None:
    return why_misplaced(member) or why_too_full(member.cluster, member.storage.path, member.storage.free_bytes)


def why_misplaced(member: Member) -> str | None:
    if disk := member.data.unmounted:
        return (
            f"{disk.point} is not mounted, and its next mount would hide the new data. "
            f"Mount a disk there, or take it out of {disk.defined_in}."
        )
    if link := member.data.broken_link:
        return f"{link.path} is a symlink to {link.target}, which does not exist. Make that directory first."
    return None


def why_too_full(cluster: Cluster, directory: str | None, free_bytes: int | None) -> str | None:
    database = max((member.storage.db_bytes or 0 for member in cluster.members if member.votes), default=0)
    if free_bytes is None or free_bytes >= database + RESERVE:
        return None
    return (
        f"The disk of {directory} has {size_text(free_bytes)} free, and a new member needs "
        f"{size_text(database + RESERVE)} for the database and the WAL. Make room there first."
    )


def _why_no_start(diagnosis: Diagnosis, member: Member) -> Iterator[str]:
    """What other findings have against it."""
    needed = {capabilities.starts(member), capabilities.can_run(member)}
    for finding in diagnosis.findings:
        if needed & finding.breaks and finding.kind not in _ENDED_BY_A_JOIN and not finding.waived:
            yield f"{member} could not start. Mend {finding.id} on {listed(finding.hosts)} first: {finding.summary}"
