"""Which file raftmend_restore_from stands for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .....module_utils._host.protocol import ExamineSnapshot
from ...common.errors import RaftmendError
from ...common.wording import listed
from ...inventory.options import did_you_mean
from ...model.cluster import Cluster, Model
from ...model.host import Host
from ...model.restorations import history_of
from ...plan.restore.snapshots import Snapshot, describes, time_of
from ...plan.types import Step
from ..backup.stored import StoredBackup, stored_backups
from ..engine.types import Situation

LATEST = "latest"
# A host, or None for the controller, and a path there.
Source = tuple[Host | None, str]


def own_backups(situation: Situation, cluster: Cluster) -> list[StoredBackup]:
    """From the outputs of the listing steps, the newest first."""
    every = stored_backups(situation.model, situation.run.step_outputs.outputs)
    return [backup for backup in every if describes(backup.manifest, cluster)]


def named_source(model: Model, text: str) -> Source:
    name, path = found.groups() if (found := re.fullmatch(r"([^/]+):(/.*)", text)) else text.rpartition(":")[::2]
    host = model.host_named(name)
    if not found and not host:
        return None, text
    if not found:
        raise RaftmendError(f"raftmend_restore_from needs an absolute path after {name}:, and not {path!r}.")
    if host:
        return host, path
    if why := next((gap.why for gap in model.gaps if name in gap.hosts), None):
        raise RaftmendError(f"raftmend_restore_from names {name}, which could not be read: {why}")
    raise RaftmendError(
        f"raftmend_restore_from names the host {name}, which this run does not visit."
        + (did_you_mean(name, model.hosts) or " Put it into a group that raftmend_client_group names.")
    )


def latest_source(situation: Situation, clusters: Sequence[Cluster]) -> Source:
    if clusters[1:]:
        raise RaftmendError(several(clusters))
    backups = [each for each in own_backups(situation, clusters[0]) if not _was_saved_after_its_end(each, clusters[0])]
    if not backups:
        raise RaftmendError(
            f"No host that was read has a backup of this cluster in {situation.options.backup_dir}. "
            "Name a file in raftmend_restore_from, as HOST:PATH or as a path on the controller."
        )
    newest, *older = backups
    same = (each for each in older if each.manifest["cluster_id"] == newest.manifest["cluster_id"])
    if further := next((each for each in same if each.manifest["revision"] > newest.manifest["revision"]), None):
        raise RaftmendError(
            f"The newest backup, {label_of(newest)}, is at revision {newest.manifest['revision']}. The older "
            f"{label_of(further)} is at {further.manifest['revision']}, so the cluster may have lost its data between "
            "the two. Name the one that you want in raftmend_restore_from."
        )
    return newest.host, newest.path


def _was_saved_after_its_end(backup: StoredBackup, cluster: Cluster) -> bool:
    """Lost hosts that have come back may still have their timer, and a quorum of the superseded cluster."""
    old = backup.manifest["cluster_id"]
    restores = [each for each in history_of(cluster) if each.is_in_place and old in cluster.supersedes]
    ending = [each for each in restores if old in each.restoration.supersedes] or restores[-1:]
    return bool(ending) and backup.host.now.timestamp() - time_of(backup.manifest) < ending[0].age_seconds


def label_of(backup: StoredBackup) -> str:
    return f"{backup.host.name}:{backup.path}"


def several(clusters: Sequence[Cluster]) -> str:
    names = "; ".join(listed(member.name for member in cluster.members) for cluster in clusters)
    return f"There are several clusters, with the members {names}. Name a member of the right one in raftmend_member."


def _output(host: Host, path: str) -> str:
    return f"snapshot at {host.name}:{path}"


def examining_steps(source: Source) -> list[Step]:
    host, path = source
    return [Step(host.name, f"verify {path}", (ExamineSnapshot(_output(host, path), path),))] if host else []


def examined(situation: Situation, source: Source) -> Snapshot:
    """Its facts have only an `error` if it cannot be restored."""
    host, path = source
    facts = situation.run.step_outputs.outputs[_output(host, path)] if host else situation.examine_snapshot(path)
    return Snapshot(host, facts.get("path", path), facts)
