"""The bases of the actions that plan, and of those that carry a plan out."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from ..._core.errors import RaftmendError
from ..._core.findings import Diagnosis
from ..._core.kinds import Severity
from ..._core.plan.history import run_id, run_to_resume
from ..._core.plan.run import Run
from ..._core.plan.types import Plan, Step
from ..._core.reports.plan import preview
from ..._core.wording import printable
from ..base import Action, HostError, Json
from .holder import is_dead, this_holder


class RunAction(Action):
    """The run lies in the workspace between tasks. It holds texts without their secrets, and no key."""

    @property
    def _run_file(self) -> Path:
        return self.workspace.directory / "run.pickle"

    def load_run(self) -> Run:
        if not self._run_file.exists():
            raise RaftmendError("There is no plan to carry out: no task has made one.")
        run: Run = pickle.loads(self._run_file.read_bytes())
        return run

    def save_run(self, run: Run) -> None:
        self._run_file.write_bytes(pickle.dumps(run))

    def forget_run(self) -> None:
        self._run_file.unlink(missing_ok=True)

    def tell(self, text: str) -> None:
        self.say(as_printable(text))

    def take_step(self, run: Run) -> Json:
        """Carry out the run's next step on this task's host. What goes wrong ends up in `run.stopped`."""
        step = run.steps[run.next_step]
        try:
            request = run.request(step, self.options)
            answer = self.call("step", request)
            if (other := answer.get("held_by")) and is_dead(other["holder"]):
                answer = self.call("step", {**request, "dead": other["token"]})
        except HostError as error:
            run.lose_touch(step, error.why)
            return {"changed": run.touched}
        except RaftmendError as error:
            run.stopped = str(error)
            return {}
        run.record(step, answer)
        return answer

    def release(self, run: Run) -> None:
        run.check_complete()
        if self.host in run.locks:
            try:
                self.call("step", run.release_request(self.options))
            except HostError:
                # The lock lapses by itself.
                return
            run.locks.remove(self.host)


class Planner(RunAction):
    """`act` diagnoses, makes a plan, and returns `self.offer(run, plan, diagnosis)` for the role `apply`."""

    _requires_connection = False

    def run_for(self, command: str, diagnosis: Diagnosis) -> Run:
        """The run of an earlier round of this playbook, or else a new one."""
        if self.options.anonymize:
            raise RaftmendError(
                "raftmend_anonymize works with diagnose and analyze. A change shows real names: "
                "run it without, then analyze its evidence.json."
            )
        if self._run_file.exists() and (run := self.load_run()).command == command:
            return run
        now = datetime.now(timezone.utc)
        resumed = run_to_resume(diagnosis.model, command, now, self.options)
        run = Run(resumed or run_id(now), command, this_holder(command))
        run.found = [(each.id, each.hosts) for each in diagnosis.findings if each.severity is not Severity.INFO]
        return run

    def offer(self, run: Run, plan: Plan, diagnosis: Diagnosis) -> Json:
        run.add(plan, diagnosis.model)
        if not run.stopped:
            self.tell(preview(plan, show_diffs=bool(self._task.diff)))
        if self._task.check_mode:
            run.begin([])
            return {**self._hand_over(run), "changed": bool(plan.steps)}
        return self._hand_over(run)

    def offer_reading(self, run: Run, steps: Sequence[Step]) -> Json:
        """Steps that only read need no lock, and run in check mode too."""
        run.begin(steps)
        return self._hand_over(run)

    def _hand_over(self, run: Run) -> Json:
        self.save_run(run)
        return {
            "steps": [
                {"index": index, "host": step.host, "label": run.label(index)} for index, step in enumerate(run.steps)
            ],
            # Last taken, first given back: a run that waits for the first lock then finds all of them free.
            "locks": [*run.locks, *(step.host for step in run.steps if not step.operations)][::-1],
        }


def as_printable(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
