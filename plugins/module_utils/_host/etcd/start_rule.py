"""When starting an etcd member would do harm.

The controller asks this as it plans and as it words its advice. The host asks again just before every start and
restart, with what it finds at that moment.
"""

from typing import List, NamedTuple, Optional, Sequence

from ..json_type import Json
from ..restore_states import IN_PLACE, TAKEN_BACK


class Candidate(NamedTuple):
    """The member, as it would start."""

    # Such as "etcd on node2".
    label: str
    # Where its WAL should be, and whether one is there. None where that cannot be told.
    data_path: str
    has_wal: Optional[bool]
    # Whose data it is. Ids are hex, and None is unknown.
    member_id: Optional[str] = None
    cluster_id: Optional[str] = None
    # The cluster that its peers belong to, and the member that their list has for this host.
    expected_cluster_id: Optional[str] = None
    expected_member_id: Optional[str] = None
    forces_new_cluster: bool = False
    # Its log says that the cluster has turned it away as a removed member.
    was_turned_away: bool = False
    # It runs, and follows a leader.
    is_up: bool = False
    # Which of its files is damaged, and how.
    damage: Optional[str] = None
    # It is started in order to join, with initial-cluster-state=existing.
    joins: bool = False
    # The clusters that a restore has replaced with its own. Their members have no say.
    supersedes: Sequence[str] = ()


class Peer(NamedTuple):
    """What is known of another member."""

    name: str
    is_running: bool
    member_id: Optional[str] = None
    cluster_id: Optional[str] = None
    has_leader: bool = False
    # The ids in the member list that it stores.
    listed_ids: Sequence[str] = ()
    # Those of them under which no etcd has run.
    unstarted_ids: Sequence[str] = ()


def restores_behind(records: Sequence[Json], cluster_id: Optional[str]) -> List[Json]:
    """The records of the restore that has made this cluster, unless a rollback has undone it on any host."""
    undone = {record["id"] for record in records if record["state"] in TAKEN_BACK}
    in_force = (each for each in records if each["state"] in IN_PLACE and each["id"] not in undone)
    return [record for record in in_force if record["cluster_id"] == cluster_id]


def superseded_by(records: Sequence[Json], cluster_id: Optional[str]) -> List[str]:
    """The clusters that this one has replaced. A rollback turns a restore around."""
    replaced = [old for record in restores_behind(records, cluster_id) for old in record["supersedes"]]
    undone = (record for record in records if record["state"] in TAKEN_BACK)
    return replaced + [record["cluster_id"] for record in undone if cluster_id in record["supersedes"]]


def start_blocker(candidate: Candidate, peers: Sequence[Peer]) -> Optional[str]:
    """The reason and the way on, as sentences. None where the member may start."""
    for rule in (_forces_new_cluster, _lacks_wal, _is_superseded, _is_removed, _is_second_holder, _is_damaged):
        why = rule(candidate, peers)
        if why:
            return f"{candidate.label} must not start: {why}"
    return None


def rejoin_blocker(candidate: Candidate, peers: Sequence[Peer]) -> Optional[str]:
    """For a member that runs with no leader. Mending its files may give its cluster a quorum, as a start would."""
    why = _is_superseded(candidate, peers)
    return why and f"{candidate.label} is left as it is: {why}"


def _forces_new_cluster(candidate: Candidate, _peers: Sequence[Peer]) -> Optional[str]:
    if not candidate.forces_new_cluster:
        return None
    return "force-new-cluster is set, so it would drop every other member. Remove that setting first."


def _has_just_been_added(candidate: Candidate, peers: Sequence[Peer]) -> bool:
    """One that has run under its ID may have voted, and must not forget that."""
    witnesses = [peer for peer in _in_its_cluster(candidate, peers) if candidate.member_id in peer.listed_ids]
    return candidate.joins and bool(witnesses) and all(candidate.member_id in peer.unstarted_ids for peer in witnesses)


def _lacks_wal(candidate: Candidate, peers: Sequence[Peer]) -> Optional[str]:
    if candidate.has_wal or (candidate.has_wal is False and _has_just_been_added(candidate, peers)):
        return None
    found = "holds no WAL" if candidate.has_wal is False else "could not be looked at"
    return (
        f"{candidate.data_path} {found}, so it would begin with no data, under the same cluster ID. "
        "Is its volume mounted?"
    )


def _is_damaged(candidate: Candidate, _peers: Sequence[Peer]) -> Optional[str]:
    return candidate.damage and f"{candidate.damage}. Keep that data, and replace the member or restore a snapshot."


def _is_superseded(candidate: Candidate, peers: Sequence[Peer]) -> Optional[str]:
    own, expected = candidate.cluster_id, candidate.expected_cluster_id
    if own and expected and own != expected:
        return f"its data belongs to another cluster ({own}) than that of its peers ({expected})."
    own = own or expected
    # If the candidate's own cluster has a quorum, the different cluster is the stray one.
    if not own or any(peer.has_leader and peer.cluster_id == own for peer in peers):
        return None
    # A restored member may have no leader yet, or be down. A cluster that serves already is not brought back.
    others = [peer for peer in peers if peer.cluster_id not in (own, None, *candidate.supersedes)]
    other = next((peer for peer in others if peer.has_leader or not candidate.is_up), None)
    if other is None:
        return None
    return (
        f"{other.name} {'serves' if other.is_running else 'holds the data of'} another cluster ({other.cluster_id}), "
        f"perhaps a restored one, and this change could bring the old cluster ({own}) back beside it. "
        f"Find out which has the right data. If that is the old one, stop etcd on {other.name}, "
        "move its data directory aside, and run again."
    )


def _is_removed(candidate: Candidate, peers: Sequence[Peer]) -> Optional[str]:
    witnesses = [peer for peer in _in_its_cluster(candidate, peers) if peer.listed_ids]
    # A member without a leader may have missed the last changes of the list.
    current = [peer for peer in witnesses if peer.has_leader]
    if any(candidate.member_id in peer.listed_ids for peer in current):
        return None
    is_unlisted = (
        candidate.member_id and witnesses and all(candidate.member_id not in peer.listed_ids for peer in witnesses)
    )
    if current or is_unlisted or candidate.was_turned_away:
        return "it is not in the cluster's member list. It can come back only as a new member, with no data."
    return None


def _is_second_holder(candidate: Candidate, peers: Sequence[Peer]) -> Optional[str]:
    own, expected = candidate.member_id, candidate.expected_member_id
    if not own:
        return None
    if expected and own != expected:
        return (
            f"{candidate.data_path} holds the data of member {own}, and the member list has {expected} for this host."
        )
    for peer in _in_its_cluster(candidate, peers):
        if peer.member_id == own and peer.is_running:
            return f"{peer.name} already runs as member {own}. Stop whichever of the two holds the copy."
        if peer.member_id == own and not expected:
            return (
                f"{peer.name} holds the data of member {own} too, and nothing shows that this host is its home. "
                "Move the copy aside."
            )
    return None


def _in_its_cluster(candidate: Candidate, peers: Sequence[Peer]) -> Sequence[Peer]:
    own = candidate.cluster_id or candidate.expected_cluster_id
    return [peer for peer in peers if not own or peer.cluster_id in (own, None)]
