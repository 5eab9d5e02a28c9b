"""Faults of a member's data directory. Where the fix is advice, its commands are run as they are printed."""

import pytest

from tests.integration.catalogue import printed
from tests.integration.catalogue.harness import KUBESPRAY, Fault, advised, alarms, logs, offered, run_faults
from tests.integration.repairing import succeeds
from tests.lab import Spec, wait_until

ENV = "/etc/etcd.env"
DATA = "/var/lib/etcd"
MANIFEST = "/etc/kubernetes/manifests/etcd.yaml"
DEBIAN = Spec("debian-env", members=1, apiservers=0)
ALONE = Spec("kubespray", members=1, apiservers=0)
POD = Spec("kubeadm", members=1, apiservers=0)
ZERO_THE_METAS = "dd if=/dev/zero of={}/member/snap/db bs=4096 count=2 conv=notrunc"


def finding_of(found, id):
    (finding,) = (each for each in found.report["findings"] if each["id"] == id)
    return finding


def follow(cluster, found, id):
    printed.follow(cluster, finding_of(found, id))
    return finding_of(found, id)


def is_whole_again(cluster):
    cluster.wait_healthy()
    for host in cluster.members:
        assert "safe" in cluster.etcdctl(host, "get", "kept").stdout
    run = cluster.playbook("diagnose")
    assert alarms(run) == [], run.output


def fill(cluster):
    for _ in range(3):
        cluster.etcdctl("node1", "put", "kept", "safe")


def while_stopped(command, *hosts):
    def inject(cluster):
        fill(cluster)
        for host in hosts:
            cluster.stop_etcd(host)
        for host in hosts:
            cluster[host].run(f"set -e; {command}")
            cluster.start_etcd(host)

    return inject


def serves_nothing(cluster):
    return cluster.etcd_works("node1") and not cluster.etcdctl("node1", "get", "kept").stdout


def verdicts(found):
    return [member["data"]["verdict"] for member in found.report["clusters"][0]["members"]]


def test_a_member_with_a_changed_wal_is_replaced(lab):
    change = f"cd {DATA}/member/wal; at=$(grep -abo -m1 safe *.wal | head -1); printf X | "
    change += "dd of=$(ls *.wal) bs=1 seek=${at%%:*} conv=notrunc"
    fault = offered(
        "wal", while_stopped(change, "node2"), logs("node2", "crc mismatch"), "member.data_damaged", "node2"
    )
    cluster, found = run_faults(lab, fault)
    assert verdicts(found) == ["sound", "damaged", "sound"]
    assert ".wal has a record at byte" in follow(cluster, found, fault.id)["summary"]
    is_whole_again(cluster)


def test_a_database_that_was_deleted_behind_a_raft_snapshot(lab):
    def inject(cluster):
        cluster["node2"].replace(ENV, "SNAPSHOT_COUNT=100000", "SNAPSHOT_COUNT=2")
        cluster.restart_etcd("node2")
        fill(cluster)
        wait_until(lambda: cluster["node2"].run(f"ls {DATA}/member/snap/*.snap"), "a raft snapshot")
        while_stopped(f"rm {DATA}/member/snap/db", "node2")(cluster)

    bites = logs("node2", "failed to recover v3 backend from snapshot")
    cluster, found = run_faults(lab, offered("no-db", inject, bites, "member.data_damaged", "node2"))
    assert verdicts(found) == ["sound", "behind_snapshot", "sound"]
    assert f"{DATA}/member/snap/db is" in follow(cluster, found, "member.data_damaged")["summary"]
    is_whole_again(cluster)


@pytest.mark.parametrize(
    ("spec", "hosts"),
    [(KUBESPRAY, ["node1", "node2", "node3"]), (DEBIAN, ["node1"]), (POD, ["node1"])],
    ids=["kubespray", "debian", "kubeadm"],
)
def test_damage_everywhere_is_mended_by_a_snapshot(lab, spec, hosts):
    def inject(cluster):
        fill(cluster)
        data = cluster.paths("node1").data_dir
        succeeds(cluster, "backup")
        while_stopped(ZERO_THE_METAS.format(data), *hosts)(cluster)

    fault = Fault("all", spec, inject, logs(hosts[-1], "invalid database"), "member.data_damaged", hosts, mode="advice")
    cluster, found = run_faults(lab, fault)
    follow(cluster, found, fault.id)
    is_whole_again(cluster)


