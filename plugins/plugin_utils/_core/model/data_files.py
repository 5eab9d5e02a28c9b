"""What the files of a member's data directory hold. Paths are the host's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..common.json_type import Json


@dataclass(frozen=True)
class Damage:
    file: str
    # It goes on from the file's name, as in "is cut short".
    how: str


@dataclass(frozen=True)
class Coverage:
    """How far the WAL or the database was checked before the deadline."""

    checked_bytes: int = 0
    total_bytes: int = 0
    is_complete: bool = False


@dataclass(frozen=True)
class Wal:
    directory: str
    coverage: Coverage
    damage: Damage | None = None
    # Where the damaged segment is not the newest: the last raft index that it can hold.
    damaged_until: int | None = None
    # Its last entry. None where the newest segment was not read to its end.
    last_index: int | None = None
    last_term: int | None = None
    commit: int | None = None
    last_file: str | None = None
    # Where reading ends at a torn record or at zeros, and whether anything is written after that.
    torn_at: int | None = None
    goes_on: bool = False
    # The first segment has been purged.
    is_purged: bool = False
    # The log replays only from a raft snapshot of at least this index.
    needs_snapshot: int = 0
    # The newest raft snapshot that it records, and the newest of those whose file is sound. 0 for none.
    recorded_snapshot: int | None = None
    usable_snapshot: int | None = None
    # What is wrong with the file of the newest.
    snapshot_damage: Damage | None = None


@dataclass(frozen=True)
class Database:
    path: str
    coverage: Coverage
    damage: Damage | None = None
    exists: bool = True
    # The raft index that it has applied. 0 for one that is missing or empty.
    consistent_index: int | None = None
    revision: int | None = None
    # The raft indexes of the databases that a leader sent, and that wait to take its place.
    received: tuple[int, ...] = ()
    # The member list that it stores: each `id`, `name` and `peer_urls`.
    members: Sequence[Json] = ()


@dataclass(frozen=True)
class Denial:
    """A path that keeps the service's user from its data."""

    path: str
    owner: str
    mode: int
    # "enter" is a directory above the data, and "create" the one in which the data directory has yet to be made.
    to: Literal["enter", "create", "write", "read"]


@dataclass(frozen=True)
class Holder:
    """A process that has locked the database."""

    pid: int
    program: str
    started: float | None = None


@dataclass(frozen=True)
class OtherData:
    """A member directory that lies nearby, and that no process uses."""

    path: str
    modified: float
    revision: int
    member_id: str | None = None
    cluster_id: str | None = None
    # A restore made it, and no etcd has run on it since.
    is_fresh_restore: bool = False
    # Its WAL begins as the member's present one does.
    is_copy: bool = False


@dataclass(frozen=True)
class Unmounted:
    """A file system that the host's fstab or a mount unit puts under the data, and that is not mounted."""

    point: str
    source: str
    defined_in: str


@dataclass(frozen=True)
class BrokenLink:
    path: str
    target: str


@dataclass(frozen=True)
class DataFiles:
    # False for evidence that has no such facts.
    is_known: bool = False
    # Only where the member is down. Without a WAL, only a database that has keys or does not open is described.
    wal: Wal | None = None
    database: Database | None = None
    # How the WAL began, for as long as it has its first segment.
    began: Literal["empty", "restored"] | None = None
    # When that was, where other data lies nearby and the file system tells.
    began_at: int | None = None
    # Of a running member with such a WAL, or of one with no WAL: the raft index and the revision in its database.
    applied: tuple[int, int] | None = None
    # A restore wrote a WAL into the data directory, though wal-dir names another place.
    has_unused_wal: bool = False
    lacks_database: bool = False
    denials: tuple[Denial, ...] = ()
    # The directories that etcd makes private, and that have another mode than 700.
    not_private: tuple[str, ...] = ()
    holders: tuple[Holder, ...] = ()
    others: tuple[OtherData, ...] = ()
    unmounted: Unmounted | None = None
    broken_link: BrokenLink | None = None
    # The running process keeps its data in its container's own file system, or in an emptyDir.
    goes_with_container: bool = False

    @property
    def revision(self) -> int:
        """That of its database. 0 where it was not read."""
        return (self.database and self.database.revision) or (self.applied[1] if self.applied else 0)

    @property
    def last_entry(self) -> tuple[int, int] | None:
        """The term and the index of a down member's last raft entry. The greater pair is the newer log."""
        wal = self.wal
        return None if not wal or wal.last_term is None or wal.last_index is None else (wal.last_term, wal.last_index)
