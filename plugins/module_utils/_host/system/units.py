"""The systemd units that start etcd, kube-apiserver or kubelet, and their state."""

import glob
import os
import re
from typing import Any, Dict, Iterable, List, Set, Tuple

from .commands import run
from .files import peek
from .references import scripts

# In systemd's order of precedence.
_DIRECTORIES = (
    "/etc/systemd/system",
    "/run/systemd/system",
    "/run/systemd/generator",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
)
_STARTS_ONE = re.compile(r"^\s*ExecStart\s*=(?:.*\\\r?\n)*.*(etcd|apiserver|kubelet|k3s|rke2)", re.MULTILINE)
# As a program or an image, unlike etcdctl, etcd_exporter, --etcd-servers or /etc/etcd/ca.crt.
_NAMES_ONE = re.compile(
    r"""[\s"'/=@+!-](etcd([-_.]?v?\d[\d.]*|[-.](bin|real|amd64|arm64))?|kube-apiserver[\w.-]*|hyperkube)(?![\w/.-])"""
)
_OWN_NAMES = re.compile(r"(etcd\d?|etcd-events|kube-apiserver)[.@]|kubelet|k3s|rke2")
_DESCRIBES = re.compile(r"\s*([#;]|(Description|Documentation|After|Before|Wants|Requires|User|Group)\s*=)")
_PROPERTIES = (
    "Id,FragmentPath,LoadState,ActiveState,SubState,Result,MainPID,NRestarts,ExecMainStatus,UnitFileState,"
    "NeedDaemonReload,Job,Restart,ExecMainCode,ActiveEnterTimestampMonotonic,MemoryMax,MemoryLimit,LimitNOFILE,"
    "InactiveEnterTimestampMonotonic,Type,WantedBy,RequiredBy,BoundBy,TriggeredBy,UpheldBy,"
    "DynamicUser,RootDirectory,RootImage,WatchdogUSec,RuntimeMaxUSec"
)
# What runs containers and static pods.
_RUNTIMES = ("kubelet.service", "containerd.service", "crio.service", "docker.service", "cri-docker.service")


def find_units(cgroups: Iterable[str]) -> List[Dict[str, Any]]:
    return survey_units(cgroups)[0]


def survey_units(cgroups: Iterable[str]) -> Tuple[List[Dict[str, Any]], Dict[str, Dict[str, str]]]:
    """The units that may start a service, and by name the states of the runtimes that are installed."""
    running = {name for cgroup in cgroups for name in re.findall(r"/([^/]+\.service)$", cgroup)}
    names = sorted(_names_on_disk() | running)
    if not names:
        return [], {}
    states = show(name.replace("@.", "@*.") for name in sorted({*names, *_RUNTIMES}))
    known = {state["Id"]: state for state in states if state.get("LoadState") != "not-found"}
    runtimes = {name: known[name] for name in _RUNTIMES if name in known}
    own = {name: state for name, state in known.items() if name in names or name not in runtimes}
    if not states:
        # Without a systemd that answers, the files still tell how etcd would start.
        own = {name: {"Id": name} for name in names if "@." not in name}
    units = [{"name": name, "state": state, "files": unit_files(name, state)} for name, state in sorted(own.items())]
    return units, runtimes


def show(names: Iterable[str]) -> List[Dict[str, str]]:
    answer = run(["systemctl", "show", "--property=" + _PROPERTIES, "--", *names], timeout=4)
    blocks = (dict(line.partition("=")[::2] for line in block.splitlines()) for block in answer.text.split("\n\n"))
    return [block for block in blocks if "Id" in block]


def systemd_version() -> int:
    libraries = glob.glob("/usr/lib*/systemd/libsystemd-shared-*") + glob.glob("/usr/lib/*/systemd/libsystemd-shared-*")
    found = re.search(
        r"(?:shared-|^systemd )(\d+)", libraries[0] if libraries else run(["systemctl", "--version"]).text
    )
    return int(found.group(1)) if found else 0


def _names_on_disk() -> Set[str]:
    names = set()
    directories = {os.path.realpath(directory) for directory in _DIRECTORIES}
    for directory in directories:
        for path in glob.glob(directory + "/*.service") + glob.glob(directory + "/*.service.d/*.conf"):
            unit = os.path.dirname(path)[: -len(".d")] if path.endswith(".conf") else path
            if _may_start_one(unit, peek(path)) and not _is_alias(unit, directories):
                names.add(os.path.basename(unit))
    return names


def _is_alias(path: str, directories: Set[str]) -> bool:
    """Once a unit is masked, systemd takes its alias for a second unit."""
    directory, name = os.path.split(os.path.realpath(path))
    return directory in directories and name != os.path.basename(path) and "@" not in name


def _may_start_one(unit: str, text: str) -> bool:
    """Backup jobs and exporters mention etcd too. Their files are none of our business, and hold credentials."""
    name = os.path.basename(unit)
    if _OWN_NAMES.match(name):
        # A mask leaves no text.
        return "ExecStart" in text or name == "etcd.service"
    if not ("etcd" in name or _STARTS_ONE.search(text)) or os.path.exists(unit[: -len("service")] + "timer"):
        return False
    lines = "\n".join([text, *map(peek, scripts(text))]).splitlines()
    return any(_NAMES_ONE.search(line) for line in lines if not _DESCRIBES.match(line))


def unit_files(name: str, state: Dict[str, str]) -> List[str]:
    """The fragment, then the drop-ins. They come from the disk, since systemd's own list is stale until a reload."""
    names = (name, re.sub(r"@.*\.", "@.", name))
    fragments = [state.get("FragmentPath", "")] + [os.path.join(place, one) for one in names for place in _DIRECTORIES]
    drop_ins: Dict[str, str] = {}
    for directory in _DIRECTORIES:
        for one in names:
            for path in glob.glob(os.path.join(directory, glob.escape(one) + ".d", "*.conf")):
                drop_ins.setdefault(os.path.basename(path), path)
    return [path for path in fragments if os.path.isfile(path)][:1] + [drop_ins[key] for key in sorted(drop_ins)]
