"""A member's raw answers as a Status, whichever way it could be asked."""

from __future__ import annotations

import re

from ....module_utils._host.etcd.answers import stored_members
from ..common.json_type import Json
from ..model.cluster import StoredMember
from ..model.services import Status

# etcdctl prints the numbers where the gateway prints the names.
_ALARMS = {"1": "NOSPACE", "2": "CORRUPT"}


def read_status(state: Json) -> Status:
    status, metrics = state.get("status") or {}, state.get("metrics") or {}
    header = status.get("header") or state.get("header") or {}
    own_id = re.search(r'server_id="([0-9a-f]+)"', " ".join(metrics))
    member_id = _hex(header.get("member_id")) or (own_id[1] if own_id else None)
    leader_id = _hex(status.get("leader")) or (member_id if metrics.get("etcd_server_is_leader") else None)
    alarms = (str(alarm.get("alarm")) for alarm in state.get("alarms") or () if isinstance(alarm, dict))
    return Status(
        source=state.get("source") or ("metrics" if metrics else None),
        cluster_id=_hex(header.get("cluster_id")) or state.get("peer", {}).get("cluster_id"),
        member_id=member_id,
        leader_id=leader_id,
        has_leader=bool(leader_id) if status else bool(metrics.get("etcd_server_has_leader")),
        revision=_number(header.get("revision") or metrics.get("etcd_debugging_mvcc_current_revision")),
        alarms=tuple(dict.fromkeys(_ALARMS.get(alarm, alarm) for alarm in alarms)),
        metrics=metrics,
        members=tuple(
            StoredMember(
                each["id"], each["name"], tuple(each["peer_urls"]), tuple(each["client_urls"]), each["is_learner"]
            )
            for each in stored_members(state)
        ),
        errors=state.get("errors", {}),
    )


def _number(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal()) else None


def _hex(value: object) -> str | None:
    number = _number(value)
    return f"{number:x}" if number else None
