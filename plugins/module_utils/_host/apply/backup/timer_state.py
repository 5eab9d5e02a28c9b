"""What the timer has done so far, kept for a diagnosis. It holds nothing secret, unlike the timer's job."""

import calendar
import glob
import json
import os
import re
import time
from typing import Optional

from ...errors import StepFailed
from ...json_type import Json
from ...system import units
from ...system.commands import run
from .. import atomic, journal

FORMAT = 1
SERVICE, TIMER = "raftmend-backup.service", "raftmend-backup.timer"
UNITS = "/etc/systemd/system"


def own_path(name: str) -> str:
    return os.path.join(journal.HOME, "backup", name)


def read() -> Json:
    """The `schedule`, the `seconds` that a run may take, when the next is `due`, and the `last` and the last `good`."""
    path = own_path("state.json")
    try:
        state = dict(json.loads((atomic.read(path) or b"").decode()))
        if state["format"] > FORMAT:
            raise StepFailed(f"{path} has format {state['format']}, and this release reads up to {FORMAT}.")
    except (ValueError, KeyError, TypeError):
        raise StepFailed(f"{path} is missing or damaged.") from None
    return state


def read_or_begin() -> Json:
    try:
        return read()
    except StepFailed:
        return {}


def update(**fields: object) -> None:
    state = dict(read_or_begin(), format=FORMAT, **fields)
    atomic.write_private(own_path("state.json"), json.dumps(state, indent=1, sort_keys=True).encode())


def next_time(schedule: str) -> Optional[int]:
    """None where systemd is too old to tell, before 236. Raises StepFailed for a schedule that would never run."""
    answer = run(["systemd-analyze", "calendar", schedule], timeout=30)
    found = re.search(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC$", answer.text.partition("Next elapse")[2], re.MULTILINE)
    if "Failed to parse" in answer.error or "Next elapse: never" in answer.text:
        why = "names no time in the future" if answer.ok else "is not a calendar expression that systemd reads here"
        raise StepFailed(f"raftmend_backup_schedule {why}: {schedule!r}. Examples are `daily` and `*-*-* 03:30`.")
    return calendar.timegm(time.strptime(found.group(1), "%Y-%m-%d %H:%M:%S")) if found else None


def overview() -> Json:
    """On a host without the timer this costs one look at a file."""
    if not os.path.lexists(os.path.join(UNITS, TIMER)):
        return {"installed": False}
    try:
        state = read()
        paths = state.get("good", {}).get("paths", ())
    except PermissionError:
        return {"installed": True, "error": "only root can read its state"}
    except (StepFailed, OSError, AttributeError) as error:
        return {"installed": True, "damaged": str(error)}
    shown = {unit["Id"]: unit for unit in units.show([TIMER, SERVICE])}
    if TIMER not in shown or SERVICE not in shown:
        return {"installed": True, "error": "systemd did not answer"}
    return dict(
        state,
        installed=True,
        is_active=shown[TIMER].get("ActiveState") == "active",
        is_enabled=shown[TIMER].get("UnitFileState") == "enabled",
        service_result=shown[SERVICE].get("Result"),
        missing=[path for path in paths if _is_gone(path)],
    )


def _is_gone(path: str) -> bool:
    """A backup that the playbook has saved since may have pruned it. Names have the time, and then the cluster."""
    directory, name = os.path.split(path)
    _etcd, saved, cluster_id = name.split("-")[:3]
    others = glob.glob(os.path.join(glob.escape(directory), f"etcd-*-{cluster_id}-*.db"))
    return not any(os.path.basename(other).split("-")[1] >= saved for other in others)
