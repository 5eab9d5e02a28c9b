"""Put the members' new addresses into the member list. Raft commits each change, so no write and no ID is lost."""

import re
from typing import Dict, List, Sequence, Tuple

from ..errors import StepFailed
from ..etcd.raft_relay import Relay
from ..etcd.status import MemberStatus
from ..json_type import Json
from ..protocol import FollowAddresses, MovingMember, PeerUrlChange, readdressed
from . import gates
from .context import Context
from .members import ClusterClient, change_peer_urls


class _Refused(Exception):
    """Asking again would not help."""


def follow(context: Context, instruction: FollowAddresses) -> None:
    through = instruction.through
    local = ClusterClient(context, through.after.access)
    others = ({"client_urls": each.client_urls, "peer_urls": [each.url]} for each in instruction.members)
    askable = [local, *(ClusterClient(context, local.access_through(each)) for each in others if each["client_urls"])]

    def find_proven() -> Tuple[ClusterClient, MemberStatus]:
        """Our own member may need a snapshot. That takes no stream, so it comes only once its URL is right."""
        for cluster in askable:
            status = cluster.own()
            if status.is_proven and status.members:
                askable.insert(0, askable.pop(askable.index(cluster)))
                return cluster, status
        raise StepFailed(f"No member that this host asked has shown a quorum within {context.restart_timeout:g} s.")

    def change_next() -> bool:
        """Returns whether there was anything left to change."""
        cluster, own = find_proven()
        if own.cluster_id != through.cluster_id:
            raise _Refused(f"etcd answers for cluster {own.cluster_id}, and not for {through.cluster_id}.")
        for entry, urls in next_changes(own.members, instruction)[:1]:
            reasons = instruction.findings, instruction.critical
            change = PeerUrlChange(entry["id"], entry["peer_urls"], urls, instruction.keeps_learner, *reasons)
            change_peer_urls(context, cluster, change)
            context.notes.append("the member list has {} for {}".format(",".join(urls), entry["name"] or entry["id"]))
            return True
        return False

    with Relay(instruction.members, through.cluster_id or "", through.after.access, context.timeout) as relay:
        try:
            # Each entry changes at most twice.
            for _unused in range(2 * len(instruction.members)):
                if not gates.retry_until(change_next, context.restart_timeout):
                    return
        except _Refused as refusal:
            raise StepFailed(str(refusal)) from None
        except StepFailed as failure:
            silent = [f"{name} does not answer at {fault}." for name, fault in sorted(dict(relay.faults).items())]
            raise StepFailed(" ".join([str(failure), *silent, "Mend that, and run the same command again."])) from None


def next_changes(entries: Sequence[Json], instruction: FollowAddresses) -> List[Tuple[Json, List[str]]]:
    """The entries that can change now, each with its new URLs. etcd takes no URL that another entry has."""
    wanted = _wanted(entries, instruction.members)
    waiting = [entry for entry in entries if entry["id"] in wanted]
    voters = [entry for entry in waiting if instruction.keeps_learner or not entry["is_learner"]]
    if waiting and not voters:
        raise _Refused(f"{waiting[0]['name']} keeps its old peer URL: it is a learner, and would become a voter.")
    free = []
    for entry in voters:
        urls = wanted[entry["id"]]
        holders = [other for other in entries if other is not entry and set(other["peer_urls"]) & set(urls)]
        staying = [other for other in holders if other not in voters]
        if staying:
            raise _Refused(
                "The member list has {} for {} ({}), so {} cannot get it. Move or remove that member first.".format(
                    ",".join(urls), staying[0]["name"], staying[0]["id"], entry["name"]
                )
            )
        free += [] if holders else [(entry, urls)]
    # Each waits for another's URL. etcd compares them as text, so one goes ahead with a zero before its port.
    return free or [(entry, [re.sub(r":(\d+)$", r":0\1", url) for url in wanted[entry["id"]]]) for entry in voters]


def _wanted(entries: Sequence[Json], members: Sequence[MovingMember]) -> Dict[str, List[str]]:
    """By ID, for those whose URLs are to change."""
    moves = {member.id: member.addresses for member in members if member.addresses}
    wanted = {}
    for entry in (entry for entry in entries if entry["id"] in moves):
        urls = [re.sub(r":0(\d+)$", r":\1", readdressed(url, moves[entry["id"]])) for url in entry["peer_urls"]]
        if urls != entry["peer_urls"]:
            wanted[entry["id"]] = sorted(set(urls))
    return wanted
