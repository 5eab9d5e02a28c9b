"""Every playbook on three kubeadm nodes, where kubelet does the restarting.

The nodes are slow to boot, so the tests share them. Each leaves the cluster healthy, except the last.
"""

import pytest

from tests.integration.discovering import assert_found_once_down, assert_stock_and_healthy
from tests.integration.repairing import (
    FATAL,
    MANIFESTS,
    ROLL,
    fails,
    files,
    no_write_lost,
    pids,
    planned_hosts,
    running_with,
    succeeds,
)
from tests.integration.replacing import carry_out
from tests.lab import Spec
from tests.scenarios import missing_address, renewing, rotating
from tests.scenarios.observing import losing_no_write, never_two_members_down

pytestmark = pytest.mark.minutes(9)


@pytest.fixture(scope="module")
def cluster(lab):
    return lab(Spec("kubeadm"))


def test_a_stock_cluster_is_healthy(cluster):
    assert_stock_and_healthy(cluster)


def test_a_missing_address_is_found_and_repaired(cluster):
    missing_address.find_and_repair(cluster)


def test_renewing_everything_loses_no_write_and_restarts_nothing(cluster):
    renewing.renew_everything(cluster)


def test_a_setting_rolls_over_the_members_and_rolls_back(cluster):
    original = files(cluster, MANIFESTS)
    with losing_no_write(cluster), never_two_members_down(cluster):
        run = succeeds(cluster, "repair", **ROLL)
        for host in cluster.members:
            assert running_with(cluster, host, "--snapshot-count=4321")
            assert host.run(f"ls -A {MANIFESTS}").stdout.split() == ["etcd.yaml", "kube-apiserver.yaml"]
        assert "name: snapshot-count" in next(run.output_dir.glob("lasting/*/kubeadm/Cluster*.yml")).read_text()

        succeeds(cluster, "rollback")
        assert files(cluster, MANIFESTS) == original
        assert not any(running_with(cluster, host, "--snapshot-count=4321") for host in cluster.members)


@pytest.mark.long
def test_a_setting_rolls_over_the_apiservers(cluster):
    with losing_no_write(cluster):
        succeeds(cluster, "repair", raftmend_apiserver_settings={"etcd-compaction-interval": "7m"})
    for host in cluster.control_plane:
        assert "--etcd-compaction-interval=7m" in host.read(f"/proc/{cluster.apiserver_pid(host)}/cmdline")
        assert host.run(f"ls -A {MANIFESTS}").stdout.split() == ["etcd.yaml", "kube-apiserver.yaml"]


@pytest.mark.long
def test_the_ca_is_rotated(cluster):
    rotating.rotate(cluster)


def test_a_change_that_stops_a_member_is_undone(cluster):
    before, old_pids = files(cluster, MANIFESTS), pids(cluster)
    with losing_no_write(cluster):
        run = fails(cluster, "repair", **FATAL)
    first, *others = planned_hosts(run.output, "restart etcd")
    assert "The step was undone, and etcd runs as before" in run.output
    assert files(cluster, MANIFESTS) == before
    assert cluster.etcd_works(first)
    assert pids(cluster, *others) == {name: old_pids[name] for name in others}


def test_a_rollback_starts_a_stopped_pod_only_if_the_start_rule_allows_it(cluster, tmp_path):
    node3, before = cluster["node3"], files(cluster, MANIFESTS)
    with no_write_lost(cluster):
        run = carry_out(cluster, tmp_path, "stop")
        assert "its manifest is now /etc/kubernetes/etcd.yaml.stopped-" in run.output, run.output
        assert not cluster.etcd_pid(node3)

        node3.run("mv /var/lib/etcd/member /var/lib/away")
        assert "holds no WAL" in fails(cluster, "rollback").output
        assert not node3.exists(f"{MANIFESTS}/etcd.yaml")

        node3.run("mv /var/lib/away /var/lib/etcd/member")
        run = cluster.playbook("rollback")
        assert cluster.etcd_works(node3) and files(cluster, MANIFESTS) == before, run.output
    cluster.wait_healthy()


def test_members_are_still_found_once_they_are_down(cluster):
    assert_found_once_down(cluster)
