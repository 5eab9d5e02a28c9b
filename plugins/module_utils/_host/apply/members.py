"""Ask a cluster from one of its hosts, and make the requests that change it."""

import functools
import re
import time
from contextlib import suppress
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Set
from urllib.parse import urlsplit

from ..errors import StepFailed
from ..etcd.client import EtcdClient, RequestFailed
from ..etcd.health import Proof, prove_on_client_port, prove_on_peer_port
from ..etcd.probe import probe
from ..etcd.status import MemberStatus
from ..json_type import Json
from ..protocol import PeerUrlChange, Target
from ..system.parallel import Job, gather
from .context import Context


class PeerHealth(NamedTuple):
    # Why a gate cannot count on the member; None for one that has proven that it works.
    fault: Optional[str]
    peers: Optional[Set[str]] = None


def reachable_client_urls(member: Json) -> List[str]:
    """The member's client URLs without the loopback ones, which would lead to our own member."""
    return [url for url in member["client_urls"] if not re.search(r"//(127\.|localhost|\[::1?\]|0\.0)", url)]


class ClusterClient:
    """As seen from the member whose `access` this is."""

    def __init__(self, context: Context, access: Mapping[str, Any]) -> None:
        self._context = context
        self._access = dict(access)

    def etcd_client(self, member: Optional[Json] = None) -> EtcdClient:
        access = self.access_through(member) if member else self._access
        return EtcdClient(access, self._context.login, self._context.timeout)

    def access_through(self, member: Json) -> Json:
        """To another member, with this host's credentials."""
        return self._access_to(reachable_client_urls(member), member["peer_urls"])

    def _access_to(self, client_urls: List[str], peer_urls: Sequence[str] = ()) -> Json:
        return dict(self._access, client_urls=client_urls, http_urls=[], metrics_urls=[], peer_urls=peer_urls)

    def own(self) -> MemberStatus:
        refusals: List[str] = []
        job = Job(lambda: self._own_proof(refusals))
        state = self.etcd_client().state(quietly=True)
        proof = job.result(time.monotonic() + 2 * self._context.timeout)
        # Where the gateway is off, this refusal is all that tells a learner.
        return MemberStatus(state, proof, is_learner=any("not supported for learner" in each for each in refusals))

    def _own_proof(self, refusals: List[str]) -> Optional[Proof]:
        try:
            return prove_on_client_port(self._access, self._context.login, self._context.timeout)
        except RequestFailed as refusal:
            refusals.append(str(refusal))
        with suppress(RequestFailed):
            return self._prove_on_peer_port(self._access.get("peer_urls", []))
        return None

    def own_when_up(self, seconds: float) -> MemberStatus:
        deadline = time.monotonic() + seconds
        while True:
            status = self.own()
            if status.is_proven or time.monotonic() > deadline:
                return status
            time.sleep(0.3)

    def health_of(self, others: Sequence[Json], target: Target) -> Dict[str, PeerHealth]:
        """By member id."""
        jobs = {other["id"]: functools.partial(self._health, other, target) for other in others}
        answers = gather(jobs, 5 * self._context.timeout + 2)
        return {key: answer or PeerHealth("does not answer") for key, answer in answers.items()}

    def _health(self, other: Json, target: Target) -> PeerHealth:
        # Open streams outlive an expired certificate or a new firewall rule, but a restarted member must dial anew.
        credentials, timeout = self._access.get("peer_credentials"), self._context.timeout
        tries = [probe(url, "peer", credentials, timeout) for url in other["peer_urls"]]
        reached = next((facts for facts in tries if "stage" not in facts), None)
        if reached is None:
            why = tries[0]["detail"] if tries else "it has none"
            return PeerHealth(f"does not answer on its peer port ({why})")
        try:
            proof = self._prove(other, other["id"] in target.without_client_port)
        except RequestFailed as refusal:
            return PeerHealth(f"has not shown that it works ({refusal})")
        if target.cluster_id and {reached.get("cluster_id"), proof.cluster_id} - {target.cluster_id, None}:
            return PeerHealth("belongs to another cluster")
        status = MemberStatus(self.etcd_client(other).state(quietly=True) if proof.member_id else {"errors": {}})
        return PeerHealth(None, status.peers if status.member_id in (other["id"], None) else None)

    def _prove(self, other: Json, lacks_client_port: bool) -> Proof:
        """Its client port must give the proof, unless the member is known to have none that serves this host."""
        failures = []
        urls = _own_client_urls(other)
        for url in urls:
            try:
                proof = prove_on_client_port(self._access_to([url]), self._context.login, self._context.timeout)
            except RequestFailed as refusal:
                failures.append(str(refusal))
                continue
            if proof.member_id == other["id"]:
                return proof
            failures.append(f"member {proof.member_id} answers at {url}")
        if lacks_client_port or not urls:
            return self._prove_on_peer_port(other["peer_urls"])
        raise RequestFailed(failures[0])

    def _prove_on_peer_port(self, urls: Sequence[str]) -> Proof:
        failure = RequestFailed("it has no peer URL")
        for url in urls:
            try:
                return prove_on_peer_port(url, self._access.get("peer_credentials"), self._context.timeout)
            except RequestFailed as refusal:
                failure = refusal
        raise failure

    def hand_over(self, successor: Json, leader: Optional[Json] = None) -> bool:
        """Move leadership to `successor`. Otherwise the cluster takes no writes until an election times out.

        `leader` is by default our own member.
        """
        etcd_client = self.etcd_client(leader)
        try:
            etcd_client.call(
                "/maintenance/transfer-leadership", {"targetID": str(int(successor["id"], 16))}, timeout=10
            )
        except RequestFailed:
            return etcd_client.etcdctl(["move-leader", successor["id"]], timeout=10).ok
        return True

    def set_peer_urls(self, member_id: str, urls: Sequence[str], through: Sequence[Json] = ()) -> None:
        """Through our own member, or failing that one of the others."""
        why = ""
        for member in [None, *through]:
            etcd_client = self.etcd_client(member)
            try:
                etcd_client.call(
                    "/cluster/member/update", {"ID": str(int(member_id, 16)), "peerURLs": urls}, timeout=10
                )
                return
            except RequestFailed as error:
                why = why or str(error)
            if etcd_client.etcdctl(["member", "update", member_id, "--peer-urls=" + ",".join(urls)], timeout=10).ok:
                return
        raise StepFailed(f"The peer URL of member {member_id} could not be changed: {why}")


