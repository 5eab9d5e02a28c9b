"""The start rule, asked with what the evidence says. Plans and printed advice both go through it."""

from __future__ import annotations

from ......module_utils._host.etcd.start_rule import Candidate, Peer, rejoin_blocker, start_blocker
from ....common.versions import Version, find_version
from ....formats.launch.paths import host_path
from ....model.cluster import Cluster
from ....model.data_verdict import damage_to
from ....model.links import Link
from ....model.services import Member, Service, State

_REMOVED = "has been permanently removed from the cluster"


def data_dir(member: Service) -> str | None:
    return host_path(member.launch, member.config.text("data-dir"))


def why_not_start(before: Service, after: Service) -> str | None:
    """`after` is the service with the files that it would start on."""
    return start_blocker(_candidate(before, after), _peers(before)) if isinstance(before, Member) else None


def why_not_rejoin(service: Service) -> str | None:
    """Why the files of a member that runs with no leader must not be mended."""
    if not isinstance(service, Member) or service.state is not State.RUNNING or service.is_up:
        return None
    return rejoin_blocker(_candidate(service, service), _peers(service))


def _candidate(before: Member, after: Service) -> Candidate:
    # Where the plan moves a directory, only the host can look into the new one; it does so before the start.
    stays = data_dir(before) == data_dir(after) and before.config.text("wal-dir") == after.config.text("wal-dir")
    listed_id = before.stored.id if before.stored else None
    damage = damage_to(before) if stays else None
    return Candidate(
        label=str(before),
        data_path=before.storage.path or "Its data directory",
        has_wal=before.storage.has_wal if stays else True,
        member_id=(_member_id(before) if stays else None) or listed_id,
        cluster_id=(before.storage.cluster_id or before.status.cluster_id) if stays else None,
        expected_cluster_id=before.cluster.id,
        expected_member_id=listed_id,
        forces_new_cluster=after.config.enabled("force-new-cluster"),
        was_turned_away=not before.is_up and any(_REMOVED in line for line in before.log[-30:]),
        is_up=before.is_up,
        damage=f"{damage.file} {damage.how}" if damage else None,
        supersedes=tuple(before.cluster.supersedes),
    )


def _peers(member: Member) -> list[Peer]:
    unread = [Peer(link.url, True, cluster_id=link.cluster_id) for link in links_to_unread_peers(member)]
    return [*(_peer(other) for other in member.cluster.members if other is not member), *unread]


def links_to_unread_peers(member: Member) -> list[Link]:
    """Where no member list can be had, its own settings are all that tell where its peers are."""
    links = () if member.cluster.stored else member.links
    return [link for link in links if link.port == "peer" and link.target is None]


def _member_id(member: Member) -> str | None:
    return member.storage.member_id or member.status.member_id


def _peer(member: Member) -> Peer:
    return Peer(
        name=member.host.name,
        is_running=member.state is State.RUNNING,
        member_id=member.status.member_id,
        cluster_id=member.status.cluster_id or member.storage.cluster_id,
        has_leader=member.is_up,
        listed_ids=[entry.id for entry in member.status.members],
    )


def why_peer_url_stays(member: Member) -> str | None:
    """Why `member update` would do harm to this member's entry in the member list."""
    if member.is_clone:
        return f"The member list is not changed for {member}, since it holds a copy of another member's data."
    if member.stored and member.stored.is_learner and not keeps_learners(member.cluster):
        return (
            f"The peer URL of {member} must not be updated: it is a learner, and before etcd 3.5.31 and 3.6.12 "
            "that makes it a voter. Put its old URL back, or remove it and add it again as a learner."
        )
    return None


def keeps_learners(cluster: Cluster) -> bool:
    """Whether every member is known to leave a learner a learner when its peer URL is updated."""
    listed = [member for member in cluster.members if member.stored or not cluster.stored]
    # The program on the disk may have been replaced since the process started, and either may apply the update.
    versions = [member.version for member in listed]
    versions += [find_version(member.answers.get("version")) for member in listed if member.state is State.RUNNING]
    return len(listed) >= len(cluster.stored) and all(
        version and (version >= Version(3, 6, 12) or Version(3, 5, 31) <= version < Version(3, 6))
        for version in versions
    )
