"""Follow what has to hold for a static pod to run, and report the first link that does not."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from shlex import quote

from ....common.finding_kinds import FixMode, Severity
from ....common.steps import on_host
from ....common.wording import listed
from ....formats.logs.explain import Explanation
from ....inventory.options import Options
from ....model.cluster import Gap, Model
from ....model.node import Node, read_node
from ....model.services import Member, Service
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from .daemons import frozen, idle, not_enabled, reload_and_restart, restart
from .kinds import CGROUP_DRIVER, DISK, KUBELET_DOWN, KUBELET_FAILS, POD_PATH, RUNTIME_DOWN, SWAP, Fault
from .kubelet import obstacle, swap_at_boot
from .pod import pod_fault
from .runtime import driver_mismatch, runtime_fault
from .said import gist, is_one_more_turn, last_words, quoted

# With less than this, not even a pod's few directories and files can be made.
_NO_ROOM = 64 << 10


@check
def static_pods(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for host in model.hosts.values():
        node = read_node(host, model.services)
        if node and node.pods:
            yield from _follow(node)
        elif not node and "node" in host.inspected.get("node", {}):
            yield Gap("kubelet and the container runtime", (host.name,), "they were not read in time")


def _follow(node: Node) -> Iterator[Finding | Gap]:
    runtime = runtime_fault(node)
    kubelet = _kubelet(node, runtime)
    if disk := _disk(node):
        # Where etcd's data is on the same full disk, that has a finding already.
        members = (each for each in node.pods if isinstance(each, Member) and each.storage.free_bytes == 0)
        yield replace(_blocking(node, disk, node.pods), needs=capabilities.all_of(*map(capabilities.starts, members)))
    elif runtime and kubelet and _waits_for(node, kubelet, runtime):
        fix = replace(runtime.fix, remedies=runtime.fix.remedies and runtime.fix.remedies + kubelet.fix.remedies)
        if fix.remedies and kubelet.fix.remedies:
            fix = replace(fix, text=f"{fix.text} {kubelet.fix.text}")
        yield replace(_blocking(node, runtime._replace(fix=fix), node.pods), symptoms=(kubelet.cause,))
    elif runtime or kubelet:
        yield from (_blocking(node, fault, node.pods) for fault in (runtime, kubelet) if fault)
    else:
        if node.runtime.get("error") == "silent":
            yield _silent(node)
        yield from _pods(node)
        yield from _next_start(node)


def _waits_for(node: Node, kubelet: Fault, runtime: Fault) -> bool:
    """kubelet has no fault of its own, and is started with the runtime. One that was stopped needs consent."""
    needs_consent = kubelet.fix.mode is FixMode.ON_REQUEST and runtime.fix.mode is FixMode.AUTOMATIC
    return kubelet.kind is KUBELET_DOWN and not node.kubelet.frozen and not needs_consent


def _kubelet(node: Node, runtime: Fault | None) -> Fault | None:
    daemon, subject = node.kubelet, f"kubelet on {node.host.name}"
    said = _kubelet_said(node, runtime)
    if daemon.frozen:
        fault = frozen(node, daemon, KUBELET_DOWN)
    elif daemon.pid and not (said and is_one_more_turn(daemon, node.host)):
        return None
    elif cause := obstacle(node) or (said and _from_log(node, said)):
        return cause._replace(cause=f"{subject} cannot start: {cause.cause}", evidence=quoted(said))
    else:
        fault = idle(node, daemon, KUBELET_DOWN)
    return fault._replace(cause=f"{subject} {fault.cause}")


def _kubelet_said(node: Node, runtime: Fault | None) -> Explanation | None:
    """The host's state has the last word on swap, and on a runtime that was asked."""
    said = last_words(node.kubelet, node.host)
    if said and said.pattern == "swap-on" and not node.kubelet.facts["swap"]:
        return None
    if said and said.pattern in ("runtime-down", "cri-missing") and (runtime or "api" in node.runtime):
        return None
    return said


def _from_log(node: Node, said: Explanation) -> Fault:
    kind = {"cgroup-driver": CGROUP_DRIVER, "swap-on": SWAP}.get(said.pattern, KUBELET_FAILS)
    step = said.next_step if said.known.blocks_start else f"Correct that in {node.config_file} or on the host."
    return Fault(kind, gist(said), advice(f"{step} {restart(node, node.kubelet)}"))


def _disk(node: Node) -> Fault | None:
    for path in node.facts["stores"]:
        state = node.paths[path]
        if state.kind and state.read_only:
            look = on_host(node.host.name, ("look for disk errors", "dmesg -T"))
            fix = f"The kernel makes a file system read-only when its disk fails. {look} Then mend it, or remount it."
            why = "is read-only"
        elif state.free_inodes == 0 or (state.free_bytes is not None and state.free_bytes < _NO_ROOM):
            example = on_host(
                node.host.name, ("you can shorten the journal, for example", "journalctl --vacuum-size=100M")
            )
            fix = f"Free some space there. Delete nothing of etcd's. {example}"
            why = "has no free inodes" if state.free_inodes == 0 else "is full"
        else:
            continue
        return Fault(DISK, f"No pod can start on {node.host.name}: the file system of {path} {why}", advice(fix))
    return None


