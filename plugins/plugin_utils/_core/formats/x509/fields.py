"""The structured parts of a certificate: distinguished names and extensions."""

from __future__ import annotations

import ipaddress
from typing import NamedTuple

from . import der

COMMON_NAME, ORGANIZATION = "2.5.4.3", "2.5.4.10"
_ATTRIBUTES = {
    COMMON_NAME: "CN",
    ORGANIZATION: "O",
    "2.5.4.6": "C",
    "2.5.4.7": "L",
    "2.5.4.8": "ST",
    "2.5.4.11": "OU",
    "0.9.2342.19200300.100.1.25": "DC",
    "1.2.840.113549.1.9.1": "emailAddress",
}

SUBJECT_KEY_ID, KEY_USAGE, ALT_NAMES, BASIC_CONSTRAINTS = "2.5.29.14", "2.5.29.15", "2.5.29.17", "2.5.29.19"
NAME_CONSTRAINTS, AUTHORITY_KEY_ID, EXTENDED_KEY_USAGE = "2.5.29.30", "2.5.29.35", "2.5.29.37"

# The tags of a GeneralName.
EMAIL, DNS, URI, IP = 0x81, 0x82, 0x86, 0x87

USAGES = {
    "2.5.29.37.0": "any",
    "1.3.6.1.5.5.7.3.1": "serverAuth",
    "1.3.6.1.5.5.7.3.2": "clientAuth",
    "1.3.6.1.5.5.7.3.3": "codeSigning",
    "1.3.6.1.5.5.7.3.4": "emailProtection",
    "1.3.6.1.5.5.7.3.8": "timeStamping",
    "1.3.6.1.5.5.7.3.9": "OCSPSigning",
}
KEY_USAGES = (
    "digitalSignature",
    "nonRepudiation",
    "keyEncipherment",
    "dataEncipherment",
    "keyAgreement",
    "keyCertSign",
    "cRLSign",
    "encipherOnly",
    "decipherOnly",
)


class Extension(NamedTuple):
    oid: str
    critical: bool
    value: bytes

    def encode(self) -> bytes:
        critical = der.encode(der.BOOLEAN, b"\xff") if self.critical else b""
        return der.sequence(der.oid(self.oid), critical, der.encode(der.OCTET_STRING, self.value))


class AltName(NamedTuple):
    """A SAN of any type, or one entry of a name constraint."""

    tag: int
    value: bytes

    def __str__(self) -> str:
        if self.tag == IP:
            address = ipaddress.ip_address(self.value)
            return str(getattr(address, "ipv4_mapped", None) or address)
        return self.value.decode("ascii", "backslashreplace") if self.tag in (EMAIL, DNS, URI) else self.value.hex()


def read_attributes(name: bytes) -> list[tuple[str, str]]:
    """The label and value of each part of a distinguished name, in the order in which they are stored."""
    attributes = []
    for group in der.read(name).children():
        for attribute in group.children(der.SET):
            kind, value = attribute.children()
            text = value.content.decode("utf-16-be" if value.tag == der.BMP_STRING else "utf-8", "backslashreplace")
            attributes.append((_ATTRIBUTES.get(kind.oid(), kind.oid()), text))
    return attributes


def describe_name(name: bytes) -> str:
    return ",".join(f"{label}={value}" for label, value in reversed(read_attributes(name)))


def read_extensions(wrapper: der.Element) -> tuple[Extension, ...]:
    extensions = []
    for entry in der.read(wrapper.content).children():
        name, *critical, value = entry.children()
        extensions.append(Extension(name.oid(), _is_true(critical), value.expect(der.OCTET_STRING).content))
    return tuple(extensions)


def read_alt_names(value: bytes) -> tuple[AltName, ...]:
    names = tuple(AltName(name.tag, name.content) for name in der.read(value).children())
    if any(name.tag == IP and len(name.value) not in (4, 16) for name in names):
        raise ValueError("an IP SAN has the wrong length")
    return names


def read_usages(value: bytes) -> frozenset[str]:
    return frozenset(USAGES.get(usage.oid(), usage.oid()) for usage in der.read(value).children())


def read_key_usage(value: bytes) -> frozenset[str]:
    bits = int.from_bytes(der.read(value).bits()[:2].ljust(2, b"\0"), "big")
    return frozenset(usage for position, usage in enumerate(KEY_USAGES) if bits & 0x8000 >> position)


def read_basic_constraints(value: bytes) -> tuple[bool, int | None]:
    """Whether it is a CA, and how many intermediates may follow it."""
    parts = der.read(value).children()
    return _is_true(parts), next((part.integer() for part in parts if part.tag == der.INTEGER), None)


def read_name_constraints(value: bytes) -> tuple[tuple[AltName, ...], tuple[AltName, ...]]:
    """The permitted and the excluded subtrees."""
    groups: dict[int, list[AltName]] = {}
    for group in der.read(value).children():
        for subtree in der.split(group.content):
            base, *_distances = subtree.children()
            groups.setdefault(group.tag, []).append(AltName(base.tag, base.content))
    return tuple(groups.get(der.EXPLICIT, ())), tuple(groups.get(der.EXPLICIT + 1, ()))


def _is_true(parts: list[der.Element]) -> bool:
    return any(part.tag == der.BOOLEAN and any(part.content) for part in parts)
