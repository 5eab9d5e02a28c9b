"""Whether a member has lost its data, what data lies nearby, and the way back to it."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator
from datetime import datetime

from ......module_utils._host.etcd.storage import IN_MEMORY
from ....common.steps import Step, numbered
from ....model.data_files import BrokenLink, OtherData, Unmounted
from ....model.data_verdict import Condition, is_removed, loss_line, verdict_on
from ....model.restorations import interrupted_members, places_given_up
from ....model.services import Member
from ...by_hand import nearby_data, service
from ...findings import Fix, advice
from .members import awaited_entry
from .rebuilding import rebuild, why_no_join

_DAY = 86400
# Only a look at the disk tells whether a start is safe.
_LOOK_AGAIN = Step("the controller", "run diagnose again, which checks the data on the disk and says how to start etcd")


def has_lost_data(member: Member) -> bool:
    if verdict_on(member).condition is not Condition.MISSING or is_removed(member) or awaited_entry(member):
        return False
    if member in interrupted_members(member.cluster):
        return False
    if loss_line(member):
        return True
    if member.stored:
        return bool(member.stored.client_urls)
    return member.is_up or _shows_an_earlier_life(member)


def _shows_an_earlier_life(member: Member) -> bool:
    """Without a member list, these are the signs of a cluster that is past its first start."""
    # A first start that failed leaves an empty database.
    has_keys = any(each.status.revision or each.data.revision > 1 for each in member.cluster.members)
    return not member.cluster.stored and (has_keys or is_only_misplaced(member))


def is_only_misplaced(member: Member) -> bool:
    return bool(member.data.unmounted or member.data.broken_link or own_old_data(member))


def way_back(member: Member, warning: str = "") -> Fix:
    """For a member that has no data of its own in its directory."""
    if unmounted := member.data.unmounted:
        # What a rebuild wrote there would be hidden when the disk is next mounted.
        dead = f"If it is dead, mount a new one there or take it out of {unmounted.defined_in}, and run diagnose again."
        return advice(f"Mount the disk. {dead} {numbered(mounting([(member, unmounted)]))}")
    if link := member.data.broken_link:
        dead = "If that disk is dead, make an empty directory where the symlink points, and run diagnose again."
        return advice(f"The data is most likely still there. {dead} {numbered(_relinking(member, link))}")
    if old := own_old_data(member):
        steps = numbered(nearby_data.take_back([(member, old)]))
        back = f"Go back to that data, unless it is a copy and the member has run since it was made. {steps}"
        if why_no_join(member):
            return advice(f"{warning} {back}".strip())
        return rebuild(member, f"{warning} {back} Only if that data will not do:".strip())
    if member.storage.filesystem in IN_MEMORY and not member.is_stray:
        return rebuild(member, f"First put {member.storage.path} on a disk, or the next reboot empties it again.")
    return rebuild(member, warning if member.is_stray else "If a volume belongs there, mount it. If the data is gone:")


def _relinking(member: Member, link: BrokenLink) -> Iterator[Step]:
    host, old = member.host.name, own_old_data(member)
    yield from service.stop(member)
    if old and link.path == member.storage.path:
        yield Step(host, "point the symlink at its data", shlex.join(["ln", "-sfn", place_of(old), link.path]))
    else:
        yield Step(host, f"mount the disk that holds {link.target}, or point {link.path} at the data")
    yield _LOOK_AGAIN


def mounting(found: list[tuple[Member, Unmounted]]) -> Iterator[Step]:
    for member, _disk in found:
        yield from service.stop(member)
    for member, disk in found:
        mount = ["mount", disk.point]
        if disk.defined_in.endswith(".mount"):
            mount = ["systemctl", "start", posixpath.basename(disk.defined_in)]
        yield Step(member.host.name, f"mount {disk.source}", shlex.join(mount))
    yield _LOOK_AGAIN


def unused_data(member: Member) -> list[OtherData]:
    """What lies nearby, less the data of the other members on its host. The newest comes first."""
    neighbours = member.host.inspected.get("storage", {}).values()
    taken = {(facts.get("real_path") or "") + "/member" for facts in neighbours if facts}
    others = (other for other in member.data.others if other.path not in taken | places_given_up(member))
    # etcd often runs on its old data for a while after the restore that was meant to replace it.
    return sorted(others, key=lambda other: -other.modified - _DAY * other.is_fresh_restore)


def own_old_data(member: Member) -> OtherData | None:
    """Where no peer says who it is, any data that has ever been written to."""
    others, cluster = unused_data(member), member.cluster
    if member.stored:
        others = [each for each in others if (each.member_id, each.cluster_id) == (member.stored.id, cluster.id)]
        # One that has run since then has more than that copy.
        return next((each for each in others if member.is_stray or not _has_run_past(member, each)), None)
    known = {peer.status.cluster_id for peer in cluster.members if peer is not member} - {None}
    return next((each for each in others if each.revision > 1 and (not known or each.cluster_id in known)), None)


def _has_run_past(member: Member, other: OtherData) -> bool:
    return max(member.status.revision or 0, member.data.revision) > other.revision


def place_of(other: OtherData) -> str:
    return other.path.removesuffix("/member")


def described(member: Member, other: OtherData) -> str:
    when = datetime.fromtimestamp(other.modified, member.host.now.tzinfo)
    state = "restored and never started" if other.is_fresh_restore else "last written"
    content = f"revision {other.revision} of cluster {other.cluster_id}"
    return f"{place_of(other)}: {content}, {state} {when:%Y-%m-%d %H:%M} UTC"
