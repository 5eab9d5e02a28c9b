"""What root's login files say about etcdctl. They are read and never run, and no other part of them leaves the host."""

import glob
import os
import pwd
import re
import shlex
from typing import Iterator, List, Optional, Set, Tuple

from ..json_type import Json
from ..redaction.redact import redact_variable
from ..system.commands import which
from ..system.files import peek

_MAX_FILES = 100
_RELEVANT = re.compile(r"ETCDCTL_|etcd|allexport|set [-+]a|(?:^|[\s;])(?:\.|source)\s")
_FUNCTION = re.compile(r"\s*(?:function\s+([\w.-]+)\s*(?:\(\))?|([\w.-]+)\s*\(\))\s*(?:[{(]|$)")
# Not ETCDCTL_USER or ETCDCTL_PASSWORD.
_VARIABLE = re.compile(r"(ETCDCTL_(?:API|ENDPOINTS?|PEERS|CACERT|CERT|KEY|(?:CA|CERT|KEY)_FILE))(?:=(.*))?$")
_FLAG = re.compile(r"--(endpoints|cacert|cert|key|ca-file|cert-file|key-file)(?![\w-])")
_PKI_PATH = re.compile(r"""(?:^|[\s='"]|:-)(/[\w./-]+\.(?:pem|crt|key))\b""")


def describe_login(root: str = "", home: Optional[str] = None) -> Json:
    """`events` are in the order of a login. `root` is put before each fixed path."""
    program = which("etcdctl")
    if not program:
        return {}
    reader = _Reader(home or pwd.getpwuid(0).pw_dir)
    reader.read(root + "/etc/environment", exports=True)
    for path in [root + "/etc/profile", *sorted(glob.glob(root + "/etc/profile.d/*.sh"))]:
        reader.read(path)
    own = (os.path.join(reader.home, name) for name in (".bash_profile", ".bash_login", ".profile"))
    reader.read(next(filter(os.path.exists, own), ""))
    return {
        "program": program,
        "scripts": [script for script in map(_script, (program, which("etcdctl.sh"))) if script],
        "events": reader.events,
    }


def _script(path: Optional[str]) -> Optional[Json]:
    text = peek(path) if path else ""
    return dict(_usage(re.sub(r"(?m)^\s*#.*", "", text)), path=path) if text.startswith("#!") else None


def _usage(text: str) -> Json:
    """What a wrapper gives to etcdctl."""
    return {
        "flags": sorted(set(_FLAG.findall(text))),
        "sets": sorted(set(re.findall(r"""\b(ETCDCTL_[A-Z_]+)=(?!["']?\$\{?\1\}?(?:["'\s]|$))""", text))),
        "sources": bool(re.search(r"(?:^|[\s;])(?:\.|source)\s+\S*etcd", text)),
        "missing": sorted({path for path in _PKI_PATH.findall(text) if not os.path.exists(path)}),
    }


class _Reader:
    def __init__(self, home: str) -> None:
        self.home = home
        self.events: List[Json] = []
        self._seen: Set[Tuple[str, bool]] = set()
        self._exports_all = False

    def read(self, path: str, exports: bool = False, place: str = "") -> None:
        """`place` is the line that loads a file of mere variables, since that is the one to change."""
        if (path, exports or self._exports_all) in self._seen or len(self._seen) >= _MAX_FILES:
            return
        self._seen.add((path, exports or self._exports_all))
        for number, function, text in _statements(peek(path)):
            here = place or "{}:{}".format(path, number)
            if function == "etcdctl":
                self.events.append(dict(_usage(text), kind="wrapper", place=here))
            elif not function and _RELEVANT.search(text):
                for words in _commands(text):
                    self._run(words, here, exports, text)

    def _run(self, words: List[str], place: str, exports: bool, text: str) -> None:
        command, rest = words[0], words[1:]
        if command == "set" and (rest[:1] in (["-a"], ["+a"]) or rest[1:] == ["allexport"]):
            self._exports_all = rest[0].startswith("-")
        elif command in (".", "source") and rest and rest[0] != "<(":
            path = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/)", lambda _unused: self.home, rest[0])
            if os.path.isabs(path):
                self.read(path, place=place if self._exports_all else "")
        elif command == "alias" and rest and rest[0].startswith("etcdctl="):
            self.events.append(dict(_usage(rest[0]), kind="wrapper", place=place))
        elif command == "export" and rest and re.match(r"\$\(|\$$|`", rest[0]):
            for path in re.findall(r"/[\w./-]*etcd[\w./-]*", text):
                self.read(path, exports=True, place=place)
        elif command in ("export", "unset"):
            self._note(rest, command, place)
        elif all("=" in word for word in words):
            self._note(words, "export" if exports or self._exports_all else "assign", place)

    def _note(self, words: List[str], kind: str, place: str) -> None:
        for found in filter(None, map(_VARIABLE.match, words)):
            value = found.group(2)
            missing = _usage(value or "")["missing"]
            shown = value and redact_variable(found.group(1), value)[:500]
            self.events.append(
                {"kind": kind, "name": found.group(1), "value": shown, "missing": missing, "place": place}
            )


def _statements(text: str) -> Iterator[Tuple[int, Optional[str], str]]:
    """Each line with its number. A function comes whole and with its name, since a login does not run its body."""
    lines = enumerate(text.split("\n"), 1)
    for number, line in lines:
        function = _FUNCTION.match(line)
        last = line.rstrip()
        is_open = function and not re.search(r"[{(].*\S.*[})]$", last[function.end() - 1 :])
        closing = re.compile(re.escape(line[: len(line) - len(line.lstrip())]) + r"[})]")
        while last.endswith("\\") or (is_open and not closing.match(last)):
            following = next(lines, None)
            if following is None:
                break
            last = following[1].rstrip()
            line = line.rstrip().rstrip("\\") + " " + last
        yield number, (function.group(1) or function.group(2)) if function else None, line


def _commands(line: str) -> Iterator[List[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
    lexer.wordchars += "$(){}:,@`[]<>+%!"
    try:
        tokens = list(lexer)
    except ValueError:
        return
    words: List[str] = []
    for token in [*tokens, ";"]:
        if token.strip(";&|") and (words or token not in ("then", "else", "do", "{")):
            words.append(token)
        elif words:
            yield words
            words = []
