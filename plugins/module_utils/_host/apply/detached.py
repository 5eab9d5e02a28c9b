"""Carry out a step in a session of its own, and hand its answer over through a file.

So neither a lost connection nor Ctrl-C reaches the step or the programs that it starts. And the controller need not
wait for it in one piece: it can renew its leases, and ask again.
"""

import contextlib
import fcntl
import json
import os
import time
from typing import IO, Callable

from ..json_type import Json
from . import atomic, lock

_PROGRESS = "progress"


def _path(name: str) -> str:
    return os.path.join(lock.answers(), atomic.digest(name.encode()))


def start(name: str, work: Callable[[], Json]) -> None:
    """The work must import nothing more: Ansible removes the module's files when the first process ends."""
    atomic.make_private_directory(lock.HOME)
    atomic.make_private_directory(lock.answers())
    # Ansible may send a request again after ssh has failed, and the step must not run twice.
    with contextlib.suppress(FileExistsError), open(_path(name), "x", encoding="ascii") as stream:
        # The child inherits this lock, and so holds it until it ends, in whatever way.
        fcntl.flock(stream, fcntl.LOCK_EX)
        if os.fork() == 0:
            try:
                _work_alone(work, stream)
            finally:
                os._exit(0)


def _work_alone(work: Callable[[], Json], stream: IO[str]) -> None:
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nowhere, standard)
    try:
        answer = work()
    except Exception as error:
        answer = {"error": f"the module failed: {type(error).__name__}: {error}"}
    json.dump(answer, stream)
    stream.flush()


def tell_progress(text: str) -> None:
    """For the operator, who may be waiting for a long step. The directory exists only while a run does."""
    with contextlib.suppress(OSError):
        with open(_path(_PROGRESS) + ".new", "w", encoding="utf-8") as stream:
            stream.write(text)
        os.rename(stream.name, _path(_PROGRESS))


def _take_progress() -> str:
    text = atomic.read(_path(_PROGRESS))
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_path(_PROGRESS))
    return (text or b"").decode()


def answer_of(name: str, seconds: float) -> Json:
    """It has `working` if the step goes on after that time, and `error` if nobody can tell how it ended.

    It comes early, with `progress`, when the step has some to tell.
    """
    deadline = time.monotonic() + seconds
    try:
        with open(_path(name), encoding="ascii") as stream:
            while not lock.acquire(stream, min(1, deadline - time.monotonic())):
                progress = _take_progress()
                if progress:
                    return {"working": True, "progress": progress}
                if time.monotonic() >= deadline:
                    return {"working": True}
            _take_progress()
            os.unlink(_path(name))
            return dict(json.load(stream))
    except (FileNotFoundError, ValueError):
        return {"error": "the step ended without an answer: it was killed, or the host has rebooted"}
