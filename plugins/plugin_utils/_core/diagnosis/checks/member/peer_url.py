"""The peer URL that the cluster stores, against the one that the member's files give."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Severity
from ....common.wording import listed
from ....formats.etcd_config.urls import Url
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, LISTEN, network_urls, urls_of
from ....model.cluster import Model, StoredMember
from ....model.links import MISDIRECTED, UNANSWERED
from ....model.services import Member
from ... import capabilities
from ...by_hand.etcdctl import through_a_voter
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import Remedy, Restart, SetPeerUrls
from ..config.moves import PEER_URL
from .members import addresses_behind, incoming, listens_at
from .start_rule import why_peer_url_stays

_SETTINGS = (ADVERTISE["peer"], LISTEN["peer"])


@check
def peer_urls(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        # People drop the initial- settings once a member has joined, and the default then says nothing.
        is_stated = member.config.origin(ADVERTISE["peer"]) and ADVERTISE["peer"] not in member.config.unjudged
        wanted = urls_of(member.config, ADVERTISE["peer"])
        if member.stored and is_stated and wanted and not (member.is_stray or member.is_clone):
            stored = network_urls(member.stored.peer_urls)
            if not _among(stored, wanted, member) or not _among(wanted, stored, member):
                yield _finding(member, member.stored, wanted)


def _among(urls: list[Url], others: list[Url], member: Member) -> bool:
    return all(any(_places(url, member) & _places(other, member) for other in others) for url in urls)


def _places(url: Url, member: Member) -> set[tuple[str, str, int | None]]:
    return {(url.scheme, address, url.port) for address in addresses_behind(url, member)}


def _finding(member: Member, entry: StoredMember, wanted: list[Url]) -> Finding:
    waits = urls_of(member.live_config, LISTEN["peer"]) != urls_of(member.config, LISTEN["peer"])
    choices = [capabilities.chooses(member, setting) for setting in _SETTINGS]
    return Finding(
        PEER_URL,
        _severity(member, entry, waits),
        (member.host.name,),
        f"The member list has {listed(entry.peer_urls)} for {member}, whose files say {listed(wanted)}.",
        _fix(member, entry, wanted, waits),
        (("setting", str(member.config.origin(ADVERTISE["peer"]))), ("member", entry.id)),
        risk=member.cluster.risk,
        breaks=capabilities.all_of(
            *(capabilities.dials(peer, url) for peer in member.cluster.members for url in entry.peer_urls),
            *([capabilities.unedited(member, setting) for setting in _SETTINGS]),
        ),
        needs=capabilities.all_of(*choices, capabilities.follows(member)),
    )


def _severity(member: Member, entry: StoredMember, waits: bool) -> Severity:
    if len(member.cluster.stored) == 1:
        return Severity.INFO
    stays = any(listens_at(member, "peer", url, member.host) for url in network_urls(entry.peer_urls))
    works = any(link.works for link in incoming(member) if link.url in entry.peer_urls)
    return Severity.WARNING if (stays and not member.process) or (works and (stays or not waits)) else Severity.CRITICAL


def _fix(member: Member, entry: StoredMember, wanted: list[Url], waits: bool) -> Fix:
    if why := why_peer_url_stays(member):
        return advice(why)
    urls = tuple(map(str, wanted))
    tried = [link for link in incoming(member) if link.url in urls]
    if tried and member.process and not waits:
        usable = all(link.failure not in (*UNANSWERED, *MISDIRECTED) for link in tried)
    else:
        usable = all(listens_at(member, "peer", url, member.host) for url in wanted)
    if not member.cluster.has_quorum:
        return advice("The list changes only with a quorum. Put the old URL back until there is one.")
    words = ("member", "update", entry.id, f"--peer-urls={','.join(urls)}")
    if not usable or any(url.is_local or url.is_wildcard for url in wanted):
        update = through_a_voter(member.cluster, "update the member list once they can", *words)
        return advice(f"Peers could not reach it at {listed(urls)}. Take the setting back, or mend that. {update}")
    remedies: list[Remedy] = [SetPeerUrls(member, urls)]
    if urls_of(member.live_config, ADVERTISE["peer"]) != wanted or waits:
        remedies.append(Restart(member))
    return on_request(f"Put {listed(urls)} into the member list.", *remedies)
