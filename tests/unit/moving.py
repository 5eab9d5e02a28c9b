"""Give the hosts of a Scene other addresses."""

from tests.unit.scene_answers import CLUSTER_ID

OLD = {f"node{number}": f"203.0.113.{10 + number}" for number in (1, 2, 3)}
NEW = {f"node{number}": f"203.0.113.{50 + number}" for number in (1, 2, 3)}
ROTATED = {"node1": OLD["node2"], "node2": OLD["node3"], "node3": OLD["node1"]}


def move(scene, addresses, crash=True):
    """The inventory follows."""
    for node in scene.members:
        node.storage.update(member_id=f"{node.member_id:x}", cluster_id=f"{CLUSTER_ID:x}")
    for name, new in addresses.items():
        node = scene[name]
        node.address, node.addresses[1] = new, f"{new}/24"
        node.client_url, node.peer_url = (f"https://{new}:{port}" for port in (2379, 2380))
        node.variables.update(ip=new, ansible_host=new)
        node.etcd_pid += 1
        if crash:
            node.crash()
