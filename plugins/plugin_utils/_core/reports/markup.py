"""HTML, SVG and XML in which a string is always text. Compiling a template would cost more than a whole diagnosis."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from ..common.wording import printable


class Markup(str):
    """Made by `tag`, or written by us: never from a host's text."""


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(selector: str, /, *children: Content, **attributes: object) -> Markup:
    """`selector` may carry classes, as "p.note". An underscore in an attribute's name stands for a dash."""
    element, *classes = selector.split(".")
    named = {"class": " ".join(classes) or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{_text(str(value))}"' for key, value in named.items() if value is not None
    )
    return Markup(f"<{element}{written}>{_join(children)}</{element}>")


def _join(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else _text(content)
    return "".join(map(_join, content or ()))


def _text(text: str) -> str:
    return escape(printable(text))


def on_lines(items: Iterable[str]) -> list[str]:
    return [part for item in items for part in (item, Markup("\n"))]
