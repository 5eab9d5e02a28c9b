"""Read the command of an exec probe. It is never run."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...common.versions import Version
from ...formats.etcd_config.urls import Url, parse_url
from ...formats.launch.paths import host_path
from ...formats.launch.pod import Probe
from ...model.services import Service

V3_BY_DEFAULT = Version(3, 4)
_V3_ONLY = Version(3, 6)
_V3_FILES = ("cacert", "cert", "key")
_V2_FILES = ("ca-file", "cert-file", "key-file")
_V2_ENDPOINTS = ("endpoints", "endpoint", "peers", "C")
_WITH_VALUE = (*_V3_FILES, *_V2_FILES, *_V2_ENDPOINTS, "consistency", "command-timeout", "dial-timeout", "user", "w")
_DEFAULT_ENDPOINT = "127.0.0.1:2379"


@dataclass(frozen=True)
class Call:
    """What etcdctl or curl would do. The paths are the container's."""

    urls: tuple[Url, ...]
    ca: str = ""
    cert: str = ""
    key: str = ""
    verifies: bool = True
    needs_quorum: bool = False
    # Why the program would exit before it connects.
    refusal: str | None = None


def read_call(probe: Probe, service: Service) -> Call | None:
    """None for another program, and for a script whose outcome only a run can tell."""
    words = _simple_command(probe.handler.get("exec", {}).get("command"))
    env = {variable.name: variable.value for variable in service.launch.env}
    while words and (words[0] in ("env", "exec") or re.match(r"\w+=", words[0])):
        name, _unused, value = words.pop(0).partition("=")
        env[name] = value
    program = posixpath.basename(words[0]) if words else ""
    if any("$" in text for text in (*words, *(value for name, value in env.items() if name.startswith("ETCDCTL_")))):
        return None
    if program == "etcdctl":
        return _etcdctl(words[1:], env, service.version)
    return _curl(words[1:]) if program == "curl" else None


def probe_files(service: Service) -> list[str]:
    """The host's paths of the certificates and keys that its probes use."""
    calls = [call for probe in (service.pod.probes if service.pod else ()) if (call := read_call(probe, service))]
    named = (path for call in calls for path in (call.ca, call.cert, call.key) if path)
    return [path for argument in named if (path := host_path(service.launch, argument))]


def _simple_command(command: object) -> list[str]:
    words = [str(word) for word in command] if isinstance(command, list) else []
    if not words or posixpath.basename(words[0]) not in ("sh", "bash", "ash", "dash"):
        return words
    script = re.sub(r"\\\n|\s[12&]?>\s*(?:/dev/null|&1)", " ", words[-1]).strip()
    if len(words) < 3 or not re.fullmatch(r"-\w*c\w*", words[-2]) or re.search(r"[;|&`<>\n]", script):
        return []
    try:
        return shlex.split(script)
    except ValueError:
        return []


def _split(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    flags, plain, rest = {}, [], iter(words)
    for word in rest:
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            plain.append(word)
        else:
            flags[name] = value if equals else next(rest, "") if name in _WITH_VALUE else "true"
    return flags, plain


def _etcdctl(words: Sequence[str], env: Mapping[str, str], version: Version | None) -> Call | None:
    flags, command = _split(words)
    if command[:1] == ["version"] or "version" in flags:
        return None
    is_recent = not version or version >= V3_BY_DEFAULT
    has_one_api = bool(version and version >= _V3_ONLY)
    is_v3 = has_one_api or env.get("ETCDCTL_API", "3" if is_recent else "2") == "3"

    def given(name: str) -> str:
        return flags.get(name) or env.get(variable_for(name), "")

    refusal = None
    if foreign := [name for name in (_V2_FILES if is_v3 else _V3_FILES) if name in flags]:
        condition = "from 3.6 on" if has_one_api else f"with ETCDCTL_API={3 if is_v3 else 2}"
        refusal = f"etcdctl has no flag --{foreign[0]} {condition}"
    elif is_v3 and is_recent and (twice := [name for name in flags if env.get(variable_for(name))]):
        refusal = f"etcdctl refuses --{twice[0]} together with {variable_for(twice[0])}"
    ca, cert, key = map(given, _V3_FILES if is_v3 else _V2_FILES)
    verifies = given("insecure-skip-tls-verify") != "true"
    scheme = "https" if is_v3 and (ca or cert or not verifies) else "http"
    texts = next(filter(None, map(given, _V2_ENDPOINTS)), _DEFAULT_ENDPOINT).split(",")
    urls = tuple(url for text in texts if (url := parse_url(text if "://" in text else f"{scheme}://{text}")))
    is_local = flags.get("consistency") == "s" or command[:2] == ["endpoint", "status"]
    return Call(urls, ca, cert, key, verifies, not is_local, refusal) if urls else None


def _curl(words: Sequence[str]) -> Call | None:
    flags, plain = _split(words)
    urls = tuple(url for word in plain if (url := parse_url(word)) and url.port)
    verifies = not any(name == "insecure" or re.fullmatch("[fsSL]*k[fsSL]*", name) for name in flags)
    cert = flags.get("cert") or ""
    return (
        Call(urls, flags.get("cacert", ""), cert, flags.get("key", cert), verifies)
        if urls and "E" not in flags
        else None
    )


def variable_for(flag: str) -> str:
    return f"ETCDCTL_{flag.upper().replace('-', '_')}"
