"""A plan before it runs, each step as it runs, and what came of it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence

from ....module_utils._host.protocol import RestartService
from ..common.finding_kinds import FixMode, Severity
from ..common.playbook_command import Invocation, playbook_command, playbook_step
from ..common.steps import laid_out
from ..common.wording import counted, listed
from ..diagnosis.checks.config.addresses import ADDRESS_ABSENT
from ..diagnosis.checks.storage.divergence import CORRUPT
from ..diagnosis.checks.storage.space import NOSPACE
from ..diagnosis.findings import Diagnosis, Finding
from ..diagnosis.remedies import Restart, Start
from ..diagnosis.verdict import Verdict
from ..model.cluster import Gap, Model
from ..operations.engine.run import Run
from ..plan.history import ROLLBACK
from ..plan.types import EVERYWHERE, OUTSIDE_LIMIT, Diff, Plan, Refusal, Step
from .as_json import gap_json
from .document import described_finding
from .last_message import causes_of
from .views import withheld_note

_NAMED_PLAYBOOK = re.compile(
    r"(?:raftmend\.etcd\.|[Rr]un )(diagnose|repair)\b(?: (?:-e|with) (raftmend_\w+=[\w.,]*\w))?"
)
_NAMED_OPTION = re.compile(r"raftmend_\w+|--limit|[Rr]un again")


def preview(plan: Plan, show_diffs: bool) -> str:
    if not plan.steps:
        return "\n".join(["PLAN  nothing to change", *_refusals(plan.refusals), *_notes(plan.notes)])
    restarts = len(plan.restarts)
    lines = [f"PLAN  {counted(len(plan.steps), 'step')}, {counted(restarts, 'restart') if restarts else 'no restart'}"]
    for number, step in enumerate(plan.steps, 1):
        lines += ["", f"{number:>3}. {step.host}  {step.title}"]
        lines += [f"     {line}" for line in _details(plan, step, show_diffs)]
    return "\n".join([*lines, *_refusals(plan.refusals), *_notes(plan.notes)])


def _details(plan: Plan, step: Step, show_diffs: bool) -> Iterator[str]:
    for reason in step.reasons:
        summaries = [text for (key, _unused), text in plan.reasons.items() if key == reason]
        summary = plan.reasons.get((reason, step.host)) or (summaries[0] if len(set(summaries)) == 1 else "")
        is_preparation = not step.diffs and not step.availability
        yield f"for    {reason}" + ("" if is_preparation or not summary else f": {summary}")
    if step.availability:
        yield f"while  {step.availability}"
    for diff in step.diffs if show_diffs else ():
        yield from _diff_lines(diff)


def _diff_lines(diff: Diff) -> Iterator[str]:
    # Not splitlines(): a carriage return may be the very thing that changes.
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (diff.before, diff.after))
    for line in difflib.unified_diff(before, after, diff.name, diff.name, n=2, lineterm=""):
        yield line.replace("\r", "\\r").replace("\ufeff", "<BOM>")


def progress(run: Run, index: int) -> str:
    step = run.steps[index]
    return f"[{run.label(index)}] {step.host}  {step.title}" + (f"; {step.availability}" if step.availability else "")


def closing(run: Run, diagnosis: Diagnosis, override_files: Sequence[str], check_mode: bool) -> str:
    remaining = [each for each in diagnosis.findings if each.severity is not Severity.INFO and not each.waived]
    lines = [_headline(run, check_mode)]
    if not check_mode:
        lines += [f"  fixed    {', '.join(hosts)}  {name}" for name, hosts in _fixed(run, diagnosis)]
        for each in remaining:
            lines.append(
                f"  remains  {', '.join(each.hosts)}  {each.id}  {_way_out(run, each, diagnosis.model)}".rstrip()
            )
        lines += _refusals(refusal for plan in run.plans for refusal in plan.refusals)
    if run.stopped:
        lines += ["", "STOPPED  " + "\n  ".join(_lines(run.stopped))]
    if check_mode or run.changes:
        lines += _notes((text for plan in run.plans for _unused, text in plan.afterwards), "NEXT")
        lines += _notes([note for plan in run.plans for note in plan.override_notes], "TO KEEP THIS CHANGE")
        lines += [f"  {path}" for path in override_files]
    # A rollback refuses to go back to an address that the host has lost.
    has_left_an_address = any(name == ADDRESS_ABSENT.id for plan in run.plans for name, _unused in plan.reasons)
    can_be_undone = not (run.irreversible_phase or run.announced_phase or has_left_an_address)
    if run.changes and run.changes_cluster and run.command != ROLLBACK and can_be_undone:
        undo = playbook_command("rollback", diagnosis.model.invocation, f"raftmend_run={run.id}")
        lines += ["", "To undo it, on the controller:", f"  {undo}"]
    return "\n".join(lines)


def why_failed(run: Run, diagnosis: Diagnosis, verdict: Verdict, check_mode: bool) -> str | None:
    """Ansible's last message, which has to make sense when it is pasted alone."""
    lines = list(_failure(run, diagnosis, verdict, check_mode))
    return "\n".join([*lines, *withheld_note(diagnosis.model.invocation.withheld)]) if lines else None


