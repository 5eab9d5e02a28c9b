"""Command lines, in a unit, a script, a manifest or /proc: what leads to etcd or kube-apiserver, and their settings."""

import posixpath
import re
from typing import List, Optional, Pattern, Sequence, Tuple

from .cuts import COMMENT, Cuts
from .names import is_read_flag, is_read_variable, is_switch_value, word_set
from .values import hide_comment, show_value

Span = Tuple[int, int]
_DEEPEST = 8
_QUOTED = r"""\\.|"(?:[^"\\]|\\.)*"|'[^']*'"""
_BRACKETED = r"""\$\((?:[^()]|\([^()]*\)){0,4096}\)|\$\{[^{}\n]{0,1024}\}|`[^`]*`"""
_GAP = r"(?P<gap>(?:[ \t\r]|\\\r?\n)+)|"


def _shell_parts(blank: str, line_end: str) -> Pattern[str]:
    """A script in a manifest spells its blanks and line ends as its YAML string does."""
    return re.compile(
        rf"(?P<gap>(?:[ \t\r]|{blank})+)|(?P<comment>#(?:(?!{line_end}).)*)"
        r"|(?P<here><<-?[ \t]*[\\\"']?(?P<mark>\w+)[\"']?)|(?P<redirect>\d?[<>]+(?:&\d)?|&>+)"
        rf"|(?P<operator>[;&|()]|{line_end})"
        # Between \" and \" stands a quotation of the shell, inside one of systemd or JSON.
        r'|(?P<word>(?:\\"(?:[^\\\n]|\\[^"\n])*\\"'
        rf"|(?!{blank}|{line_end})(?:{_QUOTED}|{_BRACKETED}|[^\s;&|()<>]))+|.)",
        re.DOTALL,
    )


_SHELL_PART = _shell_parts(r"\\\r?\n", r"\n")
_FOLDED_PART = _shell_parts(r"\\(?:\r?\n)+|\n(?!\r?\n)", r"\n\r?\n")
_SCRIPT_PARTS = {"|": _SHELL_PART, '"': _shell_parts(r"\\\\\\n|\\\r?\n|\\[ t]|\n", r"\\n")}
_UNIT_PART = re.compile(
    _GAP + r"(?P<comment>(?:(?<=\n)|(?<=\s))#[^\n]*|(?<=\n);[^\n]*)|(?P<operator>;(?!\S))|(?P<newline>\n)"
    r"|(?P<word>(?:(?!\\\r?\n)(?:" + _QUOTED + r"|\S))+|.)",
    re.DOTALL,
)
_IN_QUOTES = re.compile(r"""(\\?"|'|(?=\u201c))((?:(?!\1)[^\\]|(?!\1)\\.|(?<=\\)')*)\1""", re.DOTALL)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=")
_FLAG = re.compile(
    r"(--[A-Za-z][\w.-]*|-(?:[a-z]{1,4}|[a-z]+(?:-[a-z0-9]+)+|debug|logger|metrics|proxy|discovery|version))(?:[= ]|\Z)"
    r"|-[A-Za-z]|\+[a-z]{1,4}\Z"
)
_REFERENCE = re.compile(r"\$(?:\w+|[@*]|\{[\w@*]+(?:\[@\]|:?-)?\}|\(\w+\))")
_SUBSTITUTION = re.compile(r"\$\((.*)\)|`(.*)`", re.DOTALL)
_PATH = re.compile(r"[-@:+!]*(?:\.{0,2}/|~/|%\w|\$)[\w./${}%@:+*-]*")
_URL = re.compile(r"(?:[\w.-]+=)?(?:https?|unixs?)://\S*")
_IMAGE = re.compile(r"(?:[\w.:${}-]+/)*[\w.-]*(?:etcd|apiserver|hyperkube)[\w.-]*(?::[\w.${}-]+)?(?:@sha256:\w+)?")
_ACCOUNT = re.compile(r"[\w${}-]+|\d{1,5}:\d{1,5}|([\w-]+):\1|\$[\w{}]+:\$[\w{}]+")

