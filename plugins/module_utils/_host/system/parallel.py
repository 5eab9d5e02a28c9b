"""Run jobs side by side, under one deadline."""

import threading
import time
from typing import Callable, Dict, Generic, List, Mapping, Optional, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Job(Generic[Value]):
    """A daemon thread, since a lookup or a read from a dead mount cannot be interrupted, only left behind."""

    def __init__(self, work: Callable[[], Value]) -> None:
        self._value: List[Value] = []
        self._error: Optional[Exception] = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], Value]) -> None:
        try:
            self._value.append(work())
        except Exception as error:
            self._error = error

    def result(self, deadline: float) -> Optional[Value]:
        """What the work returned, or None if it has not by this monotonic time. Raises what it raised."""
        self._thread.join(max(0.0, deadline - time.monotonic()))
        if self._error:
            raise self._error
        return self._value[0] if self._value else None


def gather(work: Mapping[Key, Callable[[], Value]], seconds: float) -> Dict[Key, Optional[Value]]:
    deadline = time.monotonic() + seconds
    jobs = {key: Job(one) for key, one in work.items()}
    return {key: job.result(deadline) for key, job in jobs.items()}
