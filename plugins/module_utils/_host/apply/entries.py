"""Whether an entry of a journal still holds on this host. It only reads."""

import os
from typing import List, Optional

from ..errors import StepFailed
from ..json_type import Json
from ..system import pids
from . import atomic

# What the first release gave kubeadm by default. Its journals do not say.
_KUBEADM_TIMEOUT = 120
# A file's date comes from a coarser clock.
_CLOCK_SLACK = 1


def state_of(path: str, kind: str = "file") -> Optional[Json]:
    """For a change of the kind "access" the content is not read, since the file may be a whole database."""
    if not os.path.exists(path):
        return None
    data = None if kind == "access" or os.path.isdir(path) else atomic.read(path)
    return {"sha256": None if data is None else atomic.digest(data), "access": atomic.access_of(path)}


def in_force(entry: Json) -> bool:
    """Whether the file is as this entry left it."""
    try:
        now, after = state_of(entry["path"], entry["kind"]), entry["after"]
    except (StepFailed, OSError):
        return False
    if entry["undone"] or not now or not after:
        return not entry["undone"] and now == after
    return bool(now["sha256"] == after["sha256"] if entry["kind"] == "file" else now["access"] == after["access"])


def still_unloaded(entry: Json) -> List[str]:
    waiting = {} if entry["undone"] else entry.get("readers", {})
    return sorted(key for key, process in waiting.items() if process and pids.is_alive(process))


def with_outcome(entry: Json) -> Json:
    """Fill in `after` for a killed renewal. A file that was written within kubeadm's timeout counts as kubeadm's."""
    if entry["kind"] != "file" or entry["after"] != entry["before"] or not os.path.isfile(entry["path"]):
        return entry
    delay = os.stat(entry["path"]).st_mtime - entry["time"]
    is_kubeadms = -_CLOCK_SLACK <= delay <= entry.get("timeout", _KUBEADM_TIMEOUT)
    return dict(entry, after=state_of(entry["path"])) if is_kubeadms else entry
