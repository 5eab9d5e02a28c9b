"""Data directories that etcd cannot start from, or should not have."""

from tests.integration.catalogue.harness import KUBESPRAY
from tests.integration.catalogue.printed import follow
from tests.integration.membership import change_members, member_list
from tests.integration.repairing import succeeds
from tests.integration.restoring import CONSENT
from tests.lab import Spec, wait_until

from .case import DEBIAN, DEBIAN_ALONE, Case, fails_with, wait_serving, write_megabytes


def empty_snapshots(cluster):
    """Raft snapshots are needed only once the first WAL file is purged, so bring that about first."""
    host, paths = cluster["node2"], cluster.paths("node2")
    member, stock = f"{paths.data_dir}/member", host.read(paths.config)
    host.replace(paths.config, "SNAPSHOT_COUNT=100000", "SNAPSHOT_COUNT=3")
    host.replace(paths.config, "MAX_WALS=5", "MAX_WALS=1")
    cluster.restart_etcd(host)
    wait_serving(cluster, host)
    write_megabytes(cluster, host, 75)
    cluster.restart_etcd(host)
    wait_until(lambda: not host.exists(f"{member}/wal/{0:016x}-{0:016x}.wal"), "the first WAL file to be purged")
    cluster.stop_etcd(host)
    host.write(paths.config, stock)
    host.run(f"truncate --no-create --size=0 {member}/snap/*.snap")
    cluster.start_etcd(host)


def tear_first_write(cluster):
    """bbolt begins a database with one write of four pages, before there is a WAL. Only the first two are kept."""
    host, data = cluster["node1"], cluster.paths("node1").data_dir
    cluster.stop_etcd(host)
    host.run(f"rm -r {data}/member/wal && truncate --size=8192 {data}/member/snap/db")
    cluster.start_etcd(host)


def begin_anew(cluster, finding):
    follow(cluster, finding)
    cluster.start_etcd("node1")


def put_back_old_copy(cluster):
    host, data = cluster["node2"], cluster.paths("node2").data_dir
    # Only a leader that stays in office remembers how much this member had.
    cluster.stop_etcd(host)
    wait_serving(cluster, "node1")
    host.run(["cp", "--archive", data, "/var/backups/etcd"])
    cluster.start_etcd(host)
    wait_serving(cluster, host)
    for number in range(5):
        cluster.etcdctl(host, "put", f"later/{number}", "value")
    cluster.stop_etcd(host)
    host.run(f"rm -r {data} && mv /var/backups/etcd {data}")
    cluster.start_etcd(host)


def restore_one_member(cluster):
    host, data = cluster["node2"], cluster.paths("node2").data_dir
    cluster.etcdctl(host, "snapshot", "save", "/var/backups/etcd.db")
    cluster.stop_etcd(host)
    host.run(f"rm -r {data} && etcdutl snapshot restore /var/backups/etcd.db --data-dir {data}")
    host.run(["chown", "-R", "etcd:", data])
    cluster.start_etcd(host)


def serves_apart(cluster):
    cluster.etcdctl("node1", "put", "apart", "yes")
    return cluster.etcdctl("node2", "get", "apart").stdout == "" and "cluster ID mismatch" in cluster.etcd_log("node1")


def restore_by_hand(cluster, host):
    data, layout = cluster.paths(host).data_dir, cluster.layout
    host.run(
        f"rm -r {data} && ETCDCTL_API=3 etcdctl snapshot restore /root/backup.db --data-dir {data} --name {host.name}"
        f" --initial-advertise-peer-urls {layout.peer_url(host)} --initial-cluster-token etcd-cluster"
        f" --initial-cluster {layout.initial_cluster(cluster.members)} && chown -R etcd: {data}"
    )


def restore_without_the_wal_dir(cluster):
    """The restore writes its WAL where etcd does not look. node3 is replaced afterwards."""
    data, wal, layout = cluster.paths("node1").data_dir, "/var/lib/etcd/journal", cluster.layout
    for number in range(60):
        cluster.etcdctl("node1", "put", f"kept/{number}", "value")
    cluster.etcdctl("node1", "snapshot", "save", "/root/backup.db")
    backup = cluster["node1"].read_bytes("/root/backup.db")
    for host in cluster.members:
        cluster.stop_etcd(host)
    for host in cluster.members:
        host.write("/root/backup.db", backup)
        host.run(f"echo ETCD_WAL_DIR={wal} >>{cluster.paths(host).config}")
        restore_by_hand(cluster, host)
        cluster.start_etcd(host)
    cluster.wait_healthy()
    last = cluster["node3"]
    change_members(cluster, "remove", f"{member_list(cluster)['node3']['ID']:x}")
    cluster.stop_etcd(last)
    last.run(f"rm -r {data} {wal} && sed -i /CLUSTER_STATE/s/new/existing/ {cluster.paths(last).config}")
    change_members(cluster, "add", "node3", f"--peer-urls={layout.peer_url(last)}")
    cluster.start_etcd(last)


