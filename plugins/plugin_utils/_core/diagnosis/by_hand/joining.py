"""The steps that bring a host into a cluster as a new member, from wherever a join has got to."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.playbook_command import playbook_step
from ...common.steps import Step
from ...discovery.installers.known import INSTALLERS
from ...formats.etcd_config.urls import parse_initial_cluster
from ...model.addresses import ADVERTISE
from ...model.cluster import Cluster, Model, StoredMember
from ...model.services import Member
from . import service
from .etcdctl import through_a_voter


def remove(cluster: Cluster, entry: StoredMember, besides: Member | None = None) -> Step:
    what = f"remove {entry.name or 'the entry'} from the member list"
    return through_a_voter(cluster, what, "member", "remove", entry.id, besides=besides)


def retire(model: Model, cluster: Cluster, entry: StoredMember) -> Step:
    """The playbook also takes the member out of every file that names it."""
    if not all(INSTALLERS[member.installer].repairs for member in cluster.members):
        return remove(cluster, entry)
    return playbook_step("take it out of the cluster", "remove_member", model.invocation, f"raftmend_member={entry.id}")


def promote(cluster: Cluster, entry: StoredMember) -> Step:
    return through_a_voter(cluster, "let it vote, once it has caught up", "member", "promote", entry.id)


def replace(member: Member, entry: StoredMember | None) -> Iterator[Step]:
    """`entry` is the one that it has had until now."""
    if own := INSTALLERS[member.installer].joining(member, service.move_data_aside(member)):
        yield from own
        return
    cluster, urls = member.cluster, member.config.items(ADVERTISE["peer"])
    removal = [remove(cluster, entry, member)] if entry else []
    # Of two voters, the one that stays could not remove the other once that is stopped.
    yield from (*removal, *service.stop(member)) if member.votes else (*service.stop(member), *removal)
    yield service.move_data_aside(member)
    yield from _as_existing(member, entry, urls)
    words = ["member", "add", member.name, f"--peer-urls={','.join(urls)}"]
    words += ["--learner"] if begins_as_learner(member, entry) else []
    yield through_a_voter(cluster, "add it as a new member", *words, besides=member)
    yield service.start(member)


def begins_as_learner(member: Member, entry: StoredMember | None) -> bool:
    """A single voter would have no quorum from the addition of a second until that has started."""
    cluster = member.cluster
    has_learners = all(each.version and each.version >= (3, 4) for each in cluster.members)
    return bool(entry and entry.is_learner) or (has_learners and cluster.size - bool(entry) == 1)


def finish(member: Member, entry: StoredMember, urls: tuple[str, ...] = ()) -> Iterator[Step]:
    """`entry` has been added for it, and has never started. `urls` are those that it has been given since."""
    if own := INSTALLERS[member.installer].joining(member, service.move_data_aside(member)):
        yield from own
        return
    yield from service.stop(member)
    # A failed start may have left a database, or a WAL under another ID.
    if member.storage.has_wal is not False or member.storage.db_bytes:
        yield service.move_data_aside(member)
    yield from _as_existing(member, entry, urls or entry.peer_urls)
    yield service.start(member)
    if entry.is_learner and member.cluster.has_quorum:
        yield promote(member.cluster, entry)


def initial_cluster(cluster: Cluster, name: str, replaced: StoredMember | None, urls: tuple[str, ...]) -> str:
    """etcd demands exactly the members' peer URLs, and ignores the others' names."""
    others = [(entry.name or entry.id, entry.peer_urls) for entry in cluster.stored if entry != replaced]
    return ",".join(f"{label}={url}" for label, own in sorted([*others, (name, urls)]) for url in own)


def _as_existing(member: Member, entry: StoredMember | None, urls: tuple[str, ...]) -> Iterator[Step]:
    config, everyone = member.config, initial_cluster(member.cluster, member.name, entry, urls)
    settings = {}
    if parse_initial_cluster(config.text("initial-cluster")) != parse_initial_cluster(everyone):
        settings["initial-cluster"] = everyone
    if config.text("initial-cluster-state") != "existing":
        settings["initial-cluster-state"] = "existing"
    if config.enabled("force-new-cluster"):
        settings["force-new-cluster"] = "false"
    return service.set_settings(member, settings)
