"""Assignments that miss: lines that their reader mangles, stray quotes, and the blame for what follows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...common.finding_kinds import Severity
from ..launch.types import Edit, Launch, Mangled, Origin
from .catalog import INITIAL_CLUSTER, INVALID_VALUE, MANGLED_LINE, MISSING_SETTING, UNREADABLE
from .corrections import tidy
from .edits import GUARDED, assignment
from .reading import Entry, MalformedLine, Reading, concern, listed, refusal, shown
from .resolve import Resolved
from .rules.tls import files_in_use
from .table import Table, env_name, setting_name
from .types import Config, Problem

Evaluate = Callable[[Mapping[str, Entry]], Resolved]

_FIRST_START_ONLY = ("initial-cluster", "initial-cluster-token", "initial-cluster-state")


def launcher_problems(launch: Launch) -> Iterator[Problem]:
    """What goes wrong before any program runs, where nothing says how to correct it."""
    for error in launch.errors:
        yield refusal(UNREADABLE, f"{error.rstrip('.')}.", "Restore or correct the file.", [])
    groups: dict[tuple[str, bool], list[Origin]] = {}
    for line in launch.mangled:
        is_unclear = line.name is None or line.intended is None
        if is_unclear and (line.fatal or not (line.name or "").startswith("ETCDCTL_")):
            groups.setdefault((_cause(line), line.fatal), []).append(Origin("env", line.name or "line", line.place))
    for (cause, fatal), origins in groups.items():
        advice = f"Correct or remove {listed(str(origin.place) for origin in origins)}."
        if fatal:
            yield refusal(MANGLED_LINE, f"{cause}. That stops the program.", advice, origins)
        else:
            yield concern(MANGLED_LINE, Severity.WARNING, f"{cause}.", advice, origins)


def fold_into_lost_lines(problems: list[Problem]) -> list[Problem]:
    """A line that is lost, as after a missing backslash, explains a setting that is absent.

    Adding just that setting would start etcd without the others, perhaps without its data directory.
    """
    lost = next((problem for problem in problems if problem.kind is MANGLED_LINE and not problem.edits), None)
    absent = [problem for problem in problems if problem.fatal and problem.kind in (MISSING_SETTING, INITIAL_CLUSTER)]
    if lost is None or not absent:
        return problems
    folded = refusal(MANGLED_LINE, f"{lost.summary} {absent[0].summary}", lost.advice, lost.origins)
    return [folded, *(problem for problem in problems if problem is not lost and problem not in absent)]


def _cause(line: Mangled) -> str:
    return f"{line.reader} does not read {line.place.path} as meant: {line.why.rstrip('.')}"


def add_mangled(launch: Launch, reading: Reading, table: Table) -> None:
    for line in launch.mangled:
        if line.name is None or line.intended is None:
            continue
        name = setting_name(line.name)
        origin = Origin("env", line.name, line.place)
        later = _later_value(line, launch)
        given = reading.entries.get(name)
        heard = line.name == env_name(name) and name in table.specs and "config-file" not in reading.entries
        flag = given if given and given.origin.channel == "flag" else None
        # The command line may expand a variable, be it a setting or DAEMON_ARGS, and Go reads the proxy ones.
        is_foreign = not line.name.startswith(("ETCD_", "ETCDCTL_"))
        matters = later is None and (is_foreign or (heard and flag is not None and flag.raw != line.intended))
        heard = heard and later is None and flag is None
        if not (heard or matters or line.fatal):
            continue
        edit = Edit("env", line.name, line.intended if later is None else later, line.place.path)
        meant = Entry(name if heard else line.name, line.intended, origin)
        advice = "Write each such line as plain KEY=value."
        reading.malformed_lines.append(
            MalformedLine(meant, MANGLED_LINE, _cause(line), advice, (edit,), line.fatal, line.actual is not None)
        )


def _later_value(line: Mangled, launch: Launch) -> str | None:
    """The value of a later line for the same variable, which counts whatever becomes of this one."""
    order = {path: index for index, path in enumerate(launch.files)}
    last = next((variable for variable in reversed(launch.env) if variable.name == line.name), None)
    if last is None:
        return None
    if last.place.path == line.place.path:
        return last.value if (last.place.line or 0) > (line.place.line or 0) else None
    is_later = line.actual is not None or order.get(last.place.path, -1) > order.get(line.place.path, len(order))
    return last.value if is_later else None


def add_strays(reading: Reading, table: Table) -> None:
    """etcd takes any text for a name or a path, but quotes and spaces round one were hardly meant as part of it."""
    explained = {malformed.meant.name for malformed in reading.malformed_lines}
    for name, entry in reading.entries.items():
        is_literal = name in ("name", "initial-cluster") or name.endswith(("-file", "-dir"))
        if (
            not is_literal
            or entry.opaque
            or name in explained
            or name == "config-file"
            or not isinstance(entry.raw, str)
        ):
            continue
        if (meant := tidy(entry.raw)) and meant != entry.raw:
            cause = f"etcd takes the quotes, spaces or comment in {shown(entry.raw)} as part of the value"
            edit = assignment(entry.origin, table.specs[name], meant)
            advice = f"Set {entry.origin.key} to {meant}."
            reading.malformed_lines.append(
                MalformedLine(replace(entry, raw=meant), INVALID_VALUE, cause, advice, (edit,), damaged=True)
            )


def blame(reading: Reading, evaluate: Evaluate) -> Config:
    """The verdict, with whatever follows from a malformed line folded into that line's own problem."""
    if not reading.malformed_lines:
        return evaluate(reading.entries).config

    def mended(malformed_lines: Iterable[MalformedLine]) -> Resolved:
        return evaluate(reading.entries | {malformed.meant.name: malformed.meant for malformed in malformed_lines})

    meant = mended(reading.malformed_lines)
    stoppers = _stoppers(reading.malformed_lines, mended, meant)
    actual = mended(stoppers).config
    problems = [problem for problem in actual.problems if problem.fatal or problem in meant.config.problems]
    groups: dict[str, list[MalformedLine]] = {}
    for malformed in reading.malformed_lines:
        groups.setdefault(malformed.cause, []).append(malformed)
    for group in groups.values():
        problems += _group_problems(group, stoppers, actual, meant)
    return replace(actual, problems=tuple(problems))


