"""Try the paths from this host to the listeners."""

import functools
import time

from ...etcd.connection import Connection, Failed
from ...json_type import Json
from ...system.parallel import gather
from .listener import PADDING, PATH


def dial(request: Json) -> Json:
    """Each of the request's `paths` comes back with what was seen. One that did not finish in time is left out."""
    timeout, paths = request["timeout"], request["paths"]
    work = {index: functools.partial(_try, path["url"], timeout) for index, path in enumerate(paths)}
    seen = gather(work, 3 * timeout + 2)
    return {"paths": [dict(paths[index], **facts) for index, facts in seen.items() if facts]}


def _try(url: str, timeout: float) -> Json:
    first = _attempt(url, timeout)
    if not _stalled(first) or "stage" in _attempt(url, timeout, small_packets=True):
        return first
    # Only a second stall shows that size is what matters, and not a busy moment.
    again = _attempt(url, timeout)
    return dict(again, reason="large_packets") if _stalled(again) else again


def _stalled(facts: Json) -> bool:
    return (facts.get("stage"), facts.get("reason")) == ("request", "timeout")


def _attempt(url: str, timeout: float, small_packets: bool = False) -> Json:
    connection = Connection(url, None, timeout, small_packets=small_packets)
    try:
        with connection:
            sent = time.time()
            answer = connection.request(PATH, padding=PADDING).json()
            received = time.time()
        if not (isinstance(answer, dict) and isinstance(answer.get("time"), float)):
            raise Failed("request", "other_program", "another program answers")
    except Failed as failure:
        return dict(connection.facts, stage=failure.stage, reason=failure.reason, detail=str(failure))
    clock = {"theirs": answer["time"], "sent": sent, "received": received}
    return dict(connection.facts, token=str(answer.get("token"))[:40], clock=clock)
