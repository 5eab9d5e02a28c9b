"""YAML as Go's yaml.v2 reads it, with the line of every key and limits on size."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import yaml

from .scalars import plain_scalar

MAX_CHARACTERS = 1 << 20
MAX_DEPTH = 32
MAX_NODES = 20_000

_NOT_JSON = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")


class YamlError(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Section(dict[str, object]):
    """A mapping that knows where its keys stand, and how its scalars were spelt."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}
        self.spellings: dict[str, str] = {}


def load(text: str, *, signed_exponents: bool = False) -> object:
    """The first document; etcd reads no further."""
    if len(text) > MAX_CHARACTERS:
        raise YamlError("it is larger than 1 MiB")
    # Go's parser is a port of libyaml, which allows tabs in places where PyYAML's own does not.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        events = yaml.parse(text.encode(), Loader=loader)
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                return _Builder(events, signed_exponents).build(event, 0)
    except yaml.MarkedYAMLError as error:
        raise YamlError(str(error.problem), error.problem_mark.line + 1 if error.problem_mark else None) from None
    except (yaml.YAMLError, UnicodeError):
        raise YamlError("it has control characters, or is not UTF-8") from None
    return None


class _Builder:
    def __init__(self, events: Iterator[Any], signed_exponents: bool) -> None:
        self.events = events
        self.signed_exponents = signed_exponents
        # Each anchor's value, and its size with aliases written out.
        self.anchors: dict[str, tuple[object, int]] = {}
        self.nodes = 0

    def _next_event(self) -> Any:
        return next(self.events)

    def build(self, event: Any, depth: int) -> object:
        line = event.start_mark.line + 1
        if depth > MAX_DEPTH:
            raise YamlError(f"it is nested more than {MAX_DEPTH} levels deep", line)
        before = self.nodes
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise YamlError(f"the alias *{event.anchor} has no finished anchor before it", line)
            value, size = self.anchors[event.anchor]
            self._count(size, line)
            return value
        # An alias repeats all that is under it at a new depth, so depth adds to the cost.
        self._count(1 + depth + len(getattr(event, "value", "")) // 100, line)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event, line, self.signed_exponents)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.build(item, depth + 1) for item in self._children()]
        else:
            value = self._section(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.nodes - before)
        return value

    def _count(self, nodes: int, line: int) -> None:
        self.nodes += nodes
        if self.nodes > MAX_NODES:
            raise YamlError("it is far too large once its aliases are written out", line)

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := self._next_event(), yaml.CollectionEndEvent):
            yield event

    def _section(self, depth: int) -> Section:
        section = Section()
        for key_event in self._children():
            line = key_event.start_mark.line + 1
            key = self.build(key_event, depth)
            value_event = self._next_event()
            value = self.build(value_event, depth)
            if key is None or isinstance(key, (list, dict)):
                raise YamlError("a key is not plain text", line)
            if key == "<<":
                _merge(section, value, line)
                continue
            section[str(key)] = value
            section.lines[str(key)] = line
            section.spellings[str(key)] = getattr(value_event, "value", "")
        return section


def _merge(section: Section, value: object, line: int) -> None:
    for source in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(source, Section):
            raise YamlError("<< takes a mapping, or a list of them", line)
        section.update(source)
        section.lines.update(source.lines)
        section.spellings.update(source.spellings)


def _scalar(event: Any, line: int, signed_exponents: bool) -> object:
    text = str(event.value)
    typed = (event.tag or "").endswith((":int", ":bool", ":float", ":null"))
    if not typed and (event.style or event.tag):
        return text
    if _NOT_JSON.fullmatch(text):
        raise YamlError(f"{text} is not a number that JSON has", line)
    return plain_scalar(text, signed_exponents=signed_exponents)
