"""Sort members into clusters, by whom they name as peers. Inventory order and groups play no part."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..formats.etcd_config.urls import parse_initial_cluster
from ..model.addresses import (
    ADVERTISE,
    addresses_of,
    apiserver_urls,
    initial_peers,
    network_urls,
    owner,
    same_place,
    urls_of,
)
from ..model.cluster import Cluster, StoredMember
from ..model.links import UNANSWERED, Failure
from ..model.restorations import superseded_ids
from ..model.services import ApiServer, Client, Member, State


def group_members(members: Sequence[Member]) -> list[Cluster]:
    groups = {member: [member] for member in members}
    for member in members:
        for peer in _peers(member, members):
            if groups[peer] is not groups[member]:
                merged = groups[member] + groups[peer]
                groups.update(dict.fromkeys(merged, merged))
    distinct = {id(group): group for group in groups.values()}.values()
    return [_cluster(sorted(group, key=members.index)) for group in distinct]


def _peers(member: Member, members: Sequence[Member]) -> list[Member]:
    stored = network_urls(url for entry in member.status.members for url in entry.peer_urls)
    # Its own peer URL may be a default, and then leads to an unrelated etcd on the same host.
    own = urls_of(member.config, ADVERTISE["peer"])
    others = (url for url in (*stored, *initial_peers(member.config)) if url not in own)
    named = (owner(url, member.host, members, "peer") for url in others)
    # Every etcd with the default configuration has the same id, so that alone proves nothing.
    comparable = member.status.cluster_id and not all(url.is_local for url in stored)
    same_id = (other for other in members if comparable and other.status.cluster_id == member.status.cluster_id)
    return [peer for peer in (*named, *same_id) if peer] or _peers_that_moved(member, members)


def _peers_that_moved(member: Member, members: Sequence[Member]) -> list[Member]:
    """For one that was away while the others moved. Their certificates keep the addresses by which it names them."""
    named = parse_initial_cluster(member.config.text("initial-cluster")) if member.state is not State.RUNNING else {}

    def had_address(other: Member) -> bool:
        identity = other.identities.get("peer")
        urls = (url for url in network_urls(named.get(other.name, ())) if not url.is_local)
        return bool(identity and identity.leaf and any(url.host in identity.leaf.ip_addresses for url in urls))

    return [other for other in members if other.name != member.name and had_address(other)]


def _cluster(members: list[Member]) -> Cluster:
    superseded = frozenset(superseded_ids(members))
    # However many members the old cluster has, and however far it has come, it never counts.
    present = [member for member in members if member.status.cluster_id not in superseded]
    cluster = Cluster(members, id=_cluster_id(present), supersedes=superseded)
    witnesses = [each for each in members if each.status.members and each.status.cluster_id in (cluster.id, None)]
    if witnesses:
        # One that is cut off, or was removed, may have missed the last changes of the list.
        witness = max(witnesses, key=lambda member: (member.is_leader, member.is_up, len(member.status.members)))
        cluster.stored = witness.status.members
    for member in members:
        member.cluster = cluster
    for member in members:
        member.is_clone = _is_clone(member, cluster)
        member.stored = _entry(member, cluster)
    present = present or members
    configured = max(len(parse_initial_cluster(member.config.text("initial-cluster"))) for member in present)
    cluster.size = sum(not entry.is_learner for entry in cluster.stored) or max(configured, len(present))
    cluster.unread = _unread_voters(cluster)
    if not cluster.stored and len(cluster.unread) > len(members):
        cluster.size = max(cluster.size, len(members) + len(cluster.unread))
    _follow_stored_urls(cluster)
    return cluster


def _cluster_id(members: list[Member]) -> str | None:
    """The ID that most members have. A leader proves nothing, since a member in its own cluster has one too."""

    def weight(cluster_id: str) -> tuple[int, int, bool, int]:
        side = [member for member in members if member.status.cluster_id == cluster_id]
        published = max(sum(bool(entry.client_urls) for entry in member.status.members) for member in side)
        revision = max(member.status.revision or 0 for member in side)
        return len(side), revision, any(member.is_up for member in side), published

    ids = dict.fromkeys(member.status.cluster_id for member in members if member.status.cluster_id)
    return max(ids, key=weight, default=None)


def _follow_stored_urls(cluster: Cluster) -> None:
    """Peers dial a member's stored URL, also where it has moved away from that."""
    by_url = {url: member for member in cluster.members if member.stored for url in member.stored.peer_urls}
    for member in cluster.members:
        for link in member.links:
            link.target = link.target or by_url.get(link.url)


