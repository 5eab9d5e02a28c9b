"""The static pod manifests that may run etcd or kube-apiserver."""

import glob
import os
import re
from typing import Any, Dict, List, Sequence

from .files import Unreadable, decode, peek, read_bytes

_USUAL_DIRECTORIES = ("/etc/kubernetes/manifests", "/var/lib/rancher/rke2/agent/pod-manifests")
# Moving its manifest away is how people stop a static pod.
_PARKING_PLACES = ("/etc/kubernetes", "/etc/kubernetes/*", "/root", "/root/*", "/tmp", "/var/tmp")
_OF_INTEREST = re.compile(r"etcd|apiserver")


def pod_directories(processes: Sequence[Dict[str, Any]]) -> List[str]:
    named = []
    for process in processes:
        if process["program"] == "kubelet":
            command = " ".join(process["args"])
            named += re.findall(r"--pod-manifest-path[= ](\S+)", command)
            configs = re.findall(r"--config[= ](\S+)", command)
            for directory in re.findall(r"--config-dir[= ](\S+)", command):
                configs += sorted(glob.glob(glob.escape(directory) + "/*.conf"))
            for config in configs:
                named += re.findall(r"""^\s*"?staticPodPath"?:\s*["']?([^\s"',]+)""", peek(config), re.MULTILINE)
    return sorted({os.path.normpath(path) for path in named or _USUAL_DIRECTORIES if os.path.isdir(path)})


def find_manifests(directories: Sequence[str]) -> List[str]:
    """kubelet reads every file there whose name has no dot in front, whatever its ending."""
    paths = [path for directory in directories for path in sorted(glob.glob(glob.escape(directory) + "/*"))]
    return [path for path in paths if not os.path.isdir(path) and _may_matter(path)]


def _may_matter(path: str) -> bool:
    if _OF_INTEREST.search(os.path.basename(path)):
        return True
    try:
        return bool(re.search(r"\betcd\b|kube-apiserver", decode(read_bytes(path)[0])))
    except Unreadable:
        return False


def find_parked(directories: Sequence[str], manifests: Sequence[str]) -> List[str]:
    """For each program whose manifest is gone, the newest copy that root owns in a usual place."""
    parked = []
    for program in ("etcd", "kube-apiserver") if directories else ():
        if not any(os.path.basename(path).startswith(program) for path in manifests):
            paths = [path for place in _PARKING_PLACES for path in glob.glob("{}/{}.y*ml*".format(place, program))]
            owned = [path for path in paths if os.path.isfile(path) and os.lstat(path).st_uid == 0]
            parked += sorted(owned, key=os.path.getmtime)[-1:]
    return parked
