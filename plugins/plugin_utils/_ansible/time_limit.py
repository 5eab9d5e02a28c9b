"""A limit on the time of a part of an action. A task's own `timeout` would end the whole of it."""

from __future__ import annotations

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Expired(BaseException):
    """Ansible would take an Exception for a reason to dial again."""


def _expire(*_unused: object) -> None:
    raise _Expired


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Raises TimeoutError. A task's `timeout` that falls due meanwhile takes effect afterwards."""
    if seconds is None:
        yield
        return
    began = time.monotonic()
    outer_handler, outer_seconds = signal.signal(signal.SIGALRM, _expire), signal.alarm(math.ceil(seconds))
    try:
        yield
    except _Expired:
        raise TimeoutError from None
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, outer_handler)
        if outer_seconds:
            signal.alarm(max(1, round(began + outer_seconds - time.monotonic())))
