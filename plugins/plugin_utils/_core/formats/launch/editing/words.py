"""Ways to replace, remove or add one word of a command line, the neatest first.

Quoting can nest so that a way does not work, so the caller reads each result back.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ...text.lines import delete_lines, line_end, line_start, newline_of, splice
from ...text.quoting import WORD_LAYERS, escape, is_simple
from ...text.traced import Char, span_of
from ..types import Word
from .pod import Manifest

# A file and its new text.
Change = tuple[str, str]


def is_list_item(span: Char) -> bool:
    return span.quoting[-1:] == ("yaml-node",)


def replacements(texts: Mapping[str, str], word: Word, head: str, value: str) -> Iterator[Change]:
    """Make the word `head + value`. Where it starts with `head` already, try to touch the value alone."""
    chars = word.chars[len(head) :]
    if chars and value and word.text.startswith(head):
        span = span_of(chars)
        unquoted = any(layer.endswith("-bare") or layer == "yaml-plain" for layer in span.quoting)
        if is_simple(value) or not unquoted or span.sites:
            yield span.path, splice(texts[span.path], span.start, span.end, escape(value, span.quoting))
    if whole := word.span:
        text = texts[whole.path]
        if is_list_item(whole):
            yield whole.path, Manifest(text, whole.path).replace_word(whole, head + value)
        else:
            yield whole.path, splice(text, whole.start, whole.end, escape(head + value, whole.quoting))


def removals(texts: Mapping[str, str], words: tuple[Word, ...], option: str = "") -> Iterator[Change]:
    """Remove neighbouring words. `option` is a pattern for one that goes too if it stands before them."""
    spans = [word.span for word in words if word.span]
    if not spans or len({span.path for span in spans}) > 1:
        return
    path, text = spans[0].path, texts[spans[0].path]
    if is_list_item(spans[0]):
        for span in reversed(spans):
            text = Manifest(text, path).remove_word(span)
        yield path, text
        return
    start, end = spans[0].start, spans[-1].end
    if option and (before := re.search(rf"(?<!\S)(?:{option})[ \t]+\Z", text[:start])):
        start = before.start()
    yield from ((path, cut) for cut in _cuts(text, start, end))


def _cuts(text: str, start: int, end: int) -> Iterator[str]:
    before, after = text[line_start(text, start) : start], text[end : line_end(text, end)]
    # An empty Environment= would clear the lines above it.
    if re.fullmatch(r"\s*(Environment\s*=|export)\s*", before) and not after.strip():
        yield delete_lines(text, start, end)
    if not before.strip():
        continuation = re.search(r"[ \t]*\\\r?\n((?:[ \t]*[#;].*\n)*)[ \t]*\Z", text[:start])
        if continuation and after.strip() != "\\" and not continuation[1]:
            yield splice(text, continuation.start(), end)
        if continuation and not after.strip():
            yield splice(
                delete_lines(text, start, end), continuation.start(), text.index("\\", continuation.start()) + 1
            )
        if after.strip() in ("", "\\"):
            yield delete_lines(text, start, end)
    elif before.endswith((" ", "\t")):
        yield splice(text, start - len(before) + len(before.rstrip(" \t")), end)
    yield splice(text, start, end + len(after) - len(after.lstrip(" \t")))


def additions(texts: Mapping[str, str], after: tuple[Word, ...], new: str) -> Iterator[Change]:
    """Add a word behind the words `after`: on a line of its own, if they start one."""
    first, last = after[0].span, after[-1].span
    if first is None or last is None or is_list_item(last):
        return
    text = texts[last.path]
    depth = min(index for index, layer in enumerate(last.quoting) if layer in WORD_LAYERS)
    gaps = [escape(" ", last.quoting[depth + 1 :])]
    indent = text[line_start(text, first.start) : first.start]
    if first.path == last.path and not indent.strip():
        newline = newline_of(text)
        gaps[:0] = [f" \\{newline}{indent}", newline + indent]
    for gap in gaps:
        yield last.path, splice(text, last.end, last.end, gap + escape(new, last.quoting))
