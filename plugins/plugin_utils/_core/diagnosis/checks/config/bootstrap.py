"""initial-cluster against the member list."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Severity
from ....formats.etcd_config.catalog import INITIAL_CLUSTER
from ....formats.etcd_config.resolve import DISCOVERY
from ....formats.etcd_config.urls import Url, parse_initial_cluster
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, initial_peers, network_urls, same_place, urls_of
from ....model.cluster import Model
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, Fix, advice, automatic
from ...registry import check
from .listeners import readable, stored_urls
from .settings import change, listed_cluster, stated

_NAME = "initial-cluster"


@check
def initial_cluster(model: Model, _options: Options) -> Iterator[Finding]:
    for member in readable(model.members):
        config, right = member.config, listed_cluster(member)
        problem = next((problem for problem in config.problems if problem.kind is INITIAL_CLUSTER), None)
        if not right or (problem and problem.edits):
            continue
        if problem:
            yield _finding(member, problem.summary, right)
        elif config.origin(_NAME) and not config.unjudged and not any(map(config.text, DISCOVERY)):
            yield from (_finding(member, f"{member}: {_NAME} {why}.", right) for why in _disagreement(member))


def _disagreement(member: Member) -> list[str]:
    """kubeadm lists only the members that existed when this one joined, so later members may be absent."""
    entries = parse_initial_cluster(member.config.text(_NAME))
    if member.name not in entries:
        return [f"has no member named {member.name}"]
    own = network_urls(entries[member.name])
    if member.storage.has_wal is not False:
        fits = _same(own, urls_of(member.config, ADVERTISE["peer"]), member) or _same(own, stored_urls(member), member)
        return [] if fits else ["gives this member other peer URLs than it has"]
    everyone = network_urls(url for entry in member.cluster.stored for url in entry.peer_urls)
    joins = member.config.text("initial-cluster-state") == "existing"
    return (
        ["differs from the member list"] if joins and not _same(initial_peers(member.config), everyone, member) else []
    )


def _same(first: list[Url], second: list[Url], member: Member) -> bool:
    def within(urls: list[Url], others: list[Url]) -> bool:
        return all(
            any(url.scheme == other.scheme and same_place(url, other, member.host) for other in others) for url in urls
        )

    return within(first, second) and within(second, first)


def _finding(member: Member, summary: str, right: str) -> Finding:
    fatal = member.storage.has_wal is False
    return Finding(
        INITIAL_CLUSTER,
        Severity.CRITICAL if fatal else Severity.INFO,
        (member.host.name,),
        summary if fatal else f"{summary} etcd ignores it for as long as the member has its data.",
        _fix(member, right),
        (stated(member, _NAME), ("members", right)),
        breaks=capabilities.all_of(capabilities.starts(member), capabilities.chooses(member, _NAME))
        if fatal
        else capabilities.all_of(),
        needs=capabilities.all_of(*(capabilities.chooses(member, name) for name in (_NAME, "name", ADVERTISE["peer"]))),
    )


def _fix(member: Member, right: str) -> Fix:
    text = f"Set {_NAME} to {right}, as the member list has it."
    was_added = member.stored and not member.stored.name and member.config.text("initial-cluster-state") == "existing"
    if member.storage.has_wal is False and not was_added:
        return advice(f"{text} But first find its data: without it, this member may start only after `member add`.")
    return automatic(text, change(member, {_NAME: right}))
