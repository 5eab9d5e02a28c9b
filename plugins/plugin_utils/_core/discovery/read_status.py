"""A member's raw answers as a Status, whichever way it could be asked."""

from __future__ import annotations

from ....module_utils._host.etcd.status import MemberStatus
from ..common.json_type import Json
from ..model.cluster import StoredMember
from ..model.services import Status

# etcdctl prints the numbers where the gateway prints the names.
_ALARMS = {"1": "NOSPACE", "2": "CORRUPT"}


def read_status(state: Json) -> Status:
    said, metrics = MemberStatus(state), state.get("metrics") or {}
    alarms = (str(alarm.get("alarm")) for alarm in said.alarms)
    return Status(
        source=state.get("source") or ("metrics" if metrics else None),
        cluster_id=said.cluster_id,
        member_id=said.member_id,
        leader_id=said.leader_id,
        has_leader=said.is_up,
        revision=said.revision,
        alarms=tuple(dict.fromkeys(_ALARMS.get(alarm, alarm) for alarm in alarms)),
        metrics=metrics,
        members=tuple(map(_stored_member, said.members)),
        errors=state.get("errors", {}),
    )


def _stored_member(entry: Json) -> StoredMember:
    urls = tuple(entry["peer_urls"]), tuple(entry["client_urls"])
    return StoredMember(entry["id"], entry["name"], *urls, entry["is_learner"])
