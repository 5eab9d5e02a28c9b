"""Who is connected to a member. It only reads."""

import time
from typing import Dict, Optional, Tuple

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import ListCallers
from ..system import pids
from ..system.network import connections_of
from ..system.processes import program_of
from .context import Context


def list_callers(context: Context, instruction: ListCallers) -> None:
    """Each has the `port` that it dialled and its `address`. One on this host also has its `pid` and `program`."""
    deadline = time.monotonic() + instruction.seconds
    seen: Dict[Tuple[int, str, Optional[int]], Json] = {}
    while True:
        for connection in connections_of(instruction.pid):
            listener, address, pid = connection["listener"], connection["remote"], connection["holder"]
            # etcd's gateway is a client of etcd.
            if listener and pid != instruction.pid:
                caller = {"port": listener[1], "address": address, "pid": pid, "program": pid and program_of(pid)}
                seen.setdefault((listener[1], address, pid), caller)
        if time.monotonic() >= deadline:
            break
        time.sleep(0.25)
    if not pids.identify(instruction.pid):
        raise StepFailed("etcd has ended since it was read, so its clients cannot be listed. Run again.")
    context.outputs[instruction.output] = list(seen.values())
