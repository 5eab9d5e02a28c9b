"""YAML and JSON as nodes that know their offsets, typed as Go's YAML library types them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ...common.errors import RaftmendError
from ..text.traced import BOM, Char, Text
from .scalars import plain_scalar

_DEEPEST = 60
_MOST_NODES = 100_000
_STYLES = {None: "yaml-plain", "'": "yaml-single", '"': "yaml-double"}
_ESCAPE_LENGTHS = {"x": 4, "u": 6, "U": 10}


class _Loader(yaml.SafeLoader):
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise yaml.MarkedYAMLError(problem="it is nested too deeply", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def scan_to_next_token(self) -> None:
        """Go takes a tab as a separator wherever it cannot be indentation; PyYAML never does."""
        while True:
            super().scan_to_next_token()
            if self.peek() != "\t" or not (self.flow_level or not self.allow_simple_key):
                return
            self.forward()


def is_json(text: str) -> bool:
    return re.match(rf'{BOM}?\s*\{{\s*["}}]', text) is not None


def compose(text: str, path: str) -> Node | None:
    """The first document, or None if it is empty."""
    try:
        root: Node | None = next(yaml.compose_all(text, _Loader), None)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise RaftmendError(f"{path}:{line}: not valid YAML or JSON: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise RaftmendError(f"{path}:{line}: not valid YAML or JSON: it holds a byte that is not text") from None
    except (ValueError, OverflowError):
        raise RaftmendError(f"{path}: not valid YAML or JSON: an escape names no character") from None
    _check_aliases(root, path, 0, count())
    return root


def _check_aliases(node: Node | None, path: str, depth: int, visited: Iterator[int]) -> None:
    if node and (depth > _DEEPEST or next(visited) > _MOST_NODES):
        raise RaftmendError(f"{path}:{line_of(node)}: its aliases refer to themselves or expand without bound")
    children = [each for pair in node.value for each in pair] if isinstance(node, MappingNode) else items(node)
    for child in children:
        _check_aliases(child, path, depth + 1, visited)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def entries(node: Node | None) -> dict[str, tuple[Node, Node]]:
    """Each key's node and value. Of two with one name the last counts."""
    found: dict[str, tuple[Node, Node]] = {}
    for key, value in node.value if isinstance(node, MappingNode) else ():
        if key.tag.endswith(":merge"):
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


def data(node: Node | None) -> Any:
    if isinstance(node, MappingNode):
        return {key: data(value) for key, (_unused, value) in entries(node).items()}
    if isinstance(node, ScalarNode):
        return node.value if node.style else plain_scalar(node.value)
    return None if node is None else [data(item) for item in items(node)]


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
