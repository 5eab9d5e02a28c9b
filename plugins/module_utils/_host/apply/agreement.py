"""The end of a join or a restore: a new member must hold what the others hold. Only then may a CORRUPT alarm go."""

import time
from typing import List

from ..errors import StepFailed
from ..etcd.client import RequestFailed
from ..etcd.hashes import Hashers, hash_rounds
from ..etcd.maintenance import Maintenance
from ..json_type import Json
from ..protocol import CompareHashes
from .context import Context
from .members import ClusterClient


def compare(context: Context, instruction: CompareHashes) -> None:
    access = dict(instruction.access)
    if check_hashes(context, access):
        _lift_alarm(context, Maintenance(access, context.login, context.timeout))


def check_hashes(context: Context, access: Json, must_be_equal: bool = False) -> bool:
    """Whether all members are known to agree. Without `must_be_equal` it is enough that ours is with the majority."""
    seconds = context.restart_timeout
    own = ClusterClient(context, access).own_when_up(seconds)
    if not own.member_id or not own.is_proven:
        raise StepFailed("etcd has joined, and does not serve now.")
    hashers = Hashers(access, context.login, context.timeout, own.cluster_id).of(own.members, own.member_id)
    answers = (hash_rounds(hashers, seconds, time.monotonic() + 2 * seconds) or [{}])[-1]
    comparable = _of_one_span(answers, own.member_id)
    agreeing = [member for member in comparable if answers[member] == answers[own.member_id]]
    if len(agreeing) < len(comparable) and (must_be_equal or 2 * len(agreeing) <= len(comparable)):
        raise StepFailed("etcd has joined, and its data differs from that of its peers. Run diagnose.")
    if len(agreeing) < len(own.members):
        context.notes.append(f"only {len(agreeing)} of {len(own.members)} members are known to have the same hash")
        return False
    context.notes.append(f"all {len(agreeing)} members have one hash at revision {answers[own.member_id]['revision']}")
    return True


def _lift_alarm(context: Context, maintenance: Maintenance) -> None:
    try:
        for member_id in maintenance.corrupt_members():
            context.changed = True
            maintenance.disarm_corrupt(member_id)
            context.notes.append("the CORRUPT alarm is lifted")
    except RequestFailed as error:
        raise StepFailed(f"etcd has joined. A CORRUPT alarm, if one is raised, could not be lifted: {error}") from None


def _of_one_span(answers: Json, own_id: str) -> List[str]:
    spans = {member: (each["compacted"], each["revision"]) for member, each in answers.items() if "hash" in each}
    return [member for member, span in spans.items() if span == spans.get(own_id)]
