"""From a run's journals to the remedies that undo it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .....module_utils._host.protocol import ReadJournal
from ...common.errors import RaftmendError
from ...common.finding_kinds import Severity
from ...common.json_type import Json
from ...common.wording import listed
from ...diagnosis.checks.config.addresses import ADDRESS_ABSENT
from ...diagnosis.diagnose import diagnose
from ...diagnosis.findings import Diagnosis, Finding
from ...diagnosis.remedies import MoveAside, Remedy, Restore, SetAccess, SetPeerUrls
from ...discovery.read_host import record
from ...evidence.document import Evidence
from ...inventory.options import Options
from ...model.addresses import is_absent, network_urls
from ...model.cluster import Model
from ...model.host import File, Host
from ...plan.effects import PENDING
from ...plan.history import ROLLBACK, PastRun, past_runs, unfinished_restarts
from ...plan.planner import make_plan
from ...plan.types import Plan, Request, Step
from .restored import as_restored
from .stopped import is_drop_in, parked_manifests, start_pod, start_unit

# The entries of one run's journal, by host.
Journals = Mapping[str, Sequence[Json]]
# These compare the files with a process, which a rollback restarts or which reloads them.
_PASSING = (PENDING, "cert.ca_not_loaded", "cert.not_served")
# The findings that depend on files alone. Probe results cannot be foreseen for the old files.
_OF_FILES = ("cert.", "config.", "probe.")


def run_to_undo(model: Model, named: str | None) -> PastRun | None:
    """The named run, or else the last one. A second rollback must not go on to an earlier run."""
    runs = past_runs(model)
    if named is None:
        return next((run for run in reversed(runs) if run.command != ROLLBACK), None)
    found = next((run for run in runs if run.id == named), None)
    if found is None:
        known = ", ".join(map(str, runs)) or "none"
        raise RaftmendError(f"raftmend_run: no host that was read has a journal of the run {named}. Runs: {known}.")
    return found


def reading_steps(run: PastRun) -> list[Step]:
    return [Step(host.name, "read the journal", (ReadJournal(host.name, run.id),)) for host in run.hosts]


def plan_undoing(
    evidence: Evidence, diagnosis: Diagnosis, run: str, journals: Journals, options: Options, may_break: bool
) -> Plan:
    """Without `may_break`, nothing comes back that stops a service, whatever raftmend_allow says."""
    model = diagnosis.model
    undoings = undoings_of(model, run, journals)
    remedies = tuple(remedy for remedy, _unused in undoings)
    mended = {finding for _unused, entries in undoings for entry in entries for finding in entry["critical"]}
    foreseen = _new_critical(evidence, diagnosis, remedies, options)
    returning = mended | {finding.id for finding in foreseen}
    _check_returning(run, returning, foreseen, options, may_break)
    breaks = may_break and bool(returning)
    request = Request(ROLLBACK, f"Run {run} is to be undone.", remedies, allowed=True, may_break=breaks)
    # A rollback that was killed may have left a process running on purpose, and must be able to end.
    unfinished = (replace(request, may_break=breaks) for request in unfinished_restarts(model, commands=[ROLLBACK]))
    plan = make_plan(model, [request, *unfinished], options)
    # What the installer would undo does not matter for changes that go.
    return Plan(plan.steps, plan.refusals, plan.reasons, plan.notes)


def _check_returning(run: str, returning: set[str], foreseen: list[Finding], options: Options, may_break: bool) -> None:
    breaking = _breaking(returning, foreseen)
    unwanted = sorted(returning - set(options.allow) | (set() if may_break else breaking))
    if not unwanted:
        return
    why = f"Undoing run {run} would bring back the critical {listed(unwanted)}."
    if not breaking:
        allowed = ",".join([*options.allow, *unwanted])
        raise RaftmendError(f"{why} If that is meant, run again with -e raftmend_allow={allowed}.")
    hosts = listed(sorted(host for finding in foreseen if finding.breaks for host in finding.hosts)) or "its hosts"
    raise RaftmendError(
        f"{why} With the old files, etcd or its clients on {hosts} may not work after a restart. Go forward instead: "
        "raftmend.etcd.repair changes settings, and renew_certs and rotate_ca replace certificates."
    )


def _breaking(returning: set[str], foreseen: list[Finding]) -> set[str]:
    """The returning findings that stop a service. One that cannot be judged from the old files counts too."""
    unseen = returning - {finding.id for finding in foreseen}
    seen = {finding.id for finding in foreseen if finding.breaks}
    return seen | {name for name in unseen if name.startswith((*_OF_FILES, "member."))}


def by_subject(journal: Sequence[Json]) -> list[list[Json]]:
    """A run may have changed one thing several times. It goes back to before the first."""
    groups: dict[tuple[str, str], list[Json]] = defaultdict(list)
    for entry in journal:
        groups[entry["kind"], entry.get("path") or entry["member_id"]].append(entry)
    return list(groups.values())


def files_in_force(journal: Sequence[Json], phase_id: str) -> list[Json]:
    """The phase's entries whose change has not been undone yet."""
    own = [entry for entry in journal if phase_id in entry["findings"]]
    first = {entry["path"]: entry["number"] for entry in reversed(own)}
    earlier = {
        (entry["path"], _checksum(entry["before"]))
        for entry in journal
        if entry["number"] <= first.get(entry["path"], -1)
    }
    return [entry for entry in own if (entry["path"], _checksum(entry["now"])) not in earlier]


