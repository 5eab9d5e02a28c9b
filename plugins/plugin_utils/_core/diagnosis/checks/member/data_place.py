"""Data in the wrong place: outside a container's volumes, under a missing mount, or begun anew beside the old."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from datetime import timedelta

from ....common.finding_kinds import Kind, Severity
from ....common.steps import Step, numbered
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.data_files import OtherData
from ....model.data_places import unmapped_places
from ....model.data_verdict import verdict_on
from ....model.services import Member
from ... import capabilities
from ...by_hand import nearby_data, service
from ...by_hand.etcdctl import etcdctl
from ...findings import Finding, advice
from ...registry import check
from .missing_data import described, mounting, own_old_data, place_of, unused_data

OUTSIDE = Kind(
    "member.data_outside_volumes",
    symptom="Kubernetes is suddenly empty, or a member has lost its data after each restart.",
    cause="data-dir or wal-dir lies on no volume of the host, so the data goes with the container. Often data-dir was "
    "changed for a restore, and the volume was not.",
    fix="Point the setting at a volume that holds the data. Until then, the member is never restarted.",
)
STARTED_EMPTY = Kind(
    "member.started_empty",
    symptom="The cluster is healthy, and its keys are gone.",
    cause="etcd found no data and began a new cluster. data-dir or the name has changed, or a restore went into "
    "another directory.",
    fix="Go back to the old data. If the new beginning is meant, move the old data off the host, or waive this.",
)
NOT_MOUNTED = Kind(
    "member.disk_not_mounted",
    symptom="The keys are gone after a reboot, or will change with the next one.",
    cause="The disk for the data is not mounted, and etcd has begun anew in the directory under it.",
    fix="Stop etcd, and mount the disk. RequiresMountsFor= in etcd's or kubelet's unit keeps this from recurring.",
)
RESTORE_UNUSED = Kind(
    "member.restore_unused",
    symptom="A snapshot was restored, and the cluster still has its former keys.",
    cause="The restore wrote to a directory that etcd does not use.",
    fix="If it was meant to take effect, stop every member, and put the restored data into each one's data-dir.",
)
# After this long, people have made do with the new cluster, or with the old.
_RECENT = timedelta(days=30)
# The ID of the cluster that `etcd` forms when it is run without a flag.
_OF_A_TRIAL = "cdf818194e3a8c32"


@check
def data_places(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        outside = list(filter(_is_outside, cluster.members))
        unmounted = [each for each in cluster.members if each.data.unmounted and _has_begun_there(each)]
        yield from map(_outside, outside)
        yield from [_not_mounted(cluster, unmounted)] if unmounted else ()
        if not outside and not unmounted:
            yield from _started_empty(cluster) or _unused_restores(cluster)


def _is_outside(member: Member) -> bool:
    if member.process:
        return member.data.goes_with_container
    return member.data.is_known and service.has_own_files(member) and bool(unmapped_places(member))


def _has_begun_there(member: Member) -> bool:
    """Otherwise the finding of lost or foreign data names the disk."""
    return bool(member.storage.has_wal) and verdict_on(member).is_usable


def _must_stay(member: Member) -> Iterator[Hashable]:
    yield from (capabilities.can_run(member), capabilities.chooses(member, "data-dir"))
    yield from (capabilities.belongs(member), capabilities.chooses(member, "initial-cluster"))


def _outside(member: Member) -> Finding:
    name, path = next(iter(unmapped_places(member).items()), ("data-dir", member.config.text("data-dir")))
    # With peers, only its own data will do, and only if it has not joined them anew.
    old = own_old_data(member)
    if member.cluster.size == 1:
        old = next((other for other in unused_data(member) if other.revision > 1), None)
    summary = f"{member} keeps its data in {path}, outside every volume, so it goes with the container."
    if old:
        did = "started" if member.process else "starts"
        summary = f"{member} {did} empty in {path}, outside every volume. {_whereabouts(old)}."
    return Finding(
        OUTSIDE,
        Severity.CRITICAL,
        (member.host.name,),
        summary,
        advice(_way_in(member, path, old if name == "data-dir" else None)),
        (
            ("setting", str(member.config.origin(name) or "data-dir is not set")),
            ("volumes", listed(mount.container_path for mount in member.launch.mounts or ()) or "none"),
            *(("nearby", described(member, other)) for other in unused_data(member)),
        ),
        risk="what is written now is lost at its next restart" if member.is_up else member.cluster.risk,
        breaks=frozenset(_must_stay(member)),
    )


def _whereabouts(other: OtherData) -> str:
    return f"The {'restored' if other.is_fresh_restore else 'old'} data is in {place_of(other)}"


def _way_in(member: Member, path: str, old: OtherData | None) -> str:
    steps = list(_saving(member))
    if old:
        return f"Go on from the data in {place_of(old)}. {numbered([*steps, *nearby_data.take_back([(member, old)])])}"
    steps.append(Step(member.host.name, f"mount a directory of the host at {path}"))
    then = "restore the snapshot into it" if member.cluster.size == 1 else "replace this member"
    return f"A change of the volumes restarts it with no data. {numbered(steps)} Then {then}."


def _saving(member: Member) -> Iterator[Step]:
    if member.is_up:
        save = etcdctl(member, "snapshot", "save", service.beside(member, "/root/etcd-snapshot", "new"))
        yield Step(member.host.name, "save what it holds now", save)


def _earlier(member: Member) -> Iterator[OtherData]:
    """Data that was written after this member began is another etcd's, unless a restore made it."""
    began = member.data.began_at
    others = (each for each in unused_data(member) if member.cluster.size == 1 or each.cluster_id != _OF_A_TRIAL)
    # The time of a file's birth is in whole seconds.
    return (each for each in others if each.is_fresh_restore or not began or each.modified < began + 1)


