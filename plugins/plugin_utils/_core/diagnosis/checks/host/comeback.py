"""A service that nothing would start again after a reboot or a crash."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....common.finding_kinds import Kind, Severity
from ....common.steps import on_host
from ....discovery.read_unit_host import read_unit_host
from ....discovery.running import recent_lines
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.host import Process
from ....model.services import Member, Service, State
from ....model.unit_host import unit_state
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import SetUnit
from ..member.members import start
from .links import Action, kill_command, override, start_command, steps_on, systemctl

NOT_AT_BOOT = Kind(
    "host.not_at_boot",
    symptom="The service is down after a reboot, or will be.",
    cause="Its unit is disabled, has no [Install] section, or exists only under /run.",
    fix="On request the unit is enabled, and started if the boot has left it out. One that runs is not restarted.",
)
NO_RESTART = Kind(
    "host.no_restart",
    symptom="Nothing yet. After a crash, the service will stay down.",
    cause="Its unit has no Restart= that covers a failure.",
    fix="Set Restart=on-failure. That restarts nothing.",
)
UNMANAGED = Kind(
    "host.unmanaged",
    symptom="The service works, and its unit is failed, stopped or gone.",
    cause="Somebody started it from a shell, or deleted its unit while it ran.",
    fix="Hand it back to its unit or its pod, while the other members are up.",
    errors=("cannot lock data directory", "db file is flocked by another process"),
)
# These start a unit at each boot, or after a failure, without systemd's knowing.
_OTHER_MANAGERS = re.compile(r"pacemaker|cloudinit")
_WANTERS = ("WantedBy", "RequiredBy", "UpheldBy", "TriggeredBy")


@check
def comeback(model: Model, _options: Options) -> Iterator[Finding]:
    for service in (service for service in model.services if _is_meant_to_last(service, model)):
        state = unit_state(service)
        if service.process and (finding := _unmanaged(service, service.process, state)):
            yield finding
        elif "WantedBy" in state and state.get("LoadState") == "loaded" and not _has_other_manager(service):
            if finding := _not_at_boot(service, state):
                yield _left_out_of_the_boot(service, finding) or finding
            if service.process and (finding := _no_restart(service, state)):
                yield finding


def _is_meant_to_last(service: Service, model: Model) -> bool:
    """Not so an etcd on a worker, or one that systemd-run has started beside the host's member."""
    if not isinstance(service, Member):
        return True
    is_alone = sum(member.host is service.host for member in model.members) == 1
    is_transient = unit_state(service).get("UnitFileState") == "transient"
    return service.host.roles != ("client",) and (is_alone or not is_transient)


def _has_other_manager(service: Service) -> bool:
    return any(map(_OTHER_MANAGERS.search, service.launch.files))


def _warning(kind: Kind, service: Service, summary: str, fix: Fix, *evidence: tuple[str, str]) -> Finding:
    return Finding(kind, Severity.WARNING, (service.host.name,), summary, fix, evidence)


def _not_at_boot(service: Service, state: Mapping[str, str]) -> Finding | None:
    unit, enabling, file = service.unit or "", state.get("UnitFileState", ""), state.get("FragmentPath", "")
    wanters = [name for setting in _WANTERS for name in state.get(setting, "").split()]
    # A target that wants a disabled unit has only not been reloaded yet.
    if enabling in ("disabled", "enabled-runtime"):
        wanters = [name for name in wanters if not name.endswith(".target")]
    if file.startswith(("/run/systemd/system/", "/run/systemd/transient/")):
        keep = f"write {file} as /etc/systemd/system/{unit}, with WantedBy=multi-user.target under [Install]", None
        cause, fix = (
            "exists only under /run",
            advice(steps_on(service, keep, ("enable it", systemctl("enable", service)))),
        )
    elif wanters or enabling not in ("disabled", "enabled-runtime", "linked", "linked-runtime", "static"):
        return None
    elif enabling == "static":
        want = "let the boot start it", f"systemctl add-wants multi-user.target {shlex.quote(unit)}"
        cause, fix = "has no [Install] section, and no unit wants it", advice(steps_on(service, want))
    else:
        cause = "is enabled only for this boot" if enabling == "enabled-runtime" else "is not enabled"
        fix = on_request(f"Enable {unit}.", SetUnit(service.host, unit, "enable", (service,)))
    return _warning(
        NOT_AT_BOOT, service, f"{service} will not start after a reboot: {unit} {cause}.", fix, ("unit", unit)
    )


