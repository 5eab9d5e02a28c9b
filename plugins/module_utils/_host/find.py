"""The first visit to a host: what defines etcd and kube-apiserver here, and what runs."""

import functools
import glob
import os
import socket
import sys
import time
from typing import Any, Dict, Iterable, Set

from . import cni, kubeadm, manifests, network, products, references, units
from .apply import history
from .commands import run
from .files import read_text_file
from .machine import machine_identity
from .parallel import Job, gather
from .pki import read_pki_file
from .processes import find_processes

Json = Dict[str, Any]
_MAX_FILES = 200
_PATIENCE = 5


def find(request: Json) -> Json:
    """`read` and `exist` in the request are glob patterns that tell the installers apart."""
    deadline = time.monotonic() + _PATIENCE
    addresses = Job(network.addresses)
    processes = find_processes()
    found_units = units.find_units(process["cgroup"] for process in processes)
    directories = manifests.pod_directories(processes)
    pods = manifests.find_manifests(directories)
    parked = manifests.find_parked(directories, pods)

    reader = _Reader()
    for unit in found_units:
        # kubelet's and k3s's own files are not etcd's configuration, and may hold tokens.
        if not unit["name"].startswith(("kubelet", "k3s", "rke2", "containerd", "docker.", "haproxy")):
            reader.follow(unit["files"], unit=unit["name"])
    k3s_configs = products.k3s_configs(
        path for unit in found_units if unit["name"].startswith("k3s") for path in unit["files"]
    )
    reader.follow([*pods, *parked, *k3s_configs, *_matches(request["read"])])
    for process in processes:
        if process["program"] == "etcd":
            words = process["args"] + ["=".join(pair) for pair in process["env"].items()]
            reader.follow_text(" ".join(words), "", "WorkingDirectory={}\n".format(process["cwd"]))
    banners = gather({path: functools.partial(_banner, path) for path in reader.programs}, _PATIENCE)

    return {
        "hostname": socket.gethostname(),
        "machine": machine_identity(),
        "time": time.time(),
        "uid": os.geteuid(),
        "python": ".".join(map(str, sys.version_info[:3])),
        "systemd": units.systemd_version() if found_units else 0,
        "addresses": addresses.result(deadline) or [],
        "processes": processes,
        "units": found_units,
        "pod_directories": directories,
        "manifests": pods,
        "parked_manifests": parked,
        "k3s_configs": k3s_configs,
        "kubeadm": kubeadm.describe_kubeadm(),
        "cni_processes": cni.find_cni_processes(),
        "banners": {path: banner for path, banner in banners.items() if banner},
        "existing": sorted(_matches(request["exist"])),
        "journal": history.overview(),
        "files": reader.files,
    }


class _Reader:
    def __init__(self) -> None:
        self.files: Dict[str, Json] = {}
        self.programs: Set[str] = set()

    def follow(self, paths: Iterable[str], unit: str = "", context: str = "") -> None:
        for path in paths:
            if len(self.files) >= _MAX_FILES or (path in self.files and not path.endswith(".service")):
                continue
            self.files[path] = read_text_file(path)
            text = self.files[path].get("text", "")
            self.follow_text(references.expand_specifiers(text, unit) if unit else text, unit, context)

    def follow_text(self, text: str, unit: str, context: str) -> None:
        if unit and ("ExecStart" in text or text.startswith("#!")):
            self.programs.update(references.programs(text))
        # Certificates come early, so that the controller knows which lookups the second visit needs.
        for path in references.certificate_files(text) - set(self.files):
            self.files[path] = read_pki_file(path, open_key=False)
        self.follow(sorted(references.configuration_files(text, context) - set(self.files)), unit, context + text)


def _matches(patterns: Iterable[str]) -> Set[str]:
    return {path for pattern in patterns for path in glob.glob(pattern)}


def _banner(program: str) -> str:
    # As its owner, so that whoever can replace the binary gains nothing by it.
    answer = run([program, "--version"], timeout=_PATIENCE, uid=os.stat(program).st_uid)
    return answer.text[:500] if answer.ok else ""
