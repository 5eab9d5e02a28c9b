"""Encrypt to a host, in the CMS form that its `openssl cms -decrypt` reads.

cryptography writes that form only from release 43, and then without OAEP. So it does the encryption, and no more.
"""

from __future__ import annotations

import secrets
from contextlib import suppress

from ...common.errors import RaftmendError
from . import der, keys
from .certificate import armor
from .pem import read_chain

# ansible-core depends on cryptography, but ansible-test imports every file without it.
with suppress(ImportError):
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import padding, rsa
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
    from cryptography.hazmat.primitives.padding import PKCS7

_ENVELOPED_DATA, _DATA = "1.2.840.113549.1.7.3", "1.2.840.113549.1.7.1"
_RSA_OAEP, _AES_256_CBC = "1.2.840.113549.1.1.7", "2.16.840.1.101.3.4.1.42"
_CONTENT_TAG = 0x80


def envelope(data: bytes, recipient_pem: str) -> str:
    """RFC 5652's EnvelopedData for one recipient, as the hosts make it for each other."""
    recipient = next(iter(read_chain(recipient_pem).certificates), None)
    public_key = keys.load_key(recipient.key_info) if recipient else None
    if recipient is None or not isinstance(public_key, rsa.RSAPublicKey):
        raise RaftmendError("The host that is to get the CA's key has sent no RSA certificate to encrypt it to.")
    key, vector = secrets.token_bytes(32), secrets.token_bytes(16)
    padder, encryptor = PKCS7(128).padder(), Cipher(algorithms.AES(key), modes.CBC(vector)).encryptor()
    content = encryptor.update(padder.update(data) + padder.finalize()) + encryptor.finalize()
    # An empty list of parameters means SHA-1, whose weakness has no bearing on OAEP.
    wrapped = public_key.encrypt(key, padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None))
    recipient_info = der.sequence(
        der.integer(0),
        der.sequence(recipient.raw_issuer, der.integer(recipient.serial)),
        der.sequence(der.oid(_RSA_OAEP), der.sequence()),
        der.encode(der.OCTET_STRING, wrapped),
    )
    cipher = der.sequence(der.oid(_AES_256_CBC), der.encode(der.OCTET_STRING, vector))
    content_info = der.sequence(der.oid(_DATA), cipher, der.encode(_CONTENT_TAG, content))
    enveloped = der.sequence(der.integer(0), der.encode(der.SET, recipient_info), content_info)
    return armor("CMS", der.sequence(der.oid(_ENVELOPED_DATA), der.encode(der.EXPLICIT, enveloped)))
