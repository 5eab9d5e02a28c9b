"""Take and verify a copy of the keyspace. It holds every Secret, so it stays here, for root alone."""

import glob
import hashlib
import os
import shutil
import time
from typing import Any, List, Optional

from ..errors import StepFailed
from ..etcd import bolt
from ..etcd.client import RequestFailed
from ..protocol import TakeSnapshot
from . import atomic, journal
from .context import Context
from .snapshot_sources import Source, sources_for

_MEBIBYTE = 1 << 20
# What must stay free afterwards: etcd may share the disk, and makes its WAL in files of 64 MiB.
_RESERVE = 192 * _MEBIBYTE
# For all the members that are tried.
_SECONDS = 600
# Enough for an election.
_SETTLING_SECONDS = 10
_COPY_ATTEMPTS = 3
HASH_BYTES = 32
_COPY = ".copy"


def take(context: Context, instruction: TakeSnapshot) -> None:
    directory = os.path.join(journal.HOME, "snapshots")
    unfinished = os.path.join(directory, ".unfinished")
    partial = os.path.join(unfinished, "snapshot.db")
    try:
        atomic.make_private_directory(directory)
        shutil.rmtree(unfinished, ignore_errors=True)
        os.mkdir(unfinished, 0o700)
        source = _obtain(context, instruction, partial)
        ending = "-{}{}.db".format(instruction.name, "" if source else _COPY)
        first = os.path.join(directory, context.run + ending)
        # A resumed run must not replace the one from before its first change.
        path = os.path.join(directory, context.run + ".resumed" + ending) if os.path.exists(first) else first
        os.chmod(partial, 0o600)
        os.rename(partial, path)
    except (StepFailed, OSError) as error:
        why = (
            str(error)
            if isinstance(error, StepFailed)
            else f"{error.filename or directory}: {error.strerror or error}."
        )
        if instruction.required:
            way_on = "Mend that and run again, or go without a snapshot: -e raftmend_snapshot=false."
            raise StepFailed(f"The run stops, since no snapshot could be had. {why} {way_on}") from None
        context.notes.append(f"no snapshot could be had. {why}")
        return
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    context.outputs[instruction.output] = path
    if source:
        context.notes.append(f"{path}, from {source.name}, verified by its hash and its pages")
    else:
        context.notes.append(
            f"{path}, a copy of the database file. Its pages are whole, but it has no hash and may lack the last "
            "writes. `etcdutl snapshot restore` (etcdctl before etcd 3.5) takes it with --skip-hash-check"
        )
    _prune(_earlier(directory, instruction.name, copies=not source), [first, path], context.keep_snapshots)


def _obtain(context: Context, instruction: TakeSnapshot, path: str) -> Optional[Source]:
    """Leaves a verified file at the path, and returns who sent it: None for a copy of the database file."""
    database = instruction.database
    check_space(path, os.path.getsize(database) if os.path.isfile(database) else 0)
    sources = _settled_sources(context, instruction)
    deadline = time.monotonic() + _SECONDS
    own = sources[0]
    # The plan has judged the database file. If the member now shows itself unsound, the file is not copied.
    may_copy = instruction.may_copy and not (own.status and own.flaw)
    for source in sources:
        source.flaw = source.flaw or _download(source, path, deadline - time.monotonic())
        if not source.flaw:
            return source
    reasons = [f"{source.name} {source.flaw}" for source in sources]
    if may_copy:
        flaw = copy_database(database, path)
        if not flaw:
            return None
        reasons.append(f"{database} {flaw}")
    text = "; ".join(reasons)
    raise StepFailed(f"{text[0].upper()}{text[1:]}.")


def _settled_sources(context: Context, instruction: TakeSnapshot) -> List[Source]:
    deadline = time.monotonic() + (0 if instruction.may_copy else min(context.restart_timeout, _SETTLING_SECONDS))
    while True:
        sources = sources_for(context, instruction)
        if time.monotonic() >= deadline or not all(source.flaw for source in sources):
            return sources
        time.sleep(1)


