"""The operations that a step may ask of a host, by name."""

from typing import Callable, Dict

from ..protocol import Json
from . import changes, gates, history, keys, kubeadm, members, reclaim, restart, snapshot, start
from .context import Context


def _write(context: Context, operation: Json) -> None:
    # A member that is crash-looping starts by itself as soon as its files let it.
    for target in operation.get("wakes", []):
        start.check_may_start(context, target)
    changes.write(context, operation["changes"])


def _peer_urls(context: Context, operation: Json) -> None:
    cluster = members.ClusterClient(context, operation["access"])
    if "gate" in operation:
        # Its peers may lose a working member under its new URL.
        gates.retry_until(lambda: gates.check_quorum(cluster, cluster.own(), operation["gate"], downtime=False))
    members.change_peer_urls(context, cluster, operation["change"])


CHANGING: Dict[str, Callable[[Context, Json], None]] = {
    "compact": reclaim.compact,
    "defragment": reclaim.defragment,
    "disarm": reclaim.disarm,
    "judge": restart.judge,
    "kubeadm_renew": kubeadm.renew,
    "make_key": keys.make_key,
    "make_recipient": keys.make_recipient,
    "peer_urls": _peer_urls,
    "restart": restart.restart,
    "seal": keys.seal,
    "settle": restart.settle,
    "sign": keys.sign,
    "snapshot": snapshot.take,
    "write": _write,
}
READ_ONLY = {"recall": history.recall}
