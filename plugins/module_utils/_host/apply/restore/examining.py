"""What must be known of a snapshot and of each member before a restore begins. It only reads."""

import os
import shutil
from typing import List, Optional

from ...errors import StepFailed
from ...etcd import bolt
from ...etcd.storage import database_path, nearest, wal_directory
from ...etcd.wal import Wal, segment_names
from ...json_type import Json
from ...protocol import ExamineSnapshot, FindMissing, ReadLastEntry, Setup, SurveyMember
from .. import etcd_programs
from ..backup import shelf
from ..context import Context
from ..snapshot import trailer_of
from . import records, transfer
from .places import is_mount_point, places_of


def examine(context: Context, instruction: ExamineSnapshot) -> None:
    context.outputs[instruction.output] = describe_snapshot(instruction.path)


def describe_snapshot(path: str) -> Json:
    """All of it is read and verified. One that cannot be restored has only an `error`, a sentence with its name."""
    try:
        if trailer_of(path) is None and bolt.progress_of(path):
            raise StepFailed(
                f"{path} has no hash at its end, so it cannot be verified. It was cut short, or is a copy of a "
                "member's database and no snapshot."
            )
        verified = shelf.verify(path)
        with bolt.Database(path) as database:
            members, cluster = database.members(), database.small_bucket(b"cluster")
        return {
            "bytes": os.path.getsize(path),
            "modified": os.path.getmtime(path),
            "trailer": trailer_of(path),
            "revision": verified.progress.revision,
            "members": members,
            "version": cluster.get(b"clusterVersion", b"").decode("ascii", "replace"),
            "manifest": verified.manifest,
        }
    except StepFailed as error:
        return {"error": str(error)}
    except bolt.Damaged as damage:
        return {"error": f"{path} is damaged: {damage}."}
    except OSError as error:
        return {"error": f"{path} cannot be read: {error.strerror}."}


def survey(context: Context, instruction: SurveyMember) -> None:
    places = places_of(instruction.setup)
    directories = {
        "data": places.home,
        "wal": places.wal,
        "spool": os.path.realpath(transfer.SPOOL),
        "backups": instruction.backup_dir,
    }
    # A record that cannot be read would stop the restore later.
    records.read()
    with etcd_programs.found(instruction.programs) as found:
        context.outputs[instruction.output] = {
            "has_etcd": bool(found.etcd),
            "release": found.release,
            "tool": found.restore_tool and os.path.basename(found.restore_tool),
            "can_bump": bool(found.restore_tool and etcd_programs.can_bump(found.restore_tool)),
            "disks": {name: _disk(directory) for name, directory in directories.items()},
            "member_is_mount_point": is_mount_point(places.member),
            "is_staged": os.path.isdir(os.path.join(places.stage, "data", "member")),
            **_position(instruction.setup),
        }


def _disk(directory: str) -> Json:
    existing = nearest(directory)
    is_read_only = os.statvfs(existing).f_flag & os.ST_RDONLY
    free = 0 if is_read_only else shutil.disk_usage(existing).free
    return {"path": directory, "device": os.stat(existing).st_dev, "free": free}


def _position(setup: Setup) -> Json:
    progress, wal = bolt.progress_of(database_path(setup.data_dir)), wal_directory(setup.data_dir, setup.wal_dir)
    segments = [os.stat(segment.path) for segment in (segment_names(wal) if os.path.isdir(wal) else ())]
    return {
        "revision": progress.revision if progress else 0,
        "written": max((segment.st_mtime for segment in segments), default=None),
        "wal_bytes": sum(segment.st_size for segment in segments),
    }


def last_entry(setup: Setup) -> Optional[List[int]]:
    """The term and the index of the last entry in its WAL. A member without a quorum adds none, even if it runs."""
    directory = wal_directory(setup.data_dir, setup.wal_dir)
    if not os.path.isdir(directory):
        return None
    wal = Wal(directory)
    # The newest segment may have been begun just now, and hold no entry.
    for _segment in range(2):
        wal.read(float("inf"), most=1)
        end = wal.end()
        if end.get("last_term") is not None:
            return [end["last_term"], end["last_index"]]
    return None


def read_last_entry(context: Context, instruction: ReadLastEntry) -> None:
    context.outputs[instruction.output] = last_entry(instruction.setup)


def find_missing(context: Context, instruction: FindMissing) -> None:
    context.outputs[instruction.output] = [path for path in instruction.paths if not os.path.lexists(path)]
