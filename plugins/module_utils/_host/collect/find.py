"""The first visit to a host: what defines etcd and kube-apiserver here, and what runs."""

import contextlib
import functools
import glob
import os
import socket
import sys
import time
from typing import Iterable, Set

from ..apply import journal, marks
from ..apply.backup import timer_state
from ..apply.restore import records
from ..json_type import Json
from ..system import network, units
from ..system.commands import run
from ..system.machine import machine_identity
from ..system.parallel import Job, gather
from ..system.sources import Sources
from . import cni, kubeadm

_PATIENCE = 5


def find(request: Json) -> Json:
    """`read` and `exist` in the request are glob patterns that tell the installers apart."""
    deadline = time.monotonic() + _PATIENCE
    addresses = Job(network.addresses)
    backup_timer = Job(timer_state.overview)
    sources = Sources(_matches(request["read"]))
    banners = gather({path: functools.partial(_banner, path) for path in sources.programs}, _PATIENCE)

    return {
        "hostname": socket.gethostname(),
        "machine": machine_identity(),
        "time": time.time(),
        "uid": os.geteuid(),
        "python": ".".join(map(str, sys.version_info[:3])),
        "systemd": units.systemd_version() if sources.units else 0,
        "addresses": addresses.result(deadline) or [],
        "loopback_is_down": network.loopback_is_down(),
        "processes": sources.processes,
        "units": sources.units,
        "runtime_units": sources.runtime_units,
        "pod_directories": sources.pod_directories,
        "pod_log_directory": sources.kubelet.get("podLogsDir"),
        "manifests": sources.manifests,
        "parked_manifests": sources.parked,
        "k3s_configs": sources.k3s_configs,
        "kubeadm": kubeadm.describe_kubeadm(),
        "cni_processes": cni.find_cni_processes(),
        "banners": {path: banner for path, banner in banners.items() if banner},
        "existing": sorted(_matches(request["exist"])),
        "journal": _journals(),
        "backup_timer": backup_timer.result(deadline) or {"error": "it was not read in time"},
        "marks": marks.read(),
        "restorations": records.overview(),
        "files": sources.shown_files(),
    }


def _journals() -> Json:
    """Most hosts have none, and need not compile the code that reads them."""
    with contextlib.suppress(OSError):
        if journal.runs():
            from ..apply import history

            return history.overview()
    return {}


def _matches(patterns: Iterable[str]) -> Set[str]:
    return {path for pattern in patterns for path in glob.glob(pattern)}


def _banner(program: str) -> str:
    # Run it as its owner, so that whoever can replace the file does not gain root.
    answer = run([program, "--version"], timeout=_PATIENCE, uid=os.stat(program).st_uid)
    return answer.text[:500] if answer.ok else ""
