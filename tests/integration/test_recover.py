"""`recover` brings back a cluster whose quorum is lost for good, and its old self never wins."""

import pytest

from tests.integration.catalogue.harness import alarms
from tests.integration.membership import assert_is_quiet, assert_voters, kill_at, make_leader, strip
from tests.integration.repairing import changed, fails, files, pids, succeeds
from tests.integration.restoring import (
    ALL,
    CONSENT,
    DATA,
    LOSS,
    assert_state,
    backed_up,
    header,
    leftovers,
    lose_hosts,
    put,
    value,
    words,
)
from tests.lab import ApiWriter, Spec, SteadyWriter, wait_until

KUBESPRAY = Spec("kubespray", apiservers=0)
pytestmark = pytest.mark.minutes(1)
long = pytest.mark.long


def _wipe(cluster, *hosts):
    for host in hosts:
        cluster.stop_etcd(host)
        cluster[host].run(f"rm -r {cluster.paths(host).data_dir}/member")


def _kill_all_after_a_write(cluster):
    """node1's WAL has the last write, and does not yet say that this is committed."""
    # Otherwise its database would get the write within 100 ms.
    cluster["node1"].run("echo ETCD_BACKEND_BATCH_INTERVAL=1h >>/etc/etcd.env")
    cluster.restart_etcd("node1")
    cluster.wait_healthy()
    make_leader(cluster, "node2")
    cluster["node3"].kill()
    put(cluster, "state", "last", "node2")
    cluster["node2"].kill()
    cluster["node1"].run(f"kill -STOP {cluster.etcd_pid('node1')}")
    cluster["node1"].run("systemctl kill --signal=KILL etcd; systemctl stop etcd")


@pytest.mark.parametrize("etcd", ["3.5", pytest.param("3.4", marks=long)])
def test_the_last_acknowledged_write_is_kept_and_the_old_cluster_never_wins(lab, etcd):
    cluster = lab(Spec("kubespray", etcd, apiservers=0))
    _kill_all_after_a_write(cluster)
    node, original = cluster["node1"], files(cluster, f"{DATA}/member")["node1"]
    node.run(f"cp -a {DATA} /root/forced; systemd-run -u forced etcd --data-dir=/root/forced --force-new-cluster")
    forced = wait_until(lambda: node.run("etcdctl get state"), "the forced copy")
    assert "last" not in forced.stdout
    node.run("systemctl stop forced; rm -r /root/forced")

    assert "-e raftmend_lost=node2,node3" in fails(cluster, "recover", **LOSS).output
    run = succeeds(cluster, "recover", **LOSS, raftmend_lost="node2,node3")
    assert "node1 is the survivor" in run.output and "may have been behind" in run.output
    assert_state(cluster, "last", "node1")
    assert_voters(cluster, "node1")
    aside = files(cluster, f"{DATA}.aside-*/member")["node1"]
    assert [line.split()[2] for line in aside.splitlines()] == [line.split()[2] for line in original.splitlines()]

    for host in ("node2", "node3"):
        cluster[host].boot()
    wait_until(lambda: cluster.etcd_works("node2"), "the old cluster to have a quorum")
    put(cluster, "state", "stale", "node2")
    found = cluster.playbook("diagnose")
    assert [alarm[:2] for alarm in alarms(found)] == [("member.superseded", ["node2", "node3"])], found.output
    assert alarms(succeeds(cluster, "repair", raftmend_allow="member.superseded")) == []
    assert_state(cluster, "last")
    assert_voters(cluster, *ALL)
    assert leftovers(cluster) == []


@long
@pytest.mark.parametrize("members", [1, 3])
def test_where_every_wal_was_deleted_the_advice_keeps_the_database(lab, members):
    cluster, hosts = lab(Spec("kubespray", members=members, apiservers=0)), ALL[:members]
    put(cluster, "state", "last", "node1")
    wait_until(lambda: all(value(cluster, "state", host) == "last" for host in hosts), "all to have the write")
    for host in hosts:
        cluster.stop_etcd(host)
        cluster[host].run(f"rm {cluster.paths(host).data_dir}/member/wal/*")
    advice = " ".join(finding["fix"]["text"] for finding in fails(cluster, "diagnose").report["findings"])
    assert "raftmend.etcd.recover" in advice and "raftmend.etcd.restore" not in advice
    assert "only its database is of use" in words(succeeds(cluster, "recover", **LOSS))
    assert_state(cluster, "last", *hosts)
    assert_voters(cluster, *hosts)


@long
def test_a_backup_that_is_newer_than_a_database_without_its_wal_is_named(lab):
    cluster = lab(Spec("kubespray", members=1, apiservers=0))
    host, member = cluster["node1"], f"{cluster.paths('node1').data_dir}/member"
    put(cluster, "state", "old", "node1")
    cluster.stop_etcd(host)
    host.run(["cp", f"{member}/snap/db", "/root/old.db"])
    cluster.start_etcd(host)
    cluster.wait_healthy()
    put(cluster, "state", "newer", "node1")
    succeeds(cluster, "backup")
    cluster.stop_etcd(host)
    host.run(f"rm {member}/wal/* && cp /root/old.db {member}/snap/db")
    assert "A backup is newer than the survivor" in words(fails(cluster, "recover"))


