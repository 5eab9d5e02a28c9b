"""Steps for defrag."""

import json

from tests.lab.agreement import assert_members_agree
from tests.lab.filling import fill

MIB = 1 << 20
# The keys filler/10 to filler/19 and filler/100 to filler/199 stay, and filler/0 and filler/1.
_DELETED = ("filler/2", "filler/:")


def status(cluster, host):
    return json.loads(cluster.etcdctl(host, "endpoint", "status", "-w", "json").stdout)[0]["Status"]


def sizes(cluster):
    return [status(cluster, host)["dbSize"] for host in cluster.members]


def leader(cluster):
    said = {host: status(cluster, host) for host in cluster.members}
    return next(host for host, each in said.items() if each["leader"] == each["header"]["member_id"])


def write_and_delete(cluster, count=400, size=128 << 10):
    """Of 400 keys, 112 stay."""
    fill(cluster, count, size)
    cluster.etcdctl("node1", "del", *_DELETED)


def compact(cluster):
    cluster.etcdctl("node1", "compaction", "--physical", str(status(cluster, "node1")["header"]["revision"]))


def see_small_databases(cluster):
    assert max(sizes(cluster)) < 20 * MIB
    assert cluster.etcdctl("node3", "get", "--prefix", "--keys-only", "filler/").stdout.count("filler/") == 112
    assert_members_agree(cluster)
