"""The endless "rejected connection ... EOF": who causes it, and how to quiet it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.links import Stage
from ....model.services import ApiServer, State
from ...findings import Finding, Fix, advice
from ...registry import check
from .balancer import runs_haproxy, use_metrics_listener
from .streams import Stream, streams

EOF_NOISE = Kind(
    "log.eof_noise",
    symptom="etcd's log fills with rejected connections, and nothing is wrong.",
    cause=(
        "Something opens a TCP connection and closes it: a load balancer's check, a tcpSocket probe, or the /healthz of"
        " a kube-apiserver before 1.12."
    ),
    fix=(
        "For a balancer, a plain-HTTP metrics listener is added on request, and the check that uses it is printed."
        " For an old kube-apiserver, probe /healthz/ping, or upgrade."
    ),
    errors=('rejected connection from "..." (error "EOF", ServerName "")', "rejected connection on client endpoint"),
)
_FEWEST_LINES = 3
_PATIENCE = 60
# A kube-apiserver drops dozens of spare connections as it starts.
_START_UP = 60


@dataclass(frozen=True)
class _Suspect:
    program: str
    # None for a check that a metrics listener can take over.
    advice: str | None = None


_OLD_APISERVER = _Suspect(
    "kube-apiserver, which before 1.12 dials etcd and hangs up for each request to its /healthz",
    "Upgrade kube-apiserver, or point its liveness probe, and any balancer in front of it, at /healthz/ping. Under RBAC"
    " an anonymous probe gets 403 there until a ClusterRole grants that nonResourceURL to system:unauthenticated.",
)
_APISERVER = _Suspect("kube-apiserver, which drops the connections that it turns out not to need", "Nothing to do.")
_KUBELET = _Suspect(
    "kubelet, for the pod's tcpSocket probe", "Make it an httpGet probe of an http listen-metrics-urls."
)
_HAPROXY = _Suspect("haproxy, with a TCP health check")
_UNKNOWN = _Suspect("a load balancer or a monitor, with a TCP health check")


@check
def eof_noise(model: Model, options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        by_suspect: dict[_Suspect, list[Stream]] = {}
        for stream in (stream for member in cluster.members for stream in streams(model, member)):
            if _is_noise(stream) and (suspect := _suspect(model, stream)):
                by_suspect.setdefault(suspect, []).append(stream)
        for suspect, noise in by_suspect.items():
            yield _finding(suspect, noise, _fix(suspect, cluster, noise, options))


def _is_noise(stream: Stream) -> bool:
    is_bare = stream.explanation.pattern == "bare-connection" and not stream.by_kubelet
    return is_bare and stream.count >= _FEWEST_LINES and stream.goes_on(_PATIENCE)


def _suspect(model: Model, stream: Stream) -> _Suspect | None:
    """The likely source of the lines. None if they come from a start, or from a member with a fault."""
    member, remote = stream.service, stream.remote_host
    apiservers = [apiserver for apiserver in model.apiservers if apiserver.host is remote and apiserver.process]
    apiservers = [apiserver for apiserver in apiservers if any(link.target is member for link in apiserver.links)]
    if stream.explanation.listener == "peer":
        apiservers = []
    old = [apiserver for apiserver in apiservers if apiserver.version and apiserver.version < (1, 12)]
    if any(_checks_health_of(apiserver, stream) for apiserver in old):
        return _OLD_APISERVER
    if remote is member.host and member.pod and any("tcpSocket" in probe.handler for probe in member.pod.probes):
        return _KUBELET
    if runs_haproxy(remote):
        return _HAPROXY
    # Each time that a member dies, it hangs up on the peers that it was dialling.
    peers = [peer for peer in model.members if peer.host is remote]
    if any(peer.state is State.CRASHED for peer in peers):
        return None
    # So does a member whose certificate or key does not load.
    if any(link.stage is Stage.CREDENTIALS for peer in peers for link in peer.links):
        return None
    if starts := [apiserver.process.started for apiserver in apiservers if apiserver.process and apiserver not in old]:
        return _APISERVER if stream.times[-_FEWEST_LINES] > max(starts) + _START_UP else None
    return _UNKNOWN


def _checks_health_of(apiserver: ApiServer, stream: Stream) -> bool:
    """It stops at the first endpoint that takes the connection."""
    first = next((link for link in apiserver.links if link.works), None)
    return bool(first and first.target is stream.service and first.source_address in (None, stream.explanation.remote))


def _fix(suspect: _Suspect, cluster: Cluster, noise: Sequence[Stream], options: Options) -> Fix:
    return advice(suspect.advice) if suspect.advice else use_metrics_listener(cluster, noise, options.metrics_port)


def _finding(suspect: _Suspect, noise: Sequence[Stream], fix: Fix) -> Finding:
    sources = listed(stream.remote_name for stream in noise)
    return Finding(
        EOF_NOISE,
        Severity.INFO,
        tuple(dict.fromkeys(stream.service.host.name for stream in noise)),
        f'The "rejected connection ... EOF" lines are harmless: {sources} only connects and hangs up.',
        fix,
        (("likely", suspect.program), *(("log", stream.account) for stream in noise)),
    )
