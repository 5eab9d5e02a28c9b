"""What still has a host's old address when etcd and kube-apiserver have followed it, with the commands to mend that."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping

from ...common.steps import Step
from ...model.cluster import Model
from ...model.host import Host

Addresses = Mapping[str, str]
_KUBECTL = "kubectl --kubeconfig=/etc/kubernetes/admin.conf"
_CONFIG_MAPS = (("kube-system", "kubeadm-config"), ("kube-public", "cluster-info"), ("kube-system", "kube-proxy"))
# Where kubeadm, its packages and kubespray put --node-ip and the like.
_KUBELET_FILES = (
    *("/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"),
    *("/etc/kubernetes/kubelet.env", "/etc/kubernetes/kubelet-config.yaml"),
)
# kubelet's own server, and the proxies that kubespray puts before it.
_WORKER_FILES = ("/etc/kubernetes/kubelet.conf", "/etc/nginx/nginx.conf", "/etc/haproxy/haproxy.cfg")


def what_is_left(model: Model, moves: Mapping[Host, Addresses]) -> str:
    steps = (f"\n  On {step.host}, {step.what}:\n    {step.command}" for step in _steps(model, moves))
    return "Other places may still have the old address." + "".join(steps)


def _steps(model: Model, moves: Mapping[Host, Addresses]) -> Iterator[Step]:
    # An address that another of the hosts has taken still leads to the cluster, and a second run must not move it on.
    taken = {new for addresses in moves.values() for new in addresses.values()}
    dead = {old: new for addresses in moves.values() for old, new in addresses.items() if old not in taken}
    nodes = [each.host for each in model.apiservers if each.host.found.get("kubeadm")]
    for host in nodes:
        if host in moves or {*dead, *dead.values()} & set(host.found["kubeadm"].get("servers", {}).values()):
            yield from _on_node(host, moves.get(host, {}))
    if nodes and dead:
        for namespace, name in _CONFIG_MAPS:
            read = f"{_KUBECTL} -n {namespace} get configmap {name} -o yaml"
            yield Step(
                nodes[0].name, f"change the ConfigMap {name}", f"{read} | {_sed(dead)} | {_KUBECTL} replace -f -"
            )
        yield Step(
            nodes[0].name, "restart kube-proxy", f"{_KUBECTL} -n kube-system rollout restart daemonset kube-proxy"
        )
    served = {old: new for each in model.apiservers for old, new in moves.get(each.host, {}).items() if old in dead}
    if served:
        command = f"{_in_files(served, _WORKER_FILES)}; systemctl restart kubelet"
        yield Step("each worker", "point kubelet to the new address", command)
    old = " ".join(f"-e {address}" for addresses in moves.values() for address in addresses)
    yield Step("any host", "list the files that have it", f"grep -rsIlwF {old} /etc /root/.kube /home/*/.kube || true")


def _on_node(host: Host, own: Addresses) -> Iterator[Step]:
    edit = f"{_in_files(own, _KUBELET_FILES)}; " if own else ""
    yield Step(host.name, "restart kubelet with the new address", f"{edit}systemctl restart kubelet")
    for path in host.found["manifests"]:
        if (name := posixpath.basename(path)) in ("kube-scheduler.yaml", "kube-controller-manager.yaml"):
            aside = posixpath.join(posixpath.dirname(posixpath.dirname(path)), f"{name}.restarting")
            command = f"{shlex.join(['mv', path, aside])} && sleep 25 && {shlex.join(['mv', aside, path])}"
            yield Step(host.name, f"restart {name.removesuffix('.yaml')}, which has read the old kubeconfig", command)


def _sed(addresses: Addresses) -> str:
    """In an IPv6 address a colon goes on, while after an IPv4 address it begins the port."""
    scripts = (
        rf"s/\b{old}([^0-9a-f:]|$)/{new}\1/g" if ":" in old else rf"s/\b{re.escape(old)}\b/{new}/g"
        for old, new in addresses.items()
    )
    return shlex.join(["sed", "-E", *(word for script in scripts for word in ("-e", script))])


def _in_files(addresses: Addresses, paths: tuple[str, ...]) -> str:
    return f"for file in {' '.join(paths)}; do [ ! -f $file ] || {_sed(addresses)} -i --follow-symlinks $file; done"
