"""Repair what the diagnosis found."""

from __future__ import annotations

from ....module_utils._host.protocol import CompareHashes, RestartService
from ..common.errors import RaftmendError
from ..diagnosis.findings import Finding
from ..diagnosis.policy.validate import check_ids
from ..diagnosis.remedies import Restart, Start
from ..inventory.options import did_you_mean
from ..plan.backup_timers import with_backup_timers
from ..plan.history import PastRun
from ..plan.planner import make_plan
from ..plan.requests.repair import is_chosen, requests_for_repair
from ..plan.types import Plan
from .engine.intent import intent_of
from .engine.types import Operation, Phase, Situation
from .membership.rebuild import REBUILD, obstacles, wanted_joiners


def _plan(situation: Situation) -> Plan:
    options = situation.options
    plan = make_plan(situation.model, requests_for_repair(situation.diagnosis, options), options)
    has_moved = any(isinstance(each, RestartService) and each.target.is_moving for each in plan.instructions)
    return with_backup_timers(plan, situation.model) if has_moved else plan


def _only_finishes(situation: Situation, past: PastRun) -> bool:
    """Whether this is a bare repair, which would take on nothing but what that run has left half done."""
    chosen = (finding for finding in situation.diagnosis.findings if is_chosen(finding, situation.options))
    return not intent_of(REPAIR, situation.options) and all(_is_left_by(past, finding) for finding in chosen)


def _is_left_by(run: PastRun, finding: Finding) -> bool:
    only_starts = all(isinstance(remedy, Start | Restart) for remedy in finding.fix.remedies)
    return finding.id in run.findings or (only_starts and set(finding.hosts) <= {host.name for host in run.hosts})


def _check_options(situation: Situation) -> None:
    check_ids(situation.options)
    model = situation.model
    for name in situation.options.new_addresses or ():
        if name not in (*model.inventory, *model.aliases):
            raise RaftmendError(
                f"raftmend_new_addresses: {name} is no etcd or control-plane host.{did_you_mean(name, model.inventory)}"
            )


def _phases(situation: Situation) -> list[Phase]:
    """A rebuild lets members restart again, so it comes first. But it may itself need a repair."""
    has_rebuilt = any(isinstance(each, CompareHashes) for plan in situation.run.plans for each in plan.instructions)
    if not has_rebuilt and not wanted_joiners(situation):
        return [_REPAIR]
    return [_REPAIR, REBUILD] if obstacles(situation) else [REBUILD, _REPAIR]


_REPAIR = Phase("repair", "repair what the diagnosis found", _plan, once_a_run=True)
REPAIR = Operation(
    "repair",
    [REBUILD, _REPAIR],
    choose_phases=_phases,
    intent=("only", "allow", "etcd_settings", "apiserver_settings", "probe_style", "metrics_port"),
    may_resume=_only_finishes,
    # An outage must not wait for another operation, which may itself need the repair before it can go on.
    may_intervene=True,
    check_options=_check_options,
)
