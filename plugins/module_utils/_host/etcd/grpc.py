"""One gRPC call by hand. A balancer can pass HTTP/1.1 and still be of no use to kube-apiserver."""

import struct
from typing import Any, Dict, Iterator, Tuple

from .connection import Connection, Credentials, Failed
from .protobuf import fields_of

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _GO_AWAY = 0, 1, 3, 4, 7
_END_STREAM = _ACKNOWLEDGE = 1
_END_HEADERS = 4
_LARGEST_FRAME = 1 << 14
_MOST_FRAMES = 32
# HPACK's static table has ":status: 200" at index 8.
_STATUS_OK = b"\x88"
_TABLE_SIZE_MASK, _TABLE_SIZE = 0xE0, 0x20


class _Http2(Connection):
    protocols = ("h2",)

    def call(self, method: str) -> None:
        """With an empty message."""
        headers = {
            ":method": "POST",
            ":scheme": self._url.partition(":")[0],
            ":path": method,
            ":authority": self._authority[:126],
            "content-type": "application/grpc",
            "te": "trailers",
        }
        block = b"".join(b"\0" + _string(name) + _string(value) for name, value in headers.items())
        request = _frame(_HEADERS, _END_HEADERS, 1, block) + _frame(_DATA, _END_STREAM, 1, bytes(5))
        self.send(_PREFACE + _frame(_SETTINGS, 0, 0, b"") + request)

    def frames(self) -> Iterator[Tuple[int, bytes]]:
        """The types and payloads of the answer, up to its end."""
        stream = self.makefile("rb")
        for _unused in range(_MOST_FRAMES):
            header = stream.read(9)
            length = int.from_bytes(header[:3], "big")
            if len(header) < 9 or length > _LARGEST_FRAME or header[3] in (_RESET, _GO_AWAY):
                return
            kind, flags, payload = header[3], header[4], stream.read(length)
            if kind == _SETTINGS and not flags & _ACKNOWLEDGE:
                self.send(_frame(_SETTINGS, _ACKNOWLEDGE, 0, b""))
            yield kind, payload
            if kind in (_DATA, _HEADERS) and flags & _END_STREAM:
                return


def try_grpc(url: str, credentials: Credentials, timeout: float) -> Dict[str, Any]:
    """`works` is None where time ran out, which proves nothing. `alpn` is there only under TLS."""
    connection = _Http2(url, credentials, timeout)
    facts: Dict[str, Any] = {"works": False}
    try:
        with connection:
            connection.call("/etcdserverpb.Maintenance/Status")
            for kind, payload in connection.frames():
                if kind == _HEADERS and _says_ok(payload):
                    facts["works"] = True
                elif kind == _DATA:
                    facts.update(_cluster_id(payload[5:]))
    except (Failed, OSError) as error:
        if "timed out" in str(error) and not facts["works"]:
            facts["works"] = None
    return dict(facts, alpn=connection.facts["alpn"]) if "alpn" in connection.facts else facts


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def _string(text: str) -> bytes:
    return bytes([len(text)]) + text.encode("ascii", "replace")


def _says_ok(block: bytes) -> bool:
    """The status comes first, after at most a change of the table's size, which takes up to three bytes."""
    resizes = bool(block) and block[0] & _TABLE_SIZE_MASK == _TABLE_SIZE
    return _STATUS_OK in block[: 4 if resizes else 1]


def _cluster_id(message: bytes) -> Dict[str, str]:
    try:
        header = fields_of(message).get(1)
        number = fields_of(header).get(1) if isinstance(header, bytes) else None
    except ValueError:
        return {}
    return {"cluster_id": format(number, "x")} if isinstance(number, int) else {}
