# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.apply.stepping import Planner
from ..plugin_utils._ansible.base import Json
from ..plugin_utils._core.diagnose import diagnose
from ..plugin_utils._core.errors import RaftmendError
from ..plugin_utils._core.operations.rollback import journal_steps, plan_round
from ..plugin_utils._core.plan.choose import requests_for_repair
from ..plugin_utils._core.plan.history import ROLLBACK
from ..plugin_utils._core.plan.planner import make_plan
from ..plugin_utils._core.policy.validate import check_ids


class ActionModule(Planner):
    argument_spec = {"goal": {"type": "str", "required": True, "choices": ["repair", "recall", "rollback"]}}

    def act(self) -> Json:
        evidence, goal = self.workspace.evidence(), self.arguments["goal"]
        diagnosis = diagnose(evidence, self.options)
        check_ids(self.options)
        if goal == "repair":
            plan = make_plan(diagnosis.model, requests_for_repair(diagnosis, self.options), self.options)
            return self.offer(self.run_for(goal, diagnosis), plan, diagnosis)

        run = self.run_for(ROLLBACK, diagnosis)
        run.check_complete()
        if goal == "recall":
            return self.offer_reading(run, () if run.stopped else journal_steps(diagnosis.model, self.options))
        if run.stopped and not run.plans:
            raise RaftmendError(run.stopped)
        plan, more = plan_round(evidence, diagnosis, run.materials.outputs, self.options, not run.plans)
        offered = self.offer(run, plan, diagnosis)
        return {**offered, "more": more and bool(offered["steps"])}
