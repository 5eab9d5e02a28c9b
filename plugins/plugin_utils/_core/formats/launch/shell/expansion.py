"""Expand one shell word: quotes, variables and field splitting. What only a run could tell stays opaque."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ...text.traced import Char, Text, plain, quoted, span_of, standing_for, unknowable
from ..types import Variable, Word
from ..words import NAME, Allowance, bounded, make_word
from .syntax import end_of_construct

_REFERENCE = re.compile(
    rf"\$(?:({NAME}(?:\\\n\w*)*|[0-9@*#?$!-])|\{{({NAME}|[0-9]+|[@*])(?:(:?[-=?+])(.*))?\}})", re.DOTALL | re.ASCII
)
_SET_AT_RUN_TIME = {
    "HOSTNAME", "HOME", "PATH", "PWD", "USER", "UID", "EUID", "RANDOM", "PPID", "0", "@", "*", "#", "?", "$", "!",
    "-",
}  # fmt: skip
_ANSI_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


@dataclass
class Scope:
    variables: dict[str, Variable] = field(default_factory=dict)
    arguments: tuple[Word, ...] = ()
    # Something that we could not read may have set more variables.
    incomplete: bool = False
    used: set[str] = field(default_factory=set)
    allowance: Allowance = field(default_factory=Allowance)

    def lookup(self, name: str) -> Text | None:
        if name.isdecimal() and len(name) < 20 and 0 < int(name) <= len(self.arguments):
            return self.arguments[int(name) - 1].chars
        self.used.add(name)
        return self.variables[name].chars if name in self.variables else None


def word_list(raw: Text) -> str | None:
    """The variable's name, if the word is nothing but an unquoted reference to it."""
    match = re.fullmatch(rf"\$({NAME})|\$\{{({NAME})(?::?-)?\}}", plain(raw))
    return match and (match[1] or match[2])


def expand_whole(raw: Text, scope: Scope) -> Word:
    """As in an assignment, where nothing is split."""
    chars: list[Char] = []
    for piece, _unused in _pieces(raw, scope, "shell-bare"):
        bounded(chars).extend(piece)
    return make_word(tuple(bounded(chars)), span_of(raw, "shell-word"))


def expand(raw: Text, scope: Scope) -> list[Word]:
    if re.fullmatch(r'"?\$(@|\{@\})"?|\$\*', plain(raw)):
        return list(scope.arguments)
    fields: list[list[Char]] = []
    within = False
    for piece, splits in _pieces(raw, scope, "shell-bare"):
        runs = groupby(piece, lambda char: char.value in " \t\n" and not char.opaque) if splits else [(False, piece)]
        for blank, run in runs:
            if not blank:
                if not within:
                    fields.append([])
                bounded(fields[-1]).extend(run)
            within = not blank
    if len(fields) == 1 and not word_list(raw):
        return [make_word(tuple(fields[0]), span_of(raw, "shell-word"))]
    return [make_word(tuple(chars), span_of(tuple(chars) or raw, "field")) for chars in fields]


def _pieces(raw: Text, scope: Scope, quoting: str) -> Iterator[tuple[Text, bool]]:
    """Stretches of the result, each with whether it is subject to splitting."""
    text = plain(raw)
    bare = quoting == "shell-bare"
    at = 0
    while at < len(text):
        end = _end_of_piece(text, at, bare)
        source, spelt = raw[at:end], text[at:end]
        if spelt.startswith("\\") and len(spelt) == 2:
            if spelt != "\\\n":
                escapes = bare or spelt[1] in '"\\`$'
                yield quoted(standing_for(source, spelt[1]) if escapes else source, quoting), False
        elif len(spelt) == 1:
            home = bare and spelt == "~" and text[at - 1 : at] in ("", "=", ":")
            yield quoted(unknowable(source) if home else source, quoting), False
        elif spelt[0] == "'":
            yield quoted(source[1:-1], "shell-single"), False
        elif spelt[0] == '"':
            yield (), False
            yield from _pieces(source[1:-1], scope, "shell-double")
        elif spelt.startswith("$'"):
            yield _ansi_quoted(source), False
        else:
            yield from _substitution(source, scope, quoting)
        at = end


def _end_of_piece(text: str, at: int, bare: bool) -> int:
    if text[at] == "$" and text[at + 1 : at + 2] != "{" and (reference := _REFERENCE.match(text, at)):
        return reference.end()
    if text[at] == "(" or (not bare and text.startswith(("'", "$'"), at)):
        return at + 1
    return max(end_of_construct(text, at), at + 1)


def _ansi_quoted(source: Text) -> Text:
    body = plain(source[2:-1])
    if not set(re.findall(r"\\(.)", body)) <= _ANSI_ESCAPES.keys():
        return unknowable(source)
    return standing_for(source, re.sub(r"\\(.)", lambda match: _ANSI_ESCAPES[match[1]], body))


def _substitution(source: Text, scope: Scope, quoting: str) -> Iterator[tuple[Text, bool]]:
    match = _REFERENCE.fullmatch(plain(source))
    if match is None:
        yield unknowable(source), False
        return
    name, operator = (match[1] or match[2]).replace("\\\n", ""), match[3] or ""
    value = scope.lookup(name)
    is_set = bool(value) if operator.startswith(":") else value is not None
    if value is None and (scope.incomplete or name in _SET_AT_RUN_TIME):
        yield unknowable(source), False
    elif operator.endswith("+" if is_set else ("-", "=")):
        yield from _pieces(source[slice(*match.span(4))], scope, quoting)
    elif value:
        yield scope.allowance.fill_in(source, name, value), quoting == "shell-bare"
