"""What is cut even from a value that the controller reads."""

import os
import re

from .cuts import COMMENT, Cuts

_REFERENCE = re.compile(r"\$[{(]?([A-Za-z_]\w*|\d)")
# Where a value runs on into other text, as after a lost quote or line end.
_RUNS_ON = re.compile(r"""[\s;](?=#|--?[A-Za-z]|["']?[A-Z][A-Z0-9_]*=(?!https?:))""")
# Up to the last @ before the next URL, since a password may hold any character.
_LOGIN = r"(?:(?!://|\s(?:#|--|[A-Z_]+=)).){1,1024}"
_NOT_NEEDED = re.compile(
    rf"://(?P<login>{_LOGIN})@"
    rf"|(?<![^\s=\"'])(?P<bare_login>[\w.%\\-]{{1,256}}:(?!//){_LOGIN})@(?!sha256:)"
    r"|[?&](?!exclude=|serializable=)[\w-]{1,64}=(?P<parameter>[^\s&,\"']+)"
    # A command with no argument, such as $(hostname -i), stays.
    r"|\$\([\w-]+ -\w\)|`[\w-]+(?: -\w)?`"
    r"|\$\((?![\w-]+\))(?P<command>(?:[^()]|\([^()]*\)){1,4096})\)|`(?P<old_command>[^`]+)`"
)
# A pseudo-variable that marks the names of directories that exist.
DIRECTORY = "/"


def show_value(cuts: Cuts, start: int, end: int, label: str) -> int:
    """Returns where the value gives way to a comment, or to further flags or variables, which are yet to be cut."""
    text = cuts.text
    at = start
    while True:
        further = _RUNS_ON.search(text, at, end)
        part = _NOT_NEEDED.search(text, at, end)
        if not part or (further and further.start() < part.start()):
            break
        _note_references(cuts, at, part.start())
        if part.lastgroup:
            cuts.hide(*part.span(part.lastgroup), label=label + " " + part.lastgroup)
        at = part.end()
    stop = further.start() if further else end
    _note_references(cuts, at, stop)
    return stop


def _note_references(cuts: Cuts, start: int, end: int) -> None:
    for name in _REFERENCE.findall(cuts.text, start, end):
        cuts.expand(name)


def hide_comment(cuts: Cuts, value_start: int, start: int, end: int) -> None:
    """systemd takes a comment as part of the value, and etcd then keeps its data in a directory of that name."""
    path = cuts.text[value_start:end].rstrip()
    is_directory = path.startswith("/") and "\0" not in path and os.path.isdir(path)
    # The token is numbered either way, so that the others do not change when the directory comes or goes.
    cuts.hide(start + 1, end, COMMENT, DIRECTORY if is_directory else None)
