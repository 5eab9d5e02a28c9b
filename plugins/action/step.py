# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.apply.lock_owner import is_dead
from ..plugin_utils._ansible.apply.stepping import RunAction
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.reports.plan import progress


class ActionModule(RunAction):
    argument_spec = {"index": {"type": "int"}, "lock": {"type": "str", "choices": ["take", "release"]}}

    def act(self) -> Json:
        if self.arguments["lock"] == "take":
            return self._try_lock()
        if self.arguments["lock"] == "release":
            # A run that was refused has locked nothing, and its variables may be wrong.
            if (run := self.load_run()).hosts_to_release:
                self.stepper(run).release(self.host)
            return {}
        return self._take_step(self.arguments["index"])

    def _try_lock(self) -> Json:
        """The hosts do this side by side. One that fails here is asked again before anything is planned."""
        run = self.load_run()
        if self.host not in run.lock_attempts:
            return {"skipped": True}
        answer = self.stepper(run).try_lock(self.host)
        if answer.get("unreachable"):
            self.skip_next_call(answer["error"])
        with self.changing_run() as run:
            run.note_lock(self.host, answer)
        return {}

    def _take_step(self, index: int) -> Json:
        with self.changing_run() as run:
            # A loop carries on after an item that failed, and a worker after its controller was killed.
            if run.stopped or index != run.next_step or is_dead(run.lock_owner):
                return {"skipped": True}
            if run.plans and run.steps[index].instructions:
                self.tell(progress(run, index))
            answer = self.stepper(run).take_step()
        lines = [*answer.get("notes", ()), *(["stopped here"] if run.stopped else [])]
        self.tell("\n".join(f"      {line}" for line in lines))
        return {"changed": bool(answer.get("changed", run.touched))}
