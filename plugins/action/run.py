# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.apply.concluding import conclude
from ..plugin_utils._ansible.apply.planning import plan_next_round
from ..plugin_utils._ansible.apply.stepping import RunAction
from ..plugin_utils._ansible.preparing import prepare_collection
from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.operations.known import OPERATIONS


class ActionModule(RunAction):
    _requires_connection = False
    argument_spec = {
        "stage": {"type": "str", "required": True, "choices": ["prepare", "plan", "conclude"]},
        "operation": {"type": "str", "choices": list(OPERATIONS)},
    }

    def act(self) -> Json:
        stage = self.arguments["stage"]
        if stage != "prepare":
            return plan_next_round(self) if stage == "plan" else conclude(self)
        command, to_lock = self.arguments["operation"], []
        with self.workspace.keeping_refusal():
            prepare_collection(self)
            if command and self.options.anonymize:
                raise RaftmendError(
                    "raftmend_anonymize works with diagnose and analyze. A change shows real names: "
                    "run it without, then analyze its evidence.json."
                )
            to_lock = [host for host, roles in self.workspace.roles().items() if roles != ["client"]]
        if command:
            run = self.new_run(command)
            run.lock_attempts = [] if self._task.check_mode else to_lock
            self.save_run(run)
        return {}
