"""The steps that lift a NOSPACE alarm: compact once, defragment each member in turn, disarm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._host.protocol import Compact, Defragment, DisarmAlarm
from ..diagnosis.remedies import ReclaimSpace
from ..model.cluster import Cluster
from ..model.services import Member
from .targets import target
from .types import OUTSIDE_LIMIT, Refused, Step, Task, reasons_of


class Reclaiming:
    def __init__(self, cluster: Cluster, tasks: Sequence[Task]) -> None:
        self._cluster = cluster
        wanted = [
            (task, remedy)
            for task in tasks
            for remedy in task.remedies
            if isinstance(remedy, ReclaimSpace) and remedy.member in cluster.members
        ]
        self.tasks = [task for task, _unused in wanted]
        self._quotas = {remedy.member: remedy.quota for _unused, remedy in wanted}
        # A member that was left out would raise the alarm again.
        if outside := [member.host.name for member in self._quotas if not member.host.changeable]:
            raise Refused(f"Every member has to be defragmented, and {outside[0]} {OUTSIDE_LIMIT}", self.tasks)

    def steps(self) -> Iterator[Step]:
        members = sorted(self._quotas, key=lambda member: member.is_leader)
        if not members:
            return
        first, reasons = members[0], reasons_of(self.tasks)
        yield Step(first.host.name, "compact the history", (Compact(first.access),), reasons)
        yield from (self._defragment(member, reasons) for member in members)
        yield Step(first.host.name, "lift the NOSPACE alarm", (DisarmAlarm(first.access),), reasons)

    def _defragment(self, member: Member, reasons: tuple[str, ...]) -> Step:
        size = self._cluster.size
        # A smaller cluster has no member to spare, and refuses writes anyway, so the gate is skipped.
        instruction = Defragment(target(member, member, self._cluster), self._quotas[member], gated=size > 2)
        availability = f"{size - 1} of {size} members stay up" if size > 2 else "reads pause meanwhile"
        return Step(member.host.name, "defragment the database", (instruction,), reasons, availability=availability)