def test_damage_on_a_majority_is_mended_from_the_survivor(lab):
    hosts = ["node2", "node3"]
    inject, bites = while_stopped(ZERO_THE_METAS.format(DATA), *hosts), logs("node3", "invalid database")
    cluster, found = run_faults(
        lab, Fault("two", KUBESPRAY, inject, bites, "member.data_damaged", hosts, mode="advice")
    )
    follow(cluster, found, "member.data_damaged")
    is_whole_again(cluster)


def test_a_deleted_wal_makes_the_only_member_drop_its_writes(lab):
    def inject(cluster):
        write = " ".join(cluster.layout.etcdctl_command(cluster["node1"], "put", "filler", "x"))
        cluster["node1"].run(f"for _ in $(seq 90); do {write}; done")
        while_stopped(f"rm -r {DATA}/member/wal; sed -i s/STATE=existing/STATE=new/ {ENV}", "node1")(cluster)

    def bites(cluster):
        return cluster.etcd_works("node1") and cluster.etcdctl("node1", "put", "a", "b", check=False).returncode

    cluster, found = run_faults(lab, advised("no-wal", inject, bites, "member.data_damaged", "node1", spec=ALONE))
    follow(cluster, found, "member.data_damaged")
    is_whole_again(cluster)
    cluster.etcdctl("node1", "put", "a", "b")


def test_data_that_root_owns_is_given_back(lab):
    inject = while_stopped(f"chown -R root: {DATA}/default/member", "node1")
    fault = Fault("root", DEBIAN, inject, logs("node1", "permission denied"), "member.data_denied", ["node1"])
    cluster, found = run_faults(lab, fault)
    assert verdicts(found) == ["unreadable"]
    assert "safe" in cluster.etcdctl("node1", "get", "kept").stdout


def test_a_closed_parent_is_named(lab):
    inject = while_stopped(f"chown root: {DATA}; chmod 700 {DATA}", "node1")
    fault = advised("parent", inject, logs("node1", "permission denied"), "member.data_denied", "node1", spec=DEBIAN)
    cluster, found = run_faults(lab, fault)
    follow(cluster, found, fault.id)
    is_whole_again(cluster)


def test_a_locked_database_names_the_process(lab):
    inject = while_stopped(f"systemd-run flock -s {DATA}/member/snap/db sleep 900; sleep 1", "node1")
    fault = advised("lock", inject, logs("node1", "db file is flocked"), "member.data_locked", "node1", spec=ALONE)
    cluster, found = run_faults(lab, fault)
    follow(cluster, found, fault.id)
    is_whole_again(cluster)


def test_a_changed_data_dir_starts_empty_beside_the_old_data(lab):
    inject = while_stopped(f"sed -i 's|DATA_DIR=.*|&-new|; s/STATE=existing/STATE=new/' {ENV}", "node1")
    fault = advised("moved", inject, serves_nothing, "member.started_empty", "node1", spec=ALONE)
    cluster, found = run_faults(lab, fault)
    follow(cluster, found, fault.id)
    is_whole_again(cluster)


def test_a_member_with_a_changed_data_dir_is_led_back(lab):
    inject = while_stopped(f"sed -i 's|DATA_DIR=.*|&-new|; s/STATE=existing/STATE=new/' {ENV}", "node2")
    fault = offered("moved", inject, logs("node2", "already been bootstrapped"), "member.data_lost", "node2")
    cluster, found = run_faults(lab, fault)
    assert follow(cluster, found, fault.id)["summary"].endswith(f"its data is in {DATA}.")
    is_whole_again(cluster)


def test_a_disk_that_is_not_mounted(lab):
    unmount = f"mv {DATA} /srv/disk; mkdir -m 700 {DATA}; echo '/srv/disk {DATA} none bind,nofail' >> /etc/fstab"
    inject = while_stopped(f"{unmount}; sed -i s/STATE=existing/STATE=new/ {ENV}", "node1")
    fault = advised("disk", inject, serves_nothing, "member.disk_not_mounted", "node1", spec=ALONE)
    cluster, found = run_faults(lab, fault)
    follow(cluster, found, fault.id)
    run = cluster.playbook("repair", vars={"raftmend_allow": ["member.stopped"]})
    assert run.rc == 0, run.output
    is_whole_again(cluster)