def _is_clone(member: Member, cluster: Cluster) -> bool:
    """Whether its data is a copy. If no other host holds its ID and no other entry fits it, it has only moved."""
    own_id = member.status.member_id
    entry = next((entry for entry in cluster.stored if entry.id == own_id), None)
    if entry is None or member.is_stray or _is_home(member, entry):
        return False
    twins = (other for other in cluster.members if other.status.member_id == own_id and not other.is_stray)
    is_expected = any(other.name == member.name and _is_home(member, other) for other in cluster.stored)
    return is_expected or any(_is_home(twin, entry) for twin in twins)


def _is_home(member: Member, entry: StoredMember) -> bool:
    """Whether the entry's peer URL leads to this member's host and port."""
    host = member.host
    places = {*host.addresses, host.hostname, host.name}
    urls = (url for url in network_urls(entry.peer_urls) if owner(url, host, [member], "peer"))
    return any(addresses_of(url, host) & places for url in urls)


def _entry(member: Member, cluster: Cluster) -> StoredMember | None:
    if member.is_clone:
        return next((entry for entry in cluster.stored if _is_home(member, entry)), None)
    if member.status.member_id and member.status.cluster_id in (cluster.id, None):
        return next((entry for entry in cluster.stored if entry.id == member.status.member_id), None)
    own = urls_of(member.config, ADVERTISE["peer"])
    by_url = (
        entry
        for entry in cluster.stored
        if any(same_place(url, mine, member.host) for url in network_urls(entry.peer_urls) for mine in own)
    )
    return next(by_url, None) or next((entry for entry in cluster.stored if entry.name == member.name), None)


def count_voters(cluster: Cluster) -> None:
    """A voter on a host that was not read counts if a member that is up reaches it."""
    _drop_leader_without_quorum(cluster)
    known = {member.stored for member in cluster.members}
    reached = {link.url for member in cluster.members if member.is_up for link in member.links if link.works}
    own = sum(member.votes for member in cluster.members)
    others = sum(
        not entry.is_learner and not reached.isdisjoint(entry.peer_urls)
        for entry in cluster.stored
        if entry not in known
    )
    cluster.up = min(cluster.size, max(own + others, cluster.quorum if cluster.has_quorum else 0))
    voters = [member for member in cluster.members if _has_a_vote(member)]
    missing = sum(not runs_for_its_cluster(member) for member in voters) + len(silent_voters(cluster))
    cluster.missing = min(missing, cluster.size - cluster.up)
    cluster.leaderless = sum(runs_for_its_cluster(member) and has_no_leader(member) for member in voters)


def _unread_voters(cluster: Cluster) -> tuple[StoredMember, ...]:
    if cluster.stored:
        found = {member.stored for member in cluster.members}
        return tuple(entry for entry in cluster.stored if entry not in found and not entry.is_learner)
    names = {member.name for member in cluster.members}
    ids = {member.storage.member_id for member in cluster.members}
    entries = max(map(_members_by_its_files, cluster.members), key=len)
    others = tuple(entry for entry in entries if entry.name not in names and entry.id not in ids)
    return others[: max(0, len(entries) - len(cluster.members))]


