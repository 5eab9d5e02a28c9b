"""How the members of a Scene come and go: etcd's rules for its member list, and for a start."""

import re
from types import SimpleNamespace

from plugins.module_utils._host.apply import agreement, membership
from plugins.module_utils._host.etcd.client import RequestFailed
from plugins.module_utils._host.etcd.maintenance import Hash
from plugins.module_utils._host.etcd.storage import wal_identity
from tests.unit.apply.member import write_wal
from tests.unit.scene_answers import CLUSTER_ID


def stand_in(patch, maintenance):
    equal = SimpleNamespace(of=lambda entries, _own: {each["id"]: lambda *_: Hash(7, (0, 50)) for each in entries})
    patch(agreement, "Hashers", lambda *_: equal)
    for module in (agreement, membership):
        patch(module, "Maintenance", lambda access, *_: maintenance(access))


def change(scene, path, body):
    """Carry out a request of the gateway."""
    entry = next((entry for entry in scene.stored if entry["ID"] == body.get("ID")), None)
    if path.endswith("member/add"):
        if any(each.get("isLearner") for each in scene.stored):
            raise RequestFailed("too many learner members in cluster")
        highest = max(node.member_id for node in scene.nodes)
        scene.stored.append({"ID": str(highest + 0x10), **body})
    elif path.endswith("member/remove"):
        scene.stored.remove(entry)
    elif path.endswith("member/update"):
        if any(set(each["peerURLs"]) & set(body["peerURLs"]) for each in scene.stored if each is not entry):
            raise RequestFailed("Peer URLs already exists")
        entry["peerURLs"] = list(body["peerURLs"])
    elif path.endswith("member/promote"):
        del entry["isLearner"]


def admit(disk):
    """Whether the etcd that has just started on this disk stays up. Without a WAL, it joins if it was added."""
    node, wal = disk.node, disk.root / "var/lib/etcd/member/wal"
    stored, env = node.scene.stored, node.processes["etcd"]["env"]
    if wal.exists():
        _publish_client_urls(node)
        return any(f"{int(entry['ID']):x}" == wal_identity(str(wal))[0] for entry in stored)
    entry = next((entry for entry in stored if entry["peerURLs"] == [node.peer_url] and "name" not in entry), None)
    listed = sorted(pair.partition("=")[2] for pair in env["ETCD_INITIAL_CLUSTER"].split(","))
    is_told = listed == sorted(each["peerURLs"][0] for each in stored)
    if not entry or not is_told or env["ETCD_INITIAL_CLUSTER_STATE"] != "existing":
        return False
    entry.update(name=node.member_name, clientURLs=[node.client_url])
    node.member_id, ids = int(entry["ID"]), (f"{int(entry['ID']):x}", f"{CLUSTER_ID:x}")
    node.storage.update(has_wal=True, db_bytes=20 << 20, member_id=ids[0], cluster_id=ids[1])
    write_wal(wal, *ids)
    return True


def _publish_client_urls(node):
    """A member that starts tells the cluster its client URLs."""
    found = re.search(r"(?i)advertise.client.urls=(https?://[^,\s]+)", node.read(node.paths.config))
    for entry in (entry for entry in node.scene.stored if found and entry["ID"] == str(node.member_id)):
        scheme = found[1].partition(":")[0]
        has_moved = node.address in found[1] and "127.0.0.1" not in str(entry.get("clientURLs"))
        urls = [node.client_url] if has_moved and entry.get("clientURLs") else entry.get("clientURLs", ())
        entry["clientURLs"] = [re.sub("^https?", scheme, url) for url in urls]