def _silent(node: Node) -> Finding | Gap:
    """On a busy host a slow answer proves nothing, unless a pod is down too."""
    down = [service for service in node.pods if not service.process and not service.log]
    if not down or not node.daemons:
        return Gap(node.runtime_name, (node.host.name,), f"it did not answer: {node.runtime['detail']}")
    look = on_host(
        node.host.name, ("read its log, and look at the disk", f"journalctl -n 50 -u {quote(node.daemons[-1].unit)}")
    )
    fix = advice(f"{look} {restart(node, node.daemons[-1])}")
    return _blocking(node, Fault(RUNTIME_DOWN, f"{node.runtime_name} on {node.host.name} does not answer", fix), down)


def _pods(node: Node) -> Iterator[Finding]:
    if unread := [service for service in node.pods if not service.process and not _is_read(node, service)]:
        yield _blocking(node, _pod_path(node, unread[0]), unread)
        return
    if mismatch := driver_mismatch(node):
        # Under cgroup v1 many clusters live with it, if it is kubelet that uses systemd.
        if node.facts["cgroup_version"] == 2 or node.setting("cgroupDriver") != "systemd":
            finding = _blocking(node, mismatch, node.pods)
            yield replace(finding, risk="its pods are killed again and again, or cannot be made anew")
            return
        yield Finding(mismatch.kind, Severity.INFO, (node.host.name,), f"{mismatch.cause}.", mismatch.fix)
    faults: dict[Fault, list[Service]] = {}
    for service in node.pods:
        # A manifest that is known to be refused has its finding.
        if service.pod and not service.launch.errors and (fault := pod_fault(node, service, service.pod)):
            same = next((each for each in faults if each.cause == fault.cause), fault)
            faults.setdefault(same, []).append(service)
    for fault, services in faults.items():
        verb = "could not start again" if all(service.process for service in services) else "cannot start"
        subject = f"{listed(service.program for service in services)} on {node.host.name} {verb}"
        yield _blocking(node, fault._replace(cause=f"{subject}: {fault.cause}{fault.answer}"), services)


def _is_read(node: Node, service: Service) -> bool:
    named, manifest = node.setting("staticPodPath"), service.manifest or ""
    places = {posixpath.normpath(named), node.paths[named].real_path} if named else set()
    holders = {manifest, posixpath.dirname(manifest), posixpath.dirname(node.host.file(manifest).real_path or "")}
    return not node.kubelet.facts["has_command"] or bool(places & holders)


def _pod_path(node: Node, service: Service) -> Fault:
    named, directory = node.setting("staticPodPath"), posixpath.dirname(service.manifest or "")
    why = f"its staticPodPath is {named}" if named else "it has no staticPodPath"
    fix = f"Set `staticPodPath: {directory}` in {node.config_file}. {restart(node, node.kubelet)}"
    if not node.setting("config"):
        why = f"its --pod-manifest-path is {named}" if named else "it was started with no config file"
        look = on_host(node.host.name, ("see the files of its unit", "systemctl cat kubelet"))
        fix = f"Put back its --config flag, or the drop-in 10-kubeadm.conf that has it. {look} "
        fix += reload_and_restart(node, node.kubelet)
    cause = f"kubelet on {node.host.name} does not read the manifests in {directory}: {why}"
    return Fault(POD_PATH, cause, advice(fix))


def _next_start(node: Node) -> Iterator[Finding]:
    """kubelet and the runtime work now, and would not after their next start or a reboot."""
    name = node.host.name
    if (fault := obstacle(node)) and node.kubelet.state:
        yield _warning(node, fault, f"kubelet on {name} runs, but could not start again: {fault.cause}")
    elif (
        unread := [each for each in node.pods if not _is_read(node, each)]
    ) and node.kubelet.changed > node.kubelet.started:
        fault = _pod_path(node, unread[0])
        yield _warning(node, fault, f"After its next start, {fault.cause}")
    at_boot = [
        None if fault else swap_at_boot(node),
        *(not_enabled(node, each) for each in (*node.daemons, node.kubelet)),
    ]
    for each in filter(None, at_boot):
        programs = listed(service.program for service in node.pods)
        yield _warning(node, each, f"{programs} on {name} will not start after a reboot: {each.cause}")


def _warning(node: Node, fault: Fault, summary: str) -> Finding:
    return Finding(fault.kind, Severity.WARNING, (node.host.name,), f"{summary}.", fault.fix, fault.evidence)


def _blocking(node: Node, fault: Fault, services: Sequence[Service]) -> Finding:
    running = [service.program for service in services if service.process]
    runs, them = ("runs", "it") if len(running) == 1 else ("run", "them")
    return Finding(
        fault.kind,
        Severity.CRITICAL,
        (node.host.name,),
        f"{fault.cause}.",
        fault.fix,
        fault.evidence,
        risk=f"{listed(running)} still {runs}, but nothing would restart {them}"
        if len(running) == len(services)
        else None,
        breaks=capabilities.all_of(*map(capabilities.can_run, services)),
    )
