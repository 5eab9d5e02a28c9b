"""What a diagnosis costs: when all is well, on many hosts, on sick ones, and with a huge log."""

from collections.abc import Iterator

from tests.lab import Cluster, Spec

from .measure import HERE, Row, against_floor, floor_of, medians, timed

# Stands in for a host's Python, and notes how much memory each module took.
_METER = """#!/usr/bin/python3
import resource, subprocess, sys
status = subprocess.call(["/usr/bin/python3", *sys.argv[1:]])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open("/run/peaks", "a"))
sys.exit(status)
"""


def small() -> Iterator[Row]:
    with Cluster.up(Spec("kubespray")) as cluster:
        unpiped = {"ansible_pipelining": False}
        floor, healthy, peer, unpiped_floor, unpiped_run = medians(
            floor_of(cluster),
            timed(cluster, "diagnose"),
            timed(cluster, HERE / "peer.yml"),
            floor_of(cluster, vars=unpiped),
            timed(cluster, "diagnose", vars=unpiped),
        )
        yield against_floor("`diagnose`, 3 healthy members, all reports", healthy, floor, 2)
        yield against_floor("the peer playbook", peer, floor)
        yield Row("`diagnose` against the peer", f"{healthy / peer:.2f} of its time", "0.25", 4 * healthy <= peer)
        yield against_floor("`diagnose`, without pipelining", unpiped_run, unpiped_floor)

        _make_sick(cluster)
        extra = medians(timed(cluster, "diagnose", succeeds=False), runs=3)[0] - healthy
        work = "`diagnose` with black-holed ports, a frozen member and a dead DNS server"
        yield Row(work, f"{extra:.1f} s more", "6 s more", extra <= 6)


def _make_sick(cluster: Cluster) -> None:
    rules = "add table ip t; add chain ip t c { type filter hook input priority 0; }; add rule ip t c"
    cluster["node3"].run(f"nft '{rules} th dport {{ 53, 2379, 2380 }} drop'")
    cluster["node2"].run(f"kill -STOP {cluster.etcd_pid('node2')}")
    for member in cluster.members:
        member.write("/etc/resolv.conf", f"nameserver {cluster['node3'].address}\n")
        member.run("sed -i '/^ETCD_ADVERTISE_CLIENT_URLS/s|$|,https://etcd.example:2379|' /etc/etcd.env")


def large() -> Iterator[Row]:
    with Cluster.up(Spec("kubespray", members=7, workers=43)) as cluster:
        everyone = timed(cluster, "diagnose", vars={"raftmend_client_group": "kube_node"})
        floor, with_clients, without = medians(floor_of(cluster), everyone, timed(cluster, "diagnose"), runs=3)
        yield against_floor("`diagnose`, 7 members and 43 client hosts", with_clients, floor, 3.5)
        yield against_floor("the same inventory, clients not asked for", without, floor)


def huge_log() -> Iterator[Row]:
    with Cluster.up(Spec("kubeadm", members=1)) as cluster:
        host = cluster["node1"]
        host.write("/usr/local/bin/meter", _METER, mode=0o755)
        diagnose = timed(cluster, "diagnose", vars={"ansible_python_interpreter": "/usr/local/bin/meter"})
        floor_of(cluster)
        [usual] = medians(diagnose)
        # kubelet would rotate it away.
        host.run("kill -STOP $(systemctl show --value --property MainPID kubelet)")
        host.run('log=$(ls -t /var/log/pods/*_etcd-*/etcd/*.log | head -1); yes "$(tail -1 $log)" | head -c 2G >> $log')
        extra = medians(diagnose)[0] - usual
        peak = max(map(int, host.read("/run/peaks").split())) / 1024
        figure = f"{extra:.1f} s more, {peak:.0f} MiB on the host"
        yield Row("`diagnose` with a 2 GiB log", figure, "1 s more, 100 MiB", extra <= 1 and peak < 100)
