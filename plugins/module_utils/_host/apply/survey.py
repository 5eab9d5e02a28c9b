"""Look at a host before anything is put there. It only reads."""

import errno
import functools
import os
import shutil
import socket
from typing import Iterator, Optional, Tuple

from ..etcd.storage import has_wal, nearest
from ..protocol import SurveyHost
from ..system.commands import which
from ..system.files import obstacle
from ..system.parallel import gather
from . import atomic, start
from .context import Context


def survey(context: Context, instruction: SurveyHost) -> None:
    """It gives the `faults`, the data disk's `free_bytes`, the `existing` needed files and the program's `checksum`."""
    setup = instruction.setup
    jobs = {
        (host, port): functools.partial(_why_unreached, (host, port), context.timeout)
        for host, port in instruction.dial
    }
    faults = [*filter(None, gather(jobs, context.timeout + 2).values()), *start.listener_faults(setup.listeners)]
    faults += [f"it has no program {name}" for name in instruction.programs if not which(name)]
    faults += _path_faults(instruction)
    free = shutil.disk_usage(nearest(setup.data_dir)).free if setup.data_dir else None
    existing = list(filter(os.path.exists, setup.needed_files))
    program = atomic.read(instruction.program) if instruction.program else None
    context.outputs[instruction.output] = {
        "faults": faults,
        "free_bytes": free,
        "existing": existing,
        "checksum": None if program is None else atomic.digest(program),
    }


def _why_unreached(place: Tuple[str, int], timeout: float) -> Optional[str]:
    """A refusal comes from the host itself, so no firewall drops what is sent to that port."""
    try:
        socket.create_connection(place, timeout).close()
    except OSError as error:
        if error.errno != errno.ECONNREFUSED:
            return "it cannot reach port {1} of {0} ({2})".format(*place, error.strerror or error)
    return None


def _path_faults(instruction: SurveyHost) -> Iterator[str]:
    setup = instruction.setup
    if setup.data_dir and has_wal(setup.data_dir, setup.wal_dir):
        yield f"{setup.wal_dir or setup.data_dir} holds the data of an earlier etcd, which must be moved away first"
    for path, checksum in instruction.new_files.items():
        if os.path.lexists(path) and not (os.path.isfile(path) and atomic.digest(atomic.read(path) or b"") == checksum):
            yield f"{path} exists with other content, and must be moved away first"
    for place in dict.fromkeys(map(nearest, instruction.directories)):
        if not os.path.isdir(place):
            yield f"{place} is not a directory"
        elif os.statvfs(place).f_flag & os.ST_RDONLY:
            yield f"{place} is on a file system that is read-only"
    for directory, user, group, mount in instruction.readers:
        closed = obstacle(nearest(directory), user, group, mount, access=1)
        # A container does not pass through the directories above its mount.
        if closed and (closed + "/").startswith(mount.rstrip("/") + "/"):
            yield f"its user {user} may not enter {closed}"
