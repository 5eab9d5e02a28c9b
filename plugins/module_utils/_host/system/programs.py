"""What the kernel looks at when it is asked to run a file."""

import os
import re
import stat
import struct
import sys
from typing import Optional

from ..json_type import Json
from .commands import which
from .files import decode, obstacle

_HEAD_BYTES = 4096
_LOAD, _INTERPRETER = 1, 3
# By ELF class: where the header has its table's offset and its entries' size and count, and one entry's layout.
_LAYOUTS = {b"\x01": ("28xI10xHH", "II8xI"), b"\x02": ("32xQ14xHH", "I4xQ16xQ")}


def describe_program(name: str, user: Optional[str] = None, group: Optional[str] = None) -> Json:
    path = name if "/" in name else which(name) or name
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return {"path": path, "error": "is not a file"}
        with open(path, "rb") as stream:
            head = stream.read(_HEAD_BYTES)
    except (FileNotFoundError, NotADirectoryError):
        return {"path": path, "error": "is a broken symlink" if os.path.islink(path) else "does not exist"}
    except (OSError, ValueError):
        return {"path": path}
    facts = read_header(head)
    return dict(
        facts,
        path=path,
        size=status.st_size,
        mode=stat.S_IMODE(status.st_mode),
        noexec=bool(os.statvfs(path).f_flag & os.ST_NOEXEC),
        obstacle=obstacle(path, user, group, access=os.X_OK) if user else None,
        has_capabilities=_has_capabilities(path),
        lacks_interpreter="interpreter" in facts and not _is_there(facts["interpreter"]),
    )


def own_machine() -> Optional[int]:
    """The ELF machine of a program that is known to run here."""
    machine: Optional[int] = describe_program(sys.executable).get("machine")
    return machine


def read_header(head: bytes) -> Json:
    """Its `format`, its `interpreter`, and for ELF its `machine` and the size that its segments need."""
    script = re.match(rb"#![ \t]*(?:/usr/bin/env[ \t]+(?!-))?([^ \t\n\0]+)", head)
    if script:
        return {"format": "script", "interpreter": decode(script.group(1))}
    if head[:4] != b"\x7fELF" or head[4:5] not in _LAYOUTS:
        return {"format": "other"}
    order, (header, entry) = ">" if head[5:6] == b"\x02" else "<", _LAYOUTS[head[4:5]]
    facts: Json = {"format": "elf", "needed_size": 64}
    try:
        (facts["machine"],) = struct.unpack_from(order + "18xH", head)
        table, size, count = struct.unpack_from(order + header, head)
        facts["needed_size"] = table + size * count
        for index in range(count):
            kind, offset, length = struct.unpack_from(order + entry, head[table + index * size :])
            if kind == _LOAD:
                facts["needed_size"] = max(facts["needed_size"], offset + length)
            elif kind == _INTERPRETER and offset + length <= len(head):
                facts["interpreter"] = decode(head[offset : offset + length].partition(b"\0")[0])
    except struct.error:
        pass
    return facts


def _is_there(interpreter: str) -> bool:
    return os.path.exists(interpreter) if "/" in interpreter else bool(which(interpreter))


def _has_capabilities(path: str) -> bool:
    try:
        return "security.capability" in os.listxattr(path)
    except OSError:
        return False
