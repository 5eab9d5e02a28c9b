"""What the commands that we print keep of ansible-playbook's command line."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ansible import constants, context
from ansible.parsing.splitter import parse_kv

from .._core.common.json_type import Json
from .._core.inventory.options import PREFIX, Options
from .output import short_path
from .variables import plain

_SWITCHES = {"become": "-b", "become_ask_pass": "-K", "ask_pass": "-k", "ask_vault_pass": "--ask-vault-pass"}
_VALUES = {
    "remote_user": "--user",
    "connection": "--connection",
    "timeout": "--timeout",
    "become_method": "--become-method",
    "become_user": "--become-user",
    "ssh_common_args": "--ssh-common-args",
    "ssh_extra_args": "--ssh-extra-args",
    "sftp_extra_args": "--sftp-extra-args",
    "scp_extra_args": "--scp-extra-args",
    "private_key_file": "--private-key",
    "connection_password_file": "--connection-password-file",
    "become_password_file": "--become-password-file",
    "vault_password_files": "--vault-password-file",
    "vault_ids": "--vault-id",
}
# These describe the site. Any other of ours asks for one change or consents to it, and so holds for one run.
_STANDING = frozenset(
    PREFIX + name
    for name in """
    etcd_group control_plane_group client_group worker_group workers etcd_user timeout critical_days warning_days
    target_version clock_skew_ms slow_disk_ms full_percent hash_max_mb ignore rules profile output_dir probe_style
    metrics_port new_addresses restart_timeout keep_runs keep_snapshots backup_dir backup_copies backup_keep
    backup_timeout defrag_percent defrag_min_mb defrag_timeout renew_days cert_days ca_days tls_port_offset
    """.split()  # noqa: SIM905
)
# A CA's certificate is no secret, but it is too long for a command, and belongs with its key.
_UNPRINTED = {"ca_cert", *(option.name for option in fields(Options) if not option.repr)}
_ONE_RUN = {
    PREFIX + option.name: option.default
    for option in fields(Options)
    if PREFIX + option.name not in _STANDING and option.name not in _UNPRINTED
}
_CONNECTION = re.compile(
    r"ansible_(?:ssh_)?(?:user|port|connection|timeout|pipelining|private_key_file|executable|(?:common_|extra_)?args"
    r"|become(?:_user|_method|_exe)?|python_interpreter|remote_tmp|host_key_checking)"
)
_PROMPTS = {
    "-k": re.compile("ansible_(?:ssh_)?pass(?:word)?"),
    "-K": re.compile("ansible_(?:become|sudo)_pass(?:word)?"),
}
# Another program's command line can hold a password in any form.
_RUNS_A_PROGRAM = re.compile(r"(?i)(?:command|setenv)\b(?![= ]+[\"']?ssh )|pass(?!wordauthentication)|secret|token")
# Such as user:password. It is neither ssh's %h:%p nor a host with its port.
_LOGIN = re.compile(r"\w:(?!%p\b|\d+(?:[\s\"',]|$))\S")


@dataclass
class _Kept:
    options: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)


def command_line(loader: Any, arguments: Mapping[str, Any] | None = None) -> Json:
    """For the evidence. `arguments` are Ansible's parsed options, by default those of this run."""
    given, kept = context.CLIARGS if arguments is None else arguments, _Kept()
    kept.options += [flag for name, flag in _SWITCHES.items() if given.get(name)]
    for flag, value in _values(given):
        if _is_pipe(value.rpartition("@")[2]) or _may_hide_a_secret(flag, value):
            kept.withheld.append(flag)
        else:
            kept.options.append(f"{flag}={short_path(value)}")
    for text in filter(None, given.get("extra_vars") or ()):
        if text.startswith("@"):
            _keep_file(kept, loader, text[1:])
        else:
            _keep_variables(kept, loader.load(text) if text[0] in "[{" else parse_kv(text), "$ANSIBLE_VAULT" in text)
    return {"options": kept.options, "withheld": list(dict.fromkeys(kept.withheld))}


def _values(given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    defaults = {"connection": constants.DEFAULT_TRANSPORT, "become_method": constants.DEFAULT_BECOME_METHOD}
    for name, flag in _VALUES.items():
        value = given.get(name)
        if value and value != defaults.get(name):
            yield from ((flag, str(each)) for each in (value if isinstance(value, list | tuple) else [value]))


def _is_pipe(path: str) -> bool:
    """Such as the shell's <(...), which no second command can read."""
    return path == "-" or path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))


def _may_hide_a_secret(name: str, value: object) -> bool:
    text = str(value)
    if name.endswith("args"):
        return bool(_RUNS_A_PROGRAM.search(text) or _LOGIN.search(text))
    is_a_command = name.endswith(("_executable", "_exe", "_interpreter")) and len(text.split()) > 1
    return is_a_command or (name.endswith("user") and ":" in text)


def _keep_file(kept: _Kept, loader: Any, path: str) -> None:
    if _is_pipe(path) or not os.path.isfile(path):
        kept.withheld.append(f"-e @{path}")
        return
    kept.options += ["-e", f"@{short_path(path)}"]
    if taken_back := {name: _ONE_RUN[name] for name in map(str, loader.load_from_file(path)) if name in _ONE_RUN}:
        kept.options += ["-e", json.dumps(taken_back)]


def _keep_variables(kept: _Kept, variables: Mapping[str, Any], is_encrypted: bool) -> None:
    for name in (name for name in map(str, variables) if name not in _ONE_RUN):
        is_harmless = not is_encrypted and (name in _STANDING or _CONNECTION.fullmatch(name))
        if prompt := next((flag for flag, names in _PROMPTS.items() if names.fullmatch(name)), None):
            kept.options += [prompt] * (prompt not in kept.options)
        elif is_harmless and not _may_hide_a_secret(name, variables[name]):
            value = plain(variables[name])
            is_word = isinstance(value, str) and re.fullmatch(r"[\w@%+:,./-]+", value)
            kept.options += ["-e", f"{name}={value}" if is_word else json.dumps({name: value})]
        else:
            # Ansible files a word without "=" under this name, and the word may be half a password.
            kept.withheld += [f"-e {name}"] * (name != "_raw_params")
