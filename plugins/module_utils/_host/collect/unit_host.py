"""Facts about what a service needs of its host. Only for a unit that fails is a program run."""

import grp
import os
import pwd
import time
from typing import Any, Callable, Dict, List, Optional

from ..etcd.storage import mount_of, nearest
from ..json_type import Json
from ..system.commands import run
from ..system.denials import find_denials
from ..system.files import peek
from ..system.last_start import describe_last_start
from ..system.network import borrowed
from ..system.programs import describe_program, own_machine

# The commands that it may run, one after another.
_COMMANDS = 5


def describe_unit_host(wanted: Json, deadline: float) -> Json:
    """`deadline` is on the monotonic clock."""
    user, group = wanted["user"], wanted["group"]
    facts: Json = {
        "filesystems": [_filesystem(path) for path in wanted["directories"]],
        "lacks_user": _is_unknown(pwd.getpwnam, user),
        "lacks_group": _is_unknown(grp.getgrnam, group),
        "machine": own_machine(),
        "borrowed_ports": borrowed(wanted["ports"]) if wanted["ports"] else [],
    }
    programs = wanted["programs"]
    if wanted["failing_unit"]:
        timeout = (deadline - time.monotonic()) / _COMMANDS
        facts.update(describe_last_start(wanted["failing_unit"], timeout))
        facts["denials"] = find_denials(wanted["program"], timeout)
        facts["mounted"] = _mounted([each["mount_point"] for each in facts["filesystems"]], timeout)
        facts["uptime"] = time.monotonic()
        facts["first_open_port"] = int(peek("/proc/sys/net/ipv4/ip_unprivileged_port_start") or 1024)
        commands = facts.get("commands") or []
        programs = [command["path"] for command in commands if command["setting"] == "ExecStart"] + programs
    return dict(facts, programs=[describe_program(name, user, group) for name in dict.fromkeys(programs)])


def _filesystem(path: str) -> Json:
    """The one that holds this path, or would."""
    space = os.statvfs(nearest(path))
    return {
        "path": path,
        "mount_point": mount_of(nearest(path))[0],
        "read_only": bool(space.f_flag & os.ST_RDONLY),
        "inodes": space.f_files,
        "free_inodes": space.f_favail,
    }


def _mounted(points: List[str], timeout: float) -> Dict[str, int]:
    """When each was mounted, in microseconds since the boot. systemd also notices a mount that it did not make."""
    points = sorted(set(points) - {"/"})
    command = ["systemctl", "show", "--property=Where,ActiveEnterTimestampMonotonic", "--", *points]
    blocks = run(command, timeout).text.split("\n\n") if points else []
    states = (dict(line.partition("=")[::2] for line in block.splitlines()) for block in blocks)
    return {each["Where"]: int(each["ActiveEnterTimestampMonotonic"]) for each in states if len(each) == 2}


def _is_unknown(look_up: Callable[[str], Any], name: Optional[str]) -> bool:
    try:
        return bool(name and not name.isdigit() and not look_up(name))
    except (KeyError, ValueError):
        return True
