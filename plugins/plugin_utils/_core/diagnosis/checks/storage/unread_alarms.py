"""What a cluster tells only through its API, where it answered on /metrics and the peer port alone."""

from __future__ import annotations

from collections.abc import Iterator

from ....inventory.options import Options
from ....model.cluster import Gap, Model
from ...registry import check

_NEEDS_LOGIN = ("user name", "permission denied", "login was refused", "authentication failed")


@check
def unasked_alarms(model: Model, _options: Options) -> Iterator[Gap]:
    for cluster in model.clusters:
        up = [member for member in cluster.members if member.is_up]
        if up and all(member.status.source == "metrics" for member in up):
            errors = up[0].status.errors
            why = "; ".join(
                f"{way}: {errors[way]['detail']}" for way in ("client", "gateway", "etcdctl") if way in errors
            )
            if any(words in why for words in _NEEDS_LOGIN):
                why = "etcd wants a valid login: set raftmend_etcd_user and raftmend_etcd_password"
            yield Gap("alarms", tuple(member.host.name for member in up), why or "no member answered in time")
