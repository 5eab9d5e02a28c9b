"""Files of variables, for systemd, docker or a shell. A line that is mangled must still look so."""

import re
from typing import Tuple

from .command_line import read_script, read_variable
from .cuts import COMMENT, Cuts
from .names import is_read_variable
from .values import hide_comment

_BLANK = " \t\u00a0\u200b"
_LINE = re.compile(r"[^\r\n]+")
_NAME = r"[\ufeff{0}]*(?:(?:export|readonly|declare -x)[ \t]+)?([A-Za-z_]\w*)(?:[{0}]*\+?=|:(?=[ \t]))".format(_BLANK)
_ASSIGNMENT = re.compile(_NAME + "[{}]*".format(_BLANK))
_LATER_ASSIGNMENT = re.compile(r"[\r\n]" + _NAME)
_COMMENT = re.compile("[\ufeff{}]*[#;]".format(_BLANK))
_SHELL = re.compile(
    r"[ \t]*(?:(?:if|then|elif|else|fi|for|do|done|case|esac|set|unset|export|source|\.|\[\[?|test)(?!\S)|--[a-z]+-)"
)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"' + "|'([^']*)'|[\u201c\u2018]([^\r\n]*)[\u201d\u2019]", re.DOTALL)
_CONTINUED = re.compile(r"(?:[^\\\r\n]|\\\r\n|\\.?)*", re.DOTALL)
_NEXT_VARIABLE = re.compile(r"[ \t;]+(?:export[ \t]+)?([A-Z]\w*)=")


def read_env_file(cuts: Cuts) -> None:
    text, at = cuts.text, 0
    while True:
        line = _LINE.search(text, at)
        if not line:
            return
        start, at = line.span()
        comment, assignment = _COMMENT.match(text, start, at), _ASSIGNMENT.match(text, start, at)
        if comment:
            cuts.hide(comment.end(), at, COMMENT)
        elif assignment and _is_variable(assignment.group(1), line.group()):
            at = read_assigned(cuts, assignment.group(1), assignment.end(), at)
        elif _SHELL.match(text, start, at):
            read_script(cuts, start, at)
        elif line.group().strip() != "\ufeff" and not is_read_variable(line.group().strip()):
            hide_stray_line(cuts, start, at)


def _is_variable(name: str, line: str) -> bool:
    """Unlike the last line of a key in base64, or prose with a colon."""
    if is_read_variable(name):
        return True
    return "=" in line and (name.isupper() or "_" in name or not line.rstrip().endswith("="))


def hide_stray_line(cuts: Cuts, start: int, end: int) -> None:
    """docker refuses a line for a space, and a shell for an open quote."""
    line = cuts.text[start:end]
    space = cuts.text.find(" ", start + len(line) - len(line.lstrip()), end)
    if space < 0 or '"' in line or "'" in line:
        cuts.hide_quoted(start, end, "")
    else:
        cuts.hide_around(" ", end - len(line.lstrip()), end, "")


def read_assigned(cuts: Cuts, name: str, start: int, line_end: int) -> int:
    """Returns where the value, with all that follows it on its last line, ends."""
    text = cuts.text
    quoted = _QUOTED.match(text, start)
    if quoted and not _swallows_setting(text, start, quoted.end()):
        read_variable(cuts, name, *quoted.span(quoted.lastindex or 0))
        rest = _LINE.match(text, quoted.end())
        end = rest.end() if rest else quoted.end()
        stop, comment = _split_comment(text, quoted.end(), end)
        if text[quoted.end() : quoted.end() + 1] in " \t;":
            read_script(cuts, quoted.end(), stop)
        else:
            read_variable(cuts, name, quoted.end(), stop)
    else:
        continued = _CONTINUED.match(text, start)
        end = continued.end() if continued and not _swallows_setting(text, start, continued.end()) else line_end
        stop, comment = _split_comment(text, start, end)
        further = next(
            (match for match in _NEXT_VARIABLE.finditer(text, start, stop) if is_read_variable(match.group(1))), None
        )
        first = start + text.startswith(('"', "'"), start)
        read_variable(cuts, name, first, further.start() if further else stop)
        if further:
            read_script(cuts, further.start(), stop)
    if comment < end:
        hide_comment(cuts, start, comment, end)
    return end


def _split_comment(text: str, start: int, end: int) -> Tuple[int, int]:
    """Where the value ends, and where its comment begins."""
    comment = re.compile(r"(?<=[ \t\"'])#").search(text, start, end)
    while comment and comment.start() > start and text[comment.start() - 1] in "\"'":
        comment = comment.re.search(text, comment.end(), end)
    at = comment.start() if comment else end
    return start + len(text[start:at].rstrip(_BLANK)), at


def _swallows_setting(text: str, start: int, end: int) -> bool:
    """Whether a stray quote or backslash makes the value run on into the next setting."""
    return any(is_read_variable(name) for name in _LATER_ASSIGNMENT.findall(text, start, end))
