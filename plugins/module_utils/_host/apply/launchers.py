"""The two ways that a service is started: by systemd, or by kubelet as a static pod."""

import glob
import re
import time
from typing import Optional, Sequence, Set, Union

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import Target
from ..system import pids
from ..system.commands import run
from ..system.logs import read_log
from ..system.pids import Process
from ..system.processes import find_processes
from ..system.units import show

_ENDED = ("failed", "dead")
_FATAL = ('"fatal"', '"panic"', "panic:", " C | ", "rror", "flag provided but not defined", "invalid value")


def fatal_line(source: Json) -> str:
    """The log line that most likely says why a program ended."""
    lines = (read_log(source) or [])[-150:]
    telling = next((line for mark in _FATAL for line in reversed(lines) if mark in line), "")
    # zap buries the reason between the caller and a stack trace.
    telling = ": ".join(re.findall(r'"(?:msg|error)":"((?:[^"\\]|\\.)*)"', telling)) or telling
    return " Its log says: " + telling[:500] if telling else ""


class Unit:
    def __init__(self, target: Target) -> None:
        self.key = target.key
        self.log = {"unit": self.key}
        self._began = time.monotonic()
        self._restarts: Optional[int] = None

    def _state(self) -> Json:
        return next(iter(show([self.key])), {})

    def process(self, _words: Optional[Sequence[str]] = None) -> Optional[Process]:
        return pids.identify(int(self._state().get("MainPID", 0)))

    def check_ready(self) -> None:
        state = self._state().get("LoadState")
        if state in (None, "masked", "not-found"):
            raise StepFailed("systemd cannot start {}: {}.".format(self.key, state or "systemctl does not answer"))

    def restart(self) -> None:
        """One job for systemd, so that the service is never left stopped if we die."""
        if self._state().get("NeedDaemonReload") == "yes":
            run(["systemctl", "daemon-reload"], timeout=60)
        run(["systemctl", "reset-failed", "--", self.key], timeout=30)
        answer = run(["systemctl", "restart", "--no-block", "--", self.key], timeout=30)
        self._began, self._restarts = time.monotonic(), 0
        if not answer.ok:
            raise StepFailed(f"systemd refuses to restart {self.key}: {answer.error}")

    def enable(self) -> bool:
        """Whether it now starts at boot. Its state would not tell: an alias alone makes a unit count as enabled."""
        return run(["systemctl", "enable", "--no-reload", "--", self.key], timeout=60).ok

    def stop(self) -> None:
        answer = run(["systemctl", "stop", "--no-block", "--", self.key], timeout=30)
        if not answer.ok:
            raise StepFailed(f"systemd refuses to stop {self.key}: {answer.error}")

    def has_ended(self) -> bool:
        """Only on systemd's word. No answer is not an end."""
        state = self._state()
        return state.get("ActiveState") in ("inactive", "failed") and state.get("MainPID") == "0"

    def reload(self) -> None:
        answer = run(["systemctl", "daemon-reload"], timeout=60)
        if not answer.ok:
            raise StepFailed(f"systemd has not read the files of {self.key} again: {answer.error}")

    def has_crashed(self) -> bool:
        state = self._state()
        restarts = int(state.get("NRestarts", 0))
        # Count only the restarts since this step began.
        self._restarts = restarts if self._restarts is None else self._restarts
        between_tries = state.get("SubState") == "auto-restart" or restarts > self._restarts
        ended = state.get("SubState") in _ENDED and self._stays_down()
        # systemd takes a moment to begin the job.
        return (between_tries or ended) and time.monotonic() - self._began > 2

    def _stays_down(self) -> bool:
        """A unit is also failed or dead in the middle of a restart. Then it still has a queued job."""
        answer = run(["systemctl", "show", "--property=SubState,Job", "--", self.key], timeout=4)
        state = dict(line.partition("=")[::2] for line in answer.text.splitlines())
        return state.get("SubState") in _ENDED and state.get("Job", "") in ("", "0")


class StaticPod:
    """kubelet restarts a pod when its manifest changes, so every restart of a pod comes with such a change."""

    def __init__(self, target: Target) -> None:
        self.key = target.key
        self.log = {"files": [target.pod_logs or ""]}
        self._target = target
        self._earlier: Set[str] = set()
        self._containers: Set[str] = set()
        self.restart()

    def process(self, words: Optional[Sequence[str]] = None) -> Optional[Process]:
        """The container that runs with these arguments; by default with the old or the new ones."""
        wanted = [self._target.before.words, self._target.after.words] if words is None else [words]
        for found in find_processes([self._target.program, "hyperkube"]):
            if any(set(args) <= set(found["args"]) for args in wanted):
                return pids.identify(found["pid"])
        return None

    def check_ready(self) -> None:
        if not find_processes(["kubelet", "hyperkube"]):
            raise StepFailed(f"kubelet is not running, so nothing would start {self.key}.")

    def restart(self) -> None:
        self._earlier = set(glob.glob(self.log["files"][0]))
        self._containers = set()

    def enable(self) -> bool:
        """kubelet starts every pod whose manifest is in place."""
        return True

    def has_ended(self) -> bool:
        return not self.process()

    def has_crashed(self) -> bool:
        # Each container has a log of its own. A first one may fail on a port that the old one still holds.
        self._containers.update(set(glob.glob(self.log["files"][0])) - self._earlier)
        return len(self._containers) > 2


Launcher = Union[Unit, StaticPod]


def launcher_for(target: Target) -> Launcher:
    return StaticPod(target) if target.pod_logs else Unit(target)
