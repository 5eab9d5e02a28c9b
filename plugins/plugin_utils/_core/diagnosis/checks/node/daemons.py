"""What goes wrong alike for kubelet and for a runtime: the unit and the program."""

from __future__ import annotations

from shlex import quote

from ....common.finding_kinds import Kind
from ....common.steps import on_host
from ....discovery.definition import idle_state
from ....model.node import Daemon, Node, unit_states
from ....model.services import State
from ...findings import advice, automatic, on_request
from ...remedies import SetUnit
from .kinds import NOT_ENABLED, Fault

_RELATIONS = ("WantedBy", "RequiredBy", "BoundBy", "TriggeredBy", "UpheldBy")


def restart(node: Node, daemon: Daemon) -> str:
    return on_host(node.host.name, (f"then restart {daemon.name}", restart_command(daemon)))


def reload_and_restart(node: Node, daemon: Daemon) -> str:
    """After an edit of its unit."""
    return on_host(
        node.host.name, (f"then restart {daemon.name}", f"systemctl daemon-reload; {restart_command(daemon)}")
    )


def restart_command(daemon: Daemon) -> str:
    """After a crash loop, systemd may refuse a start until it is told to forget the failures."""
    unit = quote(daemon.unit)
    return f"systemctl reset-failed {unit}; systemctl restart {unit}"


def cannot_be_executed(node: Node, daemon: Daemon, kind: Kind) -> Fault | None:
    host, again = node.host.name, restart(node, daemon)
    if daemon.program_error:
        step = f"Install the same release of {daemon.name} again."
        if "executed" in daemon.program_error:
            step = on_host(host, ("make it executable", f"chmod 755 {quote(daemon.program)}"))
        return Fault(kind, f"its program {daemon.program} {daemon.program_error}", advice(f"{step} {again}"))
    for path in daemon.missing_files:
        return Fault(kind, f"its unit needs {path}, which does not exist", advice(f"Restore it. {again}"))
    if daemon.state.get("LoadState") in ("bad-setting", "error"):
        fix = on_host(host, ("see which line is wrong, and correct it", f"systemd-analyze verify {quote(daemon.unit)}"))
        return Fault(
            kind, f"systemd refuses its unit {daemon.unit}", advice(f"{fix} {reload_and_restart(node, daemon)}")
        )
    return None


def frozen(node: Node, daemon: Daemon, kind: Kind) -> Fault:
    if daemon.is_held:
        wait = "Wait: it goes on by itself when etcd has finished. If it went on now, its probe would kill the member."
        return Fault(kind, "is suspended while etcd defragments", advice(wait))
    return Fault(
        kind, "is frozen by a signal", advice(on_host(node.host.name, ("let it go on", f"kill -CONT {daemon.pid}")))
    )


def idle(node: Node, daemon: Daemon, kind: Kind) -> Fault:
    """It does not run, and nothing is known that would keep it from starting."""
    unit = daemon.unit
    if "ActiveState" not in daemon.state:
        return Fault(kind, "does not run, and has no unit", advice(f"Install {daemon.name} again, or start it."))
    evidence = (("unit", f"{unit} is {daemon.state['ActiveState']} ({daemon.state.get('SubState', 'unknown')})"),)
    start = SetUnit(node.host, unit, "start", node.pods)
    enabling = _enabling(node, daemon)
    if daemon.is_masked:
        return Fault(kind, "is masked", on_request(f"Unmask and start {unit}.", *enabling, start), evidence)
    if idle_state(dict(daemon.state)) is State.STOPPED:
        cause = "is stopped, and is not started at boot" if enabling else "has been stopped"
        fix = on_request(f"{'Enable and start' if enabling else 'Start'} {unit}.", *enabling, start)
        return Fault(kind, cause, fix, evidence)
    if daemon.state["ActiveState"] == "failed":
        return Fault(kind, "has crashed", automatic(f"Start {unit}.", start), evidence)
    look = on_host(node.host.name, ("see what holds it up", f"systemctl list-jobs; journalctl -n 50 -u {quote(unit)}"))
    return Fault(kind, "does not come up", advice(look), evidence)


def not_enabled(node: Node, daemon: Daemon) -> Fault | None:
    remedies = _enabling(node, daemon)
    if not remedies:
        return None
    state, verb = ("masked", "Unmask") if daemon.is_masked else ("disabled", "Enable")
    return Fault(NOT_ENABLED, f"{daemon.unit} is {state}", on_request(f"{verb} {daemon.unit}.", *remedies))


def _enabling(node: Node, daemon: Daemon) -> list[SetUnit]:
    if daemon.is_masked:
        return [SetUnit(node.host, daemon.unit, action, node.pods) for action in ("unmask", "enable")]
    # kops starts both from a unit of its own at each boot.
    is_off = daemon.state.get("UnitFileState") == "disabled" and all(each.installer != "kops" for each in node.pods)
    return [SetUnit(node.host, daemon.unit, "enable", node.pods)] if is_off and not _is_pulled_in(node, daemon) else []


def _is_pulled_in(node: Node, daemon: Daemon) -> bool:
    """Another unit starts it. Whether kubelet is enabled is a finding of its own."""
    states = unit_states(node.host)
    starters = (unit for relation in _RELATIONS for unit in daemon.state.get(relation, "").split())
    return any(
        unit == node.kubelet.unit or states.get(unit, {}).get("UnitFileState") != "disabled" for unit in starters
    )
