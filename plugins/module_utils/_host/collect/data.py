"""Facts about the files in a member's data directory. They are read through only where the member is down."""

import contextlib
import os
import re
import time
from functools import partial
from typing import Optional

from ..etcd.bolt import Damaged, Database, OutOfTime, progress_of
from ..etcd.storage import database_path, has_wal, wal_directory
from ..etcd.wal import Wal, read_beginning, restored_at, segment_names
from ..json_type import Json
from ..system.commands import run
from ..system.parallel import Job
from .data_nearby import broken_link_above, find_other_data, goes_with_container, unmounted_under
from .data_rights import denials, lock_holders, not_private

_RECEIVED = re.compile(r"([0-9a-f]{16})\.snap\.db")
_FIRST_SEGMENT = f"{0:016x}-{0:016x}.wal"
# A neighbouring directory may be a dead mount.
_SEARCH_SECONDS = 2


def examine_data(wanted: Json, deadline: float) -> Json:
    """`deadline` is on the monotonic clock. `data_dir` is None where the data lies outside a container's volumes."""
    data_dir, pid = wanted["data_dir"], wanted["pid"]
    if pid and not os.path.exists(f"/proc/{pid}"):
        pid = None
    search = Job(partial(find_other_data, data_dir, wanted["nearby"]))
    facts: Json = {"goes_with_container": any(goes_with_container(pid, path) for path in wanted["unmapped"] if pid)}
    # Without root, some of this is out of reach, and the diagnosis says so already.
    with contextlib.suppress(OSError):
        if data_dir:
            wal_dir = wal_directory(data_dir, wanted["wal_dir"])
            facts["unmounted"] = unmounted_under(data_dir) or unmounted_under(wal_dir)
            facts["broken_link"] = broken_link_above(wal_dir) or broken_link_above(data_dir)
            facts["denials"] = denials(data_dir, wal_dir, wanted, pid)
            facts["not_private"] = not_private(data_dir)
            facts["holders"] = lock_holders(database_path(data_dir), pid)
            facts["lacks_database"] = bool(has_wal(data_dir, wal_dir)) and not os.path.exists(database_path(data_dir))
            facts["began"] = _began(wal_dir)
            facts["has_unused_wal"] = _restored_elsewhere(wal_directory(data_dir, None), wal_dir)
            if not has_wal(data_dir, wal_dir) or (pid and facts["began"]):
                facts["applied"] = progress = progress_of(database_path(data_dir))
                if not (pid or progress):
                    facts.update(_unopenable(database_path(data_dir), deadline))
                elif not pid and progress and progress.revision > 1:
                    # It may be all that is left of the cluster.
                    facts["database"] = examine_database(database_path(data_dir), deadline)
            elif not pid:
                facts.update(_examine(data_dir, wal_dir, deadline))
    facts["others"] = search.result(min(deadline, time.monotonic() + _SEARCH_SECONDS)) or []
    if facts["others"] and facts.get("began"):
        facts["began_at"] = _birth(os.path.join(wal_directory(data_dir, wanted["wal_dir"]), _FIRST_SEGMENT))
    return facts


def _birth(path: str) -> Optional[int]:
    """Python cannot ask when a file was made, and not every file system knows."""
    seconds = run(["stat", "--format=%W", path], timeout=1).text.strip()
    return (int(seconds) or None) if seconds.isdecimal() else None


def _began(wal_dir: str) -> Optional[str]:
    names = segment_names(wal_dir) if os.path.isdir(wal_dir) else []
    if not names or names[0].sequence or not os.path.isfile(names[0].path):
        return None
    first = read_beginning(names[0])
    return "restored" if restored_at(first) else "empty" if first.member_id else None


def _restored_elsewhere(usual: str, wal_dir: str) -> bool:
    """Whether a restore that was not told of `wal_dir` wrote its WAL into the usual place."""
    is_in_use = os.path.isdir(usual) and os.path.isdir(wal_dir) and os.path.samefile(usual, wal_dir)
    return not is_in_use and _began(usual) == "restored"


def _examine(data_dir: str, wal_dir: str, deadline: float) -> Json:
    """The newest segment comes first, since it tells how far the member has come."""
    wal, path = Wal(wal_dir), database_path(data_dir)
    progress = progress_of(path)
    wal.read(_share(deadline, 0.7), most=1)
    database = examine_database(path, _share(deadline, 0.6))
    wal.read(_share(deadline, 0.9))
    # Each try of a crash loop writes to the database, which can look like damage. Real damage is met again.
    is_steady = "damage" not in database or examine_database(path, deadline).get("damage") is not None
    facts = {"wal": wal.facts(os.path.dirname(path), deadline), "database": database}
    # A member that has come up meanwhile has moved on between the readings.
    return facts if is_steady and progress_of(path) == progress else {}


def _unopenable(path: str, deadline: float) -> Json:
    """With no WAL, etcd still opens a database that it finds. One that a start is just making is whole by now."""
    database = examine_database(path, deadline)
    return {"database": database} if "damage" in database else {}


def _share(deadline: float, part: float) -> float:
    return deadline - (1 - part) * (deadline - time.monotonic())


def examine_database(path: str, deadline: float) -> Json:
    directory = os.path.dirname(path)
    received = filter(None, map(_RECEIVED.fullmatch, os.listdir(directory) if os.path.isdir(directory) else ()))
    size = os.path.getsize(path) if os.path.exists(path) else 0
    facts: Json = {"path": path, "exists": os.path.exists(path), "received": [int(name[1], 16) for name in received]}
    facts.update(is_complete=True, checked_bytes=size, total_bytes=size)
    if not facts["exists"] or (os.path.isfile(path) and not size):
        return dict(facts, consistent_index=0)
    try:
        with Database(path, deadline=deadline) as database:
            # etcd makes the file, and only later its buckets.
            if database.is_blank():
                return dict(facts, consistent_index=0)
            facts.update(database.progress()._asdict())
            # Whether the file is damaged is for the walk to say.
            with contextlib.suppress(Damaged):
                facts["members"] = database.members()
            try:
                database.walk()
            except OutOfTime:
                facts.update(is_complete=False, checked_bytes=database.walked_bytes)
    except OutOfTime:
        facts.update(is_complete=False, checked_bytes=0)
    except Damaged as damage:
        facts["damage"] = {"file": path, "how": f"is damaged: {damage}"}
    except PermissionError:
        raise
    except OSError as error:
        facts["damage"] = {"file": path, "how": f"cannot be read: {error.strerror}"}
    return facts
