"""What a unit stands on: its disk, its program and systemd."""

from tests.integration.catalogue.harness import KUBESPRAY
from tests.lab import binaries, wait_until

from .case import DEBIAN, Case, after, drop_in, fails_with, wait_serving, write_megabytes

# The overlay makes the small disk look like the lab's other disks, and not like a tmpfs.
SMALL_DISK = """set -e
mkdir /srv/disk
mount -t tmpfs -o size=200m tmpfs /srv/disk
cd /srv/disk
mkdir empty work log
cp --archive /var/lib/etcd upper
rm -r /var/lib/etcd/*
mount -t overlay overlay -o lowerdir=/srv/disk/empty,upperdir=/srv/disk/upper,workdir=/srv/disk/work /var/lib/etcd
"""
LATE_DISK = """set -e
mv /var/lib/etcd /srv/etcddisk
mkdir /var/lib/etcd
echo '/srv/etcddisk /var/lib/etcd none bind,nofail 0 0' >>/etc/fstab
"""


def unit_state(host):
    return host.run("systemctl is-active etcd", check=False).stdout.strip()


def fill_disk(cluster):
    host = cluster["node2"]
    cluster.stop_etcd(host)
    host.run(SMALL_DISK)
    cluster.start_etcd(host)
    wait_serving(cluster, host)
    host.run("cat /dev/zero >/srv/disk/log/container.log", check=False)
    # The database and the WAL have room set aside, which has to be used up.
    write_megabytes(cluster, "node1", 40)


def mount_disk_late(cluster):
    host = cluster["node2"]
    cluster.stop_etcd(host)
    host.run(LATE_DISK)
    cluster.start_etcd(host)
    wait_until(lambda: unit_state(host) == "failed", "etcd to fail without its disk")
    host.run("mount /var/lib/etcd")


def shorten_start_timeout(cluster):
    """Gigabytes against systemd's 90 seconds, with both scaled down."""
    # With less data, a quick machine sometimes starts etcd before systemd ends it.
    write_megabytes(cluster, "node2", 200)
    drop_in(cluster["node2"], "etcd", "timeout", "TimeoutStartSec=60ms")
    cluster.restart_etcd("node2")


def times_out_again(cluster):
    return cluster.etcd_log("node2").count("start operation timed out") >= 2 and not cluster.etcd_works("node2")


def leave_old_process(cluster):
    """Like a process that outlived its container: it has the files, and ports in a network of its own."""
    host, data = cluster["node2"], cluster.paths("node2").data_dir
    cluster.stop_etcd(host)
    apart = ["systemd-run", "--unit=old-container", "unshare", "--net", "sh", "-c"]
    host.run([*apart, f"ip link set lo up && exec etcd --name etcd2 --data-dir {data}"])
    log = "journalctl --quiet --output=cat --unit=old-container"
    wait_until(lambda: "opened backend db" in host.run(log).stdout, "the old process to lock the database")
    cluster.start_etcd(host)


def install(cluster, release):
    cluster.stop_etcd("node2")
    cluster["node2"].write("/usr/bin/etcd", (binaries.etcd(release) / "etcd").read_bytes())
    cluster.start_etcd("node2")


CASES = [
    Case(
        "disk_full_of_logs",
        "https://github.com/Azure/acs-engine/issues/382",
        DEBIAN,
        "Log files have filled the file system that holds the data directory.",
        ["node2"],
        fill_disk,
        fails_with("node2", "no space left on device"),
        "storage.disk_full",
        "100% full",
        mend=after("rm /srv/disk/log/*; systemctl reset-failed; systemctl restart etcd", "node2"),
    ),
    Case(
        "disk_mounted_late",
        "https://github.com/Azure/aks-engine/issues/1515",
        DEBIAN,
        "The unit does not wait for the data disk, so etcd failed before the mount and was not started again.",
        ["node2"],
        mount_disk_late,
        fails_with("node2", "cannot access data directory", "permission denied"),
        "host.started_too_early",
        "before /var/lib/etcd was mounted",
        mode="automatic",
    ),
    Case(
        "start_timeout_too_short",
        "https://github.com/andrewrothstein/ansible-etcd_cluster/pull/20",
        KUBESPRAY,
        "etcd needs longer to load its data than TimeoutStartSec allows, so systemd ends each start.",
        ["node2"],
        shorten_start_timeout,
        times_out_again,
        "host.unit_timeout",
        "TimeoutStartSec=60ms",
    ),
    Case(
        "database_locked",
        "https://github.com/etcd-io/etcd/issues/14061",
        KUBESPRAY,
        "An earlier etcd process still holds the lock on the database, and the unit's etcd waits for it.",
        ["node2"],
        leave_old_process,
        fails_with("node2", "db file is flocked by another process"),
        "member.data_locked",
        "locked by etcd (process",
    ),
    Case(
        "program_downgraded",
        "https://github.com/kubernetes/kubernetes/issues/54027",
        DEBIAN,
        "The program was taken back to 3.4, which refuses the data of a cluster at version 3.5.",
        ["node2"],
        lambda cluster: install(cluster, "3.4"),
        fails_with("node2", "cannot be downgraded"),
        "member.version_skew",
        "has etcd 3.4.23, and the cluster's data needs 3.5",
        mend=lambda cluster, _finding: install(cluster, "3.5"),
    ),
]
