"""Which of the flags, the variables and the config file count, and what that leaves unheard."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...common.finding_kinds import FixMode, Severity
from ..launch.paths import host_path
from ..launch.types import Launch
from .catalog import FLAG_AND_VARIABLE, HIDDEN_BY_FILE, UNKNOWN_SETTING
from .command_line import read_flags, read_variables
from .config_file import read_config_file
from .edits import removal
from .reading import Entry, Reading, concern, listed, refusal, shown, touches_guarded
from .resolve import interpret, resolve
from .table import Table
from .types import Problem
from .values import RefusedError, parse_flag


def config_file_entry(launch: Launch, table: Table) -> Entry | None:
    flag = {entry.name: entry for entry in read_flags(launch, table).entries}.get("config-file")
    if flag and flag.raw:
        return flag
    variables = read_variables(launch, table) if table.since((3, 4, 0)) else ()
    return next((entry for entry in variables if entry.name == "config-file" and entry.raw), None)


def read_sources(launch: Launch, table: Table, config_text: str | None) -> Reading:
    command = read_flags(launch, table)
    flags = {entry.name: entry for entry in command.entries if entry.name in table.specs}
    variables = {entry.name: entry for entry in read_variables(launch, table)}
    known = {name: entry for name, entry in variables.items() if name in table.specs and entry.raw}
    if named := config_file_entry(launch, table):
        path = host_path(launch, str(named.raw)) or str(named.raw)
        reading = Reading() if named.opaque else read_config_file(path, named, config_text, table)
        if not reading.problems and not named.opaque:
            reading.problems += _hidden(known | flags, reading, table, path)
        reading.entries["config-file"] = named
    else:
        reading = Reading(known | flags, [entry for name, entry in variables.items() if name not in table.specs])
        reading.problems += _twins(flags, variables, table)
        if "config-file" in known and "config-file" not in flags:
            reading.problems.append(_unread_file(reading.entries.pop("config-file"), table))
    reading.unknown += [entry for entry in command.entries if entry.name not in table.specs]
    reading.problems += command.problems
    for entry in command.entries:
        if entry.name in table.specs and reading.entries.get(entry.name) is not entry:
            reading.problems += _must_still_parse(entry, table, repeated=flags[entry.name] is not entry)
    return reading


def _parses(entry: Entry, table: Table) -> bool:
    try:
        parse_flag(table.specs[entry.name], str(entry.raw), table)
    except RefusedError:
        return False
    return True


def _must_still_parse(entry: Entry, table: Table, repeated: bool) -> Iterator[Problem]:
    problem = interpret(entry, table)[1]
    if problem and not _parses(entry, table):
        advice = "Remove it: it would have no effect even if it were right."
        edits = [] if repeated else [removal(entry.origin)]
        yield refusal(problem.kind, problem.summary, advice, problem.origins, *edits)


def _unread_file(entry: Entry, table: Table) -> Problem:
    summary = f"{entry.origin.key} names {entry.raw}, but etcd {table.version} never reads it: that came with 3.4."
    advice = "Pass --config-file if the file is meant to count, or remove the variable before an upgrade."
    return concern(UNKNOWN_SETTING, Severity.WARNING, summary, advice, [entry.origin])


def _twins(flags: Mapping[str, Entry], variables: Mapping[str, Entry], table: Table) -> Iterator[Problem]:
    agreeing = []
    for name, flag in flags.items():
        if not (variable := variables.get(name)):
            continue
        if not variable.raw or flag.raw == variable.raw or interpret(flag, table) == interpret(variable, table):
            agreeing.append((flag, variable))
            continue
        summary = f"{flag.origin.key} is {shown(flag.raw)} but {variable.origin.key} is {shown(variable.raw)}"
        advice = "Remove the one that is wrong."
        origins = [flag.origin, variable.origin]
        if table.since((3, 4, 0)):
            yield refusal(FLAG_AND_VARIABLE, f"{summary}, and etcd refuses to have both.", advice, origins)
        else:
            yield concern(FLAG_AND_VARIABLE, Severity.INFO, f"{summary}. The flag wins.", advice, origins)
    if agreeing and table.since((3, 4, 0)):
        # The flag goes, since it may be built from the variable, as in --name=${ETCD_NAME}.
        edits = [removal(flag.origin if variable.raw else variable.origin) for flag, variable in agreeing]
        pairs = listed(f"{flag.origin.key} beside {variable.origin.key}" for flag, variable in agreeing)
        summary = f"etcd refuses a setting that is both a flag and a variable: {pairs}."
        advice = f"Remove {listed(edit.key for edit in edits)}; no value changes."
        origins = [entry.origin for pair in agreeing for entry in pair]
        # No value changes, so this is safe even for the name and the data directory.
        yield replace(refusal(FLAG_AND_VARIABLE, summary, advice, origins, *edits), mode=FixMode.AUTOMATIC)


def _hidden(entries: Mapping[str, Entry], reading: Reading, table: Table, path: str) -> Iterator[Problem]:
    config = resolve(reading.entries, table, path, has_wal=True).config
    lost, idle = [], []
    for name, entry in entries.items():
        if name in ("config-file", "version") or name not in config.settings:
            continue
        if entry.origin.channel == "flag" and not _parses(entry, table):
            continue
        if interpret(entry, table)[0] == config.value(name):
            idle.append(entry)
        # Packaged units preset these two, and a config file that gives its own means to replace them.
        elif not (name in ("name", "data-dir") and entry.origin.channel == "env" and name in reading.entries):
            lost.append(entry)
    if lost:
        losses = (f"{entry.origin.key}={entry.raw} (in force: {config.text(entry.name) or 'none'})" for entry in lost)
        summary = f"etcd reads only {path}, and ignores {listed(losses)}."
        advice = f"Move what you want into {path}, and remove the rest."
        yield concern(HIDDEN_BY_FILE, Severity.WARNING, summary, advice, (entry.origin for entry in lost))
    elif spare := [entry.origin for entry in idle if not touches_guarded([removal(entry.origin)])]:
        summary = f"etcd reads only {path}, and ignores {listed(origin.key for origin in spare)}. The values agree."
        problem = concern(HIDDEN_BY_FILE, Severity.INFO, summary, "Remove the copies.", spare, *map(removal, spare))
        yield replace(problem, mode=FixMode.AUTOMATIC)