# The roles that a program can have in a command line.
_SERVER, _SHELL, _PREFIX, _ENGINE, _CLIENT, _BUILTIN, _TEST, _OTHER = range(8)
_PROGRAMS = (
    (_SERVER, r"(?:etcd|kube-apiserver)(?:[-_.]?v?\d[\d.]*|[-.](?:bin|real))?|etcd-manager|hyperkube"),
    (_SHELL, r"(?:ba|da|a|z)?sh"),
    (
        _PREFIX,
        r"env|exec|command|nohup|(?:io)?nice|chrt|taskset|numactl|setsid|stdbuf|tini|dumb-init|go-runner|busybox",
    ),
    (_ENGINE, r"docker|podman|nerdctl"),
    (_CLIENT, r"etcdctl|curl"),
    (_BUILTIN, r"\.|source|set|unset|cd|shift|export|readonly|declare|local"),
    (_TEST, r"\[\[?|test"),
)
KEYWORDS = word_set("if then elif else fi while until do done esac { } !")
_WORDS = word_set(
    "for case in function eval read ] ]] = == != - -- run exec server agent apiserver gateway grpc-proxy start"
    " allexport errexit nounset pipefail get foo health endpoint status version k3s rke2 kubelet"
)
_CLIENT_FLAGS = word_set(
    "endpoints endpoint peers C cacert cert key ca-file cert-file key-file consistency command-timeout dial-timeout"
)
_ENGINE_FLAGS = word_set("env-file v volume mount net network w workdir entrypoint")


def read_script(
    cuts: Cuts, start: int, end: int, depth: int = 0, shell: bool = True, role: Optional[int] = None
) -> None:
    """Without `shell`, the words are split as systemd splits them. `role` is that of a program that came before."""
    text, parts = cuts.text, _SHELL_PART if shell else _UNIT_PART
    if shell and start in cuts.yaml_styles:
        parts = _SCRIPT_PARTS.get(cuts.yaml_styles[start], _FOLDED_PART)
    if depth > _DEEPEST:
        cuts.hide(start, end, "")
        return
    command = _Command(cuts, depth, role)
    marks: List[str] = []
    is_target = False
    while start < end:
        part = parts.match(text, start, end)
        if not part:
            cuts.hide(start, end, "")
            break
        kind, start = part.lastgroup, part.end()
        if kind == "word" and is_target:
            if part.group() != "/dev/null":
                cuts.hide_quoted(*part.span(), label="")
        elif kind == "word":
            command.read(*unquoted(text, *part.span()))
        elif kind == "comment":
            cuts.hide(part.start() + 1, start, COMMENT)
        elif kind == "here":
            marks.append(part.group("mark"))
        elif kind == "operator":
            command = _Command(cuts, depth, None)
            while marks and part.group() not in ";&|()":
                last = re.compile(r"^[ \t]*{}\r?$".format(marks.pop(0)), re.MULTILINE).search(text, start, end)
                cuts.hide(start, last.start() if last else end, "")
                start = last.end() if last else end
        is_target = (kind == "redirect" and not part.group()[-1].isdigit()) or (is_target and kind == "gap")


def read_words(cuts: Cuts, words: Sequence[Span], named: bool = False) -> None:
    """A command whose words are apart already. With `named`, the first is known to be a program."""
    command = _Command(cuts, 0, None)
    for word in words[:named]:
        command.read_program(*word)
    for word in words[named:]:
        command.read(*word)


def unquoted(text: str, start: int, end: int) -> Span:
    quoted = _IN_QUOTES.fullmatch(text, start, end) if text.startswith(('"', "'", '\\"'), start, end) else None
    return quoted.span(2) if quoted else (start, end)


