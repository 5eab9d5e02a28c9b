"""How the database of a Scene's member shrinks."""

from types import SimpleNamespace

from plugins.module_utils._host.apply import defragment, probes, reclaim

IN_USE = "etcd_mvcc_db_total_size_in_use_in_bytes"


def stand_in(patch, hosts):
    def shrink(_seconds):
        node = hosts.disk.node
        node.storage["db_bytes"] = int(node.metrics.get(IN_USE, 1 << 20))

    patch(defragment, "Maintenance", lambda *_: SimpleNamespace(position=lambda: (50, 70, 70), defragment=shrink))
    patch(defragment, "_SHRINKING_SECONDS", 0)
    patch(reclaim, "_COMMIT_SECONDS", 0)
    patch(reclaim, "Maintenance", lambda *_: SimpleNamespace(bytes_in_use=lambda: 0))
    patch(probes, "kubelet_pids", list)
