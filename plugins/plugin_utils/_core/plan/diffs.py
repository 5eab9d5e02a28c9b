"""Diffs that tell an operator something: a certificate by what it says, and a key not at all."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime

from ..formats.x509.certificate import Certificate, format_time
from ..formats.x509.pem import read_chain
from .types import Diff


def describe(subject: str, issuer: str, sans: Iterable[object], usages: Iterable[str] | None, until: datetime) -> str:
    lines = [f"subject  {subject}", f"issuer   {issuer}", *(f"covers   {name}" for name in sans)]
    lines += [f"usage    {usage}" for usage in sorted(usages or ())]
    return "\n".join([*lines, f"expires  {format_time(until)}", ""])


def describe_certificate(certificate: Certificate) -> str:
    return describe(
        certificate.subject, certificate.issuer, certificate.sans, certificate.usages, certificate.not_after
    )


def certificates_diff(path: str, before: Sequence[Certificate], after: Sequence[Certificate]) -> Diff:
    def text(certificates: Sequence[Certificate]) -> str:
        return "".join(f"{describe_certificate(each)}sha256   {each.fingerprint[:16]}\n" for each in certificates)

    return Diff(path, text(before), text(after))


def key_diff(path: str, what: str) -> Diff:
    return Diff(path, "", what + "\n")


def file_diff(path: str, before: str | None, after: str | None) -> Diff:
    chains = [read_chain(text or "").certificates for text in (before, after)]
    if any(chains):
        return certificates_diff(path, *chains)
    if any("PRIVATE KEY-----" in (text or "") for text in (before, after)):
        return key_diff(path, "no key" if after is None else "another private key")
    return Diff(path, before or "", after or "")
