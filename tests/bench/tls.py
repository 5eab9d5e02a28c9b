"""What it costs to move a cluster from plain HTTP to mutual TLS."""

from collections.abc import Iterator

from tests.lab import Cluster, Spec, SteadyWriter
from tests.lab.plain import make_plain

from .measure import Row, against_floor, floor_of, medians, timed


def enable_tls() -> Iterator[Row]:
    with Cluster.up(Spec("debian-env", apiservers=2)) as cluster:
        make_plain(cluster)
        [floor] = medians(floor_of(cluster), runs=3)
        with SteadyWriter(cluster) as writer:
            seconds = timed(cluster, "enable_tls")()
        yield against_floor("`enable_tls`, 3 members and 2 kube-apiservers", seconds, floor)
        stall = writer.longest_stall
        yield Row("its longest write stall", f"{stall:.2f} s", "1 s", stall < 1 and not writer.lost())
