"""Why a kubelet and a runtime that both work cannot run one pod."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from shlex import quote

from ....common.finding_kinds import Kind
from ....common.steps import on_host
from ....common.wording import listed
from ....formats.etcd_config.catalog import UNREADABLE
from ....formats.launch.pod import Pod, Volume
from ....formats.logs.explain import Explanation
from ....model.node import Node, PathState
from ....model.services import Member, Service
from ...findings import advice
from .daemons import restart
from .kinds import CGROUP_DRIVER, IMAGE, NOT_CREATED, VOLUME, Fault
from .said import complaints, gist, quoted

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64le", "s390x": "s390x"}
_NOUNS = {"Directory": "a directory", "File": "a file", "Socket": "a socket"}
_BY_PATTERN = {
    "manifest-invalid": UNREADABLE,
    "cgroup-driver": CGROUP_DRIVER,
    "image-missing": IMAGE,
    "volume-missing": VOLUME,
    "container-not-created": NOT_CREATED,
    "pod-refused": NOT_CREATED,
}
# kubelet's word for the step that failed. The pattern of such a line may be that of the error which it quotes.
_BY_STEP = (
    (re.compile("ErrImage|ImagePull|sandbox image"), IMAGE),
    (re.compile("with (?:RunContainer|CreateContainer|CreatePodSandbox)"), NOT_CREATED),
)


def pod_fault(node: Node, service: Service, pod: Pod) -> Fault | None:
    """In the order in which kubelet goes about it. A pod that runs is asked only what its next start needs."""
    said = [each for each in complaints(service) if _kind_of(each)] if not service.process else []
    if said and _kind_of(said[0]) is UNREADABLE:
        cause = f"kubelet refuses {service.manifest}: {gist(said[0])}"
        return Fault(UNREADABLE, cause, advice(said[0].next_step), quoted(said[0]))
    for fault in (*_volumes(node, service, pod), *_resolver(node), *_images(node, service, pod, said)):
        return fault
    for fault in _data(node, service, pod):
        return fault
    if not pod.host_network and not service.process:
        fix = f"Set `hostNetwork: true` under `spec` in {service.manifest}."
        return Fault(NOT_CREATED, "its manifest does not give it the host's network", advice(fix))
    for each in said:
        return Fault(_kind_of(each) or NOT_CREATED, gist(each), advice(each.next_step), quoted(each))
    return None


def _kind_of(said: Explanation) -> Kind | None:
    by_step = (kind for words, kind in _BY_STEP if words.search(said.line.message))
    return _BY_PATTERN.get(said.pattern) or next(by_step, None)


def _volumes(node: Node, service: Service, pod: Pod) -> Iterator[Fault]:
    data = service.storage.path if isinstance(service, Member) else None
    for volume in pod.volumes:
        state = node.paths.get(volume.path)
        # A certificate or a key that is mounted by itself has its own finding, which may mend it.
        if volume.path in service.host.files or not state or not (why := _why_unmountable(volume, state)):
            continue
        fix = f"Correct the volume's path or type in {volume.place.path}, or put {volume.path} back."
        if data and _is_within(data, volume.path) and not state.kind:
            fix += " If the data lies on a disk of its own, mount that. Do not create the directory empty."
        evidence = (("volume", f"{volume.name}, type {volume.type or 'unset'}  ({volume.place})"),)
        yield Fault(VOLUME, f"its volume {volume.path} {why}", advice(fix), evidence)


def _resolver(node: Node) -> Iterator[Fault]:
    """kubelet reads this file for each container that it starts, also on the host's network."""
    if not (path := node.facts.get("missing_resolv_conf")):
        return
    if path.startswith("/run/systemd/resolve/"):
        fix = "That file is systemd-resolved's. "
        fix += on_host(node.host.name, ("start that", "systemctl enable --now systemd-resolved"))
    else:
        fix = "Put that file back. If it is a symlink, its target is gone."
    if path != "/etc/resolv.conf":
        fix += f" Or set `resolvConf: /etc/resolv.conf` in {node.config_file}. {restart(node, node.kubelet)}"
    yield Fault(NOT_CREATED, f"kubelet's resolvConf is {path}, which does not exist", advice(fix))


