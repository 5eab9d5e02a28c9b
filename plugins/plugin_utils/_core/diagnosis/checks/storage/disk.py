"""Whether a member's disk keeps its data, and keeps up."""

from __future__ import annotations

from collections.abc import Iterator

from ......module_utils._host.etcd.storage import IN_MEMORY
from ....common.finding_kinds import Kind, Severity
from ....inventory.options import Options
from ....model.cluster import Model
from ...findings import Finding, advice
from ...registry import check

VOLATILE = Kind(
    "member.data_on_tmpfs",
    symptom="A member has lost its data after each reboot.",
    cause="Its data directory or its WAL lies in memory.",
    fix="Stop the member, copy the directory to a disk, point data-dir at the copy, and start it. One at a time.",
    errors=("has already been bootstrapped",),
)
SLOW_DISK = Kind(
    "storage.slow_disk",
    symptom="Requests take long or time out, and the leader changes often.",
    cause="While it was watched, the member's fsyncs took longer than raftmend_slow_disk_ms on average.",
    fix="Give etcd a faster disk, or one of its own. `iostat -x 1` shows who else uses it.",
    errors=("slow fdatasync", "apply request took too long", "failed to send out heartbeat on time"),
)
# A single stall is an incident, and says little of the disk.
_FEWEST_SLOW = 2


@check
def volatile_data(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        if member.storage.filesystem in IN_MEMORY and member.storage.has_wal:
            yield Finding(
                VOLATILE,
                Severity.CRITICAL,
                (member.host.name,),
                f"etcd keeps its data on {member.storage.filesystem}, which a reboot empties.",
                advice(VOLATILE.fix),
                (("data", member.storage.path or "unknown"),),
            )


@check
def slow_disks(model: Model, options: Options) -> Iterator[Finding]:
    for member in model.members:
        watched = member.answers.get("fsyncs")
        if not watched or watched["slow"] < max(_FEWEST_SLOW, watched["count"] / 2):
            continue
        mean = 1000 * watched["seconds"] / watched["count"]
        if mean > options.slow_disk_ms:
            yield Finding(
                SLOW_DISK,
                Severity.WARNING,
                (member.host.name,),
                f"{member} waits {mean:.0f} ms for each fsync.",
                advice(SLOW_DISK.fix),
                (
                    ("data", member.storage.path or "unknown"),
                    ("measured", f"over the last {watched['count']:.0f} fsyncs"),
                ),
            )
