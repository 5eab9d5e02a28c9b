"""Find a member's etcd program and a restore tool of its release, on the host or in the member's image."""

import contextlib
import os
import re
from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ..protocol import Programs
from ..system.commands import Result, run, which
from . import atomic, lock

Release = Tuple[int, int]
_IN_AN_IMAGE = ("usr/local/bin", "usr/bin", "opt/bitnami/etcd/bin")
_V3 = {"ETCDCTL_API": "3"}


class Found(NamedTuple):
    etcd: Optional[str]
    release: Optional[Release]
    restore_tool: Optional[str]


def release_of(*command: str) -> Optional[Release]:
    found = re.search(r"ersion:? (\d+)\.(\d+)", run(command, timeout=30, env=_V3).text)
    return (int(found.group(1)), int(found.group(2))) if found else None


def tool_names(release: Sequence[int]) -> List[str]:
    """etcdutl came with 3.5, and etcdctl lost the command in 3.6."""
    return [
        name for name, fits in (("etcdutl", tuple(release) >= (3, 5)), ("etcdctl", tuple(release) < (3, 6))) if fits
    ]


def restore_tool(release: Release, directories: Sequence[str]) -> Optional[str]:
    """Of that minor release. One that can bump the revision comes first."""
    names = tool_names(release)
    paths = [*(os.path.join(directory, name) for directory in directories for name in names), *map(which, names)]
    fitting = [path for path in dict.fromkeys(paths) if path and release_of(path, "version") == release]
    return next(filter(can_bump, fitting), fitting[0] if fitting else None)


def can_bump(tool: str) -> bool:
    return "--bump-revision" in restore(tool, ["--help"], 30).text


def restore(tool: str, arguments: Sequence[str], seconds: float) -> Result:
    return run([tool, "snapshot", "restore", *arguments], seconds, env=_V3)


def last_words(output: str) -> str:
    """Why one of etcd's programs has failed. A panic is followed by its stack."""
    lines = output.strip().splitlines() or ["it gave no reason"]
    return next((line for line in lines if line.startswith(("panic:", "Error:"))), lines[-1])[:300]


@contextlib.contextmanager
def found(programs: Programs) -> Iterator[Found]:
    """The paths hold only inside the block, since an image may have been mounted for them."""
    with contextlib.ExitStack() as stack:
        directories = [os.path.dirname(programs.etcd)] if os.path.isfile(programs.etcd) else []
        if programs.image and not directories:
            directories = _program_directories(stack.enter_context(_image_roots(programs.image)))
        candidates = [programs.etcd, *(os.path.join(directory, "etcd") for directory in directories)]
        etcd = next(filter(os.path.isfile, candidates), None)
        release = (release_of(etcd, "--version") if etcd else None) or programs.release
        tool = restore_tool((release[0], release[1]), directories) if release else None
        yield Found(etcd, (release[0], release[1]) if release else None, tool)


def _program_directories(roots: Sequence[str]) -> List[str]:
    return list(filter(os.path.isdir, (os.path.join(root, inside) for root in roots for inside in _IN_AN_IMAGE)))


@contextlib.contextmanager
def _image_roots(image: str) -> Iterator[List[str]]:
    """The directories that make up this image and no other, the top layer first."""
    layers = "{{.GraphDriver.Data.UpperDir}}:{{.GraphDriver.Data.LowerDir}}"
    for engine in filter(which, ("docker", "podman")):
        answer = run([engine, "image", "inspect", "--format", layers, "--", image], timeout=30)
        roots = [path for path in answer.text.strip().split(":") if answer.ok and os.path.isabs(path)]
        if roots:
            yield roots
            return
    place = os.path.join(lock.HOME, "image")
    atomic.make_private_directory(place)
    # kubelet's images, and those of a docker that keeps them in containerd.
    for namespace in ("k8s.io", "moby"):
        images = ["ctr", "--namespace", namespace, "images"]
        # A kill leaves it mounted.
        run([*images, "unmount", "--rm", place], timeout=30)
        if run([*images, "mount", "--", image, place], timeout=120).ok:
            try:
                yield [place]
            finally:
                run([*images, "unmount", "--rm", place], timeout=30)
            return
    yield []
