"""A Scene without TLS, and how to tell that it has moved."""

import re

from tests.unit.scene import Scene

_FILES = ("cert-file", "key-file", "trusted-ca-file", "client-cert-auth")
_URLS = {
    "client": ("listen-client-urls", "advertise-client-urls"),
    "peer": ("listen-peer-urls", "initial-advertise-peer-urls", "initial-cluster"),
}


def _plain(text):
    return text.replace("https://", "http://")


def make_plain(node, side, stored=True):
    """Edit one member's files, and by default its entry in the member list."""
    stock, prefix = node._etcd_settings(), "peer-" if side == "peer" else ""
    node.set({name: _plain(stock[name]) for name in _URLS[side]} | {prefix + name: None for name in _FILES})
    entry = node.scene.stored[node.number - 1]
    if stored:
        entry[f"{side}URLs"] = list(map(_plain, entry[f"{side}URLs"]))


def restart_all(scene):
    """As if they had run on these files for an hour."""
    for node in scene.nodes:
        node.loaded = {}
        for facts in node.files.values():
            facts["modified"] = 0
        for program in list(node.processes):
            node.start(program)


def plain_scene(layout="kubespray", sides=("client", "peer"), keep_files=False, **shape):
    scene = Scene(layout, **shape)
    for node in scene.members:
        for side in sides:
            make_plain(node, side)
        if "client" in sides and "kube-apiserver" in node.processes:
            flags = dict.fromkeys(node._apiserver_settings()) | {"secure-port": 6443}
            node.set(flags | {"etcd-servers": _plain(node._apiserver_settings()["etcd-servers"])}, "kube-apiserver")
        for path in [] if keep_files else list(node.files):
            if re.search(r"\.(pem|crt|key)$", path):
                node.remove(path)
    restart_all(scene)
    return scene


def running(node, program="etcd"):
    process = node.processes[program]
    flags = dict(word[2:].split("=", 1) for word in process["args"][1:] if "secure-port" not in word)
    return flags | {name[5:].lower().replace("_", "-"): value for name, value in process["env"].items()}


def is_mutual(cluster):
    """Every process runs with the settings of a stock cluster, which has TLS on the usual ports."""
    scene = cluster.scene
    wanted = [(running(node), node._etcd_settings()) for node in scene.members]
    apiservers = (node for node in scene.nodes if "kube-apiserver" in node.processes)
    wanted += [(running(node, "kube-apiserver"), node._apiserver_settings()) for node in apiservers]
    entries = [entry["peerURLs"] for entry in scene.stored]
    return all(now == stock for now, stock in wanted) and entries == [[node.peer_url] for node in scene.members]
