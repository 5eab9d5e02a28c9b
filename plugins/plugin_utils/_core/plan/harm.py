"""Refuse a plan that would leave the cluster with a new fault, or end a process that would not come back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ..common.finding_kinds import KINDS, Severity
from ..diagnosis.checks.installer.inventory import INVENTORY
from ..diagnosis.findings import Finding
from ..diagnosis.folding import fold
from ..diagnosis.policy.validate import SETTING
from ..inventory.options import Options
from ..model.services import Service, State
from .drafts import pki_files
from .effects import Effect, leave_broken
from .history import ROLLBACK
from .moving import readdressings
from .projection import Projection
from .types import Refused, Task


def check_services_come_back(projection: Projection, effects: Sequence[Effect]) -> None:
    for effect in effects:
        if effect.restarts and effect.before.state is State.RUNNING and (why := projection.why_not_back(effect)):
            leave_broken(effect, why)


def check_hosts_can_run(
    projection: Projection, starting: Mapping[Service, Sequence[Task]], tasks: Sequence[Task]
) -> None:
    """A service that its host or its data keeps from running starts only in a plan that mends that too."""
    for service, wishes in starting.items():
        planned = {task.request.id for task in tasks if task.host is service.host}
        obstacles = projection.obstacles(service)
        mended = [finding for finding in obstacles if finding.id in planned and finding.fix.remedies]
        for finding in obstacles:
            # What a mended fault explains goes away with it.
            if finding not in mended and len(fold([*mended, finding])) > len(fold(mended)):
                raise Refused(f"{service} could not run after a start. {finding.summary}", wishes)


def check_files_are_judged(effects: Sequence[Effect]) -> None:
    """A setting of the operator's own may name any file, and one that was not read cannot be vouched for."""
    for effect in effects:
        before, after = ({file.path for file in pki_files(service)} for service in (effect.before, effect.after))
        unread = sorted(path for path in after - before if effect.before.host.file(path).unchecked)
        if unread and (wishes := [task for task in effect.tasks if task.request.id == SETTING]):
            error = effect.before.host.file(unread[0]).error
            raise Refused(f"The setting is not changed, since {unread[0]} {error} and so cannot be checked.", wishes)


def check_nothing_is_added(
    projection: Projection, tasks: Sequence[Task], options: Options, project: Callable[[list[Task]], Projection]
) -> None:
    """`project` gives the cluster that some of the tasks would make, so that the others can still go ahead."""
    if gaps := projection.broken_checks:
        raise Refused(f"The result could not be checked beforehand. {gaps[0].what}: {gaps[0].why}.", tasks)
    is_rollback = any(task.request.id == ROLLBACK for task in tasks)
    # The inventory is the operator's to correct once a host has moved, and the run writes out how.
    expected = [INVENTORY.id] if readdressings(tasks) else []
    for finding in projection.added:
        # A rollback is asked for in order to get the old state, with its warnings.
        is_accepted = finding.id in (*options.allow, *expected) or finding.waived
        if not is_accepted and (finding.severity is Severity.CRITICAL or not is_rollback):
            raise Refused(_refusal(finding), _causing(finding, tasks, project))


def check_no_fault_is_changed(
    projection: Projection, tasks: Sequence[Task], options: Options, project: Callable[[list[Task]], Projection]
) -> None:
    """A finding that the cluster has already would hide a setting that makes the same fault worse."""
    settings = [task for task in tasks if task.request.id == SETTING]
    changed = [finding for finding in projection.changed if finding.id not in options.allow] if settings else []
    if changed and (others := [task for task in tasks if task not in settings]):
        by_repairs = {finding.summary for finding in project(others).changed}
        changed = [finding for finding in changed if finding.summary not in by_repairs]
    if changed:
        raise Refused(_refusal(changed[0], "change, and not mend,"), settings)


def check_own_ca_stays_trusted(effects: Sequence[Effect]) -> None:
    """Refuse a CA file that lacks the service's own CA. It may shut out clients that the checks cannot see."""
    for effect in effects:
        wishes = [task for task in effect.tasks if task.request.id == SETTING and not task.request.allowed]
        tops = [identity.chain[-1] for identity in effect.before.identities.values() if identity.leaf]
        for name, old in effect.before.trusts.items() if wishes else ():
            new = effect.after.trusts.get(name)
            orphans = [top for top in tops if new and not any(map(top.signed_by, new.roots))]
            if root := next((root for root in old.roots if any(top.signed_by(root) for top in orphans)), None):
                raise Refused(
                    f"The setting is not changed, since {effect.before} would no longer trust {root.subject}, "
                    f"which signed its own certificate. If that is meant, add {SETTING} to raftmend_allow.",
                    wishes,
                )


def _causing(finding: Finding, tasks: Sequence[Task], project: Callable[[list[Task]], Projection]) -> Sequence[Task]:
    """The tasks of the first request without which the finding is not added, on all hosts. Failing that, all."""
    ids = sorted({task.request.id for task in tasks}, key=lambda name: (name != SETTING, name))
    for name in ids if len(ids) > 1 else ():
        try:
            remaining = project([task for task in tasks if task.request.id != name]).added
        except Refused:
            continue
        if not any(other.id == finding.id and set(other.hosts) & set(finding.hosts) for other in remaining):
            return [task for task in tasks if task.request.id == name]
    return tasks


def _refusal(finding: Finding, verb: str = "cause") -> str:
    consent = f"add {finding.id} to raftmend_allow" if finding.id in KINDS else "waive it with raftmend_ignore"
    return (
        f"The change is not made, since it would {verb} the {finding.severity.value} {finding.id} "
        f"on {', '.join(finding.hosts)}: {finding.summary} If that is meant, {consent}."
    )
