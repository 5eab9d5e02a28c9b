"""The steps that mend a host so that a service can run there. They come before every start and restart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._host.protocol import ChangeUnit, EndProcess, GiveDirectories, Instruction, Target, VerifyStart
from ..diagnosis.checks.member.start_rule import why_not_start
from ..diagnosis.remedies import EndStray, GiveData, HostRemedy, SetUnit
from ..model.cluster import Cluster, Model
from ..model.services import Member, Service, State
from .start_blockers import pending_edits
from .targets import target
from .types import OUTSIDE_LIMIT, Refused, Step, Task, reasons_of

_ORDER = ("unmask", "enable", "start")


class HostRepairs:
    def __init__(self, model: Model, tasks: Sequence[Task]) -> None:
        self._model = model
        self._wishes: dict[HostRemedy, list[Task]] = {}
        for task in tasks:
            for remedy in task.remedies:
                if isinstance(remedy, HostRemedy):
                    _check(task, remedy)
                    self._wishes.setdefault(remedy, []).append(task)
        self.tasks = [task for tasks in self._wishes.values() for task in tasks]
        # The services that are down, and that kubelet starts by itself once it and the runtime run.
        self.started = {
            service: tasks
            for remedy, tasks in self._wishes.items()
            if isinstance(remedy, SetUnit) and remedy.action == "start"
            for service in remedy.services
            if service.manifest and not service.parked and service.state is not State.RUNNING
        }
        self.starting_tasks = [task for tasks in self.started.values() for task in tasks]
        # Those too that are down and may start by themselves, as a crash loop does.
        self.released: dict[Service, list[Task]] = {
            service: tasks
            for remedy, tasks in self._wishes.items()
            for service in _services(remedy)
            if isinstance(service, Member) and service.state is not State.RUNNING
        }

    def steps(self) -> Iterator[Step]:
        for remedy, tasks in sorted(self._wishes.items(), key=lambda wish: _rank(wish[0])):
            title, instruction = self._instruction(remedy, tasks)
            yield Step(tasks[0].host.name, title, (instruction,), reasons_of(tasks))

    def waits(self, program: str) -> Iterator[Step]:
        for service in self.started:
            if service.program == program:
                yield Step(service.host.name, f"wait for {program} to serve", (VerifyStart(self._target(service)),))

    def _instruction(self, remedy: HostRemedy, tasks: Sequence[Task]) -> tuple[str, Instruction]:
        match remedy:
            case SetUnit(_, unit, action, services):
                return f"{action} {unit}", ChangeUnit(unit, action, [self._target(service) for service in services])
            case GiveData(member, user):
                critical = reasons_of(task for task in tasks if task.request.critical)
                instruction = GiveDirectories(self._target(member), user, reasons_of(tasks), critical)
                return f"give the data in {member.storage.path} to the user {user}", instruction
            case EndStray(member, process):
                return f"end the stray etcd, process {process.pid}", EndProcess(
                    self._target(member), process.pid, process.started
                )

    def _target(self, service: Service) -> Target:
        cluster = next((each for each in self._model.clusters if service in each.services), Cluster([]))
        return target(service, service, cluster)


def _services(remedy: HostRemedy) -> tuple[Service, ...]:
    return remedy.services if isinstance(remedy, SetUnit) else (remedy.member,)


def _rank(remedy: HostRemedy) -> tuple[int, bool]:
    """kubelet starts last, since it needs the runtime."""
    if not isinstance(remedy, SetUnit):
        return -1, False
    return _ORDER.index(remedy.action), remedy.unit.startswith("kubelet")


def _check(task: Task, remedy: HostRemedy) -> None:
    if not task.host.changeable:
        raise Refused(f"{task.host.name} {OUTSIDE_LIMIT}", [task])
    for service in _services(remedy):
        if isinstance(service, Member) and (why := why_not_start(service, service)):
            raise Refused(why, [task])
        if isinstance(remedy, SetUnit) and remedy.action == "start" and (pending := pending_edits(service, service)):
            raise Refused(
                f"{remedy.unit} must not be started now: {service} would restart at once, unchecked, with edits that "
                f"somebody made after it started ({', '.join(pending)}). Take them back, or start it by hand.",
                [task],
            )
