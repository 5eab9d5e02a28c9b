"""Carry raft's messages between members that do not know where the other one is.

A member sends to a peer through a stream that the peer opens, and takes any peer's message by POST. So whoever holds a
peer certificate can open that stream in the peer's name, and post what comes out. To raft this is only another network.
It changes nothing on any host, and ends with the process.
"""

import contextlib
import http.client
import itertools
import threading
from typing import Any, Dict, Mapping, Optional, Sequence, Set, Tuple

from ..json_type import Json
from ..protocol import MovingMember, readdressed
from .answers import stored_members
from .connection import Connection, Failed
from .probe import version_in
from .protobuf import fields_of

_LENGTH_BYTES = 8
# etcd's own limit.
_LARGEST_MESSAGE = 512 << 20
_TO = 2
# A member writes to an idle stream every 1.7 s, and gives a stream up after this long.
_SILENT_SECONDS = 5
_PAUSE_SECONDS = 0.5


class _PeerConnection(Connection):
    def ask(self, request: str, headers: Mapping[str, str], body: bytes = b"") -> http.client.HTTPResponse:
        """The body of the response is left to read."""
        lines = [f"{request} HTTP/1.1", f"Host: {self._authority}", f"Content-Length: {len(body)}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        self.extend(max(self._timeout, _SILENT_SECONDS))
        self.send("\r\n".join([*lines, "", ""]).encode("ascii") + body)
        response = http.client.HTTPResponse(self)  # type: ignore[arg-type]
        response.begin()
        return response


class Relay:
    """It works for as long as its `with` block lasts. `access` is that of this host's member."""

    def __init__(self, members: Sequence[MovingMember], cluster_id: str, access: Mapping[str, Any], timeout: float):
        self._members = [member for member in members if member.url]
        self._cluster_id, self._access, self._timeout = cluster_id, access, timeout
        self._ended = threading.Event()
        # By a member's name, why it could not be reached at the last try.
        self.faults: Dict[str, str] = {}
        # The IDs under which a member has accepted a stream. A POST shows nothing of the kind.
        self._identified: Set[str] = set()

    def __enter__(self) -> "Relay":
        for pair in itertools.permutations(self._members, 2):
            threading.Thread(target=self._serve, args=pair, daemon=True).start()
        return self

    def __exit__(self, *_unused: object) -> None:
        self._ended.set()

    def _connect(self, member: MovingMember) -> _PeerConnection:
        credentials, ca = self._access.get("peer_credentials"), self._access.get("peer_ca")
        return _PeerConnection(member.url, credentials, self._timeout, ca)

    def _serve(self, sender: MovingMember, receiver: MovingMember) -> None:
        while not self._ended.is_set():
            with contextlib.suppress(Failed, OSError, ValueError, http.client.HTTPException):
                (version, senders_list), (_unused, receivers_list) = self._look_at(sender), self._look_at(receiver)
                # If either can dial the other, messages pass both ways, and our stream would push theirs aside.
                if _is_outdated(senders_list, receiver) and _is_outdated(receivers_list, sender):
                    self._carry(sender, receiver, version)
            self._ended.wait(_PAUSE_SECONDS)

    def _look_at(self, member: MovingMember) -> Tuple[str, Sequence[Json]]:
        """Its release and its member list, once it has shown that it is of this cluster."""
        try:
            with self._connect(member) as connection:
                version, listed = version_in(connection.request("/version")), connection.request("/members")
            if not version or listed.cluster_id != self._cluster_id:
                raise Failed("request", "stranger", "what answers there is not of this cluster")
        except Failed as failure:
            self.faults[member.name] = f"{member.url}: {failure}"
            raise
        self.faults.pop(member.name, None)
        return version, stored_members({"peer": {"members": listed.json()}})

    def _headers(self, sender: MovingMember, version: str) -> Dict[str, str]:
        return {
            "X-Server-From": sender.id,
            "X-Server-Version": version,
            "X-Min-Cluster-Version": "3.0.0",
            "X-Etcd-Cluster-ID": self._cluster_id,
        }

    def _carry(self, sender: MovingMember, receiver: MovingMember, version: str) -> None:
        source, destination = self._connect(sender), self._connect(receiver)
        with source, destination:
            headers = dict(self._headers(receiver, version), **{"X-Raft-To": sender.id})
            stream = source.ask(f"GET /raft/stream/message/{receiver.id}", headers)
            if stream.status != http.client.OK:
                return
            self._identified.add(sender.id)
            while not self._ended.is_set():
                source.extend(_SILENT_SECONDS)
                message = _next_message(stream)
                if message and receiver.id in self._identified:
                    destination.ask("POST /raft", self._headers(sender, version), message).read()
                else:
                    # A peer port closes a connection that is idle.
                    destination.ask("GET /version", {}).read()


def _is_outdated(entries: Sequence[Json], member: MovingMember) -> bool:
    urls = [url for entry in entries if entry["id"] == member.id for url in entry["peer_urls"]]
    return any(readdressed(url, member.addresses) != url for url in urls)


def _next_message(stream: http.client.HTTPResponse) -> Optional[bytes]:
    """None for one that only keeps the stream alive."""
    length = int.from_bytes(stream.read(_LENGTH_BYTES), "big")
    message = stream.read(length) if length <= _LARGEST_MESSAGE else b""
    if not message or len(message) != length:
        raise ValueError("the stream has ended")
    return message if fields_of(message).get(_TO) else None
