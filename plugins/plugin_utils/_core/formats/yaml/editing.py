"""Change one value in a YAML or JSON document. Libraries that round-trip would reformat the lines around it."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ...common.errors import RaftmendError
from ..text.lines import append_lines, delete_lines, insert_after_line, line_end, line_start, newline_of, splice
from .nodes import compose, data, entries, is_json, items
from .scalars import plain_scalar

Keys = Sequence[str | int]


@dataclass(frozen=True)
class _Child:
    key: str | int
    # Where its key or its dash starts, and where its value ends.
    start: int
    end: int
    node: Node


class Document:
    """Each change is read back, and refused unless it is the only one."""

    def __init__(self, text: str, path: str) -> None:
        if re.search(r"\r(?!\n)", text):
            raise RaftmendError(f"{path}: its lines end in carriage returns alone; convert them to LF before an edit")
        self.path = path
        self._json = is_json(text)
        self._load(text)

    def value(self, keys: Keys) -> Any:
        return data(self.node(keys))

    def node(self, keys: Keys) -> Node | None:
        node = self._root
        for key in keys:
            if isinstance(key, int):
                node = items(node)[key] if key < len(items(node)) else None
            else:
                node = entries(node)[key][1] if key in entries(node) else None
        return node

    def put(self, keys: Keys, value: Any) -> None:
        """Missing parents are made. The index after a list's last item appends."""
        old = self.value(keys)
        if isinstance(old, dict) and isinstance(value, dict) and old and value:
            for key in value:
                self.put([*keys, key], value[key])
            for key in [key for key in old if key not in value]:
                self.delete([*keys, key])
        elif isinstance(old, list) and isinstance(value, list) and old and value:
            for index, item in enumerate(value):
                self.put([*keys, index], item)
            for index in reversed(range(len(value), len(old))):
                self.delete([*keys, index])
        elif repr(old) != repr(value):
            self._commit(self._with(keys, value), keys, value)

    def append(self, keys: Keys, value: Any) -> None:
        self.put([*keys, len(items(self.node(keys)))], value)

    def delete(self, keys: Keys) -> None:
        """A key that is there twice goes twice."""
        expected = _changed(self.value([]), keys, None)
        while children := [child for child in self._children(self.node(keys[:-1])) if child.key == keys[-1]]:
            self._load(self._without(self.node(keys[:-1]), children[-1]))
            if isinstance(keys[-1], int):
                break
        self._expect(expected, keys)

    def _load(self, text: str) -> None:
        self._root = compose(text, self.path)
        self.text = text

    def _commit(self, text: str, keys: Keys, value: Any) -> None:
        expected = _changed(self.value([]), keys, value)
        self._load(text)
        self._expect(expected, keys)

    def _expect(self, expected: Any, keys: Keys) -> None:
        if _comparable(self.value([])) != _comparable(expected):
            name = ".".join(map(str, keys))
            raise RaftmendError(
                f"{self.path}: cannot change {name} alone, as happens with YAML anchors; edit it by hand"
            )

    def _children(self, parent: Node | None) -> list[_Child]:
        if isinstance(parent, MappingNode):
            pairs = [(key, node) for key, node in parent.value if isinstance(key, ScalarNode)]
            return [_Child(key.value, key.start_mark.index, self._end(node, key), node) for key, node in pairs]
        children = []
        for index, node in enumerate(items(parent)):
            start = node.start_mark.index
            dash = start if _is_flow(parent) else self.text.rfind("-", 0, start)
            children.append(_Child(index, dash, self._end(node), node))
        return children

    def _end(self, node: Node, key: Node | None = None) -> int:
        """A block's own end mark lies beyond the comments that follow it, and an alias has its anchor's marks."""
        if key and node.start_mark.index < key.end_mark.index:
            alias = re.compile(r"\s*:\s*\*[\w-]+").match(self.text, key.end_mark.index)
            return alias.end() if alias else int(key.end_mark.index)
        if isinstance(node, ScalarNode) or _is_flow(node):
            return len(self.text[: node.end_mark.index].rstrip())
        return max((child.end for child in self._children(node)), default=node.end_mark.index)

    def _with(self, keys: Keys, value: Any) -> str:
        parent = self.node(keys[:-1])
        if isinstance(parent, MappingNode if isinstance(keys[-1], str) else SequenceNode):
            existing = [child for child in self._children(parent) if child.key == keys[-1]]
            return self._replaced(parent, existing[-1], value) if existing else self._added(parent, keys[-1], value)
        if data(parent) is not None:
            where = ".".join(map(str, keys[:-1])) or "the document"
            raise RaftmendError(f"{self.path}: cannot set {keys[-1]}, because {where} is of another type")
        nested = {keys[-1]: value} if isinstance(keys[-1], str) else [value]
        return self._with(keys[:-1], nested) if keys[:-1] else append_lines(self.text, _block(nested))

    def _replaced(self, parent: Node, child: _Child, value: Any) -> str:
        start = child.node.start_mark.index
        scalar = isinstance(child.node, ScalarNode)
        if start < child.start:
            start = self.text.rindex("*", 0, child.end)
        if _is_flow(parent) or _is_flow(child.node) or (scalar and not _is_block(value)):
            style = child.node.style if isinstance(child.node, ScalarNode) else None
            spelt = _scalar(value, style, _is_flow(parent)) if not self._json else _json(value)
            return splice(self.text, min(start, child.end), child.end, " " * (start >= child.end) + spelt)
        first, *rest = _block({child.key: value} if isinstance(child.key, str) else [value])
        text = insert_after_line(self.text, child.end, [self._indent(child.start) + line for line in rest])
        return splice(text, child.start, child.end, first)

    def _added(self, parent: Node, key: str | int, value: Any) -> str:
        children = self._children(parent)
        if not _is_flow(parent):
            last = children[-1]
            lines = _block({key: value} if isinstance(key, str) else [value])
            return insert_after_line(self.text, last.end, [self._indent(last.start) + line for line in lines])
        spelt = _json(value) if isinstance(key, int) else f"{_json(key)}: {_json(value)}"
        if not children:
            return splice(self.text, parent.end_mark.index - 1, parent.end_mark.index - 1, spelt)
        last = children[-1]
        gap = newline_of(self.text) + self._lead(last.start) if self._lead(last.start).isspace() else " "
        return splice(self.text, last.end, last.end, f",{gap}{spelt}")

    def _without(self, parent: Node | None, child: _Child) -> str:
        children = self._children(parent)
        index = children.index(child)
        following = children[index + 1] if index + 1 < len(children) else None
        alone = not self._lead(child.start).strip()
        if not _is_flow(parent):
            if alone:
                return delete_lines(self.text, child.start, child.end)
            return splice(self.text, child.start, following.start if following else child.end)
        if alone and re.fullmatch(r"\s*,\s*", self.text[child.end : line_end(self.text, child.end)]):
            return delete_lines(self.text, child.start, child.end)
        if following:
            return splice(self.text, child.start, following.start)
        return splice(self.text, children[index - 1].end if index else child.start, child.end)

    def _lead(self, at: int) -> str:
        return self.text[line_start(self.text, at) : at]

    def _indent(self, at: int) -> str:
        return " " * len(self._lead(at))


