"""Keep a host's timer for backups pointed at its member."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._host.protocol import RepointBackupTimer, RestartService
from ..model.backup_timer import has_timer
from ..model.cluster import Model
from .types import Plan, Step


def with_backup_timers(plan: Plan, model: Model) -> Plan:
    """A timer keeps how to reach its member, so it is told again in the step that restarts that member."""

    def followed(step: Step) -> Step:
        targets = [each.target for each in step.instructions if isinstance(each, RestartService)]
        added = [RepointBackupTimer(target) for target in targets if target.program == "etcd"]
        is_timed = added and has_timer(model.hosts[step.host])
        return replace(step, instructions=(*step.instructions, *added)) if is_timed else step

    return replace(plan, steps=tuple(map(followed, plan.steps)))
