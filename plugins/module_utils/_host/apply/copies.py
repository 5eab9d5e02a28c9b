"""Give a new host the files of an existing member. They travel encrypted, since settings may hold a password."""

import os
import pwd
import zlib
from typing import Optional

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import AddUser, Copy, FileChange, InstallCopies, SendFile, renamed
from ..redaction.cuts import TOKEN
from ..redaction.redact import redact, restore
from ..system.commands import run
from ..system.files import decode
from . import atomic, changes, keys
from .context import Context


def send(context: Context, instruction: SendFile) -> None:
    context.outputs[instruction.output] = sealed(instruction.path, instruction.recipient)


def sealed(path: str, recipient: str) -> Optional[Json]:
    """None where there is no such file."""
    data = atomic.read(path)
    if data is None:
        return None
    mode = atomic.access_of(path)["mode"] & 0o777
    return {"sealed": keys.encrypt(zlib.compress(data, 1), recipient), "sha256": atomic.digest(data), "mode": mode}


def add_user(context: Context, instruction: AddUser) -> None:
    try:
        pwd.getpwnam(instruction.user)
    except KeyError:
        group = instruction.group or instruction.user
        run(["groupadd", "--system", "--force", "--", group], timeout=30)
        options = ["--system", "--gid", group, "--no-create-home", "--shell", "/usr/sbin/nologin"]
        answer = run(["useradd", *options, "--", instruction.user], timeout=30)
        if not answer.ok:
            raise StepFailed(f"The user {instruction.user} could not be made: {answer.error}") from None
        context.changed = True
        context.notes.append(f"the user {instruction.user} was made")


def install(context: Context, instruction: InstallCopies) -> None:
    context.announce({"install": [copy.path for copy in (*instruction.programs, *instruction.files)]})
    for directory in instruction.directories:
        changes.make_directory(directory)
    for index, copy in enumerate(instruction.programs):
        _install_program(context, copy, is_needed=index == 0)
    changes.write(context, [_change(copy, instruction) for copy in instruction.files])


def opened(sent: Json, path: str) -> bytes:
    data = zlib.decompress(keys.decrypt(sent["sealed"]))
    if atomic.digest(data) != sent["sha256"]:
        raise StepFailed(f"The copy for {path} was damaged on its way.")
    return data


def _install_program(context: Context, copy: Copy, is_needed: bool) -> None:
    """The journal does not keep programs. It would have to read them again at every diagnosis."""
    present = atomic.read(copy.path)
    if is_needed and not copy.sent:
        raise StepFailed(f"The member that was to send {copy.path} no longer has it.")
    if present is not None and is_needed and atomic.digest(present) != copy.sent["sha256"]:
        raise StepFailed(f"{copy.path} is another program than the members run. Move it away, and run again.")
    if present is not None or not copy.sent:
        return
    access = {"uid": 0, "gid": 0, "mode": 0o755, "xattrs": {}}
    atomic.replace_all([atomic.Replacement(copy.path, opened(copy.sent, copy.path), access)])
    answer = run([copy.path, "--version"], timeout=30) if is_needed else None
    if answer and not answer.ok:
        os.unlink(copy.path)
        raise StepFailed(f"The members' {copy.path} does not run on this host: {answer.error[:200]}")
    context.changed = True
    context.notes.append(f"{copy.path}, verified by its checksum")


def _change(copy: Copy, instruction: InstallCopies) -> FileChange:
    if not copy.sent:
        if copy.text is None or TOKEN.search(copy.text):
            raise StepFailed(f"The member that was to send the file for {copy.path} no longer has it.")
        return FileChange(copy.path, expect=None, text=copy.text)
    data = opened(copy.sent, copy.path)
    if copy.text is not None:
        hidden = {token: renamed(value, instruction.renames) for token, value in redact(decode(data))[1].items()}
        data = restore(copy.text, hidden).encode("utf-8", "surrogateescape")
    group: Optional[str] = str(pwd.getpwnam(copy.reader).pw_gid) if copy.reader else None
    mode = copy.sent["mode"] | (0o040 if group else 0)
    expected = atomic.digest(data) if os.path.exists(copy.path) else None
    return FileChange(copy.path, expect=expected, data=data, mode=mode, group=group)
