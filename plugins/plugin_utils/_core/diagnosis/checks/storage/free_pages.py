"""A database that has stayed large after its keys were deleted."""

from __future__ import annotations

from collections.abc import Iterator

from ......module_utils._host.etcd.answers import database_sizes
from ....common.finding_kinds import Kind, Severity
from ....common.playbook_command import playbook_step
from ....common.steps import numbered
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.services import Member
from ... import capabilities
from ...by_hand import reclaiming
from ...findings import Finding, advice
from ...registry import check
from .database import size_text

FREE_PAGES = Kind(
    "storage.free_pages",
    symptom="The database is far larger than its keys. Snapshots and starts are slow, and the quota counts all of it.",
    cause="Compaction frees pages inside the file, and only defragmentation gives them back.",
    fix="Run `raftmend.etcd.defrag`, which takes one member at a time. A member serves nothing meanwhile.",
)
# Less than this is not worth the pause of a defragmentation.
_LEAST_FREE = 100 << 20


@check
def free_pages(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        # A learner refuses to be defragmented.
        sizes = {member: database_sizes(member.answers) for member in cluster.members if member.votes}
        if bloated := {member: size for member, size in sizes.items() if _is_mostly_free(*size)}:
            yield _finding(model, cluster, bloated)


def _is_mostly_free(total: int, in_use: int | None) -> bool:
    return in_use is not None and total - in_use >= _LEAST_FREE and total > 2 * in_use


def _finding(model: Model, cluster: Cluster, bloated: dict[Member, tuple[int, int | None]]) -> Finding:
    free = {member: (total - (in_use or 0), total) for member, (total, in_use) in bloated.items()}
    most, of = max(free.values())
    by_hand = f"{reclaiming.caution(cluster)} {numbered(reclaiming.defragment(bloated))}"
    return Finding(
        FREE_PAGES,
        Severity.WARNING,
        tuple(dict.fromkeys(member.host.name for member in bloated)),
        f"Most of the database is free pages: {size_text(most)} of {size_text(of)}.",
        advice(f"{playbook_step('defragment', 'defrag', model.invocation)} Or do that by hand. {by_hand}"),
        tuple(
            (each.host.name, f"{size_text(part)} of {size_text(whole)} free") for each, (part, whole) in free.items()
        ),
        breaks=capabilities.all_of(*map(capabilities.has_room, bloated)),
        needs=capabilities.all_of(capabilities.takes_writes(cluster)),
    )
