"""What the checks of a member's addresses share."""

from __future__ import annotations

from ipaddress import ip_address

from ....common.finding_kinds import Kind, Severity
from ....formats.etcd_config.catalog import UNREADABLE
from ....formats.etcd_config.rules.listeners import LISTENERS
from ....formats.etcd_config.urls import Url
from ....model.addresses import ADVERTISE, Port, addresses_of, apiserver_urls, network_urls, owner, urls_of
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, Fix
from .settings import misset, stated


def readable(members: list[Member]) -> list[Member]:
    """With a file missing the settings are mere defaults."""
    return [member for member in members if not any(problem.kind is UNREADABLE for problem in member.config.problems)]


def listeners_of(member: Member) -> list[tuple[str, Url]]:
    return [(name, url) for name in LISTENERS for url in urls_of(member.config, name)]


def cannot_bind(kind: Kind, member: Member, names: list[str], summary: str, fix: Fix) -> Finding:
    return Finding(
        kind,
        Severity.CRITICAL,
        (member.host.name,),
        summary,
        fix,
        tuple(stated(member, name) for name in dict.fromkeys(names)),
        risk="etcd still runs, and will not survive a restart" if member.is_up else None,
        breaks=capabilities.all_of(capabilities.starts(member), *misset(member, names)),
        needs=capabilities.all_of(*(capabilities.chooses(member, name) for name in names)),
    )


def own_addresses(member: Member) -> list[str]:
    addresses = map(ip_address, member.host.addresses)
    return [str(address) for address in addresses if not address.is_loopback and not address.is_link_local]


def main_address(member: Member) -> str | None:
    """The address that the cluster knows it by, else the inventory's, else the only one."""
    own, host = own_addresses(member), member.host
    urls = [url for name in ADVERTISE.values() for url in urls_of(member.config, name)] + stored_urls(member)
    known = [address for url in urls for address in sorted(addresses_of(url, host))]
    known += [str(host.variables.get(name)) for name in ("ip", "access_ip", "ansible_host")]
    return next((address for address in known if address in own), own[0] if len(own) == 1 else None)


def stored_urls(member: Member) -> list[Url]:
    return network_urls(member.stored.peer_urls if member.stored else ())


def rewritten(member: Member, name: str, changes: dict[Url, list[Url]]) -> str:
    """The setting with some URLs replaced. Others, such as unix sockets, stay as they are written."""
    items = (
        [str(url) for url in changes[parsed[0]]]
        if (parsed := network_urls([item])) and parsed[0] in changes
        else [item]
        for item in member.config.items(name)
    )
    return ",".join(dict.fromkeys(text for texts in items for text in texts))


def dialled_urls(member: Member, port: Port) -> list[Url]:
    """Where the rest of the cluster looks for it."""
    if port == "peer":
        return stored_urls(member)
    cluster = member.cluster
    return [
        url
        for apiserver in cluster.apiservers
        for url in apiserver_urls(apiserver.config)
        if owner(url, apiserver.host, cluster.members, port) is member
    ]