def check_space(path: str, database_bytes: int) -> None:
    """`path` is that of the unfinished file, which has a directory to itself."""
    directory = os.path.dirname(os.path.dirname(path))
    needed, free = database_bytes + _RESERVE, shutil.disk_usage(directory).free
    if free < needed:
        raise StepFailed(f"{directory} has {free // _MEBIBYTE} MiB free, and a snapshot needs {needed // _MEBIBYTE}.")


def _download(source: Source, path: str, seconds: float) -> Optional[str]:
    """Returns what went wrong, if anything."""
    try:
        with open(path, "wb") as stream:
            check_space(path, source.status.database_bytes if source.status else 0)
            stream.writelines(source.maintenance.snapshot(seconds))
            stream.flush()
            os.fsync(stream.fileno())
    except RequestFailed as error:
        return f"sent no snapshot ({error})"
    flaw = flaw_in(path, hashed=True)
    return flaw and f"sent a snapshot that {flaw}"


def copy_database(database: str, path: str) -> Optional[str]:
    """Returns what went wrong, if anything. The copy is whole only if no transaction ended while it was read."""
    if not os.path.isfile(database):
        return "does not exist"
    for _attempt in range(_COPY_ATTEMPTS):
        try:
            with bolt.Database(database) as original, open(database, "rb") as source, open(path, "wb") as copy:
                shutil.copyfileobj(source, copy, _MEBIBYTE)
                if original.newest_meta() != original.meta:
                    continue
                copy.flush()
                os.fsync(copy.fileno())
        except bolt.Damaged as damage:
            return f"is damaged: {damage}"
        return flaw_in(path, hashed=False)
    return "kept changing while it was copied"


def flaw_in(path: str, hashed: bool, checksum: Any = None) -> Optional[str]:
    """None for a whole database, followed by its SHA-256 where etcd itself sent it.

    A new SHA-256 object in `checksum` ends as that of the whole of a hashed file, which saves reading it again.
    """
    if hashed and not _matches_its_hash(path, checksum or hashlib.sha256()):
        return "does not match its hash"
    damage = bolt.find_damage(path, HASH_BYTES if hashed else 0)
    return f"is damaged: {damage}" if damage else None


def _has_hash(path: str) -> bool:
    return os.path.getsize(path) % 512 == HASH_BYTES


def trailer_of(path: str) -> Optional[str]:
    """The hash at the end of a snapshot, in hex. It is not checked."""
    if not os.path.isfile(path) or not _has_hash(path):
        return None
    with open(path, "rb") as stream:
        stream.seek(-HASH_BYTES, os.SEEK_END)
        return stream.read().hex()


def _matches_its_hash(path: str, checksum: Any) -> bool:
    size = os.path.getsize(path) - HASH_BYTES
    with open(path, "rb") as stream:
        for start in range(0, size, _MEBIBYTE):
            checksum.update(stream.read(min(_MEBIBYTE, size - start)))
        trailer, expected = stream.read(), checksum.digest()
    checksum.update(trailer)
    return _has_hash(path) and trailer == expected


def _earlier(directory: str, name: str, copies: bool) -> List[str]:
    """The files of one kind, oldest first. They are told by their hash, since a copy may be named like a snapshot."""
    paths = (path for mark in ("", _COPY) for path in glob.glob(os.path.join(directory, f"*-{name}{mark}.db")))
    return sorted(path for path in paths if os.path.isfile(path) and _has_hash(path) != copies)


def _prune(paths: List[str], ours: List[str], keep: int) -> None:
    """The last of `ours` is the newest."""
    revisions = {path: progress.revision for path in paths for progress in [bolt.progress_of(path)] if progress}
    # A cluster that has lost its data gives sound snapshots too, with a lower revision.
    furthest = max(reversed([*paths, ours[-1]]), key=lambda path: revisions.get(path, 0))
    others = [path for path in paths if path not in ours]
    for path in others[: max(0, len(paths) - keep)]:
        if path != furthest:
            os.unlink(path)
