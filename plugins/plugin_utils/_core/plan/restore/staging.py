"""The steps that bring one snapshot to every member, and restore it beside the data that each has."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace

from .....module_utils._host.protocol import (
    PIECE_BYTES,
    AdvanceRestore,
    MakeRecipient,
    Pieces,
    Restoration,
    SendRestoreTool,
    SendSnapshot,
    StageRestore,
)
from ...model.restorations import Progress, history_of, latest_of, name_of
from ...model.services import Member
from ..certificates.signing import Output
from ..types import Relay, Step
from .lineup import Lineup, peer_urls
from .snapshots import Snapshot, known_ids, revision_of
from .surveys import Surveys, programs_of, setup_of

# What etcd's documentation advises. It covers the writes that nobody knows of, and those until the members stop.
_MARGIN = 1_000_000_000


@dataclass(frozen=True)
class Staging:
    lineup: Lineup
    snapshot: Snapshot
    surveys: Surveys
    seconds: int

    def restoration(self, unique: str, command: str, request: str, revisions: Iterable[int]) -> Restoration:
        """`unique` has never named a restore before. `revisions` are further ones that the cluster has reached."""
        lineup, snapshot = self.lineup, self.snapshot
        earlier = (each.restoration.revision for each in history_of(lineup.cluster) if each.has_moved_data)
        on_disk = (survey["revision"] for survey in self.surveys.of.values())
        highest = max(snapshot.revision, *map(revision_of, lineup.cluster.members), *on_disk, *earlier, *revisions)
        return Restoration(
            id=unique,
            command=command,
            request=request,
            source=snapshot.label,
            trailer=snapshot.facts["trailer"],
            taken=snapshot.taken,
            snapshot_revision=snapshot.revision,
            revision=highest + _MARGIN if self.surveys.can_bump else snapshot.revision,
            initial_cluster=lineup.initial_cluster,
            hosts=lineup.hosts,
            supersedes=known_ids(lineup.cluster),
            left_out=[asdict(entry) for entry in lineup.left_out],
            bare_hosts=lineup.bare_hosts,
        )

    def steps(self, restoration: Restoration) -> Iterator[Step]:
        if staged := self._staged_already(restoration):
            for member in self.lineup.members:
                going_on = AdvanceRestore(staged.restoration.id, name_of(member), None)
                yield Step(member.host.name, "go on with the data that an earlier run has staged", (going_on,))
            return
        holder, members = self.snapshot.host, self.lineup.members
        receivers = [member for member in members if member.host is not holder]
        borrowers = [member for member in members if self.surveys.lender(member) is not member]
        for host in dict.fromkeys(member.host.name for member in (*(receivers if holder else ()), *borrowers)):
            yield Step(host, "make a key for the transfer", (MakeRecipient(_recipient(host)),))
        yield from map(self._lending, borrowers)
        # Two clusters may share their hosts.
        name = f"{restoration.id}-{zlib.crc32(restoration.initial_cluster.encode('utf-8', 'replace')):08x}"
        relay = Relay(
            name,
            math.ceil(self.snapshot.size / PIECE_BYTES),
            _hosts(receivers),
            holder.name if holder else None,
            self.snapshot.path,
        )
        if holder and receivers:
            recipients = {_password(host): Output(_recipient(host)) for host in relay.receivers}
            yield Step(
                holder.name, f"encrypt {self.snapshot.path}", (SendSnapshot(self.snapshot.path, name, recipients),)
            )
        first, *others = [*receivers, *(member for member in members if member not in receivers)]
        yield replace(self._staging(first, restoration, relay), relay=relay if receivers else None)
        for member in others:
            yield replace(self._staging(member, restoration, relay), is_alongside=True)

    def _staged_already(self, restoration: Restoration) -> Progress | None:
        progress = latest_of(self.lineup.cluster)
        if not progress or progress.has_moved_data or not progress.is_complete() or restoration.survivor:
            return None
        wanted = ("command", "request", "trailer", "initial_cluster")
        is_same = all(getattr(progress.restoration, name) == getattr(restoration, name) for name in wanted)
        is_high = progress.restoration.revision > restoration.revision - _MARGIN // 2
        return progress if is_same and is_high and all(each["is_staged"] for each in self.surveys.of.values()) else None

    def _lending(self, member: Member) -> Step:
        lender, host = self.surveys.lender(member) or member, member.host.name
        sending = SendRestoreTool(_tool(host), programs_of(lender), Output(_recipient(host)))
        return Step(lender.host.name, f"lend its {self.surveys.of[lender]['tool']} to {host}", (sending,))

    def _staging(self, member: Member, restoration: Restoration, relay: Relay) -> Step:
        host, lender = member.host.name, self.surveys.lender(member) or member
        password = Output(_password(host)) if relay.source else None
        receives = host in relay.receivers
        instruction = StageRestore(
            restoration,
            name_of(member),
            setup_of(member),
            member.name,
            peer_urls(member),
            member.launch.user,
            programs_of(member),
            self.seconds,
            path=None if receives else self.snapshot.path,
            pieces=Pieces(relay.name, relay.pieces, password) if receives else None,
            tool=None if lender is member else Output(_tool(host)),
        )
        title = f"restore it beside the present data, with {self.surveys.of[lender]['tool']}"
        title = f"receive the snapshot, and {title}" if receives else title.replace(" it ", " the snapshot ", 1)
        return Step(host, title, (instruction,))


def _hosts(members: Iterable[Member]) -> tuple[str, ...]:
    return tuple(member.host.name for member in members)


def _recipient(host: str) -> str:
    return f"recipient on {host}"


def _password(host: str) -> str:
    return f"password for {host}"


def _tool(host: str) -> str:
    return f"restore tool for {host}"
