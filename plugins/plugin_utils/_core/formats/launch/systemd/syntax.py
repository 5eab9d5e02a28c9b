"""The syntax of systemd unit files: directives, words, specifiers and variable references."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...text.traced import BOM, Char, Text, plain, quoted, span_of, standing_for, stripped, trace, unknowable
from ..types import Variable, Word
from ..words import Allowance, bounded, make_word

_WORD = re.compile(r"""(?:[^ \t\r\n"'\\]|\\.?|"(?:[^"\\]|\\.?)*"?|'(?:[^'\\]|\\.?)*'?)+""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:[abfnrtvs\\"']|x[0-9a-fA-F]{2}|[0-3][0-7]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})""")
_LETTERS = dict(zip("abfnrtvs\\\"'", "\a\b\f\n\r\t\v \\\"'", strict=True))
_QUOTING = {"": "bare", '"': "double", "'": "single"}
_HOST_SPECIFIERS = "aAbBdDfgGhmMoqsuUvwWyY"
_DIRECTORIES = {"t": "/run", "S": "/var/lib", "C": "/var/cache", "L": "/var/log", "E": "/etc", "T": "/tmp"}


class UnitSyntaxError(Exception):
    pass


@dataclass(frozen=True)
class Directive:
    section: str
    key: str
    value: Text
    # The whole logical line.
    span: Char


def _logical_lines(text: str, path: str) -> Iterator[Text]:
    chars = trace(text, path)
    pending: Text = ()
    for match in re.finditer(r"([^\r\n]*)(?:\r\n|\n\r|\r|\n|\Z)", text):
        line = match[1].removeprefix(BOM)
        if line.lstrip(" \t").startswith(("#", ";")):
            continue
        pending += chars[match.end(1) - len(line) : match.end(1)]
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pending = (*pending[:-1], pending[-1]._replace(value=" "))
        else:
            yield stripped(pending)
            pending = ()


def directives(text: str, path: str) -> Iterator[Directive]:
    section = ""
    for line in filter(None, _logical_lines(text, path)):
        spelt = plain(line)
        if spelt.startswith("["):
            section = spelt[1:-1]
        else:
            key = spelt.partition("=")[0]
            yield Directive(section, key.strip(), stripped(line[len(key) + 1 :]), span_of(line))


def raw_words(chars: Text) -> Iterator[Text]:
    return (chars[match.start() : match.end()] for match in _WORD.finditer(plain(chars)))


def unquote(raw: Text, mode: str) -> Text:
    """`command` keeps an unknown escape, `strict` refuses it, and `split` knows no C escapes and forgives all."""
    text = plain(raw)
    layer = "split" if mode == "split" else "unit"
    chars: list[Char] = []
    quote = ""
    at = 0
    while at < len(text):
        end = at + 1
        if text[at] == "\\":
            value, end = _escape(text, at, mode)
            chars += quoted(standing_for(raw[at:end], value), f"{layer}-{_QUOTING[quote]}")
        elif text[at] == quote or (not quote and text[at] in "\"'"):
            quote = "" if quote else text[at]
        else:
            chars += quoted(raw[at:end], f"{layer}-{_QUOTING[quote]}")
        at = end
    if quote and mode != "split":
        raise UnitSyntaxError("a quote is never closed")
    return tuple(chars)


def _escape(text: str, at: int, mode: str) -> tuple[str, int]:
    if mode == "split":
        return text[at + 1 : at + 2], at + 2
    if match := _ESCAPE.match(text, at):
        body = match[0][1:]
        if body in _LETTERS:
            return _LETTERS[body], match.end()
        code = int(body, 8) if body.isdigit() else int(body[1:], 16)
        if code:
            return (chr(code) if body[0] in "uU" else bytes([code]).decode(errors="surrogateescape")), match.end()
    if mode == "strict":
        raise UnitSyntaxError(f"{text[at : at + 2]} is not an escape that systemd knows")
    return text[at : at + 2], at + 2


def specifiers(unit: str, hostname: str) -> dict[str, str]:
    stem = unit.rpartition(".")[0] or unit
    prefix, _unused, instance = stem.partition("@")
    names = {"p": prefix, "i": instance, "j": prefix.rpartition("-")[2]}
    unescaped = {
        letter.upper(): re.sub(r"\\x([0-9a-f]{2})", lambda match: chr(int(match[1], 16)), value.replace("-", "/"))
        for letter, value in names.items()
    }
    host = {"H": hostname, "l": hostname.partition(".")[0], "V": "/var/tmp"}
    return {"%": "%", "n": unit, "N": stem, **names, **unescaped, **host, **_DIRECTORIES}


def expand_specifiers(chars: Text, values: Mapping[str, str]) -> Text:
    result: list[Char] = []
    at = 0
    for match in re.finditer("%([%a-zA-Z0-9])", plain(chars)):
        source = chars[match.start() : match.end()]
        if match[1] not in values and match[1] not in _HOST_SPECIFIERS:
            raise UnitSyntaxError(f"{match[0]} is not a specifier that systemd knows; write %% for a percent sign")
        result += chars[at : match.start()]
        result += standing_for(source, values[match[1]]) if match[1] in values else unknowable(source)
        at = match.end()
    return quoted((*result, *chars[at:]), "percent")


def word_list(word: Word) -> str | None:
    """The variable's name, if the word is a $NAME that systemd splits."""
    return word.text[1:] if re.match(r"\$(?![{$])", word.text) else None


def expand_variables(word: Word, env: Mapping[str, Variable], allowance: Allowance) -> list[Word]:
    if (name := word_list(word)) is not None:
        value = allowance.fill_in(word.chars, name, env[name].chars) if name in env else ()
        return [make_word(unquote(raw, "split"), span_of(raw, "split-word")) for raw in raw_words(value)]
    chars: list[Char] = []
    at = 0
    for match in re.finditer(r"\$\$|\$\{([^}:]*)\}|\$\{[^}:]*:?", word.text):
        source = word.chars[match.start() : match.end()]
        bounded(chars).extend(quoted(word.chars[at : match.start()], "dollar"))
        if match[1] is None:
            chars += quoted(standing_for(source, "$") if match[0] == "$$" else source, "dollar")
        elif match[1] in env:
            chars += allowance.fill_in(source, match[1], env[match[1]].chars)
        at = match.end()
    chars += quoted(word.chars[at:], "dollar")
    return [make_word(tuple(chars), quoted([word.span], "dollar")[0])] if word.span else [word]
