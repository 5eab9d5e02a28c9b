"""Where a run's tasks hand data to each other. Ansible's variables would be slower, and would reach the fact cache."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ansible import constants

from .._core.common.errors import RaftmendError
from .._core.evidence.document import Evidence, new_evidence

HOSTS_TO_RELEASE = "hosts to release"
# Why no collection may begin.
REFUSAL = "refusal"
# Why the latest role fails, and on which hosts. No variable can hide these, as an extra variable hides a result.
FAILURE, FAILING_HOSTS = "failure", "failing hosts"


class Workspace:
    """Shared by the run's workers, private to the user, and removed by Ansible at exit."""

    def __init__(self) -> None:
        self.directory = Path(constants.DEFAULT_LOCAL_TMP) / "raftmend"
        self.directory.mkdir(mode=0o700, exist_ok=True)

    def save(self, name: str, data: object) -> None:
        path = self._path(name)
        # Other workers read while this one writes.
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(data))
        draft.replace(path)

    def load(self, name: str) -> Any:
        """None if nothing was saved under this name."""
        path = self._path(name)
        return json.loads(path.read_text()) if path.exists() else None

    @contextmanager
    def exclusively(self, name: str) -> Iterator[None]:
        """One worker at a time."""
        with self._path(name).with_suffix(".lock").open("w") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            yield

    @contextmanager
    def keeping_refusal(self) -> Iterator[None]:
        """It is raised again for whoever wants the evidence. So a role reaches its last tasks, and leaves a result."""
        try:
            yield
        except RaftmendError as error:
            self.save(REFUSAL, str(error))

    def was_visited(self, host: str) -> bool:
        return self._path(f"host {host}").exists()

    def _path(self, name: str) -> Path:
        return self.directory / f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.json"

    def begin_collection(self, roles: dict[str, list[str]], inventory: Sequence[str], command_line: object) -> None:
        self.save("scope", {"roles": roles, "inventory": list(inventory), "command_line": command_line})
        for host in roles:
            self._path(f"host {host}").unlink(missing_ok=True)

    def roles(self) -> dict[str, list[str]]:
        return dict(self.load("scope")["roles"])

    def save_host(self, host: str, entry: dict[str, Any]) -> None:
        self.save(f"host {host}", entry)

    def evidence(self, hosts: Iterable[str] | None = None) -> Evidence:
        """Of the latest collection, for these hosts or for all."""
        if why := self.load(REFUSAL):
            raise RaftmendError(why)
        scope = self.load("scope")
        unvisited = "Ansible did not visit it; look for an error in its connection variables above"
        entries = {
            host: self.load(f"host {host}") or {"roles": scope["roles"][host], "error": unvisited}
            for host in (scope["roles"] if hosts is None else hosts)
        }
        evidence = new_evidence(entries, scope["inventory"], datetime.now(timezone.utc))
        return {**evidence, "command_line": scope["command_line"]}