def _failure(run: Run, diagnosis: Diagnosis, verdict: Verdict, check_mode: bool) -> Iterator[str]:
    invocation = diagnosis.model.invocation
    if run.stopped:
        yield from _with_a_command(f"The run stopped{_purpose(run)}. {_without_the_log(run.stopped)}", invocation)
        return
    if check_mode:
        return
    # Leaving out the hosts beyond --limit is what the operator asked for.
    refusals = [refusal for plan in run.plans for refusal in plan.refusals if not refusal.why.endswith(OUTSIDE_LIMIT)]
    if refusals:
        first, *others = dict.fromkeys(refusals)
        where = "" if first.host == EVERYWHERE else f" on {first.host}"
        yield from _with_a_command(f"Refused{where} ({first.id}): {first.why}", invocation)
        if others:
            yield f"See also {counted(len(others), 'more refusal')} above."
    elif run.command != ROLLBACK:
        if verdict.fails and run.changes_cluster:
            yield verdict.text
            yield from _causes(diagnosis.findings, diagnosis.gaps, invocation, run)
    elif run.changes and (alarms := _alarms(diagnosis)):
        yield f"The run was undone, but etcd still refuses writes: {alarms[0].id}."
        yield from _causes(alarms, (), invocation, run)


def _alarms(diagnosis: Diagnosis) -> list[Finding]:
    """What a rollback brings back was named, and older faults are not its business. But an alarm outlives its cause."""
    raised = (each for each in diagnosis.findings if each.kind is NOSPACE or (each.kind is CORRUPT and each.breaks))
    return [finding for finding in raised if not finding.waived]


def _causes(findings: Sequence[Finding], gaps: Sequence[Gap], invocation: Invocation, run: Run) -> Iterator[str]:
    described = [described_finding(finding, invocation) for finding in findings]
    for finding, each in zip(findings, described, strict=True):
        if finding.fix.remedies and run.command == "repair" and _has_failed_at(run, finding):
            each["fix"].update(
                command=None, text="This run has tried its repair, which did not help. Read its finding."
            )
    holes = [{**gap_json(gap), "fails": gap.fails} for gap in gaps]
    # With nothing critical, it is raftmend_fail_on=warning that fails the run.
    is_critical = any(each["severity"] == "critical" and not each["waived"] for each in described)
    fail_on = "critical" if is_critical or any(gap.fails for gap in gaps) else "warning"
    return causes_of(described, holes, fail_on, playbook_command("diagnose", invocation))


def _has_failed_at(run: Run, finding: Finding) -> bool:
    return finding.fix.mode is FixMode.AUTOMATIC and _was_tried(run, finding)


def _purpose(run: Run) -> str:
    """What the step that stopped it was for."""
    reasons = run.steps[run.next_step].reasons if run.next_step < len(run.steps) else ()
    return f" ({listed(reasons)})" if reasons else ""