def _is_flow(node: Node | None) -> bool:
    return bool(getattr(node, "flow_style", False))


def _is_block(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _scalar(value: Any, style: str | None = None, flow: bool = False) -> str:
    if not isinstance(value, str) or style == '"' or not value.isprintable():
        return _json(value)
    if style == "'":
        return "'" + value.replace("'", "''") + "'"
    safe = re.fullmatch(r"-{0,2}[\w/][\w./=-]*" if flow else r"-{0,2}[\w/][^\s\"'#]*(?<!:)", value)
    # Other tools read these files too, and PyYAML takes 1:30 for a number.
    typed = any(pattern.match(value) for _unused, pattern in yaml.SafeLoader.yaml_implicit_resolvers.get(value[:1], ()))
    return value if safe and plain_scalar(value) == value and not typed else _json(value)


def _block(value: Any) -> list[str]:
    """In the style of kubeadm's manifests."""
    if not _is_block(value):
        return [_scalar(value)]
    lines = []
    if isinstance(value, list):
        for first, *rest in map(_block, value):
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
        return lines
    for key, item in value.items():
        if _is_block(item):
            lines += [f"{_scalar(key)}:", *("  " * isinstance(item, dict) + line for line in _block(item))]
        else:
            lines.append(f"{_scalar(key)}: {_scalar(item)}")
    return lines


def _changed(tree: Any, keys: Keys, value: Any) -> Any:
    """Plain data with the value at `keys` replaced, or removed by None."""
    if not keys:
        return value
    key = keys[0]
    if not isinstance(tree, dict if isinstance(key, str) else list):
        if value is None:
            return tree
        tree = {} if isinstance(key, str) else []
    if isinstance(key, str):
        return {**tree, key: _changed(tree.get(key), keys[1:], value)}
    item = _changed(tree[key] if key < len(tree) else None, keys[1:], value)
    return [*tree[:key], *([] if item is None else [item]), *tree[key + 1 :]]


def _comparable(tree: Any) -> Any:
    """To Go, null, empty and absent are the same."""
    if isinstance(tree, dict):
        return {key: value for key, item in tree.items() if (value := _comparable(item)) is not None} or None
    if isinstance(tree, list):
        return [_comparable(item) for item in tree] or None
    return None if tree is None else repr(tree)
