"""Small pieces of report.html."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..markup import Content, Markup, tag

# Each tone has a sign as well as a colour.
SIGNS = {"critical": "✕", "warning": "▲", "incomplete": "?", "info": "●", "waived": "○", "healthy": "✓"}


def badge(tone: str, text: str) -> Markup:
    return tag(f"span.badge.{tone}", tag("span", SIGNS[tone], aria_hidden="true"), "\xa0", text)


def section(title: str, *content: Content) -> Markup:
    return tag("section", tag("h2", title), *content)


def note(text: str) -> Markup:
    return tag("p.note", text)


def prose(text: str) -> list[str]:
    """What stands between backticks is set as code, without them."""
    return [tag("code", part) if index % 2 else part for index, part in enumerate(re.split("`([^`]+)`", text))]


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Markup:
    """On a narrow screen each row becomes a list, which takes its labels from the cells."""
    body = (
        tag(
            "tr",
            tag("th", first, scope="row"),
            (tag("td", tag("div", cell), data_label=label) for label, cell in zip(headings[1:], rest, strict=True)),
        )
        for first, *rest in rows
    )
    head = tag("tr", (tag("th", heading, scope="col") for heading in headings))
    return tag("div.panel", tag("table", tag("thead", head), tag("tbody", body)))
