"""A host of the etcd group whose unit is gone, or too broken to tell how it would start etcd."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind, Severity
from ....common.json_type import Json
from ....common.steps import Step, numbered
from ....discovery.installers.traces import ENV_FILES
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.host import Host
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from .program import UNUSABLE
from .unit import INVALID, MASKED, NOT_LOADED

MISSING = Kind(
    "host.unit_missing",
    symptom="`systemctl start etcd` finds no such unit.",
    cause="The unit's file was deleted, or its package was removed. The settings are still there.",
    fix="Put the unit back. Do not remove the member: its data may be sound.",
    errors=("Unit etcd.service not found", "Unit etcd.service could not be found"),
)
_COMMAND = re.compile(r"(?m)^[ \t]*ExecStart[ \t]*=[ \t]*[-@+!:]*(\S+)")


@check
def units_without_member(model: Model, _options: Options) -> Iterator[Finding]:
    for host in model.hosts.values():
        if "etcd" in host.roles and not any(member.host is host for member in model.members):
            unit = next((unit for unit in host.found["units"] if unit["name"] == "etcd.service"), None)
            if finding := _broken_unit(host, unit) if unit and _has_file(unit) else _missing_unit(host):
                yield finding


def _has_file(unit: Json) -> bool:
    """Until a reload, systemd remembers a unit whose file was deleted."""
    return unit["state"].get("LoadState") == "masked" or any(path.endswith(".service") for path in unit["files"])


def _missing_unit(host: Host) -> Finding | None:
    settings = next((path for path in ENV_FILES if path in host.found.get("existing", ())), None)
    others = any("etcd" in unit["name"] and _has_file(unit) for unit in host.found["units"])
    if not settings or others or not host.is_root or any("etcd" in path for path in host.found["manifests"]):
        return None
    step = Step(host.name, "put etcd.service back, from its package, a backup or a peer")
    finding = _finding(MISSING, host, f"its settings are in {settings}, and there is no etcd.service", step, [settings])
    # The package may be a leftover on a host that has lost its manifest.
    return replace(finding, needs=finding.breaks)


def _broken_unit(host: Host, unit: Json) -> Finding | None:
    name, state = unit["name"], unit["state"]
    commands = _COMMAND.findall("\n".join(host.file(path).text or "" for path in unit["files"]))
    if state.get("LoadState") == "masked":
        kind, cause = MASKED, f"{name} is masked or empty, and the host has no other copy of it"
        step = Step(host.name, f"replace {state.get('FragmentPath') or name} with the unit from a backup or a peer")
    elif state.get("LoadState") in NOT_LOADED:
        kind, cause = INVALID, f"systemd refuses {name}{'' if commands else ', which has no ExecStart='}"
        step = Step(host.name, "see what is wrong, and correct it", f"systemd-analyze verify {shlex.quote(name)}")
    elif commands and state.get("ExecMainStatus") in ("203", "126", "127"):
        kind, cause = UNUSABLE, f"{name} starts {commands[-1]}, which is missing or cannot be run"
        step = Step(host.name, "put that file back, or correct ExecStart=", f"systemctl cat {shlex.quote(name)}")
    else:
        return None
    return _finding(kind, host, cause, step, unit["files"])


def _finding(kind: Kind, host: Host, cause: str, step: Step, files: list[str]) -> Finding:
    return Finding(
        kind,
        Severity.CRITICAL,
        (host.name,),
        f"etcd on {host.name} cannot run: {cause}.",
        advice(f"{numbered([step, Step(host.name, 'load it', 'systemctl daemon-reload')])} Then run diagnose again."),
        tuple(("file", path) for path in files),
        breaks=capabilities.all_of(capabilities.defines(host)),
    )
