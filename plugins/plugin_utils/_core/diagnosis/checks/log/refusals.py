"""Faults that only a log shows, since the party at fault is on no host, or is no program, that was read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ...findings import Finding, advice
from ...registry import review
from .balancer import runs_haproxy, use_metrics_listener
from .streams import Stream
from .symptoms import present_faults, tie

CLIENT_REFUSED = Kind(
    "log.client_refused",
    symptom="A client keeps failing its handshake with a member whose own certificates are sound.",
    cause="It has a bad certificate or none, speaks no TLS, or does not trust etcd's CA. Only etcd's log shows it.",
    fix="Find the program at the address that is shown, and mend its TLS settings.",
    errors=("tls: failed to verify client's certificate", "tls: client didn't provide a certificate"),
)
_FEWEST_LINES = 3
_PATIENCE = 120
# A person's command fails for a few seconds, while a misconfigured program keeps failing.
_PERSISTENT = 30
# A line alone leaves open which side is at fault. Here the member's own files are known to be sound.
_NEXT_STEPS = {
    **dict.fromkeys(
        ["unknown-authority", "same-name-other-key"],
        "Give it a certificate from the CA that etcd trusts, with any intermediate.",
    ),
    **dict.fromkeys(["expired", "not-yet-valid", "outside-validity"], "Renew its certificate."),
    **dict.fromkeys(
        ["client-refuses-certificate", "openssl-client-refuses", "alert-unknown-authority", "alert-expired"],
        "It refuses etcd's certificate: check its CA file, its clock, and that the name it dials is among the SANs.",
    ),
    "key-usage": "Reissue its certificate with clientAuth.",
}
_OF_A_MOMENT = ("handshake-stalled", "rejected", "no-route")


@review("the logs")
def with_logs(findings: Sequence[Finding], model: Model, options: Options) -> list[Finding]:
    """Unlike a check, this runs on the folded findings: it raises only what none of them explains."""
    findings, unexplained = tie(findings, present_faults(model))
    # Log lines that a known finding explains are not reported again.
    troubled = {host for finding in findings if finding.severity is Severity.CRITICAL for host in finding.hosts}
    for cluster in model.clusters:
        own = [stream for stream in unexplained if stream.service in cluster.members and stream.goes_on(_PATIENCE)]
        findings += _refused_clients(cluster, [stream for stream in own if _is_news(stream, troubled)], options)
    return findings


def _is_news(stream: Stream, troubled: set[str]) -> bool:
    explanation, remote = stream.explanation, stream.remote_host
    if "rejected connection" not in explanation.line.message or explanation.pattern in _OF_A_MOMENT:
        return False
    if not remote:
        return explanation.remote is not None
    # Every path between two members was tried, which says more than a line can.
    return explanation.listener != "peer" and not troubled & {remote.name, stream.service.host.name}


def _refused_clients(cluster: Cluster, refusals: Sequence[Stream], options: Options) -> Iterator[Finding]:
    groups: dict[tuple[str, object], list[Stream]] = {}
    for stream in refusals:
        groups.setdefault((stream.explanation.pattern, stream.explanation.remote), []).append(stream)
    by_reason: dict[tuple[str, Severity, bool], list[Stream]] = {}
    for (pattern, _unused), group in groups.items():
        by_reason.setdefault((pattern, _severity(group), _is_health_check(group[0])), []).extend(group)
    for (_unused, severity, is_health_check), group in by_reason.items():
        first, clients = group[0], listed(stream.remote_name for stream in group)
        step = (
            f"Find the program on {clients}. {_NEXT_STEPS.get(first.explanation.pattern, first.explanation.next_step)}"
        )
        likely = [("likely", "haproxy's health check")] if is_health_check else []
        yield Finding(
            CLIENT_REFUSED,
            severity,
            tuple(dict.fromkeys(stream.service.host.name for stream in group)),
            f'A client on {clients} fails its handshake with etcd: "{first.quote}".',
            use_metrics_listener(cluster, group, options.metrics_port) if is_health_check else advice(step),
            (*likely, *(("log", stream.account) for stream in group)),
        )


def _is_health_check(stream: Stream) -> bool:
    return "load-balancer-check" in stream.explanation.causes and runs_haproxy(stream.remote_host)


def _severity(group: Sequence[Stream]) -> Severity:
    """Of the lines about one client."""
    first = group[0]
    if sum(stream.count for stream in group) < _FEWEST_LINES:
        return Severity.INFO
    # haproxy's ssl-hello-chk takes the refusal for a pass.
    if _is_health_check(first) and first.explanation.pattern == "no-common-version":
        return Severity.INFO
    may_be_a_person = "load-balancer-check" in first.explanation.causes
    return Severity.INFO if may_be_a_person and all(stream.span < _PERSISTENT for stream in group) else Severity.WARNING
