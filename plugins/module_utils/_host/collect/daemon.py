"""What kubelet and a container runtime have in common: a program, its files, and its last words."""

import os
from typing import Iterable, List, Optional

from ..json_type import Json
from ..system.commands import Result, run, which
from ..system.logs import safe_lines
from ..system.unit_command import Command


def describe_start(command: Command) -> Json:
    """What systemd needs before the program has any say."""
    missing = [path for path in command.required_files if not os.path.exists(path)]
    path = command.words[0] if command.words else ""
    return {"program": path, "program_error": program_error(path) if path else None, "missing_files": missing}


def program_error(path: str) -> Optional[str]:
    path = path if "/" in path else which(path) or ""
    if not os.path.isfile(path):
        return "does not exist"
    if not os.path.getsize(path):
        return "is empty"
    return None if os.access(path, os.X_OK) else "may not be executed"


def ask_program(name: str, words: List[str], arguments: List[str], timeout: float) -> Optional[Result]:
    """None for a wrapper, which might ignore the arguments and start the daemon."""
    path = which(words[0]) if words and os.path.basename(words[0]) == name else None
    if not path:
        return None
    try:
        with open(path, "rb") as stream:
            if stream.read(2) == b"#!":
                return None
        # Run it as its owner, so that whoever can replace the file does not gain root.
        answer = run([path, *arguments], timeout, uid=os.stat(path).st_uid)
    except OSError:
        return None
    return answer._replace(error="\n".join(safe_lines(answer.error.splitlines()[:3] + answer.error.splitlines()[-1:])))


def last_change(paths: Iterable[str]) -> float:
    """When one of them was last written, moved or given another mode."""
    times = [0.0]
    for path in paths:
        try:
            times.append(os.stat(path).st_ctime)
        except (OSError, ValueError):
            continue
    return max(times)
