"""The timers, cron jobs, units and scripts that stop or kill etcd. Their commands do not leave the host."""

import glob
import os
import re
from typing import Iterator, List, Optional, Pattern

from ...json_type import Json
from ...system.files import peek
from ...system.processes import pids, program_of
from ...system.references import starts_with
from ...system.units import show
from .journal import said_by_systemd

_CRONTABS = ("/etc/crontab", "/etc/cron.d/*", "/etc/cron.hourly/*", "/var/spool/cron/*", "/var/spool/cron/*/*")
_UNITS = ("/etc/systemd/system", "/run/systemd/system", "/run/systemd/transient", "/usr/lib/systemd/system")
_SHELLS = ("sh", "bash", "dash")
_MOST_JOBS = 8
_MOST_SCRIPTS = 8


def find_jobs(unit: Optional[str], deadline: float) -> List[Json]:
    """Each has its `place`, and `does`: "stop" through systemd or a runtime, or "kill" with a signal."""
    command = _command(unit)
    return [*_cron_jobs(command), *_units(command, unit, deadline), *_loops(command)][:_MOST_JOBS]


def _command(unit: Optional[str]) -> Pattern[str]:
    names = ["etcd", re.escape(unit[: -len(".service")])] if unit else ["etcd"]
    target = r"(?<![\w.-])(?:{})(?:\.service)?(?![\w/.-])".format("|".join(names))
    stop = r"\b(?:systemctl|crictl|docker|podman|nerdctl)\b[^;&|\n]*(?: |try-|-or-)(?:restart|stopp?|rmp?)\b"
    kill = r"\b(?:p?kill|killall)\b"
    return re.compile(
        r"(?P<kill>{kill}[^;&\n]*{0}|{0}[^;&\n]*\| *xargs[^;&\n]*{kill})"
        r"|{stop}[^;&\n]*{0}|{0}[^;&\n]*\| *xargs[^;&\n]*{stop}"
        r"|\bservice +{0} +(?:restart|stop)\b".format(target, kill=kill, stop=stop)
    )


def _does(text: str, command: Pattern[str]) -> Optional[str]:
    """What this text, or a script that it names, does to etcd."""
    paths = re.findall(r"/[\w./+-]+", text)[:_MOST_SCRIPTS]
    scripts = [peek(path) for path in paths if path.endswith(".sh") or starts_with(path, b"#!")]
    for line in "\n".join([text, *scripts]).split("\n"):
        found = None if line.lstrip().startswith("#") else command.search(line[:500])
        if found:
            return "kill" if found.group("kill") else "stop"
    return None


def _cron_jobs(command: Pattern[str]) -> Iterator[Json]:
    for path in sorted(path for pattern in _CRONTABS for path in glob.glob(pattern)):
        for number, line in enumerate(peek(path).split("\n"), 1):
            does = None if line.lstrip().startswith("#") else _does(line, command)
            if does:
                yield {"kind": "cron", "place": "{}:{}".format(path, number), "does": does}


def _units(command: Pattern[str], own: Optional[str], deadline: float) -> Iterator[Json]:
    found = {}
    for path in (path for directory in _UNITS for path in glob.glob(directory + "/*.service")):
        name = os.path.basename(path)
        lines = re.findall(r"^\s*ExecStart\w*\s*=((?:.*\\\n)*.*)", peek(path), re.MULTILINE)
        does = None if name == own or "@." in name else _does("\n".join(lines), command)
        if does:
            found[name] = does
    names = sorted(found)[:_MOST_JOBS]
    timers = {name: name[: -len("service")] + "timer" for name in names}
    states = {state["Id"]: state for state in show([*names, *timers.values()])} if names else {}
    for name in names:
        timer = states.get(timers[name], {})
        if timer.get("LoadState") == "loaded":
            runs = [moment for moment, _text in said_by_systemd(name, 400, deadline)]
            active = timer.get("ActiveState") == "active"
            yield {"kind": "timer", "place": timers[name], "does": found[name], "runs": runs, "active": active}
        elif states.get(name, {}).get("SubState") in ("running", "start", "auto-restart"):
            yield {"kind": "unit", "place": name, "does": found[name]}


def _loops(command: Pattern[str]) -> Iterator[Json]:
    for pid in pids():
        if program_of(pid) in _SHELLS or program_of(pid).endswith(".sh"):
            does = _does(peek("/proc/{}/cmdline".format(pid)).replace("\0", " "), command)
            if does:
                yield {"kind": "process", "place": str(pid), "does": does}
