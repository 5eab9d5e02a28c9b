"""What keeps etcd from opening its data: the rights of its user, and another process's lock."""

import contextlib
import glob
import os
import stat
from typing import Iterator, List, Optional, Tuple

from ..etcd.storage import database_path, nearest
from ..json_type import Json
from ..system.files import describe, obstacle, peek
from ..system.processes import pids, program_of, started_at

_READ, _WRITE, _ENTER = 4, 2, 1
_CAP_DAC_OVERRIDE = 1 << 1
_MOST = 8


def denials(data_dir: str, wal_dir: str, wanted: Json, pid: Optional[int]) -> List[Json]:
    """The outermost first."""
    user, groups = _identity(pid) if pid else (wanted["user"], [wanted["group"]])
    found: List[Json] = []
    for path, access, action in _needs(data_dir, wal_dir) if user and wanted["user"] else ():
        mount = max((root for root in wanted["mounts"] if f"{path}/".startswith(f"{root}/")), key=len, default="/")
        own = data_dir if f"{path}/".startswith(f"{data_dir}/") else wal_dir
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for blocked in _in_the_way(path, access, str(user), groups, mount, own):
                if any(denial["path"] == blocked for denial in found):
                    continue
                facts = describe(blocked, b"", os.stat(blocked))
                to = action if os.path.samefile(blocked, path) else "enter"
                found.append({"path": blocked, "owner": facts["owner"], "mode": facts["mode"], "to": to})
    return found[:_MOST]


def _in_the_way(path: str, access: int, user: str, groups: List[Optional[str]], mount: str, own: str) -> Iterator[str]:
    """The first obstacle, and the next ones for as long as each lies above `own`, the member's directory."""
    while True:
        steps = [obstacle(path, user, group, mount, access=access) for group in groups]
        blocked = steps[0] if all(steps) else None
        if not blocked:
            return
        yield blocked
        above = blocked.rstrip("/") + "/"
        if not (path.startswith(above) and own.startswith(above)):
            return
        mount = above + path[len(above) :].partition("/")[0]


def _identity(pid: int) -> Tuple[Optional[str], List[Optional[str]]]:
    """The user and the groups that a process really has. No user where modes do not bind it."""
    lines = (line.partition(":") for line in peek(f"/proc/{pid}/status").splitlines())
    status = {name: value.split() for name, _colon, value in lines}
    if not status or int(status["CapEff"][0], 16) & _CAP_DAC_OVERRIDE:
        return None, []
    return status["Uid"][-1], [status["Gid"][-1], *status["Groups"]]


def _needs(data_dir: str, wal_dir: str) -> Iterator[Tuple[str, int, str]]:
    if not os.path.exists(data_dir):
        yield nearest(data_dir), _WRITE | _ENTER, "create"
    snap_dir = os.path.dirname(database_path(data_dir))
    for directory in (data_dir, os.path.dirname(snap_dir), snap_dir, wal_dir):
        yield directory, _READ | _WRITE | _ENTER, "write"
    for path in (database_path(data_dir), *_matching(wal_dir, "*.wal"), *_matching(wal_dir, "[01].tmp")):
        yield path, _READ | _WRITE, "write"
    for path in _matching(snap_dir, "*.snap")[-1:]:
        yield path, _READ, "read"


def _matching(directory: str, pattern: str) -> List[str]:
    return sorted(glob.glob(os.path.join(glob.escape(directory), pattern)))


def not_private(data_dir: str) -> List[str]:
    directories = (data_dir, os.path.join(data_dir, "member"), os.path.join(data_dir, "member", "snap"))
    return [
        path for path in directories if os.path.isdir(path) and stat.S_IMODE(os.stat(path).st_mode) & 0o777 != 0o700
    ]


def lock_holders(path: str, own_pid: Optional[int]) -> List[Json]:
    """The processes, besides the member's own, that hold a lock on the file. Taking one to find out could stop etcd."""
    if not os.path.isfile(path):
        return []
    inode = f":{os.stat(path).st_ino}"
    locks = [line.split() for line in peek("/proc/locks").splitlines() if "FLOCK" in line and "->" not in line]
    if all(words[4] == str(own_pid) for words in locks if words[5].endswith(inode)):
        return []
    # The list names the process that took the lock, which may have handed it on, and not always the right device.
    holders = [pid for pid in pids() if pid != own_pid and _holds(pid, path)][:_MOST]
    return [{"pid": pid, "program": program_of(pid), "started": started_at(pid)} for pid in holders]


def _holds(pid: int, path: str) -> bool:
    for link in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(OSError):
            # The name comes first, since a look at any other file could hang on a dead mount.
            if os.readlink(link).endswith("/db") and os.path.samefile(link, path):
                lines = peek(link.replace("/fd/", "/fdinfo/")).splitlines()
                if any(line.startswith("lock:") and "->" not in line for line in lines):
                    return True
    return False
