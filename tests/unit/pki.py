"""Throwaway CAs and leaves for tests, built by `cryptography` and not by the code under test.

ca = authority()
node = ca.issue("node1", sans=["node1", "192.0.2.1"], days=-1)
node.pem, node.key_pem, node.public_key_pem, node.certificate
"""

import ipaddress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from plugins.plugin_utils._core.formats.x509.certificate import parse_certificate

NOW = datetime.now(timezone.utc).replace(microsecond=0)
# A key file as a host reports it.
REDACTED_KEY = "-----BEGIN PRIVATE KEY-----\nREDACTED\n-----END PRIVATE KEY-----\n"

_PEM = serialization.Encoding.PEM
_USAGES = {
    "serverAuth": ExtendedKeyUsageOID.SERVER_AUTH,
    "clientAuth": ExtendedKeyUsageOID.CLIENT_AUTH,
    "any": ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE,
}


@dataclass(frozen=True)
class Identity:
    """A certificate with its private key."""

    x509: x509.Certificate
    key: object

    @property
    def certificate(self):
        return parse_certificate(self.x509.public_bytes(serialization.Encoding.DER))

    @property
    def pem(self):
        return self.x509.public_bytes(_PEM).decode()

    @property
    def key_pem(self):
        return self.key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()

    @property
    def public_key_pem(self):
        return self.key.public_key().public_bytes(_PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()

    def issue(self, name="node1", sans=("localhost", "127.0.0.1"), usages=("serverAuth", "clientAuth"), **options):
        """A leaf. See `make` for the options."""
        return make(name, self, **{"sans": sans, "usages": usages, "days": 365, **options})

    def intermediate(self, name="etcd-intermediate", **options):
        return make(name, self, **{"ca": True, **options})

    def revoke(self, *revoked):
        """The PEM text of a CRL."""
        builder = x509.CertificateRevocationListBuilder(self.x509.subject, NOW, NOW + timedelta(days=1))
        for identity in revoked:
            entry = x509.RevokedCertificateBuilder(identity.x509.serial_number, NOW)
            builder = builder.add_revoked_certificate(entry.build())
        return builder.sign(self.key, _digest(self.key)).public_bytes(_PEM).decode()


def authority(name="etcd-ca", **options):
    """A self-signed CA. Like kubespray's, it has no key usage. See `make` for the options."""
    return make(name, None, **{"ca": True, **options})


def new_key(kind="ec"):
    if kind == "rsa":
        return rsa.generate_private_key(65537, 2048)
    return ed25519.Ed25519PrivateKey.generate() if kind == "ed25519" else ec.generate_private_key(ec.SECP256R1())


def make(name, issuer, *, sans=(), usages=None, ca=False, days=3650, starts=None, now=NOW, key=None, extensions=()):
    """Valid from `starts` days after `now` (by default, well before) until `days` after it.

    `ca=None` leaves out the basic constraints. `extensions` are pairs of a value and whether it is critical.
    """
    key = key or new_key()
    subject = name if isinstance(name, x509.Name) else x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    builder = x509.CertificateBuilder(
        issuer_name=issuer.x509.subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
    )
    builder = builder.not_valid_before(now + timedelta(days=min(days, 0) - 30 if starts is None else starts))
    builder = builder.not_valid_after(now + timedelta(days=days))
    if ca is not None:
        builder = builder.add_extension(x509.BasicConstraints(ca, None), True)
    if sans:
        builder = builder.add_extension(x509.SubjectAlternativeName([_general_name(san) for san in sans]), False)
    if usages:
        builder = builder.add_extension(x509.ExtendedKeyUsage([_USAGES[usage] for usage in usages]), False)
    for value, critical in extensions:
        builder = builder.add_extension(value, critical)
    signer = issuer.key if issuer else key
    return Identity(builder.sign(signer, _digest(signer)), key)


def _digest(key):
    return None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256()


def _general_name(san):
    if isinstance(san, x509.GeneralName):
        return san
    try:
        return x509.IPAddress(ipaddress.ip_address(san))
    except ValueError:
        return x509.DNSName(san)
