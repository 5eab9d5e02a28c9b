"""A host's evidence as a Host."""

from __future__ import annotations

from dataclasses import fields
from datetime import datetime, timezone
from typing import Any, TypeVar

from ..common.json_type import Json
from ..model.host import File, Host, Process, Socket

Record = TypeVar("Record")
_LATE = {"error": "was not read in time", "unchecked": True}


def read_host(name: str, entry: Json) -> Host:
    found, inspected = entry["found"], entry.get("inspected") or {}
    files = {**found["files"], **inspected.get("files", {})}
    return Host(
        name=name,
        hostname=found["hostname"],
        now=datetime.fromtimestamp(found["time"], timezone.utc),
        roles=tuple(entry["roles"]),
        changeable=entry.get("changeable", True),
        is_root=found["uid"] == 0,
        addresses=tuple(address.partition("/")[0] for address in found["addresses"]),
        sockets=tuple(record(Socket, socket) for socket in inspected.get("host", {}).get("sockets") or ()),
        files={path: record(File, facts or _LATE, path=path) for path, facts in files.items()},
        variables=entry.get("variables", {}),
        visit=entry.get("visit", {}),
        found=found,
        inspected=inspected,
        other_names=tuple(entry.get("other_names", ())),
        reached_as=entry.get("reached_as", name),
    )


def read_processes(host: Host) -> list[Process]:
    return [record(Process, facts, args=tuple(facts["args"])) for facts in host.found["processes"]]


def record(kind: type[Record], facts: Json, **overrides: Any) -> Record:
    """A dataclass from those of the facts that it has fields for."""
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{**{name: value for name, value in facts.items() if name in names}, **overrides})
