"""The snapshot that is to be restored: whose it is, how old, and what would be lost with it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone

from ...common.json_type import Json
from ...common.versions import find_version
from ...common.wording import counted, duration_text, listed
from ...model.cluster import Cluster
from ...model.host import Host
from ...model.restorations import history_of
from ...model.services import Member
from .lineup import entries_of, peer_urls


@dataclass(frozen=True)
class Snapshot:
    # None for a file of the controller's.
    host: Host | None
    path: str
    # As the host's `describe_snapshot` gives them.
    facts: Json

    @property
    def label(self) -> str:
        return f"{self.host.name}:{self.path}" if self.host else self.path

    @property
    def size(self) -> int:
        return int(self.facts["bytes"])

    @property
    def revision(self) -> int:
        return int(self.facts["revision"])

    @property
    def taken(self) -> float:
        """Without a manifest, only the file's date tells."""
        return time_of(self.facts["manifest"]) if self.facts["manifest"] else float(self.facts["modified"])

    def is_of(self, cluster: Cluster) -> bool:
        return describes(self.facts["manifest"] or self.facts, cluster)

    @property
    def members_text(self) -> str:
        return listed(f"{each['name'] or each['id']} at {listed(each['peer_urls'])}" for each in self.facts["members"])


def time_of(manifest: Json) -> float:
    return datetime.strptime(manifest["time"], "%Y-%m-%dT%H:%M:%S%z").timestamp()


def known_ids(cluster: Cluster) -> list[str]:
    """The IDs that this cluster has, and has had before earlier restores."""
    present = (each for member in cluster.members for each in (member.status.cluster_id, member.storage.cluster_id))
    past = (progress for progress in history_of(cluster) if progress.has_moved_data)
    earlier = (each for progress in past for each in (*progress.restoration.supersedes, progress.cluster_id))
    return list(dict.fromkeys(filter(None, (*present, *earlier))))


def describes(origin: Json, cluster: Cluster) -> bool:
    """`origin` has the `members` of a snapshot, and perhaps a `cluster_id`. Names prove nothing: many are etcd1."""
    own = {word for entry in entries_of(cluster) for word in (entry.id, *entry.peer_urls)}
    own.update(word for member in cluster.members for word in (member.status.member_id or "", *peer_urls(member)))
    theirs = (word for member in origin["members"] for word in (member["id"], *member["peer_urls"]))
    return origin.get("cluster_id") in known_ids(cluster) or not own.isdisjoint(theirs)


def why_too_new(snapshot: Snapshot, releases: Iterable[tuple[int, int]]) -> str | None:
    made, oldest = find_version(snapshot.facts["version"]), min(releases, default=None)
    if not made or not oldest or made[:2] <= oldest:
        return None
    return (
        f"{snapshot.label} comes from etcd {made.major}.{made.minor}, and a member here has {oldest[0]}.{oldest[1]}, "
        "which would not start on it. Upgrade every member first."
    )


def revision_of(member: Member) -> int:
    return max(member.status.revision or 0, member.data.revision)


def loss_text(cluster: Cluster, label: str, taken: float, revision: int, now: datetime) -> str:
    then = datetime.fromtimestamp(taken, timezone.utc)
    start = f"{label} is {duration_text(now - then)} old ({then:%Y-%m-%d %H:%M} UTC), and is at revision {revision}."
    reached = max(map(revision_of, cluster.members))
    if reached <= 1:
        return f"{start} No member has any data to compare it with. Every write since that time is lost."
    lost = counted(_revisions_between(cluster, revision, reached), "revision")
    return f"{start} The cluster is at revision {reached}, so {lost} would be lost."


def _revisions_between(cluster: Cluster, low: int, high: int) -> int:
    """The bumps of earlier restores were no writes."""
    writes = 0
    for progress in reversed(history_of(cluster)):
        earlier = progress.restoration
        if progress.is_in_place and low < earlier.revision <= high:
            writes, high = writes + high - earlier.revision, earlier.snapshot_revision
    return writes + max(0, high - low)