def test_data_in_memory_is_moved_to_a_disk(lab):
    inject = while_stopped(
        f"mv {DATA} /root/d; mkdir {DATA}; mount -t tmpfs none {DATA}; cp -aT /root/d {DATA}", "node1"
    )

    def bites(cluster):
        return cluster.etcd_works("node1") and "tmpfs" in cluster["node1"].run(f"stat -f {DATA}").stdout

    cluster, found = run_faults(lab, advised("tmpfs", inject, bites, "member.data_on_tmpfs", "node1", spec=ALONE))
    follow(cluster, found, "member.data_on_tmpfs")
    cluster["node1"].run(f"umount {DATA}")
    is_whole_again(cluster)


@pytest.mark.parametrize("is_restored", [False, True], ids=["moved", "restored"])
def test_a_data_dir_outside_the_volumes(lab, is_restored):
    def inject(cluster):
        fill(cluster)
        if is_restored:
            cluster.etcdctl("node1", "snapshot", "save", f"{DATA}/saved.db")
            own = f"--name=node1 --initial-advertise-peer-urls={peer} --initial-cluster=node1={peer}".split()
            cluster.etcdctl("node1", "snapshot", "restore", f"{DATA}/saved.db", f"--data-dir={DATA}/staged", *own)
            cluster.etcdctl("node1", "del", "kept")
            cluster.stop_etcd("node1")
            cluster["node1"].run(f"mv {DATA}/staged {DATA}-restored")
            cluster.start_etcd("node1")
        cluster["node1"].replace(MANIFEST, f"--data-dir={DATA}", f"--data-dir={DATA}-restored")

    def bites(cluster):
        return logs("node1", f"{DATA}-restored")(cluster) and serves_nothing(cluster)

    peer = "https://203.0.113.11:2380"
    cluster, found = run_faults(lab, advised("out", inject, bites, "member.data_outside_volumes", "node1", spec=POD))
    follow(cluster, found, "member.data_outside_volumes")
    is_whole_again(cluster)


def test_a_restore_into_a_directory_that_etcd_does_not_use(lab):
    cluster = lab(ALONE)
    fill(cluster)
    cluster.etcdctl("node1", "snapshot", "save", "/root/saved.db")
    cluster.etcdctl("node1", "del", "kept")
    cluster.etcdctl("node1", "snapshot", "restore", "/root/saved.db", f"--data-dir={DATA}-restored")
    cluster.restart_etcd("node1")
    wait_until(lambda: serves_nothing(cluster), "etcd to serve without the restored key")
    found = cluster.playbook("diagnose")
    assert alarms(found) == [], found.output
    assert f"restored to {DATA}-restored" in finding_of(found, "member.restore_unused")["summary"]


@pytest.mark.parametrize("host", ["node1", "node2"])
def test_a_wiped_kubeadm_node_has_only_lost_its_data(lab, host):
    def inject(cluster):
        fill(cluster)
        cluster.stop_etcd(host)
        cluster[host].run(f"rm -r {DATA}/member")
        cluster.start_etcd(host)

    bites = logs(host, "member count is unequal", "truncated, or lost")
    spec = Spec("kubeadm", apiservers=0)
    cluster, found = run_faults(lab, offered("wiped", inject, bites, "member.data_lost", host, spec=spec))
    follow(cluster, found, "member.data_lost")
    is_whole_again(cluster)


def test_a_broken_symlink_is_pointed_at_the_data(lab):
    move = while_stopped(f"mv {DATA} /srv/etcd; ln -s /srv/typo {DATA}", "node2")
    fault = advised("symlink", move, logs("node2", "file exists"), "member.data_lost", "node2")
    cluster, found = run_faults(lab, fault)
    assert "is a symlink to /srv/typo" in follow(cluster, found, fault.id)["summary"]
    run = cluster.playbook("repair", vars={"raftmend_allow": ["member.stopped"]})
    assert run.rc == 0, run.output
    is_whole_again(cluster)