def read_variable(cuts: Cuts, name: str, start: int, end: int, depth: int = 0) -> None:
    """The value, without its quotes."""
    value = cuts.text[start:end]
    if is_read_variable(name):
        read_value(cuts, start, end, name, depth)
    elif any(is_read_flag(flag) for flag in re.findall(r"(?<![^\s\"'])--[a-z][\w-]*", value)) and _has_flags(value):
        read_script(cuts, start, end, depth + 1, shell=False, role=_OTHER)
    elif not is_switch_value(value):
        cuts.hide_quoted(start, end, name, variable=name)
        with cuts.value_of(name):
            if _has_flags(value):
                read_script(cuts, start, end, depth + 1, shell=False, role=_SERVER)
            else:
                read_value(cuts, start, end, name, depth)


def _has_flags(value: str) -> bool:
    return bool(re.match(r"(?:[\s\\]|\$\{?\w+\}?)*--?[a-z]", value))


def read_value(cuts: Cuts, start: int, end: int, label: str, depth: int = 0) -> None:
    """One that the controller reads."""
    stop = show_value(cuts, start, end, label)
    if cuts.text.startswith("#", stop + 1, end) and "\n" not in cuts.text[stop:end]:
        hide_comment(cuts, start, stop + 1, end)
    elif stop < end:
        read_script(cuts, stop, end, depth + 1, shell=False, role=_OTHER)


def _role_of(word: str) -> Optional[int]:
    name = posixpath.basename(word.lstrip("-@:+!")) if word == "." or _PATH.fullmatch(word) else word
    return next((role for role, pattern in _PROGRAMS if re.fullmatch(pattern, name)), None)


