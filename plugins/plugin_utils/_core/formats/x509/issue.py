"""Issue certificates and requests in two steps, so that the private key can stay on its host.

The controller prepares the bytes to be signed. The host signs them with `openssl dgst -sha256 -sign KEY`, or with
`openssl pkeyutl -sign -rawin` where `digest` is None. The controller checks the signature and assembles the result.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from ...common.errors import RaftmendError
from . import der, fields, keys
from .certificate import Certificate, armor, format_time, parse_certificate
from .fields import AltName, Extension
from .pem import BYTE_ORDER_MARK, is_binary
from .strictness import parse_flaws
from .template import Template
from .verify import Usage, verify

# ansible-core depends on cryptography, but ansible-test imports every file without it.
with suppress(ImportError):
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

__all__ = [
    "Template",
    "Unsigned",
    "UnsignedRequest",
    "fits",
    "replace_certificates",
    "request_to_be_signed",
    "sign_with",
    "to_be_signed",
]

CLOCK_SKEW = timedelta(minutes=5)
_END_OF_TIME = datetime(9999, 12, 31, 23, 59, 59, tzinfo=timezone.utc)
_EXTENSION_REQUEST = "1.2.840.113549.1.9.14"
_KEY_IDENTIFIER_TAG = 0x80
_TLS_USAGES: tuple[Usage, ...] = ("serverAuth", "clientAuth")
_ALGORITHMS = {
    "RSA": keys.Algorithm("RSA", "sha256"),
    "EC": keys.Algorithm("ECDSA", "sha256"),
    "Ed25519": keys.Algorithm("Ed25519", None),
}
# A certificate in a file, even one that is indented, joined to its neighbour or cut short.
_CERTIFICATE_TEXT = re.compile(
    r"(?:^[ \t]+)?-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----"
    r"(?:[^-]*-----END [A-Z0-9 ]{11,19}-----[ \t]*\r?\n?|[A-Za-z0-9+/=\s]*)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class _ToBeSigned:
    tbs: bytes
    signer_key_info: bytes
    signer_name: str

    @property
    def digest(self) -> str | None:
        return _algorithm(self.signer_key_info, self.signer_name).digest

    def _signed(self, signature: bytes) -> bytes:
        algorithm = _algorithm(self.signer_key_info, self.signer_name)
        if not keys.signature_matches(self.signer_key_info, algorithm, signature, self.tbs):
            raise RaftmendError(f"The private key that signed does not belong to {self.signer_name}.")
        return der.sequence(self.tbs, algorithm.encode(), der.encode(der.BIT_STRING, b"\0", signature))


class Unsigned(_ToBeSigned):
    """A certificate that waits for its issuer's signature."""

    def assemble(self, signature: bytes) -> Certificate:
        return parse_certificate(self._signed(signature))


class UnsignedRequest(_ToBeSigned):
    """A CSR that waits for the signature of its own key."""

    def assemble(self, signature: bytes) -> str:
        return armor("CERTIFICATE REQUEST", self._signed(signature))


def to_be_signed(
    template: Template, public_key_pem: str, issuer: Certificate | None, now: datetime, start: datetime | None = None
) -> Unsigned:
    """Without an issuer it is self-signed: a new CA, or an old one extended with its own key."""
    key_info = keys.read_key_info(public_key_pem)
    signer_key_info, signer = (issuer.key_info, issuer.raw_subject) if issuer else (key_info, template.subject)
    signer_name = fields.describe_name(signer)
    extensions = [*template.extensions(), _subject_key_id(template, key_info), *_authority_key_id(issuer)]
    tbs = der.sequence(
        der.encode(der.EXPLICIT, der.integer(2)),
        der.integer(x509.random_serial_number()),
        _algorithm(signer_key_info, signer_name).encode(),
        signer,
        der.sequence(der.time((start or now) - CLOCK_SKEW), der.time(_not_after(template, issuer, now))),
        template.subject,
        key_info,
        der.encode(der.EXPLICIT + 3, der.sequence(*(extension.encode() for extension in extensions))),
    )
    return Unsigned(tbs, signer_key_info, signer_name)


def request_to_be_signed(template: Template, public_key_pem: str) -> UnsignedRequest:
    key_info = keys.read_key_info(public_key_pem)
    extensions = der.sequence(*(extension.encode() for extension in template.extensions()))
    attribute = der.sequence(der.oid(_EXTENSION_REQUEST), der.encode(der.SET, extensions))
    tbs = der.sequence(der.integer(0), template.subject, key_info, der.encode(der.EXPLICIT, attribute))
    return UnsignedRequest(tbs, key_info, template.name)


