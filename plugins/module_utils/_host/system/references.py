"""Follow the paths that a unit or a manifest mentions. It only guesses what to read; the controller parses."""

import glob
import os
import re
import socket
from typing import Dict, List, Set

from .commands import which

_PATH = r"""["']?-?([^\s"',\\]+)"""
_SEPARATOR = r"""(?:["']?[=:]\s*|["']?,\s*|\s+-\s+|\s+value:\s*|\s+)"""
_ENV_FILE = re.compile(r"(?:^\s*EnvironmentFile\s*=\s*|--env-file[= ]|(?:^|[\s;\"'])(?:source|\.) )" + _PATH, re.M)
_CONFIG_FILE = re.compile(r"(?:-config-file|ETCD_CONFIG_FILE)" + _SEPARATOR + _PATH)
_CERTIFICATE = re.compile(r"(?:cert-file|CERT_FILE)" + _SEPARATOR + _PATH)
_COMMAND = re.compile(r"^\s*ExecStart\s*=((?:.*\\\r?\n)*.*)", re.MULTILINE)
_PROGRAM = re.compile(
    r"""(?:^|[\s"']|ExecStart=[-@+!]*)((?:/[\w./+-]*/)?(?:etcd|kube-apiserver|hyperkube))(?![\w/.:-])"""
)
_DIRECTORY = re.compile(r"""(?:\bpath"?:\s*|WorkingDirectory=|-v[= ]|--volume[= ])["']?(/[^\s"',:]+)""")


def expand_specifiers(text: str, unit: str) -> str:
    stem = unit.rpartition(".")[0]
    prefix, _unused, instance = stem.partition("@")
    values: Dict[str, str] = {"n": unit, "N": stem, "p": prefix, "i": instance, "I": instance, "E": "/etc", "%": "%"}
    values["H"] = socket.gethostname()
    return re.sub(r"%(.)", lambda found: values.get(found.group(1), found.group(0)), text)


def configuration_files(text: str, context: str) -> Set[str]:
    """`context` is the text that led here, which may tell the working directory or the mounts."""
    paths = set()
    for path in _ENV_FILE.findall(text):
        if path.startswith("/"):
            paths.update(glob.glob(path) if glob.has_magic(path) else [path])
    for path in _CONFIG_FILE.findall(text):
        guesses = [os.path.join(place, os.path.basename(path)) for place in _DIRECTORY.findall(context + text)]
        guesses += [os.path.join(place, path) for place in ["/", *_DIRECTORY.findall(context + text)]]
        paths.update(os.path.normpath(guess) for guess in guesses if os.path.lexists(guess))
    return paths | scripts(text)


def scripts(text: str) -> Set[str]:
    """Those that a unit's commands begin with."""
    named = (path for command in _COMMAND.findall(text) for path in re.findall(r"/[\w./+-]+", command)[:3])
    return {path for path in named if starts_with(path, b"#!")}


def certificate_files(text: str) -> Set[str]:
    return {path for path in _CERTIFICATE.findall(text) if path.startswith("/")}


def programs(text: str) -> List[str]:
    """The real binaries that a unit or a script names. A wrapper is never run: it would start a container."""
    named = (which(name) for name in _PROGRAM.findall(text))
    return sorted({path for path in named if path and starts_with(path, b"\x7fELF")})


def starts_with(path: str, magic: bytes) -> bool:
    try:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as stream:
            return stream.read(len(magic)) == magic
    except OSError:
        return False
