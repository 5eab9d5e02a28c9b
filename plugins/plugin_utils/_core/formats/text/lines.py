"""Small cuts in a file's text that leave its line ends and byte order mark alone."""

from __future__ import annotations

from .traced import BOM


def splice(text: str, start: int, end: int, new: str = "") -> str:
    return text[:start] + new + text[end:]


def newline_of(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1 or int(text.startswith(BOM))


def line_end(text: str, at: int) -> int:
    """The offset of the CRLF or LF that ends the line."""
    end = text.find("\n", at)
    if end < 0:
        return len(text)
    return end - 1 if end > at and text[end - 1] == "\r" else end


def delete_lines(text: str, start: int, end: int) -> str:
    return splice(text, line_start(text, start), text.find("\n", end) + 1 or len(text))


def insert_after_line(text: str, at: int, lines: list[str]) -> str:
    end = line_end(text, at)
    return splice(text, end, end, "".join(newline_of(text) + line for line in lines))


def append_lines(text: str, lines: list[str], newline: str | None = None) -> str:
    newline = newline or newline_of(text)
    if text.removeprefix(BOM) and not text.endswith("\n"):
        text += newline
    return text + "".join(line + newline for line in lines)
