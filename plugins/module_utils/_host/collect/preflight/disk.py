"""The place where etcd is to keep its data: what is there, how much room it has, and how fast it syncs."""

import errno
import os
import statistics
import tempfile
import time
from typing import List

from ...etcd.storage import describe_storage, nearest
from ...json_type import Json
from ...system.parallel import Job

# About one entry of a Kubernetes cluster's WAL.
_ENTRY = bytes(2300)
_MOST_FSYNCS = 100
_FEWEST_FSYNCS = 3
_SECONDS = 2


def describe_disk(data_dir: str, timeout: float) -> Json:
    """A part that a hung disk did not give in time is None."""
    deadline = time.monotonic() + _SECONDS + timeout
    storage = Job(lambda: describe_storage(data_dir)).result(deadline)
    return {"storage": storage, "fsyncs": storage and Job(lambda: _time_fsyncs(nearest(data_dir))).result(deadline)}


def _time_fsyncs(directory: str) -> Json:
    spans: List[float] = []
    try:
        # The file has no name, so it goes with this process in whatever way that ends.
        with tempfile.TemporaryFile(dir=directory, buffering=0) as stream:
            while len(spans) < _FEWEST_FSYNCS or (len(spans) < _MOST_FSYNCS and sum(spans) < _SECONDS):
                stream.write(_ENTRY)
                began = time.monotonic()
                os.fdatasync(stream.fileno())
                spans.append(time.monotonic() - began)
    except OSError as error:
        return {"directory": directory, "error": error.strerror or str(error), "is_full": error.errno == errno.ENOSPC}
    return {"count": len(spans), "median_ms": 1000 * statistics.median(spans), "longest_ms": 1000 * max(spans)}
