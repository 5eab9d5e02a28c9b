"""Change files under the journal, and take such changes back."""

import grp
import os
import pwd
from typing import Any, List, Optional, Sequence, Tuple

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import ANY_CONTENT, FileChange, readdressed
from ..redaction.redact import redact, restore
from ..system.commands import run
from ..system.files import decode
from ..system.pki import read_pki_file
from . import atomic, journal, keys, launchers
from .context import Context
from .entries import in_force, state_of, still_unloaded

Recorded = Tuple[journal.Journal, Json]


def write(context: Context, changes: Sequence[FileChange]) -> List[Recorded]:
    """All of them or none. A file that is already as wanted is left alone."""
    wanted = [change for change in changes if not change.is_copy or _keeps_copy(context, change)]
    needed = [change for change in map(_Change, wanted) if change.before != change.after]
    if not needed:
        return []
    record = context.journal()
    entries = [record.add(change.entry(), change.old if change.has_content else None) for change in needed]
    record.save()
    try:
        for change in needed:
            # Under a strict umask, a service's user could not reach a file in a new directory.
            make_directory(os.path.dirname(change.path))
        atomic.replace_all([change.replacement() for change in needed if change.has_content])
        for change in needed:
            if change.after and not change.has_content:
                atomic.set_access(change.path, change.after["access"])
    except StepFailed:
        for entry in entries:
            entry["undone"] = True
        record.save_if_possible()
        raise
    except OSError:
        # Some files were replaced and one was not, perhaps an immutable one. Undo all, to keep each pair whole.
        context.changed = True
        undo([(record, entry) for entry in entries])
        context.undone = all(_is_as_before(entry) for entry in entries)
        for entry in entries:
            entry["undone"] = _is_as_before(entry)
        record.save_if_possible()
        raise
    context.changed = True
    for change in needed:
        keys.forget(change.wanted.key or {})
        if change.date:
            os.utime(change.path, ns=(change.date, change.date))
    _tell_systemd([change.path for change in needed])
    return [(record, entry) for entry in entries]


def make_directory(path: str) -> None:
    """With its parents, for every user to enter, whatever the umask."""
    if not os.path.isdir(path):
        make_directory(os.path.dirname(path.rstrip("/")))
        os.mkdir(path)
        os.chmod(path, 0o755)


def _is_as_before(entry: Json) -> bool:
    return bool(state_of(entry["path"], entry["kind"]) == entry["before"])


def _keeps_copy(context: Context, change: FileChange) -> bool:
    """An installer's copy is brought up to date, never made, and never parted from its key."""
    path, key = change.path, change.beside_key
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    if key and read_pki_file(key["path"]).get("public_key", "").split() != key["public_key"].split():
        context.notes.append(f"{path} is for another key and stays as it is; the installer will hand it out again")
        return False
    return True


def undo(recorded: Sequence[Recorded]) -> None:
    """The newest first. A file that somebody has changed since stays as it is."""
    for record, entry in reversed(recorded):
        if not in_force(entry):
            continue
        path, before = entry["path"], entry["before"]
        if entry["kind"] == "access":
            atomic.set_access(path, before["access"])
        else:
            data = record.backup(entry["number"]) if before else None
            links = atomic.hard_links(path, entry["link_directories"]) if entry["after"] else []
            atomic.replace_all([atomic.Replacement(path, data, before and before["access"], links)])
        entry["undone"] = True
        record.save_if_possible()
    _tell_systemd([entry["path"] for _unused, entry in recorded])


def unloaded_by(key: str) -> List[Recorded]:
    """The changes, of any run, that this service's present process started too early to see."""
    return [
        (record, entry)
        for record in journal.readable()
        for entry in record.entries
        # This includes a file that was changed again later. `undo` takes such changes back one by one.
        if key in still_unloaded(entry)
    ]


def is_loaded_by_other(entry: Json, key: str) -> bool:
    """Whether another service than this one has started on the changed file, and so depends on it now."""
    others = set(entry.get("readers", {})) - {key} - set(still_unloaded(entry))
    return bool(others)


