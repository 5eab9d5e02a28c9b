"""Replace files so that a reader, a crash or a full disk never meets half of one."""

import base64
import contextlib
import errno
import hashlib
import os
import stat
from typing import Dict, Iterable, List, Optional, Sequence

from ..errors import StepFailed
from ..json_type import Json

# These attributes are signatures of the old content, so the new file must not inherit them.
_SIGNATURES = ("security.ima", "security.evm")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read(path: str) -> Optional[bytes]:
    """None where there is no such file."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise StepFailed(f"{path} is not a regular file.")
        with open(path, "rb") as stream:
            return stream.read()
    except FileNotFoundError:
        return None


def access_of(path: str) -> Json:
    """Owner, mode and extended attributes, which hold the SELinux label and the ACL."""
    status = os.stat(path)
    attributes: Dict[str, str] = {}
    # Some file systems have no attributes.
    with contextlib.suppress(OSError):
        for name in os.listxattr(path):
            if name not in _SIGNATURES:
                attributes[name] = base64.b64encode(os.getxattr(path, name)).decode()
    return {"uid": status.st_uid, "gid": status.st_gid, "mode": stat.S_IMODE(status.st_mode), "xattrs": attributes}


def set_access(path: str, access: Json) -> None:
    now = access_of(path)
    if (now["uid"], now["gid"]) != (access["uid"], access["gid"]):
        os.chown(path, access["uid"], access["gid"])
    for name, value in access["xattrs"].items():
        if now["xattrs"].get(name) != value:
            os.setxattr(path, name, base64.b64decode(value))
    os.chmod(path, access["mode"])


def hard_links(path: str, directories: Iterable[str]) -> List[str]:
    """The file's other names, as far as they lie beside it or in these directories."""
    own = os.stat(path)
    if own.st_nlink == 1:
        return []
    found = set()
    for directory in {os.path.dirname(path), *map(os.path.realpath, directories)}:
        with contextlib.suppress(OSError):
            for name in os.listdir(directory):
                other = os.path.join(directory, name)
                if other != path and os.path.samestat(own, os.lstat(other)):
                    found.add(other)
    return sorted(found)


def _temporary(path: str) -> str:
    # kubelet runs every file in its directory, except those whose name starts with a dot.
    directory, name = os.path.split(path)
    return os.path.join(directory, f".{name}.raftmend")


def _discard(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def sync_directory(path: str) -> None:
    """The one that holds `path`."""
    descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Replacement:
    """New content for a real path, or None to remove it. `stage` needs the disk space; `commit` needs none."""

    def __init__(self, path: str, data: Optional[bytes], access: Optional[Json], links: Sequence[str] = ()) -> None:
        self.path = path
        self.data = data
        self.access = access
        self.links = list(links)
        # A rename would leave a name that we cannot find, or a bind mount, with the old content.
        self.in_place = os.path.exists(path) and (os.stat(path).st_nlink > 1 + len(links) or _is_mounted(path))

    def stage(self) -> None:
        if self.data is None:
            return
        os.makedirs(os.path.dirname(self.path), mode=0o755, exist_ok=True)
        self.discard()
        temporary = _temporary(self.path)
        with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            stream.write(self.data)
            stream.flush()
            if self.access:
                set_access(temporary, self.access)
            os.fsync(stream.fileno())
        for link in [] if self.in_place else self.links:
            os.link(temporary, _temporary(link))

    def commit(self) -> None:
        if self.data is None:
            _discard(self.path)
        elif self.in_place:
            # Dropping the staged copy frees the blocks that the file may grow by.
            self.discard()
            self._overwrite(self.data)
        else:
            for name in [*self.links, self.path]:
                os.rename(_temporary(name), name)
        for name in [*self.links, self.path]:
            sync_directory(name)

    def discard(self) -> None:
        for name in [*self.links, self.path]:
            _discard(_temporary(name))

    def _overwrite(self, data: bytes) -> None:
        # One write covers all of the old content, with blank lines where the new is shorter.
        with open(self.path, "r+b", buffering=0) as stream:
            padded = data.ljust(os.fstat(stream.fileno()).st_size, b"\n")
            if stream.write(padded) != len(padded):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.path)
            stream.truncate(len(data))
            os.fsync(stream.fileno())
        if self.access:
            set_access(self.path, self.access)


def _is_mounted(path: str) -> bool:
    with open("/proc/self/mountinfo", encoding="utf-8", errors="surrogateescape") as table:
        return any(line.split(" ")[4].replace("\\040", " ") == path for line in table)


def replace_all(replacements: Sequence[Replacement]) -> None:
    """All are staged before any takes effect, so a certificate never goes in without its key."""
    try:
        for replacement in replacements:
            try:
                replacement.stage()
            except OSError as error:
                raise StepFailed(f"{replacement.path} cannot be written: {error.strerror}. It is as it was.") from None
        for replacement in replacements:
            replacement.commit()
    finally:
        for replacement in replacements:
            with contextlib.suppress(OSError):
                replacement.discard()


def write_private(path: str, data: bytes) -> None:
    """A file of our own, which only its owner may read."""
    make_private_directory(os.path.dirname(path))
    replace_all([Replacement(path, data, None)])


def make_private_directory(path: str) -> None:
    if os.path.isdir(path):
        return
    make_private_directory(os.path.dirname(path))
    try:
        os.makedirs(path, mode=0o700, exist_ok=True)
    except OSError as error:
        raise StepFailed(f"{path} cannot be made: {error.strerror}.") from None
