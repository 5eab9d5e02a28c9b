"""What SELinux and AppArmor have refused a program."""

import os
import re
import time
from typing import List, Optional

from ..json_type import Json
from .commands import run
from .files import peek
from .logs import tail

_AUDIT_LOG = "/var/log/audit/audit.log"
_AUDIT_BYTES = 1 << 20
_MOST = 8
_SELINUX = re.compile(r"avc: +denied +\{ ([\w ]+) \}")
_FIELD = re.compile(r'(\w+)="?([^\s"]*)')
_TIME = re.compile(r"audit\((\d+\.\d+):|^ *(\d+\.\d+) ")


def find_denials(program: str, timeout: float) -> List[Json]:
    """The newest, oldest first."""
    if peek("/sys/fs/selinux/enforce")[:1] != "1" and peek("/sys/module/apparmor/parameters/enabled")[:1] != "Y":
        return []
    # Without auditd, or beside it, the records go to the journal.
    sources = ["_TRANSPORT=audit", "_TRANSPORT=kernel"]
    text = run(["journalctl", "--boot", "--quiet", "--output=short-unix", "--lines=1000", *sources], timeout).text
    text += tail(_AUDIT_LOG, _AUDIT_BYTES) if os.path.isfile(_AUDIT_LOG) else ""
    denials = filter(None, (read_denial(line, program, time.time()) for line in text.split("\n")))
    return sorted(denials, key=lambda denial: -denial["age"])[-_MOST:]


def read_denial(line: str, program: str, now: float) -> Optional[Json]:
    """Until it has run the program, systemd's child has the program's name in brackets."""
    fields, selinux, stamp = dict(_FIELD.findall(line)), _SELINUX.search(line), _TIME.search(line)
    is_enforced = fields.get("permissive") != "1" if selinux else fields.get("apparmor") == "DENIED"
    if not (stamp and is_enforced and fields.get("comm", "").strip("()") == program):
        return None
    port = "port " + fields["src"] if "src" in fields else None
    return {
        "module": "SELinux" if selinux else "AppArmor",
        "action": selinux.group(1) if selinux else fields.get("operation", ""),
        "target": fields.get("path") or fields.get("name") or port or fields.get("tclass") or fields.get("family", ""),
        "label": fields.get("tcontext") or fields.get("profile", ""),
        "device": fields.get("dev", ""),
        "age": now - float(stamp.group(1) or stamp.group(2)),
    }
