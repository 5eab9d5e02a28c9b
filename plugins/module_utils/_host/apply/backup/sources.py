"""Find the cluster as it is now, and the voters whose data may be saved. A timer outlives any plan."""

import functools
import time
from typing import Dict, List, NamedTuple, Optional, Sequence

from ...errors import StepFailed
from ...etcd.client import RequestFailed
from ...etcd.hashes import Hasher, Hashers, hash_rounds
from ...json_type import Json
from ...protocol import TakeSnapshot
from ..context import Context
from ..snapshot_sources import Hashes, Source, candidates, sources_for

# A member reads all its keys for a hash.
_HASH_SECONDS = 120


class Cluster(NamedTuple):
    id: str
    members: List[Json]
    # This host's member first. One with a `flaw` must not be saved.
    sources: List[Source]


class _NotReady(Exception):
    """An election or a start may end this."""


def find_cluster(context: Context, member: Json, patience: float) -> Cluster:
    """`member` is one of a job's. Raises StepFailed where no voter serves within that many seconds."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return _look(context, member)
        except _NotReady as reasons:
            if time.monotonic() >= deadline:
                raise StepFailed(f"No member gave a sound snapshot: {reasons}.") from None
        time.sleep(1)


def _look(context: Context, member: Json) -> Cluster:
    known = candidates(context, member["access"], None, member["voters"])
    reasons = []
    for source in known:
        try:
            status = source.maintenance.status()
            # A restore gives the cluster a new ID. Only this host's own member is believed about that.
            if source is not known[0] and status.cluster_id != member["cluster_id"]:
                reasons.append(f"{source.name} belongs to another cluster")
            elif not status.has_leader:
                reasons.append(f"{source.name} has no leader")
            else:
                own_id = status.member_id if source is known[0] else None
                return _judged(context, member["access"], status.cluster_id, source.maintenance.members(), own_id)
        except RequestFailed as error:
            reasons.append(f"{source.name} does not answer ({error})")
    raise _NotReady("; ".join(reasons))


def _judged(context: Context, access: Json, cluster_id: str, members: List[Json], own_id: Optional[str]) -> Cluster:
    voters = [entry for entry in members if not entry["is_learner"]]
    others = [entry for entry in voters if entry["id"] != own_id]
    wanted = TakeSnapshot("", access, "", cluster_id, own_id, others, required=True, may_copy=False)
    hashers = Hashers(access, context.login, context.timeout, cluster_id)
    sources = sources_for(context, wanted, functools.partial(_hashes, hashers, voters))
    if any(len(source.agreeing) > 1 and not source.flaw for source in sources):
        for source in sources:
            source.flaw = source.flaw or (None if len(source.agreeing) > 1 else "was not compared with the rest")
    return Cluster(cluster_id, members, sources if own_id else sources[1:])


def _hashes(hashers: Hashers, voters: Sequence[Json], sources: List[Source]) -> Hashes:
    """A member applies no writes while it hashes. So they take turns, and a majority that agrees spares the rest."""
    sound = [source for source in sources if source.member_id and not source.flaw]
    # Those that may give the snapshot must be among the majority that is asked first.
    sound.sort(key=lambda source: source.is_alarmed)
    if not sound:
        raise _NotReady("; ".join(f"{source.name} {source.flaw}" for source in sources))
    # A voter whose client port is closed to this host may still answer on its peer port.
    witnesses = {str(source.member_id): source for source in [*sound, *(each for each in sources if not each.status)]}
    found = hashers.of([entry for entry in voters if entry["id"] in witnesses], sources[0].member_id or "")
    order = [member_id for member_id in witnesses if member_id in found]
    majority = len(voters) // 2 + 1
    answers = _last_round({member_id: found[member_id] for member_id in order[:majority]})
    if len(order) > majority and (len(answers) < majority or not _are_equal(answers)):
        answers = _last_round({member_id: found[member_id] for member_id in order})
    hashes: Hashes = {}
    for member_id, answer in answers.items():
        status = witnesses[member_id].status or sound[0].status
        # Equal hashes need no excuse. Those that differ may do so because the releases do.
        release = None if _are_equal(answers) else status and status.version
        hashes[witnesses[member_id]] = ((release, answer["compacted"], answer["revision"]), answer["hash"])
    return hashes


def _last_round(hashers: Dict[str, Hasher]) -> Json:
    """The members that gave a hash."""
    rounds = hash_rounds(hashers, _HASH_SECONDS, time.monotonic() + 2 * len(hashers) * _HASH_SECONDS)
    return {member_id: answer for last in rounds[-1:] for member_id, answer in last.items() if "hash" in answer}


def _are_equal(answers: Json) -> bool:
    return len({(answer["compacted"], answer["revision"], answer["hash"]) for answer in answers.values()}) == 1
