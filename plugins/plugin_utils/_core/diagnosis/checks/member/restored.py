"""What a restore or a recovery may leave behind: its own half-done work, and members of the cluster before it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....common.finding_kinds import Kind, Severity
from ....common.steps import CONTROLLER, Step, numbered
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.restorations import Progress, history_of, interrupted_members, latest_of
from ....model.services import Member
from ... import capabilities
from ...by_hand import service
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import Rebuild
from .members import MISMATCH
from .rebuilding import why_no_join
from .recovering import with_consent

UNFINISHED = Kind(
    "member.restore_unfinished",
    symptom="Members are stopped, and no reboot starts them.",
    cause="A `restore`, a `recover` or its rollback was cut short.",
    fix="Run the same command again, or `rollback`. Start no member by hand.",
)
SUPERSEDED = Kind(
    "member.superseded",
    symptom="Hosts that were lost are back. With a quorum of their own, they serve old data and take writes.",
    cause="`recover` or `restore` has replaced their cluster while they were away.",
    fix="On request they are stopped, and rebuilt as members of the new cluster. Their data is moved aside.",
    errors=MISMATCH,
)


@check
def restored_clusters(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        progress, interrupted = latest_of(cluster), interrupted_members(cluster)
        if progress and interrupted:
            yield _unfinished(model, progress, interrupted)
        if superseded := [member for member in cluster.members if member.is_superseded and member not in interrupted]:
            yield _superseded(cluster, superseded)


def _unfinished(model: Model, progress: Progress, members: Sequence[Member]) -> Finding:
    restoration, run = progress.restoration, progress.runs[0]

    source = f"raftmend_restore_from={restoration.request}" if restoration.request else None
    undo = with_consent(model, progress.cluster, "rollback", f"raftmend_run={run}")
    finish = with_consent(model, progress.cluster, restoration.command, source)
    what, fix = (
        restoration.command,
        f"{Step(CONTROLLER, 'finish it', finish)} {Step(CONTROLLER, 'or undo it', undo)}",
    )
    if progress.is_being_undone:
        what, fix = f"rollback of a {what}", str(Step(CONTROLLER, "finish it", undo))
    hosts = tuple(member.host.name for member in members)
    return Finding(
        UNFINISHED,
        Severity.CRITICAL,
        hosts,
        f"A {what} was cut short, and has left etcd stopped on {listed(hosts)}.",
        advice(f"Start no member by hand. {fix}"),
        (
            ("run", run),
            ("snapshot", restoration.source),
            *((each.host.name, record["state"]) for each, record in progress.records.items()),
        ),
        risk=progress.cluster.risk,
        breaks=capabilities.all_of(
            capabilities.quorum(progress.cluster),
            *(effect(member) for member in members for effect in (capabilities.can_run, capabilities.belongs)),
        ),
    )


def _superseded(cluster: Cluster, members: Sequence[Member]) -> Finding:
    hosts, serves = tuple(member.host.name for member in members), any(member.is_up for member in members)
    present = listed(member.host.name for member in cluster.members if member.status.cluster_id == cluster.id)
    clients, old = list(_clients(cluster, members)), listed(member.status.cluster_id for member in members)
    return Finding(
        SUPERSEDED,
        Severity.CRITICAL,
        hosts,
        f"etcd on {listed(hosts)} belongs to a cluster that is superseded: the one on {present} has replaced it.",
        _fix(cluster, members, bool(clients)),
        (
            (
                "old",
                f"cluster {old}, {'with' if serves else 'without'} a quorum",
            ),
            ("new", f"cluster {cluster.id}"),
            (
                "clients",
                f"{listed(clients, most=20)} still dial{'s' * (not clients[1:])} it"
                if clients
                else "none is known to dial it",
            ),
        ),
        risk="its clients read old data, and what they write there is lost" if serves else None,
        breaks=capabilities.all_of(
            *(effect(member) for member in members for effect in (capabilities.belongs, capabilities.serves)),
            *(capabilities.chooses(member, "initial-cluster") for member in members),
        ),
    )


def _clients(cluster: Cluster, members: Sequence[Member]) -> Iterator[str]:
    dialling = [each for each in cluster.apiservers if any(link.target in members for link in each.links)]
    yield from map(str, dialling)
    known = {address for each in (*dialling, *cluster.members) for address in each.host.addresses}
    answers = (member.host.inspected.get("callers", {}).get(member.key) or {} for member in members)
    callers = (address for answer in answers for address in answer.get("addresses", ()))
    yield from dict.fromkeys(f"a client at {address}" for address in callers if address not in known)


def _fix(cluster: Cluster, members: Sequence[Member], has_clients: bool) -> Fix:
    if why := next(filter(None, map(why_no_join, members)), None):
        stops = numbered(step for member in members for step in service.stop(member))
        return advice(f"Keep it stopped. It cannot be rebuilt yet. {why} {stops}".strip())
    text = "Stop it, and rebuild each host as a member of the new cluster. The old data is moved aside, and kept."
    restorations = (progress.restoration for progress in history_of(cluster) if progress.cluster_id == cluster.id)
    if has_clients and any(each.revision == each.snapshot_revision for each in restorations):
        text += " Then restart those clients, since the new cluster's revision may be lower than theirs."
    return on_request(text, *map(Rebuild, members))
