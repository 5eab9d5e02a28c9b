"""Move a member's data aside, and put the staged data in its place, or take that back.

Every move is noted before the first is made, so a step that was killed goes on with the very same moves.
"""

import contextlib
import glob
import os
import shutil
import time
from typing import List, Optional

from ...errors import StepFailed
from ...etcd import bolt
from ...etcd.storage import database_path
from ...json_type import Json
from ...protocol import AdvanceRestore, SwapBack, SwapData
from ...restore_states import SWAPPED, SWAPPED_BACK, SWAPPING, UNDOING
from .. import atomic, stop
from ..context import Context
from . import records
from .examining import last_entry
from .places import Places, aside, places_of
from .staging import owner_of

# Pairs of paths, from and to.
Moves = List[List[str]]
_INCOMING = ".restored-"


def advance(context: Context, instruction: AdvanceRestore) -> None:
    record = records.find(instruction.restoration, instruction.member)
    _save(context, dict(instruction.facts, **record), instruction.state)


def _save(context: Context, record: Json, state: Optional[str]) -> None:
    record.update(state=state or record["state"], runs=list(dict.fromkeys([*record["runs"], context.run])))
    records.save(record)
    context.changed = True


def swap(context: Context, instruction: SwapData) -> None:
    record, setup = records.find(instruction.restoration, instruction.member), instruction.target.before
    stop.check_is_kept_stopped(instruction.target)
    places = places_of(setup)
    if "moves" not in record:
        _check_nothing_is_newer(record, instruction)
        incoming = _incoming(places, owner_of(instruction.user, places))
        record["moves"] = {"out": _outgoing(places, context.run), "in": incoming}
        _save(context, record, SWAPPING)
    _carry_out(context, record["moves"])
    shutil.rmtree(places.stage, ignore_errors=True)
    _save(context, dict(record, is_swapped=True, time=time.time()), SWAPPED)


def swap_back(context: Context, instruction: SwapBack) -> None:
    record = records.find(instruction.restoration, instruction.member)
    stop.check_is_kept_stopped(instruction.target)
    places = places_of(instruction.target.before)
    if "moves_back" not in record:
        # A swap that was cut short, or has failed, has made only some of its moves.
        planned = record.get("moves", {}).get("out", [])
        back = [[to, source] for source, to in reversed(planned) if record.get("is_swapped") or os.path.lexists(to)]
        _check_exist([source for source, _unused in back], "The old data")
        has_left = "moves" in record and len(back) == len(planned)
        record["moves_back"] = {"out": _outgoing(places, context.run) if has_left else [], "in": back}
        _save(context, record, UNDOING)
    _carry_out(context, record["moves_back"])
    for source, _unused in record["moves_back"]["in"]:
        with contextlib.suppress(OSError):
            os.rmdir(os.path.dirname(source))
    for copy in glob.glob(os.path.join(glob.escape(places.wal), _INCOMING + "*")):
        os.unlink(copy)
    shutil.rmtree(places.stage, ignore_errors=True)
    _save(context, record, SWAPPED_BACK)


def _check_nothing_is_newer(record: Json, instruction: SwapData) -> None:
    """The member has gone on running since the restore was staged."""
    setup = instruction.target.before
    if instruction.last_entry and last_entry(setup) != list(instruction.last_entry):
        raise StepFailed("Its WAL has grown since it was read, and those writes would be lost. Run recover again.")
    progress = bolt.progress_of(database_path(setup.data_dir))
    if progress and record["snapshot_revision"] < record["revision"] <= progress.revision:
        raise StepFailed(f"It has reached revision {progress.revision}, which the restored data must be above.")


def _check_exist(paths: List[str], what: str) -> None:
    for path in paths:
        if not os.path.lexists(path):
            raise StepFailed(f"{what} is gone from {path}.")


def _outgoing(places: Places, run: str) -> Moves:
    """The WAL goes first, so that the start rule refuses whatever a kill leaves."""
    moves, wal = [], places.separate_wal
    if wal and os.path.isdir(wal):
        names = [entry.name for entry in os.scandir(wal) if entry.is_file() and not entry.name.startswith(_INCOMING)]
        place = aside(wal, run)
        moves = [[os.path.join(wal, name), os.path.join(place, name)] for name in sorted(names)]
    if os.path.isdir(places.member):
        moves.append([places.member, os.path.join(aside(places.home, run), "member")])
    return moves


def _incoming(places: Places, owner: List[int]) -> Moves:
    """It also prepares the staged data for its place. That can be done again after a kill."""
    staged = os.path.join(places.stage, "data", "member")
    _check_exist([staged], "The staged data")
    _give(places.home, owner)
    own_wal, moves = os.path.join(staged, "wal"), [[staged, places.member]]
    if not places.separate_wal:
        wanted = os.path.join(staged, os.path.relpath(places.wal, places.member))
        if not os.path.isdir(wanted):
            os.rename(own_wal, wanted)
        return moves
    kept = os.path.join(places.stage, "wal")
    if not os.path.isdir(kept):
        os.rename(own_wal, kept)
    if os.path.islink(os.path.join(places.member, "wal")) and not os.path.islink(own_wal):
        os.symlink(places.wal, own_wal)
    os.makedirs(places.wal, mode=0o700, exist_ok=True)
    _give(places.wal, owner)
    for name in (name for name in os.listdir(kept) if name.endswith(".wal")):
        # The copy's name must not end as a segment's does.
        copy = os.path.join(places.wal, _INCOMING + name.replace(".wal", ""))
        _copy(os.path.join(kept, name), copy, owner)
        moves.append([copy, os.path.join(places.wal, name)])
    return moves


def _give(directory: str, owner: List[int]) -> None:
    """A new disk belongs to root, and etcd wants its directory for itself."""
    if os.stat(directory).st_uid != owner[0]:
        os.chown(directory, *owner)
        os.chmod(directory, 0o700)


def _copy(source: str, destination: str, owner: List[int]) -> None:
    with open(source, "rb") as original, open(destination, "wb") as copy:
        os.fchmod(copy.fileno(), 0o600)
        os.fchown(copy.fileno(), *owner)
        shutil.copyfileobj(original, copy)
        copy.flush()
        os.fsync(copy.fileno())


def _carry_out(context: Context, moves: Json) -> None:
    context.changed = True
    for source, destination in moves["out"]:
        if not os.path.lexists(destination):
            atomic.make_private_directory(os.path.dirname(destination))
            _move(source, destination)
    for source, destination in moves["in"]:
        if os.path.lexists(source) and os.path.lexists(destination):
            raise StepFailed(f"{destination} has appeared since the old data was moved. Move it away, and run again.")
        if not os.path.lexists(destination):
            _move(source, destination)
    places = dict.fromkeys(os.path.dirname(destination) for _unused, destination in moves["out"])
    context.notes += [f"the data that it had is now in {place}" for place in places]


def _move(source: str, destination: str) -> None:
    os.rename(source, destination)
    for path in (source, destination, os.path.dirname(destination)):
        atomic.sync_directory(path)