def _further_along(member: Member) -> OtherData | None:
    """The newest data nearby that has had more writes than the cluster has now."""
    revision = max(_revision(each) for each in member.cluster.members)
    return next((other for other in _earlier(member) if other.revision > max(revision, 1)), None)


def _just_left(member: Member) -> OtherData | None:
    """Data that was in use until a day ago. A busy new cluster soon has more writes than a small old one."""
    for other in _earlier(member):
        # A member that was replaced leaves data of the same cluster, under another ID.
        is_predecessor = other.cluster_id == member.status.cluster_id and other.member_id != member.status.member_id
        is_other_life = not (other.is_copy or other.is_fresh_restore or is_predecessor)
        if is_other_life and other.revision > 1 and _is_recent(member, other, timedelta(days=1)):
            return other
    return None


def _revision(member: Member) -> int:
    return member.status.revision or member.data.revision


def _not_mounted(cluster: Cluster, members: Sequence[Member]) -> Finding:
    found = [(member, member.data.unmounted) for member in members if member.data.unmounted]
    first, disk = found[0]
    is_empty = all(member.data.began == "empty" for member in cluster.members) and len(members) >= cluster.quorum
    how = "started empty" if is_empty else "keeps its data"
    # The others serve on, so only one of them may stop.
    steps = numbered([*_saving(first), *mounting(found if is_empty else found[:1])])
    if first.votes and not is_empty and cluster.up <= cluster.quorum:
        steps = _without_a_spare(cluster, steps)
    return Finding(
        NOT_MOUNTED,
        Severity.CRITICAL if is_empty else Severity.WARNING,
        tuple(member.host.name for member in members),
        f"{disk.point} is not mounted, so etcd {how} in the directory under it, on another disk.",
        advice(
            f"The mount hides what etcd has written since. If the disk is gone for good, take it out of "
            f"{disk.defined_in} instead. {steps}"
        ),
        tuple(("mount", f"{member.host.name}: {each.source}, by {each.defined_in}") for member, each in found),
        breaks=frozenset(effect for member in members for effect in _must_stay(member) if is_empty),
    )


def _without_a_spare(cluster: Cluster, steps: str) -> str:
    if cluster.size > cluster.quorum:
        return "Do not stop this member now: the quorum needs it. Bring back the others, and run diagnose again."
    return (
        "These steps stop the whole cluster. If the disk's data turns out to be older, restore the snapshot that they "
        f"save. {steps}"
    )


def _started_empty(cluster: Cluster) -> list[Finding]:
    """A restored cluster also has a lower revision than its old data, and its WAL tells it apart."""
    members = cluster.members
    if not all(member.data.began == "empty" and verdict_on(member).is_usable for member in members):
        return []
    found = [(member, old) for member in members if (old := _further_along(member))]
    left = [(member, old) for member in members if (old := _further_along(member) or _just_left(member))]
    found = left if len(left) == len(members) else found
    if not found:
        return []
    first, old = found[0]
    is_recent = _is_recent(first, old)
    fix = "Otherwise restore one snapshot of the old data on every member."
    one_cluster = len({other.cluster_id for _member, other in found}) == 1
    if one_cluster and len({other.member_id for _member, other in found}) == len(members):
        fix = f"Otherwise go back to that data. {numbered([*_saving(first), *nearby_data.take_back(found)])}"
    return [
        Finding(
            STARTED_EMPTY,
            Severity.CRITICAL if is_recent else Severity.INFO,
            tuple(member.host.name for member, _old in found),
            f"etcd started empty in {first.storage.path}, and is at revision {_revision(first)}. "
            f"{_whereabouts(old)}, at revision {old.revision}.",
            advice(f"If the new beginning is meant, move that directory off the host. {fix}"),
            (
                ("setting", str(first.config.origin("data-dir") or "data-dir is not set, so it follows the name")),
                *(("nearby", f"{member.host.name}: {described(member, other)}") for member, other in found),
            ),
        )
    ]


def _is_recent(member: Member, other: OtherData, span: timedelta = _RECENT) -> bool:
    return member.host.now.timestamp() - other.modified < span.total_seconds()


def _unused_restores(cluster: Cluster) -> Iterator[Finding]:
    """It may as well be a test of a backup."""
    for member in cluster.members:
        fresh = [other for other in unused_data(member) if other.is_fresh_restore and _is_recent(member, other)]
        if fresh and member.is_up and member.data.began != "restored":
            yield Finding(
                RESTORE_UNUSED,
                Severity.INFO,
                (member.host.name,),
                f"A snapshot was restored to {place_of(fresh[0])}, and etcd uses {member.storage.path}.",
                advice(RESTORE_UNUSED.fix),
                (("nearby", described(member, fresh[0])),),
            )
