"""What a member's answers say of it, and whether it is up. The host and the controller both judge by this."""

import re
from typing import List, Optional, Set

from ..json_type import Json
from .answers import stored_members
from .health import Proof

_OWN_ID = re.compile(r'server_id="([0-9a-f]+)"')
_ACTIVE_PEER = re.compile(r'etcd_network_active_peers.*Remote="(\w+)"')


class MemberStatus:
    """`state` is that of `EtcdClient.state`. Ids are hex, as etcdctl prints them, and None is unknown."""

    def __init__(self, state: Json, proof: Optional[Proof] = None, is_learner: bool = False) -> None:
        status, metrics, proven = state.get("status") or {}, state.get("metrics") or {}, proof or Proof()
        header = status.get("header") or state.get("header") or {}
        own_id = _OWN_ID.search(" ".join(metrics))
        self.cluster_id = proven.cluster_id or _hex(header.get("cluster_id")) or state.get("peer", {}).get("cluster_id")
        self.member_id = proven.member_id or _hex(header.get("member_id")) or (own_id.group(1) if own_id else None)
        self.leader_id = _hex(status.get("leader")) or (
            self.member_id if metrics.get("etcd_server_is_leader") else None
        )
        self.proven_revision = proven.revision
        self.revision = proven.revision or _number(
            header.get("revision") or metrics.get("etcd_debugging_mvcc_current_revision")
        )
        self.database_bytes = _number(status.get("dbSize")) or 0
        self.alarms: List[Json] = [alarm for alarm in state.get("alarms") or () if isinstance(alarm, dict)]
        self.members = stored_members(state)
        self.peers = _connected_peers(metrics)

        # It runs, and follows a leader.
        self.is_up = bool(proof or (self.leader_id if status else metrics.get("etcd_server_has_leader")))
        # A step needs proof that the member works. A learner can give none, so its status has to do.
        self.is_proven = proof is not None or (self.is_up and bool(is_learner or status.get("isLearner")))
        failure = state.get("errors", {}).get("client", {})
        # A member that has had no quorum since it started lets its client port hang.
        hangs = not failure or (failure.get("reason") == "timeout" and failure.get("stage") in ("tls", "request"))
        has_answered = bool(hangs or status or "etcd_server_has_leader" in metrics)
        # It takes no part in a quorum, so its restart costs nothing. A member that cannot be asked is neither.
        self.is_down = has_answered and not self.is_up and not metrics.get("etcd_server_has_leader")


def _connected_peers(metrics: Json) -> Optional[Set[str]]:
    """None where the member does not say."""
    gauges = {found.group(1): metrics[found.string] for found in map(_ACTIVE_PEER.match, metrics) if found}
    return {peer for peer, value in gauges.items() if value > 0} if gauges else None


def _number(value: object) -> Optional[int]:
    return int(value) if isinstance(value, (int, float)) or (isinstance(value, str) and value.isdecimal()) else None


def _hex(value: object) -> Optional[str]:
    number = _number(value)
    return format(number, "x") if number else None
