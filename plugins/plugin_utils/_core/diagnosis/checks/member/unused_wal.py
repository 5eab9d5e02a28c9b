"""A restore that was not told of the member's own WAL directory."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.data_places import wal_path
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from .recovering import has_playbooks, snapshot_and_restore

UNUSED_WAL = Kind(
    "member.restore_without_wal",
    symptom="Writes that a restore should have undone are back, or a member that joins later lacks the restored keys.",
    cause="etcd has a wal-dir, and the restore ran without --wal-dir. etcd then runs the restored database with its "
    "old WAL, or with an empty one.",
    fix="Restore again, with `restore` or with --wal-dir. To keep the present keys, take a snapshot and restore that.",
)


@check
def unused_wals(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        # Whoever has copied the restore's WAL into place has one that began with the restore.
        members = [each for each in cluster.members if each.is_up and each.data.has_unused_wal]
        members = [each for each in members if each.data.began == "empty"]
        # A minority is judged by whether its data differs from the others'.
        if len(members) >= cluster.quorum:
            first = members[0]
            yield Finding(
                UNUSED_WAL,
                Severity.WARNING,
                tuple(member.host.name for member in members),
                f"A snapshot was restored on {listed(member.host.name for member in members)} without --wal-dir, so "
                f"etcd runs its database with the WAL in {wal_path(first)}, which does not belong to it.",
                advice(_way_back(model, cluster, first)),
                (("unused", f"{first.storage.path}/member/wal"), ("setting", str(first.config.origin("wal-dir")))),
                risk="writes from after the snapshot may be back, and a new member may not get the restored keys",
                needs=capabilities.all_of(capabilities.agrees(cluster)),
            )


def _way_back(model: Model, cluster: Cluster, member: Member) -> str:
    if not has_playbooks(cluster):
        return "Restore it again as the product that runs etcd here describes, and pass --wal-dir."
    steps = snapshot_and_restore(model, member)
    return (
        "Add no member yet. Stop the clients' writes, and restore again. These steps keep the present keys. "
        f"To go back to the earlier snapshot instead, give that one as raftmend_restore_from. {steps}"
    )
