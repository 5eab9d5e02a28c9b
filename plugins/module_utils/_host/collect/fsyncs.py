"""How long a member's fsyncs take now. Its histogram counts since it started, so only a difference can tell."""

import re
import time
from typing import Dict, Mapping, Optional

from ..etcd.connection import Connection, Credentials, Failed

_PREFIX = "etcd_disk_wal_fsync_duration_seconds_"
_SAMPLE = re.compile(r"^(" + _PREFIX + r"\S{1,40}) (\d[\d.]{0,30}(?:e[-+]\d\d)?)$", re.MULTILINE)
_BUCKET = re.compile(_PREFIX + r'bucket\{le="(\d+(?:\.\d+)?)"\}')
_ENOUGH = 5
_INTERVAL = 0.5
Metrics = Mapping[str, float]


def watch_fsyncs(
    url: str, credentials: Credentials, first: Metrics, slow_ms: int, seconds: float
) -> Optional[Dict[str, float]]:
    """The `count` of new fsyncs, their `seconds`, and how many were `slow`. None for a disk that never was slow."""
    if _slow(first, slow_ms) < _ENOUGH:
        return None
    deadline = time.monotonic() + seconds
    new: Metrics = {}
    while new.get(_PREFIX + "count", 0) < _ENOUGH and time.monotonic() + _INTERVAL < deadline:
        time.sleep(_INTERVAL)
        try:
            with Connection(url, credentials, max(1.0, deadline - time.monotonic())) as connection:
                samples = _SAMPLE.findall(connection.request("/metrics").body)
            new = {name: float(value) - first.get(name, 0) for name, value in samples}
        except (Failed, ValueError):
            break
    return {"count": new.get(_PREFIX + "count", 0), "seconds": new.get(_PREFIX + "sum", 0), "slow": _slow(new, slow_ms)}


def _slow(metrics: Metrics, slow_ms: int) -> float:
    """The number of fsyncs above the highest histogram bucket that lies within the limit."""
    buckets = ((_BUCKET.fullmatch(name), count) for name, count in metrics.items())
    quick = [count for bucket, count in buckets if bucket and float(bucket.group(1)) * 1000 <= slow_ms]
    return metrics.get(_PREFIX + "count", 0) - max(quick, default=0)
