"""The finding for an entry of the member list that was added, and under which no etcd has joined."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind, Severity
from ....common.steps import numbered
from ....common.wording import listed
from ....model.addresses import ADVERTISE
from ....model.cluster import Cluster, Model, StoredMember
from ....model.services import Member, State
from ... import capabilities
from ...by_hand import joining
from ...by_hand.etcdctl import through_a_voter
from ...findings import Finding, Fix, advice
from .members import UNREACHED, lost_with_entry, undialable_voter, whereabouts
from .rebuilding import rebuild

UNSTARTED = Kind(
    "member.unstarted",
    symptom="`etcdctl member list` shows an entry as unstarted, and further members cannot be added.",
    cause="It was added, and never joined, perhaps since its peer URL was mistyped. "
    "Unless it is a learner, it counts towards the quorum all the same.",
    fix="On request, it is started with initial-cluster-state=existing and no data. Do not add it again.",
    errors=(*UNREACHED, "not enough started members", "etcdserver: unhealthy cluster", "Peer URLs already exists"),
)
LEARNER = Kind(
    "member.learner",
    symptom="A member neither votes nor takes writes, and another learner cannot be added.",
    cause="It joined as a learner, and was not promoted. One that never starts or falls behind cannot be.",
    fix="On request, it is started if it has never run, and promoted once it has caught up.",
    errors=("rpc not supported for learner", "can only promote a learner member which is in sync", "too many learner"),
)
_START_IT = "Start it. Do not remove it and add it again."


def not_started(member: Member, entry: StoredMember) -> Finding:
    if not (voter := undialable_voter(member)):
        return _unstarted(member.cluster, entry, member.host.name, rebuild(member), member)
    text = f"Give {voter.host.name} a peer URL that other hosts can dial, in its files and in the member list."
    finding = _unstarted(member.cluster, entry, member.host.name, advice(f"{text} Then run diagnose again."), member)
    return replace(
        finding,
        summary=f"{member} cannot join, since {loopback_reason(voter)}.",
        needs=capabilities.all_of(capabilities.can_run(member)),
    )


def loopback_reason(voter: Member) -> str:
    return f"the member list has {voter.host.name} only at {listed(voter.stored.peer_urls if voter.stored else ())}"


def misaddressed(member: Member, entry: StoredMember) -> Finding:
    cluster, own = member.cluster, member.config.items(ADVERTISE["peer"])
    if cluster.has_quorum and entry.is_learner:
        # In most releases, an update of its URL would make it a voter.
        text = f"Add it again with its own URL. {numbered(joining.replace(member, entry))}"
    elif cluster.has_quorum:
        words = "member", "update", entry.id, f"--peer-urls={','.join(own)}"
        update = through_a_voter(cluster, "correct the entry", *words)
        steps = numbered([update, *joining.finish(member, entry, own)])
        text = f"If its own URL is the right one, do this. Do not add it again. {steps}"
    else:
        text = (
            f"The entry cannot be corrected without a quorum. If {member.host.name} can listen at "
            f"{listed(entry.peer_urls)}, put that into its listen-peer-urls, initial-advertise-peer-urls and "
            "initial-cluster, and run diagnose again."
        )
    finding = _unstarted(cluster, entry, member.host.name, advice(text), member)
    return replace(
        finding,
        summary=f"{member} cannot join: it was added with the peer URL {listed(entry.peer_urls)}, "
        f"and its own is {listed(own)}.",
        breaks=finding.breaks | {capabilities.chooses(member, ADVERTISE["peer"])},
        needs=capabilities.all_of(capabilities.can_run(member)),
    )


def never_came(model: Model, cluster: Cluster, entry: StoredMember, host: str) -> Finding:
    """For an unstarted entry that no unit and no manifest belongs to."""
    everyone = joining.initial_cluster(cluster, host, entry, entry.peer_urls)
    text = f"{_START_IT} On {host} it needs no data, initial-cluster-state=existing and initial-cluster={everyone}."
    if any("kubeadm" in member.installer for member in cluster.members) and cluster.has_quorum:
        text += (
            " If a join by kubeadm has failed there, mend its error. Then repeat that command, with the words "
            '"phase control-plane-join etcd" after "join". kubeadm reuses this entry.'
        )
    if cluster.has_quorum:
        text += f" Only if it is not meant to join, remove it. {joining.retire(model, cluster, entry)}"
    return _unstarted(cluster, entry, host, advice(text))


def _unstarted(cluster: Cluster, entry: StoredMember, host: str, fix: Fix, member: Member | None = None) -> Finding:
    summary = f"The {'learner' if entry.is_learner else 'member'} {entry.id} was added, and has never joined"
    return Finding(
        LEARNER if entry.is_learner else UNSTARTED,
        Severity.WARNING if entry.is_learner else Severity.CRITICAL,
        (host,),
        f"{summary}{_hindrance(member) if member else ''}.",
        fix,
        (("peer URL", ", ".join(entry.peer_urls)), *(whereabouts(member) if member else ())),
        risk=cluster.risk,
        breaks=lost_with_entry(cluster, entry).union(_out_of_place(member) if member else ()),
        needs=capabilities.all_of(*(_to_join(member) if member else ()), *map(capabilities.present, entry.peer_urls)),
    )


def _to_join(member: Member) -> Iterator[Hashable]:
    """Whatever would make another start fail as well is the cause."""
    yield capabilities.can_run(member)
    if member.state is State.CRASHED:
        yield capabilities.starts(member)
        voters = {url for each in member.cluster.members if each.votes and each.stored for url in each.stored.peer_urls}
        yield from (capabilities.reaches(link) for link in member.links if link.url in voters)


def _hindrance(member: Member) -> str:
    if member.config.text("initial-cluster-state") != "existing":
        return f": {member} is set to begin a new cluster"
    if member.storage.member_id and member.stored is None:
        return f": {member} still has the data of member {member.storage.member_id}"
    return f": {member} has not been started" if member.state is State.STOPPED else ""


def _out_of_place(member: Member) -> Iterator[Hashable]:
    yield capabilities.belongs(member)
    yield from (capabilities.chooses(member, name) for name in ("initial-cluster", "initial-cluster-state"))
