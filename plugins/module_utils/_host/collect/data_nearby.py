"""Where a member's data may be, if not where etcd looks: in a directory nearby, or on a disk that is not mounted."""

import contextlib
import glob
import itertools
import os
import re
from typing import Iterator, List, Optional, Sequence, Tuple

from ..etcd.bolt import progress_of
from ..etcd.storage import mounts, unescaped, wal_identity
from ..etcd.wal import SegmentName, open_regular, read_beginning, restored_at, segment_names
from ..json_type import Json
from ..system.files import peek
from .data_rights import lock_holders

# Where packages put the data, and where a restore without --data-dir does.
_USUAL = (
    "/var/lib/*etcd*",
    "/var/etcd",
    "/*.etcd",
    "/root/*.etcd",
    "/home/*/*.etcd",
    "/opt/*etcd*",
    "/data/*etcd*",
    "/srv/*etcd*",
    "/mnt/*etcd*",
)
_MOST_PLACES, _MOST_FOUND = 200, 8


def find_other_data(data_dir: Optional[str], nearby: Sequence[str]) -> List[Json]:
    """Member directories that no process uses, the newest first. `nearby` are more directories to look into."""
    patterns = [*map(glob.escape, nearby), *_USUAL]
    if data_dir:
        parent, name = map(glob.escape, os.path.split(data_dir))
        siblings = ["*"] if "etcd" in parent else ["*etcd*", f"{name}*"]
        patterns[:0] = [glob.escape(data_dir), *(os.path.join(parent, sibling) for sibling in siblings)]
    places = (place for pattern in patterns for place in glob.iglob(pattern))
    members = (
        os.path.realpath(os.path.dirname(os.path.dirname(database)))
        for place in itertools.islice(places, _MOST_PLACES)
        for depth in ("", "*/", "*/member/")
        for database in glob.iglob(f"{glob.escape(place)}/{depth}snap/db")
    )
    own = data_dir and os.path.realpath(os.path.join(data_dir, "member"))
    found = filter(
        None, (_describe(path, own) for path in sorted(set(itertools.islice(members, _MOST_PLACES)) - {own}))
    )
    return sorted(found, key=lambda other: -other["modified"])[:_MOST_FOUND]


def _describe(member_dir: str, own: Optional[str]) -> Optional[Json]:
    database, wal_dir = os.path.join(member_dir, "snap", "db"), os.path.join(member_dir, "wal")
    with contextlib.suppress(OSError):
        # A bind mount shows the member's own data in a second place.
        if own and os.path.isdir(own) and os.path.samefile(own, member_dir):
            return None
        progress = os.path.isfile(database) and not lock_holders(database, None) and progress_of(database)
        names = segment_names(wal_dir)
        if progress and names:
            first, (member_id, cluster_id) = read_beginning(names[0]), wal_identity(wal_dir)
            return {
                "path": member_dir,
                "modified": os.path.getmtime(database),
                "revision": progress.revision,
                "member_id": member_id,
                "cluster_id": cluster_id,
                "is_fresh_restore": restored_at(first) == first.last_index,
                "is_copy": bool(own) and _begins_alike(names[0], first.offset, os.path.join(own or "", "wal")),
            }
    return None


def _begins_alike(name: SegmentName, size: int, wal_dir: str) -> bool:
    """Two clusters with equal settings have equal IDs. Their first requests tell them apart."""
    path = os.path.join(wal_dir, os.path.basename(name.path))
    if not os.path.isfile(path):
        return False
    with open_regular(name.path) as one, open_regular(path) as other:
        return one.read(size) == other.read(size)


def unmounted_under(path: str) -> Optional[Json]:
    """The deepest file system that should hold this path, if it is not mounted."""
    ways = (f"{path}/", f"{os.path.realpath(path)}/")
    above = [mount for mount in _configured_mounts() if any(way.startswith(f"{mount[0]}/") for way in ways)]
    point, source, defined_in = max(above, key=lambda mount: len(mount[0]), default=("/", "", ""))
    if point == "/" or os.path.realpath(point) in dict(mounts()):
        return None
    return {"point": point, "source": source, "defined_in": defined_in}


def broken_link_above(path: str) -> Optional[Json]:
    """The symlink that leads nowhere, on the way to this path."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return None if os.path.exists(path) else {"path": path, "target": os.path.realpath(path)}


def _configured_mounts() -> Iterator[Tuple[str, str, str]]:
    """Those that a boot should mount. Of a source, only a device's name or a path leaves the host."""
    for words in map(str.split, peek("/etc/fstab").splitlines()):
        if len(words) > 2 and not words[0].startswith("#") and "noauto" not in "".join(words[3:4]).split(","):
            yield os.path.normpath(unescaped(words[1])), _device(words[0]), "/etc/fstab"
    for path in glob.glob("/etc/systemd/system/*.wants/*.mount") + glob.glob("/etc/systemd/system/*.requires/*.mount"):
        settings = dict(re.findall(r"^(What|Where)\s*=\s*(\S.*?)\s*$", peek(path), re.MULTILINE))
        if "Where" in settings:
            yield os.path.normpath(settings["Where"]), _device(settings.get("What", "")), os.path.realpath(path)


def _device(source: str) -> str:
    return source if re.fullmatch(r"(/|[A-Z]+=)[\w/.-]+", source) else "a file system"


def goes_with_container(pid: int, path: str) -> bool:
    """Whether a path of this process lies in its container's own file system, or in an emptyDir."""
    table = [list(map(unescaped, line.split()[3:5])) for line in peek(f"/proc/{pid}/mountinfo").splitlines()]
    above = [(len(point), root) for root, point in table if f"{path}/".startswith(point.rstrip("/") + "/")]
    return bool(above) and (max(above)[0] == len("/") or "kubernetes.io~empty-dir" in max(above)[1])
