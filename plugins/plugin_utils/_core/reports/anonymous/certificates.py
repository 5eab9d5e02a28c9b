"""Certificates with stand-in names, signed by throwaway keys so that the same chains verify as before."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from ipaddress import ip_address

from ...formats.x509 import der, fields, keys
from ...formats.x509.certificate import Certificate, parse_certificate
from .names import Aliases

# ansible-core depends on cryptography, but ansible-test imports every file without it.
with suppress(ImportError):
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

    PrivateKey = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey

# Up to the end marker, or as far as a file that was cut short goes.
BLOCK = re.compile(r"(-----BEGIN ([A-Z0-9 ]+)-----)((?:[A-Za-z0-9+/=\s]|\\n)*)")
_SPACE = re.compile(r"(?:\s|\\n)+")
_STRINGS = (der.UTF8_STRING, 0x13, 0x14, 0x16)
_CONSTRUCTED, _CONTEXT = 0x20, 0x80
# Key identifiers, basic constraints, key usages, SANs and name constraints. Others may hold anything, and are emptied.
_UNNAMED_EXTENSIONS = ("2.5.29.14", "2.5.29.19", "2.5.29.15", "2.5.29.37")
_NAMED_EXTENSIONS = ("2.5.29.17", "2.5.29.30", "2.5.29.35")


def read_block(label: str, body: str) -> bytes | None:
    """The bytes of a certificate or a public key, if they are whole."""
    with suppress(ValueError):
        data = base64.b64decode(_SPACE.sub("", body), validate=True)
        if label.endswith("CERTIFICATE"):
            return parse_certificate(data).der
        if label == "PUBLIC KEY" and keys.load_key(data):
            return data
    return None


class Reissuer:
    def __init__(self, certificates: Iterable[Certificate], aliases: Aliases) -> None:
        self._aliases = aliases
        by_subject: dict[bytes, list[Certificate]] = {}
        for certificate in certificates:
            by_subject.setdefault(certificate.raw_subject, []).append(certificate)
        self._signers = {
            each: next((other.key_info for other in by_subject.get(each.raw_issuer, ()) if each.signed_by(other)), None)
            for group in by_subject.values()
            for each in group
        }
        self._keys = {info: _key_like(info) for info in set(self._signers.values()) if info}
        self._certificate = cache(self._reissue)

    def block(self, label: str, body: str) -> str:
        """A PEM body in its old layout. One that cannot be read could hold any name, and is blanked."""
        if label.endswith("PRIVATE KEY"):
            return body
        data = read_block(label, body)
        try:
            new = self._public(data) if label == "PUBLIC KEY" and data else data and self._certificate(data)
        except ValueError:
            new = None
        if not new:
            return re.sub(r"(\\n)|[A-Za-z0-9+/]", lambda found: found[1] or "A", body)
        first, last = _SPACE.match(body), re.search(r"(?:\s|\\n){1,80}\Z", body)
        inner = _SPACE.search(body[first.end() if first else 0 : last.start() if last else None])
        lines = re.findall(".{1,64}", base64.b64encode(new).decode())
        return (first[0] if first else "") + (inner[0] if inner else "").join(lines) + (last[0] if last else "")

    def _public(self, key_info: bytes) -> bytes:
        if key_info not in self._keys:
            return key_info
        public = self._keys[key_info].public_key()
        return public.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)

    def _reissue(self, data: bytes) -> bytes:
        old = parse_certificate(data)
        signed, algorithm, _unused = der.read(data).children()
        body = der.sequence(*(self._field(part, old) for part in signed.children()))
        signer = self._signers.get(old)
        signature = _sign(self._keys[signer], old, body) if signer else bytes(len(old.signature))
        return der.sequence(body, algorithm.raw, der.encode(der.BIT_STRING, b"\0", signature))

    def _field(self, part: der.Element, old: Certificate) -> bytes:
        if part.raw in (old.raw_subject, old.raw_issuer):
            return self._renamed(part)
        if part.tag == der.EXPLICIT + 3:
            return der.encode(part.tag, der.sequence(*map(self._extension, der.read(part.content).children())))
        return self._public(part.raw)

    def _extension(self, extension: der.Element) -> bytes:
        *head, value = extension.children()
        if head[0].oid() in _UNNAMED_EXTENSIONS:
            return extension.raw
        content = der.sequence()
        if head[0].oid() in _NAMED_EXTENSIONS:
            content = self._renamed(der.read(value.content))
        return der.sequence(*(element.raw for element in head), der.encode(der.OCTET_STRING, content))

    def _renamed(self, element: der.Element) -> bytes:
        if element.tag & _CONSTRUCTED:
            return der.encode(element.tag, *map(self._renamed, der.split(element.content)))
        number = element.tag & 0x1F if element.tag & _CONTEXT else None
        if number == fields.IP & 0x1F:
            # In a name constraint, a mask follows the address.
            size = 4 if len(element.content) in (4, 8) else 16
            address = ip_address(self._aliases.scrub(str(fields.AltName(fields.IP, element.content[:size]))))
            return der.encode(element.tag, address.packed, element.content[size:])
        is_name = number in [tag & 0x1F for tag in (fields.EMAIL, fields.DNS, fields.URI)]
        if is_name or element.tag in (*_STRINGS, der.BMP_STRING):
            encoding = "utf-16-be" if element.tag == der.BMP_STRING else "utf-8"
            # A serial number shares the tag of a DNS name, and must come through unharmed.
            with suppress(UnicodeError):
                return der.encode(element.tag, self._aliases.scrub(element.content.decode(encoding)).encode(encoding))
            return element.raw if is_name else der.encode(element.tag, b"name")
        return element.raw


def _key_like(key_info: bytes) -> PrivateKey:
    old = keys.load_key(key_info)
    if isinstance(old, rsa.RSAPublicKey):
        return rsa.generate_private_key(65537, min(max(old.key_size, 1024), 4096))
    if isinstance(old, ec.EllipticCurvePublicKey):
        return ec.generate_private_key(old.curve)
    return ed25519.Ed25519PrivateKey.generate()


def _sign(key: PrivateKey, old: Certificate, body: bytes) -> bytes:
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return key.sign(body)
    family, name = old.signature_algorithm or ("", None)
    digest = keys.DIGESTS[name or "sha256"]
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return key.sign(body, ec.ECDSA(digest))
    scheme = padding.PSS(padding.MGF1(digest), digest.digest_size) if family == "RSA-PSS" else padding.PKCS1v15()
    return key.sign(body, scheme, digest)
