"""etcd's flags and variables, as Go's flag package and etcd read them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...common import go
from ..launch.types import Launch, Origin, Word
from .catalog import INVALID_VALUE
from .corrections import intended_text
from .edits import assignment
from .reading import Entry, refusal, shown
from .table import Table, env_name, setting_name
from .types import Problem


@dataclass
class Flags:
    # In order, with repeats and unknown names.
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def read_flags(launch: Launch, table: Table) -> Flags:
    """etcd stops at the first bad word. This reads on, so that the other settings are known."""
    flags = Flags()
    words = list(reversed(launch.args))
    if words and words[0].text == "--":
        del words[0]
    strays = []
    while words:
        word = words.pop()
        if _is_flag(word):
            _read_flag(word, words, table, flags)
        elif not word.opaque:
            strays.append(word)
    if strays:
        summary = f"The argument {shown(strays[0].text)} is not a flag, and etcd takes nothing else."
        advice = "Remove it, or join it to the flag that it belongs to. Look for a space inside a value."
        flags.problems.append(
            refusal(INVALID_VALUE, summary, advice, [Origin("flag", strays[0].text, strays[0].place)])
        )
    return flags


def may_hide_flags(launch: Launch) -> bool:
    """Whether a word that only a run can tell, such as $(cat flags), may stand for any number of flags."""
    before = ["=", *(word.text for word in launch.args)]
    return any(
        word.opaque and not _is_flag(word) and ("=" in earlier or not earlier.startswith("-"))
        for earlier, word in zip(before, launch.args, strict=False)
    )


def _is_flag(word: Word) -> bool:
    return word.text.startswith("-") and word.text not in ("-", "--")


def _read_flag(word: Word, rest: list[Word], table: Table, flags: Flags) -> None:
    key, equals, text = word.text.partition("=")
    name = key[2:] if key.startswith("--") else key[1:]
    origin = Origin("flag", key, word.place)
    spec = table.specs.get(name)
    if spec is None and word.opaque and not equals:
        return
    if equals:
        flags.entries.append(Entry(name, text, origin, opaque=word.opaque))
    elif spec is None:
        flags.entries.append(Entry(name, rest.pop().text if rest and not _is_flag(rest[-1]) else "true", origin))
    elif spec.takes_next_word and rest:
        value = rest.pop()
        flags.entries.append(Entry(name, value.text, origin, opaque=value.opaque))
    elif spec.takes_next_word:
        flags.problems.append(refusal(INVALID_VALUE, f"{key} has no value.", "Give it one, or remove it.", [origin]))
    elif spec.type == "bool" and rest and (meant := intended_text(spec, rest[-1].text, table)):
        summary = f"{key} is followed by the separate word {shown(rest.pop().text)}, which etcd refuses."
        edit = assignment(origin, spec, meant)
        flags.problems.append(refusal(INVALID_VALUE, summary, f"Write {key}={meant}.", [origin], edit))
        flags.entries.append(Entry(name, meant, origin))
    else:
        flags.entries.append(Entry(name, "true", origin))
    if name == "version" and flags.entries and go.parse_bool(str(flags.entries[-1].raw)):
        flags.problems.append(refusal(INVALID_VALUE, f"{key} makes etcd print and exit.", "Remove it.", [origin]))


def read_variables(launch: Launch, table: Table) -> Iterator[Entry]:
    """The last of each ETCD_ variable, empty ones included. One that etcd would not recognise keeps its spelling."""
    for variable in {variable.name: variable for variable in launch.env}.values():
        name = setting_name(variable.name)
        if not variable.name.upper().startswith("ETCD_") or (name == "version" and table.since((3, 5, 0))):
            continue
        origin = Origin("env", variable.name, variable.place)
        spelling = name if variable.name == env_name(name) else variable.name
        yield Entry(spelling, variable.value, origin, opaque=variable.opaque)
