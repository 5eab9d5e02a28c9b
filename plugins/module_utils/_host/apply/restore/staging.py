"""Restore a snapshot beside a member's data. The member is not touched, and may go on serving."""

import contextlib
import os
import pwd
import shutil
import time
from typing import Iterator, List, Optional, Sequence

from ...errors import StepFailed
from ...etcd import bolt
from ...etcd.storage import database_path, wal_directory, wal_identity
from ...json_type import Json
from ...protocol import DiscardStage, SendRestoreTool, StageRestore
from ...restore_states import STAGED, STOPPING, UNTOUCHED
from .. import atomic, changes, copies, etcd_programs, journal
from ..context import Context
from ..detached import tell_progress
from ..snapshot import trailer_of
from . import records, transfer
from .places import Places, places_of

_LARGE = 256 << 20


def send_tool(context: Context, instruction: SendRestoreTool) -> None:
    with etcd_programs.found(instruction.programs) as found:
        context.outputs[instruction.output] = copies.sealed(found.restore_tool or "", instruction.recipient)


def stage(context: Context, instruction: StageRestore) -> None:
    places, restoration = places_of(instruction.setup), instruction.restoration
    if instruction.path:
        transfer.discard()
    # A restore that has stopped the member, and is now staged anew, still knows whether that ran before.
    earlier = [each for each in records.read() if each["member"] == instruction.member and each["state"] == STOPPING]
    _forget(instruction.member, [STAGED])
    shutil.rmtree(places.stage, ignore_errors=True)
    changes.make_directory(os.path.dirname(places.home))
    atomic.make_private_directory(places.stage)
    context.changed = True
    try:
        data = _restore(instruction, places)
    except (StepFailed, OSError):
        shutil.rmtree(places.stage, ignore_errors=True)
        raise
    member_id, cluster_id = wal_identity(wal_directory(data, None))
    record: Json = dict(restoration._asdict(), member=instruction.member, data_dir=instruction.setup.data_dir)
    record.update(state=STAGED, runs=[context.run], time=time.time(), member_id=member_id, cluster_id=cluster_id)
    record["stage"] = places.stage
    for each in earlier:
        record.update({name: value for name, value in each.items() if name not in record})
        record.update(state=STOPPING, runs=list(dict.fromkeys([*each["runs"], context.run])))
    records.save(record)
    for each in earlier:
        records.remove(each)
    context.notes.append(f"member {member_id} of cluster {cluster_id}, at revision {restoration.revision}, in {data}")


def _restore(instruction: StageRestore, places: Places) -> str:
    """Returns the new data directory."""
    restoration, data = instruction.restoration, os.path.join(places.stage, "data")
    path = instruction.path or os.path.join(places.stage, "snapshot")
    if instruction.pieces:
        transfer.receive(instruction.pieces, path)
    # The tool compares the content with this hash, so every member gets the very file that was verified.
    if trailer_of(path) != restoration.trailer:
        raise StepFailed(f"{restoration.source} has changed since it was verified, or was damaged on its way here.")
    if os.path.getsize(path) > _LARGE:
        tell_progress("the snapshot is here; now it is restored")
    with _tool(instruction) as tool:
        answer = etcd_programs.restore(
            tool, [path, f"--data-dir={data}", *_flags(instruction, path)], instruction.seconds
        )
    if not answer.ok:
        why = etcd_programs.last_words(answer.error)
        raise StepFailed(f"{os.path.basename(tool)} could not restore {restoration.source}: {why}")
    if instruction.pieces:
        os.unlink(path)
    progress = bolt.progress_of(database_path(data))
    if not progress or progress.revision != restoration.revision:
        raise StepFailed(f"The restored database is not at revision {restoration.revision}, as it should be.")
    _settle(data, owner_of(instruction.user, places))
    return data


def _flags(instruction: StageRestore, path: str) -> List[str]:
    restoration = instruction.restoration
    flags = [f"--name={instruction.name}", "--initial-advertise-peer-urls=" + ",".join(instruction.peer_urls)]
    flags += [f"--initial-cluster={restoration.initial_cluster}", f"--initial-cluster-token=restored-{restoration.id}"]
    if restoration.revision == restoration.snapshot_revision:
        return flags
    # The tool counts from the newest key, though a compaction may have taken a later deletion.
    try:
        with bolt.Database(path) as database:
            bump = restoration.revision - database.newest_key_revision()
    except bolt.Damaged as damage:
        raise StepFailed(f"{restoration.source} was damaged on its way here: {damage}.") from None
    return [*flags, f"--bump-revision={bump}", "--mark-compacted"]


@contextlib.contextmanager
def _tool(instruction: StageRestore) -> Iterator[str]:
    if instruction.tool:
        path = os.path.join(journal.HOME, "restore-tool")
        atomic.write_private(path, copies.opened(instruction.tool, path))
        try:
            os.chmod(path, 0o700)
            yield path
        finally:
            os.unlink(path)
        return
    with etcd_programs.found(instruction.programs) as found:
        if not found.restore_tool:
            raise StepFailed("The restore tool that was found here is gone.")
        yield found.restore_tool


def owner_of(user: Optional[str], places: Places) -> List[int]:
    """A uid and a gid. Where the launcher names no user, as with an image's own, the data directory tells."""
    present = os.stat(places.home)
    if not user or user.isdigit():
        return [int(user) if user else present.st_uid, present.st_gid]
    try:
        return list(pwd.getpwnam(user)[2:4])
    except KeyError:
        raise StepFailed(f"There is no user {user}, so the restored data cannot be given to it.") from None


def _settle(data: str, owner: List[int]) -> None:
    """Give it to its user, and bring it onto the disk, which the tool does not do in every release."""
    for directory, _unused, names in os.walk(data):
        for path in (directory, *(os.path.join(directory, name) for name in names)):
            os.chown(path, *owner)
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def discard(context: Context, instruction: DiscardStage) -> None:
    shutil.rmtree(places_of(instruction.setup).stage, ignore_errors=True)
    _forget(instruction.member, UNTOUCHED)
    context.changed = True


def _forget(member: str, states: Sequence[str]) -> None:
    for record in records.read():
        if record["member"] == member and record["state"] in states:
            records.remove(record)
