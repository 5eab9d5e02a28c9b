"""The verdict on a configuration given as plain data, in JSON types."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ...common.errors import RaftmendError
from ...common.versions import Version, find_version, names_patch
from ..launch.types import Launch, Place, Variable, Word
from .etcd import judge
from .reading import shown
from .table import newest_patch
from .types import Problem

_KEYS = ("env", "args", "config_yaml")


def check_config(given: object, version: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise RaftmendError("check_config takes a dictionary with the keys env, args and config_yaml.")
    if extra := [key for key in given if key not in _KEYS]:
        raise RaftmendError(f"check_config takes the keys env, args and config_yaml, not {shown(str(extra[0]))}.")
    text = given.get("config_yaml")
    if not (text is None or isinstance(text, str)):
        raise RaftmendError("check_config: config_yaml must be the text of the file, not parsed data.")
    release = release_named(version)
    launch = plain_launch(given.get("env"), given.get("args"))
    if text is not None and not launch.args and not launch.env:
        launch = plain_launch(None, ["--config-file=config_yaml"])
    config = judge(launch, release, text)
    values = {name: setting.value for name, setting in sorted(config.settings.items())}
    return {
        "starts": config.starts,
        "settings": {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()},
        "findings": [_finding(problem) for problem in config.problems],
    }


def release_named(version: object) -> Version:
    """A release such as 3.5.16. A bare minor, such as 3.5, means its newest known patch."""
    found = find_version(str(version)) if isinstance(version, (str, float)) else None
    if found is None or found.major < 3:
        raise RaftmendError(f"{shown(version)} is not an etcd 3 version. Give one such as '3.5' or '3.5.16'.")
    return found if names_patch(str(version)) else newest_patch(found)


def plain_launch(env: object, args: object) -> Launch:
    if not (env is None or isinstance(env, Mapping)):
        raise RaftmendError(
            "check_config: env must be a dictionary. The parse_env filter makes one from a file's text."
        )
    if isinstance(args, str):
        try:
            args = shlex.split(args)
        except ValueError as error:
            raise RaftmendError(f"check_config: args cannot be split into words: {error}.") from None
    if not (args is None or isinstance(args, Sequence)):
        raise RaftmendError("check_config: args must be a list of words.")
    words = tuple(Word(_text(word, "args"), Place("args")) for word in args or ())
    variables = (Variable(str(name), _text(value, f"env.{name}"), Place("env")) for name, value in (env or {}).items())
    # There is no host, so no mount maps a path, and each stays as written.
    return Launch("etcd", words, tuple(variables), mounts=())


def _text(value: object, where: str) -> str:
    if not (value is None or isinstance(value, (str, int, float))):
        raise RaftmendError(f"check_config: {where} must hold text, numbers or booleans.")
    return "" if value is None else f"{value}"


def _finding(problem: Problem) -> dict[str, Any]:
    return {
        "id": problem.kind.id,
        "severity": problem.severity.value,
        "summary": problem.summary,
        "evidence": [str(origin) for origin in problem.origins],
        "fix": {"mode": problem.mode.value, "text": problem.advice},
    }
