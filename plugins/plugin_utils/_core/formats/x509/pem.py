"""Certificate, CA and CRL files, read as etcd reads them. No text makes a reader raise."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from . import der
from .certificate import Certificate, parse_certificate

BYTE_ORDER_MARK = "\ufeff"
_BEGIN = "-----BEGIN "
# What encoding/pem takes: each marker alone on its line, apart from trailing white space. It skips anything else.
_GO_BLOCK = re.compile(
    r"^-----BEGIN ([^\n]{0,80})-----[ \t]*\r?\n((?:(?!-----)[^\n]*\n)*)-----END \1-----[ \t]*\r?$", re.MULTILINE
)
# What somebody meant as a certificate, whatever happened to its line breaks and indentation.
_LOOSE_CERTIFICATE = re.compile(r"-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----([^-]*)-----END [A-Z0-9 ]{11,19}-----")


@dataclass(frozen=True)
class Bundle:
    """What a file holds. `error` and `flaw` are clauses about the file, such as "it is empty"."""

    # What Go gets.
    certificates: tuple[Certificate, ...]
    # Why etcd refuses to start with it.
    error: str | None
    # What is wrong with the file's form, so that Go silently skips certificates or finds none.
    flaw: str | None
    # What a lenient reader finds.
    intended: tuple[Certificate, ...]


class CrlForm(NamedTuple):
    is_pem: bool
    version: int


class _Block(NamedTuple):
    label: str
    data: bytes


@cache
def read_chain(text: str) -> Bundle:
    """As tls.X509KeyPair: it takes the CERTIFICATE blocks, and parses only the first."""
    blocks = list(_blocks(text))
    parsed = [_parse(block.data) for block in blocks if block.label == "CERTIFICATE"]
    certificates = tuple(certificate for certificate in parsed if certificate)
    intended = _intended(text)
    flaw = _flaw(text, certificates, intended)
    if parsed and parsed[0]:
        return Bundle(certificates, None, flaw, intended)
    if parsed:
        error = "its first certificate is damaged (x509: malformed certificate)"
    elif any(block.label.endswith("PRIVATE KEY") for block in blocks):
        error = "it holds a private key and no certificate (PEM inputs may have been switched)"
    elif blocks:
        error = f'it holds only a {blocks[0].label} block (failed to find "CERTIFICATE" PEM block)'
    else:
        error = f"{flaw} (failed to find any PEM data in certificate input)"
    return Bundle((), error, flaw, intended)


@cache
def read_trust(text: str) -> Bundle:
    """As etcd's NewCertPool: every block must be a certificate, whatever its label, and none at all will do."""
    intended = _intended(text)
    certificates = []
    for block in _blocks(text):
        certificate = _parse(block.data)
        if certificate is None:
            what = "a damaged certificate" if block.label == "CERTIFICATE" else f"a {block.label} block"
            return Bundle((), f"it holds {what}, which etcd fails to parse as a certificate", None, intended)
        certificates.append(certificate)
    return Bundle(tuple(certificates), None, _flaw(text, tuple(certificates), intended), intended)


@cache
def read_crl(text: str) -> frozenset[int] | None:
    """The serial numbers in a CRL file, if it is one. etcd reads the first list only, whatever its issuer and dates."""
    try:
        # The entries are the third sequence, after the algorithm and the issuer. An empty CRL has none.
        lists = [part for part in _crl_parts(text) if part.tag == der.SEQUENCE][2:3]
        return frozenset(entry.children()[0].integer() for entries in lists for entry in entries.children())
    except (ValueError, IndexError):
        return None


def crl_form(text: str) -> CrlForm:
    """Of a text that `read_crl` takes. Version 1 has no version field."""
    has_version = any(part.tag == der.INTEGER for part in _crl_parts(text)[:1])
    return CrlForm(is_pem=_crl_block(text) is not None, version=2 if has_version else 1)


def _crl_block(text: str) -> bytes | None:
    return next((block.data for block in _blocks(text) if block.label == "X509 CRL"), None)


def _crl_parts(text: str) -> list[der.Element]:
    signed, _algorithm, _signature = der.read(_crl_block(text) or _as_bytes(text)).children()
    return signed.children()


def is_binary(text: str) -> bool:
    """Whether a file is DER or UTF-16, in which Go finds no PEM."""
    return _BEGIN not in text and re.search("[\0-\x08]", text) is not None


def _blocks(text: str) -> Iterator[_Block]:
    for found in _GO_BLOCK.finditer(text):
        label, body = found.groups()
        # A key arrives without its body, but Go sees the whole block on the host.
        data = b"" if label.endswith("PRIVATE KEY") else _decode(re.sub(r"\A(?:[^\n:]*:.*\n)+", "", body))
        if data is not None:
            yield _Block(label, data)


def _decode(body: str) -> bytes | None:
    try:
        return base64.b64decode(re.sub(r"[ \t\r\n]", "", body), validate=True)
    except ValueError:
        return None


def _parse(data: bytes) -> Certificate | None:
    try:
        return parse_certificate(data)
    except ValueError:
        return None


def _as_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return b""


def _intended(text: str) -> tuple[Certificate, ...]:
    # Dropping the NULs reads UTF-16, which PowerShell writes; a literal \n comes from badly quoted JSON or YAML.
    bodies = _LOOSE_CERTIFICATE.findall(text.replace("\0", "").replace("\\n", "\n"))
    found = []
    for data in [_decode(body) or b"" for body in bodies] or [_as_bytes(text)]:
        try:
            found += [_parse(element.raw) for element in der.split(data)]
        except ValueError:
            continue
    return tuple(certificate for certificate in found if certificate)


def _flaw(text: str, certificates: tuple[Certificate, ...], intended: tuple[Certificate, ...]) -> str | None:
    if len(certificates) < len(intended):
        return _why_skipped(text)
    if len(certificates) < text.count(f"{_BEGIN}CERTIFICATE-----"):
        return "a certificate in it is damaged or cut short"
    if not certificates:
        return "it holds no certificate" if text.strip() else "it is empty"
    return None


def _why_skipped(text: str) -> str:
    if is_binary(text):
        return "it is UTF-16 text" if _BEGIN in text.replace("\0", "") else "it is DER, not PEM"
    if BYTE_ORDER_MARK + _BEGIN in text:
        return "a byte order mark hides the certificate after it"
    if re.search(f"-----[ \t]*{_BEGIN}", text):
        return "two PEM blocks are joined without a newline"
    if re.search(f"{_BEGIN}(TRUSTED|X509) CERTIFICATE", text):
        return "a certificate in it has a PEM label other than CERTIFICATE"
    return "a BEGIN or END marker is indented, or shares its line with other text"
