"""The running processes that matter, read from /proc."""

import os
import re
import time
from typing import Any, Dict, Iterator, List, Optional, Sequence

from ..redaction.redact import redact_variable, redact_words
from .files import decode

PROGRAMS = ("etcd", "kube-apiserver", "kubelet", "hyperkube", "k3s", "k3s-server", "rke2", "etcd-manager", "haproxy")
RESUMER = "raftmend-resume-kubelet"
# Anything else in an environment is none of our business, and may be secret.
_WANTED_VARIABLE = re.compile(r"ETCD_|GODEBUG$|(?i:(https?|no)_proxy)$")


def _read(pid: int, name: str) -> bytes:
    try:
        with open("/proc/{}/{}".format(pid, name), "rb") as stream:
            return stream.read()
    except OSError:
        return b""


def _link(pid: object, name: str) -> Optional[str]:
    try:
        return os.readlink("/proc/{}/{}".format(pid, name))
    except OSError:
        return None


def pids() -> Iterator[int]:
    return (int(entry) for entry in os.listdir("/proc") if entry.isdigit())


def program_of(pid: int) -> str:
    return decode(_read(pid, "comm")).strip()


def command_of(pid: int) -> List[str]:
    """It is not redacted, so it stays on the host."""
    return decode(_read(pid, "cmdline")).split("\0")[:-1]


def environment_of(pid: int) -> Dict[str, str]:
    """It is not redacted, so it stays on the host."""
    return dict(entry.partition("=")[::2] for entry in decode(_read(pid, "environ")).split("\0"))


def is_frozen(pid: int) -> bool:
    return _status(pid)[:1] in ([b"T"], [b"t"])


def is_held(pid: int) -> bool:
    """Whether it is frozen for a defragmentation, and a process waits to let it go on."""
    return any(command_of(each)[3:5] == [RESUMER, str(pid)] for each in pids() if program_of(each) == "sh")


def shares_our_files(pid: int) -> bool:
    """False for one in a container, whose paths are not the host's."""
    try:
        return os.path.samefile("/proc/{}/root".format(pid), "/")
    except OSError:
        return False


def _status(pid: int) -> List[bytes]:
    return _read(pid, "stat").rpartition(b")")[2].split()


def _started(status: List[bytes]) -> float:
    age = time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", 7)) - int(status[19]) / os.sysconf("SC_CLK_TCK")
    return time.time() - age


def started_at(pid: int) -> Optional[float]:
    status = _status(pid)
    return _started(status) if status else None


def find_processes(programs: Sequence[str] = PROGRAMS) -> List[Dict[str, Any]]:
    """Those in the host's network. An etcd in a pod network belongs to a workload, not to the control plane."""
    network = _link("self", "ns/net")
    found = (
        describe_process(pid)
        for pid in pids()
        if program_of(pid) in programs and _link(pid, "ns/net") in (network, None)
    )
    return [process for process in found if process]


def describe_process(pid: int) -> Optional[Dict[str, Any]]:
    words, status = command_of(pid), _status(pid)
    owner = re.search(rb"^Uid:\s+(\d+)", _read(pid, "status"), re.MULTILINE)
    if not words or not status or not owner:
        return None
    variables = environment_of(pid).items()
    return {
        "pid": pid,
        "program": program_of(pid),
        "args": redact_words(words),
        "env": {name: redact_variable(name, value) for name, value in variables if _WANTED_VARIABLE.match(name)},
        "started": _started(status),
        "frozen": is_frozen(pid),
        "uid": int(owner.group(1)),
        "cwd": _link(pid, "cwd") or "/",
        "exe": _link(pid, "exe"),
        "cgroup": _cgroup(pid),
        "in_container": _link(pid, "ns/pid") not in (_link("self", "ns/pid"), None),
    }


def _cgroup(pid: int) -> str:
    """The path that systemd gave it, under either cgroup version."""
    paths = dict(line.split(":", 2)[1:] for line in decode(_read(pid, "cgroup")).splitlines())
    return max(paths.get("name=systemd", ""), paths.get("", ""), key=len)
