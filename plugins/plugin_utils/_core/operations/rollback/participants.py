"""Whether every host that took part in a run can still tell what was changed there."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.errors import RaftmendError
from ...common.wording import listed
from ...evidence.document import Evidence
from ...model.cluster import Model
from ...plan.history import PastRun
from ..renewal.due import unread_hosts


def check_participants(evidence: Evidence, model: Model, run: PastRun, may_leave_out: bool) -> list[str]:
    """Check that each host of the run can be rolled back. Returns those that cannot and that --limit leaves out."""
    if absent := _outside_the_scope(model, run):
        raise RaftmendError(
            f"Run {run.id} is not undone: {listed(absent)} took part in it, and this run does not visit "
            f"{'them' if absent[1:] else 'it'}. Use an inventory that has every such host, "
            "and add -e raftmend_workers=true for workers."
        )
    silent = dict(_silent(model, run))
    left_out = [name for name in silent if may_leave_out and not evidence["hosts"][name].get("changeable", True)]
    if missed := [name for name in silent if name not in left_out]:
        pattern = ":".join(["all", *(f"!{name}" for name in silent)])
        way_on = (
            f"To undo the run on the other hosts alone, run again with --limit '{pattern}' -e raftmend_run={run.id}."
            if may_leave_out
            else f"Such a run goes back on every host or on none. raftmend.etcd.{run.command} can still go forward."
        )
        raise RaftmendError(" ".join([f"Run {run.id} is not undone.", *(silent[name] for name in missed), way_on]))
    return left_out


def _outside_the_scope(model: Model, run: PastRun) -> list[str]:
    absent = [name for name in run.participants if name not in model.inventory]
    # Another inventory may have called them otherwise.
    renamed = [
        host for host, each in run.summaries.items() if each.get("took_part") and host.name not in run.participants
    ]
    return absent if len(absent) > len(renamed) else []


def _silent(model: Model, run: PastRun) -> Iterator[tuple[str, str]]:
    for name in unread_hosts(model):
        if name in run.participants:
            yield name, f"{name} took part in it, and could not be read."
    for host in run.lost_on(model):
        why = "it was lost, or later runs have pushed it out (raftmend_keep_runs)"
        yield host.name, f"{host.name} took part in it, and its journal there is missing: {why}."
    for host, error in run.damaged.items():
        yield host.name, f"On {host.name}, {error}"


def unknown_hosts(model: Model, run: PastRun) -> Iterator[str]:
    """Where the journals cannot tell whether a host without one took part."""
    without = [name for name, host in model.hosts.items() if host not in run.summaries]
    if without and not (run.participants and run.finished):
        why = "was cut short" if run.participants else "was made by a release whose journals do not list their hosts"
        yield f"Run {run.id} {why}. There is no journal of it on {listed(without)}, so nothing is undone there."
