"""Evidence and reports that an earlier run left."""

from __future__ import annotations

from pathlib import Path

from .._core.common.errors import RaftmendError
from .._core.common.json_type import Json
from .._core.common.wording import printable
from .._core.evidence.document import Evidence, read_evidence
from .base import Action


def load_evidence(name: str, *, or_report: bool = False) -> Evidence:
    path = Path(name).expanduser()
    try:
        if not path.is_file():
            raise RaftmendError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
        evidence = read_evidence(path.read_bytes(), str(path), or_report=or_report)
    except OSError as error:
        raise RaftmendError(f"{path} cannot be read: {error.strerror}.") from None
    if "findings" in evidence:
        return evidence
    # Ansible prints a task's message as it is, and the verdict names hosts.
    return {**evidence, "hosts": {printable(host): entry for host, entry in evidence["hosts"].items()}}


def load_baseline(action: Action) -> Json | None:
    """Read once a run, since it may be one of the files that the run replaces."""
    if not (name := action.options.baseline):
        return None
    baseline: Json | None = action.workspace.load(f"baseline {name}")
    if baseline is None:
        baseline = load_evidence(name, or_report=True)
        action.workspace.save(f"baseline {name}", baseline)
    return baseline
