"""Run `kubeadm certs renew` under the journal."""

import os
from typing import List

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import KubeadmRenew
from ..system.commands import run
from . import atomic
from .changes import undo
from .context import Context
from .entries import state_of
from .journal import Journal


def renew(context: Context, instruction: KubeadmRenew) -> None:
    program = instruction.program
    # Before 1.20 the command was an alpha one.
    words = ["certs", "renew"]
    command = [program, *words] if run([program, *words, "all", "--help"], 30).ok else [program, "alpha", *words]
    for name, paths in instruction.renewals:
        record = context.journal()
        entries = [_announce(record, os.path.realpath(path), instruction, context.restart_timeout) for path in paths]
        record.save()
        answer = run([*command, name, "--cert-dir", instruction.directory], timeout=context.restart_timeout)
        for entry in entries:
            entry["after"] = state_of(entry["path"])
            entry["undone"] = entry["after"] == entry["before"]
        record.save_if_possible()
        # Without the CA's key kubeadm renews nothing, and still exits with 0.
        if not answer.ok or entries[0]["undone"]:
            undo([(record, entry) for entry in entries])
            raise StepFailed("kubeadm did not renew {}: {}".format(name, _last_line(answer.error, answer.text)))
        context.changed = True


def _announce(record: Journal, path: str, instruction: KubeadmRenew, timeout: float) -> Json:
    """What kubeadm will write is not known beforehand, so `after` is filled in when it has."""
    before = state_of(path)
    entry: Json = {"kind": "file", "path": path, "before": before, "after": before, "link_directories": []}
    entry.update(readers={}, findings=instruction.findings, critical=instruction.critical)
    entry.update(is_key=path.endswith(".key"), timeout=timeout)
    return record.add(entry, atomic.read(path))


def _last_line(*texts: str) -> str:
    lines: List[str] = [line for text in texts for line in text.splitlines()[::-1] if "--v=" not in line]
    return next(filter(None, lines), "it gave no reason")[:300]
