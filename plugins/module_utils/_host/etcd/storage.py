"""A member's data directory. Only the first bytes of its WAL are read: they say whose data it is."""

import os
import struct
from typing import Any, Dict, Optional, Tuple, Union

from ..system.files import describe
from .protobuf import fields_of

IN_MEMORY = ("tmpfs", "ramfs")
_METADATA_RECORD = 1
_HEADER_BYTES = 256


def describe_storage(data_dir: str, wal_dir: Optional[str] = None) -> Dict[str, Any]:
    places = [_nearest(path) for path in (data_dir, wal_directory(data_dir, wal_dir))]
    # Where the WAL has a disk of its own, the worse of the two counts.
    space = min(map(os.statvfs, places), key=lambda stats: stats.f_bavail / stats.f_blocks if stats.f_blocks else 1)
    filesystems = [_filesystem(place) for place in places]
    member_id, cluster_id = wal_identity(wal_directory(data_dir, wal_dir))
    database = os.path.join(data_dir, "member", "snap", "db")
    return {
        "has_wal": has_wal(data_dir, wal_dir),
        "filesystem": next((kind for kind in filesystems if kind in IN_MEMORY), filesystems[0]),
        "free_bytes": space.f_bavail * space.f_frsize,
        "total_bytes": space.f_blocks * space.f_frsize,
        "db_bytes": os.path.getsize(database) if os.path.isfile(database) else None,
        "member_id": member_id,
        "cluster_id": cluster_id,
        **_access(data_dir),
    }


def _access(path: str) -> Dict[str, Any]:
    try:
        facts = describe(path, b"", os.stat(path))
    except OSError:
        facts = {}
    return {name: facts.get(name) for name in ("mode", "owner", "group")}


def wal_directory(data_dir: str, wal_dir: Optional[str]) -> str:
    return wal_dir or os.path.join(data_dir, "member", "wal")


def _nearest(path: str) -> str:
    path = os.path.realpath(path)
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def wal_identity(directory: str) -> Tuple[Optional[str], Optional[str]]:
    """The member's and the cluster's id, in hex. Every segment begins with a checksum record, and then these."""
    try:
        path = os.path.join(directory, max(name for name in os.listdir(directory) if name.endswith(".wal")))
        if not os.path.isfile(path):
            return None, None
        with open(path, "rb") as stream:
            header = stream.read(_HEADER_BYTES)
        record, rest = _next_record(header)
        record = record if record.get(1) == _METADATA_RECORD else _next_record(rest)[0]
        data = record.get(3)
        ids = fields_of(data) if record.get(1) == _METADATA_RECORD and isinstance(data, bytes) else {}
    except (OSError, ValueError, struct.error):
        return None, None
    member, cluster = ids.get(1), ids.get(2)
    if not isinstance(member, int) or not isinstance(cluster, int):
        return None, None
    return format(member, "x"), format(cluster, "x")


def _next_record(data: bytes) -> Tuple[Dict[int, Union[int, bytes]], bytes]:
    """The top byte of the length gives the padding."""
    (frame,) = struct.unpack_from("<Q", data)
    end = 8 + frame % (1 << 56)
    return fields_of(data[8:end]), data[end + (frame >> 56 & 7) :]


def has_wal(data_dir: str, wal_dir: Optional[str] = None) -> Optional[bool]:
    """None where it cannot be told."""
    try:
        return any(name.endswith(".wal") for name in os.listdir(wal_directory(data_dir, wal_dir)))
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return None


def _filesystem(path: str) -> Optional[str]:
    best, kind = "", None
    with open("/proc/self/mounts", encoding="utf-8", errors="surrogateescape") as mounts:
        for fields in map(str.split, mounts):
            point = fields[1].replace("\\040", " ").rstrip("/") + "/"
            if (path + "/").startswith(point) and len(point) >= len(best):
                best, kind = point, fields[2]
    return kind