def sign_with(unsigned: Unsigned, private_key_pem: str) -> Certificate:
    """Sign with a CA key that the controller holds."""
    what = f"The private key given for {unsigned.signer_name}"
    try:
        key = serialization.load_pem_private_key(private_key_pem.encode("ascii", "replace"), password=None)
    except TypeError:
        raise RaftmendError(f"{what} has a passphrase. Remove it, and protect the key with Ansible Vault.") from None
    except (ValueError, UnsupportedAlgorithm):
        raise RaftmendError(f"{what} is not a readable PEM private key.") from None
    if isinstance(key, rsa.RSAPrivateKey):
        return unsigned.assemble(key.sign(unsigned.tbs, padding.PKCS1v15(), hashes.SHA256()))
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return unsigned.assemble(key.sign(unsigned.tbs, ec.ECDSA(hashes.SHA256())))
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return unsigned.assemble(key.sign(unsigned.tbs))
    raise RaftmendError(f"{what} is not an RSA, EC or Ed25519 key.")


def fits(
    signed_chain: Sequence[Certificate],
    template: Template,
    public_key_pem: str,
    roots: Sequence[Certificate],
    now: datetime,
) -> list[str]:
    """Why an outside CA's answer to our request must be refused. It may add to the subject and the SANs."""
    if not signed_chain:
        return ["it holds no certificate"]
    leaf = signed_chain[0]
    reasons = []
    if leaf.key_info != keys.read_key_info(public_key_pem):
        reasons.append("it is for another key than the request")
    wanted = fields.read_attributes(template.subject)
    # etcd takes the CN as the user's name, so that must not change even by an addition.
    if set(wanted) - set(fields.read_attributes(leaf.raw_subject)) or leaf.common_name != dict(wanted).get("CN", ""):
        reasons.append(f"its subject is {leaf.subject}, not {template.name}")
    present = set(map(_comparable, leaf.sans))
    if missing := [str(name) for name in template.sans if _comparable(name) not in present]:
        reasons.append(f"it lacks the SANs {', '.join(missing)}")
    if leaf.is_ca and not template.is_ca:
        reasons.append("it is a CA certificate")
    if template.is_ca and not leaf.is_ca:
        reasons.append("it is not a CA certificate")
    for certificate in signed_chain:
        reasons += [f"{certificate.subject} {flaw}, which Go refuses to parse" for flaw in parse_flaws(certificate)]
    for usage in [usage for usage in _TLS_USAGES if usage in (template.usages or ())] or _TLS_USAGES:
        reasons += [defect.text for defect in verify(signed_chain, roots, usage, now).defects]
    return list(dict.fromkeys(reasons))


def replace_certificates(file_text: str, chain: Sequence[Certificate]) -> str:
    """The chain takes the place of the first certificate, and the others go. Keys and comments stay."""
    certificates = "".join(certificate.pem for certificate in chain)
    if is_binary(file_text):
        return certificates
    newline = "\r\n" if "\r\n" in file_text else "\n"
    before, *after = _CERTIFICATE_TEXT.split(file_text.replace(BYTE_ORDER_MARK, ""))
    parts = [before, certificates.replace("\n", newline), *after]
    return "".join(part if part.endswith("\n") else part + newline for part in parts if part)


def _algorithm(key_info: bytes, owner: str) -> keys.Algorithm:
    algorithm = _ALGORITHMS.get(keys.describe_key(key_info).split()[0])
    if algorithm is None:
        raise RaftmendError(f"The key of {owner} is not one that Go can use: RSA, EC on a NIST curve, or Ed25519.")
    return algorithm


def _not_after(template: Template, issuer: Certificate | None, now: datetime) -> datetime:
    if template.lifetime <= timedelta(0):
        raise RaftmendError(f"The lifetime for {template.name} must be positive.")
    if issuer and issuer.not_after <= now:
        raise RaftmendError(
            f"{issuer.subject} expired at {format_time(issuer.not_after)}, so nothing that it signs is valid. "
            "Extend or rotate the CA first."
        )
    return now + min(template.lifetime, (issuer.not_after if issuer else _END_OF_TIME) - now)


def _subject_key_id(template: Template, key_info: bytes) -> Extension:
    # An extended CA keeps its identifier, by which OpenSSL and older Go look for the issuer of existing leaves.
    original = template.original
    if original and original.key_info == key_info and (kept := original.extension(fields.SUBJECT_KEY_ID)):
        return kept._replace(critical=False)
    _algorithm_identifier, key = der.read(key_info).children()
    # RFC 7093, method 1.
    identifier = hashlib.sha256(key.bits()).digest()[:20]
    return Extension(fields.SUBJECT_KEY_ID, False, der.encode(der.OCTET_STRING, identifier))


def _authority_key_id(issuer: Certificate | None) -> list[Extension]:
    if issuer is None or not issuer.subject_key_id:
        return []
    value = der.sequence(der.encode(_KEY_IDENTIFIER_TAG, issuer.subject_key_id))
    return [Extension(fields.AUTHORITY_KEY_ID, False, value)]


def _comparable(name: AltName) -> tuple[int, str]:
    return name.tag, str(name).lower()
