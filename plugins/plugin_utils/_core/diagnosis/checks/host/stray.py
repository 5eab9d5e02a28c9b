"""An etcd that belongs to no cluster, on a member's host."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.steps import on_host
from ....common.wording import listed
from ....inventory.options import Options
from ....model.addresses import LISTEN
from ....model.cluster import Model
from ....model.host import Process, Stray
from ....model.services import Member, State
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import EndStray, Start
from ..member.members import incoming, outage
from ..member.start_rule import why_not_start
from .links import Action, by_hand, kill_command, steps_on

STRAY = Kind(
    "host.stray_etcd",
    symptom="A member cannot start, and clients on its host meet an empty etcd.",
    cause="Somebody ran a bare `etcd`, or a package's own unit started one. It has the member's ports.",
    fix="On request the stray process is ended, and the member is started. Never add the stray to the cluster.",
    errors=("bind: address already in use",),
)


@check
def strays(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        for stray in (stray for stray in member.host.strays if stray.beside == member.key):
            if stray.process and stray.ports and member.state is not State.RUNNING:
                yield _in_the_way(member, stray, stray.process)
            else:
                yield _beside(member, stray)


def _in_the_way(member: Member, stray: Stray, process: Process) -> Finding:
    ports = f"port{'s' if len(stray.ports) > 1 else ''} {listed(stray.ports)}"
    origin = f" of {stray.unit}" if stray.unit else " in a container" if process.in_container else ""
    return Finding(
        STRAY,
        outage(member),
        (member.host.name,),
        f"{member} cannot run: a stray etcd, process {process.pid}{origin}, holds {ports}.",
        _ending(member, stray, process),
        _evidence(stray),
        risk=member.cluster.risk,
        # Whoever dials the member there meets the stray.
        breaks=capabilities.all_of(
            capabilities.can_run(member),
            *(capabilities.listens(member, port) for port in LISTEN),
            *(capabilities.dials(link.source, link.url) for link in incoming(member)),
        ),
    )


def _ending(member: Member, stray: Stray, process: Process) -> Fix:
    units = (unit["state"] for unit in member.host.found["units"] if unit["name"] == stray.unit)
    comes_back = process.in_container or any(state.get("Restart") in ("always", "on-success") for state in units)
    if comes_back or member.parked or why_not_start(member, member):
        return by_hand(member, _stopping(stray))
    # kubelet tries again by itself, though only after its back-off.
    start = [Start(member)] if member.unit or member.state is State.CRASHED else []
    text = f"Stop process {process.pid}, and start the member. The stray's own data stays."
    at_boot = f"also keep {stray.unit} from starting at the next boot", _stopping(stray)[1]
    disable = on_host(member.host.name, at_boot) if stray.unit else ""
    return on_request(f"{text} {disable}".strip(), EndStray(member, process), *start, afterwards=disable)


def _stopping(stray: Stray) -> Action:
    if stray.unit or not stray.process:
        return "stop the stray for good", f"systemctl disable --now {shlex.quote(stray.unit or '')}"
    if stray.process.in_container:
        return (
            f"find the container of process {stray.process.pid}, and remove it",
            f"cat /proc/{stray.process.pid}/cgroup",
        )
    return "stop the stray", kill_command(stray.process.pid)


def _beside(member: Member, stray: Stray) -> Finding:
    if stray.process and not stray.unit:
        summary = f"A stray etcd, process {stray.process.pid}, runs beside {member}. It is in no cluster."
    else:
        summary = f"{stray.unit} starts a stray etcd, which takes the ports of {member} whenever it starts first."
    fix = advice(steps_on(member, _stopping(stray)))
    return Finding(STRAY, Severity.WARNING, (member.host.name,), summary, fix, _evidence(stray))


def _evidence(stray: Stray) -> tuple[tuple[str, str], ...]:
    facts = {
        "unit": stray.unit,
        "process": stray.process and shlex.join(stray.process.args),
        "its data": stray.data_dir,
    }
    return tuple((label, text) for label, text in facts.items() if text)
