"""Facts about what a static pod needs of its node."""

import glob
import os
import re
import stat
import time
from typing import Optional

from ..json_type import Json
from .kubeadm import HOME
from .kubelet import describe_kubelet, version_of
from .runtime import describe_runtime, listening_sockets

_KINDS = (
    (stat.S_ISDIR, "Directory"),
    (stat.S_ISREG, "File"),
    (stat.S_ISSOCK, "Socket"),
    (stat.S_ISCHR, "CharDevice"),
    (stat.S_ISBLK, "BlockDevice"),
)
_DOCKERSHIM = "/var/run/dockershim.sock"
_CONTAINERD = "/run/containerd/containerd.sock"
# kubeadm's copies from an upgrade, and what kubelet passes over: a subdirectory, a dot, a directory that was renamed.
_BACKUPS = ("tmp/*/{}.yaml", "manifests/*/{}.y*ml*", "manifests/.{}.y*ml*", "*/{}.yaml")


def describe_node(wanted: Json, deadline: float) -> Json:
    """`deadline` is on the monotonic clock."""
    deadline = min(deadline, time.monotonic() + 2 * wanted["timeout"])
    kubelet = describe_kubelet(wanted["kubelet"], deadline)
    settings = kubelet["settings"]
    runtime = describe_runtime(settings.get("containerRuntimeEndpoint") or _default(kubelet, wanted), wanted, deadline)
    # Only a later kubelet takes the runtime's word for the driver.
    if runtime.get("tells_driver") and runtime["cgroup_driver"] != settings.get("cgroupDriver", "cgroupfs"):
        kubelet["version"] = kubelet.get("version") or version_of(wanted["kubelet"], deadline)
    stores = [settings.get("root-dir") or "/var/lib/kubelet", settings.get("podLogsDir") or "/var/log/pods"]
    stores += ["/var/lib/containerd"] if "containerd" in runtime["socket"] else []
    resolv_conf = settings.get("resolvConf", "/etc/resolv.conf") if kubelet["has_command"] else ""
    paths = [*wanted["paths"], *stores, settings.get("staticPodPath")]
    return {
        "kubelet": kubelet,
        "runtime": runtime,
        "machine": os.uname().machine,
        "cgroup_version": 2 if os.path.exists("/sys/fs/cgroup/cgroup.controllers") else 1,
        "paths": {path: _place(path) for path in paths if path},
        "missing_resolv_conf": resolv_conf if resolv_conf.startswith("/") and not os.path.exists(resolv_conf) else None,
        "stores": stores,
        "backups": {program: _newest_backup(program) for program in wanted["undefined"]},
    }


def _default(kubelet: Json, wanted: Json) -> str:
    """kubelet had docker built in until 1.24, and has taken containerd by default since 1.27."""
    if not kubelet["has_command"]:
        return ""
    minor = re.search(r"v1\.(\d+)", kubelet.get("version") or "")
    if minor:
        return _DOCKERSHIM if int(minor.group(1)) < 24 else _CONTAINERD
    if any(path.endswith("dockershim.sock") for path in listening_sockets()):
        return _DOCKERSHIM
    # One that runs without that socket is a later one. Of one that is down there is no telling, if docker is here.
    return "" if "docker.service" in wanted["units"] and not kubelet["runs"] else _CONTAINERD


def _place(path: str) -> Json:
    """What is there, and the state of the file system that holds it or would."""
    nearest = os.path.abspath(path)
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    mode, space = os.stat(nearest).st_mode, os.statvfs(nearest)
    kind = next((name for is_kind, name in _KINDS if is_kind(mode)), "Other")
    return {
        "kind": kind if os.path.exists(path) else None,
        "is_link": os.path.islink(path),
        "real_path": os.path.realpath(nearest) if os.path.exists(path) else path,
        "has_parent": os.path.isdir(os.path.dirname(path)),
        "read_only": bool(space.f_flag & os.ST_RDONLY),
        # Root may use the reserve too. Some file systems count no blocks, and some no inodes.
        "free_bytes": space.f_bfree * space.f_frsize if space.f_blocks else None,
        "free_inodes": space.f_ffree if space.f_files else None,
    }


def _newest_backup(program: str) -> Optional[str]:
    patterns = (os.path.join(HOME, pattern.format(program)) for pattern in _BACKUPS)
    paths = [path for pattern in patterns for path in glob.glob(pattern) if os.path.isfile(path)]
    return max((path for path in paths if not path.endswith(".swp")), key=os.path.getmtime, default=None)
