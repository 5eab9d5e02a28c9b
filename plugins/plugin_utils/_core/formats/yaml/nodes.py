"""YAML and JSON as nodes that know their offsets, typed as Go's YAML library types them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ...common.errors import RaftmendError
from ..text.traced import BOM, Char, Text
from .scalars import plain_scalar

_MOST_CHARACTERS = 1 << 20
_DEEPEST = 60
_MOST_NODES = 100_000
_STYLES = {None: "yaml-plain", "'": "yaml-single", '"': "yaml-double"}
_ESCAPE_LENGTHS = {"x": 4, "u": 6, "U": 10}
_LINE_BREAKS = "\r\n\x85\u2028\u2029"
_BLOCK_HEADER = re.compile(r"[-+\d]{0,2} *\t[ \t]*")
_UNTAGGED = "?"
_INVALID = "not valid YAML or JSON"


class YamlError(RaftmendError):
    def __init__(self, path: str, line: int | None, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}" if line else f"{path}: {problem}")
        self.line, self.problem = line, problem


class _Loader(yaml.SafeLoader):
    """Go's parser takes tabs as separators, and an anchor that is defined twice. PyYAML's own takes neither."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise yaml.MarkedYAMLError(problem="it is nested too deeply", problem_mark=self.get_mark())
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.current_event.anchor, None)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """Only the tags of scalars are read. `data` types a plain one by Go's rules, which are not PyYAML's."""
        return _UNTAGGED if kind is ScalarNode and implicit[0] else self.DEFAULT_SCALAR_TAG

    def scan_to_next_token(self) -> None:
        while True:
            super().scan_to_next_token()
            if self.peek() != "\t" or not (self.flow_level or not self.allow_simple_key):
                return
            self.forward()

    def scan_plain_spaces(self, indent: int, start_mark: Any) -> Any:
        blanks = self._skip_blanks()
        if self.peek() not in _LINE_BREAKS:
            return blanks
        folded = super().scan_plain_spaces(indent, start_mark)
        # Once a line is indented far enough, a tab may follow.
        while folded is not None and self.peek() == "\t" and self.column >= indent:
            self._skip_blanks()
            if self.peek() in _LINE_BREAKS:
                folded = super().scan_plain_spaces(indent, start_mark) and ["\n"]
        return folded

    def scan_block_scalar_indicators(self, start_mark: Any) -> Any:
        if header := _BLOCK_HEADER.match(self.buffer, self.pointer):
            self.buffer = self.buffer[: header.start()] + header[0].replace("\t", " ") + self.buffer[header.end() :]
        return super().scan_block_scalar_indicators(start_mark)

    def _skip_blanks(self) -> list[str]:
        blanks = []
        while self.peek() in " \t":
            blanks.append(self.peek())
            self.forward()
        return blanks


def is_json(text: str) -> bool:
    return re.match(rf'{BOM}?\s*\{{\s*["}}]', text) is not None


def compose(text: str, path: str) -> Node | None:
    """The first document, or None if it is empty. Neither etcd nor kubelet reads further."""
    if len(text) > _MOST_CHARACTERS:
        raise YamlError(path, None, "it is larger than 1 MiB")
    if (stray := text.find("\n" + BOM)) >= 0:
        raise YamlError(path, text.count("\n", 0, stray) + 2, f"{_INVALID}: the line begins with a byte order mark")
    try:
        root: Node | None = next(yaml.compose_all(text, _Loader), None)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise YamlError(path, line, f"{_INVALID}: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise YamlError(path, line, f"{_INVALID}: it has control characters, or is not text in UTF-8") from None
    except (ValueError, OverflowError):
        raise YamlError(path, None, f"{_INVALID}: an escape names no character") from None
    size = 0
    for node, depth in walk(root):
        size += 1 + (len(node.value) // 100 if isinstance(node, ScalarNode) else 0)
        if depth > _DEEPEST or size > _MOST_NODES:
            raise YamlError(path, line_of(node), "its aliases refer to their own anchor, or expand without bound")
    return root


def walk(node: Node | None, depth: int = 0) -> Iterator[tuple[Node, int]]:
    """Every node with its depth, and once more for each alias of it."""
    if node:
        yield node, depth
    for child in chain.from_iterable(node.value) if isinstance(node, MappingNode) else items(node):
        yield from walk(child, depth + 1)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def entries(node: Node | None) -> dict[str, tuple[Node, Node]]:
    """Each key's node and value. Of two with one name the last counts."""
    found: dict[str, tuple[Node, Node]] = {}
    for key, value in node.value if isinstance(node, MappingNode) else ():
        if key.value == "<<":
            for merged in reversed(items(value) or [value]):
                found.update(entries(merged))
        elif isinstance(key, ScalarNode):
            found[key.value] = (key, value)
    return found


def get(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        entry = entries(node).get(key)
        node = entry[1] if entry else None
    return node


def items(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) else []


def text_at(node: Node | None, *keys: str) -> str:
    found = get(node, *keys)
    return str(found.value) if isinstance(found, ScalarNode) and data(found) is not None else ""


def data(node: Node | None, signed_exponents: bool = False) -> Any:
    if isinstance(node, MappingNode):
        return {key: data(value, signed_exponents) for key, (_unused, value) in entries(node).items()}
    if isinstance(node, ScalarNode):
        return node.value if is_text(node) else plain_scalar(node.value, signed_exponents=signed_exponents)
    return None if node is None else [data(item, signed_exponents) for item in items(node)]


def is_text(node: ScalarNode) -> bool:
    """Whether its quotes or its tag make it text, whatever it spells."""
    return node.tag != _UNTAGGED and not node.tag.endswith((":int", ":bool", ":float", ":null"))


def scalar_chars(node: ScalarNode, text: str, path: str) -> Text:
    """Match the value against its source. Folding moves only blanks, so every other character is placed exactly."""
    at, end = node.start_mark.index, node.end_mark.index
    opening = re.compile(r"(?:[&!]\S*\s+)*(?:[|>][^\n]*|[\"'])?").match(text, at, end)
    at = opening.end() if opening else at
    line = line_of(node) + text.count("\n", node.start_mark.index, at)
    quoting = (_STYLES.get(node.style, "yaml-block"),)
    skipped = re.compile(r"(?:\s|\\\r?\n)*" if node.style == '"' else r"\s*")
    chars = []
    for value in node.value:
        gap = skipped.match(text, at, end)
        start = gap.end() if gap and not value.isspace() else at
        line += text.count("\n", at, start)
        at = start + _source_length(value, text[start : start + 2], node.style)
        chars.append(Char(value, path, line, start, at, quoting))
        line += text.count("\n", start, at)
    return tuple(chars)


def _source_length(value: str, source: str, style: str | None) -> int:
    if style == '"' and source.startswith("\\") and source[1:] not in "\r\n":
        return _ESCAPE_LENGTHS.get(source[1:], 2)
    if style == "'" and value == "'":
        return 2
    return 0 if value.isspace() and not source[:1].isspace() else 1
