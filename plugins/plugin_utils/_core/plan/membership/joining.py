"""The steps that make a host's etcd a voter, from wherever its join has got to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from .....module_utils._host.protocol import (
    CompareHashes,
    Instruction,
    JoinCluster,
    MarkMember,
    MoveDataAside,
)
from ...diagnosis.checks.member.rebuilding import can_be_dialled, has_learners, own_entry
from ...formats.etcd_config.resolve import DISCOVERY
from ...formats.etcd_config.urls import parse_initial_cluster
from ...model.addresses import ADVERTISE
from ...model.cluster import Cluster, StoredMember
from ...model.data_verdict import verdict_on
from ...model.marks import JOINING, Mark, mark_name
from ...model.services import Member, Service, State
from ..types import Step
from .roster import Roster, parked_manifest, place, stopping
from .starting import Edited, edited


@dataclass(frozen=True)
class Joiner:
    member: Member
    # A finding's id, or a playbook's name.
    reason: str
    summary: str
    # The ID that it must give up.
    old_id: str | None = None

    @property
    def old_entry(self) -> StoredMember | None:
        entry = own_entry(self.member)
        is_lost = entry and entry.name and entry.is_learner and not verdict_on(self.member).is_usable
        return entry if entry and (entry.id == self.old_id or is_lost) else None

    @property
    def new_entry(self) -> StoredMember | None:
        return None if self.old_entry else own_entry(self.member)

    @property
    def keeps_data(self) -> bool:
        """What its directory holds is that of its new entry."""
        member, entry = self.member, self.new_entry
        if not entry or member.is_stray or member.is_clone:
            return False
        return bool(entry.name) or (member.storage.member_id == entry.id and verdict_on(member).is_usable)

    @property
    def keeps_running(self) -> bool:
        return self.keeps_data and self.member.state is State.RUNNING

    @property
    def has_joined(self) -> bool:
        return self.keeps_running and self.member.votes

    @property
    def peer_urls(self) -> tuple[str, ...]:
        return self.new_entry.peer_urls if self.new_entry else self.member.config.items(ADVERTISE["peer"])

    @property
    def mark(self) -> MarkMember:
        mark = Mark(JOINING, self.reason, self.old_entry.id if self.old_entry else None)
        return MarkMember(mark_name(self.member.unit, self.member.pod), asdict(mark))

    @property
    def unmark(self) -> MarkMember:
        """The last instruction of its join."""
        return self.mark._replace(mark=None)


def sound_voters(cluster: Cluster, joiners: Sequence[Joiner]) -> list[Member]:
    """The leader comes first, since its member list is never behind."""
    suspects = {joiner.member for joiner in joiners if not joiner.has_joined}
    voters = (member for member in cluster.members if member.votes and member.stored and member not in suspects)
    return sorted(voters, key=lambda member: not member.is_leader)


def settings_to_join(member: Service, everyone: str) -> dict[str, str | None]:
    """Those that differ from what it has."""
    config = member.config
    settings: dict[str, str | None] = {name: None for name in DISCOVERY if config.text(name)}
    if parse_initial_cluster(config.text("initial-cluster")) != parse_initial_cluster(everyone):
        settings["initial-cluster"] = everyone
    if config.text("initial-cluster-state") != "existing":
        settings["initial-cluster-state"] = "existing"
    if config.enabled("force-new-cluster"):
        settings["force-new-cluster"] = None
    return settings


def release_notes(joiner: Joiner) -> tuple[str, ...]:
    versions = [member.version for member in joiner.member.cluster.members if member.version]
    if joiner.has_joined or not any((3, 5, 1) <= version < (3, 5, 20) for version in versions):
        return ()
    return (
        "etcd 3.5.1 to 3.5.19 leaves a promoted member marked as a learner in its database, which can stop etcd 3.6. "
        "Before you upgrade to 3.6, run 3.5.32 or later on every member.",
    )


class Joining:
    """For one cluster. `roster` follows the member list from step to step."""

    def __init__(self, joiners: Sequence[Joiner], run_id: str) -> None:
        self.cluster = joiners[0].member.cluster
        self.roster = Roster(self.cluster)
        self._voters = sound_voters(self.cluster, joiners)
        self._run_id = run_id

    def leave(self, joiner: Joiner) -> Iterator[Step]:
        """Stop it, and give up its old ID."""
        member, reasons = joiner.member, (joiner.reason,)
        if joiner.keeps_running:
            return
        successors = [voter.stored.id for voter in self._voters if voter.stored]
        instructions = (joiner.mark, stopping(member, successors))
        title = f"stop {member.unit or 'etcd'}, and keep it stopped"
        yield Step(member.host.name, title, instructions, reasons, availability=self.roster.availability(member))
        if entry := joiner.old_entry:
            yield self.roster.remove(entry, self._voters, reasons, is_stopped=True)

    def join(self, joiner: Joiner) -> Iterator[Step]:
        member, reasons = joiner.member, (joiner.reason,)
        after = member
        if not joiner.has_joined:
            step, after = self._joining(joiner)
            yield step
        instructions = (CompareHashes(after.access), joiner.unmark)
        yield Step(member.host.name, "compare its hash with those of the others", instructions, reasons)

    def _joining(self, joiner: Joiner) -> tuple[Step, Member]:
        member, entry = joiner.member, joiner.new_entry
        settings = settings_to_join(member, self.roster.initial_cluster(member.name, joiner.peer_urls))
        edits = Edited(member) if joiner.keeps_running else edited(member, settings, joiner.reason, self._run_id)
        found = place(member, edits.after)
        voter = next(filter(can_be_dialled, self._voters), None)
        is_learner = entry.is_learner if entry else has_learners(self.cluster)
        instructions: list[Instruction] = [joiner.mark]
        if moves := not joiner.keeps_data and bool(
            member.storage.has_wal is not False or member.storage.db_bytes is not None
        ):
            instructions.append(MoveDataAside(found, may_be_missing=True))
        instructions.append(
            JoinCluster(
                found._replace(after=found.after._replace(joins=True), stored_members=self.roster.as_json),
                joiner.peer_urls,
                is_learner,
                voter=asdict(voter.stored) if voter and voter.stored else {"client_urls": [], "peer_urls": []},
                changes=edits.changes,
                parked=parked_manifest(member, self._run_id),
                user=member.launch.user,
                database_bytes=max((each.storage.db_bytes or 0 for each in self._voters), default=0),
            )
        )
        parts = (
            ("move its data aside", moves),
            ("add it as a learner" if is_learner else "add it", not entry),
            ("start it", not joiner.keeps_running),
            ("wait until it has caught up", True),
            ("promote it", is_learner),
        )
        title = ", ".join(text for text, is_due in parts if is_due)
        self.roster.add(member.name, joiner.peer_urls)
        return Step(member.host.name, title, tuple(instructions), (joiner.reason,), edits.diffs), edits.after
