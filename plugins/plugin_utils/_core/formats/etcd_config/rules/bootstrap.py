"""How a member with no data finds its cluster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ....common.finding_kinds import Severity
from ..catalog import CONFLICT, FORCE_NEW_CLUSTER, INITIAL_CLUSTER
from ..corrections import tidy
from ..edits import assignment, removal
from ..reading import concern, listed, refusal, shown
from ..resolve import DISCOVERY, Resolved
from ..types import Problem
from ..urls import Url, mend_url, parse_initial_cluster, parse_url, url_fault
from ..values import takes_socket_paths
from .listeners import may_be_proxy

_ADVERTISED = "initial-advertise-peer-urls"


def one_method(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    methods = [name for name in ("initial-cluster", *DISCOVERY) if config.text(name)]
    if len(methods) > 1:
        summary = f"{listed(map(resolved.key, methods))} are set together, but etcd takes one way to find its cluster."
        yield refusal(CONFLICT, summary, "Keep one. A member that has data uses none.", map(config.origin, methods))
    elif bool(config.text("discovery-token")) != bool(config.text("discovery-endpoints")):
        origins = map(config.origin, ("discovery-token", "discovery-endpoints"))
        yield refusal(
            CONFLICT, "discovery-token and discovery-endpoints need each other.", "Set both or neither.", origins
        )


def initial_cluster(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    if resolved.has_wal or any(map(config.text, DISCOVERY)) or may_be_proxy(resolved):
        return
    if not resolved.knows("name", "initial-cluster", "initial-cluster-state", _ADVERTISED):
        return
    text = config.text("initial-cluster")
    if not (fault := _cluster_fault(text, resolved)):
        return
    origin = config.origin("initial-cluster")
    origins = [origin, config.origin("name"), config.origin(_ADVERTISED)]
    summary = f"{resolved.key('initial-cluster')} is {shown(text)}, but {fault}."
    mended = ",".join(
        f"{tidy(name)}={mend_url(tidy(url), 2380)}"
        for name, urls in parse_initial_cluster(text).items()
        for url in urls
    )
    if origin and not _cluster_fault(mended, resolved):
        edit = assignment(origin, resolved.table.specs["initial-cluster"], mended)
        yield refusal(INITIAL_CLUSTER, summary, f"Set {origin.key} to {mended}.", origins, edit)
    else:
        own = ",".join(f"{config.text('name')}={url}" for url in config.items(_ADVERTISED))
        advice = f"List every member once, this one as {own}; or correct its name or its advertised peer URLs."
        yield refusal(INITIAL_CLUSTER, summary, advice, origins)


def _cluster_fault(text: str, resolved: Resolved) -> str | None:
    members = parse_initial_cluster(text)
    name = resolved.config.text("name")
    for member, urls in members.items():
        for url in urls:
            if fault := url_fault(url, takes_socket_paths(resolved.table)):
                return f"in the entry {shown(member)}, {fault if url else 'name=URL is expected'}"
    if name not in members:
        return f"it has no member named {shown(name)}"
    if repeated := _repeated_url(members):
        return f"it has {repeated} twice"
    if resolved.config.text("initial-cluster-state") == "existing":
        return "it names no other member to join, and the state is existing" if len(members) == 1 else None
    advertised = resolved.urls(_ADVERTISED)
    # With a wildcard listener etcd replaces the default by the address of the default route.
    if resolved.config.origin(_ADVERTISED) is None and any(
        url.is_wildcard for url in resolved.urls("listen-peer-urls")
    ):
        return None
    if not _may_be_equal([url for url in map(parse_url, members[name]) if url], advertised):
        return f"{resolved.key(_ADVERTISED)} is {resolved.config.text(_ADVERTISED)}"
    return None


def _repeated_url(members: Mapping[str, Sequence[str]]) -> Url | None:
    counts = Counter(parse_url(url) for urls in members.values() for url in urls)
    return next((url for url, count in counts.items() if count > 1), None)


def _may_be_equal(first: list[Url], second: list[Url]) -> bool:
    """etcd resolves host names, though not localhost, before it compares. A name may stand for any address."""
    if Counter((url.scheme, url.port) for url in first) != Counter((url.scheme, url.port) for url in second):
        return False

    def fixed(urls: list[Url]) -> Counter[tuple[str, str, int | None]]:
        literal = [url for url in urls if url.address or url.host == "localhost" or url.is_unix]
        return Counter((url.scheme, str(url.address or url.host), url.port) for url in literal)

    def covered(urls: list[Url], by: list[Url]) -> bool:
        unmatched = fixed(urls) - fixed(by)
        return unmatched.total() <= len(by) - fixed(by).total() and all(
            host != "localhost" for _scheme, host, _port in unmatched
        )

    return covered(first, second) and covered(second, first)


def forced(resolved: Resolved) -> Iterator[Problem]:
    if resolved.config.enabled("force-new-cluster"):
        key = resolved.key("force-new-cluster")
        summary = f"{key} is true: at its next start this member removes every other from the cluster."
        advice = (
            f"Remove {key} before the member restarts. That edit restarts a static pod, and repair also restarts a "
            "member that was started with the setting. Otherwise nothing restarts."
        )
        origin = resolved.config.origin("force-new-cluster")
        edits = [removal(origin)] if origin else []
        yield concern(FORCE_NEW_CLUSTER, Severity.CRITICAL, summary, advice, [origin], *edits)


RULES = (one_method, initial_cluster, forced)
