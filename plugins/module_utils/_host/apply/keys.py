"""Everything that touches a private key. What comes out is public, or is encrypted to another host."""

import base64
import os
import re
from typing import List

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import MakeKey, MakeRecipient, SealKey, Sign
from ..system.commands import run
from . import atomic, lock
from .context import Context

_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?-----END [A-Z0-9 ]*PRIVATE KEY-----\r?\n?", re.DOTALL)
# This also matches a key that was cut short.
_OLD_KEY = re.compile(
    rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(?:-----END [A-Z0-9 ]*-----\r?\n?|(?=-----BEGIN )|\Z)", re.DOTALL
)
_RECIPIENT = "recipient"


def _openssl(what: str, args: List[str], stdin: bytes = b"", hint: str = "") -> bytes:
    answer = run(["openssl", *args], timeout=120, stdin=stdin)
    if not answer.ok:
        raise StepFailed("openssl could not {}: {}{}".format(what, answer.error.partition("\n")[0], hint))
    return answer.output


def _staged(name: str) -> str:
    return os.path.join(lock.staging(), atomic.digest(name.encode("utf-8", "surrogateescape")))


def _path_of(key: Json) -> str:
    """A key is named by its `path`, or by the name under which it was `staged`."""
    return _staged(key["staged"]) if "staged" in key else str(key["path"])


def _read(key: Json) -> bytes:
    found = _KEY.search(atomic.read(_path_of(key)) or b"")
    if not found:
        raise StepFailed("There is no private key in {}.".format(key.get("path") or "the staging area"))
    return found.group(0)


def make_key(context: Context, instruction: MakeKey) -> None:
    family, _unused, size = instruction.key_type.partition(" ")
    choices = {
        "RSA": ["-pkeyopt", "rsa_keygen_bits:" + size],
        "EC": ["-pkeyopt", "ec_paramgen_curve:" + size, "-pkeyopt", "ec_param_enc:named_curve"],
    }
    hint = " (An Ed25519 key needs OpenSSL 1.1.1 or later on this host.)" if family == "Ed25519" else ""
    key = _openssl("make a key", ["genpkey", "-algorithm", family.upper(), *choices.get(family, [])], hint=hint)
    atomic.write_private(_staged(instruction.output), key)
    context.outputs[instruction.output] = _openssl("read the new key", ["pkey", "-pubout"], key).decode()


def sign(context: Context, instruction: Sign) -> None:
    key, (data, digest) = _path_of(instruction.key), instruction.message
    what = "sign with " + key
    if digest:
        signature = _openssl(what, ["dgst", "-" + digest, "-sign", key, "-passin", "pass:"], base64.b64decode(data))
    else:
        # Ed25519 signs in one piece, which openssl reads only from a file.
        message = _staged("message")
        atomic.write_private(message, base64.b64decode(data))
        command = ["pkeyutl", "-sign", "-rawin", "-inkey", key, "-passin", "pass:", "-in", message]
        signature = _openssl(what, command, hint=" (To sign with Ed25519, this host needs OpenSSL 3 or later.)")
    context.outputs[instruction.output] = base64.b64encode(signature).decode()


def make_recipient(context: Context, instruction: MakeRecipient) -> None:
    """A key pair for this run alone, to which other hosts encrypt."""
    key = _staged(_RECIPIENT)
    atomic.write_private(key, _openssl("make a key", ["genrsa", "2048"]))
    request = ["req", "-new", "-x509", "-key", key, "-subj", "/CN=raftmend", "-days", "1"]
    context.outputs[instruction.output] = _openssl("make a certificate", request).decode()


def seal(context: Context, instruction: SealKey) -> None:
    context.outputs[instruction.output] = encrypt(_read(instruction.key), instruction.recipient)


def encrypt(data: bytes, recipient: str) -> str:
    path = _staged("sealing")
    atomic.write_private(path, recipient.encode())
    command = ["cms", "-encrypt", "-binary", "-aes256", "-outform", "PEM", "-recip", path]
    return _openssl("encrypt for another host", [*command, "-keyopt", "rsa_padding_mode:oaep"], data).decode()


def decrypt(sealed: str) -> bytes:
    command = ["cms", "-decrypt", "-binary", "-inform", "PEM", "-inkey", _staged(_RECIPIENT)]
    return _openssl("decrypt what another host has sent", command, sealed.encode())


def with_key(data: bytes, key: Json) -> bytes:
    """The file's content with this key in place of its own."""
    new = decrypt(key["sealed"]) if "sealed" in key else _read(key)
    before, *after = _OLD_KEY.split(data)
    return b"".join(part if part.endswith(b"\n") else part + b"\n" for part in (before, new, *after) if part)


def forget(key: Json) -> None:
    if "staged" in key:
        os.unlink(_path_of(key))
