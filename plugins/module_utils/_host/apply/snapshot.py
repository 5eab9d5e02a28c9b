"""Take and verify a copy of the keyspace. It holds every Secret, so it stays here, for root alone."""

import base64
import glob
import hashlib
import http.client
import json
import os
import shutil
import struct
from typing import BinaryIO, Iterator, Optional

from ..ask import Asker
from ..connection import Connection, Failed
from ..probe import gateway_prefix
from . import atomic, journal
from .context import Context
from .outcome import Json, Stop

_MEBIBYTE = 1 << 20
# What must stay free afterwards: etcd may share the disk, and makes its WAL in files of 64 MiB.
_RESERVE = 192 * _MEBIBYTE
_SECONDS = 600
_BOLT_MAGIC = 0xED0CDAED


def take(context: Context, operation: Json) -> None:
    directory = os.path.join(journal.HOME, "snapshots")
    path = os.path.join(directory, "{}-{}.db".format(context.run, operation["name"]))
    if os.path.exists(path):
        # A resumed run must not replace the one from before its first change.
        path = os.path.join(directory, "{}.resumed-{}.db".format(context.run, operation["name"]))
    unfinished = os.path.join(directory, ".unfinished")
    asker = Asker(operation["access"], context.login, context.timeout)
    serving = "version" in asker.state()
    try:
        _check_space(directory, operation["database"])
        os.makedirs(unfinished, mode=0o700, exist_ok=True)
        partial = os.path.join(unfinished, "snapshot.db")
        by_api = serving and (_save(asker, partial) or _stream(asker, partial))
        if not by_api and not _copy(operation["database"], partial):
            context.notes.append("no snapshot could be had: neither etcdctl nor the gateway gives one")
            return
        if not is_sound(partial, hashed=by_api):
            raise Stop("The snapshot does not verify.")
        os.chmod(partial, 0o600)
        os.rename(partial, path)
    except (Stop, OSError) as error:
        if operation["required"]:
            raise Stop(f"{error} No restart goes without a snapshot, unless raftmend_snapshot=false.") from None
        context.notes.append(f"no snapshot could be had: {error}")
        return
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    context.outputs["snapshot " + operation["name"]] = path
    hint = "" if by_api else "; a copy of the database, to restore with --skip-hash-check"
    context.notes.append(f"{path}, verified{hint}")
    _prune(directory, path, context.keep_snapshots)


def _prune(directory: str, newest: str, keep: int) -> None:
    earlier = sorted(set(glob.glob(os.path.join(directory, "*-" + newest.rpartition("-")[2]))) - {newest})
    for path in earlier[: max(0, len(earlier) + 1 - keep)]:
        os.unlink(path)


def _check_space(directory: str, database: str) -> None:
    atomic.make_private_directory(directory)
    needed = (os.path.getsize(database) if os.path.isfile(database) else 0) + _RESERVE
    free = shutil.disk_usage(directory).free
    if free < needed:
        raise Stop(f"{directory} has {free // _MEBIBYTE} MiB free, and a snapshot needs {needed // _MEBIBYTE}.")


def _save(asker: Asker, path: str) -> bool:
    # etcdctl verifies the member's certificate, and where that fails it tries again until its deadline.
    return asker.etcdctl(["endpoint", "status"]).ok and asker.etcdctl(["snapshot", "save", path], timeout=_SECONDS).ok


class _Download(Connection):
    def lines(self, path: str) -> Iterator[bytes]:
        self._live().sendall(f"POST {path} HTTP/1.1\r\nHost: etcd\r\nContent-Length: 2\r\n\r\n{{}}".encode())
        response = http.client.HTTPResponse(self)  # type: ignore[arg-type]
        response.begin()
        return iter(response.readline, b"")


def _stream(asker: Asker, path: str) -> bool:
    download = _Download(str(asker.url), asker.credentials, _SECONDS)
    try:
        with download, open(path, "wb") as stream:
            for line in download.lines(gateway_prefix(asker.version) + "/maintenance/snapshot"):
                stream.write(base64.b64decode(json.loads(line.decode())["result"].get("blob", "")))
            stream.flush()
            os.fsync(stream.fileno())
    except (Failed, http.client.HTTPException, ConnectionError, ValueError, KeyError):
        return False
    return True


def _copy(database: str, path: str) -> bool:
    """The file itself, which is whole only if no transaction ended while it was read."""
    if not os.path.isfile(database):
        return False
    with open(database, "rb") as source, open(path, "wb") as copy:
        before = _newest_meta(source)
        source.seek(0)
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.fsync(copy.fileno())
        return before == _newest_meta(source)


def _newest_meta(stream: BinaryIO) -> Optional[Json]:
    """bbolt begins with two meta pages, each with an FNV-1a checksum."""
    metas = []
    for offset in (0, 4096, 16384, 65536):
        page = os.pread(stream.fileno(), 64, offset + 16).ljust(64, b"\0")
        magic, _unused, page_size, _unused, _unused, _unused, _unused, pages, transaction, stated = struct.unpack(
            "=IIIIQQQQQQ", page
        )
        checksum = 0xCBF29CE484222325
        for byte in page[:56]:
            checksum = (checksum ^ byte) * 0x100000001B3 % (1 << 64)
        if magic == _BOLT_MAGIC and checksum == stated:
            metas.append({"transaction": transaction, "bytes": pages * page_size})
    return max(metas, key=lambda meta: meta["transaction"], default=None)


def is_sound(path: str, hashed: bool) -> bool:
    """A whole database, followed by its SHA-256 where etcd itself sent it."""
    size = os.path.getsize(path) - (32 if hashed else 0)
    with open(path, "rb") as stream:
        meta = _newest_meta(stream)
        if not meta or meta["bytes"] > size:
            return False
        checksum = hashlib.sha256()
        while hashed and stream.tell() < size:
            checksum.update(stream.read(min(_MEBIBYTE, size - stream.tell())))
        return not hashed or stream.read() == checksum.digest()
