"""What takes the place of settings that a release has dropped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...common import go
from ..launch.types import Edit
from .edits import assignment, beside, removal
from .reading import Entry
from .resolve import text_of
from .table import Table
from .values import as_text, parse_gates

# kubespray writes these for every release.
STOCK = ("experimental-initial-corrupt-check", "experimental-watch-progress-notify-interval")
# Removing these turns a proxy or a discovery client into something else, so that is left to a person.
_ESSENTIAL = ("proxy", "discovery")


@dataclass(frozen=True)
class Succession:
    advice: str
    edits: tuple[Edit, ...] = ()
    # The successors, as they would then be read.
    entries: tuple[Entry, ...] = ()


def is_stock(entry: Entry) -> bool:
    return entry.origin.channel == "env" and entry.name in STOCK


def is_idle(entry: Entry, table: Table) -> bool:
    """The dropped setting only repeats its old default."""
    default, text = table.dropped[entry.name].spec.default, text_of(entry)
    return text == as_text(default) or (isinstance(default, bool) and go.parse_bool(text) is default)


def succession(old: Sequence[Entry], given: Mapping[str, Entry], dropping: Table, running: Table) -> Succession:
    """Replace settings that one release drops, in a way that the running release takes."""
    new: dict[str, Entry] = {}
    steps = []
    possible = True
    for entry in old:
        name, text = _successor(entry, {**given, **new}, dropping)
        if name:
            new[name] = Entry(name, text, entry.origin)
        possible &= name in running.specs if name else entry.name not in _ESSENTIAL or is_idle(entry, dropping)
        steps.append(f"replace {entry.origin.key} with {name}={text}" if name else f"remove {entry.origin.key}")
    advice = "; ".join(steps)
    if not possible:
        return Succession(
            f"{'As part of the upgrade' if dropping is not running else 'Once nothing needs it'}, {advice}."
        )
    edits = [removal(entry.origin) for entry in old]
    for name, entry in new.items():
        spec, text = running.specs[name], str(entry.raw)
        edits.append(assignment(given[name].origin, spec, text) if name in given else beside(entry.origin, spec, text))
    return Succession(f"{advice[0].upper()}{advice[1:]}.", tuple(edits), tuple(new.values()))


def _successor(entry: Entry, given: Mapping[str, Entry], table: Table) -> tuple[str, str]:
    """The setting and value that carry the old one on; empty if there is none, or if it is already given."""
    name, _unused, detail = (table.dropped[entry.name].successor or "").partition("=")
    text = text_of(entry)
    if name == "feature-gates":
        gates = text_of(given[name]) if name in given else ""
        if detail in parse_gates(gates):
            return "", ""
        return name, ",".join(filter(None, (gates, f"{detail}={text.lower()}")))
    if name in given or is_idle(entry, table):
        return "", ""
    return name, detail or text