def _without_the_log(stopped: str) -> str:
    """Its later lines quote the service's log, and stand above already."""
    return stopped.partition("\n")[0]


def _with_a_command(why: str, invocation: Invocation) -> list[str]:
    """A reason that comes from a host, or from deep in a plan, can only name a playbook or a variable."""
    lines = _lines(why)
    if lines[1:]:
        return lines
    if named := _NAMED_PLAYBOOK.search(why):
        return [why, *laid_out(str(playbook_step("that is", named[1], invocation, named[2])))]
    if _NAMED_OPTION.search(why):
        return [why] if "again" in why else [why, "Then run the same command again."]
    return [why, *laid_out(str(playbook_step("see how the cluster stands now", "diagnose", invocation)))]


def _lines(text: str) -> list[str]:
    """Lines that are laid out already keep their indent."""
    return [part for line in text.split("\n") for part in ([line] if line.startswith(" ") else laid_out(line))]


def _headline(run: Run, check_mode: bool) -> str:
    name = run.command.upper()
    if check_mode:
        return f"{name}  check mode: nothing was changed"
    if run.in_doubt:
        return f"{name}  run {run.id} was cut short"
    if run.changes:
        return f"{name}  run {run.id}: {counted(run.changes, 'step')} made changes"
    return f"{name}  {'its one change was undone' if run.touched else 'nothing was changed'}"


def _fixed(run: Run, diagnosis: Diagnosis) -> list[tuple[str, tuple[str, ...]]]:
    """The findings that were planned for, need nothing by hand, and are gone from a host that was read again."""
    planned = {name for plan in run.plans for name, _unused in plan.reasons}
    planned -= {name for plan in run.plans for name, _unused in plan.afterwards}
    still = {(finding.id, host) for finding in diagnosis.findings for host in finding.hosts}
    return [
        (name, hosts)
        for name, hosts in (run.found if run.changes else ())
        if name in planned and all(host in diagnosis.model.hosts and (name, host) not in still for host in hosts)
    ]


def _way_out(run: Run, finding: Finding, model: Model) -> str:
    if any(refusal.id == finding.id for plan in run.plans for refusal in plan.refusals):
        return "(refused, see below)"
    if finding.fix.mode is FixMode.ON_REQUEST:
        return f"(on request: -e raftmend_allow={finding.id})"
    if finding.fix.mode is FixMode.ADVICE:
        return "(by hand)"
    if not any(model.hosts[host].changeable for host in finding.hosts if host in model.hosts):
        return "(outside --limit)"
    if run.command != "repair":
        return "(run repair)" if run.changes else ""
    if _was_tried(run, finding):
        return "(this run did not mend it)" if run.stopped else "(the repair did not help: see its finding above)"
    if "only" in run.intent:
        return "(run repair without raftmend_only)"
    # Whatever stopped this run, or was refused in it, would meet the next one too.
    if run.stopped or any(plan.refusals for plan in run.plans):
        return "(first see below)"
    return "(run repair again)" if run.changes else ""


def _was_tried(run: Run, finding: Finding) -> bool:
    """A start was also tried where the service was started for another finding."""
    planned = {reason for plan in run.plans for reason in plan.reasons}
    steps = (step for plan in run.plans for step in plan.steps)
    started = {step.host for step in steps if any(isinstance(item, RestartService) for item in step.instructions)}
    only_starts = all(isinstance(remedy, Start | Restart) for remedy in finding.fix.remedies)
    return any((finding.id, host) in planned or (only_starts and host in started) for host in finding.hosts)


def _refusals(refusals: Iterable[Refusal]) -> list[str]:
    return [
        line
        for each in dict.fromkeys(refusals)
        for line in ("", f"REFUSED  {each.host}  {each.id}", *(f"  {text}" for text in _lines(each.why)))
    ]


def _notes(notes: Iterable[str], label: str = "NOTE") -> list[str]:
    return [line for note in dict.fromkeys(notes) for line in ("", f"{label}  " + "\n  ".join(_lines(note)))]
