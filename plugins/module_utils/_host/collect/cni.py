"""The network plugins' processes, which read etcd's CA and their own certificate only as they start."""

import os
from typing import Any, Dict, List

from ..system.processes import describe_process, pids, program_of

_PROGRAMS = {
    "/etc/calico/certs": ("calico-node", "calico-typha", "kube-controller", "calico-felix"),
    "/etc/cilium/certs": ("cilium-agent", "cilium-operator"),
}


def find_cni_processes() -> List[Dict[str, Any]]:
    """Each with the directory that it takes its credentials from."""
    directories = {name: path for path, names in _PROGRAMS.items() if os.path.isdir(path) for name in names}
    named = [(pid, program_of(pid)) for pid in pids()] if directories else []
    found = [(name, describe_process(pid)) for pid, name in named if name in directories]
    # The kernel cuts a name to 15 bytes, which makes Calico's kube-controllers look like kube-controller-manager.
    return [
        {"program": os.path.basename(process["args"][0]), "started": process["started"], "reads": directories[name]}
        for name, process in found
        if process and not process["args"][0].endswith("kube-controller-manager")
    ]
