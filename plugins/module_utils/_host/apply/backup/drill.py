"""Restore a backup into a scratch etcd, read it, and throw it away."""

import os
import re
import time
from typing import Optional, Tuple

from ...errors import StepFailed
from ...etcd.client import RequestFailed
from ...etcd.connection import Connection
from ...etcd.protobuf import fields_of
from ...etcd.rpc import Caller, Fields
from ...json_type import Json
from ...protocol import DrillBackup
from .. import etcd_programs, scratch_etcd
from ..context import Context
from ..detached import tell_progress
from ..snapshot import check_space
from . import shelf

_NEEDS_LOGIN = re.compile("user name|permission denied")
_METRIC = re.compile(r"^etcd_debugging_mvcc_(keys_total|current_revision) ([\d.e+]+)$", re.MULTILINE)
_SLOW_SECONDS = 5


def drill(context: Context, instruction: DrillBackup) -> None:
    path, tool, seconds = instruction.path, _restore_tool(instruction), instruction.seconds
    with shelf.workplace(os.path.dirname(path), seconds) as scratch:
        began = time.monotonic()
        verified = shelf.verify(path)
        verified_at = _passed(began, "the file is whole; now it is restored")
        data = os.path.join(scratch, "data")
        check_space(data, 2 * os.path.getsize(path))
        restore = etcd_programs.restore(tool, [path, "--data-dir", data], seconds)
        if not restore.ok:
            why = etcd_programs.last_words(restore.error)
            raise StepFailed(f"{os.path.basename(tool)} could not restore {path}: {why}")
        restored_at = _passed(verified_at, "it is restored; now the scratch etcd starts")
        try:
            keys, revision = scratch_etcd.ask(
                instruction.etcd, scratch, (), lambda: _read(context.login, seconds), seconds
            )
        except scratch_etcd.NotServing as error:
            raise StepFailed(f"etcd does not serve what was restored from {path}: {error}") from None
    if revision < verified.progress.revision:
        raise StepFailed(f"{path} holds revision {verified.progress.revision}, and etcd came up on it at {revision}.")
    ended = time.monotonic()
    context.notes += [
        f"the drill has passed: {keys} keys at revision {revision}, in {ended - began:.1f} s",
        f"verifying took {verified_at - began:.1f} s, restoring {restored_at - verified_at:.1f} s, "
        f"and starting and reading {ended - restored_at:.1f} s",
    ]


def _passed(since: float, progress: str) -> float:
    now = time.monotonic()
    if now - since > _SLOW_SECONDS:
        tell_progress(progress)
    return now


def _restore_tool(instruction: DrillBackup) -> str:
    release = etcd_programs.release_of(instruction.etcd, "--version")
    if release is None:
        raise StepFailed(f"The drill needs this member's etcd program, and {instruction.etcd} does not run as one.")
    tool = etcd_programs.restore_tool(release, [instruction.tool_directory])
    if not tool:
        raise StepFailed(
            "The drill needs the {} of etcd {}.{}, and there is none beside etcd or on the PATH. Install it here: "
            "a restore would need it too.".format(" or ".join(etcd_programs.tool_names(release)), *release)
        )
    return tool


def _read(login: Optional[Json], seconds: int) -> Tuple[int, int]:
    """The number of keys, and the revision. etcd has decoded every record before it serves."""
    caller = Caller({"client_urls": [scratch_etcd.URL]}, login, seconds)
    try:
        # From the key \\0 to the end \\0 means all keys, and field 9 asks only for their count.
        answer = fields_of(caller.call("KV/Range", {1: b"\0", 2: b"\0", 9: 1}))
    except RequestFailed as refusal:
        if not _NEEDS_LOGIN.search(str(refusal)):
            raise
        return _read_metrics(seconds)
    header = answer.get(1)
    return _number(answer, 4), _number(fields_of(header) if isinstance(header, bytes) else {}, 3)


def _number(fields: Fields, number: int) -> int:
    value = fields.get(number)
    return value if isinstance(value, int) else 0


def _read_metrics(seconds: int) -> Tuple[int, int]:
    """etcd's users come back with the data. A cluster that knows them by their certificates has no password for us."""
    with Connection(scratch_etcd.URL, None, seconds) as connection:
        found = dict(_METRIC.findall(connection.request("/metrics").body))
    if len(found) < 2:
        raise StepFailed("The scratch etcd wants a login: set raftmend_etcd_user and raftmend_etcd_password.")
    return int(float(found["keys_total"])), int(float(found["current_revision"]))
