"""What the checks of members share: who is heard, what a log last said, and when a start is safe."""

from __future__ import annotations

from collections.abc import Hashable

from ....common.finding_kinds import Kind, Severity
from ....common.steps import numbered
from ....discovery.installers.known import INSTALLERS
from ....formats.etcd_config.types import Config
from ....formats.etcd_config.urls import Url
from ....formats.logs.explain import telling_text
from ....formats.logs.lines import parse_line
from ....model.addresses import ADVERTISE, LISTEN, Port, accepts, addresses_of, network_urls, urls_of
from ....model.cluster import Cluster, Model, StoredMember
from ....model.host import Host
from ....model.links import Link
from ....model.services import Member, Service, State
from ... import capabilities
from ...by_hand import joining
from ...by_hand import service as by_hand
from ...findings import Fix, advice, automatic, on_request
from ...remedies import Start
from .fatal_lines import fatal_lines
from .start_rule import why_not_start

# Enough to get past the stack trace of a panic.
_LAST_LINES = 120
_DEFAULT_QUOTA = 2 << 30
UNREACHED = ("failed to reach the peer URL", "prober detected unhealthy status")
MISMATCH = ("cluster ID mismatch",)
_UNMATCHED = "unmatched member while checking PeerURLs"
ABSENT = Kind(
    "member.absent",
    symptom="The cluster tolerates fewer failures than its size should.",
    cause="The member list has an entry that no peer can reach, and that was found on no host.",
    fix="Bring its host back. If it is gone for good, remove it with `remove_member`.",
    errors=UNREACHED,
)
WRONG_CLUSTER = Kind(
    "member.cluster_id_mismatch",
    symptom="A member runs, and its peers refuse to talk to it. It may serve other data than they do.",
    cause="It started empty with initial-cluster-state=new, or on a data directory left over from another cluster.",
    fix="On request, its data is moved aside, and it is rebuilt as a new member.",
    errors=MISMATCH,
)


def incoming(member: Member) -> list[Link]:
    return [link for service in member.cluster.services for link in service.links if link.target is member]


def addresses_behind(url: Url, member: Member) -> set[str]:
    """The addresses that one of its URLs resolved to, on its own host and on its peers."""
    dialled = {link.address for link in incoming(member) if link.url == str(url) and link.address}
    return addresses_of(url, member.host) | dialled


def entry_at_its_url(member: Member) -> StoredMember | None:
    """The member list's entry at its peer URL. The ID differs if it was added anew and has kept its old data."""
    own = set(map(str, urls_of(member.config, ADVERTISE["peer"])))
    taken = [other.stored for other in member.cluster.members if other is not member]
    free = (entry for entry in member.cluster.stored if entry not in taken)
    return next((entry for entry in free if own.intersection(entry.peer_urls)), None)


def leader_hears(member: Member) -> bool:
    """Whether raft's own stream between it and the leader is alive."""
    leader = member.cluster.leader
    metrics = leader.status.metrics.items() if leader and member.stored else ()
    return any(value > 0 and f'Remote="{member.stored and member.stored.id}"' in name for name, value in metrics)


def listens_at(member: Member, port: Port, url: Url, seen_from: Host) -> bool:
    """Whether its files give it a listener for this URL, which leads to its host."""
    host = member.host
    arrives = url.is_local or addresses_of(url, seen_from) & {*host.addresses, host.hostname, host.name}
    return bool(arrives) and any(accepts(own, url, seen_from) for own in urls_of(member.config, LISTEN[port]))


def is_learner(member: Member) -> bool:
    entry = member.stored or awaited_entry(member)
    return bool(entry and entry.is_learner)


def raft_index(member: Member | None) -> int:
    """The last entry that a running member knows to be committed. 0 where it does not say."""
    return int(member.answers.get("status", {}).get("raftIndex", 0)) if member else 0


def outage(member: Member) -> Severity:
    """The severity of its outage. A learner has no vote, so the quorum does not miss it."""
    return Severity.WARNING if is_learner(member) else Severity.CRITICAL


def lost_with_entry(cluster: Cluster, entry: StoredMember) -> frozenset[Hashable]:
    """What breaks where nobody is behind an entry of the member list."""
    quorum = None if cluster.has_quorum or entry.is_learner else capabilities.quorum(cluster)
    return capabilities.all_of(*map(capabilities.present, (*entry.peer_urls, *entry.client_urls)), quorum)


def quota_of(config: Config) -> int:
    """In bytes. Negative for none."""
    setting = config.value("quota-backend-bytes")
    return setting if isinstance(setting, int) and setting else _DEFAULT_QUOTA


def last_said(service: Service, *fragments: str) -> str | None:
    """The message and the error of the newest of its last lines that holds one of these."""
    lines = reversed(service.log[-_LAST_LINES:])
    return next((telling_text(parse_line(line)) for line in lines if any(part in line for part in fragments)), None)