def lacks_the_keys(cluster):
    return cluster.etcdctl("node1", "get", "kept/0").stdout and not cluster.etcdctl("node3", "get", "kept/0").stdout


def restore_on_all(cluster, finding):
    follow(cluster, finding)
    assert all("value" in cluster.etcdctl(host, "get", "kept/59").stdout for host in cluster.members)


def move_data_under_root(cluster):
    host, paths = cluster["node2"], cluster.paths("node2")
    cluster.stop_etcd(host)
    host.run(f"install -d -m 700 /srv/store && cp -r {paths.data_dir} /srv/store/etcd && rm -r {paths.data_dir}")
    host.replace(paths.config, paths.data_dir, "/srv/store/etcd")
    cluster.start_etcd(host)


def restore_beside_the_old_wal(cluster):
    host, paths, wal = cluster["node1"], cluster.paths("node1"), "/var/lib/etcd/journal"
    cluster.stop_etcd(host)
    host.run(f"mv {paths.data_dir}/member/wal {wal} && echo ETCD_WAL_DIR={wal} >>{paths.config}")
    cluster.start_etcd(host)
    wait_serving(cluster, host)
    cluster.etcdctl(host, "snapshot", "save", "/root/backup.db")
    cluster.etcdctl(host, "put", "later", "unwanted")
    cluster.stop_etcd(host)
    restore_by_hand(cluster, host)
    cluster.start_etcd(host)


def restore_the_backup(cluster, _finding):
    succeeds(cluster, "restore", raftmend_restore_from="node1:/root/backup.db", **CONSENT)
    assert not cluster.etcdctl("node1", "get", "later").stdout


CASES = [
    Case(
        "snap_files_empty",
        "https://github.com/etcd-io/etcd/issues/4220",
        KUBESPRAY,
        "A disk that was once full left every .snap file empty, and the WAL no longer reaches back to the start.",
        ["node2"],
        empty_snapshots,
        fails_with("node2", "wal: file not found"),
        "member.data_damaged",
        ".snap is broken",
        mode="on_request",
    ),
    Case(
        "first_write_torn",
        "https://github.com/etcd-io/etcd/issues/16596",
        DEBIAN_ALONE,
        "The power failed during the first start, and left a db file that ends before the pages that it refers to.",
        ["node1"],
        tear_first_write,
        fails_with("node1", "SIGBUS"),
        "member.data_damaged",
        "first start that was cut off",
        mend=begin_anew,
    ),
    Case(
        "data_from_old_copy",
        "https://github.com/etcd-io/etcd/issues/13509",
        KUBESPRAY,
        "The data directory was replaced by an older copy of itself, which lacks entries that the member acknowledged.",
        ["node2"],
        put_back_old_copy,
        fails_with("node2", "is out of range [lastIndex"),
        "member.data_lost",
        "like an older copy",
        mode="on_request",
    ),
    Case(
        "one_member_restored",
        "https://github.com/etcd-io/etcd/issues/9096",
        DEBIAN,
        "A snapshot was restored on one member only, which made it a new cluster of its own.",
        ["node2"],
        restore_one_member,
        serves_apart,
        "member.cluster_id_mismatch",
        "restored on this host and not on theirs",
        mode="on_request",
    ),
    *(
        Case(
            f"restored_without_wal_dir_{etcd}",
            "https://github.com/etcd-io/etcd/issues/9109",
            Spec("debian-env", etcd=etcd, apiservers=0),
            "The members began on restored databases with empty WALs, so a later member never gets the keys.",
            ["node3"],
            restore_without_the_wal_dir,
            lacks_the_keys,
            "storage.corrupt",
            "began on a database without its WAL",
            mend=restore_on_all,
        )
        for etcd in ("3.3", "3.5")
    ),
    Case(
        "data_copied_under_root",
        "https://github.com/etcd-io/etcd/issues/7370",
        DEBIAN,
        "The data and the directory above it belong to root, and the unit runs as etcd.",
        ["node2"],
        move_data_under_root,
        fails_with("node2", "permission denied"),
        "member.data_denied",
        "may not pass through /srv/store",
    ),
    Case(
        "restored_beside_the_old_wal",
        "https://github.com/etcd-io/etcd/issues/9109",
        DEBIAN_ALONE,
        "A restore left the separate WAL directory, so etcd replays the writes that it was to undo.",
        ["node1"],
        restore_beside_the_old_wal,
        lambda cluster: "unwanted" in cluster.etcdctl("node1", "get", "later").stdout,
        "member.restore_without_wal",
        "without --wal-dir",
        severity="warning",
        mend=restore_the_backup,
    ),
]
