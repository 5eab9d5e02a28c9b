"""From assignments to the value of every setting."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from .catalog import INVALID_VALUE
from .config_file import YamlEntry
from .corrections import intended_text
from .edits import assignment, removal
from .reading import Entry, refusal, shown, softened
from .table import Spec, Table
from .types import Config, Problem, Setting, Value
from .urls import Url, parse_url
from .values import RefusedError, as_text, default_value, parse_text, parse_yaml, split

DISCOVERY = ("discovery", "discovery-srv", "discovery-endpoints")


@dataclass(frozen=True)
class Resolved:
    """What the rules judge. A refused value stands as it was plainly meant, so that one fault gives one problem."""

    config: Config
    table: Table
    has_wal: bool
    # Unknown until a run, or refused with no plain intent: nothing can be concluded from these.
    unclear: frozenset[str]

    def knows(self, *names: str) -> bool:
        return self.unclear.isdisjoint(names)

    def key(self, name: str) -> str:
        """The setting as its author spelt it."""
        origin = self.config.origin(name)
        return origin.key if origin else name

    def urls(self, *names: str) -> list[Url]:
        texts = (text for name in names if self.knows(name) for text in self.config.items(name))
        return [url for url in map(parse_url, texts) if url]


def resolve(entries: Mapping[str, Entry], table: Table, file: str | None, has_wal: bool) -> Resolved:
    settings = {
        name: Setting(name, default_value(spec, file is not None))
        for name, spec in table.specs.items()
        if spec.type != "ignored"
    }
    problems = []
    unjudged = tuple(name for name, entry in entries.items() if entry.opaque and name in settings)
    unclear = set(unjudged)
    for name, entry in entries.items():
        if name not in settings:
            continue
        value, problem = interpret(entry, table)
        settings[name] = Setting(name, value, entry.origin)
        is_needed = name == "advertise-client-urls" and "listen-client-urls" in entries
        if problem and not table.since((3, 3, 0)) and entry.origin.channel == "env" and not is_needed:
            settings[name], problem = _lost_error(table.specs[name], settings[name], problem)
        if problem:
            problems.append(problem)
            if not problem.edits:
                unclear.add(name)
    _derive(settings, table, file is not None)
    return Resolved(Config(settings, tuple(problems), file, unjudged), table, has_wal, frozenset(unclear))


def interpret(entry: Entry, table: Table) -> tuple[Value, Problem | None]:
    spec = table.specs[entry.name]
    if entry.opaque:
        return split(str(entry.raw)) if spec.type in ("urls", "list") else str(entry.raw), None
    try:
        if entry.origin.channel == "yaml":
            return parse_yaml(spec, entry.raw, table), None
        return parse_text(spec, str(entry.raw), table), None
    except RefusedError as error:
        summary = f"{entry.origin.key} is {shown(entry.raw)}, which etcd refuses: {error}."
    if entry.name == "version":
        advice = "Remove or rename it: before 3.5 etcd reads it as its --version switch."
        return False, refusal(INVALID_VALUE, summary, advice, [entry.origin], removal(entry.origin))
    text = text_of(entry)
    meant = None if isinstance(entry.raw, dict) else intended_text(spec, text, table)
    if meant is None:
        value = split(text) if spec.type in ("urls", "list") else default_value(spec, False)
        return value, refusal(INVALID_VALUE, summary, "Correct the value.", [entry.origin])
    edit = assignment(entry.origin, spec, meant)
    written = shown(list(edit.value) if isinstance(edit.value, tuple) else edit.value)
    advice = f"Set {edit.key} to {written if edit.channel == 'yaml' else meant}."
    return parse_text(spec, meant, table), refusal(INVALID_VALUE, summary, advice, [entry.origin], edit)


def text_of(entry: Entry) -> str:
    return (entry.spelling if isinstance(entry, YamlEntry) else "") or as_text(entry.raw)


def _lost_error(spec: Spec, setting: Setting, problem: Problem) -> tuple[Setting, Problem]:
    """Before 3.3 etcd loses the error for a variable: a number or a switch becomes zero, the rest keep the default."""
    if spec.type in ("string", "list") or spec.name in ("heartbeat-interval", "election-timeout"):
        return setting, problem
    value = default_value(spec, False)
    value = type(value)(0) if isinstance(value, int) else value
    summary = problem.summary.replace("which etcd refuses", f"so etcd silently uses {as_text(value)}")
    return replace(setting, value=value), softened(problem, summary)


def _derive(settings: dict[str, Setting], table: Table, in_yaml: bool) -> None:
    config = Config(settings)
    name = config.text("name")
    if not config.text("data-dir"):
        settings["data-dir"] = replace(settings["data-dir"], value=f"{name}.etcd")
    cluster = settings["initial-cluster"]
    if cluster.value != table.specs["initial-cluster"].default:
        return
    if any(map(config.text, DISCOVERY)):
        if in_yaml or cluster.origin is None:
            settings["initial-cluster"] = replace(cluster, value="")
    elif name != "default":
        own = ",".join(f"{name or 'default'}={url}" for url in config.items("initial-advertise-peer-urls"))
        settings["initial-cluster"] = replace(cluster, value=own)
