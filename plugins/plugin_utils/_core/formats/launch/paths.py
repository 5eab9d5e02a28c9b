"""Translate between the paths that a program sees and the host's."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from .types import Launch


def host_path(launch: Launch, path: str) -> str | None:
    """Where the host keeps what the program calls `path`. None if that lies outside every mount."""
    path = _normal(posixpath.join(launch.working_directory, path))
    if launch.mounts is None:
        return path
    return next(iter(_moved(path, ((mount.container_path, mount.host_path) for mount in launch.mounts))), None)


def container_path(launch: Launch, path: str) -> str | None:
    """What the program must call the host's `path`. None if no mount shows it."""
    path = _normal(path)
    if launch.mounts is None:
        return path
    candidates = _moved(path, ((mount.host_path, mount.container_path) for mount in launch.mounts))
    # A deeper mount may cover the place where an outer one shows the file.
    return next((candidate for candidate in candidates if host_path(launch, candidate) == path), None)


def mount_root(launch: Launch, path: str) -> str:
    """The host's end of the mount through which the program reaches the host's `path`."""
    roots = (mount.host_path for mount in launch.mounts or ())
    return max((root for root in roots if f"{path}/".startswith(f"{root}/")), key=len, default="/")


def _normal(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def _moved(path: str, moves: Iterable[tuple[str, str]]) -> list[str]:
    """The path under each move that applies to it, the most specific first."""
    roots = sorted(((_normal(old).rstrip("/"), new) for old, new in moves), key=lambda move: -len(move[0]))
    return [_normal(new + path[len(old) :]) for old, new in roots if f"{path}/".startswith(f"{old}/")]
