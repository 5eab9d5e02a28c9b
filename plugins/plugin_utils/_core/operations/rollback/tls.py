"""Undoing the move to TLS. Restoring all of its files at once would part the members, so it goes back by phases."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.errors import RaftmendError
from ...common.json_type import Json
from ...diagnosis.findings import Diagnosis
from ...diagnosis.remedies import Restart
from ...evidence.document import Evidence
from ...inventory.options import Options
from ...model.cluster import Model
from ...model.services import State
from ...plan.backup_timers import with_backup_timers
from ...plan.history import ROLLBACK, past_runs, unfinished_restarts
from ...plan.planner import make_plan
from ...plan.types import EVERYWHERE, Plan, Request, refused
from ..renewal.due import unread_hosts
from ..tls.phases import COMMAND, TlsPhase
from .planning import Journals, files_in_force, plan_undoing, undoings_of


def undo_tls(
    evidence: Evidence, diagnosis: Diagnosis, run: str, journals: Journals, options: Options, is_first: bool
) -> Plan:
    """The plan for the latest phase that is still in force."""
    model = diagnosis.model
    by_phase = {phase: _in_force(model, journals, phase) for phase in reversed(TlsPhase)}
    left = [phase for phase, entries in by_phase.items() if any(entries.values())]
    if is_first and left and (reasons := [*_against_beginning(model, run, journals, options)]):
        return refused(ROLLBACK, reasons)
    # A restart that a killed rollback owes belongs to a later phase, so it comes before this one.
    catches_up = any(unfinished_restarts(model, commands=[ROLLBACK]))
    entries = by_phase[left[0]] if left and not catches_up else {}
    plan = plan_undoing(evidence, diagnosis, run, entries, options, may_break=False)
    if plan.refusals or not left:
        return Plan(refusals=plan.refusals) if plan.refusals else plan
    notes = ["This makes up the restarts of a rollback that was cut short."]
    notes = notes if catches_up else [f"This undoes the phase {left[0].word}."]
    if is_first and {TlsPhase.OPEN, TlsPhase.CLOSE}.intersection(left):
        notes.append("Clients of your own that you have moved to TLS lose their port as the rollback goes on.")
    plan = replace(plan, notes=(*notes, *plan.notes), is_partial=catches_up or len(left) > 1)
    return with_backup_timers(plan, model)


def _in_force(model: Model, journals: Journals, phase: TlsPhase) -> Journals:
    stored = {entry.id: sorted(entry.peer_urls) for cluster in model.clusters for entry in cluster.stored}

    def entries_of(journal: Sequence[Json]) -> list[Json]:
        moves = (entry for entry in journal if entry["kind"] == "peer_urls" and phase.id in entry["findings"])
        standing = [entry for entry in moves if stored.get(entry["member_id"]) != sorted(entry["before"])]
        return standing + files_in_force([entry for entry in journal if entry["kind"] != "peer_urls"], phase.id)

    return {host: entries_of(journal) for host, journal in journals.items()}


def _against_beginning(model: Model, run: str, journals: Journals, options: Options) -> Iterator[tuple[str, str]]:
    """What would stop it in a later phase."""
    for name in unread_hosts(model):
        yield name, "It could not be read, and would be left on TLS."
    entries = [(model.hosts[name], entry) for name, journal in journals.items() for entry in journal]
    if any(entry["critical"] for _unused, entry in entries):
        yield EVERYWHERE, f"Run {run} began while a member was out of its peers' reach, and that would come back."
    for host in dict.fromkeys(host for host, _unused in entries if not host.changeable):
        yield host.name, "--limit leaves it out, and the move to TLS goes back on every host or on none."
    # This raises if somebody has edited one of the files since.
    undoings_of(model, run, journals)
    readers = {(host, key) for host, entry in entries for key in entry.get("readers", ())}
    running = (each for each in model.services if (each.host, each.key) in readers and each.state is State.RUNNING)
    restarts = Request(ROLLBACK, "", tuple(map(Restart, running)))
    yield from ((each.host, each.why) for each in make_plan(model, [restarts], options).refusals)


def check_is_not_redone_at_once(model: Model, run: str, journals: Journals) -> None:
    """`run` is a rollback. One that went back by phases has changed a file more than once, or a peer URL's scheme."""
    entries = [entry for journal in journals.values() for entry in journal]
    changes_scheme = any(
        {url.partition(":")[0] for url in entry["before"]} != {url.partition(":")[0] for url in entry["after"]}
        for entry in entries
        if entry["kind"] == "peer_urls"
    )
    paths = [(host, entry["path"]) for host, journal in journals.items() for entry in journal if "path" in entry]
    if (changes_scheme or len(set(paths)) < len(paths)) and any(past.command == COMMAND for past in past_runs(model)):
        raise RaftmendError(
            f"Run {run} took the move to TLS back, and undoing that in one go would part the cluster. "
            "To move to TLS after all, run raftmend.etcd.enable_tls."
        )
