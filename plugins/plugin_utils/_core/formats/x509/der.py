"""Just enough DER to take a certificate apart and put one together.

`cryptography` does the keys and signatures, but cannot do these two jobs. It refuses certificates that Go accepts,
such as a kubeadm CA with serial number 0, and it builds none without the issuer's private key.
Every reader raises ValueError for bad input.
"""

from __future__ import annotations

import re
from datetime import datetime, timezone
from typing import NamedTuple

BOOLEAN, INTEGER, BIT_STRING, OCTET_STRING, NULL, OID = 1, 2, 3, 4, 5, 6
UTF8_STRING, UTC_TIME, GENERALIZED_TIME, BMP_STRING = 0x0C, 0x17, 0x18, 0x1E
SEQUENCE, SET = 0x30, 0x31
EXPLICIT = 0xA0

_LONGEST_OID = 128


class Element(NamedTuple):
    tag: int
    content: bytes
    raw: bytes

    def expect(self, tag: int) -> Element:
        if self.tag != tag:
            raise ValueError(f"found ASN.1 tag {self.tag} in place of {tag}")
        return self

    def children(self, tag: int = SEQUENCE) -> list[Element]:
        return split(self.expect(tag).content)

    def integer(self) -> int:
        return int.from_bytes(self.expect(INTEGER).content, "big", signed=True)

    def bits(self) -> bytes:
        return self.expect(BIT_STRING).content[1:]

    def oid(self) -> str:
        if not 0 < len(self.expect(OID).content) <= _LONGEST_OID:
            raise ValueError("malformed object identifier")
        arcs = [0]
        for byte in self.content:
            arcs[-1] = arcs[-1] << 7 | byte & 0x7F
            if byte < 0x80:
                arcs.append(0)
        first = min(arcs[0] // 40, 2)
        return ".".join(map(str, [first, arcs[0] - 40 * first, *arcs[1:-1]]))

    def time(self) -> datetime:
        text = self.content.decode("ascii")
        if self.tag == UTC_TIME:
            text = ("20" if text < "50" else "19") + text
        else:
            self.expect(GENERALIZED_TIME)
        found = re.fullmatch(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)?(Z|[+-]\d{4})", text)
        if not found:
            raise ValueError("malformed time")
        stamp = "{}-{}-{}T{}:{}:{}{}".format(*found.groups("00"))
        try:
            return datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S%z").astimezone(timezone.utc)
        except OverflowError:
            raise ValueError("time out of range") from None


def split(data: bytes) -> list[Element]:
    elements = []
    start = 0
    while start < len(data):
        body = start + 2
        if body > len(data):
            raise ValueError("the data is cut short")
        length = data[start + 1]
        if length >= 0x80:
            body += length - 0x80
            length = int.from_bytes(data[start + 2 : body], "big")
            if length < 0x80 or data[start + 2] == 0:
                raise ValueError("malformed ASN.1 length")
        end = body + length
        if end > len(data):
            raise ValueError("the data is cut short")
        elements.append(Element(data[start], data[body:end], data[start:end]))
        start = end
    return elements


def read(data: bytes) -> Element:
    elements = split(data)
    if len(elements) != 1:
        raise ValueError("trailing data" if elements else "no data")
    return elements[0]


def encode(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    if len(content) < 0x80:
        return bytes([tag, len(content)]) + content
    length = len(content).to_bytes((len(content).bit_length() + 7) // 8, "big")
    return bytes([tag, 0x80 + len(length)]) + length + content


def sequence(*parts: bytes) -> bytes:
    return encode(SEQUENCE, *parts)


def integer(value: int) -> bytes:
    return encode(INTEGER, value.to_bytes(value.bit_length() // 8 + 1, "big", signed=True))


def oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    content = bytearray()
    for arc in (40 * first + second, *rest):
        for shift in range(max(arc.bit_length() - 1, 0) // 7 * 7, -1, -7):
            content.append(arc >> shift & 0x7F | (0x80 if shift else 0))
    return encode(OID, bytes(content))


def time(moment: datetime) -> bytes:
    text = moment.astimezone(timezone.utc).strftime("%Y%m%d%H%M%SZ").encode()
    return encode(UTC_TIME, text[2:]) if text < b"2050" else encode(GENERALIZED_TIME, text)
