"""What comes before and after the members' defragmentation: compact the history, and lift the NOSPACE alarm."""

import time
from contextlib import suppress
from typing import List

from ..errors import StepFailed
from ..etcd.client import RequestFailed
from ..etcd.maintenance import Maintenance
from ..etcd.protobuf import fields_of
from ..etcd.rpc import Caller
from ..json_type import Json
from ..protocol import Compact, DisarmAlarm
from .context import Context
from .members import ClusterClient

_SECONDS = 600
# Longer than etcd holds a write back before it commits.
_COMMIT_SECONDS = 0.3
_MOST_REFRESHES = 10


def compact(context: Context, instruction: Compact) -> None:
    cluster = ClusterClient(context, instruction.access)
    own = cluster.own_when_up(15)
    if not own.revision:
        raise StepFailed("etcd does not tell its revision, so nothing was compacted.")
    others = [each for each in own.members if each["id"] != own.member_id and not each["is_learner"]]
    accesses = [dict(instruction.access), *map(cluster.access_through, others)]
    caller, *other_callers = (Caller(access, context.login, context.timeout) for access in accesses)
    try:
        _compact_through(caller, own.revision)
        context.changed = True
        context.notes.append(f"history before revision {own.revision} is gone")
    except RequestFailed as error:
        if "has been compacted" not in str(error):
            raise StepFailed(f"The compaction failed: {error}.") from None
        context.notes.append("the history has been compacted already")
    for other in other_callers:
        # A member refuses the same request, but only once its own compaction has ended.
        with suppress(RequestFailed):
            _compact_through(other, own.revision)
    _refresh_sizes(caller, [Maintenance(access, context.login, context.timeout) for access in accesses])


def _compact_through(caller: Caller, revision: int) -> None:
    caller.call("KV/Compact", {1: revision, 2: True}, _SECONDS)


def _refresh_sizes(caller: Caller, voters: List[Maintenance]) -> None:
    """A member counts its free pages only when it next writes. A lease makes all of them write, and changes no key.

    A slow member may commit both writes as one, and then still tells its old size.
    """
    for _round in range(_MOST_REFRESHES):
        try:
            lease = fields_of(caller.call("Lease/LeaseGrant", {1: 60})).get(2, 0)
            time.sleep(_COMMIT_SECONDS)
            caller.call("Lease/LeaseRevoke", {1: lease})
            time.sleep(_COMMIT_SECONDS)
        except (RequestFailed, ValueError):
            return
        if _sizes_agree(voters):
            return


def _sizes_agree(voters: List[Maintenance]) -> bool:
    """They hold the same keys, though not on the same pages."""
    sizes = []
    for voter in voters:
        with suppress(RequestFailed):
            sizes.append(voter.bytes_in_use())
    return not sizes or max(sizes) <= 1.2 * min(sizes) + (1 << 20)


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
