"""The settings in etcd's YAML config file."""

from __future__ import annotations

import re
from dataclasses import dataclass

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ..launch.types import Origin, Place
from ..yaml.nodes import YamlError, compose, data, entries, is_text, items, line_of, walk
from .catalog import INVALID_VALUE, UNREADABLE
from .corrections import tidy
from .edits import assignment
from .reading import Entry, Reading, refusal, shown
from .table import Table

_NOT_JSON = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")


@dataclass(frozen=True)
class YamlEntry(Entry):
    # A scalar as typed: `no` and `010` are lost once they are False and 8.
    spelling: str = ""


def read_config_file(path: str, named: Entry, text: str | None, table: Table) -> Reading:
    """`path` is the file's place on the host, and `named` the setting that names it to etcd."""
    named_by, written = named.origin, str(named.raw)
    reading = Reading()
    try:
        document = _document(path, text)
    except YamlError as error:
        summary = f"The config file {Place(path, error.line)} cannot be used: {error.problem}."
        advice = f"Correct or restore the file, or remove {named_by.key} to use flags and variables."
        edits = []
        if text is None and tidy(written) not in ("", written):
            advice = f"Set {named_by.key} to {tidy(written)}: etcd takes quotes and spaces as part of the path."
            edits = [assignment(named_by, table.specs["config-file"], tidy(written))]
        reading.problems.append(refusal(UNREADABLE, summary, advice, [named_by], *edits))
        return reading
    _read_section(document, "", path, table, reading)
    return reading


def _document(path: str, text: str | None) -> Node | None:
    """etcd turns the YAML into JSON before it reads a setting, so all of the file must fit that."""
    if text is None:
        raise YamlError(path, None, "it is missing or unreadable")
    document = compose(text, path)
    for node, _depth in walk(document):
        if isinstance(node, ScalarNode) and not is_text(node) and _NOT_JSON.fullmatch(node.value):
            raise YamlError(path, line_of(node), f"{node.value} is not a number that JSON has")
        for key, value in node.value if isinstance(node, MappingNode) else ():
            if not isinstance(key, ScalarNode) or data(key) is None:
                raise YamlError(path, line_of(key), "a key is not plain text")
            merged = items(value) if isinstance(value, SequenceNode) else [value]
            if key.value == "<<" and not all(isinstance(source, MappingNode) for source in merged):
                raise YamlError(path, line_of(key), "<< takes a mapping, or a list of them")
    if not isinstance(document, MappingNode) and data(document) is not None:
        raise YamlError(path, None, "it is not a YAML mapping of `setting: value` lines")
    return document


def _read_section(section: Node | None, prefix: str, path: str, table: Table, reading: Reading) -> None:
    names = {spec.yaml_key: spec.name for spec in table.specs.values() if spec.yaml_key}
    # Go sorts the keys on their way to JSON, and matches them to fields whatever their case.
    for key, (key_node, node) in sorted(entries(section).items()):
        origin = Origin("yaml", prefix + key, Place(path, line_of(key_node)))
        dotted = origin.key.lower()
        is_section = any(known.startswith(dotted + ".") for known in names)
        value = data(node, signed_exponents=not table.since((3, 4, 17)))
        spelling = node.value if isinstance(node, ScalarNode) else ""
        if value is None:
            continue
        if dotted in names and "." not in key:
            reading.entries[names[dotted]] = YamlEntry(names[dotted], value, origin, spelling)
        elif isinstance(node, MappingNode) and (is_section or not prefix):
            _read_section(node, origin.key + ".", path, table, reading)
        elif is_section:
            summary = f"{origin.key} is {shown(value)}, but it takes a mapping of settings."
            reading.problems.append(refusal(INVALID_VALUE, summary, "Indent `key: value` lines under it.", [origin]))
        else:
            reading.unknown.append(YamlEntry(dotted, value, origin, spelling))
