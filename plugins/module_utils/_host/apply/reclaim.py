"""Win back space in a member's database, and lift the NOSPACE alarm."""

import os
import shutil
import time
from typing import List, Sequence

from ..ask import Asker, Refused
from . import gates
from .context import Context
from .members import Cluster
from .outcome import Json, Stop

_MEBIBYTE = 1 << 20
_SECONDS = 600


def _request(asker: Asker, path: str, body: Json, command: Sequence[str], done: str = "") -> None:
    """Through the gateway, or else etcdctl. An error that holds `done` says that there was nothing to do."""
    try:
        asker.call(path, body, timeout=_SECONDS)
    except Refused as error:
        if done and done in str(error):
            return
        answer = asker.etcdctl(command, timeout=_SECONDS)
        if not answer.ok and not (done and done in answer.error):
            raise Stop(f"`etcdctl {command[0]}` failed: {error}") from None


def _size(asker: Asker) -> int:
    return int(asker.state().get("status", {}).get("dbSize", 0))


def compact(context: Context, operation: Json) -> None:
    cluster = Cluster(context, operation["access"])
    revision = cluster.own_when_up(15).revision
    if not revision:
        raise Stop("etcd does not tell its revision, so nothing was compacted.")
    context.changed = True
    command = ["compaction", "--physical", str(revision)]
    _request(cluster.asker(), "/kv/compaction", {"revision": revision, "physical": True}, command, "has been compacted")
    context.notes.append(f"history before revision {revision} is gone")


def defragment(context: Context, operation: Json) -> None:
    """The member serves nothing meanwhile, so it passes the gate of a restart."""
    target = operation["service"]
    cluster = Cluster(context, target["before"]["access"])
    asker = cluster.asker()
    if operation["gated"]:
        own = cluster.own_when_up(15)
        others = gates.retry_until(lambda: gates.check_quorum(cluster, own, target, downtime=False))
        if own.leader_id and own.leader_id == own.member_id:
            cluster.hand_over(others[0])
    status = _once_compacted(asker, context.patience)
    before = int(status.get("dbSize", 0))
    _check_space(target["before"]["data_dir"], int(status.get("dbSizeInUse", before)))
    context.changed = True
    _request(asker, "/maintenance/defragment", {}, ["defrag"])
    if not cluster.own_when_up(context.patience).is_up:
        raise Stop("etcd has not served since it was defragmented.")
    after, quota = _size(asker), operation["quota"]
    context.notes.append(f"{before / _MEBIBYTE:.1f} MiB before, {after / _MEBIBYTE:.1f} MiB now")
    if after >= quota:
        raise Stop("The live data alone fills the quota, so the alarm stays. Raise quota-backend-bytes.")


def _once_compacted(asker: Asker, patience: float) -> Json:
    """Each member compacts at its own pace, and has finished when its live data stops shrinking."""
    deadline = time.monotonic() + patience
    status: Json = asker.state(quietly=True).get("status", {})
    while time.monotonic() < deadline:
        time.sleep(0.5)
        earlier, status = status, asker.state(quietly=True).get("status", {})
        if int(status.get("dbSizeInUse", 0)) >= int(earlier.get("dbSizeInUse", 0)):
            break
    return status


def _check_space(data_dir: str, in_use: int) -> None:
    """etcd writes a whole copy first, and some releases crash if that fails."""
    free = shutil.disk_usage(data_dir).free if os.path.isdir(data_dir) else 0
    if free < in_use * 1.2:
        raise Stop(f"{data_dir} has {free // _MEBIBYTE} MiB free, too little for a copy of the database.")


def disarm(context: Context, operation: Json) -> None:
    asker = Cluster(context, operation["access"]).asker()
    alarms: List[Json] = asker.state().get("alarms", [])
    # etcdctl lifts every alarm at once, and a CORRUPT one must stay.
    if any(str(alarm.get("alarm")) not in ("NOSPACE", "1") for alarm in alarms):
        raise Stop("Another alarm than NOSPACE is raised, so none is lifted.")
    for alarm in alarms:
        context.changed = True
        body = {"action": "DEACTIVATE", "memberID": str(alarm.get("memberID", 0)), "alarm": "NOSPACE"}
        _request(asker, "/maintenance/alarm", body, ["alarm", "disarm"])
