"""Win back space in a member's database, and lift the NOSPACE alarm."""

import os
import shutil
import time
from typing import List, Sequence

from ..etcd.client import EtcdClient, RequestFailed
from ..protocol import Compact, Defragment, DisarmAlarm, Json, StepFailed
from . import gates
from .context import Context
from .members import ClusterClient

_MEBIBYTE = 1 << 20
_SECONDS = 600


def _request(etcd_client: EtcdClient, path: str, body: Json, command: Sequence[str], done: str = "") -> None:
    """Through the gateway, or else etcdctl. An error that holds `done` says that there was nothing to do."""
    try:
        etcd_client.call(path, body, timeout=_SECONDS)
    except RequestFailed as error:
        if done and done in str(error):
            return
        answer = etcd_client.etcdctl(command, timeout=_SECONDS)
        if not answer.ok and not (done and done in answer.error):
            raise StepFailed(f"`etcdctl {command[0]}` failed: {error}") from None


def _size(etcd_client: EtcdClient) -> int:
    return int(etcd_client.state().get("status", {}).get("dbSize", 0))


def compact(context: Context, instruction: Compact) -> None:
    cluster = ClusterClient(context, instruction.access)
    revision = cluster.own_when_up(15).revision
    if not revision:
        raise StepFailed("etcd does not tell its revision, so nothing was compacted.")
    context.changed = True
    command = ["compaction", "--physical", str(revision)]
    _request(
        cluster.etcd_client(), "/kv/compaction", {"revision": revision, "physical": True}, command, "has been compacted"
    )
    context.notes.append(f"history before revision {revision} is gone")


def defragment(context: Context, instruction: Defragment) -> None:
    """The member serves nothing meanwhile, so it passes the gate of a restart."""
    target = instruction.target
    cluster = ClusterClient(context, target.before.access)
    etcd_client = cluster.etcd_client()
    if instruction.gated:
        own = cluster.own_when_up(15)
        others = gates.retry_until(lambda: gates.check_quorum(cluster, own, target, downtime=False))
        if own.leader_id and own.leader_id == own.member_id:
            cluster.hand_over(others[0])
    status = _once_compacted(etcd_client, context.restart_timeout)
    before = int(status.get("dbSize", 0))
    _check_space(target.before.data_dir, int(status.get("dbSizeInUse", before)))
    context.changed = True
    _request(etcd_client, "/maintenance/defragment", {}, ["defrag"])
    if not cluster.own_when_up(context.restart_timeout).is_proven:
        raise StepFailed("etcd has not served since it was defragmented.")
    after, quota = _size(etcd_client), instruction.quota
    context.notes.append(f"{before / _MEBIBYTE:.1f} MiB before, {after / _MEBIBYTE:.1f} MiB now")
    if after >= quota:
        raise StepFailed("The live data alone fills the quota, so the alarm stays. Raise quota-backend-bytes.")


def _once_compacted(etcd_client: EtcdClient, restart_timeout: float) -> Json:
    """Each member compacts at its own pace, and has finished when its live data stops shrinking."""
    deadline = time.monotonic() + restart_timeout
    status: Json = etcd_client.state(quietly=True).get("status", {})
    while time.monotonic() < deadline:
        time.sleep(0.5)
        earlier, status = status, etcd_client.state(quietly=True).get("status", {})
        if int(status.get("dbSizeInUse", 0)) >= int(earlier.get("dbSizeInUse", 0)):
            break
    return status


def _check_space(data_dir: str, in_use: int) -> None:
    """etcd writes a whole copy first, and some releases crash if that fails."""
    free = shutil.disk_usage(data_dir).free if os.path.isdir(data_dir) else 0
    if free < in_use * 1.2:
        raise StepFailed(f"{data_dir} has {free // _MEBIBYTE} MiB free, too little for a copy of the database.")


def disarm(context: Context, instruction: DisarmAlarm) -> None:
    etcd_client = ClusterClient(context, instruction.access).etcd_client()
    alarms: List[Json] = etcd_client.state().get("alarms", [])
    # etcdctl lifts every alarm at once, and a CORRUPT one must stay.
    if any(str(alarm.get("alarm")) not in ("NOSPACE", "1") for alarm in alarms):
        raise StepFailed("Another alarm than NOSPACE is raised, so none is lifted.")
    for alarm in alarms:
        context.changed = True
        body = {"action": "DEACTIVATE", "memberID": str(alarm.get("memberID", 0)), "alarm": "NOSPACE"}
        _request(etcd_client, "/maintenance/alarm", body, ["alarm", "disarm"])