def undoings_of(model: Model, run: str, journals: Journals) -> list[tuple[Remedy, list[Json]]]:
    """Each remedy with the entries that it undoes. Raises RaftmendError where somebody has changed one since."""
    return [
        (remedy, entries)
        for host, journal in journals.items()
        for entries in by_subject(journal)
        for remedy in _undo(model, model.hosts[host], run, entries, journal)
    ]


def _undo(model: Model, host: Host, run: str, entries: list[Json], journal: Sequence[Json]) -> Iterator[Remedy]:
    if entries[0]["kind"] == "peer_urls":
        yield from _undo_peer_urls(model, run, entries)
        return
    first, path = entries[0], entries[0]["path"]
    if is_drop_in(path):
        yield from start_unit(model, host, first)
        return
    parked = parked_manifests(journal, run)
    if path in parked:
        yield from start_pod(model, host, run, parked[path], first)
    elif first["kind"] == "file" and path not in parked.values():
        yield from _undo_content(model, host, run, entries)
    now, before = first["now"], first["before"]
    if (
        not before
        or not now
        or all(entry["after"] is None or _access(entry["after"]) == _access(before) for entry in entries)
    ):
        return
    if _access(now) != _access(before):
        if _access(now) not in [_access(entry["after"]) for entry in entries if entry["after"]]:
            raise _edited(f"the owner or mode of {path} on {host.name}", run)
        uid, gid, mode = _access(before)
        yield SetAccess(host, path, str(uid), str(gid), mode)


def _undo_content(model: Model, host: Host, run: str, entries: list[Json]) -> Iterator[Remedy]:
    first, path = entries[0], entries[0]["path"]
    now = _checksum(first["now"])
    if now == _checksum(first["before"]):
        return
    if now not in [_checksum(entry["after"]) for entry in entries]:
        raise _edited(f"{path} on {host.name}", run)
    # A process that never restarted still has the old content.
    saw_it = {key for entry in entries for key in entry["readers"] if key not in entry["unread"]}
    readers = tuple(service for service in model.services if service.host is host and service.key in saw_it)
    if first["before"] is None:
        yield MoveAside(host, path, readers)
    else:
        file, old = (record(File, first[name], path=path) for name in ("file", "old_file"))
        yield Restore(host, file, old, run, first["number"], readers)


def _undo_peer_urls(model: Model, run: str, entries: list[Json]) -> Iterator[Remedy]:
    member_id, before = entries[0]["member_id"], sorted(entries[0]["before"])
    member = next((member for member in model.members if member.stored and member.stored.id == member_id), None)
    if member is None or member.stored is None:
        raise RaftmendError(f"Run {run} changed the peer URL of member {member_id}, which cannot be found now.")
    now = sorted(member.stored.peer_urls)
    if now != before:
        if now not in [sorted(entry["after"]) for entry in entries]:
            raise _edited(f"the peer URL of {member.host.name}", run)
        lost = [url.host for url in network_urls(before) if is_absent(url.host, member.host)]
        if lost and ADDRESS_ABSENT.id in entries[0]["findings"]:
            raise RaftmendError(f"Run {run} is not undone: {member.host.name} no longer has {listed(lost)}.")
        yield SetPeerUrls(member, tuple(before))


def _checksum(state: Json | None) -> str | None:
    return state["sha256"] if state else None


def _access(state: Json) -> tuple[int, int, int]:
    return state["access"]["uid"], state["access"]["gid"], state["access"]["mode"]


def _edited(what: str, run: str) -> RaftmendError:
    return RaftmendError(f"Run {run} is not undone: {what} has been changed since, and that change would be lost.")


def _new_critical(evidence: Evidence, now: Diagnosis, remedies: Sequence[Remedy], options: Options) -> list[Finding]:
    """What the old files would be found to have today. A certificate that was fine then may have expired since."""
    files = [(remedy.host, remedy.file, remedy.old) for remedy in remedies if isinstance(remedy, Restore)]
    gone = [(remedy.host, remedy.host.file(remedy.path), None) for remedy in remedies if isinstance(remedy, MoveAside)]
    if not files and not gone:
        return []
    past = as_restored(evidence, now.model, [restored for restored in (*files, *gone) if restored[0].changeable])
    present = {(finding.id, finding.hosts) for finding in _critical(now)}
    return [finding for finding in _critical(diagnose(past, options)) if (finding.id, finding.hosts) not in present]


def _critical(diagnosis: Diagnosis) -> list[Finding]:
    return [
        finding
        for finding in diagnosis.findings
        if finding.severity is Severity.CRITICAL and not finding.waived
        if finding.id.startswith(_OF_FILES) and finding.id not in _PASSING
    ]
