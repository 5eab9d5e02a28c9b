"""Why kubelet cannot start, in the order in which it would find out."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from shlex import quote

from ....common.steps import Step, numbered
from ....common.wording import listed
from ....formats.x509.pem import read_chain
from ....formats.yaml.nodes import YamlError, compose, entries, text_at
from ....model.node import Node
from ...findings import advice
from .daemons import cannot_be_executed, reload_and_restart, restart, restart_command
from .kinds import KUBELET_FAILS, SWAP, Fault

_OUT_OF_FSTAB = r"sed -i.bak -E '/^[^#]*\sswap\s/s/^/#/' /etc/fstab"


def obstacle(node: Node) -> Fault | None:
    return cannot_be_executed(node, node.kubelet, KUBELET_FAILS) or next(_obstacles(node), None)


def swap_at_boot(node: Node) -> Fault | None:
    devices = node.kubelet.facts["swap_at_boot"]
    if not devices or not _minds_swap(node):
        return None
    fix = advice(numbered([Step(node.host.name, "take swap out of /etc/fstab", _OUT_OF_FSTAB)]))
    return Fault(SWAP, f"/etc/fstab turns swap on again ({listed(devices)}), and kubelet refuses to run with it", fix)


def _obstacles(node: Node) -> Iterator[Fault]:
    facts, again = node.kubelet.facts, restart(node, node.kubelet)
    if flag := facts.get("refused_flag"):
        name, where = flag["name"], listed(flag["files"]) or "its unit"
        cause, step = (
            ("does not know", "Remove it from") if flag["unknown"] else ("refuses the value of", "Correct it in")
        )
        fix = f"{step} {where}. {reload_and_restart(node, node.kubelet)}"
        yield Fault(KUBELET_FAILS, f"this release {cause} the flag {name}", advice(fix))
    for path, file in facts["configs"].items():
        # kubelet has taken a file that is older than its process, whatever we make of it.
        is_taken = file.get("modified", node.kubelet.started) < node.kubelet.started
        if not is_taken and (why := _why_unusable(path, file)):
            yield Fault(KUBELET_FAILS, f"its config file {why}", advice(f"{_restoring(path, file)} {again}"))
    if (path := node.setting("clientCAFile")) in facts["absent"]:
        fix = f"Copy it from another control-plane node, or from a backup. {again}"
        yield Fault(KUBELET_FAILS, f"its client CA file {path} does not exist", advice(fix))
    if why := _why_no_credentials(node):
        yield Fault(KUBELET_FAILS, why, advice(_new_kubeconfig(node)))
    if node.facts["cgroup_version"] == 1 and _minds_cgroup_v1(node):
        fix = (
            "Boot the host with systemd.unified_cgroup_hierarchy=1 on the kernel's command line, or set "
            f"`failCgroupV1: false` in {node.config_file}. {again}"
        )
        yield Fault(KUBELET_FAILS, "the host uses cgroup v1, which this kubelet refuses", advice(fix))
    if facts["swap"] and _minds_swap(node):
        steps = [("turn swap off", "swapoff -a"), ("keep it off after a reboot", _OUT_OF_FSTAB)]
        fix = f"To keep swap, set `failSwapOn: false` in {node.config_file}. Otherwise do this. {_steps(node, steps)}"
        yield Fault(SWAP, f"swap is on ({listed(facts['swap'])})", advice(fix))


def _steps(node: Node, steps: list[tuple[str, str]]) -> str:
    steps = [*steps, ("restart kubelet", restart_command(node.kubelet))]
    return numbered(Step(node.host.name, *step) for step in steps)


def _why_unusable(path: str, file: dict[str, str]) -> str | None:
    if file.get("unchecked"):
        return None
    if file.get("error"):
        return f"{path} {file['error']}"
    try:
        root = compose(file["text"], path)
    except YamlError as error:
        return f"{path} is {error.problem}, at line {error.line}" if error.line else f"{path}: {error.problem}"
    if not entries(root):
        return f"{path} holds no settings"
    if text_at(root, "kind") != "KubeletConfiguration" or not text_at(root, "apiVersion").startswith("kubelet.config."):
        return f"{path} lacks `kind: KubeletConfiguration` or its apiVersion"
    return None


def _restoring(path: str, file: dict[str, str]) -> str:
    if file.get("text", "").strip():
        return f"Correct {path}."
    return f"Restore {path} from a backup, or copy it from another node of this cluster."


def _why_no_credentials(node: Node) -> str | None:
    facts = node.kubelet.facts
    kubeconfig, bootstrap, absent = node.setting("kubeconfig"), node.setting("bootstrap-kubeconfig"), facts["absent"]
    # With a bootstrap kubeconfig kubelet asks for new credentials, and runs static pods meanwhile.
    if not kubeconfig or (bootstrap and bootstrap not in absent):
        return None
    if kubeconfig in absent:
        return f"its kubeconfig {kubeconfig} does not exist"
    credentials = facts["credentials"]
    for path in (path for path in credentials.get("files", ()) if path in absent):
        return f"{path}, which its kubeconfig names, does not exist"
    chain = read_chain(credentials.get("pem", "")).certificates
    if bootstrap and chain and chain[0].not_after < node.host.now:
        return f"its own client certificate in {credentials['path']} expired on {chain[0].not_after:%Y-%m-%d}"
    return None


def _new_kubeconfig(node: Node) -> str:
    kubeconfig, kubeadm = node.setting("kubeconfig"), node.host.found.get("kubeadm", {})
    if not kubeadm.get("program") or not kubeadm["authorities"]["ca"]["has_key"]:
        fix = f"Write a new {kubeconfig} for this node on a host that has the Kubernetes CA's key, and copy it here."
        return f"{fix} {restart(node, node.kubelet)}"
    name = node.setting("hostname-override") or node.host.hostname
    # Older releases of kubeadm demand --config. Its first line names the version of the format.
    config = "kubeadm config print init-defaults | sed -n 1p; echo kind: ClusterConfiguration"
    make = f"kubeadm kubeconfig user --org system:nodes --client-name {quote(f'system:node:{name.lower()}')}"
    new = quote(f"{kubeconfig}.new")
    stale = quote(posixpath.join(node.setting("root-dir") or "/var/lib/kubelet", "pki/kubelet-client-current.pem"))
    return _steps(
        node,
        [
            ("make new credentials for kubelet", f"(umask 077; {make} --config <({config}) >{new})"),
            ("check the `server` in them, and put them in place", f"mv -b {new} {quote(kubeconfig)} && rm -f {stale}"),
        ],
    )


def _is_false(text: str) -> bool:
    return bool(re.fullmatch("false|f|0|no|off|n", text.lower()))


def _minds_swap(node: Node) -> bool:
    facts = node.kubelet.facts
    return facts["has_command"] and not _is_false(node.setting("failSwapOn")) and not facts["turns_swap_off"]


def _minds_cgroup_v1(node: Node) -> bool:
    stated, version = node.setting("failCgroupV1"), node.kubelet_version
    return not _is_false(stated) if stated else bool(version and version >= (1, 35))
