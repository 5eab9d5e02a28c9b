"""What a defragmentation costs the cluster's clients."""

from collections.abc import Iterator

from tests.lab import Cluster, Spec, SteadyWriter
from tests.lab.filling import fill

from .measure import Row, timed


def defragmentation() -> Iterator[Row]:
    with Cluster.up(Spec("kubespray")) as cluster:
        # Each key is written twice, so half of the database is history.
        for _round in range(2):
            fill(cluster, 1024, 126 << 10)
        with SteadyWriter(cluster) as writer:
            seconds = timed(cluster, "defrag", vars={"raftmend_defrag_compact": True})()
        stall = writer.longest_stall
        yield Row("`defrag` of 3 members from 256 to 128 MiB, with compaction and snapshot", f"{seconds:.0f} s")
        yield Row("its longest write stall", f"{stall:.2f} s", "1 s", stall < 1 and not writer.lost())
