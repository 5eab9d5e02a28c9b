"""Why the container runtime is of no use to kubelet."""

from __future__ import annotations

import posixpath
from shlex import quote

from ....common.steps import on_host
from ....common.versions import Version, find_version
from ....common.wording import listed
from ....model.node import Daemon, Node
from ...findings import advice
from .daemons import cannot_be_executed, frozen, idle, restart
from .kinds import CGROUP_DRIVER, RUNTIME_DOWN, RUNTIME_FAILS, Fault
from .said import gist, last_words, plugin_error, quoted


def runtime_fault(node: Node) -> Fault | None:
    """Its cause is a whole sentence."""
    if "api" in node.runtime:
        return _too_old(node) or _lacks_programs(node)
    if fault := _wrong_socket(node):
        return fault
    for daemon in node.daemons:
        # Something that has neither its name nor its unit may serve the socket.
        is_absent = not daemon.pid and bool(daemon.state or not node.runtime["listens"])
        if daemon.frozen or is_absent or _is_inactive(node, daemon):
            return _down(node, daemon)
    return _no_cri(node, node.daemons[-1]) if node.runtime.get("error") == "no_cri" else None


def _is_inactive(node: Node, daemon: Daemon) -> bool:
    """A process of that name may be another's, such as docker's own containerd, or one that is about to exit."""
    return node.runtime.get("error") == "closed" and daemon.state.get("ActiveState", "active") != "active"


def _down(node: Node, daemon: Daemon) -> Fault:
    subject = f"{daemon.name} on {node.host.name}"
    if fault := None if daemon.frozen else _obstacle(node, daemon):
        return fault._replace(cause=f"{subject} cannot start: {fault.cause}")
    fault = frozen(node, daemon, RUNTIME_DOWN) if daemon.frozen else idle(node, daemon, RUNTIME_DOWN)
    return fault._replace(cause=f"{subject} {fault.cause}")


def _obstacle(node: Node, daemon: Daemon) -> Fault | None:
    if fault := cannot_be_executed(node, daemon, RUNTIME_FAILS):
        return fault
    configs = listed(daemon.facts["configs"])
    if error := daemon.facts.get("config_error"):
        error = error.removeprefix("containerd: ").rstrip(".")
        check = on_host(node.host.name, ("check that containerd takes it", "containerd config dump >/dev/null"))
        fix = f"Correct {configs}. {check} {restart(node, daemon)}"
        return Fault(RUNTIME_FAILS, f"it refuses its configuration ({error})", advice(fix))
    if said := last_words(daemon, node.host):
        fix = f"Correct that{f'. Its configuration is in {configs}' if configs else ''}. {restart(node, daemon)}"
        return Fault(RUNTIME_FAILS, gist(said), advice(fix), quoted(said))
    return None


def _no_cri(node: Node, daemon: Daemon) -> Fault:
    subject, again = f"{daemon.name} on {node.host.name} does not serve kubelet", restart(node, daemon)
    if path := daemon.facts.get("cri_disabled_in"):
        fix = f"Take cri out of `disabled_plugins` in {path}. {again}"
        return Fault(RUNTIME_FAILS, f"{subject}: {path} disables its CRI plugin", advice(fix))
    if said := plugin_error(daemon, node.host):
        fix = f"Correct that in {listed(daemon.facts['configs']) or 'its configuration'}. {again}"
        return Fault(RUNTIME_FAILS, f"{subject}, since its CRI plugin failed: {gist(said)}", advice(fix), quoted(said))
    fix = f"Correct its configuration, unless that has been done since. {again}"
    return Fault(RUNTIME_FAILS, f"{subject}: it was started without its CRI plugin", advice(fix))


def _wrong_socket(node: Node) -> Fault | None:
    """kubelet dials a socket that its runtime does not have, or a runtime that the host does not have."""
    runtime, last = node.runtime, node.daemons[-1] if node.daemons else None
    socket, listening = runtime["socket"], runtime["sockets"]
    if not socket or runtime["listens"] or (socket.endswith("dockershim.sock") and not _lacks_dockershim(node)):
        return None
    is_up = last and last.pid and last.state.get("ActiveState", "active") == "active"
    is_installed = last and last.state and not socket.endswith("dockershim.sock")
    if not listening or (is_installed and not is_up):
        return None
    best = min(listening, key=lambda path: (posixpath.basename(path) != posixpath.basename(socket), len(path)))
    if last and best.removeprefix("/var") == socket.removeprefix("/var"):
        cause = f"{last.name} on {node.host.name} runs, but the file of its socket {socket} was deleted"
        return Fault(
            RUNTIME_FAILS,
            cause,
            advice(on_host(node.host.name, ("restart it", f"systemctl restart {quote(last.unit)}"))),
        )
    fix = (
        f"Set `containerRuntimeEndpoint: unix://{best}` in {node.config_file}, and correct any "
        f"--container-runtime-endpoint in kubelet's unit or its files. {restart(node, node.kubelet)}"
    )
    cause = f"kubelet on {node.host.name} looks for the container runtime at {socket}, where nothing listens"
    return Fault(RUNTIME_FAILS, cause, advice(fix), (("listening", listed(listening)),))


def _lacks_dockershim(node: Node) -> bool:
    return bool(node.kubelet_version and node.kubelet_version >= (1, 24))


def _too_old(node: Node) -> Fault | None:
    version = node.kubelet_version
    if node.runtime["api"] == "runtime.v1" or not version or version < (1, 26):
        return None
    name = f"{node.runtime_name} {node.runtime['version']}"
    cause = f"{name} on {node.host.name} is too old for kubelet {version}, which needs version 1 of CRI"
    return Fault(RUNTIME_FAILS, cause, advice(f"Upgrade {node.runtime_name}. containerd has it from 1.6 on."))


def _lacks_programs(node: Node) -> Fault | None:
    if not (missing := node.runtime["missing_programs"]):
        return None
    cause = f"containerd on {node.host.name} can start no container: {listed(missing)} is missing or not executable"
    return Fault(RUNTIME_FAILS, cause, advice(f"Install {listed(missing)} again. containerd needs no restart."))


def driver_mismatch(node: Node) -> Fault | None:
    own, theirs = node.setting("cgroupDriver") or "cgroupfs", node.runtime.get("cgroup_driver")
    if not theirs or theirs == own or not node.kubelet.facts["has_command"] or _is_harmless(node, theirs):
        return None
    if own != "systemd":
        fix = f"Set `cgroupDriver: systemd` in {node.config_file}. {restart(node, node.kubelet)}"
    else:
        daemon = node.daemons[-1]
        setting = (
            '`cgroup_manager = "systemd"`' if daemon.name == "crio" else "`SystemdCgroup = true` in runc's options"
        )
        configs = listed(daemon.facts["configs"]) or "/etc/containerd/config.toml"
        fix = f"Set {setting} in {configs}. {restart(node, daemon)}"
    cause = f"kubelet on {node.host.name} uses the cgroup driver {own}, and {node.runtime_name} uses {theirs}"
    return Fault(CGROUP_DRIVER, cause, advice(fix))


def _is_harmless(node: Node, theirs: str) -> bool:
    version = node.kubelet_version
    if node.runtime["tells_driver"]:
        # Since 1.31 kubelet takes the runtime's word.
        return not version or version >= (1, 31)
    # containerd left runc's options out of its status until 1.5.
    is_unknown = (find_version(node.runtime["version"]) or Version(1, 0)) < (1, 5)
    # Without cgroups for each class of pod kubelet names no parent, which only the systemd driver needs.
    return is_unknown or (theirs == "cgroupfs" and node.setting("cgroupsPerQOS") == "false")
