"""Faults on the way to a member, and members that are out of reach."""

from tests.integration.catalogue.harness import advised, alarms, catalogue_test, logs, run_faults
from tests.integration.catalogue.printed import follow
from tests.lab import Spec, binaries

BY_NAME = Spec("redhat", etcd="3.3")


def firewall(host, hook, *rules):
    def inject(cluster):
        chain = f"add table ip t; add chain ip t c {{ type {hook} priority 0; }}"
        cluster[host].run(["nft", "; ".join([chain, *(f"add rule ip t c {rule}" for rule in rules)])])

    return inject


def mix_up_ports(cluster):
    """A port forward sends peers to the client port. It catches new connections only."""
    firewall("node2", "nat hook prerouting", "tcp dport 2380 redirect to 2379")(cluster)
    cluster.restart_etcd("node1")


def forget_name(cluster):
    cluster["node1"].run("grep -v node3 /etc/hosts > /tmp/hosts; cat /tmp/hosts > /etc/hosts")
    cluster.restart_etcd("node1")


def leave_old_member(cluster):
    """A host outside the etcd group still runs its member of the cluster that this one replaced."""
    old, paths = cluster["node4"], cluster.paths("node2")
    cluster.reissue(old, cluster.paths(old).apiserver_cert, sans=[old.address])
    old.write("/root/etcd", (binaries.etcd() / "etcd").read_bytes(), mode=0o755)
    own = f"https://{old.address}:2380"
    flags = {
        "name": "old",
        "data-dir": "/root/old",
        "listen-peer-urls": own,
        "initial-advertise-peer-urls": own,
        "initial-cluster": f"old={own},other=https://{cluster['node2'].address}:2380",
        "peer-cert-file": cluster.paths(old).apiserver_cert,
        "peer-key-file": cluster.paths(old).apiserver_key,
        "peer-trusted-ca-file": paths.ca,
    }
    old.run(["systemd-run", "/root/etcd", *(f"--{name}={value}" for name, value in flags.items())])


def fails(host):
    return lambda cluster: not cluster.etcd_works(host)


FAULTS = [
    (
        advised(
            "refused",
            firewall("node2", "filter hook input", "iifname eth0 tcp dport 2380 reject with tcp reset"),
            logs("node1", "203.0.113.12:2380: connect: connection refused"),
            "network.refused",
            "node2",
        ),
        advised(
            "frozen",
            lambda cluster: cluster["node3"].run(f"kill -STOP {cluster.etcd_pid('node3')}"),
            fails("node3"),
            "member.unresponsive",
            "node3",
        ),
    ),
    advised(
        "cut-off",
        firewall("node3", "filter hook input", "iifname eth0 tcp dport 2380 drop", "iifname eth0 tcp sport 2380 drop"),
        lambda cluster: fails("node3")(cluster) and logs("node3", "lost leader", "stepped down")(cluster),
        "network.blocked",
        "node3",
        explains="has no leader",
    ),
    advised("mixed-ports", mix_up_ports, logs("node1", "404 Not Found"), "network.wrong_endpoint", "node2"),
    advised("no-dns", forget_name, logs("node1", "lookup node3.etcd.test"), "network.dns", "node1", spec=BY_NAME),
    advised(
        "old-cluster",
        leave_old_member,
        logs("node2", "cluster ID mismatch"),
        "member.foreign_peer",
        "node2",
        "warning",
        spec=Spec("kubespray", apiservers=0, workers=1),
    ),
]

test_fault = catalogue_test(FAULTS)


def test_a_loopback_interface_that_is_down(lab):
    def inject(cluster):
        cluster["node2"].run("ip link set lo down")

    cluster, found = run_faults(lab, advised("lo", inject, fails("node2"), "network.loopback_down", "node2"))
    follow(cluster, found.report["findings"][0])
    assert cluster.etcd_works("node2")
    assert alarms(cluster.playbook("diagnose")) == []
