"""What a backup and a restore of a large database cost, beside the same job done with etcd's own tools over ssh."""

import base64
import itertools
import os
import random
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from tests.lab import Cluster, Host, Spec
from tests.lab.https import Connection, tls_context

from .measure import AS_SHIPPED, Row, floor_of

_MEBIBYTES = 1024
# That of a usual Kubernetes object.
_VALUE_BYTES = 3000
_DIRECTORY = "/var/lib/raftmend/backups"
_BY_HAND = "/var/lib/by-hand.db"
# Ansible's default. The lab's inventory pipes files through Ansible's own process instead.
_SFTP = {"ansible_ssh_transfer_method": "smart"}
_CONSENT = {"raftmend_allow_data_loss": True, "raftmend_allow_downtime": True}


def large_backup() -> Iterator[Row]:
    with Cluster.up(Spec("kubespray", apiservers=0)) as cluster:
        _fill(cluster)
        floor_of(cluster)
        by_hand = _save_by_hand(cluster)
        yield from _rows("`backup` of 1 GiB on two hosts", by_hand, *_watched(cluster, "backup"))
        # The hosts' disks are in memory.
        cluster["node2"].run(f"rm {_DIRECTORY}/*")
        ours = _watched(cluster, "restore", raftmend_restore_from="latest", **_CONSENT, **_SFTP)
        for host in cluster.members:
            host.run("rm -rf /var/lib/etcd.aside-* /var/lib/raftmend/snapshots")
        yield from _rows("`restore` of 1 GiB on three members", _restore_by_hand(cluster), *ours)


def _rows(work: str, by_hand: float, seconds: float, peak: float) -> Iterator[Row]:
    figure = f"{seconds:.1f} s, {seconds / by_hand:.1f} x the {by_hand:.1f} s of etcd's tools over ssh"
    yield Row(work, figure, "1.5 x", seconds <= 1.5 * by_hand)
    yield Row("its largest process, on a host or the controller", f"{peak:.0f} MiB", "150 MiB", peak < 150)


def _fill(cluster: Cluster) -> None:
    host, keys = cluster["node1"], itertools.count()
    for member in cluster.members:
        # The hosts' disks are in memory, and etcd drops its WAL only behind a raft snapshot.
        member.run("sed -i '/^ETCD_SNAPSHOT_COUNT=/d' /etc/etcd.env; echo ETCD_SNAPSHOT_COUNT=200 >>/etc/etcd.env")
    _restart(cluster)
    paths, value = cluster.paths(host), base64.b64encode(random.Random(1).randbytes(_VALUE_BYTES)).decode()
    context = tls_context(host.read(paths.ca), host.read(paths.client_cert) + host.read(paths.client_key))
    with closing(Connection(host.namespace, host.address, 2379, context, 120)) as connection:
        while int(connection.ask("/v3/maintenance/status", {})["dbSizeInUse"]) < _MEBIBYTES << 20:
            names = (base64.b64encode(f"/registry/pods/default/{next(keys)}".encode()).decode() for _ in range(128))
            connection.ask("/v3/kv/txn", {"success": [{"requestPut": {"key": key, "value": value}} for key in names]})
    # That frees the raft log, and lets every member apply all of it.
    _restart(cluster)


def _restart(cluster: Cluster) -> None:
    for member in cluster.members:
        cluster.restart_etcd(member)
    cluster.wait_healthy()


def _ssh(cluster: Cluster, host: Host, command: str) -> str:
    return shlex.join([str(cluster.controller.directory / "ssh"), host.address, command])


def _over_ssh(cluster: Cluster, host: Host, command: str) -> None:
    cluster.ctl("sh", "-c", _ssh(cluster, host, command))


def _etcdctl(cluster: Cluster, host: Host, *words: str) -> str:
    return shlex.join(cluster.layout.etcdctl_command(host, "--command-timeout=600s", *words))


def _save(cluster: Cluster, host: Host) -> None:
    """Save a snapshot, walk its pages and note its checksum."""
    save = _etcdctl(cluster, host, "snapshot", "save", _BY_HAND)
    _over_ssh(cluster, host, f"{save} && etcdutl snapshot status {_BY_HAND} && sha256sum {_BY_HAND}")


def _compare_hashes(cluster: Cluster) -> None:
    _over_ssh(cluster, cluster["node1"], _etcdctl(cluster, cluster["node1"], "endpoint", "hashkv", "--cluster"))


def _save_by_hand(cluster: Cluster) -> float:
    began = time.monotonic()
    _compare_hashes(cluster)
    for host in cluster.members[:2]:
        _save(cluster, host)
    seconds = time.monotonic() - began
    for host in cluster.members:
        host.run(f"rm -f {_BY_HAND}")
    return seconds


def _restore_by_hand(cluster: Cluster) -> float:
    first, *others = cluster.members
    (path,), layout, began = first.run(f"ls {_DIRECTORY}/*.db").stdout.split(), cluster.layout, time.monotonic()
    _over_ssh(cluster, first, f"etcdutl snapshot status {path} && sha256sum {path}")
    for host in others:
        receiving = _ssh(cluster, host, f"mkdir -p {_DIRECTORY} && cat >{path}")
        cluster.ctl("sh", "-c", f"{_ssh(cluster, first, f'cat {path}')} | {receiving}")
    for host in cluster.members:
        flags = f"--name={layout.member_name(host)} --initial-advertise-peer-urls={layout.peer_url(host)}"
        flags += f" --initial-cluster={layout.initial_cluster(cluster.members)} --initial-cluster-token=by-hand"
        flags += " --bump-revision=2000000000 --mark-compacted"
        _over_ssh(cluster, host, f"etcdutl snapshot restore {path} --data-dir=/var/lib/staged {flags} && rm {path}")
    _save(cluster, first)
    for command in (
        "systemctl stop etcd",
        "cd /var/lib && mv etcd old && mv staged etcd",
        "systemctl start --no-block etcd",
    ):
        for host in cluster.members:
            _over_ssh(cluster, host, command)
    cluster.wait_healthy()
    _compare_hashes(cluster)
    return time.monotonic() - began


def _watched(cluster: Cluster, playbook: str, **variables: object) -> tuple[float, float]:
    """Its seconds, and the MiB of its largest process.

    A step leaves the module that started it, so every Python in the lab's networks is watched from outside.
    """
    names = (cluster.lab.namespace, *(host.namespace for host in cluster.hosts))
    networks, peak, began = {os.stat(f"/run/netns/{name}").st_ino for name in names}, 0, time.monotonic()
    running = cluster.start_playbook(playbook, vars=variables, env=AS_SHIPPED)
    while running.poll() is None:
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns/net").stat().st_ino in networks and "python" in (process / "exe").resolve().name:
                    peak = max(peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())), 0)
        time.sleep(0.2)
    seconds = time.monotonic() - began
    if running.finish().rc:
        raise RuntimeError(f"{playbook} failed:\n{running.output}")
    return seconds, peak / 1024
