"""What the operations of one step share."""

from typing import List, Optional

from . import journal
from .outcome import Json


class Context:
    def __init__(self, request: Json) -> None:
        self.run: str = request["run"]
        self.holder: Json = request["holder"]
        self.login: Optional[Json] = request.get("login")
        # Seconds for one question, and for a restart.
        self.timeout: float = request["timeout"]
        self.patience: float = request["restart_timeout"]
        self.keep_snapshots: int = request["keep_snapshots"]
        self._keep_runs: int = request["keep_runs"]
        self._command: str = request["command"]
        self._header: Json = request.get("journal", {})
        self.changed = False
        self.undone = False
        self.notes: List[str] = []
        self.outputs: Json = {}

    def journal(self) -> journal.Journal:
        record = journal.Journal(self.run, self._command)
        # A rollback's later steps still need the backups of the run that it undoes, which may be the oldest.
        if not record.entries and self._command != "rollback":
            journal.prune(self._keep_runs, self.run)
        return record

    def begin(self) -> None:
        """Called before the operations of every step that is not read-only."""
        record = journal.Journal(self.run)
        if record.entries:
            record.record.update(self._header)
            record.save_if_possible()

    def finish(self) -> None:
        """The run has ended, and its controller knows how."""
        record = journal.Journal(self.run)
        if record.entries:
            record.record["finished"] = True
            record.save_if_possible()
