"""Run an etcd on a copy of the data, for as long as one question takes.

That etcd holds every Secret and asks for no certificate. So it runs in a network namespace of its own, which has
only a loopback interface: nothing can reach it, and it can reach no member.
"""

import contextlib
import fcntl
import os
import signal
import socket
import struct
import subprocess
import time
from typing import Any, Callable, Sequence, TypeVar

from ..errors import StepFailed
from ..etcd.client import RequestFailed
from ..etcd.connection import Failed
from ..system.parallel import Job
from .etcd_programs import last_words

Answer = TypeVar("Answer")
URL = "http://127.0.0.1:2379"
_NEW_NETWORK, _SET_INTERFACE_FLAGS, _INTERFACE_UP, _SIGNAL_ON_PARENTS_DEATH = 0x40000000, 0x8914, 1, 1


class NotServing(StepFailed):
    """The message is etcd's reason alone."""


def ask(etcd: str, workplace: str, flags: Sequence[str], question: Callable[[], Answer], seconds: float) -> Answer:
    """The data lies in `data` under the workplace. The question is asked until it succeeds, and then etcd stops.

    It stops cleanly, so its database then holds all that it has applied.
    """
    # A namespace belongs to the thread that made it, and to the programs which that thread starts.
    job = Job(lambda: [_serve(etcd, workplace, flags, question, seconds)])
    answers = job.result(time.monotonic() + 4 * seconds)
    if not answers:
        raise NotServing("it did not end in time")
    return answers[0]


def _serve(etcd: str, workplace: str, flags: Sequence[str], question: Callable[[], Answer], seconds: float) -> Answer:
    libc, log = _leave_the_network(), os.path.join(workplace, "log")
    urls = [f"--listen-client-urls={URL}", f"--advertise-client-urls={URL}", "--listen-peer-urls=http://127.0.0.1:2380"]
    with open(log, "wb") as output:
        process = subprocess.Popen(
            [etcd, f"--data-dir={workplace}/data", *urls, *flags],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={},
            preexec_fn=lambda: _give_way(libc),
        )
    try:
        answer = _once_answered(process, log, question, time.monotonic() + seconds)
        process.terminate()
        if process.wait(seconds) not in (0, -signal.SIGTERM):
            raise NotServing(last_words(_tail(log)))
        return answer
    except subprocess.TimeoutExpired:
        raise NotServing("it did not stop in time") from None
    finally:
        process.kill()
        process.wait()


def _once_answered(process: Any, log: str, question: Callable[[], Answer], deadline: float) -> Answer:
    while True:
        try:
            return question()
        except (RequestFailed, Failed) as error:
            if process.poll() is not None or time.monotonic() > deadline:
                raise NotServing(str(error) if process.poll() is None else last_words(_tail(log))) from None
        time.sleep(0.1)


def _leave_the_network() -> Any:
    """Returns the C library."""
    # Some builds of Python lack it, and no other step may fail for that.
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(_NEW_NETWORK):
        why = os.strerror(ctypes.get_errno())
        raise StepFailed(f"No scratch etcd runs here, since it cannot have a network namespace of its own: {why}.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    return libc


def _give_way(libc: Any) -> None:
    """It dies with the step, and before the real member if memory runs out."""
    libc.prctl(_SIGNAL_ON_PARENTS_DEATH, int(signal.SIGKILL))
    os.nice(10)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w", encoding="ascii") as score:
        score.write("1000")


def _tail(path: str) -> str:
    with open(path, "rb") as stream:
        stream.seek(max(0, os.path.getsize(path) - 65536))
        return stream.read().decode("utf-8", "replace")
