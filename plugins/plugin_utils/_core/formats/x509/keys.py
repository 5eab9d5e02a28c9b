"""Public keys and the signatures that they check."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from typing import NamedTuple

from ...common.errors import RaftmendError
from . import der

# ansible-core depends on cryptography, but ansible-test imports every file without it.
with suppress(ImportError):
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
    from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes

    DIGESTS: dict[str, hashes.HashAlgorithm] = {
        digest.name: digest
        for digest in (hashes.MD5(), hashes.SHA1(), hashes.SHA256(), hashes.SHA384(), hashes.SHA512())
    }

_CURVES = {"secp224r1": "P-224", "secp256r1": "P-256", "secp384r1": "P-384", "secp521r1": "P-521"}
_RSA_PSS = "1.2.840.113549.1.1.10"
_PSS_DIGESTS = {
    "2.16.840.1.101.3.4.2.1": "sha256",
    "2.16.840.1.101.3.4.2.2": "sha384",
    "2.16.840.1.101.3.4.2.3": "sha512",
}


class Algorithm(NamedTuple):
    family: str
    digest: str | None

    def __str__(self) -> str:
        return f"{self.family} with {self.digest.upper()}" if self.digest else self.family

    def encode(self) -> bytes:
        dotted = next(dotted for dotted, known in _ALGORITHMS.items() if known == self)
        return der.sequence(der.oid(dotted), der.encode(der.NULL) if self.family == "RSA" else b"")


_ALGORITHMS = {
    "1.2.840.113549.1.1.4": Algorithm("RSA", "md5"),
    "1.2.840.113549.1.1.5": Algorithm("RSA", "sha1"),
    "1.2.840.113549.1.1.11": Algorithm("RSA", "sha256"),
    "1.2.840.113549.1.1.12": Algorithm("RSA", "sha384"),
    "1.2.840.113549.1.1.13": Algorithm("RSA", "sha512"),
    "1.2.840.10045.4.1": Algorithm("ECDSA", "sha1"),
    "1.2.840.10045.4.3.2": Algorithm("ECDSA", "sha256"),
    "1.2.840.10045.4.3.3": Algorithm("ECDSA", "sha384"),
    "1.2.840.10045.4.3.4": Algorithm("ECDSA", "sha512"),
    "1.3.101.112": Algorithm("Ed25519", None),
}


def read_algorithm(identifier: der.Element) -> Algorithm | None:
    """None for one that Go does not implement."""
    name, *parameters = identifier.children()
    if name.oid() != _RSA_PSS:
        return _ALGORITHMS.get(name.oid())
    options = {option.tag: der.read(option.content) for element in parameters for option in element.children()}
    if der.EXPLICIT not in options or der.EXPLICIT + 2 not in options:
        return None
    digest_name, *_rest = options[der.EXPLICIT].children()
    digest = _PSS_DIGESTS.get(digest_name.oid())
    # Go knows PSS only with a salt as long as the digest.
    if digest and options[der.EXPLICIT + 2].integer() == DIGESTS[digest].digest_size:
        return Algorithm("RSA-PSS", digest)
    return None


def load_key(key_info: bytes) -> PublicKeyTypes | None:
    """The key in a SubjectPublicKeyInfo, if it is of a kind that Go's TLS can use."""
    try:
        key = serialization.load_der_public_key(key_info)
    except (ValueError, UnsupportedAlgorithm):
        return None
    if isinstance(key, ec.EllipticCurvePublicKey):
        return key if key.curve.name in _CURVES else None
    return key if isinstance(key, rsa.RSAPublicKey | ed25519.Ed25519PublicKey) else None


def describe_key(key_info: bytes) -> str:
    key = load_key(key_info)
    if isinstance(key, rsa.RSAPublicKey):
        return f"RSA {key.key_size}"
    if isinstance(key, ec.EllipticCurvePublicKey):
        return f"EC {_CURVES[key.curve.name]}"
    return "Ed25519" if key else "unsupported"


def read_key_info(public_key_pem: str) -> bytes:
    try:
        key = serialization.load_pem_public_key(public_key_pem.encode("ascii", "replace"))
    except (ValueError, UnsupportedAlgorithm):
        raise RaftmendError("The public key is not readable PEM, as `openssl pkey -pubout` writes it.") from None
    return key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)


def identify_key(key_info: bytes) -> str:
    return hashlib.sha256(key_info).hexdigest()


def signature_matches(key_info: bytes, algorithm: Algorithm | None, signature: bytes, message: bytes) -> bool:
    if algorithm is None:
        return False
    key = load_key(key_info)
    digest = DIGESTS.get(algorithm.digest or "")
    try:
        if isinstance(key, ed25519.Ed25519PublicKey) and algorithm.family == "Ed25519":
            key.verify(signature, message)
        elif isinstance(key, ec.EllipticCurvePublicKey) and digest and algorithm.family == "ECDSA":
            key.verify(signature, message, ec.ECDSA(digest))
        elif isinstance(key, rsa.RSAPublicKey) and digest and algorithm.family == "RSA":
            key.verify(signature, message, padding.PKCS1v15(), digest)
        elif isinstance(key, rsa.RSAPublicKey) and digest and algorithm.family == "RSA-PSS":
            key.verify(signature, message, padding.PSS(padding.MGF1(digest), digest.digest_size), digest)
        else:
            return False
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return False
    return True
