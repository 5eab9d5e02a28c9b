"""What the playbooks that change something cost."""

from collections.abc import Iterator, Mapping

from tests.lab import Cluster, Spec, SteadyWriter

from .measure import Row, Work, against_floor, floor_of, medians, timed


def certificates() -> Iterator[Row]:
    with Cluster.up(Spec("kubespray")) as cluster:
        unpiped = {"ansible_pipelining": False}
        figures = medians(*_reissuing(cluster, {}), *_reissuing(cluster, unpiped), runs=3)
    for suffix, (floor, repaired, renewed), (for_repair, for_renewal) in (
        ("", figures[:3], (10, 6)),
        (", without pipelining", figures[3:], (None, None)),
    ):
        yield against_floor(f"`repair` of one SAN{suffix}", repaired, floor, for_repair)
        yield against_floor(f"`renew_certs` of everything{suffix}", renewed, floor, for_renewal)


def _reissuing(cluster: Cluster, variables: Mapping[str, object]) -> tuple[Work, Work, Work]:
    """The floor, a repair and a renewal."""

    def break_and_repair() -> float:
        cluster.reissue("node2", cluster.paths("node2").server_cert, sans=["localhost", "node2", "127.0.0.1"])
        return timed(cluster, "repair", vars=variables)()

    renew = timed(cluster, "renew_certs", vars={**variables, "raftmend_renew_all": True})
    return floor_of(cluster, vars=variables), break_and_repair, renew


def rotation() -> Iterator[Row]:
    with Cluster.up(Spec("kubespray", apiservers=3)) as cluster:
        [floor] = medians(floor_of(cluster))
        with SteadyWriter(cluster) as writer:
            seconds = timed(cluster, "rotate_ca")()
        yield against_floor("`rotate_ca`, 3 members and 3 kube-apiservers", seconds, floor, 35)
        stall = writer.longest_stall
        yield Row("its longest write stall", f"{stall:.2f} s", "1 s", stall < 1 and not writer.lost())
