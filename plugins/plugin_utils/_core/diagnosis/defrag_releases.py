"""The releases of etcd whose defragmentation has a known fault, by etcd's changelogs."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.versions import Version

# The first release with the fix, for each minor release that got one; the fault; and what a run does about it.
_GUARDED = (
    (
        (Version(3, 2, 29), Version(3, 3, 19), Version(3, 4, 4)),
        "bring deleted keys back from the file of a defragmentation that was cut short",
        "no such file is there",
    ),
    ((Version(3, 4, 35), Version(3, 5, 17)), "crash if the copy of its database fails", "the disk has room"),
    (
        (Version(3, 4, 38), Version(3, 5, 23), Version(3, 6, 5)),
        "corrupt its data if a snapshot arrives from the leader meanwhile",
        "the member does not lag",
    ),
)


def why_unsafe(version: Version | None) -> str | None:
    """A fault that no check beforehand can rule out."""
    if version and Version(3, 5, 0) <= version < Version(3, 5, 6):
        return (
            f"If etcd {version} crashes during a defragmentation, it applies some writes twice, and its data then "
            "differs from the others'. 3.5.6 has the fix."
        )
    return None


def guarded_faults(version: Version | None) -> Iterator[str]:
    for fixes, fault, check in _GUARDED:
        if version and (fix := next((each for each in fixes if each[:2] >= version[:2]), None)) and version < fix:
            yield f"etcd {version} can {fault}, which {fix} mends. Each step first checks that {check}."
