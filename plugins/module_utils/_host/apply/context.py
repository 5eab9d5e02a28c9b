"""What the instructions of one step share."""

import contextlib
import time
from typing import List, Optional

from ..json_type import Json
from .journal import Journal, prune


class Context:
    def __init__(self, request: Json) -> None:
        self.run: str = request["run"]
        self.login: Optional[Json] = request.get("login")
        # Seconds for one question, and for a restart.
        self.timeout: float = request["timeout"]
        self.restart_timeout: float = request["restart_timeout"]
        self.keep_snapshots: int = request["keep_snapshots"]
        self._keep_runs: int = request["keep_runs"]
        self._command: str = request["command"]
        self._header: Json = request.get("journal", {})
        self._announced_phase: Optional[str] = request.get("announced_phase")
        self.changed = False
        self.undone = False
        self.notes: List[str] = []
        self.outputs: Json = {}

    def journal(self) -> Journal:
        """The run's journal, for a step that is about to add entries."""
        record = self._journal()
        if not record.entries:
            self._prune(with_entries=True)
        return record

    def announce(self, change: Json) -> None:
        """Journal a change that no rollback takes back, before it is tried."""
        record = self._journal()
        record.record.setdefault("irreversible", []).append(dict(change, time=time.time()))
        record.record.setdefault("irreversible_phase", self._announced_phase)
        record.save()

    def begin(self) -> None:
        """Called before the instructions of every step that is not read-only."""
        # A member must be startable without a journal. A change that needs one fails by itself.
        with contextlib.suppress(OSError):
            self._mark(took_part=True, finished=False)

    def finish(self) -> None:
        """The run has ended, and its controller knows how.

        A host that was only locked notes the run too, so that it is still known if another host loses its journal.
        """
        with contextlib.suppress(OSError):
            self._mark(finished=True)

    def _mark(self, **marks: bool) -> None:
        record = self._journal()
        is_new, has_reached_a_step = not record.exists, bool(self._header.get("hosts"))
        if is_new and not has_reached_a_step:
            return
        record.record.update(marks)
        record.save_if_possible()
        if is_new:
            self._prune(with_entries=False)

    def _journal(self) -> Journal:
        record = Journal(self.run, self._command)
        record.introduce(self._header)
        return record

    def _prune(self, with_entries: bool) -> None:
        # A rollback prunes nothing, since the oldest journal may be the one that it is undoing.
        if self._command != "rollback":
            prune(self._keep_runs, self.run, with_entries)