class _Command:
    def __init__(self, cuts: Cuts, depth: int, role: Optional[int]) -> None:
        self._cuts, self._depth, self._role = cuts, depth, role
        # The flag that the next word may be the value of.
        self._flag = ""
        # How many arguments a wrapper script has got so far; None for any other program.
        self._position: Optional[int] = None

    def read(self, start: int, end: int) -> None:
        text = self._cuts.text
        word, before, self._flag = text[start:end], self._flag, ""
        if self._position is not None:
            self._position += 1
        # What follows a flag for a login is its value, even if it begins with a dash.
        is_login = re.search(r"(?i)^-[up]$|(?:user|pass|password|pwd|secret|token)$", before) and self._role != _SHELL
        flag = None if is_login and not is_read_flag(word.partition("=")[0]) else _FLAG.match(text, start, end)
        if self._role is None and _PATH.fullmatch(word):
            self.read_program(start, end)
        elif flag and self._role == _ENGINE and re.match(r"-[veuw][^\s=]*[=:/]", word):
            self._read_flag_value(word[:2], start + 2 + (word[2] == "="), end)
        elif flag and flag.end() == end and not word.endswith("="):
            self._flag = word
            self._role = _OTHER if self._role is None else self._role
        elif flag:
            self._read_flag_value(flag.group(1) or flag.group(), *unquoted(text, flag.end(), end))
        elif self._role == _SHELL and re.fullmatch(r"-[a-z]*c[a-z]*", before):
            read_script(self._cuts, start, end, self._depth + 1)
            self._role, self._position = _OTHER, -1
        elif before and self._takes_value(before, word):
            self._read_flag_value(before, start, end)
        elif self._role in (None, _PREFIX, _BUILTIN) and _ASSIGNMENT.match(word):
            self._read_assignment(start, end)
        else:
            self._read_plain(start, end)

    def _takes_value(self, flag: str, word: str) -> bool:
        if self._role in (_SHELL, _BUILTIN, _TEST, _PREFIX):
            return False
        if self._role == _ENGINE and flag not in ("-e", "--env", "-u", "--user") and not self._reads(flag, word):
            return not (_IMAGE.fullmatch(word) or word == "run" or (_REFERENCE.fullmatch(word) and _is_switch(flag)))
        if self._role == _CLIENT and not self._reads(flag, word):
            return not (_URL.fullmatch(word) or word in _WORDS)
        return not (self._role == _SERVER and word in _WORDS)

    def _reads(self, flag: str, value: str) -> bool:
        name = flag.lstrip("-")
        if self._role == _ENGINE:
            return (
                name in _ENGINE_FLAGS or name == "name" or (name in ("u", "user") and bool(_ACCOUNT.fullmatch(value)))
            )
        if self._role == _CLIENT:
            # curl takes a password after a certificate's name.
            return name in _CLIENT_FLAGS and not (name == "cert" and ":" in value)
        return is_read_flag(flag, value)

    def _read_flag_value(self, flag: str, start: int, end: int) -> None:
        value = self._cuts.text[start:end]
        if self._role == _ENGINE and flag in ("-e", "--env") and re.match(r"\w+(?:=|\Z)", value):
            self._read_assignment(start, end)
        elif self._reads(flag, value):
            read_value(self._cuts, start, end, flag, self._depth)
        elif not is_switch_value(value) and not re.fullmatch(r"\$\{?\w*(?:ARGS|OPTS|OPTIONS|FLAGS)\}?|\$@", value):
            self._cuts.hide_quoted(start, end, flag)

    def _read_assignment(self, start: int, end: int) -> None:
        assignment = _ASSIGNMENT.match(self._cuts.text, start, end)
        if assignment:
            first, last = unquoted(self._cuts.text, assignment.end(), end)
            read_variable(self._cuts, assignment.group(1), first, last, self._depth)

    def read_program(self, start: int, end: int) -> None:
        role = _role_of(self._cuts.text[start:end])
        self._role, self._position = (_OTHER, 0) if role is None else (role, None)
        read_value(self._cuts, start, end, "", self._depth)

    def _read_plain(self, start: int, end: int) -> None:
        cuts, word, role = self._cuts, self._cuts.text[start:end], self._role
        substitution = _SUBSTITUTION.fullmatch(cuts.text, start, end)
        is_launcher = role in (None, _PREFIX, _SHELL, _ENGINE)
        if role is None and word in KEYWORDS:
            return
        if role == _ENGINE and word == "exec":
            self._role = _OTHER
        elif (is_launcher and _role_of(word) is not None) or _role_of(word) in (_SERVER, _CLIENT):
            # A container may well be named etcd, and its image be followed by any program.
            self.read_program(start, end)
        elif word in _WORDS or is_switch_value(word):
            self._role = _OTHER if role is None else role
        elif role == _ENGINE and _IMAGE.fullmatch(word):
            read_value(cuts, start, end, "", self._depth)
            self._role = None
        elif role in (_PREFIX, _SHELL) and _PATH.fullmatch(word):
            self.read_program(start, end)
        elif self._is_needed(word):
            read_value(cuts, start, end, "", self._depth)
        elif substitution and not _REFERENCE.fullmatch(word):
            cuts.hide(*substitution.span(substitution.lastindex or 0), label="")
        else:
            self._hide_argument(start, end)

    def _is_needed(self, word: str) -> bool:
        if self._role == _PREFIX:
            return bool(re.fullmatch(r"-?\d{1,3}(?:[,-]\d{1,3})*|0x[0-9a-f]+|(?:ETCD|[A-Z]+_PROXY)\w*", word))
        if self._role == _BUILTIN:
            return bool(_PATH.fullmatch(word) or re.fullmatch(r"[A-Za-z]+_\w+|[A-Z]+", word))
        if self._role in (_SERVER, _ENGINE) and word.startswith("$") and not word.startswith("$("):
            return True
        if self._role == _SERVER and _REFERENCE.fullmatch(word):
            return True
        if self._role == _TEST:
            return word.startswith("/") and bool(_PATH.fullmatch(word))
        return self._role in (_SERVER, _CLIENT) and bool(_URL.fullmatch(word))

    def _hide_argument(self, start: int, end: int) -> None:
        cuts = self._cuts
        position = str(self._position) if self._position else None
        if not _REFERENCE.fullmatch(cuts.text, start, end):
            cuts.hide_quoted(start, end, "", variable=position)
        if position:
            with cuts.value_of(position):
                read_value(cuts, start, end, position, self._depth)
        self._role = _OTHER if self._role is None else self._role


def _is_switch(flag: str) -> bool:
    return bool(re.fullmatch(r"--(?:rm|detach|init|privileged|read-only|oom-kill-disable|replace)|-[dit]+", flag))
