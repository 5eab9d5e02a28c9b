"""Carry out a step in a session of its own, and hand its answer over through a file.

So neither a lost connection nor Ctrl-C reaches the step or the programs that it starts. And the controller need not
wait for it in one piece: it can renew its leases, and ask again.
"""

import contextlib
import fcntl
import json
import os
from typing import IO, Callable

from ..protocol import Json
from . import atomic, lock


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


def answer_of(name: str, seconds: float) -> Json:
    """It has `working` if the step goes on after that time, and `error` if nobody can tell how it ended."""
    try:
        with open(_path(name), encoding="ascii") as stream:
            if not lock.acquire(stream, seconds):
                return {"working": True}
            os.unlink(_path(name))
            return dict(json.load(stream))
    except (FileNotFoundError, ValueError):
        return {"error": "the step ended without an answer: it was killed, or the host has rebooted"}
