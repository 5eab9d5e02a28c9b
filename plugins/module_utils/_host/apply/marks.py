"""Notes on this host's members that outlast a run: one is halfway through a join or a move, or was removed.

The cluster cannot show either. A member that was removed looks the same before its rebuild and after its retirement.
"""

import json
import os

from ..protocol import Json, MarkMember, StepFailed
from . import atomic, journal
from .context import Context

FORMAT = 1


def _path() -> str:
    return os.path.join(journal.HOME, "members.json")


def read() -> Json:
    """By the name of a member's unit or pod."""
    try:
        return dict(json.loads((atomic.read(_path()) or b"{}").decode()).get("members", {}))
    except (StepFailed, OSError, ValueError, TypeError, AttributeError):
        return {}


def mark(context: Context, instruction: MarkMember) -> None:
    marks = read()
    if marks.pop(instruction.name, None) == instruction.mark:
        return
    if instruction.mark:
        marks[instruction.name] = instruction.mark
    atomic.write_private(_path(), json.dumps({"format": FORMAT, "members": marks}).encode())
    context.changed = True