def _why_unmountable(volume: Volume, state: PathState) -> str | None:
    wanted = volume.type.removesuffix("OrCreate")
    if state.kind:
        differs = wanted in _NOUNS and state.kind != wanted
        return (
            f"is {_NOUNS.get(state.kind, 'a device')}, and the manifest demands {_NOUNS[wanted]}" if differs else None
        )
    if state.is_link:
        return "is a broken symlink"
    if volume.type in _NOUNS or (volume.type == "FileOrCreate" and not state.has_parent):
        return "does not exist"
    return "does not exist, and its file system is read-only" if state.read_only else None


def _data(node: Node, service: Service, pod: Pod) -> Iterator[Fault]:
    if not isinstance(service, Member) or not (path := service.storage.path):
        return
    volume = max(
        (each for each in pod.volumes if _is_within(path, each.path)), key=lambda each: len(each.path), default=None
    )
    state = node.paths.get(volume.path) if volume else None
    if not volume or not state:
        return
    inside = posixpath.normpath(service.config.text("data-dir"))
    if any(_is_within(inside, target) for target in volume.read_only_at):
        fix = f"Remove `readOnly: true` from the mount of {volume.name} in {service.manifest}."
        yield Fault(VOLUME, f"the manifest mounts its data directory {path} read-only", advice(fix))
    elif state.read_only:
        remount = f'mount -o remount,rw "$(findmnt -no TARGET -T {quote(volume.path)})"'
        steps = on_host(
            node.host.name, ("look for disk errors", "dmesg -T"), ("remount it, if there are none", remount)
        )
        fix = f"The kernel makes a file system read-only when its disk fails. {steps}"
        yield Fault(VOLUME, f"its data directory {path} lies on a read-only file system", advice(fix))
    elif state.free_inodes == 0:
        count = on_host(node.host.name, ("see how many inodes are free", f"df -i {quote(volume.path)}"))
        fix = f"Delete files that are not needed there. {count}"
        yield Fault(VOLUME, f"the file system of its data directory {path} has no free inodes", advice(fix))


def _is_within(path: str, directory: str) -> bool:
    return f"{path}/".startswith(f"{directory.rstrip('/')}/")


def _images(node: Node, service: Service, pod: Pod, said: list[Explanation]) -> Iterator[Fault]:
    if service.process:
        return
    pulls = [each for each in said if _kind_of(each) is IMAGE]
    # A line about backing off may lack the registry's answer.
    pull = next((each for each in pulls if "BackOff" not in each.line.message), next(iter(pulls), None))
    states, own = node.runtime.get("images", {}), service.launch.image or ""
    logged = (found[1] for each in pulls if (found := re.search(r"sandbox image \W*([\w.:/@-]+)", each.line.message)))
    sandbox = next(logged, None)
    if sandbox or (pull and states.get(sandbox := node.runtime.get("sandbox_image"), {}).get("present") is False):
        where = f"the sandbox image in {node.runtime_name}'s configuration, and restart it"
        yield _absent(node, "the sandbox image", str(sandbox), where, pull)
    state = states.get(own, {})
    if state.get("present") is False:
        yield _absent(node, "its image", own, f"`image` in {service.manifest}", pull, pod.pull_policy == "Never")
    ours, built_for = _ARCHITECTURES.get(node.facts["machine"]), state.get("architecture")
    fails = any("exec format error" in line for line in service.log[-1:])
    if fails or (ours and built_for and built_for != ours and not service.log):
        why = f"was built for {built_for}, and the host is {ours}" if ours and built_for not in (ours, None) else None
        removal = on_host(node.host.name, ("remove the image", f"crictl rmi {quote(own)}"))
        fix = f"{removal} Then pull or import the one for this host's processor."
        yield Fault(IMAGE, f"its image {own} {why or 'is damaged, or was built for another processor'}", advice(fix))


def _absent(node: Node, what: str, image: str, where: str, pull: Explanation | None, never: bool = False) -> Fault:
    others = node.runtime.get("images", {}).get(image, {}).get("others")
    reason = ", and the manifest says never to pull it" if never else ""
    answer = f", and cannot be pulled: {gist(pull).rpartition(image)[2].lstrip(':, ')}" if pull and not never else ""
    archive = ", or import an archive of it into containerd's namespace k8s.io" * (node.runtime_name == "containerd")
    bring = on_host(node.host.name, ("pull it", f"crictl pull {quote(image)}"))
    fix = advice(f"If the name is wrong, correct {where}. Otherwise pull the image{archive}. {bring}")
    evidence = (*((("on the host", listed(others)),) if others else ()), *quoted(pull))
    return Fault(IMAGE, f"{what} {image} is not on the host{reason}", fix, evidence, answer)
