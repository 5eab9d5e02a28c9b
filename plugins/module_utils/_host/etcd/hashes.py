"""Ask every member for the hash of its keys at one revision.

A member applies no writes while it hashes, so they are asked one after another.
"""

import re
import time
from functools import partial
from typing import Callable, Dict, List, Optional, Sequence

from ..json_type import Json
from ..system.parallel import gather
from .client import RequestFailed
from .connection import Connection, Credentials, Failed
from .maintenance import Hash, Maintenance
from .probe import version_in

# It takes a revision and the seconds that it may wait.
Hasher = Callable[[int, float], Hash]
_NO_PEER_ROUTE = re.compile(r"3\.(?:[0-3]\.|4\.[0-3]\b)")
_BEHIND = "future revision"
_TOO_SLOW = "a hash did not come within raftmend_timeout, so no more were asked for"
_MOST_ROUNDS = 4
_PAUSE = 0.2


class Hashers:
    """Finds the way to each member. `access` and `login` are those of the member on this host."""

    def __init__(self, access: Json, login: Optional[Json], timeout: float, cluster_id: Optional[str]) -> None:
        self._access, self._login, self._timeout, self._cluster_id = access, login, timeout, cluster_id

    def of(self, entries: Sequence[Json], own_id: str) -> Dict[str, Hasher]:
        """By member ID, with this host's member first. One that does not answer is left out."""
        ordered = sorted(entries, key=lambda entry: entry["id"] != own_id)
        work = {entry["id"]: partial(self._find, entry, entry["id"] == own_id) for entry in ordered}
        return {member: hasher for member, hasher in gather(work, self._timeout).items() if hasher}

    def _find(self, entry: Json, is_own: bool) -> Optional[Hasher]:
        credentials = self._access.get("peer_credentials")
        for url in entry["peer_urls"]:
            try:
                with Connection(url, credentials, self._timeout) as connection:
                    version = version_in(connection.request("/version"))
                    if not version or connection.request("/members").cluster_id != self._cluster_id:
                        continue
            except Failed:
                continue
            if _NO_PEER_ROUTE.match(version):
                return self._client_port(entry, is_own)
            # The peer port needs no login and no gateway, and a learner answers there too.
            return partial(_hash_on_peer_port, url, credentials)
        return None

    def _client_port(self, entry: Json, is_own: bool) -> Optional[Hasher]:
        access = self._access if is_own else dict(self._access, client_urls=entry["client_urls"])
        maintenance = Maintenance(access, self._login, self._timeout)
        try:
            # A loopback URL, or a balancer's, may lead to another member.
            return maintenance.hash_at if maintenance.status().member_id == entry["id"] else None
        except RequestFailed:
            return None


def _hash_on_peer_port(url: str, credentials: Credentials, revision: int, seconds: float) -> Hash:
    try:
        with Connection(url, credentials, seconds) as connection:
            reply = connection.request("/members/hashkv", {"revision": revision}, method="GET")
    except Failed as failure:
        raise RequestFailed(str(failure)) from None
    try:
        answer = reply.json()
        span = max(0, int(answer.get("compact_revision", 0))), revision or int(answer["header"]["revision"])
        return Hash(int(answer.get("hash", 0)), span)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise RequestFailed("HTTP {}: {}".format(reply.status, reply.body[:200].strip())) from None


def hash_rounds(hashers: Dict[str, Hasher], timeout: float, deadline: float) -> List[Json]:
    """Each round has, by member ID, a `hash` with its `compacted` and `revision`, or an `error`.

    One round is all that a sound cluster costs. A compaction or a member that lags can spoil one, so any other
    outcome is tried until it repeats. A hash that outlasts `timeout` is the last: that cluster has no time to spare.
    """
    rounds: List[Json] = []
    order = list(hashers)
    while len(order) > 1 and len(rounds) < _MOST_ROUNDS and time.monotonic() < deadline:
        answers = _round({member: hashers[member] for member in order}, timeout, deadline)
        rounds.append(answers)
        if any(answer.get("error") == _TOO_SLOW for answer in answers.values()):
            break
        sides = _sides(answers)
        if sides == [sorted(order)] or (len(rounds) > 1 and sides == _sides(rounds[-2]) and _one_span(answers)):
            break
        # The first sets the revision, and the others have passed that of a member that lags.
        order.sort(key=lambda member: _BEHIND not in answers[member].get("error", ""))
        time.sleep(_PAUSE)
    return rounds


def _round(hashers: Dict[str, Hasher], timeout: float, deadline: float) -> Json:
    answers: Json = {}
    revision = 0
    for member, hasher in hashers.items():
        seconds = min(timeout, deadline - time.monotonic())
        try:
            if seconds <= 0:
                raise RequestFailed("timed out")
            value, (compacted, reached) = hasher(revision, seconds)
        except RequestFailed as error:
            if "timed out" in str(error):
                return dict(answers, **{member: {"error": _TOO_SLOW}})
            answers[member] = {"error": str(error)}
            continue
        answers[member] = {"hash": value, "compacted": compacted, "revision": reached}
        # For the very revision of a compaction, etcd gives an error or a hash from its memory. 0 is the present one.
        revision = revision or (reached if reached > compacted else 0)
    return answers


def _sides(answers: Json) -> List[List[str]]:
    """The members that gave equal hashes."""
    hashed = {member: answer for member, answer in answers.items() if "hash" in answer}
    sides = {tuple(sorted(member for member in hashed if hashed[member] == answer)) for answer in hashed.values()}
    return sorted(map(list, sides))


def _one_span(answers: Json) -> bool:
    return len({(answer.get("compacted"), answer.get("revision")) for answer in answers.values()}) == 1
