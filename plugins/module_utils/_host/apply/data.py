"""Move a member's data aside. It is only renamed, so its size does not matter and none of it is read."""

import contextlib
import errno
import itertools
import os

from ..errors import StepFailed
from ..protocol import MoveDataAside
from . import atomic, stop
from .context import Context


def move_aside(context: Context, instruction: MoveDataAside) -> None:
    """The directories themselves stay, with their owner and mode, since they may be mount points."""
    setup = instruction.target.before
    stop.check_is_kept_stopped(instruction.target)
    if not os.path.isdir(setup.data_dir) and not instruction.may_be_missing:
        raise StepFailed(f"The data directory {setup.data_dir} does not exist. Is its volume mounted?")
    member = os.path.realpath(os.path.join(setup.data_dir, "member"))
    wal = os.path.realpath(setup.wal_dir or member)
    # The WAL goes first. If the step dies between the two, the start rule refuses what is left.
    if not (wal + "/").startswith(member + "/") and os.path.isdir(wal) and os.listdir(wal):
        access = atomic.access_of(wal)
        if not _move(context, wal, unused(f"{wal}.aside-{context.run}")):
            raise StepFailed(f"{wal} is a mount point, and cannot be renamed. Nothing was moved.")
        os.mkdir(wal, 0o700)
        atomic.set_access(wal, access)
    if not os.path.isdir(member):
        context.notes.append(f"{setup.data_dir} holds no data, so none was moved")
        return
    # A rename cannot leave a file system, so on a mount point the data stays inside its directory.
    data_dir = os.path.dirname(member)
    for place in map(unused, (f"{data_dir}.aside-{context.run}", f"{data_dir}/aside-{context.run}")):
        with contextlib.suppress(OSError):
            os.mkdir(place, 0o700)
        if os.path.isdir(place):
            if _move(context, member, os.path.join(place, "member")):
                return
            os.rmdir(place)
    raise StepFailed(f"{member} cannot be renamed. It is a mount point, or its disk is full or read-only.")


def unused(path: str) -> str:
    """A run that is resumed may move the same directory again, and must not touch what it moved before."""
    names = itertools.chain([path], (f"{path}.{number}" for number in itertools.count(2)))
    return next(name for name in names if not os.path.lexists(name))


def _move(context: Context, source: str, destination: str) -> bool:
    """False where a mount point is in the way."""
    context.announce({"move": source, "to": destination})
    try:
        os.rename(source, destination)
    except OSError as error:
        if error.errno in (errno.EXDEV, errno.EBUSY):
            return False
        raise
    context.changed = True
    for path in (source, destination, os.path.dirname(destination)):
        atomic.sync_directory(path)
    context.notes.append(f"{source} is now {destination}")
    return True
