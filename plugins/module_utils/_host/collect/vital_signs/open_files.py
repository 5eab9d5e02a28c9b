"""How many files a process has open, and who holds its connections."""

import os
import re
from collections import Counter
from typing import Optional

from ...json_type import Json
from ...system.files import peek
from ...system.network import connections_of
from ...system.processes import program_of

_MOST_GROUPS = 50
# etcd keeps 150 descriptors from each client listener, so with a low limit one is full long before the process is.
_RESERVED = 150


def describe_open_files(pid: int) -> Optional[Json]:
    limit = re.search(r"^Max open files +(\d+)", peek("/proc/{}/limits".format(pid)), re.MULTILINE)
    try:
        count = len(os.listdir("/proc/{}/fd".format(pid)))
    except OSError:
        return None
    if not limit:
        return None
    facts: Json = {"open": count, "limit": int(limit.group(1))}
    if count >= (facts["limit"] - _RESERVED) // 2:
        groups = Counter((each["listener"], each["remote"], each["holder"]) for each in connections_of(pid))
        facts["connections"] = [
            {"listener": listener, "remote": remote, "count": number, **_holder(holder)}
            for (listener, remote, holder), number in groups.most_common(_MOST_GROUPS)
        ]
        accepted = Counter(listener for listener, _remote, _pid in groups.elements() if listener)
        facts["accepted"] = [{"listener": listener, "count": number} for listener, number in accepted.most_common()]
    return facts


def _holder(pid: Optional[int]) -> Json:
    if not pid:
        return {}
    unit = re.search(r"/([^/\n]+\.service)$", peek("/proc/{}/cgroup".format(pid)), re.MULTILINE)
    return {"pid": pid, "program": program_of(pid), "unit": unit and unit.group(1)}
