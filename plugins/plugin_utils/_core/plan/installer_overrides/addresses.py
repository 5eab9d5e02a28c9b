"""What still has a host's old address when etcd and kube-apiserver have followed it, with the commands to mend that."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from ...common.steps import Step
from ...model.cluster import Model
from ...model.host import Host

Addresses = Mapping[str, str]
_KUBECTL = "kubectl --kubeconfig=/etc/kubernetes/admin.conf"
# Where kubeadm, its packages and kubespray put --node-ip and the like.
_KUBELET_FILES = (
    *("/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"),
    *("/etc/kubernetes/kubelet.env", "/etc/kubernetes/kubelet-config.yaml"),
)
# kubelet's own server, and the proxies that kubespray puts before it.
_WORKER_FILES = ("/etc/kubernetes/kubelet.conf", "/etc/nginx/nginx.conf", "/etc/haproxy/haproxy.cfg")
_PROXY_MANIFESTS = ("/etc/kubernetes/manifests/nginx-proxy.yml", "/etc/kubernetes/manifests/haproxy.yml")


def what_is_left(model: Model, moves: Mapping[Host, Addresses]) -> str:
    steps = (f"\n  On {step.host}, {step.what}:\n    {step.command}" for step in _steps(model, moves))
    return "Other places may still have the old address." + "".join(steps)


def _steps(model: Model, moves: Mapping[Host, Addresses]) -> Iterator[Step]:
    # An address that another of the hosts has taken still leads to the cluster, and a second run must not move it on.
    taken = {new for addresses in moves.values() for new in addresses.values()}
    dead = {old: new for addresses in moves.values() for old, new in addresses.items() if old not in taken}
    # A client of kube-apiserver is served only where a host with one has taken the address.
    serving = [each.host for each in model.apiservers]
    held = {address for host in serving for address in host.addresses}
    served = {old: new for host in serving for old, new in moves.get(host, {}).items() if old not in held}
    nodes = [host for host in serving if host.found.get("kubeadm")]
    for host in nodes:
        if host in moves or {*served, *served.values()} & set(host.found["kubeadm"].get("servers", {}).values()):
            yield from _on_node(host, moves.get(host, {}))
    if nodes and (dead or served):
        # It also has the endpoints of an external etcd.
        scripts = [*_scripts(served, "/controlPlaneEndpoint/"), *_scripts(dead, "/controlPlaneEndpoint/!")]
        yield _in_config_map(nodes[0], "kube-system", "kubeadm-config", scripts)
    if nodes and served:
        yield _in_config_map(nodes[0], "kube-public", "cluster-info", _scripts(served))
        yield _in_config_map(nodes[0], "kube-system", "kube-proxy", _scripts(served))
        yield Step(
            nodes[0].name, "restart kube-proxy", f"{_KUBECTL} -n kube-system rollout restart daemonset kube-proxy"
        )
    if served:
        proxies = (f"[ ! -f {path} ] || {{ {_restart_pod(path)}; }}" for path in _PROXY_MANIFESTS)
        command = "; ".join([_in_files(served, _WORKER_FILES), *proxies, "systemctl restart kubelet"])
        yield Step("each worker", "point kubelet to the new address", command)
    old = " ".join(f"-e {address}" for addresses in moves.values() for address in addresses)
    yield Step("any host", "list the files that have it", f"grep -rsIlwF {old} /etc /root/.kube /home/*/.kube || true")


def _on_node(host: Host, own: Addresses) -> Iterator[Step]:
    edit = f"{_in_files(own, _KUBELET_FILES)}; " if own else ""
    yield Step(host.name, "restart kubelet with the new address", f"{edit}systemctl restart kubelet")
    for path in host.found["manifests"]:
        if (name := posixpath.basename(path)) in ("kube-scheduler.yaml", "kube-controller-manager.yaml"):
            what = f"restart {name.removesuffix('.yaml')}, which has read the old kubeconfig"
            yield Step(host.name, what, _restart_pod(path))


def _restart_pod(manifest: str) -> str:
    """A static pod outlives a restart of kubelet, which looks at the manifests every 20 s."""
    directory, name = posixpath.split(manifest)
    aside = posixpath.join(posixpath.dirname(directory), f"{name}.restarting")
    return f"{shlex.join(['mv', manifest, aside])} && sleep 25 && {shlex.join(['mv', aside, manifest])}"


def _in_config_map(host: Host, namespace: str, name: str, scripts: Sequence[str]) -> Step:
    read = f"{_KUBECTL} -n {namespace} get configmap {name} -o yaml"
    return Step(host.name, f"change the ConfigMap {name}", f"{read} | {_sed(scripts)} | {_KUBECTL} replace -f -")


def _scripts(addresses: Addresses, lines: str = "") -> list[str]:
    """In an IPv6 address a colon goes on, while after an IPv4 address it begins the port."""
    return [
        lines + (rf"s/\b{old}([^0-9a-f:]|$)/{new}\1/g" if ":" in old else rf"s/\b{re.escape(old)}\b/{new}/g")
        for old, new in addresses.items()
    ]


def _sed(scripts: Sequence[str]) -> str:
    return shlex.join(["sed", "-E", *(word for script in scripts for word in ("-e", script))])


def _in_files(addresses: Addresses, paths: tuple[str, ...]) -> str:
    edit = _sed(_scripts(addresses))
    return f"for file in {' '.join(paths)}; do [ ! -f $file ] || {edit} -i --follow-symlinks $file; done"
