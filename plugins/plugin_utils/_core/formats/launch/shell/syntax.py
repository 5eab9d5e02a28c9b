"""Split shell text into simple commands, without expanding anything."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...text.traced import Char, Text, plain
from ..words import NAME

_GAP = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_REDIRECT = re.compile(r"(?:\d*(<<<|<<-?|>>|>&|<&|>\||<>|<|>)|&>>?)[ \t]*")
_OPERATOR = re.compile(r"&&|\|\||;;|\([ \t]*\)|[;&|()\n]|\Z")
_ARRAY = re.compile(rf"{NAME}\+?=\(")
_CLOSERS = {"$(": ")", "${": "}", '"': '"', "`": "`", "(": ")"}
_DEEPEST = 50
KEYWORDS = {
    "if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac", "function", "{",
    "}",
}  # fmt: skip


class ShellSyntaxError(Exception):
    def __init__(self, where: Char, why: str) -> None:
        super().__init__(why)
        self.where = where


@dataclass(frozen=True)
class Command:
    words: tuple[Text, ...]
    # The operators on either side.
    before: str
    after: str


def end_of_construct(text: str, at: int, depth: int = 0) -> int:
    """The offset after the character, escape, quotation or substitution at `at`; -1 if it is never closed."""
    if text[at] == "\\":
        return min(at + 2, len(text))
    if text[at] == "'":
        return text.find("'", at + 1) + 1 or -1
    if text.startswith("$'", at):
        match = re.compile(r"\$'(?:[^'\\]|\\.)*'", re.DOTALL).match(text, at)
        return match.end() if match else -1
    opener = text[at : at + 2] if text[at] == "$" else text[at]
    if opener not in _CLOSERS:
        return at + 1
    at += len(opener)
    while 0 <= at < len(text) and depth < _DEEPEST:
        if text[at] == _CLOSERS[opener]:
            return at + 1
        literal = opener in '"`' and (text[at] in "'(" or text.startswith("$'", at))
        at = at + 1 if literal else end_of_construct(text, at, depth + 1)
    return -1


def _end_of_word(text: str, chars: Text, at: int) -> int:
    array = _ARRAY.match(text, at)
    while at < len(text) and (text[at] not in " \t\n;&|()<>" or (array and at == array.end() - 1)):
        end = end_of_construct(text, at)
        if end < 0:
            raise ShellSyntaxError(chars[at], "a quote or bracket is never closed")
        at = end
    return at


def _tokens(chars: Text) -> Iterator[tuple[Text, str | None]]:
    """Words and operators, without redirections and here-documents. The last operator is empty."""
    text = plain(chars)
    at = 0
    here_ends: list[str] = []
    while gap := _GAP.match(text, at):
        at = gap.end()
        if redirect := _REDIRECT.match(text, at):
            at = _end_of_word(text, chars, redirect.end())
            if redirect[1] in ("<<", "<<-"):
                here_ends.append(text[redirect.end() : at].strip("'\"\\"))
        elif operator := _OPERATOR.match(text, at):
            yield chars[at : operator.end()], operator[0]
            if not operator[0]:
                return
            at = operator.end()
            while operator[0] == "\n" and here_ends:
                end = re.compile(rf"^\t*{re.escape(here_ends.pop(0))}$", re.MULTILINE).search(text, at)
                at = end.end() if end else len(text)
        else:
            start, at = at, _end_of_word(text, chars, at)
            yield chars[start:at], None


def commands(chars: Text) -> Iterator[Command]:
    """A line at a time, as the shell goes: lines before a syntax error have run by then."""
    line: list[Command] = []
    words: list[Text] = []
    before = ""
    for token, operator in _tokens(chars):
        if operator is None:
            words.append(token)
            continue
        stray = operator in (";", "&", "|", "&&", "||") and not words and before != ")"
        if stray or (operator == "(" and words and "=" in plain(words[0])):
            raise ShellSyntaxError(token[0], f"the shell does not expect the {operator} here")
        if words:
            line.append(Command(tuple(words), before, operator))
        elif operator == "\n" and before in ("&&", "||", "|"):
            continue
        words, before = [], operator
        if operator in ("\n", ""):
            yield from line
            line = []
