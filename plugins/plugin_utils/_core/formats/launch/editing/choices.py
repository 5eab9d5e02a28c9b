"""Choose where a flag or a variable changes. Each function offers its ways in order of preference."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...text.quoting import escape
from ..flags import Flag, flags_of
from ..types import EnvFile, Launch, Variable
from ..words import effective
from .env_file import EnvEditor
from .pod import Manifest
from .unit import add_lines, assignment, drop_in, files_of, is_vendor
from .words import Change, additions, removals, replacements

_BOOLEANS = ("true", "false")


def flag_replacements(texts: Mapping[str, str], flag: Flag, value: str) -> Iterator[Change]:
    first = flag.words[0]
    head = first.text.partition("=")[0] + "="
    if len(flag.words) == 1:
        yield from replacements(texts, first, head, value)
    elif value.lower() not in _BOOLEANS and not value.startswith("-"):
        yield from replacements(texts, flag.words[1], "", value)
    else:
        # Go takes no separate word as a boolean's value.
        for path, text in removals(texts, flag.words[1:]):
            yield from replacements({**texts, path: text}, first, head, value)


def flag_additions(launch: Launch, texts: Mapping[str, str], word: str, path: str | None) -> Iterator[Change]:
    anchors = [flag.words for flag in reversed(flags_of(launch))] + ([(launch.command,)] if launch.command else [])
    anchors.sort(key=lambda words: not (words[-1].span and words[-1].span.path == path))
    inline = [change for words in anchors[:3] + anchors[3:][-1:] for change in additions(texts, words, word)]
    yield from (change for change in inline if not is_vendor(change[0]))
    if launch.manifest:
        yield launch.manifest, Manifest(texts[launch.manifest], launch.manifest).append_word(word)
    # Debian's unit leaves $DAEMON_ARGS for this.
    env = effective(launch.env)
    for name in reversed(launch.word_lists):
        old = env[name].value if name in env else ""
        yield from variable_settings(launch, texts, name, f"{old} {escape(word, ['split-word'])}".strip(), path)
    yield from (change for change in inline if is_vendor(change[0]))


def variable_settings(
    launch: Launch, texts: Mapping[str, str], name: str, value: str, path: str | None
) -> Iterator[Change]:
    current = effective(launch.env).get(name)
    holders = [file for file in _holders(launch, name) if not is_vendor(file.path)]
    for file in reversed(holders):
        yield from _in_env_file(launch, texts, file, name, value)
    if current and current.word and not current.dialect and not is_vendor(current.place.path):
        yield from replacements(texts, current.word, f"{name}=", value)
    if not holders:
        yield from _new_variable(launch, texts, name, value, path)
    if current and current.word and is_vendor(current.place.path):
        yield from replacements(texts, current.word, f"{name}=", value)


def variable_removals(launch: Launch, texts: Mapping[str, str], name: str) -> Iterator[Change]:
    """Each way removes one file's or one word's share."""
    for file in _holders(launch, name):
        yield file.path, _editor(launch, file.dialect).remove(texts[file.path], name)
    for variable in launch.env:
        if variable.name == name and not variable.dialect:
            yield from _word_removals(launch, texts, variable)


def _word_removals(launch: Launch, texts: Mapping[str, str], variable: Variable) -> Iterator[Change]:
    if variable.word:
        if launch.unit and is_vendor(variable.place.path):
            # The removal names the value, so that it does not affect a value that somebody sets later.
            line = assignment("UnsetEnvironment", variable.name, variable.value)
            yield drop_in(launch.unit), add_lines(texts.get(drop_in(launch.unit), ""), [line])
        else:
            yield from removals(texts, (variable.word,), option="-e|--env")
    elif launch.manifest:
        yield launch.manifest, Manifest(texts[launch.manifest], launch.manifest).set_variable(variable.name, None)


def _holders(launch: Launch, name: str) -> list[EnvFile]:
    """The env files with a line for the variable, whether or not it works."""
    files = [EnvFile(each.place.path, each.dialect) for each in launch.env if each.name == name and each.dialect]
    mangled = [EnvFile(entry.place.path, entry.reader) for entry in launch.mangled if entry.name == name]
    return list(
        dict.fromkeys(files + [file for file in mangled if file in launch.env_files or file.dialect != "shell"])
    )


def _editor(launch: Launch, dialect: str, export: bool = False) -> EnvEditor:
    return EnvEditor(dialect, launch.unit.systemd_version if launch.unit else None, export)


def _in_env_file(launch: Launch, texts: Mapping[str, str], file: EnvFile, name: str, value: str) -> Iterator[Change]:
    for export in (False, True) if file.dialect == "shell" else (False,):
        yield file.path, _editor(launch, file.dialect, export).set(texts.get(file.path, ""), name, value)


def _new_variable(
    launch: Launch, texts: Mapping[str, str], name: str, value: str, path: str | None
) -> Iterator[Change]:
    # A sourced file that we were not given may exist all the same, so it is never created.
    files = [file for file in reversed(launch.env_files) if file.path in texts or file.dialect != "shell"]
    files.sort(key=lambda file: (file.path != path, file.path not in texts))
    unit_files = files_of(launch.unit, texts) if launch.unit else []
    line = assignment("Environment", name, value)
    if path in unit_files and not is_vendor(path):
        yield path, add_lines(texts[path], [line])
    for file in files:
        if not is_vendor(file.path):
            yield from _in_env_file(launch, texts, file, name, value)
    if launch.manifest:
        yield launch.manifest, Manifest(texts[launch.manifest], launch.manifest).set_variable(name, value)
    elif launch.engine_verb:
        yield from additions(texts, (launch.engine_verb,), f"--env={name}={value}")
    elif launch.unit:
        target = drop_in(launch.unit) if is_vendor(unit_files[-1]) else unit_files[-1]
        yield target, add_lines(texts.get(target, ""), [line])
