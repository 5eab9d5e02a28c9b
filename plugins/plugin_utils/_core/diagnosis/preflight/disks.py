"""Whether the data directory is empty, and its disk lasting, large and fast enough."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator

from .....module_utils._host.etcd.room import WAL_SEGMENT
from .....module_utils._host.etcd.storage import IN_MEMORY
from ...common.finding_kinds import Kind, Severity
from ...common.json_type import Json
from ...common.steps import Step, paragraphs
from ...inventory.options import Options
from ...model.candidates import Candidate, Site
from ..checks.preflight.kinds import DATA_DIR, DISK_SPACE, LEFTOVER_DATA, SLOW_DISK
from ..checks.storage.database import size_text
from ..findings import Finding, advice

_DEFAULT_QUOTA = 2 << 30
# etcd writes one WAL file and prepares the next. Later it keeps five, and the next.
_ROOM_TO_START, _ROOM_FOR_WAL = 2 * WAL_SEGMENT, 6 * WAL_SEGMENT


def unfit(site: Site, options: Options) -> Iterator[Finding]:
    for member in (member for member in site.members if "disk" in member.examined):
        storage, fsyncs = (member.examined["disk"][part] for part in ("storage", "fsyncs"))
        if not storage:
            yield _finding(
                DATA_DIR, Severity.CRITICAL, member, f"{member.data_dir} does not answer.", "its mount hangs"
            )
            continue
        if storage["has_wal"] or storage["db_bytes"] is not None:
            yield _leftover(member, storage, site)
        # A disk that must be replaced anyway needs no word on its size or speed.
        if unusable := _unusable(member, storage, fsyncs):
            yield unusable
        else:
            yield from filter(None, (_too_full(member, storage, options), _too_slow(member, fsyncs, options)))


def _finding(kind: Kind, severity: Severity, member: Candidate, summary: str, seen: str) -> Finding:
    return Finding(kind, severity, (member.name,), summary, advice(kind.fix), ((member.name, seen),))


def _leftover(member: Candidate, storage: Json, site: Site) -> Finding:
    """The directory itself stays, since it may be a mount point."""
    directory = posixpath.normpath(member.data_dir or "")
    aside = f"{directory}-member-{re.sub('[^0-9]', '', site.model.collected_at)}"
    move = Step(member.name, "move the data away", shlex.join(["mv", "-T", f"{directory}/member", aside]))
    whose = f"member {storage['member_id']} of the cluster {storage['cluster_id']}"
    return Finding(
        LEFTOVER_DATA,
        Severity.CRITICAL,
        (member.name,),
        f"{directory} on {member.name} holds the data of an earlier etcd.",
        advice(paragraphs(["First make sure that no cluster needs this data. It may be the last copy.", str(move)])),
        (("data", f"it belongs to {whose}"),) if storage["member_id"] else (),
    )


def _unusable(member: Candidate, storage: Json, fsyncs: Json | None) -> Finding | None:
    if storage["filesystem"] in IN_MEMORY:
        summary = f"{member.data_dir} lies in memory, which a reboot empties."
        return _finding(DATA_DIR, Severity.CRITICAL, member, summary, f"its file system is {storage['filesystem']}")
    if fsyncs and "error" in fsyncs and not (fsyncs["is_full"] and storage["free_bytes"] < _ROOM_TO_START):
        seen = f"{fsyncs['directory']}: {fsyncs['error']}"
        return _finding(DATA_DIR, Severity.CRITICAL, member, f"Nothing can be written to {member.data_dir}.", seen)
    return None


def _too_full(member: Candidate, storage: Json, options: Options) -> Finding | None:
    free, total = storage["free_bytes"], storage["total_bytes"]
    stated = member.variables.get("etcd_quota_backend_bytes") or ""
    needed = ((int(stated) if re.fullmatch("[0-9]{1,19}", stated) else 0) or _DEFAULT_QUOTA) + _ROOM_FOR_WAL
    disk, severity = f"The disk of {member.data_dir}", Severity.WARNING
    if not total:
        return None
    if free < _ROOM_TO_START:
        summary, severity = f"{disk} has no room for etcd to start.", Severity.CRITICAL
    elif free < needed:
        summary = f"{disk} has less than the {size_text(needed)} that etcd's quota and its WAL may take."
    elif (total - free) * 100 >= total * options.full_percent:
        summary = f"{disk} is at least {options.full_percent}% full."
    else:
        return None
    return _finding(DISK_SPACE, severity, member, summary, f"{size_text(free)} of {size_text(total)} are free")


def _too_slow(member: Candidate, fsyncs: Json | None, options: Options) -> Finding | None:
    if fsyncs is None:
        seen = "three fsyncs did not finish in time"
    elif fsyncs.get("median_ms", 0) > options.slow_disk_ms:
        seen = "of {count} fsyncs, the median took {median_ms:.1f} ms and the longest {longest_ms:.1f} ms".format(
            **fsyncs
        )
    else:
        return None
    summary = f"An fsync in {member.data_dir} takes longer than {options.slow_disk_ms} ms."
    return _finding(SLOW_DISK, Severity.WARNING, member, summary, seen)
