"""Undoing a rotation. Restoring all of its files at once would part the members, so it goes back phase by phase."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.errors import RaftmendError
from ...common.json_type import Json
from ...diagnosis.diagnose import diagnose
from ...diagnosis.findings import Diagnosis
from ...discovery.read_host import record
from ...evidence.document import Evidence
from ...inventory.options import Options
from ...model.cluster import Model
from ...model.host import File
from ...plan.history import ROLLBACK, unfinished_restarts
from ...plan.types import EVERYWHERE, Plan, refused
from ..renewal.due import unread_hosts
from ..renewal.readers import stale_plugins
from ..rotation.phases import RotationPhase
from .planning import Journals, by_subject, files_in_force, plan_undoing
from .restored import as_restored, restored_facts

# Undoing one of these phases removes what a network plugin with older files still needs.
_NEED_FRESH_PLUGINS = (RotationPhase.LEAVES, RotationPhase.TRUST)


def undo_rotation(
    evidence: Evidence, diagnosis: Diagnosis, run: str, journals: Journals, options: Options, is_first: bool
) -> Plan:
    """The plan for the latest phase that is still in force."""
    model = diagnosis.model
    left = phases_in_force(journals)
    if not left:
        return plan_undoing(evidence, diagnosis, run, {}, options, may_break=False)
    phase = next(iter(left))
    # A member that has yet to read the CA file of a rollback that was killed would refuse the next phase's leaves.
    catches_up = any(unfinished_restarts(model, commands=[ROLLBACK]))
    if reasons := [*_blockers(model, None if catches_up else phase)]:
        return refused(phase.id, reasons)
    plan = _plan_phase(evidence, diagnosis, run, phase, {} if catches_up else left[phase], options)
    if plan.refusals:
        return plan
    if is_first and (refusal := _rehearse(evidence, diagnosis, run, journals, options)):
        return refusal
    if catches_up:
        notes = ("This makes up the restarts of a rollback that was cut short.", *plan.notes)
        return replace(plan, notes=notes, is_partial=True)
    notes = (f"This undoes the phase {phase.word}.", *plan.notes, *(_pauses(model, left) if is_first else ()))
    return replace(plan, notes=notes, is_partial=len(left) > 1)


def _blockers(model: Model, phase: RotationPhase | None) -> Iterator[tuple[str, str]]:
    for name in unread_hosts(model):
        yield name, "It could not be read, and would be left with the wrong CA."
    if phase in _NEED_FRESH_PLUGINS:
        yield from ((EVERYWHERE, f"{why} Then run again.") for why in stale_plugins(model))


def _pauses(model: Model, left: dict[RotationPhase, Journals]) -> Iterator[str]:
    has_plugins = any(host.found.get("cni_processes") for host in model.hosts.values())
    if has_plugins and any(phase in _NEED_FRESH_PLUGINS for phase in list(left)[1:]):
        yield "The network plugin reads etcd's files, so the rollback pauses wherever its pods must restart."


def _plan_phase(
    evidence: Evidence, diagnosis: Diagnosis, run: str, phase: RotationPhase, entries: Journals, options: Options
) -> Plan:
    try:
        plan = plan_undoing(evidence, diagnosis, run, entries, options, may_break=False)
    except RaftmendError as error:
        return refused(phase.id, [(EVERYWHERE, str(error))])
    if plan.refusals:
        return refused(phase.id, [(each.host, f"{each.why} A rotation goes back whole.") for each in plan.refusals])
    return plan


def _rehearse(evidence: Evidence, diagnosis: Diagnosis, run: str, journals: Journals, options: Options) -> Plan | None:
    """Plan each phase on the cluster as the one before it would leave it. Returns the first that is refused."""
    for phase, entries in phases_in_force(journals).items():
        current = {host: [entry for entry in journals[host] if _is_among(entry, entries[host])] for host in journals}
        plan = _plan_phase(evidence, diagnosis, run, phase, current, options)
        if plan.refusals:
            return plan
        evidence, journals = _after_undoing(evidence, diagnosis.model, journals, current)
        diagnosis = diagnose(evidence, options)
    return None


def _is_among(entry: Json, entries: Sequence[Json]) -> bool:
    return any(entry["number"] == other["number"] for other in entries)


def _after_undoing(evidence: Evidence, model: Model, journals: Journals, undone: Journals) -> tuple[Evidence, Journals]:
    restorations = []
    afterwards = {host: [dict(entry) for entry in journal] for host, journal in journals.items()}
    for host, journal in undone.items():
        for first, *_later in by_subject(journal):
            path = first["path"]
            old = record(File, first["old_file"], path=path) if first["before"] else None
            restorations.append((model.hosts[host], record(File, first["file"], path=path), old))
            for entry in (entry for entry in afterwards[host] if entry["path"] == path):
                entry.update(now=first["before"], file=restored_facts(first["file"], path, old))
    return as_restored(evidence, model, restorations), afterwards


def phases_in_force(journals: Journals) -> dict[RotationPhase, Journals]:
    """The latest first, each with its entries."""
    by_phase = {
        phase: {host: files_in_force(each, phase.id) for host, each in journals.items()} for phase in RotationPhase
    }
    if any(by_phase[RotationPhase.DROP].values()):
        # The new CA's files are absent as before the rotation, and must come back before its key is overwritten.
        tidied = {
            host: [entry for entry in entries if RotationPhase.TIDY.id in entry["findings"]]
            for host, entries in journals.items()
        }
        by_phase[RotationPhase.TIDY] = {
            host: files_in_force(each, RotationPhase.TIDY.id) for host, each in tidied.items()
        }
    return {phase: entries for phase, entries in reversed(by_phase.items()) if any(entries.values())}
