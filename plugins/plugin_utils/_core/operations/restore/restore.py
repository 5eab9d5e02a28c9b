"""Put a whole cluster back to one snapshot."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.errors import RaftmendError
from ...model.cluster import Cluster
from ...plan.restore.lineup import Lineup, line_up, obstacles, unaccounted
from ...plan.restore.snapshots import Snapshot, loss_text, why_too_new
from ...plan.restore.staging import Staging
from ...plan.restore.surveys import Surveys, survey_steps
from ...plan.types import EVERYWHERE, OUTSIDE_LIMIT, Plan, Step, refused
from ..backup.stored import listing_steps
from ..engine.types import Operation, Phase, Situation
from . import phases, sources
from .phases import RESTORE, STAGE


def _check_options(situation: Situation) -> None:
    if not situation.options.restore_from:
        raise RaftmendError(
            "Name the snapshot: -e raftmend_restore_from=latest, or HOST:PATH, or a path on the controller."
        )
    if not situation.model.clusters:
        raise RaftmendError("No etcd member was found. Install etcd on the hosts first: its data may be missing.")
    phases.check_may_begin(situation)


def _source(situation: Situation) -> sources.Source:
    text = situation.options.restore_from or ""
    if text == sources.LATEST:
        return sources.latest_source(situation, phases.named_clusters(situation))
    return sources.named_source(situation.model, text)


def _reads(situation: Situation) -> list[Step]:
    """The snapshot is verified last, since only the listing tells which one is the latest."""
    members = (member for cluster in phases.named_clusters(situation) for member in cluster.members)
    steps = [*listing_steps(situation.model, situation.options), *survey_steps(members, situation.options.backup_dir)]
    return steps if situation.run.reads is None else sources.examining_steps(_source(situation))


def _plan(situation: Situation) -> Plan:
    snapshot, clusters = sources.examined(situation, _source(situation)), phases.named_clusters(situation)
    if "error" in snapshot.facts:
        return refused(RESTORE, [(snapshot.host.name if snapshot.host else EVERYWHERE, _unusable(situation, snapshot))])
    own = [cluster for cluster in clusters if snapshot.is_of(cluster)] or clusters
    if own[1:]:
        raise RaftmendError(sources.several(own))
    lineup = line_up(situation.model, own[0])
    loss = _loss(situation, lineup.cluster, snapshot)
    if blockers := [*_why_not(situation, lineup, snapshot)]:
        return refused(RESTORE, [*blockers, *phases.missing_consent(situation, loss, lineup.serves)])
    surveys = Surveys(lineup.members, situation.run.step_outputs.outputs)
    blockers = [*surveys.obstacles(snapshot.size, snapshot.host.name if snapshot.host else None)]
    blockers += [(EVERYWHERE, why) for why in [why_too_new(snapshot, surveys.releases)] if why]
    if blockers := [*blockers, *phases.missing_consent(situation, loss, lineup.serves)]:
        return refused(RESTORE, blockers)
    staging = Staging(lineup, snapshot, surveys, situation.options.backup_timeout)
    revisions = (backup.manifest["revision"] for backup in sources.own_backups(situation, lineup.cluster))
    restoration = staging.restoration(phases.unique_name(situation), RESTORE, phases.request_of(situation), revisions)
    return Plan(tuple(staging.steps(restoration)), notes=(loss, *phases.outlook(restoration, lineup)))


def _loss(situation: Situation, cluster: Cluster, snapshot: Snapshot) -> str:
    if not snapshot.is_of(cluster):
        return f"Every key that this cluster has now would be replaced by those of {snapshot.label}."
    undated = "" if snapshot.facts["manifest"] else " It has no manifest, so its data may be older than the file is."
    return loss_text(cluster, snapshot.label, snapshot.taken, snapshot.revision, situation.now) + undated


def _unusable(situation: Situation, snapshot: Snapshot) -> str:
    backups = (
        backup for cluster in phases.named_clusters(situation) for backup in sources.own_backups(situation, cluster)
    )
    other = next((label for label in map(sources.label_of, backups) if label != snapshot.label), None)
    return str(snapshot.facts["error"]) + (f" Another backup is {other}" if other else "")


def _why_not(situation: Situation, lineup: Lineup, snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    if not snapshot.is_of(lineup.cluster) and not situation.options.restore_foreign:
        yield (
            EVERYWHERE,
            (
                f"{snapshot.label} is of another cluster: its members are {snapshot.members_text or 'not listed'}. "
                "If that is meant, add -e raftmend_restore_foreign=true"
            ),
        )
    if snapshot.host and not snapshot.host.changeable:
        yield snapshot.host.name, f"It must send the snapshot, and {OUTSIDE_LIMIT} Add that host to it."
    yield from unaccounted(situation.model, lineup, situation.options.lost)
    yield from obstacles(situation.diagnosis, lineup)


_PHASES = (
    Phase(
        STAGE,
        "restore the snapshot on every member, beside its present data",
        _plan,
        is_done=lambda situation: bool(phases.under_way(situation)),
        once_a_run=True,
        reads=_reads,
    ),
    *phases.LATER_PHASES,
)
RESTORATION = Operation(
    RESTORE,
    _PHASES,
    intent=("restore_from", "member"),
    # An outage must not wait for another operation.
    may_intervene=True,
    check_options=_check_options,
    choose_phases=lambda situation: phases.with_additions(_PHASES, situation),
    excuses_former_hosts=True,
)
