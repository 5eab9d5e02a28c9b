"""Where a member's data really lies, and where a restore may put things beside it."""

import os
from typing import NamedTuple, Optional

from ...etcd.storage import mount_of, wal_directory
from ...protocol import Setup
from ..data import unused


class Places(NamedTuple):
    """With every link resolved, since a rename cannot leave its file system."""

    member: str
    wal: str

    @property
    def home(self) -> str:
        return os.path.dirname(self.member)

    @property
    def separate_wal(self) -> Optional[str]:
        return None if self.wal.startswith(self.member + "/") else self.wal

    @property
    def stage(self) -> str:
        return os.path.join(self.home, ".raftmend-restore")


def places_of(setup: Setup) -> Places:
    member, wal = os.path.join(setup.data_dir, "member"), wal_directory(setup.data_dir, setup.wal_dir)
    return Places(os.path.realpath(member), os.path.realpath(wal))


def is_mount_point(path: str) -> bool:
    """Unlike `os.path.ismount`, it also knows a bind mount within one file system."""
    return mount_of(path)[0] == path


def aside(directory: str, run: str) -> str:
    """A new place for what the directory holds. It lies inside where no rename gets out, as from a mount point."""
    beside, probe = unused(f"{directory}.aside-{run}"), unused(os.path.join(directory, ".raftmend-probe"))
    os.mkdir(probe, 0o700)
    try:
        os.rename(probe, beside)
    except OSError:
        os.rmdir(probe)
        return unused(f"{directory}/aside-{run}")
    os.rmdir(beside)
    return beside
