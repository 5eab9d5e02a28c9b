"""Restarts on the kubespray layout: what may roll, and what must not."""

import json

from tests.integration.repairing import (
    ENV,
    FATAL,
    ROLL,
    changed,
    fails,
    files,
    no_write_lost,
    pids,
    planned_hosts,
    running_with,
    succeeds,
    wait_for_output,
)
from tests.lab import ApiWriter, Spec, wait_until

THREE = Spec("kubespray", apiservers=0)


def status(cluster, host):
    return json.loads(cluster.etcdctl(host, "endpoint", "status", "-w", "json").stdout)[0]["Status"]


def leader(cluster):
    statuses = {host.name: status(cluster, host) for host in cluster.members}
    return next(name for name, each in statuses.items() if each["leader"] == each["header"]["member_id"])


def test_a_setting_rolls_over_members_and_apiservers(lab, record_property):
    cluster = lab(Spec("kubespray", apiservers=3))
    settings = {**ROLL, "raftmend_apiserver_settings": {"etcd-compaction-interval": "7m"}}
    before, first_leader = (files(cluster, "/etc/etcd.env", "/etc/systemd/system"), pids(cluster)), leader(cluster)

    preview = succeeds(cluster, "repair", "--check", "--diff", **settings)
    assert "+ETCD_SNAPSHOT_COUNT=4321" in preview.output and "2 of 3 members stay up" in preview.output
    assert (files(cluster, "/etc/etcd.env", "/etc/systemd/system"), pids(cluster)) == before
    assert not any(host.exists("/var/lib/raftmend") or host.exists("/run/raftmend") for host in cluster.members)

    with no_write_lost(cluster) as writer, no_write_lost(cluster, ApiWriter) as api:
        run = succeeds(cluster, "repair", **settings)
    record_property("stalls", (writer.longest_stall, api.longest_stall))
    print(f"longest stall: etcd {writer.longest_stall:.2f} s, API {api.longest_stall:.2f} s")
    assert planned_hosts(run.output, "restart etcd")[-1] == first_leader
    assert "leadership moved" in run.output
    for host in cluster.members:
        assert running_with(cluster, host, "ETCD_SNAPSHOT_COUNT=4321")
        assert "--etcd-compaction-interval=7m" in host.read(f"/proc/{cluster.apiserver_pid(host)}/cmdline")
    (keeper,) = planned_hosts(run.output, "snapshot")
    assert cluster[keeper].run("stat -c %a /var/lib/raftmend/snapshots/*.db").stdout == "600\n"
    cluster[keeper].run("etcdctl snapshot restore /var/lib/raftmend/snapshots/*.db --data-dir /tmp/restored")
    assert (
        "etcd_snapshot_count: '4321'"
        in next(run.output_dir.glob("lasting/*/kubespray/group_vars/all/*.yml")).read_text()
    )
    assert not changed(succeeds(cluster, "repair", **settings))


def test_with_one_member_down_no_other_is_restarted(lab):
    cluster = lab(THREE)
    with no_write_lost(cluster):
        cluster["node3"].run("systemctl stop etcd && mv /var/lib/etcd/member /var/lib/member")
        before = pids(cluster, "node1", "node2"), cluster["node1"].read(ENV)
        for limit in ((), ("--limit", "node1")):
            run = fails(cluster, "repair", *limit, **ROLL, raftmend_allow_downtime=True)
            assert "etcd on node1 must not be restarted: without it 1 of 3 members would be up" in run.output
            assert "Bring back node3 first" in run.output
        assert (pids(cluster, "node1", "node2"), cluster["node1"].read(ENV)) == before


def test_a_member_that_dies_halfway_ends_the_roll(lab):
    cluster = lab(THREE)
    with no_write_lost(cluster):
        playbook = cluster.start_playbook("repair", vars=ROLL)
        wait_for_output(playbook, "[2/4]")
        first, second, last = planned_hosts(playbook.output, "restart etcd")
        # The second step waits at the lock of its host until the first member, back from its restart, has died.
        hold = "systemd-run --unit hold flock /run/raftmend/busy sleep infinity"
        cluster[second].run(f"{hold} && until ! flock -n /run/raftmend/busy true; do :; done")
        before = pids(cluster, second, last), cluster[second].read(ENV)
        wait_for_output(playbook, "[3/4]")
        cluster.stop_etcd(first)
        cluster[second].run("systemctl stop hold")
        run = playbook.finish()
        assert run.rc == 2
        assert f"STOPPED  {second}: etcd must not be restarted: without it 1 of 3 members would be up" in run.output
        assert "does not answer on its peer port" in run.output
        assert (pids(cluster, second, last), cluster[second].read(ENV)) == before


def test_a_change_that_stops_the_member_is_undone_and_ends_the_run(lab):
    cluster = lab(THREE)
    before, old_pids = files(cluster, ENV), pids(cluster)
    with no_write_lost(cluster):
        run = fails(cluster, "repair", **FATAL)
    first, *others = planned_hosts(run.output, "restart etcd")
    assert "The step was undone, and etcd runs as before" in run.output
    assert "/no/such/directory" in run.output.partition("Its log says")[2]
    assert files(cluster, ENV) == before
    assert cluster.etcd_works(first)
    assert pids(cluster, *others) == {name: old_pids[name] for name in others}


def break_all(cluster):
    for host in cluster.members:
        host.replace(ENV, "ETCD_HEARTBEAT_INTERVAL=250", "ETCD_HEARTBEAT_INTERVAL=250ms")
        host.run("systemctl kill --signal KILL etcd")
        cluster.restart_etcd(host)
    for host in cluster.members:
        wait_until(lambda host=host: "250ms" in cluster.etcd_log(host), f"etcd on {host.name} to refuse its settings")
    assert not any(host.run("ss -Hltn sport = 2379").stdout for host in cluster.members)


def test_a_cluster_that_is_all_down_comes_back_even_with_a_dead_host_but_never_without_its_data(lab):
    cluster = lab(THREE)
    cluster_id = status(cluster, "node1")["header"]["cluster_id"]
    with no_write_lost(cluster):
        break_all(cluster)
        run = succeeds(cluster, "repair")
        assert all(map(cluster.etcd_works, cluster.members)), run.output

        break_all(cluster)
        for host in cluster.members:
            host.run("mount -t tmpfs empty /var/lib/etcd")
        before = files(cluster, ENV, "/var/lib/etcd")
        assert "/var/lib/etcd holds no WAL" in fails(cluster, "repair").output
        assert files(cluster, ENV, "/var/lib/etcd") == before

        for host in cluster.members:
            host.run("umount /var/lib/etcd")
        cluster["node1"].kill()
        run = fails(cluster, "repair", "--timeout", "2")
        assert cluster.etcd_works("node2") and cluster.etcd_works("node3"), run.output
    assert status(cluster, "node2")["header"]["cluster_id"] == cluster_id


def test_the_only_member_restarts_only_with_consent(lab):
    cluster = lab(Spec("kubespray", members=1, apiservers=0))
    before = pids(cluster), files(cluster, ENV)
    with no_write_lost(cluster):
        assert "restarts only with raftmend_allow_downtime=true" in fails(cluster, "repair", **ROLL).output
        assert (pids(cluster), files(cluster, ENV)) == before
        succeeds(cluster, "repair", **ROLL, raftmend_allow_downtime=True)
    assert running_with(cluster, "node1", "ETCD_SNAPSHOT_COUNT=4321")
