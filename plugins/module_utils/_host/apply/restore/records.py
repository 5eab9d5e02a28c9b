"""What each restore has done to this host's members. The cluster cannot show it, and a journal is pruned in time.

A record has the fields of `Restoration`, and those that docs/restore.md lists.
"""

import json
import os
import shutil
from typing import List, Optional

from ...errors import StepFailed
from ...json_type import Json
from ...restore_states import SWAPPING, UNDOING, UNTOUCHED
from .. import atomic, journal

FORMAT = 1


def _path() -> str:
    return os.path.join(journal.HOME, "restorations.json")


def read() -> List[Json]:
    """The oldest first."""
    stored = atomic.read(_path())
    if stored is None:
        return []
    try:
        document = json.loads(stored.decode())
        if document["format"] != FORMAT:
            raise StepFailed(f"{_path()} has format {document['format']}, and this release reads {FORMAT}.")
        return [record for record in document["records"] if record["id"] and record["member"] and record["state"]]
    except (ValueError, KeyError, TypeError):
        raise StepFailed(
            f"{_path()} is damaged. Move it away, which gives up the rollback of earlier restores."
        ) from None


def overview() -> List[Json]:
    try:
        return read()
    except (StepFailed, OSError):
        return []


def find(restoration: str, member: str) -> Json:
    for record in read():
        if (record["id"], record["member"]) == (restoration, member):
            return record
    raise StepFailed(f"{_path()} no longer knows the restore {restoration}.")


def save(record: Json) -> None:
    records = read()
    names = [(each["id"], each["member"]) for each in [*records, record]]
    place = names.index(names[-1])
    _write([*records[:place], record, *records[place + 1 :]])


def remove(record: Json) -> None:
    _write([each for each in read() if each != record])


def give_up(data_dir: str) -> None:
    """A member that joins anew has no more use for a restore that never reached it."""
    for record in overview():
        if record.get("data_dir") == data_dir and record["state"] in (*UNTOUCHED, SWAPPING, UNDOING):
            shutil.rmtree(record["stage"], ignore_errors=True)
            remove(record)


def _write(records: List[Json]) -> None:
    document = {"format": FORMAT, "records": records}
    atomic.write_private(_path(), json.dumps(document, indent=1, sort_keys=True).encode())


def why_half_swapped(data_dir: str) -> Optional[str]:
    """A member whose files may be part old and part new must not start."""
    moved = [each for each in overview() if each.get("data_dir") == data_dir and each["state"] not in UNTOUCHED]
    if not moved or moved[-1]["state"] not in (SWAPPING, UNDOING):
        return None
    playbook = moved[-1]["command"] if moved[-1]["state"] == SWAPPING else "rollback"
    return f"etcd must not start: a {playbook} was cut short while it moved the data. Run {playbook} again."
