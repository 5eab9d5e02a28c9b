"""Whether a member's disk keeps its data, and keeps up."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ......module_utils._host.etcd.storage import IN_MEMORY
from ....common.finding_kinds import Kind, Severity
from ....common.steps import Step, numbered, on_host
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.services import Member
from ...by_hand import service
from ...findings import Finding, advice
from ...registry import check

VOLATILE = Kind(
    "member.data_on_tmpfs",
    symptom="A member has lost its data after each reboot.",
    cause="Its data directory or its WAL lies in memory, or under /tmp.",
    fix="Stop the member, copy the directory to a disk, point data-dir at the copy, and start it. One at a time.",
    errors=("has already been bootstrapped",),
)
SLOW_DISK = Kind(
    "storage.slow_disk",
    symptom="Requests take long or time out, and the leader changes often.",
    cause="While it was watched, the member's fsyncs took longer than raftmend_slow_disk_ms on average.",
    fix="Give etcd a faster disk, or one of its own.",
    errors=("slow fdatasync", "apply request took too long", "failed to send out heartbeat on time"),
)
_TEMPORARY = ("/tmp/", "/var/tmp/")
# A single stall is an incident, and says little of the disk.
_FEWEST_SLOW = 2


@check
def volatile_data(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        storage = member.storage
        in_memory, in_tmp = storage.filesystem in IN_MEMORY, (storage.real_path or "").startswith(_TEMPORARY)
        if storage.has_wal and (in_memory or in_tmp):
            yield Finding(
                VOLATILE,
                Severity.CRITICAL if in_memory else Severity.WARNING,
                (member.host.name,),
                f"etcd keeps its data on {storage.filesystem}, which a reboot empties."
                if in_memory
                else "etcd keeps its data among the temporary files, which a reboot or a cleanup may delete.",
                advice(_moving(member)),
                (("data", storage.path or "unknown"),),
            )


def _moving(member: Member) -> str:
    """A container would need another volume, and of two directories it is not known which one is in memory."""
    if member.launch.mounts is not None or member.config.text("wal-dir") or not service.has_own_files(member):
        return VOLATILE.fix
    lasting = service.beside(member, "/var/lib/etcd", "moved")
    steps = [
        *service.stop(member),
        Step(
            member.host.name, "copy the data to a disk", shlex.join(["cp", "-aT", f"{member.storage.path}/", lasting])
        ),
        *service.set_settings(member, {"data-dir": lasting}),
        service.start(member),
    ]
    return f"Move one member at a time, while all the others serve. {numbered(steps)} Then run diagnose again."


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
                advice(f"{SLOW_DISK.fix} {on_host(member.host.name, ('see how busy the disk is', 'vmstat -d 1 5'))}"),
                (
                    ("data", member.storage.path or "unknown"),
                    ("measured", f"over the last {watched['count']:.0f} fsyncs"),
                ),
            )
