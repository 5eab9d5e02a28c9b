"""Choose the member that gives the snapshot before a cluster is changed."""

from __future__ import annotations

import posixpath
import zlib
from collections.abc import Iterator, Sequence

from ..judging.starting import data_dir
from ..model.cluster import Cluster
from .types import Step, Task


def snapshot_steps(cluster: Cluster, _tasks: Sequence[Task]) -> Iterator[Step]:
    """The tasks are those that must not be carried out without it."""
    places = [each for each in cluster.members if each.host.changeable and each.storage.has_wal]
    if not places:
        return
    member = max(places, key=lambda each: (each.is_up, each.status.revision or 0, not each.is_leader))
    operation = {
        "do": "snapshot",
        "name": f"{zlib.crc32(member.key.encode('utf-8', 'surrogateescape')):08x}",
        "access": member.access,
        "database": posixpath.join(data_dir(member) or "", "member/snap/db"),
        # A cluster that is down is not kept down for want of a snapshot.
        "required": member.is_up,
    }
    yield Step(member.host.name, "take a snapshot, and verify it", (operation,))
