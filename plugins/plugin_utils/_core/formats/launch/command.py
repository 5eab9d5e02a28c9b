"""See through the wrappers between a command line and the program that it ends up running."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, pairwise

from ..text.traced import Text, trace
from .container import ENGINES, enter_container
from .shell.script import Shell
from .shell.syntax import ShellSyntaxError
from .types import Launch, Word
from .words import assigned_by, place_of

_SHELLS = frozenset(("sh", "bash", "dash", "ash", "zsh"))
# These run the rest of their command line, after some options of their own.
_PREFIXES = {
    "exec", "command", "nohup", "nice", "ionice", "chrt", "taskset", "numactl", "setsid", "stdbuf", "tini",
    "dumb-init", "go-runner", "busybox",
}  # fmt: skip
# Their options whose value is neither a number nor attached, and so looks like the command.
_TAKE_A_WORD = {
    "exec": ("-a",),
    "ionice": ("-c", "--class"),
    "stdbuf": ("-i", "-o", "-e"),
    "tini": ("-p",),
    "go-runner": ("-log-file", "--log-file"),
    "numactl": ("-i", "-m", "-N", "-C", "--interleave", "--membind", "--cpunodebind", "--physcpubind"),
}
_SEARCH_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin")
_DEEPEST = 12
_MOST_COMMANDS = 2000


def resolve(launch: Launch, texts: Mapping[str, str], program: str) -> Launch | None:
    """`launch.args` is a whole command line. The result has the program's own arguments and environment."""
    for found in islice(_reachable(launch, texts, program, 0), _MOST_COMMANDS):
        if found and not any(word.text in ("--version", "-version") for word in found.args):
            return replace(found, files=tuple(dict.fromkeys(found.files)), mangled=tuple(dict.fromkeys(found.mangled)))
    return None


def image_runs(image: str | None, program: str) -> bool:
    name = re.split("[:@]", (image or "").rpartition("/")[2])[0]
    return re.fullmatch(f"(mirrored-coreos-|hardened-)?{program}(-amd64|-arm64)?", name) is not None


def _names_program(word: Word, program: str) -> bool:
    return re.fullmatch(rf"{program}([-_.]?v?\d[\d.]*|[-.](bin|real))?", posixpath.basename(word.text)) is not None


def _reachable(launch: Launch, texts: Mapping[str, str], program: str, depth: int) -> Iterator[Launch | None]:
    """The program's launch for each command that starts it, and None for each other command."""
    yield None
    if depth > _DEEPEST:
        return
    if not launch.args or launch.args[0].text.startswith("-"):
        if image_runs(launch.image, program):
            yield replace(launch, program=program)
        return
    # The host's files are not the container's.
    visible = texts if launch.mounts is None else {}
    first = launch.args[0]
    if script := _script_path(first.text, visible):
        inner = _run_script(launch, visible, script)
    elif _names_program(first, program):
        yield replace(launch, program=first.text, command=first, args=launch.args[1:])
        return
    else:
        inner = _unwrap(launch, visible)
    for wrapped in inner:
        yield from _reachable(wrapped, texts, program, depth + 1)


def _script_path(command: str, texts: Mapping[str, str]) -> str | None:
    paths = [command] if "/" in command else [f"{directory}/{command}" for directory in _SEARCH_PATH]
    return next((path for path in paths if texts.get(path, "").startswith("#!")), None)


def _unwrap(launch: Launch, texts: Mapping[str, str]) -> Iterator[Launch]:
    name, rest = posixpath.basename(launch.args[0].text), launch.args[1:]
    if name in _SHELLS:
        yield from _run_shell(launch, texts)
    elif name == "env":
        yield _run_env(launch)
    elif name in ENGINES:
        yield from filter(None, [enter_container(launch, texts)])
    elif name == "hyperkube" and rest and rest[0].text.removeprefix("kube-") == "apiserver":
        yield replace(launch, args=(replace(rest[0], text="kube-apiserver"), *rest[1:]))
    elif name in _PREFIXES:
        for index, (before, word) in enumerate(pairwise(launch.args), start=1):
            if not re.match(r"[-\d]", word.text) and before.text not in _TAKE_A_WORD.get(name, ()):
                yield replace(launch, args=launch.args[index:])
                return


def _run_env(launch: Launch) -> Launch:
    env, words = launch.env, list(launch.args[1:])
    while words and (words[0].text.startswith("-") or "=" in words[0].text):
        word = words.pop(0)
        if word.text in ("-", "-i", "--ignore-environment"):
            env = ()
        elif word.text in ("-u", "--unset") or word.text.startswith("--unset="):
            name = word.text.partition("=")[2] or (words.pop(0).text if words else "")
            env = tuple(variable for variable in env if variable.name != name)
        elif not word.text.startswith("-"):
            env = (*env, assigned_by(word))
    return replace(launch, args=tuple(words), env=env)


def _run_shell(launch: Launch, texts: Mapping[str, str]) -> Iterator[Launch]:
    words = launch.args[1:]
    count = 0
    while count < len(words) and words[count].text.startswith(("-", "+")):
        count += 2 if re.fullmatch("[-+][a-z]*o", words[count].text) else 1
    options, rest = words[:count], words[count:]
    if rest and any(re.fullmatch("-[a-z]*c[a-z]*", option.text) for option in options):
        shell = Shell(launch, texts, rest[2:])
        shell.set_options([option for option in options if option.text != "--"])
        yield from _commands(shell, rest[0].chars)
    elif rest and rest[0].text in texts:
        yield from _run_script(replace(launch, args=rest), texts, rest[0].text)


def _run_script(launch: Launch, texts: Mapping[str, str], path: str) -> Iterator[Launch]:
    text = texts[path]
    launch = replace(launch, files=(*launch.files, path))
    if re.match(r"#![^\n]*\r\n", text):
        why = f"{path}:1: the script has CRLF line ends, so its interpreter is not found"
        launch, text = replace(launch, errors=(*launch.errors, why)), text.replace("\r\n", "\n")
    yield from _commands(Shell(launch, texts, launch.args[1:]), trace(text, path))


def _commands(shell: Shell, script: Text) -> Iterator[Launch]:
    try:
        yield from shell.run(script)
    except ShellSyntaxError as error:
        # Close the quote and read on, since a program that cannot be found cannot be diagnosed.
        if error.where.value in "\"'":
            errors = (*shell.launch.errors, f"{place_of(error.where)}: {error}")
            shell.launch = replace(shell.launch, errors=errors)
            try:
                yield from shell.run(tuple(char for char in script if char is not error.where))
            except ShellSyntaxError:
                return
