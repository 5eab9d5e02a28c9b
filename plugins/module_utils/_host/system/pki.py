"""Describe certificate and key files by their public parts."""

import os
import re
import stat
from typing import Any, Dict, Optional, Sequence

from ..redaction.redact import redact
from .commands import NOT_RUN, TIMED_OUT, run
from .files import Unreadable, decode, describe, obstacle, read_bytes

_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----")


def read_pki_file(path: str, readers: Sequence[Sequence[str]] = (), open_key: bool = True) -> Dict[str, Any]:
    """`readers` holds the user, and perhaps the group, of each service that must read it."""
    try:
        data, status = read_bytes(path)
    except Unreadable as error:
        return error.facts
    facts = describe(path, data, status)
    facts["text"] = public_text(data)
    if open_key and _PRIVATE_KEY.search(data):
        facts.update(_public_half(data))
    blocked = {reader[0]: obstacle(path, *reader) for reader in readers}
    facts["denied"] = {user: step for user, step in blocked.items() if step}
    facts["obstacle_modes"] = {step: stat.S_IMODE(os.stat(step).st_mode) for step in facts["denied"].values()}
    return facts


def public_text(data: bytes) -> str:
    if b"-----BEGIN " in data:
        return redact(decode(data))[0]
    # Without PEM's labels, only what is provably a certificate or a CRL may leave the host.
    answers = (run(["openssl", kind, "-inform", "DER", "-outform", "DER"], stdin=data) for kind in ("x509", "crl"))
    return next((decode(answer.output) for answer in answers if answer.ok), "")


def _public_half(data: bytes) -> Dict[str, Any]:
    if b"ENCRYPTED" in data:
        return {"key_error": "encrypted"}
    public = run(["openssl", "pkey", "-pubout", "-passin", "pass:"], stdin=data)
    if public.status in (NOT_RUN, TIMED_OUT):
        return {"error": "was not examined: " + public.error, "unchecked": True}
    return {"public_key": public.text} if public.ok else {"key_error": "unparsable"}


def choose_credentials(candidates: Sequence[Dict[str, str]], ca: Optional[str]) -> Sequence[Dict[str, str]]:
    """The pairs that the member would accept, or else all that exist. A refused pair leaves a warning in its log."""
    present = [pair for pair in candidates if _readable(pair["cert"]) and _readable(pair["key"])]
    if len(present) < 2 or not ca or not _readable(ca):
        return present
    verify = ["openssl", "verify", "-purpose", "sslclient", "-partial_chain", "-CAfile", ca]
    for index, pair in enumerate(present):
        if run([*verify, "-untrusted", pair["cert"], pair["cert"]]).ok:
            return present[index:]
    return present


def _readable(path: str) -> bool:
    try:
        read_bytes(path)
    except Unreadable:
        return False
    return True
