"""What the host remembers of a member's starts and ends. None where there were too few to ask why."""

import glob
import os
import re
import time
from typing import Callable, Iterator, List, Optional, Sequence, Set, Tuple

from ...json_type import Json
from ...system.logs import read_log
from ...system.processes import describe_process, find_processes
from .journal import DAY, Entry, read_journal, redacted, said_by_systemd

_FEWEST_STARTS = 2
_MOST_STARTS = 40
_ID = re.compile(r"\b[0-9a-f]{64}\b")
# In the words of containerd, and of CRI-O.
_CREATED = re.compile(r"returns container id|Created container ")
_SANDBOX = re.compile(r"returns sandbox id|Ran pod sandbox ")
_EVENTS = (
    # kubelet grants a grace period, and crictl by default none.
    ("stop", re.compile(r"StopContainer for \S+ with timeout [1-9]|Stopping container: .*timeout: [1-9]")),
    ("halt", re.compile(r"StopContainer for \S+ with timeout 0|Stopping container: .*timeout: 0")),
    ("oom", re.compile(r"TaskOOM")),
    ("exit", re.compile(r"shim disconnected")),
)


def unit_history(unit: str, deadline: float) -> Optional[Json]:
    entries = said_by_systemd(unit, 8 * _MOST_STARTS, deadline)
    if max(sum(text.startswith(word) for _time, text in entries) for word in ("Starting", "Started")) < _FEWEST_STARTS:
        return None
    was_killed = any("status=9/" in text or "status=137" in text for _time, text in entries)
    # Only its directory shows that a drop-in was removed. `systemctl set-property` has directories of its own.
    directories = [
        "/{}/systemd/{}/{}.d".format(root, name, unit)
        for root in ("etc", "run")
        for name in ("system", "system.control")
    ]
    return {
        "systemd": redacted(entries),
        "kernel": _oom_kills(deadline) if was_killed else [],
        "drop_ins_changed": max((moment for moment, _path in _by_age(directories)), default=0),
    }


def pod_history(pod: Json, is_running: bool, deadline: float) -> Optional[Json]:
    """Of the manifest as it is now: any edit gives the pod another UID."""
    logs = _by_age(glob.glob(pod["logs"]))
    if not logs:
        return None
    directory = os.path.dirname(logs[-1][1])
    uid = os.path.dirname(directory).rpartition("_")[2]
    # kubelet keeps only two containers and their logs, but the termination log of every one.
    made = _by_age(
        glob.glob(os.path.join(glob.escape(_kubelet_root()), "pods", uid, "containers", pod["container"], "*"))
    )
    # Moving the manifest away and back is the ordinary restart. It keeps the UID, and changes only the ctime.
    moved = [moment for moment, _path in _by_age([pod["manifest"]], os.path.getctime)]
    since = max(time.time() - DAY, (describe_process(1) or {}).get("started", 0), *moved)
    starts = [moment for moment, _path in made if moment >= since][-_MOST_STARTS:]
    if len(starts) + (not is_running) <= _FEWEST_STARTS:
        return None
    dead = [path for _time, path in logs if os.path.dirname(path) == directory][: -1 if is_running else None]
    runtime = read_journal(["--unit=containerd.service", "--unit=crio.service"], 10000, deadline)
    kubelet = read_journal(["--unit=kubelet.service"], 5000, deadline)
    return {
        "starts": starts,
        "is_running": is_running,
        "runtime": list(_runtime_events(runtime, uid, pod, starts)),
        "kubelet": redacted(_about_probes(kubelet, pod["name"])),
        "kernel": _oom_kills(deadline),
        "last_log": read_log({"files": [glob.escape(path) for path in dead[-1:]]}) or [],
    }


def _by_age(paths: Sequence[str], time_of: Callable[[str], float] = os.path.getmtime) -> List[Tuple[float, str]]:
    found = []
    for path in paths:
        try:
            found.append((time_of(path), path))
        except OSError:
            continue
    return sorted(found)


def _kubelet_root() -> str:
    if os.path.isdir("/var/lib/kubelet/pods"):
        return "/var/lib/kubelet"
    given = re.search(r"--root-dir[= ](\S+)", " ".join(w for each in find_processes(["kubelet"]) for w in each["args"]))
    return given.group(1) if given else "/var/lib/kubelet"


def _runtime_events(entries: Sequence[Entry], uid: str, pod: Json, starts: Sequence[float]) -> Iterator[Entry]:
    """Only the name of each event, since the runtime's lines are about other people's workloads too."""
    container = re.compile(r'(?:[Nn]ame:\\?"?|/){}(?![\w/-])'.format(re.escape(pod["container"])))
    sandbox = re.compile(r"{}|/{}-[\w.-]+/POD".format(re.escape(uid), re.escape(pod["name"])))
    own: Set[str] = set()
    for moment, text in entries:
        ids = _ID.findall(text)
        if _SANDBOX.search(text) and sandbox.search(text):
            yield moment, "sandbox"
        elif _CREATED.search(text) and container.search(text) and any(0 <= moment - start < 30 for start in starts):
            own.update(ids[-1:])
        elif own.intersection(ids):
            yield from ((moment, event) for event, words in _EVENTS if words.search(text))


def _about_probes(entries: Sequence[Entry], name: str) -> List[Entry]:
    about = re.compile(r'["/]{}-\w'.format(re.escape(name)))
    failed = re.compile(r'(?i)probeType="(liveness|startup)"|(liveness|startup) probe.*(failed|will be restarted)')
    return [
        (moment, re.sub(r" (pod|podUID|containerName|containerStatusID|probeResult)=\S+", "", text.partition("] ")[2]))
        for moment, text in entries
        if about.search(text) and failed.search(text)
    ][-10 * _MOST_STARTS :]


def _oom_kills(deadline: float) -> List[Entry]:
    entries = read_journal(["--dmesg", "--priority=err"], 2000, deadline)
    return [entry for entry in entries if re.search(r"Kill(ed)? process \d+ \((etcd|k3s[\w-]*)\)", entry[1])][
        -_MOST_STARTS:
    ]
