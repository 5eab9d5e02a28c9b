"""A probe's raw result as a Link, with the served certificates judged as the consumer's Go would."""

from __future__ import annotations

from collections.abc import Sequence

from ..common.json_type import Json
from ..common.versions import Version
from ..formats.etcd_config.urls import Url
from ..formats.x509.certificate import Certificate
from ..formats.x509.names import missing_sans
from ..formats.x509.pem import read_chain
from ..formats.x509.verify import verify
from ..model.addresses import network_urls, owner, urls_of
from ..model.links import Failure, Link, Stage
from ..model.services import Member, Service

# The first kube-apiserver whose gRPC library refuses a server that selects no protocol.
_DEMANDS_ALPN = Version(1, 33)
_BY_STAGE = {Stage.CREDENTIALS: Failure.NO_CREDENTIALS, Stage.DNS: Failure.NO_ADDRESS}
_BY_REASON = {
    "refused": Failure.REFUSED,
    "no_route": Failure.NO_ROUTE,
    "timeout": Failure.SILENT,
    "large_packets": Failure.LARGE_PACKETS,
    "not_tls": Failure.WRONG_SCHEME,
    "is_tls": Failure.WRONG_SCHEME,
    "wrong_port": Failure.WRONG_PORT,
    "handshake": Failure.HANDSHAKE,
}


def read_links(service: Service, members: Sequence[Member]) -> list[Link]:
    inspected = service.host.inspected
    as_member = (inspected.get("members", {}).get(service.key) or {}).get("links", [])
    probes = [*as_member, *(inspected.get("links", {}).get(service.key) or [])]
    return [_link(service, facts, url, members) for facts in probes for url in network_urls([facts["url"]])]


def _link(source: Service, facts: Json, url: Url, members: Sequence[Member]) -> Link:
    target = owner(url, source.host, members, facts["port"])
    link = Link(
        source=source,
        url=facts["url"],
        port=facts["port"],
        target=target,
        detail=facts.get("detail", ""),
        address=facts.get("address"),
        source_address=facts.get("source"),
        served=_whole_chain(read_chain("".join(facts.get("served", ()))).certificates, target),
        cluster_id=facts.get("cluster_id") or facts.get("grpc", {}).get("cluster_id"),
        milliseconds=facts.get("milliseconds"),
        facts=facts,
    )
    # The real client would have hung up here, so this failure counts before any that the probe met later.
    if refusal := _refusal(link, url):
        link.stage, (link.failure, link.detail) = Stage.TLS, refusal
    elif "stage" in facts and not _grpc_only(link):
        link.stage = Stage(facts["stage"])
        link.failure = classify(link.stage, facts["reason"], link.detail, url)
    elif "stage" not in facts and (why := _why_no_grpc(link)):
        link.stage, link.failure, link.detail = Stage.REQUEST, Failure.NO_HTTP2, why
    return link


def _why_no_grpc(link: Link) -> str | None:
    call, version = link.facts.get("grpc", {}), link.source.version
    if call.get("alpn", "h2") != "h2" and (not version or version >= _DEMANDS_ALPN):
        return "it does not offer h2 through ALPN"
    return "a gRPC call through it fails" if call.get("works") is False else None


def classify(stage: Stage, reason: str, detail: str, url: Url) -> Failure:
    if stage in _BY_STAGE:
        return _BY_STAGE[stage]
    if stage is Stage.TCP and reason == "timeout":
        return Failure.FILTERED
    if reason in _BY_REASON:
        return _BY_REASON[reason]
    if reason == "alert":
        about_us = any(word in detail.upper() for word in ("CERTIFICATE", "UNKNOWN_CA", "DECRYPT_ERROR"))
        return Failure.CLIENT_REJECTED if about_us else Failure.HANDSHAKE
    if reason == "closed" and not url.is_tls:
        return Failure.WRONG_SCHEME
    if reason == "closed":
        # The checks of the source address and of the CRL hang up after the handshake, with no alert.
        return Failure.CLIENT_REJECTED if stage is Stage.REQUEST else Failure.HANDSHAKE
    return Failure.NOT_ETCD


def _grpc_only(link: Link) -> bool:
    """With a port of its own for HTTP, the client port drops our request, and is healthy. So may a balancer."""
    if link.facts.get("grpc", {}).get("works"):
        return True
    separate = link.port == "client" and link.target and urls_of(link.target.live_config, "listen-client-http-urls")
    return bool(separate) and link.facts["stage"] == "request" and link.facts["reason"] in ("closed", "not_http")


def _whole_chain(served: tuple[Certificate, ...], target: Member | None) -> tuple[Certificate, ...]:
    """An old Python shows only the leaf. Where that is the one on disk, so are its intermediates."""
    chains = (identity.chain for identity in target.identities.values()) if target and len(served) == 1 else ()
    return next((chain for chain in chains if chain[:1] == served), served)


def _refusal(link: Link, url: Url) -> tuple[Failure, str] | None:
    source = link.source
    trust = source.trusts.get("peer" if link.port == "peer" else "server")
    if not link.served or not trust or trust.file.text is None:
        return None
    verdict = verify(link.served, trust.roots, "serverAuth", source.host.now, source.go)
    if not verdict.ok:
        return Failure.SERVER_UNTRUSTED, verdict.defects[0].text
    if missing_sans(link.served[0], [url.host], source.go):
        return Failure.SERVER_MISNAMED, f"{link.served[0].subject} is not valid for {url.host}"
    return None
