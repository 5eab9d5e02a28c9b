"""Repair what the diagnosis found, in one round."""

from __future__ import annotations

from ..diagnosis.policy.validate import check_ids
from ..plan.planner import make_plan
from ..plan.requests.repair import requests_for_repair
from .engine.run import Run
from .engine.types import Operation, Round, Situation


def _next_round(situation: Situation, _run: Run) -> Round:
    diagnosis, options = situation.diagnosis, situation.options
    check_ids(options)
    return Round(plan=make_plan(diagnosis.model, requests_for_repair(diagnosis, options), options))


REPAIR = Operation("repair", _next_round)
