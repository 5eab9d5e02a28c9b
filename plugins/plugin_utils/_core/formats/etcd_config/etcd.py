"""etcd's own verdict on a configuration. Nothing here knows a host's files, ports or DNS."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...common.versions import Version
from ..launch.types import Launch
from .command_line import may_hide_flags
from .malformed_lines import add_mangled, add_strays, blame, fold_into_lost_lines, launcher_problems
from .names import explain_unknown
from .reading import Entry
from .releases import dropped_ahead, path_problems, refused_ahead, release_problems
from .resolve import Resolved, resolve
from .rules import bootstrap, listeners, tls, tuning
from .sources import config_file_entry, read_sources
from .table import table_for
from .types import Config

_RULES = (*listeners.RULES, *tuning.RULES, *tls.RULES, *bootstrap.RULES)


def config_file(launch: Launch, version: Version) -> str | None:
    """The config file that etcd would read, as it is named to etcd."""
    entry = config_file_entry(launch, table_for(version))
    return str(entry.raw) if entry else None


def judge(
    launch: Launch,
    version: Version,
    config_text: str | None = None,
    *,
    has_wal: bool = False,
    target: Version | None = None,
) -> Config:
    """Every setting and every problem. A config file that is named but has no text counts as missing.

    Where a value stops etcd and its intent is plain, the setting holds what was meant.
    """
    table = table_for(version)
    file = config_file(launch, version)

    def evaluate(entries: Mapping[str, Entry]) -> Resolved:
        resolved = resolve(entries, table, file, has_wal)
        # With part of its input missing, what the rules would find says nothing about the real configuration.
        found = (
            ()
            if launch.errors or may_hide_flags(launch)
            else tuple(problem for rule in _RULES for problem in rule(resolved))
        )
        return replace(resolved, config=replace(resolved.config, problems=resolved.config.problems + found))

    reading = read_sources(launch, table, config_text)
    explain_unknown(reading, table)
    add_mangled(launch, reading, table)
    add_strays(reading, table)
    config = blame(reading, evaluate)
    problems = fold_into_lost_lines([*launcher_problems(launch), *reading.problems, *config.problems])
    problems += release_problems(version)
    if target:
        problems += path_problems(version, target)
    if target and target > version:
        problems += dropped_ahead(reading.entries, launch, config, table, target)
        if config_file(launch, target) == file:
            later = judge(launch, target, config_text, has_wal=has_wal)
            problems += list(refused_ahead(replace(config, problems=tuple(problems)), later, target))
    return replace(config, problems=tuple(sorted(problems, key=lambda each: (not each.fatal, -each.severity.rank))))
