"""The record of what each run changed on this host, written before the change is made.

A run has a directory with `journal.json` and the earlier content of each file. An entry says what was and what was
to be. Whether the change came about is read off the file itself, so a crash between the two leaves nothing untrue.
A run that changed nothing here has a journal too, without entries.
"""

import contextlib
import json
import os
import re
import shutil
import time
from typing import List, Optional

from ..errors import StepFailed
from ..json_type import Json
from . import atomic, lock

FORMAT = 1
HOME = "/var/lib/raftmend"
_RUN = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}\Z")
_COMMON_FIELDS = ("number", "undone", "before", "after", "findings", "critical")
_FIELDS = {"file": ("path", "readers", "link_directories"), "access": ("path", "readers"), "peer_urls": ("member_id",)}


def _directory(run: str) -> str:
    if not _RUN.match(run):
        raise StepFailed(f"{run!r} is not the id of a run.")
    return os.path.join(HOME, "runs", run)


def _in_memory(run: str = "") -> str:
    """Where a journal without entries lies while the disk is full."""
    return os.path.join(lock.HOME, "runs", run)


def _names(directory: str) -> List[str]:
    try:
        return os.listdir(directory)
    except (FileNotFoundError, NotADirectoryError):
        return []


def runs() -> List[str]:
    """The runs in the order in which they began here. The time in an id is a controller's, and may be wrong."""
    on_disk = [name for name in _names(os.path.join(HOME, "runs")) if _RUN.match(name) and _has_files(name)]
    found = {*on_disk, *filter(_RUN.match, _names(_in_memory()))}
    return sorted(found, key=lambda run: (began(run), run))


def _has_files(run: str) -> bool:
    return any(not name.startswith(".") for name in _names(_directory(run)))


def began(run: str) -> float:
    """By this host's clock."""
    try:
        record = Journal(run)
        # The first release noted only the time of each change.
        return float(record.record["began"] if "began" in record.record else record.entries[0]["time"])
    except (StepFailed, OSError, LookupError, TypeError, ValueError):
        return os.stat(_directory(run) if os.path.isdir(_directory(run)) else _in_memory(run)).st_mtime


class Journal:
    def __init__(self, run: str, command: str = "") -> None:
        self.run = run
        self.path = os.path.join(_directory(run), "journal.json")
        self.record: Json = {"format": FORMAT, "run": run, "command": command, "finished": False, "entries": []}
        stored = atomic.read(self.path)
        if stored is None:
            stored = atomic.read(_in_memory(run))
        self.exists = stored is not None
        if stored is not None:
            self.record = self._parse(stored)

    def _parse(self, stored: bytes) -> Json:
        try:
            record: Json = json.loads(stored.decode())
            if record["format"] != FORMAT:
                raise StepFailed(f"{self.path} has format {record['format']}, and this release reads {FORMAT}.")
            if not all(entry.keys() >= {*_FIELDS[entry["kind"]], *_COMMON_FIELDS} for entry in record["entries"]):
                raise ValueError
        except (ValueError, KeyError, TypeError, AttributeError):
            raise StepFailed(f"{self.path} is damaged.") from None
        return record

    @property
    def entries(self) -> List[Json]:
        entries: List[Json] = self.record["entries"]
        return entries

    def introduce(self, header: Json) -> None:
        """Note what holds for the run as a whole. One that is resumed keeps its intent, and its earlier hosts."""
        if not self.exists:
            # After every other run, even if the clock has been set back.
            self.record["began"] = max([time.time(), *(began(run) + 0.001 for run in runs())])
            self.record.update(header)
        if "irreversible_phase" in header:
            self.record.setdefault("irreversible_phase", header["irreversible_phase"])
        if "hosts" in self.record:
            self.record["hosts"] = sorted({*self.record["hosts"], *header.get("hosts", ())})

    def add(self, entry: Json, backup: Optional[bytes] = None) -> Json:
        """It is on disk after the next `save`."""
        entry.update(number=len(self.entries), time=time.time(), undone=False)
        if backup is not None:
            atomic.write_private(self.backup_path(entry["number"]), backup)
        self.entries.append(entry)
        return entry

    def backup(self, number: int) -> bytes:
        data = atomic.read(self.backup_path(number))
        if data is None or atomic.digest(data) != self.entries[number]["before"]["sha256"]:
            raise StepFailed(f"The backup {self.backup_path(number)} is missing or damaged.")
        return data

    def backup_path(self, number: int) -> str:
        return os.path.join(_directory(self.run), f"{number}.before")

    def save(self) -> None:
        atomic.write_private(self.path, self._text())
        self.exists = True
        _forget_in_memory(self.run)

    def _text(self) -> bytes:
        return json.dumps(self.record, indent=1, sort_keys=True).encode()

    def save_if_possible(self) -> None:
        """Ignore a failure to save. A full disk must not fail a finished change, or keep a member down."""
        try:
            self.save()
        except (StepFailed, OSError):
            if not self.entries:
                with contextlib.suppress(StepFailed, OSError):
                    atomic.write_private(_in_memory(self.run), self._text())


def _forget_in_memory(run: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_in_memory(run))


def readable() -> List[Journal]:
    """The oldest first, without those that this release cannot read."""
    found = []
    for run in runs():
        try:
            found.append(Journal(run))
        except (StepFailed, OSError):
            continue
    return found


def prune(keep: int, current: str, with_entries: bool) -> None:
    """Keep `keep` runs with entries and `keep` without, so that empty runs push no backup out."""
    empty = {record.run for record in readable() if record.exists and not record.entries}
    earlier = [run for run in runs() if run != current and (run not in empty) == with_entries]
    for run in earlier[: max(0, len(earlier) + 1 - keep)]:
        shutil.rmtree(_directory(run), ignore_errors=True)
        _forget_in_memory(run)
