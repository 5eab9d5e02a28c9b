"""The fewest hosts that explain the failed paths, going by which others work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...model.candidates import PORTS, Candidate, Path


@dataclass
class Blame:
    hosts: tuple[Candidate, ...]
    paths: list[Path] = field(default_factory=list)
    # The ports on which nobody gets in, and those on which the host reaches nobody.
    inbound: list[int] = field(default_factory=list)
    outbound: list[int] = field(default_factory=list)


def blames(failed: Sequence[Path], tried: Sequence[Path]) -> list[Blame]:
    found: dict[tuple[Candidate, ...], Blame] = {}
    for (host, is_inbound), paths in _closed_sides(failed, tried).items():
        blame = found.setdefault((host,), Blame((host,)))
        blame.paths += paths
        (blame.inbound if is_inbound else blame.outbound).extend(dict.fromkeys(path.port for path in paths))
    left = [path for path in failed if not any(path in blame.paths for blame in found.values())]
    while left:
        hosts, paths = _likeliest(left, list(found))
        found.setdefault(hosts, Blame(hosts)).paths += paths
        left = [path for path in left if path not in paths]
    return list(found.values())


def _closed_sides(failed: Sequence[Path], tried: Sequence[Path]) -> dict[tuple[Candidate, bool], list[Path]]:
    """By host and direction, the paths of each port on which several were tried and all failed."""
    sides: dict[tuple[Candidate, bool], list[Path]] = {}
    for is_inbound in (False, True):
        for host in dict.fromkeys(path.target if is_inbound else path.source for path in failed):
            own = [path for path in tried if path.is_remote and (path.target if is_inbound else path.source) is host]
            for paths in ([path for path in own if path.port == port] for port in PORTS):
                if len(paths) > 1 and all(path in failed for path in paths):
                    sides.setdefault((host, is_inbound), []).extend(paths)
    # If all others let nobody in, a sound host reaches nobody. Outbound comes first, as the rarer fault.
    for side in list(sides):
        if all(any(path in paths for other, paths in sides.items() if other != side) for path in sides[side]):
            del sides[side]
    return sides


def _likeliest(left: list[Path], blamed: list[tuple[Candidate, ...]]) -> tuple[tuple[Candidate, ...], list[Path]]:
    """A host that is blamed already, or else the one in the most paths, or else both ends."""
    for hosts in blamed:
        if paths := [path for path in left if _ends(path).issuperset(hosts)]:
            return hosts, paths
    counts = Counter(host for path in left for host in dict.fromkeys((path.target, path.source)))
    host, count = counts.most_common(1)[0]
    paths = [path for path in left if host in _ends(path)]
    equals = (other for other in counts if counts[other] == count and all(other in _ends(path) for path in paths))
    return tuple(sorted(equals, key=lambda each: each.name)), paths


def _ends(path: Path) -> set[Candidate]:
    return {path.source, path.target}
