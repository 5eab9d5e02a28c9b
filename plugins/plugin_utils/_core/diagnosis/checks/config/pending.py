"""The files against the running process."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....formats.launch.paths import host_path
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.services import Member, Service
from ... import capabilities
from ...findings import Finding, on_request
from ...registry import check
from ...remedies import Restart
from .settings import CLOCK_SLACK

PENDING_RESTART = Kind(
    "config.pending_restart",
    symptom="An edit has no effect, or a restart for another reason changes how the program behaves.",
    cause="The files were edited after the process started.",
    fix="Restart it, on request, or take the edit back.",
)

# etcd ignores these once it has a WAL, and kubespray rewrites the state right after the first start.
_FIRST_START_ONLY = ("initial-cluster", "initial-cluster-state", "initial-cluster-token")


@check
def pending_edits(model: Model, _options: Options) -> Iterator[Finding]:
    for service in model.services:
        changed = _changed_settings(service)
        evidence = [
            ("setting", f"{name} is {service.live_config.text(name)!r} now, and {_next_value(service, name)}")
            for name in changed
        ]
        if file := _edited_config_file(service):
            evidence.append(("file", f"{file} was written after the process started"))
        if evidence:
            yield Finding(
                PENDING_RESTART,
                Severity.WARNING if changed else Severity.INFO,
                (service.host.name,),
                f"{service.program} runs with other settings than its files hold: {listed(changed)}."
                if changed
                else f"{service.program} may run with other settings than its config file holds.",
                on_request(f"Restart {service.program}, or take the edit back.", Restart(service)),
                tuple(evidence),
                needs=capabilities.all_of(
                    capabilities.starts(service),
                    *(
                        need(service, name)
                        for name in changed
                        for need in (capabilities.chooses, capabilities.unedited)
                    ),
                ),
            )


def _changed_settings(service: Service) -> list[str]:
    running, launch = service.running_config, service.launch
    if not running or not service.host.is_root or any(word.opaque for word in launch.args):
        return []
    if any(variable.opaque for variable in launch.env):
        return []
    names = sorted({*service.config.settings, *running.settings})
    if not isinstance(service, Member):
        names = [name for name in names if name.startswith("etcd-")]
    return [
        name
        for name in names
        if name not in _FIRST_START_ONLY
        # This setting acts only at a start, so removing it needs no restart.
        and (name != "force-new-cluster" or service.config.enabled(name))
        and service.config.value(name) != running.value(name)
        and "REDACTED_" not in running.text(name)
    ]


def _next_value(service: Service, name: str) -> str:
    origin = service.config.origin(name)
    return f"{service.config.text(name)!r} after a restart" + (f"  ({origin})" if origin else "")


def _edited_config_file(service: Service) -> str | None:
    # k3s writes etcd's file after its own process has started.
    if not service.running_config:
        return None
    path = service.config.file and host_path(service.launch, service.config.file)
    modified = service.host.file(path).modified if path else None
    return path if modified and service.process and modified > service.process.started + CLOCK_SLACK else None
