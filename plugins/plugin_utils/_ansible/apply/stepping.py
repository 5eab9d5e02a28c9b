"""The base of the actions that take part in a run."""

from __future__ import annotations

import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from ..._core.common.errors import RaftmendError
from ..._core.common.json_type import Json
from ..._core.operations.engine.run import Run
from ..._core.operations.engine.stepper import Stepper
from ..._core.plan.history import run_id
from ..base import Action, HostError, as_printable
from ..delegation import delegated
from ..time_limit import time_limit
from ..workspace import HOSTS_TO_RELEASE
from .lock_owner import is_dead, this_lock_owner
from .relaying import carry


class RunAction(Action):
    """The run lies in the workspace between tasks. It holds texts without their secrets, and no key."""

    @property
    def _run_file(self) -> Path:
        return self.workspace.directory / "run.pickle"

    @staticmethod
    def new_run(command: str) -> Run:
        return Run(run_id(datetime.now(timezone.utc)), command, this_lock_owner(command), renewed_at=time.time())

    def load_run(self) -> Run:
        if not self._run_file.exists():
            raise RaftmendError("There is no run to take part in: no task has prepared one.")
        run: Run = pickle.loads(self._run_file.read_bytes())
        return run

    def save_run(self, run: Run) -> None:
        # Other workers read while this one writes.
        draft = self._run_file.with_suffix(".draft")
        draft.write_bytes(pickle.dumps(run))
        draft.replace(self._run_file)
        self.workspace.save(HOSTS_TO_RELEASE, run.hosts_to_release)

    @contextmanager
    def changing_run(self) -> Iterator[Run]:
        """It is saved however the block ends, so that whatever it has locked is given back."""
        with self.workspace.exclusively("run"):
            run = self.load_run()
            try:
                yield run
            finally:
                self.save_run(run)

    def tell(self, text: str) -> None:
        if text:
            self.say(as_printable(text))

    def stepper(self, run: Run) -> Stepper:
        return Stepper(
            run,
            self.options,
            self._send,
            is_dead,
            show_progress=lambda text: self.tell(f"      {text}"),
            carry=partial(carry, self),
        )

    def _send(self, host: str, request: Json, seconds: float | None) -> Json:
        is_own = self._requires_connection and host == self.host
        try:
            with time_limit(seconds), nullcontext(self) if is_own else delegated(self, host) as action:
                return action.call("step", request)
        except HostError as error:
            return {"error": error.why, "unreachable": error.unreachable}
        except TimeoutError:
            return {"error": f"it is unreachable: it gave no answer in {seconds:.0f} s", "unreachable": True}
