"""Follow a shell script far enough to know its variables and the commands that it runs. Nothing is executed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...text.traced import Text, plain, trace, unknowable
from ..assignments import Assignment, Reading
from ..hidden import tokens_in
from ..mangled_lines import find_mangled
from ..types import EnvFile, Launch, Mangled, Variable, Word
from ..words import NAME, assigned_by, effective, place_of
from .expansion import Scope, expand, expand_whole, word_list
from .syntax import KEYWORDS, Command, ShellSyntaxError, commands

_ASSIGNMENT = re.compile(rf"({NAME})(\+?)=")
_MOST_SOURCED = 32


@dataclass
class _Branch:
    """Whether this branch runs, and whether an earlier one did. None where only a run could tell."""

    runs: bool | None
    taken: bool | None = False


class Shell:
    def __init__(self, launch: Launch, texts: Mapping[str, str], arguments: Sequence[Word] = ()) -> None:
        self.launch = launch
        self.export_all = False
        self.exit_on_error = False
        self._texts = texts
        self._scope = Scope(effective(launch.env), tuple(arguments))
        self._history = list(launch.env)
        self._exported = set(self._scope.variables)
        self._branches: list[_Branch] = []
        self._status: bool | None = True
        self._certain = True
        self._reading: Reading | None = None

    def run(self, script: Text) -> Iterator[Launch]:
        """Each command that may run, with its words as `args`."""
        for command in commands(script):
            words = self._follow_keywords(command)
            conditions = [branch.runs for branch in self._branches]
            if command.before in ("&&", "||"):
                conditions.append(None if self._status is None else self._status == (command.before == "&&"))
            if words and False not in conditions:
                self._certain = None not in conditions
                yield from self._run_simple(words, command)
            elif self._reading is not None:
                self._reading.passed_over.update(word[0].line for word in words)

    def read(self, text: str, path: str) -> Reading:
        """Source a file for its assignments."""
        outer, self._reading = self._reading, Reading()
        reading, branches = self._reading, list(self._branches)
        try:
            for _unused in self.run(trace(text, path)):
                pass
        except ShellSyntaxError as error:
            reading.refuse(place_of(error.where), "shell", str(error))
        self._reading, self._branches = outer, branches
        return reading

    def _follow_keywords(self, command: Command) -> tuple[Text, ...]:
        words = command.words
        if command.after.startswith("(") and command.after.endswith(")"):
            return ()
        while words and (keyword := plain(words[0])) in KEYWORDS:
            if keyword in ("if", "for", "while", "until", "case", "{"):
                self._branches.append(_Branch(True if keyword in ("if", "{") else None))
            elif self._branches:
                self._next_branch(keyword)
            words = () if keyword in ("for", "case") else words[2 if keyword == "function" else 1 :]
        return words

    def _next_branch(self, keyword: str) -> None:
        branch = self._branches[-1]
        if keyword in ("fi", "done", "esac", "}"):
            self._branches.pop()
        elif keyword == "then" and branch.runs is not False:
            branch.runs = self._status and branch.runs
            branch.taken = self._status or (None if None in (self._status, branch.taken) else False)
        elif keyword in ("elif", "else"):
            branch.runs = None if branch.taken is None else not branch.taken

    def _run_simple(self, raw: tuple[Text, ...], command: Command) -> Iterator[Launch]:
        count = next((index for index, word in enumerate(raw) if not _ASSIGNMENT.match(plain(word))), len(raw))
        prefix, rest = raw[:count], raw[count:]
        self._status = None
        if rest and plain(rest[0]) in ("export", "readonly", "declare", "local"):
            self._declare(rest)
            return
        words = [word for unexpanded in rest for word in expand(unexpanded, self._scope)]
        if not words:
            in_subshell = command.after in ("|", "&") or command.before == "|"
            for assignment in () if in_subshell else prefix:
                self._assign(assignment)
            self._status = True
        elif not self._run_builtin(words[0].text, words[1:]):
            env = [variable for variable in self._history if variable.name in self._exported]
            yield replace(
                self.launch,
                args=tuple(words),
                env=(*env, *map(self._variable, prefix)),
                mangled=(*self.launch.mangled, *self._unexported()),
                word_lists=(*self.launch.word_lists, *filter(None, map(word_list, rest))),
            )

    def _variable(self, raw: Text) -> Variable:
        variable = assigned_by(expand_whole(raw, self._scope))
        name, chars = variable.name.removesuffix("+"), variable.chars
        if name != variable.name:
            chars = (*(self._scope.lookup(name) or ()), *chars)
        if not self._certain or plain(raw).startswith(f"{variable.name}=("):
            chars = unknowable(chars)
        opaque = any(char.opaque for char in chars)
        return replace(variable, name=name, value=plain(chars), chars=chars, opaque=opaque)

    def _assign(self, raw: Text) -> str:
        variable = self._variable(raw)
        if self._reading is not None:
            variable = replace(variable, place=place_of(raw[0]), dialect="shell")
            value_start = raw[plain(raw).index("=")].end
            self._reading.assignments.append(Assignment(variable, raw[0].start, value_start, raw[-1].end))
        self._scope.variables[variable.name] = variable
        self._history.append(variable)
        if self.export_all:
            self._exported.add(variable.name)
        return variable.name

    def _declare(self, raw: tuple[Text, ...]) -> None:
        exports = plain(raw[0]) == "export" or "-x" in map(plain, raw)
        for unexpanded in raw[1:]:
            if _ASSIGNMENT.match(plain(unexpanded)):
                names = [self._assign(unexpanded)]
            else:
                words = expand(unexpanded, self._scope)
                names = [word.text for word in words]
                self._scope.incomplete |= any(word.opaque for word in words)
            if exports:
                self._exported.update(names)
        self._status = True

    def _run_builtin(self, name: str, words: list[Word]) -> bool:
        texts = [word.text for word in words]
        if name in (".", "source") and words:
            self._source(words[0])
        elif name == "set":
            self.set_options(words)
        elif name == "unset":
            self._history = [variable for variable in self._history if variable.name not in texts]
            self._scope.variables = effective(self._history)
            self._exported -= set(texts)
        elif name == "cd" and words:
            self.launch = replace(self.launch, working_directory=self._absolute(texts[-1]))
        elif name == "shift":
            self._scope.arguments = self._scope.arguments[1:]
        elif name in ("[", "[[", "test"):
            self._status = self._test(words if name == "test" else words[:-1])
        elif name in ("eval", "read"):
            self._scope.incomplete = True
        else:
            return False
        return True

    def set_options(self, words: Sequence[Word]) -> None:
        previous = ""
        for index, word in enumerate(words):
            if word.text == "--":
                self._scope.arguments = tuple(words[index + 1 :])
                return
            letters = {"allexport": previous[:1] + "a", "errexit": previous[:1] + "e"}.get(word.text, word.text)
            if re.fullmatch(r"[-+][a-zA-Z]+", letters):
                self.export_all = letters[0] == "-" if "a" in letters else self.export_all
                self.exit_on_error = letters[0] == "-" if "e" in letters else self.exit_on_error
            previous = word.text

    def _test(self, words: list[Word]) -> bool | None:
        if any(word.opaque for word in words):
            return None
        match [word.text for word in words]:
            case ["-f" | "-e" | "-r", path] if self._absolute(path) in self._texts:
                return True
            case ["-n" | "-z" as operator, value]:
                return bool(value) == (operator == "-n")
            case [left, "=" | "==" | "!=" as operator, right] if not tokens_in(left + right):
                return (left == right) == (operator != "!=")
        return None

    def _absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.launch.working_directory, path))

    def _source(self, word: Word) -> None:
        path = self._absolute(word.text)
        if not word.opaque:
            self.launch = replace(self.launch, env_files=(*self.launch.env_files, EnvFile(path, "shell")))
        if path not in self._texts or len(self.launch.env_files) > _MOST_SOURCED or word.opaque:
            self._scope.incomplete = True
            return
        self.launch = replace(self.launch, files=(*self.launch.files, path))
        text = self._texts[path]
        mangled = find_mangled(text, path, "shell", self.read(text, path))
        # The script goes on after an error in a file that it sources, unless told otherwise.
        mangled = tuple(replace(entry, fatal=entry.fatal and self.exit_on_error) for entry in mangled)
        self.launch = replace(self.launch, mangled=(*self.launch.mangled, *mangled))

    def _unexported(self) -> Iterator[Mangled]:
        for name, variable in self._scope.variables.items():
            if name.startswith("ETCD_") and name not in self._exported and name not in self._scope.used:
                yield Mangled(variable.place, "shell", "the variable is never exported", name, variable.value)
