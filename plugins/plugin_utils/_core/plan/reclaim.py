"""The steps that make a cluster's databases smaller: compact once, defragment each member in turn, disarm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._host.etcd.answers import database_sizes
from ....module_utils._host.etcd.room import room_to_defragment
from ....module_utils._host.protocol import Compact, Defragment, DisarmAlarm
from ..diagnosis.checks.storage.database import size_text
from ..diagnosis.defrag_releases import guarded_faults, why_unsafe
from ..diagnosis.remedies import ReclaimSpace
from ..inventory.options import Options
from ..model.cluster import Cluster
from ..model.services import ApiServer, Member
from .targets import target
from .types import OUTSIDE_LIMIT, Refused, Step, Task, reasons_of

# The seconds that a busy host may need to suspend kubelet.
_MARGIN = 5


class Reclaiming:
    def __init__(self, cluster: Cluster, tasks: Sequence[Task], options: Options) -> None:
        self._cluster, self._options = cluster, options
        wanted = [
            (task, remedy)
            for task in tasks
            for remedy in task.remedies
            if isinstance(remedy, ReclaimSpace) and remedy.member in cluster.members
        ]
        self.tasks = [task for task, _unused in wanted]
        self._remedies = sorted((remedy for _unused, remedy in wanted), key=lambda remedy: remedy.member.is_leader)
        self._lifts_alarm = any(remedy.quota is not None for remedy in self._remedies)
        for task, remedy in wanted:
            self._check(task, remedy)

    def _check(self, task: Task, remedy: ReclaimSpace) -> None:
        """One member's refusal is that of all, so that a run does not begin what it cannot finish."""
        member = remedy.member
        if not member.host.changeable:
            # A member that was left out would raise the alarm again.
            if self._lifts_alarm:
                raise Refused(f"Every member has to be defragmented, and {task.host.name} {OUTSIDE_LIMIT}", self.tasks)
            raise Refused(f"{task.host.name} {OUTSIDE_LIMIT}", [task])
        # How much a compaction leaves is known only afterwards, when the host checks its disk.
        why = None if remedy.compacts else _why_no_room(member, takes_writes=not self._lifts_alarm)
        # The repair of NOSPACE is asked for by name, and the cluster takes no writes until it is made.
        if why := why or (None if task.request.allowed else why_not_now(member, self._options, self._lifts_alarm)):
            raise Refused(why, self.tasks)

    def notes(self) -> Iterator[str]:
        for member in (remedy.member for remedy in self._remedies):
            yield from filter(None, (why_unsafe(member.version), *guarded_faults(member.version)))
            if (patience := _probe_patience(member, self._lifts_alarm)) is not None:
                when = f"that takes longer than {patience} s" if patience else "of a member"
                yield f"During a defragmentation {when}, kubelet is suspended, so that no liveness probe kills a pod."

    def steps(self) -> Iterator[Step]:
        if not self._remedies:
            return
        first, reasons = self._remedies[0].member, reasons_of(self.tasks)
        if any(remedy.compacts for remedy in self._remedies):
            yield compaction_step(first, reasons)
        yield from (self._defragment(remedy, reasons) for remedy in self._remedies)
        if self._lifts_alarm:
            yield Step(first.host.name, "lift the NOSPACE alarm", (DisarmAlarm(first.access),), reasons)

    def _defragment(self, remedy: ReclaimSpace, reasons: tuple[str, ...]) -> Step:
        member, cluster = remedy.member, self._cluster
        instruction = Defragment(
            target(member, member, cluster),
            remedy.quota,
            # A smaller cluster has no member to spare. It refuses writes anyway, or the operator has consented.
            gated=cluster.size > 2,
            output=sizes_output(member),
            seconds=self._options.defrag_timeout,
            probe_patience=_probe_patience(member, self._lifts_alarm),
        )
        availability = f"{cluster.size - 1} of {cluster.size} members serve"
        availability += ", and this host's kube-apiserver waits" if _dependants(member) else ""
        title = "hand leadership over, and defragment" if member.is_leader and cluster.size > 1 else "defragment"
        return Step(member.host.name, f"{title} the database", (instruction,), reasons, availability=availability)


def compaction_step(member: Member, reasons: tuple[str, ...]) -> Step:
    return Step(member.host.name, "compact the history", (Compact(member.access),), reasons)


def sizes_output(member: Member) -> str:
    return f"sizes {member.host.name} {member.key}"


def why_not_now(member: Member, options: Options, has_alarm: bool) -> str | None:
    """What speaks against its defragmentation, whatever the size of its database."""
    cluster = member.cluster
    if (why := why_unsafe(member.version)) and not options.defrag_unsafe:
        return f"{why} Upgrade first, or accept that risk with raftmend_defrag_unsafe=true."
    if cluster.up < cluster.size:
        return f"Only {cluster.up} of {cluster.size} members are up. Run raftmend.etcd.diagnose, and mend that first."
    if cluster.size <= 2 and not (options.allow_downtime or has_alarm):
        size = "the only member" if cluster.size == 1 else "one of only two members"
        return f"{member} is {size}, and serves nothing while it is defragmented. Set raftmend_allow_downtime=true."
    return None


def _why_no_room(member: Member, takes_writes: bool) -> str | None:
    total, in_use = database_sizes(member.answers)
    free, needed = member.storage.free_bytes, room_to_defragment(in_use or total, takes_writes)
    if free is None or free >= needed:
        return None
    return (
        f"{member.storage.path} on {member.host.name} has {size_text(free)} free, and a copy of the database needs "
        f"{size_text(needed)}. Make room there first."
    )


def _dependants(member: Member) -> list[ApiServer]:
    """The kube-apiservers on its host that dial no other member."""
    local = (each for each in member.cluster.apiservers if each.host is member.host and each.links)
    return [each for each in local if all(link.target is member for link in each.links)]


def _probe_patience(member: Member, has_alarm: bool) -> int | None:
    """The seconds for which it may be silent, with one failure to spare for the probe that is then under way."""
    pods = (service.pod for service in (member, *_dependants(member)) if service.pod)
    probes = [probe for pod in pods for probe in pod.probes if probe.name == "livenessProbe"]
    if not probes:
        return None
    # An alarm fails some probes already, and kubelet does not tell its count.
    return 0 if has_alarm else max(0, min((each.failure_threshold - 2) * each.period for each in probes) - _MARGIN)
