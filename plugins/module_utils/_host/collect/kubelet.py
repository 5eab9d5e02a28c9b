"""What kubelet needs of its host in order to start."""

import glob
import os
import re
import time
from typing import Dict, List, Optional

from ..json_type import Json
from ..system.commands import NOT_RUN
from ..system.files import peek, read_text_file
from ..system.kubelet_config import config_files, kubelet_settings, values_of
from ..system.logs import read_last_words
from ..system.processes import command_of, is_frozen, is_held, shares_our_files
from ..system.unit_command import Command, flags_of, unit_command
from .daemon import ask_program, describe_start, last_change
from .kubeadm import first_certificate

# Where people turn swap off again at each boot.
_BOOT_SCRIPTS = (
    *("/etc/rc.local", "/etc/rc.d/rc.local", "/etc/systemd/system/*.service"),
    *("/etc/crontab", "/etc/cron.d/*", "/var/spool/cron/root", "/var/spool/cron/crontabs/root"),
)
_REFUSED_FLAG = re.compile(
    r"""(?:unknown flag: |flag needs an argument: |invalid argument ".*" for "(?:-\w, )?)(--[\w.-]+)"""
)


def describe_kubelet(wanted: Json, deadline: float) -> Json:
    """`wanted` has its unit's `files`, its `pid`, and whether it is `settled`: running, and in no crash loop."""
    command = unit_command(wanted["files"])
    running = command_of(wanted["pid"]) if wanted["pid"] else []
    words = running or command.words
    # Behind a wrapper or in a container, its flags or the files that they name cannot be read.
    is_plain = os.path.basename("".join(words[:1])) in ("kubelet", "hyperkube")
    has_command = is_plain and (not running or shares_our_files(wanted["pid"]))
    flags = flags_of(words[1:]) if has_command else {}
    settings, configs = kubelet_settings(flags), config_files(flags)
    needed = [settings[name] for name in ("kubeconfig", "bootstrap-kubeconfig", "clientCAFile") if settings.get(name)]
    credentials = _credentials(settings["kubeconfig"]) if settings.get("kubeconfig") else {}
    sources = [*wanted["files"], *command.env_files]
    facts = {
        **describe_start(command),
        "runs": bool(running),
        "held": bool(running) and is_frozen(wanted["pid"]) and is_held(wanted["pid"]),
        "has_command": has_command,
        "settings": settings,
        "configs": {path: read_text_file(path) for path in configs},
        "absent": [path for path in needed + credentials.get("files", []) if not os.path.isfile(path)],
        "credentials": credentials,
        "swap": [line.split()[0] for line in peek("/proc/swaps").splitlines()[1:] if line.strip()],
        "swap_at_boot": _swap_at_boot(),
        "turns_swap_off": any(_turns_swap_off(path) for path in wanted["files"]),
        "changed": last_change([*sources, *configs, *needed, *credentials.get("files", []), *words[:1]]),
    }
    if not (running and wanted["settled"]):
        facts.update(_try_flags(command, sources, deadline), log=read_last_words(wanted["unit"]))
    return facts


def version_of(wanted: Json, deadline: float) -> Optional[str]:
    answer = ask_program("kubelet", unit_command(wanted["files"]).words, ["--version"], deadline - time.monotonic())
    return answer.text[:100].strip() if answer and answer.ok else None


def _try_flags(command: Command, sources: List[str], deadline: float) -> Json:
    """With --version, kubelet parses its flags and exits. No table of the flags of each release is as sure."""
    flags = [word for word in command.words[1:] if not word.startswith("--version")]
    answer = ask_program("kubelet", command.words, ["--version", *flags], deadline - time.monotonic())
    if not answer:
        return {}
    if answer.status == NOT_RUN or answer.status < 0:
        return {"program_error": "is damaged, or was built for another processor"}
    refused = _REFUSED_FLAG.search(answer.error)
    if not refused:
        return {"version": answer.text[:100].strip() if answer.ok else None}
    flag = refused.group(1)
    holders = [path for path in sources if re.search(r"(?m)^[^#\n]*{}(?![\w-])".format(re.escape(flag)), peek(path))]
    return {"refused_flag": {"name": flag, "unknown": refused.group().startswith("unknown"), "files": holders}}


def _credentials(kubeconfig: str) -> Json:
    """The files that a kubeconfig names, and its client certificate."""
    text, directory = peek(kubeconfig), os.path.dirname(kubeconfig)
    named: Dict[str, List[str]] = {
        key: [os.path.join(directory, path) for path in values_of(key, text) if path]
        for key in ("client-certificate", "client-key", "certificate-authority")
    }
    # Of several users, only kubelet knows which one counts.
    if len(values_of("user", text)) > 2:
        return {}
    certificate = first_certificate(next(iter(named["client-certificate"]), kubeconfig))
    return dict(certificate, files=sorted({path for paths in named.values() for path in paths}))


def _swap_at_boot() -> List[str]:
    """The swap in /etc/fstab, unless something is in place to keep it off."""
    entries = (line.split() for line in peek("/etc/fstab").splitlines() if not line.lstrip().startswith("#"))
    named = [each[0] for each in entries if each[2:3] == ["swap"] and "noauto" not in "".join(each[3:4]).split(",")]
    devices = [device for device in named if os.path.exists(_device_path(device))]
    if not devices:
        return []
    units = ["/etc/systemd/system/swap.target", *glob.glob("/etc/systemd/system/*.swap")]
    scripts = (path for pattern in _BOOT_SCRIPTS for path in glob.glob(pattern))
    is_masked = any(os.path.realpath(unit) == os.devnull for unit in units)
    return [] if is_masked or any(map(_turns_swap_off, scripts)) else devices


def _device_path(device: str) -> str:
    kind, equals, name = device.partition("=")
    return "/dev/disk/by-{}/{}".format(kind.lower(), name.strip('"')) if equals else device


def _turns_swap_off(path: str) -> bool:
    return bool(re.search(r"(?m)^[^#\n]*\bswapoff\b", peek(path)))
