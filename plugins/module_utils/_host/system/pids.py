"""Tell a process from a later one that has the same pid."""

from typing import List, Optional

# A pid and its start in clock ticks.
Process = List[int]


def identify(pid: int) -> Optional[Process]:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stream:
            fields = stream.read().rpartition(b")")[2].split()
    except OSError:
        return None
    return [pid, int(fields[19])] if fields and fields[0] != b"Z" else None


def is_alive(process: Optional[Process]) -> bool:
    return process is not None and identify(process[0]) == process