def _members_by_its_files(member: Member) -> list[StoredMember]:
    """The database knows better: the initial-cluster of kubeadm's first node names that node alone."""
    if (database := member.data.database) and database.members:
        # After a restore by etcd 3.4 it has each member twice.
        by_urls = {tuple(each["peer_urls"]): each for each in database.members}
        return [StoredMember(each["id"], each["name"], urls) for urls, each in by_urls.items()]
    return [StoredMember("", *pair) for pair in parse_initial_cluster(member.config.text("initial-cluster")).items()]


def _has_a_vote(member: Member) -> bool:
    return not member.stored.is_learner if member.stored else not member.cluster.stored


def runs_for_its_cluster(member: Member) -> bool:
    is_own = not (member.is_stray or member.is_clone)
    return member.state is State.RUNNING and is_own and not (member.process and member.process.frozen)


def has_no_leader(member: Member) -> bool:
    """One that has had no quorum since its start answers on its peer port alone."""
    status = member.status
    waits = status.members and status.errors.get("client", {}).get("reason") == "timeout"
    return not member.is_up and bool(status.source or waits)


def silent_voters(cluster: Cluster) -> list[StoredMember]:
    """Those that were found on no host, and answer no peer. Without a member list they have no ID."""
    links = [link for member in cluster.members for link in member.links if link.port == "peer" and not link.target]
    configured = (parse_initial_cluster(member.config.text("initial-cluster")) for member in cluster.members)
    entries = cluster.stored or [StoredMember("", *pair) for pair in max(configured, key=len).items()]
    found = {member.stored for member in cluster.members}

    def is_silent(entry: StoredMember) -> bool:
        tried = [link.failure for link in links if link.url in entry.peer_urls]
        return bool(tried) and all(failure in UNANSWERED for failure in tried)

    return [entry for entry in entries if entry not in found and not entry.is_learner and is_silent(entry)]


def _drop_leader_without_quorum(cluster: Cluster) -> None:
    """Members go on naming their leader for up to two election timeouts after most voters have died."""
    dead = [entry for entry in cluster.stored if not entry.is_learner and _is_dead(entry, cluster)]
    if cluster.size - len(dead) < cluster.quorum:
        for member in cluster.members:
            if member.votes:
                member.status = replace(member.status, has_leader=False, leader_id=None)


def _is_dead(entry: StoredMember, cluster: Cluster) -> bool:
    """Its host has no process for it, and no peer reaches it. It may have started after its host was read."""
    holders = [member for member in cluster.members if member.stored == entry]
    tried = [link for member in cluster.members for link in member.links if link.url in entry.peer_urls]
    has_no_process = bool(holders) and all(member.state is not State.RUNNING for member in holders)
    return has_no_process and bool(tried) and all(link.failure is Failure.REFUSED for link in tried)


def attach_apiserver(apiserver: ApiServer, clusters: Sequence[Cluster]) -> None:
    members = [member for cluster in clusters for member in cluster.members]
    named = {owner(url, apiserver.host, members, "client") for url in apiserver_urls(apiserver.config)}
    answered = {link.cluster_id for link in apiserver.links if link.cluster_id}
    used = [cluster for cluster in clusters if cluster.id in answered or named.intersection(cluster.members)]
    for cluster in used or (clusters if len(clusters) == 1 and not answered else ()):
        cluster.apiservers.append(apiserver)


def attach_client(client: Client, clusters: Sequence[Cluster]) -> None:
    """To the cluster on its own host, or else to the first whose CA it names."""
    leaf = client.identity.leaf

    def closeness(cluster: Cluster) -> tuple[bool, bool]:
        issuers = {root.subject for trust in cluster.trusts for root in trust.roots if trust.service}
        local = any(service.host is client.identity.host for service in cluster.services)
        return local, bool(leaf and leaf.issuer in issuers)

    if clusters:
        client.cluster = clusters[0] if len(clusters) == 1 else max(clusters, key=closeness)
        client.cluster.clients.append(client)
