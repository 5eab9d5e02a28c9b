"""Who the members of a restored cluster will be, and what keeps them from it. All is known before the first change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

from ...common.errors import RaftmendError
from ...common.finding_kinds import Severity
from ...common.wording import listed
from ...diagnosis import capabilities
from ...diagnosis.by_hand.service import has_own_files
from ...diagnosis.checks.member.members import host_of
from ...diagnosis.findings import Diagnosis, Finding
from ...formats.etcd_config.urls import Url, parse_initial_cluster
from ...inventory.options import did_you_mean
from ...model.addresses import ADVERTISE, network_urls, urls_of
from ...model.cluster import Cluster, Model, StoredMember
from ...model.data_verdict import is_removed
from ...model.services import Member, State
from ..membership.obstacles import why_misplaced
from ..types import OUTSIDE_LIMIT

# New data, and the settings that a restore edits, put an end to these.
_ENDED_BY_A_RESTORE = (
    "config.force_new_cluster",
    "config.initial_cluster",
    "member.data_damaged",
    "member.restore_unfinished",
    "member.version_skew",
    "member.wal_check_faulty",
    "host.not_at_boot",
    "storage.v2_keys",
)


@dataclass(frozen=True)
class Lineup:
    cluster: Cluster
    members: list[Member]
    # The entries of the old member list that none of them stands for.
    left_out: list[StoredMember]
    # Hosts of the etcd group that were read, and have no etcd.
    bare_hosts: list[str]

    @property
    def hosts(self) -> list[str]:
        return [member.host.name for member in self.members]

    @property
    def initial_cluster(self) -> str:
        return ",".join(f"{member.name}={url}" for member in self.members for url in peer_urls(member))

    @property
    def serves(self) -> bool:
        return any(member.is_up for member in self.members)


def peer_urls(member: Member) -> tuple[str, ...]:
    """A member with data needs no such setting, and may lack it."""
    is_local = all(url.is_local for url in urls_of(member.config, ADVERTISE["peer"]))
    return member.stored.peer_urls if is_local and member.stored else member.config.items(ADVERTISE["peer"])


def entries_of(cluster: Cluster) -> list[StoredMember]:
    """The member list. Where no member tells it, a database does, or else the settings, which have no IDs."""
    if cluster.stored:
        return list(cluster.stored)
    # A restore by etcd 3.4 leaves the former members in the database.
    data = (member.data for member in cluster.members if member.data.began != "restored" and not member.is_stray)
    newest = max(data, key=lambda each: each.revision, default=None)
    if newest and newest.database and newest.database.members:
        by_urls = {tuple(each["peer_urls"]): each for each in newest.database.members}
        return [StoredMember(each["id"], each["name"], urls) for urls, each in by_urls.items()]
    configured = (parse_initial_cluster(member.config.text("initial-cluster")) for member in cluster.members)
    return [StoredMember("", *pair) for pair in max(configured, key=len).items()]


def line_up(model: Model, cluster: Cluster) -> Lineup:
    # Whoever has removed a member from a working cluster, and has stopped it, does not want it back.
    gone = [each for each in cluster.members if cluster.has_quorum and is_removed(each) and each.state is State.STOPPED]
    members = [member for member in cluster.members if member not in gone]
    taken = {url for member in members for url in peer_urls(member)}
    known = [member.stored for member in members]
    left_out = [entry for entry in entries_of(cluster) if entry not in known and taken.isdisjoint(entry.peer_urls)]
    hosts = (model.hosts[name] for name in _own_hosts(model, cluster) if name in model.hosts)
    used = {member.host for member in model.members}
    return Lineup(cluster, members, left_out, [host.name for host in hosts if host not in used and not host.is_retired])


def _own_hosts(model: Model, cluster: Cluster) -> list[str]:
    """The etcd group, without the hosts that only other clusters name."""
    named = {each: {host_of(model, entry) for entry in entries_of(each)} for each in model.clusters}
    foreign = {host for each in named if each is not cluster for host in named[each]} - named[cluster]
    return [name for name in model.etcd_hosts if name not in foreign]


def _words_for(model: Model, entry: StoredMember) -> list[str]:
    """What raftmend_lost may call it. The first is the one to print."""
    addresses = (url.host for url in network_urls(entry.peer_urls))
    return list(filter(None, (host_of(model, entry), entry.name, entry.id, *addresses)))


def check_lost(model: Model, lost: Sequence[str]) -> None:
    entries = (entry for cluster in model.clusters for entry in entries_of(cluster))
    known = [*model.inventory, *model.aliases, *(word for entry in entries for word in _words_for(model, entry))]
    for word in lost:
        if word not in known:
            raise RaftmendError(
                f"raftmend_lost names {word}, which is no host and no member.{did_you_mean(word, known)}"
            )
        if any(member.host is model.host_named(word) for member in model.members):
            raise RaftmendError(
                f"raftmend_lost names {word}, and that host can be reached. Take it out of raftmend_lost: it is "
                "made a member again. To leave it out, stop its etcd for good, and take it out of the inventory."
            )


def unaccounted(
    model: Model, lineup: Lineup, lost: Collection[str], whole_group: bool = True
) -> Iterator[tuple[str, str]]:
    """A member that is not stopped may go on serving the old data, so the operator must say that each is gone."""
    declared = {model.aliases.get(word, word) for word in lost}
    missing = {name: [name] for name in _own_hosts(model, lineup.cluster) if whole_group and name not in model.hosts}
    for entry in (entry for entry in lineup.left_out if entry.name and host_of(model, entry) not in model.hosts):
        words = _words_for(model, entry)
        missing[words[0]] = words
        if _answers(lineup.cluster, entry):
            yield (
                words[0],
                (
                    f"The host {words[0]} could not be read, and yet its etcd answers at {listed(entry.peer_urls)}. It "
                    "would go on serving the old data. Make that host reachable for Ansible, or stop etcd there."
                ),
            )
    if unnamed := [name for name, words in missing.items() if declared.isdisjoint(words)]:
        yield (
            unnamed[0],
            (
                f"{listed(unnamed)} could not be read. A host that is only cut off may still serve, and take writes. "
                f"Bring it back, or make sure that it is off and add -e raftmend_lost={','.join([*lost, *unnamed])}"
            ),
        )


def _answers(cluster: Cluster, entry: StoredMember) -> bool:
    return any(link.works and link.url in entry.peer_urls for member in cluster.members for link in member.links)


def obstacles(diagnosis: Diagnosis, lineup: Lineup) -> Iterator[tuple[str, str]]:
    names = Counter(word for member in lineup.members for word in (member.name, *peer_urls(member)))
    for member in lineup.members:
        urls = network_urls(peer_urls(member))
        if not has_own_files(member) or not member.storage.path:
            reasons = [f"No unit or static pod of its own starts {member} on a directory of the host."]
        elif not member.host.changeable:
            reasons = [f"Every member must take part, and {member.host.name} {OUTSIDE_LIMIT} Add that host to it."]
        elif twin := next((word for word in (member.name, *peer_urls(member)) if names[word] > 1), None):
            reasons = [f"{member} shares {twin} with another member. Give each its own name and peer URL first."]
        elif (lineup.members[1:] and any(url.is_wildcard for url in urls)) or _is_out_of_reach(urls, lineup):
            reasons = [f"{member} advertises no peer URL that another host could dial."]
        else:
            reasons = [*filter(None, [why_misplaced(member)]), *_why_no_quorum(diagnosis, member, lineup)]
        yield from ((member.host.name, why) for why in reasons)


def _is_out_of_reach(urls: list[Url], lineup: Lineup) -> bool:
    return len(set(lineup.hosts)) > 1 and bool(urls) and all(url.is_local for url in urls)


def _why_no_quorum(diagnosis: Diagnosis, member: Member, lineup: Lineup) -> Iterator[str]:
    """What other findings have against its start, or against its peers taking it."""
    needed = {capabilities.starts(member), capabilities.can_run(member), *_to_form_a_cluster(member, lineup)}
    for finding in diagnosis.findings:
        if needed & finding.breaks and _outlasts_a_restore(finding, member):
            yield (
                f"{member} would not serve afterwards. Mend {finding.id} on {listed(finding.hosts)} first: "
                f"{finding.summary}"
            )


def _to_form_a_cluster(member: Member, lineup: Lineup) -> Iterator[Hashable]:
    if not lineup.members[1:]:
        return
    yield capabilities.listens(member, "peer")
    yield from (capabilities.reaches(link) for link in member.links if link.port == "peer" and link.target)
    if identity := member.identities.get("peer"):
        yield from (capabilities.presents(identity), capabilities.covers(identity))
    if trust := member.trusts.get("peer"):
        yield capabilities.trusts(trust)


def _outlasts_a_restore(finding: Finding, member: Member) -> bool:
    if finding.id == "member.data_denied":
        # The restored data is given to its user. The directories above it are not.
        return any(denial.to == "enter" for denial in member.data.denials)
    return finding.severity is Severity.CRITICAL and not finding.waived and finding.id not in _ENDED_BY_A_RESTORE
