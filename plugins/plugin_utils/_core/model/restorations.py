"""What the hosts have recorded of restores and recoveries, and how far each has come."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ....module_utils._host.etcd.start_rule import restores_behind, superseded_by
from ....module_utils._host.protocol import Restoration
from ....module_utils._host.restore_states import (
    DONE,
    IN_PLACE,
    SERVING,
    STOPPING,
    SWAPPED,
    SWAPPED_BACK,
    SWAPPING,
    TAKEN_BACK,
    UNDOING,
    UNTOUCHED,
)
from ..common.json_type import Json
from .addresses import ADVERTISE
from .cluster import Cluster
from .marks import mark_name
from .services import Member, State


def name_of(member: Member) -> str:
    return mark_name(member.unit, member.pod)


def records_of(member: Member) -> list[Json]:
    """The oldest first. docs/restore.md describes their fields."""
    return [record for record in member.host.found.get("restorations") or () if record["member"] == name_of(member)]


@dataclass(frozen=True)
class Progress:
    """One restore of one cluster, with the record of each member that was read and has one."""

    cluster: Cluster
    records: dict[Member, Json]

    @property
    def _any(self) -> Json:
        return next(iter(self.records.values()))

    @property
    def restoration(self) -> Restoration:
        return Restoration(**{name: value for name, value in self._any.items() if name in Restoration._fields})

    @property
    def cluster_id(self) -> str:
        """That of the restored cluster."""
        return str(self._any["cluster_id"])

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(run for record in self.records.values() for run in record["runs"]))

    @property
    def states(self) -> set[str]:
        return {record["state"] for record in self.records.values()}

    @property
    def age_seconds(self) -> float:
        return float(min(member.host.now.timestamp() - record["time"] for member, record in self.records.items()))

    @property
    def is_recent(self) -> bool:
        return self.age_seconds < 86400

    def is_complete(self, lost: Collection[str] = ()) -> bool:
        """Whether every member that it was planned for has a record, or is on one of these hosts."""
        return {*lost, *(member.host.name for member in self.records)} >= set(self.restoration.hosts)

    @property
    def has_served(self) -> bool:
        return not self.states.isdisjoint((SERVING, DONE))

    @property
    def has_moved_data(self) -> bool:
        return not self.states <= set(UNTOUCHED)

    @property
    def is_in_place(self) -> bool:
        """A host that died meanwhile, and was given up, may come back with its record at an earlier state."""
        return not self.is_being_undone and (self.has_served or self.states <= set(IN_PLACE))

    @property
    def is_being_undone(self) -> bool:
        return not self.states.isdisjoint((UNDOING, *TAKEN_BACK))

    def members_in(self, states: Iterable[str]) -> list[Member]:
        return [member for member, record in self.records.items() if record["state"] in states]


def history_of(cluster: Cluster) -> list[Progress]:
    """The oldest first."""
    found: dict[str, dict[Member, Json]] = {}
    for member in cluster.members:
        for record in records_of(member):
            found.setdefault(record["id"], {})[member] = record
    every = (Progress(cluster, records) for records in found.values())
    return sorted(every, key=lambda progress: -progress.age_seconds)


def latest_of(cluster: Cluster) -> Progress | None:
    return next(reversed(history_of(cluster)), None)


def interrupted_members(cluster: Cluster) -> list[Member]:
    """Those that the latest restore, or its rollback, has stopped and not started again."""
    progress = latest_of(cluster)
    if not progress or (progress.has_served and not progress.is_being_undone):
        return []
    return [
        member
        for member, record in progress.records.items()
        if record["state"] in (SWAPPING, UNDOING)
        or (member.state is State.STOPPED and record["state"] in (STOPPING, SWAPPED))
        or (member.state is State.STOPPED and record["state"] == SWAPPED_BACK and record.get("was_active"))
    ]


def superseded_ids(members: Sequence[Member]) -> set[str]:
    """The clusters that one of these members' clusters has replaced."""
    records = [record for member in members for record in records_of(member)]
    found = {old for member in members for old in superseded_by(records, member.status.cluster_id)}
    # Where every disk that was read was empty, the old cluster is known only by the hosts that were left out.
    for record in (each for member in members for each in restores_behind(records, member.status.cluster_id)):
        lost = {url for entry in record["left_out"] for url in entry["peer_urls"]}
        returned = (each for each in members if not lost.isdisjoint(each.config.items(ADVERTISE["peer"])))
        strangers = (each.status.cluster_id for each in returned if not records_of(each))
        found.update(each for each in strangers if each and each != record["cluster_id"])
    return found


def places_given_up(member: Member) -> set[str]:
    """Where a rollback has left restored data. That has a higher revision than the member's, and is not wanted."""
    return {to for record in records_of(member) for _from, to in record.get("moves_back", {}).get("out", ())}
