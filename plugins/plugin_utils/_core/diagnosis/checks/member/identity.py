"""Whether each member's data is that of the member whom the cluster expects on that host."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.steps import on_host
from ....common.wording import listed
from ....discovery.running import recent_lines
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, LISTEN, urls_of
from ....model.cluster import Cluster, Model
from ....model.data_verdict import TURNED_AWAY, is_removed
from ....model.marks import unfinished_join
from ....model.restorations import interrupted_members
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from .members import MISMATCH, WRONG_CLUSTER, awaited_entry, entry_at_its_url, misaddressed_entry
from .missing_data import way_back
from .rebuilding import rebuild

FOREIGN_PEER = Kind(
    "member.foreign_peer",
    symptom="Members log a mismatch many times a second, while they all agree on the cluster ID.",
    cause="An etcd of another cluster, often the one that this replaced, still dials their addresses.",
    fix="Stop that etcd. Leave the members' own data alone.",
    errors=MISMATCH,
)
REMOVED = Kind(
    "member.removed",
    symptom="etcd exits seconds after each start, and the cluster has one member fewer than the inventory.",
    cause="It was removed from the member list, or never added.",
    fix="Disable it, or have it rebuilt as a new member, on request. It is never started as it is.",
    errors=(TURNED_AWAY, "data-dir used by this member must be removed", "member count is unequal"),
)
CLONED = Kind(
    "member.cloned",
    symptom="Two hosts hold one member's ID. If both run, they take each other's place, and writes may be lost.",
    cause="A data directory or a whole disk was copied from another member.",
    fix="On request, it is rebuilt as a new member. It is never started as it is.",
)
# A foreign peer dials ten times a second, so older lines tell of one that has stopped.
_STILL_DIALLING_SECONDS = 5


@check
def identities(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        if (awaited_entry(member) or misaddressed_entry(member)) and not member.is_clone:
            continue
        if member.is_superseded or member in interrupted_members(member.cluster):
            continue
        if member.is_stray:
            yield _stray(member)
        elif member.is_clone:
            yield _cloned(member)
        elif is_removed(member):
            yield _removed(member)


def _stray(member: Member) -> Finding:
    cluster, status = member.cluster, member.status
    ours = [peer for peer in cluster.members if peer.status.cluster_id == cluster.id]
    warning = ""
    is_further = (status.revision or 0) > max((other.status.revision or 0 for other in ours), default=0)
    # Whoever restored it wanted that data.
    if len(ours) < cluster.quorum or is_further or member.data.began == "restored":
        warning = "Make sure which side has the data that you want, and take a snapshot of both. If it is not this:"
    return Finding(
        WRONG_CLUSTER,
        Severity.CRITICAL,
        (member.host.name,),
        _stray_summary(member, ours),
        way_back(member, warning),
        (
            ("here", _side(status.cluster_id, [member])),
            ("others", _side(cluster.id, ours)),
            ("data", member.storage.path or "unknown"),
        ),
        risk=cluster.risk,
        breaks=capabilities.all_of(
            capabilities.belongs(member),
            capabilities.serves(member),
            None if cluster.has_quorum else capabilities.quorum(cluster),
        ),
    )


def _stray_summary(member: Member, others: list[Member]) -> str:
    # It may be the first of a restored cluster, and then the others are the ones that are out of date.
    if member.is_up and (member.status.revision or 0) > 1 and not member.cluster.has_quorum:
        hosts = listed(other.host.name for other in others)
        return f"{member} serves another cluster than the one whose data is on {hosts}. That may be a restore."
    return f"{member} belongs to another cluster than its peers: {_how_it_strayed(member, others)}."


def _how_it_strayed(member: Member, others: list[Member]) -> str:
    status = member.status
    if member.data.began == "restored":
        if any(other.data.began == "restored" for other in others):
            return "its data comes from another restore than theirs, or from one with other options"
        return "a snapshot was restored on this host and not on theirs, and a restore begins a new cluster"
    # Members publish their client URLs through raft, so a list without any has never had a quorum.
    never_formed = status.members and not any(entry.client_urls for entry in status.members)
    if never_formed or status.revision == 1:
        return "it began a new one, as an empty member does with initial-cluster-state=new"
    return "its data directory is left over from that one"


def _side(cluster_id: str | None, members: list[Member]) -> str:
    revision = max(member.status.revision or 0 for member in members)
    at = f", at revision {revision}" if revision else ""
    return f"cluster {cluster_id} on {listed(member.host.name for member in members)}{at}"


def _cloned(member: Member) -> Finding:
    own_id = member.status.member_id
    original = next(entry for entry in member.cluster.stored if entry.id == own_id)
    warning = f"Do not remove member {own_id}: that is {original.name} itself."
    fix = rebuild(member, after=warning)
    if not member.stored and not fix.remedies:
        fix = advice(f"Stop etcd there, keep it stopped, and move its data aside. {warning}")
    awaited = map(capabilities.present, member.stored.peer_urls if member.stored else ())
    return Finding(
        CLONED,
        Severity.CRITICAL,
        (member.host.name,),
        f"{member} holds a copy of the data of {original.name} (member {own_id}).",
        fix,
        (("data", member.storage.path or "unknown"), ("original", listed(original.peer_urls))),
        risk=member.cluster.risk,
        breaks=capabilities.all_of(
            capabilities.belongs(member),
            capabilities.serves(member),
            *(
                capabilities.chooses(member, name)
                for name in ("name", "initial-cluster", *ADVERTISE.values(), *LISTEN.values())
            ),
            *awaited,
        ),
    )


def _removed(member: Member) -> Finding:
    own_id, successor = member.status.member_id, entry_at_its_url(member)
    summary = f"{member} {'was removed from' if own_id else 'is not in'} the member list."
    hint = "If that is meant, disable it and take it out of the inventory. Otherwise:"
    if unfinished_join(member):
        summary = f"{member} is not in the member list: a run that was to make it a member has ended halfway."
        hint = "Run that command again, which goes on from here. Or:"
    awaited = map(capabilities.present, successor.peer_urls if successor else ())
    return Finding(
        REMOVED,
        Severity.CRITICAL,
        (member.host.name,),
        summary,
        rebuild(member, hint),
        (
            *([("data", f"{member.storage.path} is that of member {own_id}")] if own_id else []),
            (
                "members",
                listed(f"{stored.name or 'unstarted'} ({stored.id})" for stored in member.cluster.stored) or "unknown",
            ),
        ),
        breaks=capabilities.all_of(
            capabilities.belongs(member), capabilities.chooses(member, "initial-cluster"), *awaited
        ),
    )


def _peer_port(member: Member) -> int:
    return next((url.port for url in urls_of(member.live_config, LISTEN["peer"]) if url.port), 2380)


@check
def foreign_peers(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        # Lines from before a member's start may be about its former data.
        ages = (each.host.now.timestamp() - each.process.started for each in cluster.members if each.process)
        seconds = min([_STILL_DIALLING_SECONDS, *ages])
        lines = {member: line for member in cluster.members if member.votes and (line := _mismatch(member, seconds))}
        if lines and not _has_own_stray(cluster):
            first, *_others = lines
            yield Finding(
                FOREIGN_PEER,
                Severity.WARNING,
                tuple(member.host.name for member in lines),
                f"An etcd of {_other_cluster(*lines.values())} keeps dialling this cluster, whose members all agree.",
                advice(
                    on_host(
                        first.host.name,
                        ("find it among the callers", f"ss -tn sport = :{_peer_port(first)}"),
                    )
                    + " Stop that etcd. Leave the members' data alone."
                ),
                tuple(("log", line[:400]) for line in list(lines.values())[:1]),
            )


def _mismatch(member: Member, seconds: float) -> str | None:
    return next((line for line in recent_lines(member, seconds) if MISMATCH[0] in line), None)


def _has_own_stray(cluster: Cluster) -> bool:
    answered = {link.cluster_id for member in cluster.members for link in member.links if link.port == "peer"}
    return any(member.is_stray for member in cluster.members) or bool(answered - {cluster.id, None})


def _other_cluster(*lines: str) -> str:
    found = re.search(r'(?:remote-peer-cluster-id":"|mismatch \(got )([0-9a-f]{1,16})', " ".join(lines))
    return f"cluster {found[1]}" if found else "another cluster"