def whereabouts(service: Service) -> tuple[tuple[str, str], ...]:
    where = ("unit", service.unit) if service.unit else ("manifest", service.manifest or "none")
    said = fatal_lines(service) if service.state is State.CRASHED else []
    return (where, *(("log", line) for line in said))


def start(service: Service) -> Fix:
    if why := why_not_start(service, service):
        return advice(why)
    if service.parked:
        return advice(str(by_hand.start(service, "move its manifest back")))
    consent = on_request if service.state is State.STOPPED else automatic
    return consent(f"Start {service.program}.", Start(service))


def awaited_entry(member: Member) -> StoredMember | None:
    """The entry that `member add` has made for it, as long as no etcd has joined under that."""
    entry = member.stored or entry_at_its_url(member)
    return entry if entry and not entry.name else None


def undialable_voter(member: Member) -> Member | None:
    """For one that waits to join: a voter on another host, if the member list has all at loopback addresses alone."""
    started = [entry for entry in member.cluster.stored if entry.name and not entry.is_learner]
    urls = network_urls(url for entry in started for url in entry.peer_urls)
    if not awaited_entry(member) or not urls or not all(url.is_local for url in urls):
        return None
    return next(
        (each for each in member.cluster.members if each.stored in started and each.host is not member.host), None
    )


def can_still_join(member: Member) -> bool:
    """Whether its start would give the cluster a vote."""
    return bool(awaited_entry(member)) and not is_learner(member) and not undialable_voter(member)


def misaddressed_entry(member: Member) -> StoredMember | None:
    """The entry that `member add` has made for it with another peer URL than its own."""
    cluster, own = member.cluster, urls_of(member.config, ADVERTISE["peer"])
    if not own or member.is_up or member.is_clone:
        return None
    if awaited := awaited_entry(member):
        schemes = {url.scheme for url in network_urls(awaited.peer_urls)}
        return awaited if schemes.isdisjoint(url.scheme for url in own) else None
    homeless = [each for each in cluster.members if not (each.stored or entry_at_its_url(each) or each.is_up)]
    if member not in homeless:
        return None
    taken = {each.stored or entry_at_its_url(each) for each in cluster.members}
    free = [entry for entry in cluster.stored if not entry.name and entry not in taken]
    places = {*member.host.addresses, member.host.hostname, member.host.name}
    for entry in free:
        if any(addresses_of(url, member.host) & places for url in network_urls(entry.peer_urls)):
            return entry
    # With a slip in the address, only its own attempt to join ties it to the entry.
    return free[0] if len(free) == len(homeless) == 1 and last_said(member, _UNMATCHED) else None


def rejoining(member: Member) -> str:
    """The commands that bring a host back as a new member, with its old data kept. It may follow a colon."""
    cluster, entry = member.cluster, member.stored or entry_at_its_url(member)
    if awaited := awaited_entry(member):
        return f"It has been added already, so start it. {numbered(joining.finish(member, awaited))}"
    if cluster.size == 1 and (entry or not cluster.has_quorum):
        return "No other member could send it the data. Keep its data directory, and run raftmend.etcd.restore."
    if not cluster.has_quorum:
        return "It can be replaced only once there is a quorum. Keep its data until then, and run diagnose again."
    is_down = bool(entry and not entry.is_learner and not member.votes)
    text = f"Replace it with a new member. {numbered(joining.replace(member, entry))}"
    if cluster.up + is_down < cluster.size:
        if member.votes:
            return "It is not replaced while another member is down. Mend that one first, and run diagnose again."
        text = f"etcd adds no member while another is down, so bring back or remove the others first. {text}"
    if not INSTALLERS[member.installer].repairs:
        return text
    if joining.begins_as_learner(member, entry):
        text += " It joins as a learner. Run diagnose again for the command that lets it vote."
    return f'{text} If etcd answers "unhealthy cluster", repeat that step after five seconds.'


def host_of(model: Model, entry: StoredMember) -> str | None:
    """The inventory's name for the host of a stored member."""
    known = {
        name: {name, *map(str, variables.values()), *(model.hosts[name].addresses if name in model.hosts else ())}
        for name, variables in model.inventory.items()
    }
    places = {url.host for url in network_urls(entry.peer_urls)}
    by_address = (name for name in known if places & known[name])
    # kubespray's member etcd2 may well run on the host etcd1, so a name proves less.
    taken = {
        each.host.name for each in model.members if entry in each.cluster.stored and each.stored not in (entry, None)
    }
    by_name = (name for name in known if entry.name in known[name] and name not in taken)
    return next(by_address, None) or next(by_name, None)


def may_serve_elsewhere(model: Model, cluster: Cluster) -> bool:
    """A host that the controller cannot reach either is a second witness. One that it never tried is none."""
    if not set(model.etcd_hosts) <= set(model.hosts):
        return False
    started = (entry for entry in cluster.unread if entry.name or not cluster.stored)
    return cluster.is_out_of_sight and sum(not host_of(model, entry) for entry in started) >= cluster.quorum
