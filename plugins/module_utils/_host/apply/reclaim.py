"""What comes before and after the members' defragmentation: compact the history, and lift the NOSPACE alarm."""

import time
from contextlib import suppress
from typing import List

from ..etcd.client import RequestFailed
from ..etcd.protobuf import fields_of
from ..etcd.rpc import Caller
from ..protocol import Compact, DisarmAlarm, Json, StepFailed
from .context import Context
from .members import ClusterClient

_SECONDS = 600
# Longer than etcd holds a write back before it commits.
_COMMIT_SECONDS = 0.3


def compact(context: Context, instruction: Compact) -> None:
    cluster = ClusterClient(context, instruction.access)
    own = cluster.own_when_up(15)
    if not own.revision:
        raise StepFailed("etcd does not tell its revision, so nothing was compacted.")
    caller = Caller(dict(instruction.access), context.login, context.timeout)
    try:
        _compact_through(caller, own.revision)
    except RequestFailed as error:
        if "has been compacted" not in str(error):
            raise StepFailed(f"The compaction failed: {error}.") from None
        context.notes.append("the history has been compacted already")
        _refresh_sizes(caller)
        return
    context.changed = True
    context.notes.append(f"history before revision {own.revision} is gone")
    for other in (each for each in own.members if each["id"] != own.member_id and not each["is_learner"]):
        # A member refuses the same request, but only once its own compaction has ended.
        with suppress(RequestFailed):
            _compact_through(Caller(cluster.access_through(other), context.login, context.timeout), own.revision)
    _refresh_sizes(caller)


def _compact_through(caller: Caller, revision: int) -> None:
    caller.call("KV/Compact", {1: revision, 2: True}, _SECONDS)


def _refresh_sizes(caller: Caller) -> None:
    """A member counts its free pages only when it next writes. A lease makes all of them write, and changes no key."""
    with suppress(RequestFailed, ValueError):
        lease = fields_of(caller.call("Lease/LeaseGrant", {1: 60})).get(2, 0)
        time.sleep(_COMMIT_SECONDS)
        caller.call("Lease/LeaseRevoke", {1: lease})
        time.sleep(_COMMIT_SECONDS)


def disarm(context: Context, instruction: DisarmAlarm) -> None:
    etcd_client = ClusterClient(context, instruction.access).etcd_client()
    alarms: List[Json] = etcd_client.state().get("alarms", [])
    # etcdctl lifts every alarm at once, and a CORRUPT one must stay.
    if any(str(alarm.get("alarm")) not in ("NOSPACE", "1") for alarm in alarms):
        raise StepFailed("Another alarm than NOSPACE is raised, so none is lifted.")
    for alarm in alarms:
        context.changed = True
        body = {"action": "DEACTIVATE", "memberID": str(alarm.get("memberID", 0)), "alarm": "NOSPACE"}
        try:
            etcd_client.call("/maintenance/alarm", body, timeout=_SECONDS)
        except RequestFailed as error:
            if not etcd_client.etcdctl(["alarm", "disarm"], timeout=_SECONDS).ok:
                raise StepFailed(f"`etcdctl alarm` failed: {error}") from None
