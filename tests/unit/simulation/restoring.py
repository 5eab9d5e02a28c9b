"""What a restore needs of etcd's tools, and how a member of a Scene follows the data that it finds."""

import json
import os
import shutil
import zlib
from contextlib import nullcontext
from pathlib import Path

from plugins.module_utils._host.apply import etcd_programs, journal, scratch_etcd
from plugins.module_utils._host.apply.restore import rescue, serving, transfer
from plugins.module_utils._host.etcd.storage import wal_identity
from plugins.module_utils._host.system.commands import Result
from tests.unit.host.data_directory import WalWriter, write_data


class _Spool(os.PathLike):
    def __fspath__(self):
        spool = Path(journal.HOME).parents[1] / "tmp"
        spool.mkdir(parents=True, exist_ok=True)
        return str(spool)


def stand_in(patch, scene, maintenance):
    def restore(_tool, arguments, _seconds):
        """It cannot bump the revision, and keeps the members' IDs."""
        flags = dict(word[2:].split("=", 1) for word in arguments if "=" in word)
        if flags:
            node = next(node for node in scene.members if node.member_name == flags["name"])
            wal = WalWriter(node.member_id, zlib.crc32(flags["initial-cluster-token"].encode())).entries(3)
            data = write_data(Path(flags["data-dir"]), wal, (), Path(arguments[0]).read_bytes()[:-32])
            listed = [entry for entry in scene.stored if entry["peerURLs"][0] in flags["initial-cluster"]]
            (data / "member/list").write_text(json.dumps(listed))
        return Result(0, b"", "")

    patch(transfer, "SPOOL", _Spool())
    patch(etcd_programs, "found", lambda _programs: nullcontext(etcd_programs.Found("etcd", (3, 5), "etcdutl")))
    patch(etcd_programs, "restore", restore)
    patch(scratch_etcd, "ask", lambda *_: None)
    patch(serving, "run", lambda *_, **__: Result(1, b"", ""))
    patch(serving, "find_processes", lambda _names: [])
    for module in (rescue, serving):
        patch(module, "Maintenance", lambda access, *_: maintenance(access))


def give_history(cluster, **last_indexes):
    """Every member gets a database and a WAL, which ends at 154 unless its host is named."""
    for node in cluster.scene.members:
        data = cluster.hosts.disks[node.name].root / "var/lib/etcd"
        shutil.rmtree(data / "member")
        write_data(data, WalWriter(node.member_id).entries(last_indexes.get(node.name, 154)), ())
        (data / "member/list").write_text(json.dumps(cluster.scene.stored))


def follow_data(disk, starts=False):
    member = disk.root / "var/lib/etcd/member"
    if (member / "list").exists():
        member_id, cluster_id = wal_identity(str(member / "wal"))
        disk.node.cluster_id = int(cluster_id, 16)
        disk.node.storage.update(has_wal=True, db_bytes=20 << 20, member_id=member_id, cluster_id=cluster_id)
        if starts:
            disk.node.scene.stored[:] = json.loads((member / "list").read_text())


def carry(disks, relay):
    name = f"var/tmp/raftmend-pieces-{relay.name}"
    for host in relay.receivers:
        shutil.copytree(disks[relay.source].root / name, disks[host].root / name)
        yield 1
