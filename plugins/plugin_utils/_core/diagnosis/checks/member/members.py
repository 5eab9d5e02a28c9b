"""What the checks of members share: who is heard, what a log last said, and when a start is safe."""

from __future__ import annotations

import shlex

from ....common.finding_kinds import Kind, Severity
from ....formats.etcd_config.types import Config
from ....formats.etcd_config.urls import Url
from ....model.addresses import ADVERTISE, LISTEN, Port, accepts, addresses_of, network_urls, urls_of
from ....model.cluster import Cluster, Model, StoredMember
from ....model.host import Host
from ....model.links import Link
from ....model.services import Member, Service, State
from ...findings import Fix, advice, automatic, on_request
from ...remedies import Start
from .fatal_lines import fatal_lines
from .start_rule import why_not_start

# Enough to get past the stack trace of a panic.
_LAST_LINES = 120
_DEFAULT_QUOTA = 2 << 30
MISMATCH = ("cluster ID mismatch",)
WRONG_CLUSTER = Kind(
    "member.cluster_id_mismatch",
    symptom="A member runs, and its peers refuse to talk to it. It may serve other data than they do.",
    cause="It started empty with initial-cluster-state=new, or on a data directory left over from another cluster.",
    fix="Move its data aside, and join it anew with initial-cluster-state=existing. The finding has the commands.",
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
    return bool(member.stored and member.stored.is_learner)


def outage(member: Member) -> Severity:
    """The severity of its outage. A learner has no vote, so the quorum does not miss it."""
    return Severity.WARNING if is_learner(member) else Severity.CRITICAL


def quota_of(config: Config) -> int:
    """In bytes. Negative for none."""
    setting = config.value("quota-backend-bytes")
    return setting if isinstance(setting, int) and setting else _DEFAULT_QUOTA


def last_said(service: Service, *fragments: str) -> str | None:
    """The newest of its last lines that holds one of these."""
    lines = reversed(service.log[-_LAST_LINES:])
    return next((line[:300] for line in lines if any(fragment in line for fragment in fragments)), None)


def whereabouts(service: Service) -> tuple[tuple[str, str], ...]:
    where = ("unit", service.unit) if service.unit else ("manifest", service.manifest or "none")
    said = fatal_lines(service) if service.state is State.CRASHED else []
    return (where, *(("log", line) for line in said))


def start(service: Service) -> Fix:
    if why := why_not_start(service, service):
        return advice(why)
    if service.parked:
        return advice(f"Move {service.manifest} back to {service.host.found['pod_directories'][0]}.")
    consent = on_request if service.state is State.STOPPED else automatic
    return consent(f"Start {service.program}.", Start(service))


def rejoining(member: Member) -> str:
    """The commands that bring a host back as a new member, with its old data kept."""
    cluster, data = member.cluster, member.storage.path or "its data directory"
    entry = member.stored or entry_at_its_url(member)
    remove = f"`etcdctl member remove {entry.id}`, then " if entry else ""
    name, urls = shlex.quote(member.name), shlex.quote(member.config.text("initial-advertise-peer-urls"))
    return (
        f"Stop etcd there, and move {data} aside. On a member that works, run {remove}"
        f"`etcdctl member add {name} --peer-urls={urls}`. Start it with the initial-cluster that this prints, "
        f"and initial-cluster-state=existing.{_first(cluster)}"
    )


def _first(cluster: Cluster) -> str:
    return "" if cluster.has_quorum else " That takes a quorum: bring the others back first, or restore a snapshot."


def host_of(model: Model, entry: StoredMember) -> str | None:
    """The inventory's name for the host of a stored member."""
    places = {entry.name, *(url.host for url in network_urls(entry.peer_urls))}
    for name, known in model.inventory.items():
        host = model.hosts.get(name)
        if places & {name, *map(str, known.values()), *(host.addresses if host else ())}:
            return name
    return None
