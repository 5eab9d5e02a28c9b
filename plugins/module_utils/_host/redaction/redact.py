"""Let only what the controller reads leave the host, and put the rest back into an edited copy.

Names and syntax always leave. A value leaves only if the controller is known to read it; any other, and every comment,
becomes a token.
"""

import re
from typing import AbstractSet, Dict, List, Sequence, Tuple

from ..errors import StepFailed
from . import profile_text
from .command_line import read_script, read_variable, read_words
from .cuts import TOKEN, Cuts, expanded_in
from .env_file import read_env_file
from .pem_file import read_pem_file
from .unit_file import read_unit_file
from .values import DIRECTORY
from .yaml_file import read_yaml_file

_UNIT = re.compile(r"(?m)^[ \t\ufeff]*(?:\[(?:Unit|Service|Install)\]|(?:ExecStart|Environment|EnvironmentFile)=)")
_POD = re.compile(r"(?m)^\ufeff?(?:apiVersion|kind|spec):")
_YAML_START = re.compile(r"""(?:[\s\ufeff]|#[^\n]*\n)*(?:[{]|---\s|- |["']?[a-z][\w.-]*["']?[ \t]*:(?!\S))""")
_SETTINGS = re.compile(r"(?m)^[ \t\ufeff]*(?:export )?ETCD_\w+=")
_YAML_SETTINGS = re.compile(r"(?m)^(?:name|data-dir|listen-client-urls):\s")
_PROFILE_TEMPLATE = "\n".join([profile_text.HEADER, profile_text.GUARD, profile_text.UNEXPORT])
_PROFILE_LINE = re.compile(
    "|".join(map(re.escape, _PROFILE_TEMPLATE.splitlines()))
    + "|"
    + "|".join(
        re.escape(line).replace("FILLED", r"(?:[\w./:$-]*|'[^'@]*')")
        for line in re.sub(r"(?<!\{)\{\w+\}", "FILLED", profile_text.FUNCTION).format().splitlines()
    )
)


def find_cuts(text: str) -> Cuts:
    """The text tells its kind. A wrong guess hides more, since each reader shows only what it knows."""
    cuts = Cuts(text)
    if text.startswith(profile_text.HEADER):
        for line in re.finditer(r".+", text):
            if not _PROFILE_LINE.fullmatch(line.group()):
                cuts.hide(line.start(), line.end(), "")
    elif text.startswith("#!"):
        interpreter = re.match(r"#![ \t]*[\w/.-]*(?: (?:-\w+|\w*sh)\b)*", text)
        read_script(cuts, interpreter.end() if interpreter else 0, len(text))
    elif _POD.search(text):
        read_yaml_file(cuts)
    elif _UNIT.search(text):
        read_unit_file(cuts)
    elif _SETTINGS.search(text):
        read_env_file(cuts)
    elif _YAML_SETTINGS.search(text) or (_YAML_START.match(text) and "\n-----BEGIN " not in text):
        read_yaml_file(cuts)
    elif "-----BEGIN " in text and not re.search(r"(?m)^(?:export )?[A-Z][A-Z_]{2,}=[^=\s]", text):
        read_pem_file(cuts)
    else:
        read_env_file(cuts)
    return cuts


def redact(text: str, expanded: AbstractSet[str] = frozenset()) -> Tuple[str, Dict[str, str]]:
    """The text with its tokens, and what each token stands for.

    `expanded` names variables that other files expand into a setting, so that their values are needed too. The table
    does not depend on it: it restores this text however much of it was shown.
    """
    cuts = find_cuts(text)
    hidden = {token: text[cut.start : cut.end] for cut, token in cuts.tokens().items()}
    return show(cuts, expanded), {**{token: token for token in TOKEN.findall(text)}, **hidden}


def show(cuts: Cuts, expanded: AbstractSet[str] = frozenset()) -> str:
    return cuts.shown(expanded_in([cuts], {DIRECTORY, *expanded}))


def restore(text: str, hidden: Dict[str, str]) -> str:
    if not hidden.keys() >= set(TOKEN.findall(text)):
        raise StepFailed("The new text holds a value that was hidden in another file. Make this change by hand.")
    return TOKEN.sub(lambda found: hidden[found.group()], text)


def redact_words(words: Sequence[str]) -> List[str]:
    """A process's command line."""
    cuts, spans, at = Cuts("\n".join(words)), [], 0
    for word in words:
        spans.append((at, at + len(word)))
        at += len(word) + 1
    if words and " " in words[0]:
        # k3s writes its name and its arguments over them all, as one word.
        read_script(cuts, *spans[0], shell=False)
        read_words(cuts, spans[1:])
    else:
        read_words(cuts, spans, named=True)
    return cuts.shown_parts({DIRECTORY}, spans)


def redact_variable(name: str, value: str) -> str:
    """The value of one in a process's environment."""
    cuts = Cuts(value)
    read_variable(cuts, name, 0, len(value))
    return cuts.shown({DIRECTORY})