def _own_client_urls(member: Json) -> List[str]:
    """A member may advertise a balancer, so its client port is also tried at the address of its peer port."""
    advertised = reachable_client_urls(member)
    peer_hosts = [urlsplit(url).netloc.rpartition(":")[0] for url in member["peer_urls"]]
    direct = [f"{urlsplit(url).scheme}://{host}:{url.rpartition(':')[2]}" for url in advertised for host in peer_hosts]
    return list(dict.fromkeys([*advertised, *direct]))


def change_peer_urls(context: Context, cluster: ClusterClient, wanted: PeerUrlChange) -> Optional[Json]:
    """Returns the journal's entry, or None where the list already says so."""
    member_id = wanted.member_id
    stored = {member["id"]: member for member in cluster.own_when_up(15).members}
    if member_id not in stored:
        raise StepFailed(f"The member list has no member {member_id}.")
    now = sorted(stored[member_id]["peer_urls"])
    if now == sorted(wanted.after):
        return None
    if now != sorted(wanted.before):
        raise StepFailed(f"The peer URL of member {member_id} has changed since it was read.")
    if stored[member_id]["is_learner"] and not wanted.keeps_learner:
        raise StepFailed(
            f"The peer URL of member {member_id} stays as it is: it is a learner, and would become a voter."
        )
    record = context.journal()
    entry = record.add(dict(wanted._asdict(), kind="peer_urls"))
    record.save()
    context.changed = True
    cluster.set_peer_urls(member_id, wanted.after)
    return entry
