"""Which members' hosts have a new address, and which one, however far somebody has got with following it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from ....common.finding_kinds import Kind
from ....formats.etcd_config.urls import Url
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, addresses_of, interface_of, is_absent, is_on_own_network, urls_of
from ....model.cluster import Cluster
from ....model.links import UNANSWERED, Failure, Link
from ....model.marks import unfinished_move
from ....model.services import Member
from .listeners import listeners_of, own_addresses, stored_urls

PEER_URL = Kind(
    "member.peer_url",
    symptom="After a change of address, port or scheme, peers still dial the old URL. /health may say 200 everywhere.",
    cause="etcd reads initial-advertise-peer-urls at its first start only. Peers dial what the member list holds.",
    fix="On request, the member list is updated, as by `etcdctl member update`.",
    errors=("failed to reach the peer URL", "first record does not look like a TLS handshake", "connection refused"),
)


@dataclass(frozen=True)
class Move:
    member: Member
    # Each old address with the one that takes its place. One for which the choice is unclear is left out.
    addresses: Mapping[str, str]
    old: frozenset[str]
    # Those of them that its own settings still have.
    gone: frozenset[str]

    @property
    def is_clear(self) -> bool:
        return self.addresses.keys() == self.old


def move_of(member: Member, options: Options) -> Move | None:
    """None too where the cluster does not know it by the address that it lacks, as after a slip in one listener."""
    gone, marked, edited = gone_addresses(member, options), _marked(member), _edited_by_hand(member)
    if not (marked or edited or _is_known_by(member, gone)):
        return None
    settled = {old: new for old, new in (edited | marked).items() if new in member.host.addresses}
    old = gone.union(marked, edited)
    # Once its settings have an address, it is too late to choose another.
    chosen = {each: settled.get(each) if each not in gone else None for each in sorted(old)}
    chosen = {each: new or _successor(member, each, settled.get(each), options) for each, new in chosen.items()}
    return Move(member, {each: new for each, new in chosen.items() if new}, old, gone)


def _marked(member: Member) -> dict[str, str]:
    """Where the old address is back, the files that have followed already must follow again."""
    mark, host = unfinished_move(member), member.host
    noted = mark.addresses.items() if mark else ()
    back = {new: old for old, new in noted if old in host.addresses and is_absent(new, host)}
    return back | {old: new for old, new in noted if is_absent(old, host)}


def gone_addresses(member: Member, options: Options) -> frozenset[str]:
    """Those that its settings have, and its host has not."""
    listeners = [] if member.host.inspected.get("binds_any_address") else listeners_of(member)
    absent = [url for _name, url in listeners if is_absent(url.host, member.host)]
    absent = absent or [url for url in _advertised(member) if _leads_nowhere(url, member, options)]
    return frozenset(str(url.address) for url in absent)


def given_addresses(member: Member, options: Options) -> list[str]:
    return [address for name in member.host.names for address in (options.new_addresses or {}).get(name, ())]


def _advertised(member: Member) -> list[Url]:
    return [url for name in ADVERTISE.values() for url in urls_of(member.config, name)]


def _leads_nowhere(url: Url, member: Member, options: Options) -> bool:
    """For one that listens everywhere. Behind NAT an address is absent too, and a firewall is the likelier fault."""
    if not is_absent(url.host, member.host) or member.launch.own_network:
        return False
    if url.address not in {own.address for own in stored_urls(member)}:
        return False
    peers = [peer for peer in member.cluster.members if peer.host is not member.host]
    if given_addresses(member, options) or any(str(url.address) in peer.host.addresses for peer in peers):
        return True
    no_nat = peers and not any(is_absent(own.host, peer.host) for peer in peers for own in _advertised(peer))
    tried = _links_to(member.cluster, str(url.address))
    # What takes the connection and says nothing is a balancer in front of the member.
    is_dead = bool(tried) and all(link.failure in UNANSWERED and link.failure is not Failure.SILENT for link in tried)
    return is_dead and bool(no_nat or is_on_own_network(url.host, member.host))


def _links_to(cluster: Cluster, address: str) -> list[Link]:
    return [link for service in cluster.services for link in service.links if link.address == address]


def _is_known_by(member: Member, gone: frozenset[str]) -> bool:
    """By one of these addresses, or by a name that has left them together with its peer port."""
    known = stored_urls(member) or urls_of(member.config, ADVERTISE["peer"])
    if any(str(url.address) in gone for url in known):
        return True
    bound = [url for _name, url in listeners_of(member) if not url.is_local]
    has_followed = any(addresses_of(url, member.host).intersection(own_addresses(member)) for url in known)
    is_named = has_followed and not any(url.address for url in known)
    return bool(gone) and is_named and all(str(url.address) in gone for url in bound)


def _edited_by_hand(member: Member) -> dict[str, str]:
    """Somebody has got as far as its settings, and the member list still has the old address."""
    if len(member.cluster.stored) < 2 or not member.config.origin(ADVERTISE["peer"]) or member.launch.own_network:
        return {}
    wanted = {str(url.address) for url in urls_of(member.config, ADVERTISE["peer"])}
    new = wanted.intersection(own_addresses(member))
    old = {str(url.address) for url in stored_urls(member) if is_absent(url.host, member.host)} - wanted
    # An address at which the running member still answers leads to it through NAT.
    old = {address for address in old if not (member.process and answers_elsewhere(member.cluster, address))}
    return {each: own for each in old for own in new if len(new) == 1 and _is_same_family(each, own)}


def answers_elsewhere(cluster: Cluster, address: str) -> bool:
    """Whether an etcd of this cluster answers at an address that none of the members' hosts has."""
    if any(address in member.host.addresses for member in cluster.members):
        return False
    # It hangs up on a peer whose certificate lacks its new address, so then only its own certificate tells.
    return any(
        link.cluster_id == cluster.id if link.cluster_id else link.served and link.failure is Failure.CLIENT_REJECTED
        for link in _links_to(cluster, address)
    )


