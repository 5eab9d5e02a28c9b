"""One gRPC call by hand. A balancer can pass HTTP/1.1 and still be of no use to kube-apiserver."""

import itertools
from typing import Any, Dict

from .connection import Credentials, Failed
from .http2 import DATA, HEADERS, Http2Call
from .protobuf import fields_of

_MOST_FRAMES = 32
# HPACK's static table has ":status: 200" at index 8.
_STATUS_OK = b"\x88"
_TABLE_SIZE_MASK, _TABLE_SIZE = 0xE0, 0x20


def try_grpc(url: str, credentials: Credentials, timeout: float) -> Dict[str, Any]:
    """`works` is None where time ran out, which proves nothing. `alpn` is there only under TLS."""
    connection = Http2Call(url, credentials, timeout)
    facts: Dict[str, Any] = {"works": False}
    try:
        with connection:
            connection.begin("Maintenance/Status")
            for kind, payload, is_last in itertools.islice(connection.frames(), _MOST_FRAMES):
                if kind == HEADERS and _says_ok(payload):
                    facts["works"] = True
                elif kind == DATA:
                    facts.update(_cluster_id(payload[5:]))
                if is_last:
                    break
    except (Failed, OSError, ValueError) as error:
        if "timed out" in str(error) and not facts["works"]:
            facts["works"] = None
    return dict(facts, alpn=connection.facts["alpn"]) if "alpn" in connection.facts else facts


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
