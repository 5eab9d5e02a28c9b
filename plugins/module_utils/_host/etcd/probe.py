"""Try one path as its consumer would, as quietly as can be: one connection, with a real request on it."""

import re
import time
from typing import Optional

from ..json_type import Json
from ..system.parallel import Job
from .connection import Connection, Credentials, Failed, Reply
from .grpc import try_grpc

# More than a packet holds, so that a path which loses large ones fails here too.
_PADDING = 4000
# The longest that a probe goes on after its timeout, to learn why it failed.
_SECOND_LOOK = 1.5
# Enough for a process that has been killed to lose its listeners too.
_DYING = 0.1


def probe(url: str, port: str, credentials: Credentials, timeout: float, grpc: bool = False) -> Json:
    """`port` is "client" or "peer". The answer has `stage`, `reason` and `detail` only if the path failed."""
    call = Job(lambda: try_grpc(url, credentials, timeout)) if grpc else None
    deadline = time.monotonic() + timeout + _SECOND_LOOK
    facts = _Attempts(url, port, credentials, timeout).outcome()
    answer = call.result(deadline) if call else None
    return dict(facts, grpc=answer) if answer else facts


class _Attempts:
    """A path that stalls is tried again with small packets, which tells a lost packet from a busy or hung server."""

    def __init__(self, url: str, port: str, credentials: Credentials, timeout: float) -> None:
        self._url, self._port, self._credentials, self._timeout = url, port, credentials, timeout
        self._deadline = time.monotonic() + timeout + _SECOND_LOOK

    def outcome(self) -> Json:
        first = Job(lambda: self._attempt(self._timeout))
        facts = first.result(time.monotonic() + self._timeout / 3)
        if facts:
            return facts
        small = self._attempt(self._left(), small_packets=True)
        facts = first.result(time.monotonic())
        if facts and not _stalled(facts):
            return facts
        # Only a second stall, while the server is known to be quick, shows that size is what matters.
        again = self._attempt(self._left()) if _works(small) else {}
        facts = first.result(self._deadline) or small
        if not _stalled(facts) or not again:
            return facts
        if not _stalled(again):
            return again
        if again["milliseconds"] < 5 * small["milliseconds"]:
            return small
        return dict(again, reason="large_packets", detail="it answers in small packets, and not in full-sized ones")

    def _left(self) -> float:
        return max(0.2, min(self._timeout, self._deadline - time.monotonic()))

    def _attempt(self, timeout: float, small_packets: bool = False, is_repeat: bool = False) -> Json:
        started = time.monotonic()
        connection = Connection(self._url, self._credentials, timeout, small_packets=small_packets)
        facts: Json = {"url": self._url, "port": self._port}
        try:
            with connection:
                facts.update(_ask_version(connection))
                facts["milliseconds"] = _since(started)
                is_peer = self._port == "peer"
                facts.update(_ask_peer(connection) if is_peer else _ask_client(connection, facts["version"]))
        except Failed as failure:
            if failure.reason == "closed" and not is_repeat:
                # A member that dies hangs up just as one that refuses a certificate. Only a refusal repeats.
                time.sleep(_DYING)
                return self._attempt(self._left(), small_packets, is_repeat=True)
            if failure.reason == "closed" and connection.facts.get("tls_version") == "TLSv1.3":
                failure = self._alert() or failure
            facts.update(stage=failure.stage, reason=failure.reason, detail=str(failure), milliseconds=_since(started))
        return dict(facts, **connection.facts)

    def _alert(self) -> Optional[Failed]:
        try:
            with Connection(self._url, self._credentials, self._left()) as connection:
                connection.await_alert(min(0.5, self._left()))
        except Failed as failure:
            return failure if failure.reason == "alert" else None
        return None


def _since(started: float) -> float:
    return round((time.monotonic() - started) * 1000, 1)


def _works(facts: Json) -> bool:
    return "stage" not in facts


def _stalled(facts: Json) -> bool:
    return facts.get("reason") == "timeout"


def gateway_prefix(version: str) -> str:
    return {"3.0": "/v3alpha", "3.1": "/v3alpha", "3.2": "/v3alpha", "3.3": "/v3beta"}.get(
        ".".join(version.split(".")[:2]), "/v3"
    )


def version_in(reply: Reply, of: str = "etcdserver") -> Optional[str]:
    found = re.search(r'"' + of + r'"\s*:\s*"(\d[\w.+-]{0,40})"', reply.body[:500])
    return found.group(1) if found and reply.status == 200 else None


def _ask_version(connection: Connection) -> Json:
    reply = connection.request("/version", padding=_PADDING)
    version = version_in(reply)
    if not version:
        reason = "is_tls" if "HTTP request to an HTTPS server" in reply.body else "not_etcd"
        raise Failed("request", reason, "GET /version gave HTTP {}".format(reply.status))
    return {"version": version, "cluster_version": version_in(reply, "etcdcluster")}


def _ask_peer(connection: Connection) -> Json:
    members = connection.request("/members")
    if members.status == 404:
        raise Failed("request", "wrong_port", "it is a client port")
    facts: Json = {"cluster_id": members.cluster_id}
    sent = time.time()
    try:
        clock = connection.request("/raft/probing").json()
    except Failed:
        return facts
    if isinstance(clock, dict) and isinstance(clock.get("Now"), str):
        facts["clock"] = {"theirs": clock["Now"][:40], "sent": sent, "received": time.time()}
    return facts


def _ask_client(connection: Connection, version: str) -> Json:
    """Which cluster answers. The path works even where the gateway does not say."""
    try:
        status = connection.request(gateway_prefix(version) + "/maintenance/status", {})
        is_peer_port = status.status == 404 and connection.request("/members").status == 200
    except Failed:
        return {}
    if is_peer_port:
        raise Failed("request", "wrong_port", "it is a peer port")
    ids = re.findall(r'"(cluster_id|member_id|leader)"\s*:\s*"(\d{1,20})"', status.body[:2000])
    return {name: format(int(number), "x") for name, number in ids}
