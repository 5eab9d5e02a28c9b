"""Hand a snapshot from one host to others. The controller carries it in pieces, which only those hosts can decrypt."""

import glob
import os
import shutil
import subprocess
from functools import partial
from typing import Any, Iterator

from ...errors import StepFailed
from ...protocol import PIECE_BYTES, Pieces, SendSnapshot
from ...system.commands import search_path
from .. import atomic, keys, lock
from ..context import Context

SPOOL = "/var/tmp"
_PREFIX = "raftmend-pieces-"
_CHUNK = 1 << 20


def spool_directory(name: str) -> str:
    """Ansible's login user must reach it, so it cannot lie among our own files."""
    return os.path.join(SPOOL, _PREFIX + name)


def discard(name: str = "*") -> None:
    """By default all, also those that a killed run has left. No other run may hold the lease."""
    for directory in glob.glob(spool_directory(name)):
        shutil.rmtree(directory, ignore_errors=True)


def _cipher(password: bytes, *options: str, stdin: Any, stdout: Any) -> Any:
    """The password is random and used once, so it needs no salt. The snapshot's own hash shows any change."""
    path = os.path.join(lock.staging(), "transfer")
    atomic.write_private(path, password)
    command = ["openssl", "enc", "-aes-256-ctr", "-nosalt", "-md", "sha256", "-bufsize", str(_CHUNK), *options]
    command += ["-pass", f"file:{path}"]
    return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL, env={"PATH": search_path()})


def send(context: Context, instruction: SendSnapshot) -> None:
    password, directory = os.urandom(32).hex().encode(), spool_directory(instruction.name)
    discard(instruction.name)
    os.mkdir(directory)
    os.chmod(directory, 0o711)
    with open(instruction.path, "rb") as plain, _cipher(password, stdin=plain, stdout=subprocess.PIPE) as cipher:
        for number, piece in enumerate(iter(partial(cipher.stdout.read, PIECE_BYTES), b"")):
            with open(os.path.join(directory, str(number)), "xb") as stream:
                os.fchmod(stream.fileno(), 0o644)
                stream.write(piece)
    if cipher.returncode:
        raise StepFailed(f"openssl could not encrypt {instruction.path}.")
    for output, recipient in instruction.recipients.items():
        context.outputs[output] = keys.encrypt(password, recipient)


def receive(pieces: Pieces, path: str) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as plain:
        if not pieces.password:
            plain.writelines(_taken(pieces))
            return
        with _cipher(keys.decrypt(pieces.password), "-d", stdin=subprocess.PIPE, stdout=plain) as cipher:
            cipher.stdin.writelines(_taken(pieces))
    if cipher.returncode:
        raise StepFailed(f"openssl could not write {path}.")


def _taken(pieces: Pieces) -> Iterator[bytes]:
    """Each is removed once it is read, so the snapshot never lies here twice."""
    directory = spool_directory(pieces.name)
    for path in (os.path.join(directory, str(number)) for number in range(pieces.number)):
        with open(path, "rb") as stream:
            yield from iter(partial(stream.read, _CHUNK), b"")
        os.unlink(path)
    os.rmdir(directory)
