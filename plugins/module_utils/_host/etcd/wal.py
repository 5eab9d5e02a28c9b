"""Read a WAL's segments, the newest first, and the raft snapshots that it records."""

import io
import os
import re
import stat
import time
from typing import Any, BinaryIO, Dict, List, NamedTuple, Optional, Tuple

from .crc32c import crc32c
from .protobuf import head_of
from .wal_segment import Segment

_NAME = re.compile(r"([0-9a-f]{16})-([0-9a-f]{16})\.wal")
_CHUNK = 1 << 18
# The records that a restore writes for a dozen members fit into this.
_BEGINNING = 8192
Damage = Optional[Dict[str, str]]


class SegmentName(NamedTuple):
    sequence: int
    first_index: int
    path: str


def segment_names(directory: str) -> List[SegmentName]:
    """The oldest first. etcd ignores any other file."""
    names = filter(None, map(_NAME.fullmatch, os.listdir(directory)))
    return sorted(SegmentName(int(name[1], 16), int(name[2], 16), os.path.join(directory, name[0])) for name in names)


def open_regular(path: str) -> BinaryIO:
    """Opening a pipe or a device could block, or have effects."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(0, "not a regular file", path)
    return open(path, "rb")


def read_beginning(name: SegmentName) -> Segment:
    """Its first few records. They say whose it is."""
    with open_regular(name.path) as stream:
        return Segment(name.first_index).read(io.BytesIO(stream.read(_BEGINNING)))


def restored_at(first: Segment) -> Optional[int]:
    """A restore ends its WAL with a snapshot in term 1. etcd takes its own after an election, so from term 2."""
    return next((index for index, term in first.snapshots if index and term == 1), None)


class Wal:
    """Raises PermissionError. Any other error of a read is damage."""

    def __init__(self, directory: str) -> None:
        self._directory, self._names = directory, segment_names(directory)
        # The newest first.
        self._read: List[Tuple[SegmentName, Segment]] = []
        self._damage: Damage = None
        # No entry after this index lies in the segment that is damaged.
        self._damaged_until: Optional[int] = None

    def read(self, deadline: float, most: Optional[int] = None) -> None:
        """Up to `most` further segments. It ends at the first damage."""
        for name in list(reversed(self._names))[len(self._read) :][:most]:
            if self._damage or not all(segment.is_complete for _name, segment in self._read):
                return
            segment = Segment(name.first_index)
            try:
                with open_regular(name.path) as stream:
                    self._damage = self._damage_of(name, segment.read(stream, deadline))
            except PermissionError:
                raise
            except FileNotFoundError:
                # A member that was started meanwhile has purged it.
                return
            except OSError as error:
                self._damage = {"file": name.path, "how": f"cannot be read: {error.strerror}"}
            if self._damage and self._read:
                self._damaged_until = self._read[-1][0].first_index - 1
            self._read.append((name, segment))

    def _damage_of(self, name: SegmentName, segment: Segment) -> Damage:
        newer = next(((other, read) for other, read in reversed(self._read) if read.seed is not None), None)
        how = None
        if segment.flaw and (self._read or not segment.is_torn):
            how = f"has a record at byte {segment.offset} that {segment.flaw}"
        elif not segment.is_complete:
            return None
        elif not segment.member_id and len(self._names) == 1:
            how = "has lost its first records" if segment.size else "is empty"
        elif newer and segment.seed is not None and newer[1].seed != segment.crc:
            return self._break_between(name, segment, newer[0])
        return {"file": name.path, "how": how} if how else None

    def _break_between(self, name: SegmentName, segment: Segment, newer: SegmentName) -> Damage:
        between = [other for other in self._names if name < other < newer]
        if between:
            return {"file": between[-1].path, "how": "holds no records"}
        if newer.sequence > name.sequence + 1:
            return {"file": self._directory, "how": f"lacks the segment after {os.path.basename(name.path)}"}
        if segment.last_index + 1 < newer.first_index or segment.goes_on:
            return {"file": name.path, "how": f"breaks off at byte {segment.offset}, before the next segment begins"}
        return {"file": newer.path, "how": f"does not go on from {os.path.basename(name.path)}"}

    def facts(self, snap_directory: str, deadline: float) -> Dict[str, Any]:
        segments = [segment for _name, segment in self._read]
        is_complete = len(segments) == len(self._names) and all(segment.is_complete for segment in segments)
        sizes = [os.path.getsize(name.path) if os.path.isfile(name.path) else 0 for name in self._names]
        return {
            "directory": self._directory,
            "damage": self._damage,
            "damaged_until": self._damaged_until,
            "is_complete": is_complete,
            "checked_bytes": sum(segment.size if segment.is_complete else segment.offset for segment in segments),
            "total_bytes": sum(sizes),
            "is_purged": bool(self._names and self._names[0].sequence),
            "needs_snapshot": max(
                [name.first_index for name in self._names[:1]] + [s.skips_to for s in segments] + [0]
            ),
            **self.end(),
            **self._snapshots(snap_directory, is_complete, deadline),
        }

    def end(self) -> Dict[str, Any]:
        if not self._read or not self._read[0][1].is_complete:
            return {}
        name, newest = self._read[0]
        written = [segment for _name, segment in self._read if segment.is_complete and segment.member_id]
        return {
            "last_file": name.path,
            "last_index": (written or [newest])[0].last_index,
            "last_term": next((segment.last_term for segment in written if segment.last_term is not None), None),
            "commit": self._commit(),
            "torn_at": newest.offset if newest.flaw or newest.goes_on else None,
            "goes_on": newest.goes_on,
        }

    def _commit(self) -> Optional[int]:
        return next((each.commit for _name, each in self._read if each.is_complete and each.commit is not None), None)

    def _snapshots(self, directory: str, is_complete: bool, deadline: float) -> Dict[str, Any]:
        """etcd takes the newest that is committed and whose file is sound. None is unknown."""
        commit = self._commit() or 0
        pairs = {pair for _name, segment in self._read for pair in segment.snapshots if 0 < pair[0] <= commit}
        recorded = sorted(pairs, reverse=True)
        facts: Dict[str, Any] = {"recorded_snapshot": recorded[0][0] if recorded else 0 if is_complete else None}
        for index, term in recorded:
            path = os.path.join(directory, f"{term:016x}-{index:016x}.snap")
            how = snapshot_flaw(path, deadline)
            if not how:
                return dict(facts, usable_snapshot=index)
            facts.setdefault("snapshot_damage", {"file": path, "how": how})
        return dict(facts, usable_snapshot=0 if is_complete else None)


def snapshot_flaw(path: str, deadline: float) -> Optional[str]:
    """None also where the deadline passes first."""
    try:
        with open_regular(path) as stream:
            size, head = os.path.getsize(path), stream.read(_CHUNK)
            fields, start = head_of(head)
            if not fields.get(2) or start + fields[2] != size:
                return "is empty" if not size else "is cut short" if start + fields.get(2, 0) > size else "is garbled"
            crc = crc32c(head[start:])
            for chunk in iter(lambda: stream.read(_CHUNK), b""):
                if time.monotonic() > deadline:
                    return None
                crc = crc32c(chunk, crc)
    except PermissionError:
        raise
    except FileNotFoundError:
        return "is broken, and etcd has renamed it" if os.path.exists(path + ".broken") else "is missing"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    except ValueError:
        return "is garbled"
    return None if crc == fields.get(1) else "has a wrong checksum"
