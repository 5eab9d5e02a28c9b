"""Ask again, just before a snapshot, which members are sound voters."""

import functools
import re
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..etcd.client import RequestFailed
from ..etcd.maintenance import Hash, Maintenance, Status
from ..json_type import Json
from ..protocol import TakeSnapshot
from ..system.parallel import gather
from .context import Context

# A member reads all its keys for a hash.
_HASH_SECONDS = 60
_NOBODY = "0"


class Source:
    """A member that may give the snapshot."""

    def __init__(self, context: Context, name: str, member_id: Optional[str], access: Json) -> None:
        self.name, self.member_id = name, member_id
        self.maintenance = Maintenance(access, context.login, context.timeout)
        self.status: Optional[Status] = None
        # Why it must not, as the rest of a sentence that begins with its name.
        self.flaw: Optional[str] = "does not answer"
        # The IDs of the members whose hash was found equal to its own, itself included.
        self.agreeing: List[str] = []
        # A CORRUPT alarm names it. It gives no snapshot, but its hash counts: a corrupt leader blames a sound member.
        self.is_alarmed = False


# Each hash comes with what another must share to be compared with it. Releases differ in what they hash.
Hashes = Dict[Source, Tuple[object, int]]


class _Answers(NamedTuple):
    status: Optional[Status]
    flaw: Optional[str]
    corrupt: Sequence[str] = ()


def candidates(context: Context, access: Json, own_id: Optional[str], voters: Sequence[Json]) -> List[Source]:
    """This host's member, and then the other voters. None has been asked yet."""
    sources = [Source(context, "the member here", own_id, access)]
    for voter in voters:
        # A loopback URL would be answered by our own member.
        urls = [url for url in voter["client_urls"] if not re.search(r"//(127\.|localhost|\[::1?\]|0\.0)", url)]
        name = "member {}".format(voter["name"] or voter["id"])
        sources.append(Source(context, name, voter["id"], dict(access, client_urls=urls)))
    return sources


def sources_for(
    context: Context, instruction: TakeSnapshot, hashes_of: Optional[Callable[[List[Source]], Hashes]] = None
) -> List[Source]:
    """This host's member, and then the other voters, each judged. `hashes_of` is another way to ask for hashes."""
    sources = candidates(context, dict(instruction.access), instruction.member_id, instruction.voters)
    jobs = {source: functools.partial(_ask, source, instruction) for source in sources}
    corrupt: Set[str] = set()
    for source, answers in gather(jobs, 10 * context.timeout).items():
        if answers:
            source.status, source.flaw = answers.status, answers.flaw
            corrupt.update(answers.corrupt)
    for source in sources:
        source.is_alarmed = bool({source.member_id, source.status and source.status.member_id} & corrupt)
    voters = [source for source in sources if not source.flaw]
    hashes = hashes_of(sources) if hashes_of else _hashes(voters) if len(voters) > 1 else {}
    _compare(voters, hashes, somebody_is_corrupt=_NOBODY in corrupt)
    for source in sources:
        source.flaw = "carries the CORRUPT alarm" if source.is_alarmed else source.flaw
    return sources


def _ask(source: Source, instruction: TakeSnapshot) -> _Answers:
    status = None
    try:
        status = source.maintenance.status()
        if instruction.cluster_id not in (status.cluster_id, None):
            return _Answers(status, "belongs to another cluster")
        if source.member_id not in (status.member_id, None):
            return _Answers(status, f"answers as member {status.member_id}")
        if not instruction.required:
            return _Answers(status, None)
        if status.is_learner or not status.has_leader:
            return _Answers(status, "is a learner" if status.is_learner else "has no leader")
        # One that was removed, or is cut off, may still name a leader, but gets nothing through raft.
        return _Answers(status, None, source.maintenance.corrupt_members())
    except RequestFailed as error:
        return _Answers(status, f"does not answer ({error})")


def _compare(sources: Sequence[Source], hashes: Hashes, somebody_is_corrupt: bool) -> None:
    """A snapshot's own hash covers only the transfer, so it is as good from a member whose data is wrong."""
    for source in sources:
        own = hashes.get(source)
        values = {other: value for other, (basis, value) in hashes.items() if own and basis == own[0]}
        source.agreeing = [str(other.member_id) for other in hashes if hashes[other] == own]
        right = _majority(list(values.values()))
        if right is None:
            # Only where the hashes alone do not decide does the alarm.
            right = _majority([value for other, value in values.items() if not other.is_alarmed])
        if own and own[1] != right:
            source.flaw = "holds other data than the rest, by `etcdctl endpoint hashkv`"
        elif somebody_is_corrupt and len(source.agreeing) < 2:
            source.flaw = "may be the one that raised the CORRUPT alarm"


def _majority(values: List[int]) -> Optional[int]:
    return next((value for value in values if 2 * values.count(value) > len(values)), None)


def _hashes(sources: Sequence[Source]) -> Hashes:
    versions = {source: source.status.version for source in sources if source.status}
    lowest = min(source.status.revision for source in sources if source.status)
    best: Dict[Source, Hash] = {}
    # A compaction may come between two answers, and may take the very revision that was asked for.
    for revision in (lowest, lowest, 0):
        jobs = {source: functools.partial(_hash_of, source, revision) for source in sources}
        answers = {source: answer for source, answer in gather(jobs, _HASH_SECONDS).items() if answer}
        best = max(best, answers, key=_most_of_one_span)
        if _most_of_one_span(best) == len(sources):
            break
    return {source: ((versions[source], answer.span), answer.value) for source, answer in best.items()}


def _most_of_one_span(hashes: Dict[Source, Hash]) -> int:
    spans = [answer.span for answer in hashes.values()]
    return max(map(spans.count, spans), default=0)


def _hash_of(source: Source, revision: int) -> Optional[Hash]:
    try:
        return source.maintenance.hash_at(revision, _HASH_SECONDS)
    except RequestFailed:
        return None
