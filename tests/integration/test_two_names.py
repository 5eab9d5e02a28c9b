"""node1 is in the inventory a second time, as master1."""

import re

import pytest

from tests.integration.repairing import ROLL, no_write_lost, pids, planned_hosts, running_with
from tests.lab import Spec

pytestmark = pytest.mark.minutes(1)


def test_a_machine_with_two_names_is_one_member(lab, tmp_path):
    cluster = lab(Spec("kubespray", apiservers=0))
    inventory = tmp_path / "hosts.ini"
    alias = f"\n[kube_control_plane]\nmaster1 ansible_host={cluster['node1'].address}\n"
    inventory.write_text(cluster.inventory.read_text() + alias)
    assert cluster.etcd_works("node1") and cluster.etcd_works("node2")

    cluster.stop_etcd("node3")
    before = pids(cluster, "node1", "node2")
    run = cluster.playbook("repair", "--limit", "master1,node2", vars=ROLL, inventory=inventory)
    assert run.rc == 2 and re.search("a quorum needs 2", run.output), run.output
    assert pids(cluster, "node1", "node2") == before
    (reported,) = run.report["clusters"]
    assert reported["up"] == 2 and [each["host"] for each in reported["members"]] == ["node1", "node2", "node3"]

    cluster.start_etcd("node3")
    cluster.wait_healthy()
    with no_write_lost(cluster):
        run = cluster.playbook("repair", "--limit", "master1", vars=ROLL, inventory=inventory)
    assert planned_hosts(run.output, "restart") == ["node1"], run.output
    assert running_with(cluster, "node1", "ETCD_SNAPSHOT_COUNT=4321"), run.output
    assert cluster.etcd_pid("node2") == before["node2"]
    cluster["node1"].run("etcdctl snapshot restore /var/lib/raftmend/snapshots/*.db --data-dir /tmp/restored")
