"""What the tests of restore and recover share. etcdctl and kube-apiserver judge the cluster."""

import json
import re

from tests.integration.repairing import succeeds
from tests.lab import wait_until

ALL = ("node1", "node2", "node3")
DATA = "/var/lib/etcd"
LOSS = {"raftmend_allow_data_loss": True}
CONSENT = {**LOSS, "raftmend_allow_downtime": True}
LATEST = {"raftmend_restore_from": "latest", **CONSENT}


def put(cluster, key, value, host="node1"):
    cluster.etcdctl(host, "put", key, value)


def value(cluster, key, host="node1"):
    return cluster.etcdctl(host, "get", "--print-value-only", key).stdout.strip()


def header(cluster, host="node1"):
    return json.loads(cluster.etcdctl(host, "get", "--write-out=json", "health").stdout)["header"]


def backed_up(cluster, **variables):
    """The key `state` is "saved" in the backups, and "later" in the cluster. Returns their paths."""
    put(cluster, "state", "saved")
    run = succeeds(cluster, "backup", **variables)
    put(cluster, "state", "later")
    return list(dict.fromkeys(re.findall(r"/var/lib/raftmend/backups/etcd-\S+\.db", run.output)))


def assert_state(cluster, expected, *hosts):
    for host in hosts or [member.name for member in cluster.members]:
        assert value(cluster, "state", host) == expected
    put(cluster, "writes", "work", (hosts or ALL)[0])


def words(run):
    """Its output with the lines that were wrapped joined again."""
    return " ".join(run.output.split())


def lose_hosts(cluster, *hosts):
    for host in hosts:
        cluster[host].kill()
    survivor = next(host for host in cluster.members if host.alive)
    wait_until(lambda: not cluster.etcd_works(survivor), "the quorum to be lost")


def leftovers(cluster):
    """What a run must not leave behind: pieces of a transfer, staged data, a stop, or a mounted image."""
    places = "/var/tmp/raftmend-* /var/lib/etcd*/.raftmend-* /var/lib/etcd/*/.raftmend-* /run/raftmend/image/*"
    places += " /etc/systemd/system/*.d/raftmend-stopped.conf /etc/kubernetes/*.stopped-*"
    found = (host.run(f"ls -d {places}", check=False).stdout.split() for host in cluster.hosts if host.alive)
    return [path for paths in found for path in paths]
