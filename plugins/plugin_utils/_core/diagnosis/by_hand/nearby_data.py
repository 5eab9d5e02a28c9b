"""The steps that let a member go on from data that lies nearby."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

from ...common.steps import Step
from ...formats.launch.paths import container_path
from ...model.data_files import OtherData
from ...model.services import Member
from . import service


def _put_in_place(member: Member, what: str, command: str) -> Step:
    main, *wal = service.data_places(member)
    commands = [service.move_data_aside(member).command, command]
    commands += [shlex.join(["mv", "-T", f"{main}/wal", path]) for path in wal]
    commands.append(_chown(member, main, *wal))
    return Step(
        member.host.name, f"move the data aside, and put {what} in its place", " && ".join(filter(None, commands))
    )


def start_at_once(member: Member) -> Step:
    """A unit's start would wait for a quorum, and so for the steps after it."""
    step = service.start(member)
    return step._replace(command=f"{step.command} --no-block") if member.unit and step.command else step


def take_back(found: Sequence[tuple[Member, OtherData]]) -> Iterator[Step]:
    """Let each member go on from a directory nearby. All stop first, so that no two histories meet."""
    for member, _other in found:
        yield from service.stop(member)
    for member, other in found:
        yield from _go_on_from(member, other)
    yield from (start_at_once(member) for member, _other in found)


def _go_on_from(member: Member, other: OtherData) -> Iterator[Step]:
    host, (directory, name) = member.host.name, posixpath.split(other.path)
    if name == "member" and (setting := container_path(member.launch, directory)):
        yield from service.set_settings(member, {"data-dir": setting})
        if chown := _chown(member, other.path):
            yield Step(host, "give the data to its user", chown)
        return
    # Where data-dir lies on no volume, the volume that held its data before will do.
    former = (posixpath.dirname(each.path) for each in member.data.others if each.path.endswith("/member"))
    home = member.storage.path or next((path for path in former if container_path(member.launch, path)), None)
    if not home:
        yield Step(host, f"mount {directory} into the container, at its data-dir")
        return
    housed = copy(member)
    housed.storage = replace(member.storage, path=home)
    yield _put_in_place(housed, "a copy of that data", shlex.join(["cp", "-aT", other.path, f"{home}/member"]))
    if not member.storage.path:
        yield from service.set_settings(member, {"data-dir": container_path(member.launch, home) or home})


def _chown(member: Member, main: str, *wal: str) -> str | None:
    """etcd also writes into the directory that holds `member`."""
    user = member.launch.user
    if user is None or user in ("root", "0"):
        return None
    return f"{shlex.join(['chown', user, posixpath.dirname(main)])} && {shlex.join(['chown', '-R', user, main, *wal])}"