def _tell_systemd(paths: Sequence[str]) -> None:
    if any("/systemd/" in path or path.endswith(".service") for path in paths):
        run(["systemctl", "daemon-reload"], timeout=60)


class _Change:
    def __init__(self, wanted: FileChange) -> None:
        self.wanted = wanted
        if wanted.remove and os.path.islink(wanted.path):
            raise StepFailed("{} is a symlink, which the journal cannot keep. Remove it by hand.".format(wanted.path))
        self.path = os.path.realpath(wanted.path)
        self.has_content = wanted.has_content
        self.kind = "file" if self.has_content else "access"
        self.before = state_of(self.path, self.kind)
        if not self.before and not self.has_content:
            raise StepFailed(f"{self.path} does not exist.")
        self.date = os.stat(self.path).st_mtime_ns if wanted.keeps_date and self.before else None
        self.old = atomic.read(self.path) if self.has_content else None
        self.new = self._content() if self.has_content else None
        self.after: Optional[Json] = None
        if not wanted.remove:
            checksum = (self.before or {})["sha256"] if self.new is None else atomic.digest(self.new)
            self.after = {"sha256": checksum, "access": self._access()}
        seen = self.before and self.before["sha256"]
        if wanted.expect not in (seen, ANY_CONTENT) and self.before != self.after:
            raise StepFailed(f"{self.path} has changed since it was read. Run again, to plan from what it holds now.")

    def _content(self) -> Optional[bytes]:
        if self.wanted.remove:
            return None
        if self.wanted.backup:
            run_id, number = self.wanted.backup
            return journal.Journal(run_id).backup(number)
        if self.wanted.copy_of:
            return atomic.read(self.wanted.copy_of)
        if self.wanted.addresses:
            if self.old is None:
                raise StepFailed(f"{self.path} does not exist.")
            return readdressed(decode(self.old), self.wanted.addresses).encode("utf-8", "surrogateescape")
        data = self.wanted.data or b""
        if self.wanted.text is not None:
            text = restore(self.wanted.text, redact(decode(self.old or b""))[1])
            data = text.encode("utf-8", "surrogateescape")
        return keys.with_key(data, self.wanted.key) if self.wanted.key else data

    def _access(self) -> Json:
        if self.before:
            access = dict(self.before["access"])
        elif self.wanted.backup:
            run_id, number = self.wanted.backup
            access = dict(journal.Journal(run_id).entries[number]["before"]["access"])
        elif self.wanted.copy_of:
            access = atomic.access_of(self.wanted.copy_of)
        else:
            mode = 0o600 if self.wanted.key else 0o644
            access = {"uid": os.geteuid(), "gid": os.getegid(), "mode": mode, "xattrs": {}}
        if self.wanted.owner is not None:
            access["uid"] = _number("user", self.wanted.owner, pwd.getpwnam)
        if self.wanted.group is not None:
            access["gid"] = _number("group", self.wanted.group, grp.getgrnam)
        return access if self.wanted.mode is None else dict(access, mode=self.wanted.mode)

    def _is_key(self) -> bool:
        if self.wanted.backup:
            run_id, number = self.wanted.backup
            return bool(journal.Journal(run_id).entries[number].get("is_key"))
        return self.wanted.key is not None

    def entry(self) -> Json:
        readers = [launchers.launcher_for(target) for target in self.wanted.readers]
        return {
            "kind": self.kind,
            "path": self.path,
            "before": self.before,
            "after": self.after,
            "is_key": self._is_key(),
            "link_directories": self.wanted.link_directories,
            # Each reader's present process. While that process lives, a later run knows that a restart is missing.
            "readers": {reader.key: reader.process() for reader in readers},
            "findings": self.wanted.findings,
            "critical": self.wanted.critical,
        }

    def replacement(self) -> atomic.Replacement:
        relink = self.before and self.after
        links = atomic.hard_links(self.path, self.wanted.link_directories) if relink else []
        return atomic.Replacement(self.path, self.new, self.after["access"] if self.after else None, links)


def _number(what: str, name: str, look_up: Any) -> int:
    try:
        return int(name) if name.isdigit() else int(look_up(name)[2])
    except KeyError:
        raise StepFailed(f"There is no {what} {name}.") from None
