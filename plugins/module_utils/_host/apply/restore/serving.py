"""Bring a restored cluster into service: its members, its alarms, and the programs that cache its keys."""

import contextlib
import os
import signal
import time

from ...errors import StepFailed
from ...etcd.client import RequestFailed
from ...etcd.maintenance import Maintenance
from ...protocol import AskApiserver, RestartCaches, SettleRestored, StartService
from ...system.commands import run
from ...system.processes import find_processes
from .. import agreement, gates, launchers, start, stop
from ..context import Context

_CONTROLLERS = ("kube-controller-manager", "kube-scheduler")
# The kernel cuts the name of a process there.
_LONGEST_NAME = 15


def start_service(context: Context, instruction: StartService) -> None:
    launcher = launchers.launcher_for(instruction.target)
    try:
        launcher.check_ready()
        start.check_may_start(context, instruction.target)
    except StepFailed as refusal:
        if not instruction.may_refuse:
            raise
        context.notes.append(f"it stays stopped: {refusal}")
        return
    stop.release(context, instruction.target, instruction.changes, instruction.parked)
    launcher.restart()


def settle(context: Context, instruction: SettleRestored) -> None:
    """A snapshot brings its alarms along, under IDs that no member has now."""
    access = dict(instruction.access)
    if instruction.size > 1:
        agreement.check_hashes(context, access, must_be_equal=True)
    maintenance = Maintenance(access, context.login, context.timeout)
    try:
        for alarm in maintenance.alarms():
            context.changed = True
            maintenance.disarm(alarm)
            context.notes.append(f"the {alarm.name} alarm came back with the snapshot, and is lifted")
    except RequestFailed as error:
        raise StepFailed(f"etcd runs on the restored data, but an alarm could not be lifted: {error}") from None


def ask_apiserver(context: Context, instruction: AskApiserver) -> None:
    """One that refuses to say is not taken to serve, and so restarts. It has listened since before etcd stopped."""
    deadline = time.monotonic() + instruction.seconds
    while True:
        is_ready = gates.api_readiness(instruction.url, context.timeout, instruction.credentials)
        if is_ready is not False or time.monotonic() > deadline:
            context.outputs[instruction.output] = bool(is_ready)
            return
        time.sleep(0.5)


def restart_caches(context: Context, _instruction: RestartCaches) -> None:
    """They watch from a revision that the cluster has not reached, and would miss every change until it does."""
    context.changed = True
    for process in find_processes([name[:_LONGEST_NAME] for name in _CONTROLLERS]):
        if process["in_container"]:
            # kubelet starts it again.
            with contextlib.suppress(ProcessLookupError):
                os.kill(process["pid"], signal.SIGTERM)
            context.notes.append(f"{process['program']} restarts")
    for unit in (*_CONTROLLERS, "kubelet"):
        if run(["systemctl", "is-active", "--quiet", unit], timeout=30).ok:
            answer = run(["systemctl", "restart", unit], timeout=context.restart_timeout)
            context.notes.append(f"{unit} has restarted" if answer.ok else f"{unit} did not restart: {answer.error}")
