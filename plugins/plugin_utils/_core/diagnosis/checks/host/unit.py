"""The unit itself: whether systemd has loaded it, and can set up its process."""

from __future__ import annotations

import shlex

from ....common.finding_kinds import Kind
from ....model.services import Service, State
from ....model.unit_host import UnitHost, unit_state
from ... import capabilities
from ...findings import Finding, advice, on_request
from ...remedies import SetUnit, Start
from ..member.members import start
from ..member.start_rule import why_not_start
from .links import broken, by_hand, correct, has_failed, mended_by_a_start

MASKED = Kind(
    "host.unit_masked",
    symptom="systemd refuses to start the unit.",
    cause="Somebody masked it, or its file is empty.",
    fix="On request it is unmasked and started, if it still has its WAL and is still a member.",
    errors=("is masked",),
)
INVALID = Kind(
    "host.unit_invalid",
    symptom="systemd refuses the unit, or fails before it has run the program.",
    cause="The unit has a setting that systemd cannot read or carry out, or it starts no etcd.",
    fix="Correct the unit. `systemd-analyze verify` names the line.",
    errors=("has a bad unit file setting", "Service has no ExecStart", "Failed at step", "status=209/STDOUT"),
)
NO_DIRECTORY = Kind(
    "host.working_directory",
    symptom="The unit fails at once, and the program logs nothing.",
    cause="Its WorkingDirectory is missing, or closed to its user.",
    fix="Make the directory, or correct WorkingDirectory=.",
    errors=("Failed at step CHDIR", "status=200/CHDIR"),
)
START_LIMIT = Kind(
    "host.start_limit",
    symptom="systemd refuses to start the unit, though the program has not failed.",
    cause="It was restarted too often in a short time.",
    fix="The count is reset and it is started, if it still has its WAL and is still a member.",
    errors=("Start request repeated too quickly", "start-limit-hit"),
)
NOT_LOADED = ("bad-setting", "error")
SAID_OF_SETTINGS = ("Refusing", "not an absolute path", "not absolute", "Neither a valid executable", "Invalid section")
# systemd's own exit statuses, with the setting that it could not carry out. Other links cover 200 and 203.
_STEPS = {
    201: "Nice=", 205: "a Limit setting", 206: "OOMScoreAdjust=",
    208: "StandardInput=", 209: "StandardOutput=", 210: "RootDirectory=", 211: "IOSchedulingClass=",
    213: "SecureBits=", 214: "CPUSchedulingPolicy=", 215: "CPUAffinity=", 216: "Group= or SupplementaryGroups=",
    217: "User=", 218: "AmbientCapabilities= or CapabilityBoundingSet=", 219: "its control group",
    222: "StandardError=", 224: "PAMName=", 225: "PrivateNetwork=", 226: "a Protect, Private or Paths setting",
    227: "NoNewPrivileges=", 228: "SystemCallFilter=", 229: "SELinuxContext=", 231: "AppArmorProfile=",
    232: "RestrictAddressFamilies=", 233: "RuntimeDirectory=", 237: "KeyringMode=", 238: "StateDirectory=",
    239: "CacheDirectory=", 240: "LogsDirectory=", 241: "ConfigurationDirectory=", 242: "NUMAPolicy=",
    243: "LoadCredential=",
}  # fmt: skip


def masked(service: Service, _facts: UnitHost) -> Finding | None:
    if not service.unit or unit_state(service).get("LoadState") != "masked":
        return None
    unmask = SetUnit(service.host, service.unit, "unmask", (service,))
    if service.state is State.RUNNING:
        fix = on_request(f"Unmask {service.unit}.", unmask)
    elif why := why_not_start(service, service):
        fix = advice(f"Leave it masked for now. {why}")
    else:
        fix = on_request("Find out why it was masked. Then unmask it, and start it.", unmask, Start(service))
    return broken(MASKED, service, f"its unit {service.unit} is masked", fix)


def not_loaded(service: Service, _facts: UnitHost) -> Finding | None:
    if unit_state(service).get("LoadState") not in NOT_LOADED:
        return None
    verify = "see which line is wrong, and correct it", f"systemd-analyze verify {shlex.quote(service.unit or '')}"
    cause = f"systemd refuses a setting of {service.unit}"
    return broken(INVALID, service, cause, by_hand(service, verify), said=SAID_OF_SETTINGS)


def working_directory(service: Service, facts: UnitHost) -> Finding | None:
    directory, user = facts.text("WorkingDirectory"), facts.text("User") or "root"
    # systemd makes these itself.
    if not has_failed(service) or facts.text("StateDirectory") or facts.text("RuntimeDirectory"):
        return None
    if directory in facts.missing_paths:
        cause, needs = "does not exist", capabilities.belongs(service)
        action = "make it, unless a volume belongs there", shlex.join(["install", "-d", "-m700", "-o", user, directory])
    elif facts.closed_directory:
        # Where that is the data directory, the finding of its rights can mend it.
        cause, needs = f"is closed to the user {user} by {facts.closed_directory}", capabilities.can_run(service)
        action = "let users pass through", shlex.join(["chmod", "a+x", facts.closed_directory])
    else:
        return None
    cause = f"its WorkingDirectory {directory} {cause}"
    return broken(NO_DIRECTORY, service, cause, by_hand(service, action), said=["step CHDIR"], needs=[needs])


def failed_step(service: Service, facts: UnitHost) -> Finding | None:
    endings = (each.status for each in facts.commands if each.ending == "exited" and not each.may_fail)
    status = next((status for status in endings if status in _STEPS), None)
    if status is None or not has_failed(service):
        return None
    cause = f"at its last start, systemd could not apply {_STEPS[status]} (status {status})"
    return broken(INVALID, service, cause, by_hand(service, correct(service, _STEPS[status])), said=["Failed at step"])


def start_limit(service: Service, facts: UnitHost) -> Finding | None:
    """After a failure of the program, the limit is only a consequence."""
    ended_well = facts.signal == 15 or facts.number("ExecMainStatus") == 0
    if service.state is not State.CRASHED or not facts.text("Result").startswith("start-limit") or not ended_well:
        return None
    summary = f"{service} is down: it was started too often in a short time, and systemd now refuses to start it."
    return mended_by_a_start(START_LIMIT, service, summary, start(service))