def _left_out_of_the_boot(service: Service, finding: Finding) -> Finding | None:
    """Nobody has stopped a unit that has logged nothing since the boot."""
    uptime = read_unit_host(service).uptime
    if service.state is not State.STOPPED or not uptime or any(recent_lines(service, uptime)):
        return None
    fix = start(service)
    if fix.remedies and finding.fix.remedies:
        fix = on_request(f"Enable {service.unit}, and start it.", *finding.fix.remedies, *fix.remedies)
    elif fix.remedies:
        then = on_host(service.host.name, ("then start it", systemctl("start", service)))
        fix = advice(f"{finding.fix.text} {then}")
    summary = finding.summary.replace("will not start after a reboot", "was not started at boot")
    return replace(finding, summary=summary, fix=fix, breaks=capabilities.all_of(capabilities.can_run(service)))


def _no_restart(service: Service, state: Mapping[str, str]) -> Finding | None:
    """Debian's on-abnormal covers a kill. A container's engine may have a policy of its own."""
    restart = state.get("Restart")
    if restart not in ("no", "on-success", "on-watchdog") or service.launch.engine or state.get("UpheldBy"):
        return None
    # Its wrapper may be a loop, or a supervisor.
    if service.process and str(service.process.pid) != state.get("MainPID"):
        return None
    fix = advice(steps_on(service, override(service, "let systemd restart it", "Restart=on-failure", "RestartSec=5")))
    summary = f"{service} will stay down after a crash: {service.unit} has Restart={restart}."
    return _warning(NO_RESTART, service, summary, fix, ("unit", service.unit or ""))


def _unmanaged(service: Service, process: Process, state: Mapping[str, str]) -> Finding | None:
    evidence, owner = ("process", f"{process.pid}  ({process.cgroup})"), service.unit or service.manifest
    if not owner:
        cause = "was started by hand" if process.is_by_hand else _lost_unit(service, process)
        write = f"give it a unit with the settings of process {process.pid}, and enable that", None
        summary = f"{service} {cause}, and nothing would start it again."
        return _warning(UNMANAGED, service, summary, advice(steps_on(service, write)), evidence) if cause else None
    # Through `su`, a unit's own process gets a session too.
    is_outside = state.get("ActiveState") in ("inactive", "failed") or state.get("SubState") == "auto-restart"
    if not process.is_by_hand or not (service.manifest or is_outside):
        return None
    actions: list[Action] = [("end it, while the other members are up", kill_command(process.pid))]
    actions += [("start its unit", start_command(service))] if service.unit else []
    summary = f"{service} was started by hand, as process {process.pid}, and keeps {owner} from starting it."
    finding = _warning(UNMANAGED, service, summary, advice(steps_on(service, *actions)), evidence)
    # A restart of ours would go to the unit, and leave this process as it is.
    return replace(finding, breaks=capabilities.all_of(capabilities.can_run(service)))


def _lost_unit(service: Service, process: Process) -> str | None:
    """Every unit that a process of ours runs in is looked up, so one without files is gone."""
    named = re.fullmatch(r"/system\.slice/((?:etcd|kube-apiserver)[^/]*\.service)", process.cgroup)
    if not named or any(unit["name"] == named[1] and unit["files"] for unit in service.host.found["units"]):
        return None
    return f"runs in {named[1]}, whose file is gone"
