"""Tie the lines of the logs to the findings that explain them. A line gives candidates, and the findings choose."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch

from ....common.finding_kinds import Severity
from ....model.cluster import Model
from ...findings import Finding
from .streams import Stream, streams

# As long as kubelet's longest back-off.
_PATIENCE = 300
_MOST_SYMPTOMS = 3
_DATES = "cert.expired cert.not_yet_valid cert.ca_expiry client.stale_copy network.clock_skew"
_TRUST = "cert.untrusted cert.wrong_ca cert.ca_* cert.foreign client.stale_copy apiserver.tls_flags network.tls"
_PEER_SOURCE = "cert.peer_source cert.san_missing cert.foreign"
_UNUSABLE = "cert.*unusable cert.no_access cert.swapped cert.not_mounted cert.crl_file"
_SCHEME = "network.wrong_endpoint config.tls_not_in_force config.advertised_url member.peer_url apiserver.*"
_CLUSTER_ID = "member.cluster_id_mismatch member.data_lost member.foreign_peer"
# The ids of the findings that can bring each cause of logs/data/causes.yml about.
FINDINGS_BY_CAUSE = {
    **dict.fromkeys(["cert-expired", "cert-not-yet-valid", "ca-expired", "clock-skew"], _DATES),
    **dict.fromkeys(["wrong-ca", "missing-intermediate", "ca-file-malformed", "ca-changed-without-restart"], _TRUST),
    **dict.fromkeys(["not-a-ca", "weak-signature", "unknown-extension"], f"cert.refused {_TRUST}"),
    **dict.fromkeys(["source-not-in-san", "ptr-missing"], _PEER_SOURCE),
    **dict.fromkeys(["key-mismatch", "key-unusable", "cert-file-malformed", "file-missing"], _UNUSABLE),
    **dict.fromkeys(["cert-revoked", "cert-not-allowed"], "cert.revoked cert.not_allowed"),
    **dict.fromkeys(["cipher-mismatch", "tls-version-mismatch"], "network.tls"),
    **dict.fromkeys(["tls-to-plaintext", "wrong-port"], _SCHEME),
    **dict.fromkeys(["joined-as-new", "stale-data-dir", "foreign-cluster"], _CLUSTER_ID),
    **dict.fromkeys(["member-removed", "data-dir-lost", "version-skew"], "member.*"),
    **dict.fromkeys(["quota-exceeded", "disk-full", "data-corrupt"], "storage.*"),
    **dict.fromkeys(["invalid-setting", "flag-env-conflict", "already-running", "address-not-local"], "config.*"),
    "file-unreadable": _UNUSABLE,
    "crl-malformed": "cert.crl_file network.tls",
    "wrong-key-usage": "cert.usage",
    "san-missing": "cert.san_missing cert.foreign cert.not_served",
    "no-client-cert": "apiserver.tls_flags",
    "plaintext-to-tls": f"{_SCHEME} client.etcdctl_*",
    "apiserver-first-endpoint": "apiserver.first_endpoint",
    "member-list-mismatch": "config.initial_cluster member.*",
    "network-blocked": "network.*",
    "dns-failure": "network.dns",
    "proxy": "network.proxy",
    "slow-disk": "storage.slow_disk",
    "probe-misconfigured": "probe.*",
}
# Any fault that takes a service away brings these about.
_OUTAGES = ("endpoint-down", "no-quorum", "crash")
# They say that the other side refused this one, so the fault is not in what the other side presents.
_REFUSALS_OF_US = ("alert-expired", "alert-unknown-authority", "client-refuses-certificate", "openssl-client-refuses")
_OWN_LEAF = ("presents", "covers")


def present_faults(model: Model) -> list[Stream]:
    found = (stream for service in model.services for stream in streams(model, service))
    return [stream for stream in found if stream.explanation.verdict == "fault" and stream.goes_on(_PATIENCE)]


def tie(findings: Sequence[Finding], faults: Sequence[Stream]) -> tuple[list[Finding], list[Stream]]:
    """The findings with their log lines as symptoms, and the streams that none of them explains."""
    worst_first = sorted(findings, key=lambda finding: -finding.severity.rank)
    told: dict[Finding, Counter[tuple[str, str]]] = {}
    unexplained = []
    for stream in faults:
        if cause := next((finding for finding in worst_first if _explains(finding, stream)), None):
            told.setdefault(cause, Counter())[stream.quote, stream.log_name] += stream.count
        else:
            unexplained.append(stream)
    return [_with_symptoms(finding, told[finding]) if finding in told else finding for finding in findings], unexplained


def _with_symptoms(finding: Finding, counts: Counter[tuple[str, str]]) -> Finding:
    lines = (
        f'{count} "{quote}" line{"" if count == 1 else "s"} in {log}'
        for (quote, log), count in counts.most_common(_MOST_SYMPTOMS)
    )
    return replace(finding, symptoms=(*finding.symptoms, *lines))


def _explains(finding: Finding, stream: Stream) -> bool:
    causes = stream.explanation.causes
    globs = {glob for cause in causes for glob in FINDINGS_BY_CAUSE.get(cause, "").split()}
    is_outage = bool(finding.risk or _breaks(finding, "starts", "runs", "serves", "reaches", "present"))
    if not any(fnmatch(finding.id, glob) for glob in globs) and not (is_outage and causes[0] in _OUTAGES):
        return False
    if finding.id.startswith("client.etcdctl_"):
        from_here = stream.remote_host is stream.service.host and stream.service.host.name in finding.hosts
        return from_here and stream.explanation.pattern == "plaintext-client"
    return finding.severity is not Severity.INFO and _is_near(finding, stream)


def _is_near(finding: Finding, stream: Stream) -> bool:
    """Whether the finding lies at an end of the connection that can be to blame."""
    explanation, remote = stream.explanation, stream.remote_host
    here = stream.service.host.name in finding.hosts
    if not explanation.remote or "source-not-in-san" in explanation.causes[:2]:
        return here or not stream.by_kubelet
    there = remote is not None and remote.name in finding.hosts
    if not _breaks(finding, *_OWN_LEAF) or finding.id == "cert.ca_expiry":
        return here or there
    if explanation.pattern in _REFUSALS_OF_US:
        return here
    # A verification error is about the other side's certificate, whatever is wrong with this side's.
    return there or (here and "x509: " not in f"{explanation.line.message} {explanation.line.fields}")


def _breaks(finding: Finding, *names: str) -> bool:
    return any(isinstance(effect, tuple) and effect[0] in names for effect in finding.breaks)
