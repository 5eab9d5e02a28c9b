"""Make a snapshot of all that a survivor holds. Its own files are only read, and it is not restarted."""

import hashlib
import os
import shutil
from functools import partial
from typing import Optional

from ...errors import StepFailed
from ...etcd import bolt
from ...etcd.client import RequestFailed
from ...etcd.connection import Connection
from ...etcd.maintenance import Maintenance
from ...etcd.storage import database_path, wal_directory
from ...etcd.wal import segment_names
from ...etcd.wal_commit import commit_all
from ...protocol import RescueData
from .. import atomic, etcd_programs, scratch_etcd
from ..backup import shelf
from ..backup.saving import with_progress
from ..context import Context
from ..detached import tell_progress
from ..snapshot import HASH_BYTES, copy_database, flaw_in
from .examining import last_entry

_CHUNK = 1 << 20
_LARGE = 256 << 20
# The original has a quorum no more, so nothing but this copy can be made to apply the rest.
_FORCED = ["--force-new-cluster", "--quota-backend-bytes=-1", "--heartbeat-interval=20", "--election-timeout=100"]


class _NoReplay(Exception):
    """The scratch etcd did not run."""


def rescue(context: Context, instruction: RescueData) -> None:
    with shelf.workplace(os.path.dirname(instruction.path), instruction.seconds) as workplace:
        database = database_path(os.path.join(workplace, "data"))
        atomic.make_private_directory(os.path.dirname(database))
        is_live = _take_snapshot(context, instruction, database)
        if is_live:
            _keep(context, database, instruction.path)
            context.notes.append(f"it still runs, and has given a snapshot at revision {_revision(instruction.path)}")
        progress, wanted = bolt.progress_of(instruction.path) if is_live else None, instruction.last_entry
        if progress and (not wanted or progress.consistent_index >= wanted[1]):
            return
        _copy_database(instruction, database, is_live)
        before = _revision(database)
        try:
            if wanted:
                _replay(instruction, workplace)
        except _NoReplay as why:
            if not is_live and before:
                _copy_database(instruction, database, is_live)
                _keep_as_snapshot(context, database, instruction.path)
            raise StepFailed(
                f"The rest of its WAL could not be applied: {why}\n{_way_on(instruction, before)}"
            ) from None
        _keep_as_snapshot(context, database, instruction.path)
    after = _revision(instruction.path)
    gained = f", of which the last {after - before} came from its WAL" if after > before else ""
    context.notes.append(f"{instruction.path} holds {after} revisions{gained}")


def _way_on(instruction: RescueData, revision: int) -> str:
    kept = f"{instruction.path} on this host has its data up to revision {revision}, perhaps without the last writes. "
    return f"{kept * bool(revision)}Name another survivor in raftmend_member, or run restore with a snapshot."


def _keep_as_snapshot(context: Context, database: str, path: str) -> None:
    _add_hash(database)
    flaw = flaw_in(database, hashed=True)
    if flaw:
        raise StepFailed(f"The copy of its database {flaw}.")
    _keep(context, database, path)


def _revision(path: str) -> int:
    progress = bolt.progress_of(path)
    return progress.revision if progress else 0


def _keep(context: Context, source: str, path: str) -> None:
    os.chmod(source, 0o600)
    os.rename(source, path)
    atomic.sync_directory(path)
    context.changed = True


def _take_snapshot(context: Context, instruction: RescueData, path: str) -> bool:
    """One that has had no quorum since it started gives none, and neither does one that wants a login."""
    if not instruction.answers:
        return False
    maintenance = Maintenance(dict(instruction.setup.access), context.login, context.timeout)
    try:
        with open(path, "wb", _CHUNK) as stream:
            size = maintenance.status().database_bytes
            stream.writelines(with_progress(maintenance.snapshot(instruction.seconds), size))
            stream.flush()
            os.fsync(stream.fileno())
        flaw: Optional[str] = flaw_in(path, hashed=True)
    except RequestFailed as error:
        flaw = f"did not come ({error})"
    if flaw:
        context.notes.append(f"its snapshot {flaw}, so its files are copied")
    return not flaw


def _copy_database(instruction: RescueData, database: str, is_live: bool) -> None:
    if is_live:
        shutil.copyfile(instruction.path, database)
        os.truncate(database, os.path.getsize(database) - HASH_BYTES)
        return
    original = database_path(instruction.setup.data_dir)
    # etcd rebuilds a missing database from a WAL that reaches back to the beginning.
    flaw = copy_database(original, database) if os.path.exists(original) or not instruction.last_entry else None
    if flaw:
        raise StepFailed(f"{original} {flaw}.")


def _replay(instruction: RescueData, workplace: str) -> None:
    setup, copy = instruction.setup, instruction.setup._replace(data_dir=os.path.join(workplace, "data"), wal_dir=None)
    wal, snap = wal_directory(copy.data_dir, None), os.path.dirname(database_path(setup.data_dir))
    os.mkdir(wal, 0o700)
    for segment in segment_names(wal_directory(setup.data_dir, setup.wal_dir)):
        shutil.copy(segment.path, wal)
    for name in (name for name in os.listdir(snap) if name.endswith((".snap", ".snap.db"))):
        shutil.copy(os.path.join(snap, name), os.path.dirname(database_path(copy.data_dir)))
    if not instruction.last_entry or last_entry(copy) != list(instruction.last_entry):
        raise StepFailed("Its WAL has grown since it was read, so the cluster may have a quorum again. Run diagnose.")
    commit_all(wal, instruction.last_entry)
    if instruction.database_bytes > _LARGE:
        tell_progress("its data is copied; now a scratch etcd applies the rest of its WAL")
    with etcd_programs.found(instruction.programs) as found:
        try:
            scratch_etcd.ask(found.etcd or "etcd", workplace, _FORCED, _has_applied_all, instruction.seconds)
        except (StepFailed, OSError) as error:
            raise _NoReplay(error) from None


def _has_applied_all() -> None:
    """etcd answers no client before it has applied an entry of its own, which follows all the others."""
    with Connection(scratch_etcd.URL, None, 5) as connection:
        connection.request("/version")


def _add_hash(database: str) -> None:
    """That is all that tells a snapshot from a database."""
    checksum = hashlib.sha256()
    with open(database, "r+b") as stream:
        for chunk in iter(partial(stream.read, _CHUNK), b""):
            checksum.update(chunk)
        stream.write(checksum.digest())
        stream.flush()
        os.fsync(stream.fileno())
