"""What systemd has loaded for a unit, and how its last start went. No argument of a command leaves the host."""

import os
import re
from typing import Dict, Iterator, List

from ..json_type import Json
from .commands import run
from .files import obstacle
from .units import show

_PROPERTIES = """
    Id ActiveState SubState Result Job ExecMainCode ExecMainStatus ExecMainStartTimestampMonotonic
    ConditionResult ConditionTimestampMonotonic AssertResult AssertTimestampMonotonic Requires Requisite BindsTo After
    NotifyAccess TimeoutStartUSec RuntimeMaxUSec User Group WorkingDirectory AmbientCapabilities
    ProtectSystem ProtectHome PrivateTmp PrivateNetwork RestrictAddressFamilies IPAddressDeny IPAddressAllow
    ReadOnlyPaths ReadWritePaths InaccessiblePaths ReadOnlyDirectories ReadWriteDirectories InaccessibleDirectories
    BindPaths BindReadOnlyPaths StateDirectory RuntimeDirectory
    MemoryMax MemoryLimit TasksMax LimitAS LimitDATA LimitNPROC LimitFSIZE LimitNOFILE
""".split()  # noqa: SIM905
_COMMANDS = ("ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost")
_COMMAND = re.compile(r"\{ path=(\S+) ; .* ; ignore_errors=(\w+) ; .* ; code=(\S+) ; status=(\d+)")
# The value of a condition on the environment or on a credential may be secret.
_UNMET = re.compile(r"\b((?:Condition|Assert)\w+)(=\|?!?/\S*)?.* was not met$", re.MULTILINE)
_MOUNTED_PATHS = ("ReadOnlyPaths", "ReadWritePaths", "InaccessiblePaths", "BindPaths", "BindReadOnlyPaths")
_PATH = re.compile(r'"([^"]*)"|(\S+)')


def describe_last_start(unit: str, timeout: float) -> Json:
    wanted = "--property=" + ",".join([*_PROPERTIES, *_COMMANDS])
    pairs = [
        line.partition("=")[::2] for line in run(["systemctl", "show", wanted, "--", unit], timeout).text.split("\n")
    ]
    loaded = {name: value for name, value in pairs if name in _PROPERTIES}
    if not loaded:
        return {}
    return {
        "loaded": loaded,
        "commands": [command for name, value in pairs if name in _COMMANDS for command in _commands(name, value)],
        "unmet": _unmet(unit, loaded, timeout),
        "dependencies": _dependencies(loaded),
        "missing_paths": dict(_missing_paths(loaded)),
        "closed_directory": _closed_directory(loaded),
    }


def _commands(name: str, value: str) -> Iterator[Json]:
    for path, ignores, ending, status in _COMMAND.findall(value):
        yield {"setting": name, "path": path, "may_fail": ignores == "yes", "ending": ending, "status": int(status)}


def _unmet(unit: str, loaded: Dict[str, str], timeout: float) -> List[str]:
    """Only `status` tells which one it was. Both results are "no" for a unit that was never started."""
    tested = (kind for kind in ("Condition", "Assert") if loaded.get(kind + "TimestampMonotonic", "0") != "0")
    if all(loaded.get(kind + "Result") != "no" for kind in tested):
        return []
    status = run(["systemctl", "status", "--full", "--no-pager", "--lines=0", "--", unit], timeout).text
    return ["".join(parts) for parts in _UNMET.findall(status)]


def _dependencies(loaded: Dict[str, str]) -> List[Dict[str, str]]:
    """With a start in the queue, also all that it may be waiting for."""
    settings = ["Requires", "Requisite", "BindsTo"] + (["After"] if loaded.get("Job", "") not in ("", "0") else [])
    # A name with a backslash, as a mount's may have, is shown in quotes and with that doubled.
    names = {name.strip('"').replace("\\\\", "\\") for setting in settings for name in loaded.get(setting, "").split()}
    states = show(sorted(names)) if names and loaded.get("ActiveState") == "inactive" else []
    return [{name: state.get(name, "") for name in ("Id", "LoadState", "ActiveState", "Job")} for state in states]


def _missing_paths(loaded: Dict[str, str]) -> Iterator[List[str]]:
    """Each with its setting. One that may be missing begins with another sign than a slash."""
    paths = [(name, "".join(parts)) for name in _MOUNTED_PATHS for parts in _PATH.findall(loaded.get(name, ""))]
    paths = [(name, path.partition(":")[0] if name.startswith("Bind") else path) for name, path in paths]
    for name, path in [*paths, ("WorkingDirectory", loaded.get("WorkingDirectory", ""))]:
        if path.startswith("/") and not os.path.exists(path):
            yield [path, name]


def _closed_directory(loaded: Dict[str, str]) -> str:
    directory, user = loaded.get("WorkingDirectory", ""), loaded.get("User")
    if not (user and directory.startswith("/") and os.path.isdir(directory)):
        return ""
    return obstacle(directory, user, loaded.get("Group"), access=os.X_OK) or ""
