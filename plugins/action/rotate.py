# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from datetime import datetime, timezone

from ..plugin_utils._ansible.apply.stepping import Planner
from ..plugin_utils._ansible.base import Json
from ..plugin_utils._ansible.output import write_output
from ..plugin_utils._ansible.reporting import short_path
from ..plugin_utils._core.diagnose import diagnose
from ..plugin_utils._core.errors import RaftmendError
from ..plugin_utils._core.plan.history import run_to_resume
from ..plugin_utils._core.plan.run import Run
from ..plugin_utils._core.rotation.phases import COMMAND
from ..plugin_utils._core.rotation.rounds import Progress, next_round
from ..plugin_utils._core.rotation.state import Rotation
from ..plugin_utils._core.scope import workers
from ..plugin_utils._core.wording import counted

_BUNDLE = "new-ca.pem"


class ActionModule(Planner):
    def act(self) -> Json:
        self._refuse_to_leave_workers_out()
        diagnosis = diagnose(self.workspace.evidence(), self.options)
        run = self.run_for(COMMAND, diagnosis)
        run.check_complete()
        if run.stopped:
            return {**self.offer_reading(run, ()), "more": False, "look_again": False}
        name = f"rotation {run.id}"
        was_cut_short = run_to_resume(diagnosis.model, COMMAND, datetime.now(timezone.utc), self.options) is not None
        progress = Progress(**(self.workspace.load(name) or {"must_wait": was_cut_short}))
        rotation = Rotation(diagnosis.model)
        self._hand_out(rotation, run)
        turn = next_round(rotation, diagnosis, self.options, progress, bool(self._task.check_mode))
        self.workspace.save(name, vars(progress))
        self.tell(turn.heading)
        offered = self.offer(run, turn.plan, diagnosis) if turn.plan else self.offer_reading(run, ())
        return {**offered, "more": bool(offered["steps"]) or turn.look_again, "look_again": turn.look_again}

    def _refuse_to_leave_workers_out(self) -> None:
        """An extra variable beats the role's own."""
        visited = self.workspace.roles()
        if left_out := [host for host in workers(self.variables["groups"], self.options) if host not in visited]:
            raise RaftmendError(
                f"raftmend_workers=false leaves out {counted(len(left_out), 'worker')}, "
                "and a rotation must look for etcd's clients on each. Run without it."
            )

    def _hand_out(self, rotation: Rotation, run: Run) -> None:
        """For clients outside the inventory."""
        text = "".join(each.new.pem for each in rotation.successions)
        if text and not self._task.check_mode and self.workspace.load(_BUNDLE) != [run.id, text]:
            self.workspace.save(_BUNDLE, [run.id, text])
            try:
                self.tell(f"The new CA is in {short_path(str(write_output(self.options, {_BUNDLE: text}) / _BUNDLE))}.")
            except RaftmendError as error:
                self.tell(f"NOTE  {error}")
