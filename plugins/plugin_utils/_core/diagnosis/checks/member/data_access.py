"""Sound data that etcd cannot open: for its user's rights, for the mode that a release demands, or for a lock."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind
from ....common.playbook_command import playbook_step
from ....common.steps import Step, numbered
from ....common.wording import listed
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.data_files import Denial, Holder
from ....model.data_places import wal_path
from ....model.data_verdict import Condition, is_removed, verdict_on
from ....model.services import Member, State
from ... import capabilities
from ...by_hand.nearby_data import start_at_once
from ...findings import Finding, Fix, advice, automatic
from ...registry import check
from ...remedies import GiveData
from .members import outage, whereabouts
from .missing_data import has_lost_data
from .start_rule import why_not_start

DENIED = Kind(
    "member.data_denied",
    symptom="A member exits as it starts. One that runs dies when it next makes or purges a file.",
    cause="Its user may not write its data, or may not pass a directory above it. Often root has restored the data, "
    "or has run etcd by hand.",
    fix="The data is given to its user. A directory above the data is left to you.",
    errors=("cannot access data directory", "failed to list data directory", "cannot write to member directory"),
)
NOT_PRIVATE = Kind(
    "member.data_dir_mode",
    symptom="A member exits as it starts, often just after an upgrade.",
    cause="etcd 3.3.23, 3.3.24 and 3.4.10 to 3.4.12 refuse a data directory with any other mode than 700.",
    fix="Run `chmod 700` on it.",
    errors=('exist without desired file permission "-rwx------"',),
)
LOCKED = Kind(
    "member.data_locked",
    symptom="A member starts, and then waits without a word, or exits.",
    cause="Another process has locked its database: a second etcd, a backup, or a tool that was left open.",
    fix="Let that process finish, or end it.",
    errors=("db file is flocked by another process", "file already locked"),
)
# The first visit takes no longer than this from its list of processes to its look at the clock.
_VISIT_SECONDS = 30


@check
def data_access(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        verdict = verdict_on(member)
        is_new = verdict.condition is Condition.MISSING and not (has_lost_data(member) or is_removed(member))
        if verdict.is_usable or is_new:
            finding = _denied(member, model) or _not_private(member) or _locked(member, model)
            yield from [finding] if finding else ()


def _finding(kind: Kind, member: Member, summary: str, fix: Fix, *evidence: tuple[str, str]) -> Finding:
    return Finding(
        kind,
        outage(member),
        (member.host.name,),
        summary,
        fix,
        (*evidence, *whereabouts(member)),
        risk="it still runs, and will not survive a restart" if member.is_up else member.cluster.risk,
        breaks=capabilities.all_of(capabilities.can_run(member), None if member.is_up else capabilities.starts(member)),
    )


def _and_start(member: Member, step: Step) -> str:
    """kubelet tries again by itself, and systemd may have given up."""
    if member.unit and member.state is State.CRASHED and not why_not_start(member, member):
        return numbered([step, start_at_once(member)])
    return str(step)


def _denied(member: Member, model: Model) -> Finding | None:
    denials, user = member.data.denials, member.launch.user
    if not denials or not user:
        return None
    first = denials[0]
    verb = {"enter": "pass through", "create": "make its data directory in", "write": "write to", "read": "read"}
    summary = (
        f"{member} runs as the user {user}, who may not {verb[first.to]} {first.path}: "
        f"it belongs to {first.owner}, with mode {first.mode:o}."
    )
    rest = (("also", f"{each.path} belongs to {each.owner}, with mode {each.mode:o}") for each in denials[1:3])
    return _finding(DENIED, member, summary, _giving(member, model, user, denials), *rest)


def _giving(member: Member, model: Model, user: str, denials: tuple[Denial, ...]) -> Fix:
    host, path = member.host.name, member.storage.path or ""
    own = tuple(f"{place}/" for place in (path, wal_path(member)) if place)
    # A denial names a path with its links resolved, so the data directory may go by another name there.
    real = f"{member.storage.real_path or path}/"
    above = [each.path for each in denials if each.to == "enter" and not f"{each.path}/".startswith((*own, real))]
    if above:
        opening = Step(host, "let every user pass through", shlex.join(["chmod", "o+x", *above]))
        if len(above) == len(denials):
            return advice(_and_start(member, opening))
        repair = playbook_step(f"give the data to the user {user}", "repair", model.invocation)
        return advice(numbered([opening, repair]))
    if member.storage.has_wal:
        return automatic(f"Give the data to the user {user}.", GiveData(member, user))
    create, give = ["install", "-d", "-m", "700", path], ["chown", "-R", user, path]
    return advice(str(Step(host, "give it the directory", f"{shlex.join(create)} && {shlex.join(give)}")))


def _not_private(member: Member) -> Finding | None:
    version, paths = member.version, member.data.not_private
    if not paths or not version or not ((3, 3, 23) <= version <= (3, 3, 24) or (3, 4, 10) <= version <= (3, 4, 12)):
        return None
    summary = f"etcd {version} starts only if its data directories have the mode 700, and {paths[0]} has another."
    step = Step(member.host.name, "make them private", shlex.join(["chmod", "700", *paths]))
    return _finding(NOT_PRIVATE, member, summary, advice(_and_start(member, step)))


def _is_next_try(holder: Holder, member: Member) -> bool:
    """Of a crash loop. The first visit also passes over an old etcd that has a network of its own."""
    if holder.program != "etcd" or any(process["pid"] == holder.pid for process in member.host.found["processes"]):
        return False
    since = member.process.started if member.process else member.host.now.timestamp() - _VISIT_SECONDS
    return not holder.started or holder.started >= since


def _locked(member: Member, model: Model) -> Finding | None:
    holders = [each for each in member.data.holders if not _is_next_try(each, member)]
    if not holders or member.status.source:
        return None
    pids = [each.pid for each in holders]
    who = listed(f"{each.program} (process {each.pid})" for each in holders)
    kill = Step(member.host.name, "end it if it will not", shlex.join(["kill", *map(str, pids)]))
    fix = f"Let that finish. {_and_start(member, kill)}"
    neighbours = (each for each in model.members if each.host is member.host and each.is_up and each.process)
    if rival := next((each for each in neighbours if each.process and each.process.pid in pids), None):
        fix = f"That process serves, as {rival.key}: leave it running. Disable {member.key}, or change its data-dir."
    summary = f"{member} cannot open its database in {member.storage.path}, which is locked by {who}."
    # A stray etcd has a finding of its own.
    needs = [capabilities.can_run(member) for each in holders if each.program == "etcd"]
    finding = _finding(LOCKED, member, summary, advice(fix))
    # It opens its ports before its database, so while it waits it looks like a member without a leader.
    waiting = capabilities.all_of(capabilities.runs(member), capabilities.belongs(member)) if member.process else ()
    return replace(finding, breaks=finding.breaks.union(waiting), needs=frozenset(needs))
