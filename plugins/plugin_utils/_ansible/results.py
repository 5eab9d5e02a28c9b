"""The result that a role leaves: in a variable, and in the statistics that AWX keeps as a job's artifacts.

Ansible keeps no statistics of a task that fails, and prints its whole result. So the task that returns this always
passes, and the role `collect` has the task that fails afterwards.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from typing import Any

from .._core.common.json_type import Json
from .base import Action, as_printable
from .workspace import FAILING_HOSTS, FAILURE

_OPENS_A_TEMPLATE = re.compile(r"\{(?=[{%#])|#(?=jinja2:)")


def role_result(
    action: Action, role: str, report: Json | None, failure: str | None, suspects: Sequence[str] = (), **more: Any
) -> Json:
    """`report` is None where it came to no diagnosis. `suspects` are the hosts that the failure is about."""
    message = as_printable(failure or (report["verdict"]["text"] if report else ""))
    result = {
        "msg": message,
        "status": report["verdict"]["status"] if report else "error",
        "findings": report["findings"] if report else [],
        "not_checked": report["not_checked"] if report else [],
        "upgrade": report.get("upgrade") if report else None,
        **more,
    }
    action.workspace.save(FAILURE, message)
    action.workspace.save(FAILING_HOSTS, _failing_hosts(action, suspects) if failure else [])
    # AWX hands artifacts to the next job as extra variables. There `diagnose_result` would hide that job's own
    # result, and an unknown name that begins with raftmend_ would be refused.
    stats = {f"etcd_{role}_result": _artifact({**result, "failed": bool(failure)})}
    return {**result, "ansible_stats": {"data": stats, "per_host": False, "aggregate": False}}


def _failing_hosts(action: Action, suspects: Sequence[str]) -> list[str]:
    """Ansible's last message and its recap name the first of these that runs the role."""
    in_play = [str(host) for host in action.variables["ansible_play_batch"]]
    # Under `when` or `run_once`, a host of the play may be left out of the role. A failure there would be lost.
    taking_part = [] if action._task.delegate_to else in_play
    named = [host for host in suspects if host in taking_part and action.workspace.was_visited(host)]
    return named[:1] or in_play


def _artifact(result: Json) -> Json:
    """As JSON, a text loses Ansible's mark that it must not be templated."""
    artifact: Json = _without_templates(result)
    if "installer_settings" in result:
        files = result["installer_settings"].items()
        exact = {name: base64.b64encode(text.encode(errors="backslashreplace")).decode() for name, text in files}
        artifact["installer_settings_base64"] = exact
    return artifact


def _without_templates(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_templates(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_templates(item) for item in value]
    return _OPENS_A_TEMPLATE.sub(r"\g<0> ", value) if isinstance(value, str) else value