def _stoppers(
    malformed_lines: Sequence[MalformedLine], mended: Callable[[Iterable[MalformedLine]], Resolved], meant: Resolved
) -> list[MalformedLine]:
    """The fewest malformed lines that must be corrected for etcd to start as it would without them all."""

    def refusals(resolved: Resolved) -> set[str]:
        return {problem.summary for problem in resolved.config.problems if problem.fatal}

    opened = files_in_use(meant)
    certain = [
        malformed
        for malformed in malformed_lines
        if malformed.fatal or (malformed.damaged and malformed.meant.name in opened)
    ]
    if refusals(mended(certain)) <= refusals(meant):
        return certain
    needed = {
        malformed.meant.name: malformed for malformed in malformed_lines if malformed.meant.name in meant.table.specs
    }
    for name in sorted(needed, key=lambda name: name not in GUARDED):
        others = {other: malformed for other, malformed in needed.items() if other != name}
        if refusals(mended([*certain, *others.values()])) <= refusals(meant):
            needed = others
    return certain + [malformed for malformed in needed.values() if malformed not in certain]


def _group_problems(
    group: list[MalformedLine], stoppers: list[MalformedLine], actual: Config, meant: Resolved
) -> Iterator[Problem]:
    stopping = [malformed for malformed in group if malformed in stoppers]
    waking = [malformed for malformed in group if malformed not in stoppers and _has_effect(malformed, actual, meant)]
    if stopping and any(malformed.meant.name in GUARDED or not malformed.edits for malformed in waking):
        # Mending only part would start etcd under the wrong name, or on an empty directory.
        stopping, waking = group, []
    elif stopping:
        stopping = [
            malformed
            for malformed in group
            if malformed not in waking and (malformed in stoppers or malformed.meant.name not in GUARDED)
        ]
    if stopping:
        summary = f"{_describe(stopping)} That stops etcd."
        yield refusal(group[0].kind, summary, group[0].advice, _origins(stopping), *_edits(stopping))
    if rest := waking if stopping else group:
        severity = Severity.WARNING if waking else Severity.INFO
        summary = _describe(rest) + ("" if waking else " It makes no difference at present.")
        yield concern(group[0].kind, severity, summary, group[0].advice, _origins(rest), *_edits(rest))


def _has_effect(malformed: MalformedLine, actual: Config, meant: Resolved) -> bool:
    name = malformed.meant.name
    if meant.has_wal and name in _FIRST_START_ONLY:
        return False
    return name not in actual.settings or actual.value(name) != meant.config.value(name)


def _describe(malformed_lines: list[MalformedLine]) -> str:
    keys = (malformed.meant.origin.key + _meant_value(malformed) for malformed in malformed_lines)
    return f"{listed(keys)}: {malformed_lines[0].cause}."


def _meant_value(malformed: MalformedLine) -> str:
    """Only etcd's own settings show their value; another variable may hold anything."""
    is_setting = malformed.meant.name.islower() and "password" not in malformed.meant.name
    return f" (meant as {shown(malformed.meant.raw)})" if is_setting and malformed.kind is not INVALID_VALUE else ""


def _origins(malformed_lines: list[MalformedLine]) -> list[Origin]:
    return [malformed.meant.origin for malformed in malformed_lines]


def _edits(malformed_lines: list[MalformedLine]) -> list[Edit]:
    return (
        [edit for malformed in malformed_lines for edit in malformed.edits]
        if all(malformed.edits for malformed in malformed_lines)
        else []
    )