@long
def test_it_is_refused_where_a_repair_would_do(lab):
    cluster = lab(KUBESPRAY)
    assert "has a quorum, so there is nothing to recover" in fails(cluster, "recover", **CONSENT).output
    cluster["node3"].kill()
    cluster.stop_etcd("node2")
    run = fails(cluster, "recover", **CONSENT, raftmend_lost="node3")
    assert "raftmend.etcd.repair -e raftmend_allow=member.stopped" in run.output and not changed(run)
    assert "can be reached" in fails(cluster, "recover", **CONSENT, raftmend_lost="node2,node3").output


@long
def test_a_survivor_that_runs_gives_every_write_to_hosts_without_data_or_etcd(lab):
    cluster = lab(KUBESPRAY)
    make_leader(cluster, "node1")
    with SteadyWriter(cluster) as writer:
        _wipe(cluster, "node2", "node3")
    strip(cluster, "node3")
    wait_until(lambda: not cluster.etcd_works("node1"), "the quorum to be lost")
    running = pids(cluster, "node1")
    assert "take its snapshot" in succeeds(cluster, "recover", "--check", **LOSS).output
    assert pids(cluster, "node1") == running
    run = succeeds(cluster, "recover", **LOSS)
    assert "it still runs, and has given a snapshot" in run.output and alarms(run) == [], run.output
    assert writer.lost(*ALL) == []
    assert_voters(cluster, *ALL)
    assert not changed(succeeds(cluster, "recover", **LOSS))


@long
def test_the_newest_wal_of_five_wins_through_kills_and_is_rolled_back(lab):
    cluster = lab(Spec("kubespray", members=5, apiservers=0))
    make_leader(cluster, "node3")
    cluster.stop_etcd("node1")
    put(cluster, "state", "newer", "node3")
    wait_until(lambda: value(cluster, "state", "node2") == "newer", "node2 to have the write")
    old = header(cluster, "node2")["cluster_id"]
    lose_hosts(cluster, "node3", "node4", "node5")
    lost = {"raftmend_lost": "node3,node4,node5", **LOSS}
    kill_at(cluster, "recover", "] node2  stop", **lost)
    kill_at(cluster, "recover", "] node1  move its data aside", **lost)
    succeeds(cluster, "recover", **lost)
    assert_state(cluster, "newer", "node1", "node2")
    assert_voters(cluster, "node1", "node2")

    assert "had no quorum" in succeeds(cluster, "rollback", **CONSENT).output
    for host in ("node3", "node4"):
        cluster[host].boot()
    wait_until(lambda: cluster.etcd_works("node2"), "the old cluster to serve")
    assert header(cluster, "node2")["cluster_id"] == old and not cluster.etcd_pid("node1")


@long
def test_an_empty_cluster_with_the_old_id_does_not_win_and_a_newer_backup_is_named(lab):
    cluster = lab(Spec("debian-flags", apiservers=0))
    for number in range(3):
        put(cluster, "state", f"old {number}", "node3")
    cluster.stop_etcd("node3")
    backed_up(cluster)
    _wipe(cluster, "node1", "node2")
    for host in ("node1", "node2"):
        cluster.start_etcd(host)
    wait_until(lambda: cluster.etcd_works("node1"), "the empty cluster")
    assert value(cluster, "state") == ""
    refusal = words(fails(cluster, "recover", **LOSS))
    assert "A backup is newer than the survivor" in refusal and "raftmend_allow_downtime=true" in refusal, refusal
    succeeds(cluster, "recover", **CONSENT)
    assert_state(cluster, "old 2")
    assert_voters(cluster, *ALL)


@long
@pytest.mark.parametrize("spec", [Spec("kubespray", apiservers=2), Spec("kubeadm", apiservers=2)], ids=str)
def test_kubernetes_serves_again_and_its_clients_leave_the_old_cluster(lab, spec):
    cluster = lab(spec)
    make_leader(cluster, "node1")
    with ApiWriter(cluster) as writer:
        lose_hosts(cluster, "node2", "node3")
    if spec.layout == "kubeadm":
        # The programs must then come from the image.
        cluster.stop_etcd("node1")
    succeeds(cluster, "recover", **LOSS, raftmend_lost="node2,node3")
    assert cluster.api_works("node1") and writer.lost("node1") == []
    assert cluster["node2"].address not in cluster["node1"].read(cluster.paths("node1").apiserver_config)

    for host in ("node2", "node3"):
        cluster[host].boot()
    wait_until(lambda: cluster.etcd_works("node2") and cluster.api_works("node2"), "the old cluster to serve")
    found = cluster.playbook("diagnose")
    assert [alarm[0] for alarm in alarms(found)] == ["member.superseded"], found.output
    assert "kube-apiserver on node2 still dials it" in words(found)
    succeeds(cluster, "repair", raftmend_allow="member.superseded")
    assert_voters(cluster, *ALL)
    wait_until(lambda: cluster.api_works("node2"), "kube-apiserver on node2 to serve")
    assert writer.lost("node1", "node2") == [] and leftovers(cluster) == []
    assert_is_quiet(cluster)
