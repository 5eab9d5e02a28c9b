"""Facts about what a member stores."""

import time
from typing import Optional, Tuple

from ..etcd.answers import MAX_ENDPOINTS, database_sizes
from ..etcd.client import EtcdClient, RequestFailed
from ..etcd.hashes import Hashers, hash_rounds
from ..etcd.maintenance import Maintenance
from ..etcd.status import MemberStatus
from ..etcd.v2_store import saved_v2_keys, served_v2_keys
from ..json_type import Json
from ..system.parallel import Job


def describe_contents(wanted: Json, etcd_client: EtcdClient, state: Json, deadline: float) -> Json:
    """`deadline` is on the monotonic clock."""
    status = MemberStatus(state)
    # With the pair that has just worked, no openssl has to choose one again.
    access = dict(etcd_client.access, credentials=[etcd_client.credentials] if etcd_client.credentials else [])
    jobs = {}
    if status.is_up and "progress" in wanted:
        jobs["progress"] = Job(lambda: _progress(etcd_client, access, state))
    if status.is_up and "hashes" in wanted and _speaks_for_all(status, wanted["hashes"]):
        jobs["hashes"] = Job(lambda: _hashes(wanted["hashes"], etcd_client, access, state, deadline))
    if "v2" in wanted:
        jobs["v2"] = Job(lambda: _v2_keys(wanted["v2"], etcd_client))
    return {name: job.result(deadline + 0.5) for name, job in jobs.items()}


def _speaks_for_all(status: MemberStatus, wanted: Json) -> bool:
    """One host asks every member: the leader's, or else the one that the controller chose to stand in."""
    if status.leader_id and status.leader_id == status.member_id:
        return True
    unvisited = [entry["id"] for entry in status.members if set(wanted["visited"]).isdisjoint(entry["peer_urls"])]
    return bool(wanted["stands_in"] and unvisited and status.leader_id in (None, *unvisited))


def _hashes(wanted: Json, etcd_client: EtcdClient, access: Json, state: Json, deadline: float) -> Json:
    status = MemberStatus(state)
    total, in_use = database_sizes(state)
    # Under that alarm no write gets through anyway, so a hash delays none.
    is_corrupt = any(str(alarm.get("alarm")) in ("CORRUPT", "2") for alarm in status.alarms)
    if (in_use or total) > wanted["most_bytes"] and not is_corrupt:
        return {"too_large": in_use or total}
    started = [entry for entry in status.members if entry["name"]][:MAX_ENDPOINTS]
    if len(started) < 2:
        return {"rounds": []}
    hashers = Hashers(access, etcd_client.login, etcd_client.timeout, status.cluster_id)
    began = time.monotonic()
    rounds = hash_rounds(hashers.of(started, status.member_id or ""), etcd_client.timeout, deadline)
    return {"rounds": rounds, "seconds": round(time.monotonic() - began, 3)}


def _progress(etcd_client: EtcdClient, access: Json, state: Json) -> Optional[Json]:
    """A `revision` that the member had at some raft index from `first_index` to `last_index`.

    A status is not read in one instant, so the lower bound comes from an earlier one. Before 3.3 none is asked for.
    """
    if not etcd_client.url or etcd_client.version.startswith(("3.0.", "3.1.", "3.2.")):
        return None
    try:
        if state.get("source") == "gateway":
            earlier, later = _position(state["status"]), _position(etcd_client.call("/maintenance/status"))
        else:
            maintenance = Maintenance(access, etcd_client.login, etcd_client.timeout)
            earlier, later = maintenance.position(), maintenance.position()
    except (RequestFailed, AttributeError, TypeError, ValueError):
        return None
    if etcd_client.version.startswith("3.3."):
        # Its one index is the applied one, which it notes only after an entry has taken effect.
        return {"first_index": earlier[2], "revision": later[0], "last_index": later[2] + 1}
    return {"first_index": earlier[1], "revision": later[0], "last_index": later[2]}


def _position(status: Json) -> Tuple[int, int, int]:
    revision = status.get("header", {}).get("revision", 0)
    return int(revision), int(status.get("raftAppliedIndex", 0)), int(status.get("raftIndex", 0))


def _v2_keys(wanted: Json, etcd_client: EtcdClient) -> Json:
    return {
        "served": served_v2_keys(etcd_client) if wanted["is_served"] else None,
        "saved": saved_v2_keys(wanted["data_dir"]) if wanted["data_dir"] else None,
    }
