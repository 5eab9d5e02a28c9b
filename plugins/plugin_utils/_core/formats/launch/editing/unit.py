"""Add lines to a unit, and keep changes out of the files that its package owns."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from ....common.errors import RaftmendError
from ...text.lines import append_lines, insert_after_line
from ...text.quoting import escape
from ..systemd.syntax import directives
from ..types import Unit

# An upgrade or a reload replaces these.
_NOT_OURS = ("/lib/", "/usr/lib/", "/lib64/", "/usr/lib64/", "/usr/share/", "/run/systemd/")


def is_vendor(path: str) -> bool:
    return path.startswith(_NOT_OURS)


def drop_in(unit: Unit) -> str:
    """Named to come after override.conf."""
    return f"/etc/systemd/system/{unit.name}.d/zz-raftmend.conf"


def files_of(unit: Unit, texts: Mapping[str, str]) -> list[str]:
    """The unit's files, with our drop-in in its place once it exists."""
    files, ours = list(unit.files), drop_in(unit)
    if ours in texts and ours not in files:
        earlier = [path for path in files[1:] if posixpath.basename(path) < posixpath.basename(ours)]
        files.insert(1 + len(earlier), ours)
    return files


def assignment(key: str, name: str, value: str) -> str:
    return f"{key}={escape(f'{name}={value}', ['percent', 'unit-word'])}"


def add_lines(text: str, lines: list[str]) -> str:
    """After the last directive of the same kind, or at the end of [Service]."""
    service = [directive for directive in directives(text, "") if directive.section == "Service"]
    alike = [directive for directive in service if lines[0].startswith(f"{directive.key}=")]
    if not service:
        return append_lines(text, ["[Service]", *lines])
    end = (alike or service)[-1].span.end
    return insert_after_line(text, end, ["", *lines] if text[end:].lstrip(" \t").startswith("\\") else lines)


def into_drop_in(unit: Unit | None, texts: Mapping[str, str], path: str, edited: str) -> dict[str, str]:
    """Restate in our drop-in the directives in which `edited` differs from the vendor's file."""
    if unit is None or path not in unit.files:
        raise RaftmendError(f"{path} belongs to a package, and the next upgrade would undo a change to it")
    before = {texts[path][written.span.start : written.span.end] for written in directives(texts[path], path)}
    lines: list[str] = []
    for directive in directives(edited, path):
        spelt = edited[directive.span.start : directive.span.end]
        if spelt not in before:
            lines += ["ExecStart="] * (directive.key == "ExecStart") + spelt.replace("\r\n", "\n").split("\n")
    return {drop_in(unit): add_lines(texts.get(drop_in(unit), ""), lines)} if lines else {}
