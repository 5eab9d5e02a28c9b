"""Proof that a member works: a request that needs a quorum has succeeded through it. An error proves nothing."""

from typing import NamedTuple, Optional

from ..json_type import Json
from .client import RequestFailed
from .connection import Connection, Credentials, Failed
from .protobuf import fields_of
from .rpc import Caller, Fields, encode

_KEY = b"/raftmend/never-written"
_COUNT: Fields = {1: _KEY, 9: 1}
# "If the key's version is below 0, put it": that passes raft and the quota as a write does, and changes nothing.
# The value has the size of a usual Kubernetes object.
_WRITE_NOTHING: Fields = {
    1: encode({1: 2, 2: 0, 3: _KEY, 4: 0}),
    2: encode({2: encode({1: _KEY, 2: bytes(8192)})}),
}


class Proof(NamedTuple):
    """The member that answered. Ids are hex, and None where the answer does not say."""

    cluster_id: Optional[str] = None
    member_id: Optional[str] = None
    revision: Optional[int] = None


def read_through(caller: Caller) -> Proof:
    """A linearizable read. Raises RequestFailed."""
    return _proof(caller.call("KV/Range", _COUNT))


def write_through(caller: Caller) -> Proof:
    """Raises RequestFailed."""
    return _proof(caller.call("KV/Txn", _WRITE_NOTHING))


def prove_on_client_port(access: Json, login: Optional[Json], timeout: float) -> Proof:
    """Raises RequestFailed."""
    caller = Caller(access, login, timeout)
    try:
        return read_through(caller)
    except RequestFailed as refusal:
        if not any(words in str(refusal) for words in ("user name", "permission denied")):
            raise
    # We may not read keys. The list of alarms needs no rights, and goes through raft too.
    return _proof(caller.call("Maintenance/Alarm"))


def prove_on_peer_port(url: str, credentials: Credentials, timeout: float) -> Proof:
    """From 3.5 on, etcd answers this after a linearizable read. It says nothing of clients. Raises RequestFailed."""
    try:
        with Connection(url, credentials, timeout) as connection:
            reply = connection.request("/downgrade/enabled")
    except Failed as failure:
        raise RequestFailed(f"{url}: {failure}") from None
    if reply.status != 200 or reply.body not in ("true", "false"):
        raise RequestFailed(f"{url}: HTTP {reply.status}")
    return Proof(reply.cluster_id)


def _proof(answer: bytes) -> Proof:
    try:
        header = fields_of(answer).get(1)
        fields = fields_of(header) if isinstance(header, bytes) else {}
    except ValueError:
        fields = {}
    cluster_id, member_id, revision = (fields.get(number) for number in (1, 2, 3))
    if not (isinstance(cluster_id, int) and isinstance(member_id, int)):
        raise RequestFailed("its answer is not etcd's")
    return Proof(format(cluster_id, "x"), format(member_id, "x"), revision if isinstance(revision, int) else None)
