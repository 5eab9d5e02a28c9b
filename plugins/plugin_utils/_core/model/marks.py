"""What earlier runs have noted on a host: that its member is halfway through a join or a move, or was removed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..common.json_type import Json
from ..formats.launch.pod import Pod
from ..formats.x509.names import as_address
from .host import Host
from .services import Member

JOINING, RETIRED, MOVING = "joining", "retired", "moving"


@dataclass(frozen=True)
class Mark:
    state: str
    # Of a join: the id of the finding, or the playbook, that began it, and the ID that the member had until then.
    reason: str = ""
    old_id: str | None = None
    # Of a retired pod: where its manifest was left.
    manifest: str | None = None
    # Of a move: the old addresses, each with the new one.
    addresses: Mapping[str, str] = field(default_factory=dict)
    # The same for every host that moved in that run, by its name. The marks are taken away one by one.
    moves: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


def mark_name(unit: str | None, pod: Pod | None) -> str:
    """Unlike the path of a manifest, it stays the same while the member is stopped."""
    return unit or f"pod {pod.name if pod else ''}"


def marks_on(host: Host) -> dict[str, Mark]:
    stored: Json = host.found.get("marks") or {}
    return {
        name: Mark(
            str(each.get("state")),
            str(each.get("reason", "")),
            each.get("old_id"),
            each.get("manifest"),
            _addresses(each.get("addresses")),
            _moves(each.get("moves")),
        )
        for name, each in stored.items()
        if isinstance(each, dict)
    }


def _moves(stored: object) -> dict[str, dict[str, str]]:
    return {str(name): _addresses(each) for name, each in stored.items()} if isinstance(stored, dict) else {}


def _addresses(stored: object) -> dict[str, str]:
    pairs = (
        ((as_address(str(old)), as_address(str(new))) for old, new in stored.items())
        if isinstance(stored, dict)
        else ()
    )
    return {old: new for old, new in pairs if old and new}


def move_mark_name(member: Member) -> str:
    """A member may be rebuilt while its move is unfinished, so each has a mark of its own."""
    return f"address of {mark_name(member.unit, member.pod)}"


def unfinished_move(member: Member) -> Mark | None:
    return marks_on(member.host).get(move_mark_name(member))


def unfinished_join(member: Member) -> Mark | None:
    mark = marks_on(member.host).get(mark_name(member.unit, member.pod))
    return mark if mark and mark.state == JOINING else None
