"""Names that this release does not have: misspelt, misplaced, too new or dropped."""

from __future__ import annotations

from dataclasses import replace

from ...common.finding_kinds import FixMode, Severity
from .catalog import DROPPED_SETTING, TLS_NOT_IN_FORCE, UNKNOWN_SETTING
from .corrections import closest, intended_text, misspelling_of
from .dropped import is_idle, is_stock, succession
from .edits import beside, key_for, removal
from .reading import Entry, MalformedLine, Reading, concern, listed, refusal
from .resolve import text_of
from .table import Spec, Table, setting_name
from .types import Problem


def explain_unknown(reading: Reading, table: Table) -> None:
    """Turn each unknown name into a problem or a malformed line, or pass over it if it is somebody else's."""
    dropped_flags = []
    by_yaml_key = {gone.spec.yaml_key: name for name, gone in table.dropped.items()}
    for entry in reading.unknown:
        if entry.origin.channel == "yaml":
            entry = replace(entry, name=by_yaml_key.get(entry.name, entry.name))
        if entry.origin.channel != "flag":
            _explain_ignored(entry, reading, table)
        elif entry.name in table.dropped:
            dropped_flags.append(entry)
        else:
            reading.problems.append(_unknown_flag(entry, reading, table))
    if dropped_flags:
        plan = succession(dropped_flags, reading.entries, table, table)
        summary = f"etcd {table.version} no longer has {listed(entry.origin.key for entry in dropped_flags)}."
        origins = [entry.origin for entry in dropped_flags]
        reading.problems.append(refusal(DROPPED_SETTING, summary, plan.advice, origins, *plan.edits))
        reading.entries.update((entry.name, entry) for entry in plan.entries if "config-file" not in reading.entries)


def _live_names(table: Table) -> list[str]:
    return [name for name, spec in table.specs.items() if spec.type != "ignored" and name != "version"]


def _unknown_flag(entry: Entry, reading: Reading, table: Table) -> Problem:
    key, origins = entry.origin.key, [entry.origin]
    summary = f"etcd {table.version} has no flag {key}."
    name, space, value = entry.name.partition(" ")
    if space and name in table.specs:
        if "config-file" not in reading.entries:
            reading.entries.setdefault(name, Entry(name, value.strip(), entry.origin))
        return refusal(
            UNKNOWN_SETTING, f"{key!r} is one argument, space included.", f"Write --{name}={value}.", origins
        )
    if entry.name in table.elsewhere:
        problem = refusal(
            UNKNOWN_SETTING, summary, "Remove it, or run a release that has it.", origins, removal(entry.origin)
        )
        return replace(problem, mode=FixMode.ON_REQUEST)
    meant = misspelling_of(setting_name(entry.name), _live_names(table))
    if meant is None or meant in reading.entries or "config-file" in reading.entries:
        hint = closest(entry.name, _live_names(table))
        advice = "Remove it" + (f", unless --{hint} was meant." if hint else ".")
        return replace(
            refusal(UNKNOWN_SETTING, summary, advice, origins, removal(entry.origin)), mode=FixMode.ON_REQUEST
        )
    if meant != "config-file":
        reading.entries[meant] = replace(entry, name=meant)
    edits = removal(entry.origin), beside(entry.origin, table.specs[meant], str(entry.raw))
    return refusal(UNKNOWN_SETTING, summary, f"Rename it to --{meant}.", origins, *edits)


def _explain_ignored(entry: Entry, reading: Reading, table: Table) -> None:
    if entry.raw == "" or is_stock(entry):
        return
    if entry.name in table.dropped:
        _explain_dropped(entry, reading, table)
    elif entry.name in table.elsewhere:
        summary = f"{entry.origin.key} has no effect: etcd {table.version} does not have that setting."
        advice = "Remove it, or run a release that has it."
        reading.problems.append(concern(UNKNOWN_SETTING, Severity.INFO, summary, advice, [entry.origin]))
    elif spec := _meant_spec(entry, table):
        _explain_misnamed(entry, spec, reading, table)


def _explain_dropped(entry: Entry, reading: Reading, table: Table) -> None:
    if is_idle(entry, table):
        return
    plan = succession([entry], reading.entries, table, table)
    cause = f"etcd dropped that setting in {table.dropped[entry.name].minor}, and ignores it"
    if plan.entries and entry.name.endswith("ca-file"):
        reading.malformed_lines.append(MalformedLine(plan.entries[0], DROPPED_SETTING, cause, plan.advice, plan.edits))
    else:
        summary = f"{entry.origin.key}: {cause}."
        reading.problems.append(
            concern(DROPPED_SETTING, Severity.INFO, summary, plan.advice, [entry.origin], *plan.edits)
        )


def _meant_spec(entry: Entry, table: Table) -> Spec | None:
    names = {name: name for name in _live_names(table)}
    written = setting_name(entry.name)
    if entry.origin.channel == "yaml":
        names |= {spec.yaml_key: name for name, spec in table.specs.items() if spec.yaml_key}
        section, _unused, leaf = written.rpartition(".")
        if section.endswith("transport-security") and written not in names:
            # A flag's name under a section, or a top-level key that was indented by mistake.
            written = next(
                (name for name in (f"peer-{leaf}" if "peer" in section else leaf, leaf) if name in names), written
            )
    alike = (name for name in names if name.count(".") == written.count("."))
    meant = written if written in names else misspelling_of(written, alike)
    return table.specs[names[meant]] if meant else None


def _explain_misnamed(entry: Entry, spec: Spec, reading: Reading, table: Table) -> None:
    right = key_for(entry.origin.channel, spec)
    if not right or spec.name in reading.entries:
        why = f"{right} is what counts" if right else "this release has no YAML key for it"
        # etcd's own sample file sets the fallback, which has chosen nothing since the v2 proxy went.
        is_noise = bool(right) or spec.name == "discovery-fallback"
        severity = Severity.INFO if is_noise else Severity.WARNING
        advice = "Remove it." if is_noise else "Use flags or variables instead of a config file, if you need it."
        summary = f"{entry.origin.key} has no effect: {why}."
        reading.problems.append(concern(UNKNOWN_SETTING, severity, summary, advice, [entry.origin]))
        return
    meant = replace(entry, name=spec.name)
    if "transport-security." in right and "." not in entry.origin.key:
        cause = "etcd reads TLS settings only under client-transport-security and peer-transport-security"
        advice = "Move them there, once every client and peer has a certificate."
        reading.malformed_lines.append(MalformedLine(meant, TLS_NOT_IN_FORCE, cause, advice))
        return
    text = intended_text(spec, text_of(entry), table)
    edits = (removal(entry.origin), beside(entry.origin, spec, text)) if text else ()
    cause = f"etcd ignores that name; it knows {right}"
    reading.malformed_lines.append(MalformedLine(meant, UNKNOWN_SETTING, cause, f"Rename it to {right}.", edits))
