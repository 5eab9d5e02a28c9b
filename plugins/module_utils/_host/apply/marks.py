"""Notes on this host's members that outlast a run: one is halfway through a join or a move, or was removed.

The cluster cannot show either. A member that was removed looks the same before its rebuild and after its retirement.
"""

import json
import os

from ..errors import StepFailed
from ..json_type import Json
from . import atomic, journal

FORMAT = 1


def _path() -> str:
    return os.path.join(journal.HOME, "members.json")


def read() -> Json:
    """By the name of a member's unit or pod."""
    try:
        return dict(json.loads((atomic.read(_path()) or b"{}").decode()).get("members", {}))
    except (StepFailed, OSError, ValueError, TypeError, AttributeError):
        return {}


def write(marks: Json) -> None:
    atomic.write_private(_path(), json.dumps({"format": FORMAT, "members": marks}).encode())
