"""Spell text so that it comes out of each layer of quoting unchanged. Readers name the layers as they go."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence

# These spell one whole word. What follows them in a chain is the text that the word stands in.
WORD_LAYERS = ("unit-word", "split-word", "shell-word", "field", "yaml-node")


def is_simple(text: str) -> bool:
    """No reader needs quotes around it."""
    return re.fullmatch(r"[\w@%+=:,./-]*", text, re.ASCII) is not None


def escape(text: str, layers: Sequence[str]) -> str:
    for layer in layers:
        text = _ESCAPES[layer](text)
    return text


def _backslash(characters: str) -> Callable[[str], str]:
    return lambda text: re.sub(f"[{characters}]", r"\\\g<0>", text)


def _c_escapes(characters: str) -> Callable[[str], str]:
    def spell(match: re.Match[str]) -> str:
        return "\\" + match[0] if match[0] in "\\\"'" else f"\\x{ord(match[0]):02x}"

    return lambda text: re.sub(rf"[\\\x00-\x1f{characters}]", spell, text)


def _word(layer: str) -> Callable[[str], str]:
    return lambda text: text if re.fullmatch(r"""[^\s"'\\;]+""", text) else f'"{escape(text, [layer])}"'


def _shell_word(text: str) -> str:
    """An assignment is one only while its name is unquoted."""
    head, equals, value = text.partition("=")
    if not (equals and is_simple(head)):
        head, equals, value = "", "", text
    return text if text and is_simple(value) else f"{head}{equals}'{escape(value, ['shell-single'])}'"


_ESCAPES: dict[str, Callable[[str], str]] = {
    "env-bare": _backslash("\\\\\"'"),
    "env-single": lambda text: text.replace("'", "'\"'\"'"),
    "env-double": _backslash('\\\\"`$'),
    "shell-bare": _backslash(r"^\w@%+=:,./-"),
    "shell-single": lambda text: text.replace("'", "'\\''"),
    "shell-double": _backslash('\\\\"`$'),
    "shell-word": _shell_word,
    "field": str,
    "unit-bare": _c_escapes("\"' "),
    "unit-single": _c_escapes("'"),
    "unit-double": _c_escapes('"'),
    "unit-word": _word("unit-double"),
    "split-bare": _backslash("\\\\\"'\\s"),
    "split-single": _backslash("\\\\'"),
    "split-double": _backslash('\\\\"'),
    "split-word": _word("split-double"),
    "percent": lambda text: text.replace("%", "%%"),
    "dollar": lambda text: text.replace("$", "$$"),
    "kube": lambda text: re.sub(r"\$(?=[$(])", "$$", text),
    "yaml-plain": str,
    "yaml-block": str,
    "yaml-single": lambda text: text.replace("'", "''"),
    "yaml-double": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "yaml-node": lambda text: json.dumps(text, ensure_ascii=False),
}
