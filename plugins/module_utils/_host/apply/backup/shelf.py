"""The backups in a directory: their names, their manifests, whether they are whole, and which of them may go.

docs/backup.md promises the manifest's format. A field may be added; any other change needs a new FORMAT.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import socket
from typing import Iterator, List, NamedTuple, Optional

from ...errors import StepFailed
from ...etcd import bolt
from ...json_type import Json
from ...system.files import Unreadable, read_bytes
from .. import atomic, lock
from ..snapshot import flaw_in

FORMAT = 1
TIME = "%Y-%m-%dT%H:%M:%SZ"
_FIELDS = {
    "file": str,
    "bytes": int,
    "sha256": str,
    "time": str,
    "host": str,
    "cluster_id": str,
    "members": list,
    "etcd_version": str,
    "revision": int,
    "consistent_index": int,
    "source_id": str,
    "agreeing_ids": list,
}
_MEMBER_FIELDS = {"id": str, "name": str, "peer_urls": list, "client_urls": list, "is_learner": bool}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\Z")


class Backup(NamedTuple):
    path: str
    manifest: Json


class Listing(NamedTuple):
    # The oldest first. Each file has the size that its manifest states, and has not been read.
    backups: List[Backup]
    # A sentence for each file that has a manifest and is still no backup.
    unusable: List[str]


class Verified(NamedTuple):
    sha256: str
    progress: bolt.Progress
    # None for a snapshot that another tool has saved.
    manifest: Optional[Json]


def manifest_path(path: str) -> str:
    return path + ".json"


def name_for(manifest: Json) -> str:
    """Two files of one name have the same content, so saving one never destroys another."""
    return "etcd-{}-{}-{}.db".format(
        re.sub("[-:]", "", manifest["time"]), manifest["cluster_id"], manifest["sha256"][:8]
    )


def read_manifest(path: str) -> Optional[Json]:
    """Of the snapshot at this path. None where it has none. Raises StepFailed for one that cannot be used."""
    place = manifest_path(path)
    if not os.path.lexists(place):
        return None
    try:
        manifest = json.loads(read_bytes(place)[0].decode())
    except Unreadable as error:
        raise StepFailed(f"The manifest {place} {error.facts['error']}.") from None
    except (ValueError, RecursionError):
        raise StepFailed(f"The manifest {place} is cut short, or is not JSON.") from None
    if _has(manifest, {"format": int}) and manifest["format"] > FORMAT:
        raise StepFailed(
            f"The manifest {place} has format {manifest['format']}, and this release reads up to {FORMAT}. "
            "Upgrade raftmend.etcd."
        )
    if not (
        _has(manifest, dict(_FIELDS, format=int))
        and _TIME.match(manifest["time"])
        and all(_has(member, _MEMBER_FIELDS) for member in manifest["members"])
    ):
        raise StepFailed(f"The manifest {place} is damaged: a field is missing, or has the wrong type.")
    return dict(manifest)


def _has(value: object, fields: Json) -> bool:
    if not isinstance(value, dict):
        return False
    # Python takes true for a number.
    return all(
        isinstance(value.get(name), kind) and isinstance(value[name], bool) == (kind is bool)
        for name, kind in fields.items()
    )


def _with_manifests(directory: str) -> List[str]:
    """The paths of the snapshots, whether or not they exist."""
    names = os.listdir(directory) if os.path.isdir(directory) else []
    return [os.path.join(directory, name[: -len(".json")]) for name in sorted(names) if name.endswith(".db.json")]


def listing(directory: str) -> Listing:
    found = Listing([], [])
    for path in filter(os.path.isfile, _with_manifests(directory)):
        try:
            manifest = read_manifest(path)
            if manifest:
                _check_size(path, manifest)
                found.backups.append(Backup(path, manifest))
        except StepFailed as error:
            found.unusable.append(str(error))
        except FileNotFoundError:
            # The timer has just pruned it.
            continue
    found.backups.sort(key=lambda backup: (backup.manifest["time"], backup.manifest["revision"]))
    return found


def _check_size(path: str, manifest: Json) -> None:
    size = os.path.getsize(path)
    if size != manifest["bytes"]:
        raise StepFailed(f"{path} has {size} bytes, and its manifest says {manifest['bytes']}.")


def verify(path: str) -> Verified:
    """Read all of a snapshot, ours or etcdctl's. Raises StepFailed, with the file's name, unless it is whole."""
    if not os.path.isfile(path):
        raise StepFailed(f"{path} does not exist, or is not a regular file.")
    manifest, checksum = read_manifest(path), hashlib.sha256()
    if manifest:
        _check_size(path, manifest)
    flaw = flaw_in(path, hashed=True, checksum=checksum)
    progress = None if flaw else bolt.progress_of(path)
    if progress is None:
        raise StepFailed(f"{path} {flaw or 'has changed while it was read'}.")
    if manifest and manifest["sha256"] != checksum.hexdigest():
        raise StepFailed(f"{path} is a whole snapshot, but not the one that its manifest describes.")
    return Verified(checksum.hexdigest(), progress, manifest)


@contextlib.contextmanager
def workplace(directory: str, seconds: float) -> Iterator[str]:
    """An empty, private directory among the backups, for one backup or drill at a time. It waits that long for one."""
    # Several hosts may have mounted one directory.
    path = os.path.join(directory, ".unfinished-" + socket.gethostname())
    try:
        with lock.saving_backups(seconds):
            atomic.make_private_directory(directory)
            # A kill leaves it behind.
            shutil.rmtree(path, ignore_errors=True)
            os.mkdir(path, 0o700)
            try:
                yield path
            finally:
                shutil.rmtree(path, ignore_errors=True)
    except lock.Busy:
        raise StepFailed("Another backup is still at work here.") from None


def put(verified_path: str, directory: str, facts: Json) -> Backup:
    """The manifest goes in first and out last, so no backup is ever seen without it."""
    manifest = dict(facts, format=FORMAT, file=name_for(facts), host=socket.gethostname())
    path = os.path.join(directory, name_for(facts))
    atomic.write_private(manifest_path(path), json.dumps(manifest, indent=1, sort_keys=True).encode() + b"\n")
    os.rename(verified_path, path)
    atomic.sync_directory(path)
    return Backup(path, manifest)


def prune(new: Backup, keep: int) -> List[str]:
    """Make room after `new` has been verified. Returns the paths that were removed."""
    directory = os.path.dirname(new.path)
    older = [each for each in listing(directory).backups if each.path != new.path and _is_of_series(each, new)]
    # A cluster that has lost its data gives sound backups too, with a lower revision.
    furthest = max(reversed([*older, new]), key=lambda backup: int(backup.manifest["revision"]))
    removed = [each.path for each in older[: max(0, len(older) + 1 - keep)] if each is not furthest]
    for path in removed:
        os.unlink(path)
        os.unlink(manifest_path(path))
    _remove_lone_manifests(new)
    return removed


def _is_of_series(backup: Backup, new: Backup) -> bool:
    """Whether this host saved it, of the same cluster, and nobody has renamed it or put a link in its place."""
    return (
        all(backup.manifest[field] == new.manifest[field] for field in ("host", "cluster_id"))
        and os.path.basename(backup.path) == name_for(backup.manifest)
        and not os.path.islink(backup.path)
    )


def _remove_lone_manifests(new: Backup) -> None:
    """A kill between a backup's two files leaves one."""
    for path in _with_manifests(os.path.dirname(new.path)):
        with contextlib.suppress(StepFailed):
            manifest = None if os.path.lexists(path) else read_manifest(path)
            if manifest and _is_of_series(Backup(path, manifest), new):
                os.unlink(manifest_path(path))
