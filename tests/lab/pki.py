"""Certificates for the lab. It shares no code with the collection, so it can judge it."""

import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .shell import LabError

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
USAGES = {"server": ExtendedKeyUsageOID.SERVER_AUTH, "client": ExtendedKeyUsageOID.CLIENT_AUTH}
CENTURY = 36500


def days_from_now(days: float) -> datetime:
    return datetime.now(timezone.utc) + timedelta(days=days)


def to_pem(certificate: x509.Certificate) -> str:
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


@dataclass(frozen=True)
class Pair:
    """A certificate and its key. A CA's pair issues others."""

    certificate: x509.Certificate
    key: Key

    @classmethod
    def load(cls, certificates: str, key_pem: str) -> "Pair":
        """Pair a key with its certificate, which may be one of a bundle."""
        key = serialization.load_pem_private_key(key_pem.encode(), None, unsafe_skip_rsa_key_validation=True)
        for certificate in x509.load_pem_x509_certificates(certificates.encode()):
            if isinstance(key, Key) and certificate.public_key() == key.public_key():
                return cls(certificate, key)
        raise LabError("the key belongs to none of the certificates")

    @property
    def cert_pem(self) -> str:
        return to_pem(self.certificate)

    @property
    def key_pem(self) -> str:
        form = serialization.PrivateFormat.PKCS8
        return self.key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()

    def issue(
        self,
        common_name: str,
        sans: Sequence[str] = (),
        eku: Sequence[str] = ("client", "server"),
        days: float = CENTURY,
        organization: str | None = None,
    ) -> "Pair":
        key = _new_key()
        extensions = [
            (x509.BasicConstraints(ca=False, path_length=None), False),
            (_key_usage("digital_signature", "content_commitment", "key_encipherment"), False),
            *_purpose(sans, eku),
        ]
        draft = _draft(_name(common_name, organization), key, days)
        return Pair(_sign(draft, extensions, self.certificate.subject, self.key), key)

    def resign(
        self,
        old: x509.Certificate,
        sans: Sequence[str] | None = None,
        eku: Sequence[str] | None = None,
        not_before: datetime | None = None,
        not_after: datetime | None = None,
    ) -> x509.Certificate:
        """Sign a copy of `old` that differs only in what is given. An empty list drops its extension."""
        dropped = {x509.AuthorityKeyIdentifier.oid}
        if sans is not None:
            dropped.add(x509.SubjectAlternativeName.oid)
        if eku is not None:
            dropped.add(x509.ExtendedKeyUsage.oid)
        kept = [(entry.value, entry.critical) for entry in old.extensions if entry.oid not in dropped]
        end = not_after or old.not_valid_after_utc
        start = not_before or (old.not_valid_before_utc if old.not_valid_before_utc < end else end - timedelta(365))
        draft = x509.CertificateBuilder().subject_name(old.subject).public_key(old.public_key())
        draft = draft.not_valid_before(start).not_valid_after(end)
        return _sign(draft, [*kept, *_purpose(sans or (), eku or ())], self.certificate.subject, self.key)


def new_ca(
    common_name: str = "etcd-ca", days: float = CENTURY, key_usage: bool = True, issuer: Pair | None = None
) -> Pair:
    """A root, or with `issuer` an intermediate."""
    key, name = _new_key(), _name(common_name)
    extensions = [
        (x509.BasicConstraints(ca=True, path_length=None), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
    ]
    if key_usage:
        extensions.append((_key_usage("digital_signature", "key_cert_sign", "crl_sign"), True))
    signer = (issuer.certificate.subject, issuer.key) if issuer else (name, key)
    return Pair(_sign(_draft(name, key, days), extensions, *signer), key)


def _new_key() -> Key:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def _name(common_name: str, organization: str | None = None) -> x509.Name:
    parts = {NameOID.ORGANIZATION_NAME: organization, NameOID.COMMON_NAME: common_name}
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in parts.items() if value])


def _draft(subject: x509.Name, key: Key, days: float) -> x509.CertificateBuilder:
    draft = x509.CertificateBuilder().subject_name(subject).public_key(key.public_key())
    return draft.not_valid_before(days_from_now(-1)).not_valid_after(days_from_now(days))


def _sign(
    draft: x509.CertificateBuilder, extensions: Iterable[tuple[x509.ExtensionType, bool]], issuer: x509.Name, key: Key
) -> x509.Certificate:
    for extension, critical in extensions:
        draft = draft.add_extension(extension, critical)
    return draft.issuer_name(issuer).serial_number(x509.random_serial_number()).sign(key, hashes.SHA256())


def _key_usage(*allowed: str) -> x509.KeyUsage:
    usages = (
        "digital_signature content_commitment key_encipherment data_encipherment key_agreement "
        "key_cert_sign crl_sign encipher_only decipher_only"
    )
    return x509.KeyUsage(**{usage: usage in allowed for usage in usages.split()})


def _purpose(sans: Sequence[str], eku: Sequence[str]) -> list[tuple[x509.ExtensionType, bool]]:
    extensions: list[x509.ExtensionType] = []
    if eku:
        extensions.append(x509.ExtendedKeyUsage([USAGES[usage] for usage in eku]))
    if sans:
        extensions.append(x509.SubjectAlternativeName([_san(name) for name in sans]))
    return [(extension, False) for extension in extensions]


def _san(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
