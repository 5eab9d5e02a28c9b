"""Whether the cluster can spare a working service. The plan asked too, but the host asks just before the restart."""

import time
from typing import Callable, List, Optional, TypeVar

from ..errors import StepFailed
from ..etcd.connection import Connection, Credentials, Failed, Reply
from ..etcd.status import MemberStatus
from ..json_type import Json
from ..protocol import Target
from .context import Context
from .members import ClusterClient

Answer = TypeVar("Answer")
# A member that has just restarted needs a moment before it counts again.
_SETTLING_SECONDS = 10


def retry_until(question: Callable[[], Answer], seconds: Optional[float] = None) -> Answer:
    """Ask again for as long as the answer is StepFailed, and time is left."""
    deadline = time.monotonic() + (_SETTLING_SECONDS if seconds is None else seconds)
    while True:
        try:
            return question()
        except StepFailed:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def check_quorum(
    cluster: ClusterClient, own: MemberStatus, target: Target, downtime: bool, verb: str = "restarted"
) -> List[Json]:
    """The other voters that work, if they form a quorum without this member."""
    stored = own.members or target.stored_members
    own_id = own.member_id or target.member_id
    if own_id not in [member["id"] for member in stored]:
        raise StepFailed(f"etcd must not be {verb}, since it cannot be found in the cluster's member list.")
    voters = [member for member in stored if not member["is_learner"]]
    others = [member for member in voters if member["id"] != own_id]
    if not others:
        if not downtime:
            raise StepFailed("etcd is the only member, and restarts only with raftmend_allow_downtime=true.")
        return []
    health = cluster.health_of(others, target)
    up = [member for member in others if not health[member["id"]].fault]
    needed = len(voters) // 2 + 1
    if len(up) < needed:
        down = [member for member in others if member not in up]
        why = ["{} {}".format(member["name"] or member["id"], health[member["id"]].fault) for member in down]
        raise StepFailed(
            f"etcd must not be {verb}: without it {len(up)} of {len(voters)} members would be up, "
            f"and a quorum needs {needed}. " + ("; ".join(why) or "Two members have none to spare") + "."
        )
    # Members that are up may reach each other only through this one. One of them must be able to lead the rest.
    ids = {member["id"] for member in up}
    reach = (ids if peers is None else ids & peers | {key} for key in ids for peers in [health[key].peers])
    if all(len(group) < needed for group in reach):
        names = " and ".join(member["name"] for member in up)
        raise StepFailed(f"etcd must not be {verb}: {names} are up, but too few reach each other to form a quorum.")
    return up


def api_serves(url: Optional[str], timeout: float, credentials: Credentials = None) -> bool:
    """Without a login, a refusal has to do. kube-apiserver listens only once it has reached etcd."""
    return api_readiness(url, timeout, credentials) is not False


def api_readiness(url: Optional[str], timeout: float, credentials: Credentials) -> Optional[bool]:
    """None where it refuses to say. `credentials` are used only if it refuses an anonymous request."""
    reply = _ask_health(url, None, timeout) if url else None
    if url and reply and reply.status in (401, 403) and credentials:
        reply = _ask_health(url, credentials, timeout) or reply
    if reply is None or reply.status == 200:
        return reply is not None and reply.body.strip() == "ok"
    answer = reply.json()
    return None if reply.status in (401, 403) and isinstance(answer, dict) and answer.get("kind") == "Status" else False


def _ask_health(url: str, credentials: Credentials, timeout: float) -> Optional[Reply]:
    try:
        with Connection(url, credentials, timeout) as connection:
            reply = connection.request("/readyz")
            # Before 1.16 there is only /healthz.
            return connection.request("/healthz") if reply.status in (401, 403, 404) else reply
    except Failed:
        return None


def check_other_apiserver(context: Context, target: Target) -> None:
    why = "no other one answers from here"
    for url in target.other_api_urls:
        is_ready = api_readiness(url, context.timeout, target.api_credentials)
        if is_ready:
            return
        if is_ready is None:
            why = f"{url} tells neither a stranger nor the holder of --kubelet-client-certificate whether it is ready"
    raise StepFailed(
        f"kube-apiserver must not restart now, since {why}. raftmend_allow_downtime=true consents to the outage."
    )
