"""Time playbooks, and compare the figures with their targets."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plugins.plugin_utils._core.inventory.options import Options
from tests.lab import Cluster

HERE = Path(__file__).parent
RUNS = 5
AS_SHIPPED = {"ANSIBLE_INTERNAL_POLL_INTERVAL": "0.001"}
# The lab's inventory is more patient.
_DEFAULT_TIMEOUT = ("--extra-vars", f"raftmend_timeout={Options().timeout}")
Work = Callable[[], float]


@dataclass(frozen=True)
class Row:
    work: str
    figure: str
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        return f"| {self.work} | {self.figure} | {self.target} | {verdict} |"


def timed(cluster: Cluster, playbook: str | Path, *args: str, succeeds: bool = True, **options: Any) -> Work:
    def work() -> float:
        started = time.monotonic()
        run = cluster.playbook(playbook, *_DEFAULT_TIMEOUT, *args, env=AS_SHIPPED, **options)
        seconds = time.monotonic() - started
        if (run.rc == 0) != succeeds:
            raise RuntimeError(f"{playbook} ended with {run.rc}:\n{run.output}")
        return seconds

    return work


def floor_of(cluster: Cluster, **options: Any) -> Work:
    """Run once here, so that the connections are warm."""
    floor = timed(cluster, HERE / "floor.yml", **options)
    floor()
    return floor


def medians(*works: Work, runs: int = RUNS) -> list[float]:
    """In turns, so that a change in the machine's load hits all alike."""
    rounds = [[work() for work in works] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def against_floor(work: str, seconds: float, floor: float, most: float | None = None) -> Row:
    figure = f"{seconds:.1f} s, {seconds / floor:.1f} x the floor of {floor:.1f} s"
    return Row(work, figure, f"{most:g} x", seconds <= most * floor) if most else Row(work, figure)