def _is_same_family(one: str, other: str) -> bool:
    return ip_address(one).version == ip_address(other).version


def choices(member: Member, old: str) -> list[str]:
    return [address for address in own_addresses(member) if _is_same_family(old, address)]


def other_holders(member: Member, address: str) -> list[str]:
    """A container bridge has the same address on every host, so a peer that dials it reaches itself."""
    hosts = (peer.host for peer in member.cluster.members if peer.host is not member.host)
    return [host.name for host in hosts if address in host.addresses]


def _successor(member: Member, old: str, earlier: str | None, options: Options) -> str | None:
    given = [address for address in given_addresses(member, options) if _is_same_family(old, address)]
    candidates = [address for address in choices(member, old) if address in given or not given]
    if earlier in candidates:
        return earlier
    for narrower in _preferences(member, old, candidates):
        candidates = [address for address in candidates if address in narrower] or candidates
    return candidates[0] if len(candidates) == 1 and not other_holders(member, candidates[0]) else None


def _preferences(member: Member, old: str, candidates: Sequence[str]) -> Iterator[list[str]]:
    """What speaks for an address, the strongest first."""
    host, networks = member.host, {each: interface_of(each, member.host).network for each in candidates}
    yield [str(url.address) for url in urls_of(member.config, ADVERTISE["peer"])]
    # One that it uses for something else is on another network.
    used = {str(url.address) for _name, url in listeners_of(member)}
    yield [address for address in candidates if address not in used]
    for name in ("etcd_access_address", "ip", "ip6", "access_ip", "access_ip6"):
        yield [str(host.variables.get(name))]
    yield (nearby := [address for address in candidates if ip_address(old) in networks[address]])
    # keepalived and kube-vip add a VIP without a subnet, inside the host's. A cloud's own /32 is inside none.
    subnets = [network for network in networks.values() if network.num_addresses > 1]
    bare = (address for address in candidates if networks[address].num_addresses == 1)
    vips = [address for address in bare if any(ip_address(address) in subnet for subnet in subnets)]
    if host.variables.get("ansible_host") in vips:
        return
    yield [address for address in candidates if address not in vips]
    # Ansible may come in through a network for management.
    peers = ((peer.host.variables.get("ansible_host"), _advertised(peer)) for peer in member.cluster.members)
    if nearby or any(address == url.host for address, urls in peers for url in urls):
        yield [str(host.variables.get("ansible_host"))]
