"""Repair what the diagnosis found, in one round."""

from __future__ import annotations

from ..plan.choose import requests_for_repair
from ..plan.planner import make_plan
from ..plan.run import Run
from ..policy.validate import check_ids
from .types import Operation, Round, Situation


def _next_round(situation: Situation, _run: Run) -> Round:
    diagnosis, options = situation.diagnosis, situation.options
    check_ids(options)
    return Round(plan=make_plan(diagnosis.model, requests_for_repair(diagnosis, options), options))


REPAIR = Operation("repair", _next_round)
