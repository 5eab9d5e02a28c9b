"""One parsed X.509 certificate."""

from __future__ import annotations

import base64
import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, lru_cache
from typing import Any

from . import der as asn1
from . import fields, keys
from .fields import AltName, Extension

_VERSION_TAG, _EXTENSIONS_TAG = asn1.EXPLICIT, asn1.EXPLICIT + 3


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """Made by `parse_certificate`. Two are equal when their bytes are."""

    der: bytes
    version: int
    serial: int
    subject: str
    issuer: str
    raw_subject: bytes
    raw_issuer: bytes
    not_before: datetime
    not_after: datetime
    key_info: bytes
    subject_key_id: bytes
    extensions: tuple[Extension, ...]
    sans: tuple[AltName, ...]
    is_ca: bool
    max_path_length: int | None
    # None where there is no extended key usage, which allows every use.
    usages: frozenset[str] | None
    key_usage: frozenset[str]
    permitted_names: tuple[AltName, ...]
    excluded_names: tuple[AltName, ...]
    signed_bytes: bytes
    signature: bytes
    signature_algorithm: keys.Algorithm | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certificate) and self.der == other.der

    def __hash__(self) -> int:
        return hash(self.der)

    def __repr__(self) -> str:
        return f"<Certificate {self.subject} {self.fingerprint[:12]}>"

    @cached_property
    def pem(self) -> str:
        return armor("CERTIFICATE", self.der)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.der).hexdigest()

    @cached_property
    def common_name(self) -> str:
        """Empty where there is none. Of several, Go takes the last."""
        return dict(fields.read_attributes(self.raw_subject)).get("CN", "")

    @cached_property
    def dns_names(self) -> tuple[str, ...]:
        return tuple(str(name) for name in self.sans if name.tag == fields.DNS)

    @cached_property
    def ip_addresses(self) -> tuple[str, ...]:
        return tuple(str(name) for name in self.sans if name.tag == fields.IP)

    @property
    def has_sans(self) -> bool:
        """Whether it has a DNS or IP SAN. Other types name no host."""
        return bool(self.dns_names or self.ip_addresses)

    @property
    def self_signed(self) -> bool:
        return self.signed_by(self)

    @cached_property
    def key_type(self) -> str:
        return keys.describe_key(self.key_info)

    @cached_property
    def key_id(self) -> str:
        return keys.identify_key(self.key_info)

    def extension(self, oid: str) -> Extension | None:
        return next((extension for extension in self.extensions if extension.oid == oid), None)

    def allows(self, usage: str) -> bool:
        return self.usages is None or usage in self.usages or "any" in self.usages

    def signed_by(self, other: Certificate) -> bool:
        """Whether the other's name and key issued this one. `verify` judges whether it was entitled to."""
        return self.raw_issuer == other.raw_subject and _signed_with(self, other.key_info)

    def to_json(self) -> dict[str, Any]:
        return {
            "subject": self.subject,
            "issuer": self.issuer,
            "common_name": self.common_name,
            "serial": f"{self.serial:x}",
            "fingerprint": self.fingerprint,
            "not_before": format_time(self.not_before),
            "not_after": format_time(self.not_after),
            "dns_names": list(self.dns_names),
            "ip_addresses": list(self.ip_addresses),
            "is_ca": self.is_ca,
            "self_signed": self.self_signed,
            "usages": None if self.usages is None else sorted(self.usages),
            "key_type": self.key_type,
            "key_id": self.key_id,
        }


@cache
def parse_certificate(data: bytes) -> Certificate:
    """Raises ValueError unless the data is exactly one DER certificate."""
    signed, algorithm, signature = asn1.read(data).children()
    parts = signed.children()
    version = asn1.read(parts.pop(0).content).integer() + 1 if parts and parts[0].tag == _VERSION_TAG else 1
    serial, inner_algorithm, issuer, validity, subject, key_info, *optional = parts
    if inner_algorithm != algorithm:
        raise ValueError("it names two different signature algorithms")
    not_before, not_after = validity.children()
    extensions = next((fields.read_extensions(part) for part in optional if part.tag == _EXTENSIONS_TAG), ())
    values = {extension.oid: extension.value for extension in extensions}
    empty = asn1.sequence()
    is_ca, max_path_length = fields.read_basic_constraints(values.get(fields.BASIC_CONSTRAINTS, empty))
    permitted, excluded = fields.read_name_constraints(values.get(fields.NAME_CONSTRAINTS, empty))
    return Certificate(
        der=data,
        version=version,
        serial=serial.integer(),
        subject=fields.describe_name(subject.raw),
        issuer=fields.describe_name(issuer.raw),
        raw_subject=subject.raw,
        raw_issuer=issuer.raw,
        not_before=not_before.time(),
        not_after=not_after.time(),
        key_info=key_info.expect(asn1.SEQUENCE).raw,
        subject_key_id=asn1.read(values.get(fields.SUBJECT_KEY_ID, empty)).content,
        extensions=extensions,
        sans=fields.read_alt_names(values.get(fields.ALT_NAMES, empty)),
        is_ca=is_ca,
        max_path_length=max_path_length,
        usages=fields.read_usages(values.get(fields.EXTENDED_KEY_USAGE, empty)) or None,
        key_usage=fields.read_key_usage(values.get(fields.KEY_USAGE, asn1.encode(asn1.BIT_STRING))),
        permitted_names=permitted,
        excluded_names=excluded,
        signed_bytes=signed.raw,
        # Go shifts a signature that claims to have padding bits, after which it no longer matches.
        signature=signature.bits() if signature.content.startswith(b"\0") else b"",
        signature_algorithm=keys.read_algorithm(algorithm),
    )


@lru_cache(maxsize=4096)
def key_id(public_key_pem: str) -> str:
    """Equals `Certificate.key_id` of every certificate for this key."""
    return keys.identify_key(keys.read_key_info(public_key_pem))


def armor(label: str, data: bytes) -> str:
    body = base64.b64encode(data).decode()
    lines = (body[start : start + 64] for start in range(0, len(body), 64))
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----\n"])


def format_time(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@cache
def _signed_with(certificate: Certificate, key_info: bytes) -> bool:
    algorithm = certificate.signature_algorithm
    return keys.signature_matches(key_info, algorithm, certificate.signature, certificate.signed_bytes)
