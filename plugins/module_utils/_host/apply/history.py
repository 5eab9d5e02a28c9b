"""What the journals say, set against the host as it is now. It only reads."""

import os
from typing import Dict, List, Optional, Tuple

from ..errors import StepFailed
from ..json_type import Json
from . import journal
from .entries import in_force, state_of, still_unloaded, with_outcome

_HEADER = ("command", "finished", "hosts", "intent", "irreversible_phase", "took_part")
# A file's content or its access, by the kind of an entry and its path.
_States = Dict[Tuple[str, str], object]


def overview() -> Json:
    """For each run who took part, which of its changes are still in force, and which wait for a restart."""
    states: _States = {}
    try:
        return {run: dict(_summary(run, states), began=journal.began(run)) for run in reversed(journal.runs())}
    except OSError:
        return {}


def _summary(run: str, states: _States) -> Json:
    try:
        record = open_journal(run)
        entries = standing_entries(record)
        unread = [
            {"path": entry["path"], "services": services, "findings": entry["findings"]}
            for entry in entries
            for services in [still_unloaded(entry)]
            if services and in_force(entry)
        ]
        return dict(
            {key: record.record[key] for key in _HEADER if key in record.record},
            changes=len(entries),
            unread=unread,
            findings=sorted({finding for entry in entries for finding in entry["findings"]}),
            in_force=[] if record.record["command"] == "rollback" else _take_back(entries, states),
            peer_urls={entry["member_id"]: entry["after"] for entry in entries if entry["kind"] == "peer_urls"},
        )
    except (StepFailed, OSError) as error:
        return {"error": str(error)}
    except (KeyError, TypeError):
        return {"error": f"The journal of run {run} is damaged."}


def open_journal(run: str) -> journal.Journal:
    record = journal.Journal(run)
    if not record.exists:
        raise StepFailed(f"{record.path} is missing.")
    return record


def standing_entries(record: journal.Journal) -> List[Json]:
    return [with_outcome(entry) for entry in record.entries if not entry["undone"]]


def _take_back(entries: List[Json], states: _States) -> List[str]:
    """The paths on which this run's change is in force, once later runs are undone. It rewinds `states`."""
    subjects: Dict[Tuple[str, str], List[Json]] = {}
    for entry in (entry for entry in entries if entry["kind"] != "peer_urls"):
        subjects.setdefault((entry["kind"], entry["path"]), []).append(entry)
    paths = set()
    for (kind, path), own in subjects.items():
        if (kind, path) not in states:
            # Whatever has taken a file's place is no change of ours.
            is_foreign = kind == "file" and os.path.exists(path) and not os.path.isfile(path)
            states[kind, path] = "foreign" if is_foreign else _aspect(kind, state_of(path, kind))
        before = _aspect(kind, own[0]["before"])
        if states[kind, path] != before and states[kind, path] in [_aspect(kind, entry["after"]) for entry in own]:
            states[kind, path] = before
            paths.add(path)
    return sorted(paths)


def _aspect(kind: str, state: Optional[Json]) -> object:
    return state and state["sha256" if kind == "file" else "access"]
