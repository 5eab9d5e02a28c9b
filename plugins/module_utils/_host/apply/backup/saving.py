"""Carry out a host's backup job. The playbook and the timer both come here."""

import hashlib
import os
import time
from typing import Iterator, List, NamedTuple, Tuple

from ...errors import StepFailed
from ...etcd import bolt
from ...etcd.client import RequestFailed
from ...json_type import Json
from ...protocol import BackupJob
from ..context import Context
from ..detached import tell_progress
from ..snapshot import check_space, flaw_in
from ..snapshot_sources import Source
from . import command, shelf
from .sources import Cluster, find_cluster

_MEBIBYTE = 1 << 20
_PROGRESS_SECONDS = 10


class Outcome(NamedTuple):
    paths: List[str]
    notes: List[str]
    # Whole sentences.
    failures: List[str]


class _BadSnapshot(Exception):
    """Another member may do better. The message follows this one's name."""


def save_all(context: Context, job: BackupJob, patience: float) -> Outcome:
    """A cluster gets `patience` seconds to have a leader. One that fails does not keep the next from being saved."""
    outcome = Outcome([], [], [])
    for member in job.members:
        try:
            with shelf.workplace(job.directory, 2 * job.seconds) as workplace:
                cluster = find_cluster(context, member, patience)
                # The name keeps it from tools that look for *.db.
                backup, source = _save(job, cluster, member, os.path.join(workplace, "snapshot"))
                outcome.notes.extend(_told(backup, cluster, source))
                outcome.paths.append(backup.path)
                outcome.notes.extend(f"pruned {path}" for path in shelf.prune(backup, job.keep))
                if job.command:
                    command.run_after(job.command, backup.path, job.seconds)
                    outcome.notes.append("raftmend_backup_command has succeeded")
        except StepFailed as error:
            outcome.failures.append(str(error))
        except OSError as error:
            outcome.failures.append(f"{error.filename or job.directory}: {error.strerror or error}.")
    return outcome


def _save(job: BackupJob, cluster: Cluster, member: Json, partial: str) -> Tuple[shelf.Backup, Source]:
    for source in (source for source in cluster.sources if not source.flaw):
        try:
            facts = _receive(cluster, source, partial, job.seconds, _shares_disk(job, member))
        except _BadSnapshot as flaw:
            source.flaw = str(flaw)
        else:
            return shelf.put(partial, job.directory, facts), source
    reasons = "; ".join(f"{source.name} {source.flaw}" for source in cluster.sources)
    raise StepFailed(f"No member gave a sound snapshot: {reasons}.")


def _shares_disk(job: BackupJob, member: Json) -> bool:
    return os.path.isdir(member["data_dir"]) and os.stat(member["data_dir"]).st_dev == os.stat(job.directory).st_dev


def _receive(cluster: Cluster, source: Source, path: str, seconds: int, shares_disk: bool) -> Json:
    """Leaves a verified file at the path, and returns what its manifest says of it."""
    size, version = (source.status.database_bytes, source.status.version) if source.status else (0, "")
    began = time.strftime(shelf.TIME, time.gmtime())
    with open(path, "wb", _MEBIBYTE, opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
        # etcd needs room for a second database, to defragment its own or to take one from the leader.
        check_space(path, 2 * size if shares_disk else size)
        try:
            stream.writelines(with_progress(source.maintenance.snapshot(seconds), size))
        except RequestFailed as error:
            raise _BadSnapshot(f"sent no snapshot ({error})") from None
        stream.flush()
        os.fsync(stream.fileno())
    checksum = hashlib.sha256()
    flaw = flaw_in(path, hashed=True, checksum=checksum)
    progress = None if flaw else bolt.progress_of(path)
    if progress is None:
        raise _BadSnapshot(f"sent a snapshot that {flaw or 'cannot be read'}")
    return {
        "bytes": os.path.getsize(path),
        "sha256": checksum.hexdigest(),
        "time": began,
        "cluster_id": cluster.id,
        "members": cluster.members,
        "etcd_version": version,
        "revision": progress.revision,
        "consistent_index": progress.consistent_index,
        "source_id": source.member_id,
        "agreeing_ids": sorted(source.agreeing or [str(source.member_id)]),
    }


def with_progress(pieces: Iterator[bytes], size: int) -> Iterator[bytes]:
    received, told = 0, time.monotonic()
    began = told
    for piece in pieces:
        received += len(piece)
        if time.monotonic() - told >= _PROGRESS_SECONDS:
            told = time.monotonic()
            tell_progress(f"{received // _MEBIBYTE} of {size // _MEBIBYTE} MiB received")
        yield piece
    if told > began:
        tell_progress(f"{received // _MEBIBYTE} MiB received; now its pages are verified")


def _told(backup: shelf.Backup, cluster: Cluster, source: Source) -> Iterator[str]:
    manifest, voters = backup.manifest, sum(not member["is_learner"] for member in cluster.members)
    agreeing = len(manifest["agreeing_ids"])
    yield backup.path
    yield (
        f"revision {manifest['revision']}, {manifest['bytes'] / _MEBIBYTE:.1f} MiB, from {source.name}, "
        "verified by its hash and its pages"
    )
    for passed in cluster.sources[: cluster.sources.index(source)]:
        yield f"{passed.name} {passed.flaw}, and was passed over"
    if 2 * agreeing <= voters:
        yield f"only {agreeing} of {voters} voters could be shown to hold this data"
    elif voters > 1:
        yield f"{agreeing} of {voters} voters were found to hold the same data, which is a majority"
