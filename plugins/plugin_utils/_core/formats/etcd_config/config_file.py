"""The settings in etcd's YAML config file."""

from __future__ import annotations

from dataclasses import dataclass

from ..launch.types import Origin, Place
from ..yaml.tree import Section, YamlError, load
from .catalog import INVALID_VALUE, UNREADABLE
from .corrections import tidy
from .edits import assignment
from .reading import Entry, Reading, refusal, shown
from .table import Table


@dataclass(frozen=True)
class YamlEntry(Entry):
    # A scalar as typed: `no` and `010` are lost once they are False and 8.
    spelling: str = ""


def read_config_file(path: str, named: Entry, text: str | None, table: Table) -> Reading:
    """`path` is the file's place on the host, and `named` the setting that names it to etcd."""
    named_by, written = named.origin, str(named.raw)
    reading = Reading()
    try:
        if text is None:
            raise YamlError("it is missing or unreadable")
        document = load(text, signed_exponents=not table.since((3, 4, 17)))
        if not isinstance(document, Section) and document is not None:
            raise YamlError("it is not a YAML mapping of `setting: value` lines")
    except YamlError as error:
        summary = f"The config file {Place(path, error.line)} cannot be used: {error}."
        advice = f"Correct or restore the file, or remove {named_by.key} to use flags and variables."
        edits = []
        if text is None and tidy(written) not in ("", written):
            advice = f"Set {named_by.key} to {tidy(written)}: etcd takes quotes and spaces as part of the path."
            edits = [assignment(named_by, table.specs["config-file"], tidy(written))]
        reading.problems.append(refusal(UNREADABLE, summary, advice, [named_by], *edits))
        return reading
    if document:
        names = {spec.yaml_key: spec.name for spec in table.specs.values() if spec.yaml_key}
        _read_section(document, "", path, names, reading)
    return reading


def _read_section(section: Section, prefix: str, path: str, names: dict[str, str], reading: Reading) -> None:
    # Go sorts the keys on their way to JSON, and matches them to fields whatever their case.
    for key, value in sorted(section.items()):
        origin = Origin("yaml", prefix + key, Place(path, section.lines[key]))
        dotted = origin.key.lower()
        is_section = any(known.startswith(dotted + ".") for known in names)
        if value is None:
            continue
        if dotted in names and "." not in key:
            reading.entries[names[dotted]] = YamlEntry(names[dotted], value, origin, section.spellings[key])
        elif isinstance(value, Section) and (is_section or not prefix):
            _read_section(value, origin.key + ".", path, names, reading)
        elif is_section:
            summary = f"{origin.key} is {shown(value)}, but it takes a mapping of settings."
            reading.problems.append(refusal(INVALID_VALUE, summary, "Indent `key: value` lines under it.", [origin]))
        else:
            reading.unknown.append(YamlEntry(dotted, value, origin, section.spellings[key]))
