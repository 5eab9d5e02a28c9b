"""Two locks. The lease keeps other runs out from a run's first look to its end; `busy` covers one step's process.

A step outlives a controller that is killed, so the run that takes over a dead lease still has to wait for `busy`.
"""

import contextlib
import fcntl
import json
import os
import shutil
import time
from typing import IO, Any, Iterable, Iterator, Optional

from ..errors import StepFailed
from ..json_type import Json
from . import atomic

# In memory: it needs no room on a full disk, and a reboot clears it.
HOME = "/run/raftmend"


class Busy(StepFailed):
    def __init__(self) -> None:
        super().__init__("A step of another run is still at work here. Run again when it has ended.")


def acquire(stream: IO[Any], seconds: float) -> bool:
    """Whether the file could be locked in that time."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)


@contextlib.contextmanager
def _held(name: str, seconds: float) -> Iterator[None]:
    atomic.make_private_directory(HOME)
    with open(os.path.join(HOME, name), "w", encoding="ascii") as stream:
        if not acquire(stream, seconds):
            raise Busy
        yield


def busy(seconds: float) -> "contextlib.AbstractContextManager[None]":
    return _held("busy", seconds)


def saving_backups(seconds: float) -> "contextlib.AbstractContextManager[None]":
    """The timer takes no other lock, so that it never keeps a repair waiting."""
    return _held("backup", seconds)


def _lease_path() -> str:
    return os.path.join(HOME, "lease.json")


def _lease() -> Optional[Json]:
    try:
        lease: Json = json.loads((atomic.read(_lease_path()) or b"").decode())
        # The monotonic clock is the same for all processes, and does not jump when the date is set.
        return dict(lease, seconds_left=lease["expires"] - time.monotonic(), token=lease["holder"]["token"])
    except (ValueError, KeyError, TypeError):
        return None


def _write_lease(owner: Json, names: Iterable[str], expires: float) -> None:
    # Earlier releases read this file too, and know the owner as `holder`.
    lease = {"holder": owner, "names": sorted(names), "expires": expires}
    atomic.write_private(_lease_path(), json.dumps(lease).encode())


def _own_lease(owner: Json) -> Json:
    lease = _lease()
    return lease if lease and lease["token"] == owner["token"] else {}


def holds(owner: Json) -> bool:
    """Whether the lease is still this run's, even if its time has run out: then no other run came between."""
    return bool(_own_lease(owner))


def other_lease(owner: Json, dead: Optional[str] = None) -> Optional[Json]:
    """The lease of another run. `dead` is the token of a run that is known to be over."""
    lease = _lease()
    return lease if lease and lease["token"] not in (owner["token"], dead) and lease["seconds_left"] > 0 else None


def claim(owner: Json, name: str, seconds: float, dead: Optional[str] = None) -> Optional[Json]:
    """Take or renew the lease, or return the one that is in the way. `name` is the inventory's for this machine."""
    with _held("lease.lock", 10):
        other = other_lease(owner, dead)
        if not other:
            _write_lease(owner, {name, *_own_lease(owner).get("names", ())}, time.monotonic() + seconds)
        return other


def release(owner: Json, name: str) -> None:
    """A machine with several names stays locked until the run has given back each of them."""
    with _held("lease.lock", 10):
        lease = _own_lease(owner)
        names = set(lease.get("names", ())) - {name}
        if names:
            _write_lease(owner, names, lease["expires"])
            return
        if _keys_owner() == owner["token"]:
            os.unlink(_keys_owner_path())
            # A step that is still at work needs its keys, and drops them as it ends.
            with contextlib.suppress(Busy), busy(1):
                _drop_keys_without_owner()
        if not other_lease(owner):
            shutil.rmtree(answers(), ignore_errors=True)
        if lease:
            os.unlink(_lease_path())


def answers() -> str:
    """Where the answers of steps wait for their controller."""
    return os.path.join(HOME, "answers")


def staging() -> str:
    """Where new keys wait for their certificates."""
    return os.path.join(HOME, "staged")


@contextlib.contextmanager
def staging_for(owner: Json) -> Iterator[None]:
    """Give a step its directory for keys, and remove those of an earlier run. The caller must hold `busy`."""
    if _keys_owner() != owner["token"]:
        shutil.rmtree(staging(), ignore_errors=True)
        atomic.write_private(_keys_owner_path(), owner["token"].encode())
    try:
        yield
    finally:
        _drop_keys_without_owner()


def _keys_owner_path() -> str:
    return os.path.join(HOME, "staged.owner")


def _keys_owner() -> str:
    return (atomic.read(_keys_owner_path()) or b"").decode()


def _drop_keys_without_owner() -> None:
    if not _keys_owner():
        shutil.rmtree(staging(), ignore_errors=True)
