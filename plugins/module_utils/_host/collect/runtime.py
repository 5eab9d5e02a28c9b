"""The container runtime that kubelet is told to use."""

import glob
import os
import re
import shutil
import time
from typing import Any, Dict, List, Optional

from ..json_type import Json
from ..system.commands import NOT_RUN, TIMED_OUT
from ..system.files import peek
from ..system.logs import read_last_words
from ..system.processes import command_of, environment_of, is_frozen, pids, program_of, shares_our_files
from ..system.unit_command import flags_of, unit_command
from ..system.units import unit_files
from .cri import Cri, dig
from .daemon import ask_program, describe_start, last_change

# By a word in the path of its socket: the programs that must run, each with its unit. The last serves the socket.
_RUNTIMES = {
    "dockershim": {"dockerd": "docker.service"},
    "cri-docker": {"dockerd": "docker.service", "cri-dockerd": "cri-docker.service"},
    "crio": {"crio": "crio.service"},
    "containerd": {"containerd": "containerd.service"},
}
_CONFIGS = {
    "containerd": ("/etc/containerd/config.toml", "/etc/containerd/conf.d/*.toml"),
    "crio": ("/etc/crio/crio.conf", "/etc/crio/crio.conf.d/*"),
    "dockerd": ("/etc/docker/daemon.json",),
}
_SOCKETS = re.compile(r"(?m) 00010000 .* (/\S*/(?:containerd|crio|cri-dockerd|dockershim)\.sock)$")


def listening_sockets() -> List[str]:
    return sorted(set(_SOCKETS.findall(peek("/proc/net/unix"))))


def _listens(path: str) -> bool:
    """A stopped runtime may leave its socket's file behind."""
    names = re.findall(r"(?m) 00010000 .* (/.*)$", peek("/proc/net/unix"))
    return os.path.exists(path) and os.path.basename(os.path.realpath(path)) in map(os.path.basename, names)


def describe_runtime(endpoint: str, wanted: Json, deadline: float) -> Json:
    """`wanted` has the states of the `units`, and the `images` of the pods that are down."""
    path = re.sub("^unix://", "", endpoint)
    units = next((units for word, units in _RUNTIMES.items() if word in path), {})
    running: Dict[str, int] = {}
    for pid in sorted(pids()):
        running.setdefault(program_of(pid), pid)
    facts: Json = {"socket": path, "sockets": listening_sockets(), "listens": _listens(path)}
    # Where systemd holds the socket of a daemon that is stopped, a connection would start it.
    if units and all(program in running for program in units) and path.startswith("/"):
        facts.update(
            _ask(Cri(path, deadline), wanted["images"], running.get("containerd") if "containerd" in units else None)
        )
    facts["daemons"] = [
        _daemon(program, unit, running.get(program), wanted["units"].get(unit), "api" in facts, deadline)
        for program, unit in units.items()
    ]
    return facts


def _ask(cri: Cri, images: List[str], containerd: Optional[int]) -> Json:
    facts = cri.greet()
    if "error" in facts:
        return facts
    config, told = cri.configuration(), cri.cgroup_driver()
    handler = dig(config, "containerd", "runtimes", dig(config, "containerd", "defaultRuntimeName"))
    sandbox = dig(config, "sandboxImage") or (_pinned_sandbox(containerd) if containerd else None)
    return dict(
        facts,
        cgroup_driver=told or _driver_of(config, handler),
        tells_driver=bool(told),
        sandbox_image=sandbox,
        images={image: cri.image(image) for image in [*images, sandbox] if image and images},
        missing_programs=_missing_programs(handler, containerd) if containerd else [],
    )


def _driver_of(config: Any, handler: Any) -> Optional[str]:
    if not str(dig(handler, "runtimeType")).startswith("io.containerd.runc.") or dig(config, "disableCgroup"):
        return None
    options = dig(handler, "options") or {}
    # containerd takes the key in any case.
    return "systemd" if any(key.lower() == "systemdcgroup" and options[key] is True for key in options) else "cgroupfs"


def _pinned_sandbox(pid: int) -> Optional[str]:
    """containerd 2 may leave it out of its status. It is `sandbox` in version 3 of the file."""
    text = "\n".join(map(peek, _config_files("containerd", command_of(pid))))
    named = re.findall(r"""(?m)^\s*sandbox(?:_image)?\s*=\s*["']([^"'\s]+)""", text)
    return named[0] if len(set(named)) == 1 else None


def _missing_programs(handler: Any, pid: int) -> List[str]:
    """containerd starts a shim, and that starts runc. It looks for neither until it makes a container."""
    path = environment_of(pid).get("PATH")
    if dig(handler, "runtimeType") != "io.containerd.runc.v2" or not path or not shares_our_files(pid):
        return []
    beside = os.pathsep + os.path.dirname(os.path.realpath("/proc/{}/exe".format(pid)))
    programs = {
        dig(handler, "runtimePath") or "containerd-shim-runc-v2": path + beside,
        dig(handler, "options", "BinaryName") or "runc": path,
    }
    return [program for program, places in programs.items() if not shutil.which(program, path=places)]


def _config_files(program: str, words: List[str]) -> List[str]:
    flags = flags_of(words[1:])
    named = flags.get("config") or flags.get("config-file") or flags.get("c")
    return [named] if named else [path for pattern in _CONFIGS.get(program, ()) for path in sorted(glob.glob(pattern))]


def _daemon(program: str, unit: str, pid: Optional[int], state: Optional[Json], answers: bool, deadline: float) -> Json:
    facts: Json = {"name": program, "unit": unit, "pid": pid, "frozen": bool(pid and is_frozen(pid))}
    files = unit_files(unit, state) if state else []
    command = unit_command(files)
    words = (command_of(pid) if pid else None) or command.words
    configs = _config_files(program, words)
    facts.update(describe_start(command), configs=configs)
    if program == "containerd":
        disabling = re.compile(
            r"""(?m)^\s*disabled_plugins\s*=\s*\[[^\]#]*["'](?:io\.containerd\.grpc\.v1\.)?cri["']"""
        )
        facts["cri_disabled_in"] = next((path for path in configs if disabling.search(peek(path))), None)
    if answers or not state:
        return facts
    facts.update(log=read_last_words(unit), changed=last_change([*files, *configs, *words[:1]]))
    if program == "containerd":
        arguments = ["--config", *configs[:1]] if configs else []
        answer = ask_program(program, words, [*arguments, "config", "dump"], deadline - time.monotonic())
        if answer and answer.status not in (0, NOT_RUN, TIMED_OUT):
            facts["config_error"] = answer.error.rpartition("\n")[2]
    return facts
