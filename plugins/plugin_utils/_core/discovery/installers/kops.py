"""kops, whose etcd-manager pod starts etcd with settings that are written nowhere but in its environment."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch

from ...common.errors import RaftmendError
from ...common.steps import Step
from ...formats.launch.paths import container_path
from ...formats.launch.pod import Pod, read_pod
from ...formats.launch.process import from_process
from ...formats.launch.types import Launch, Place, Variable
from ...formats.x509.pem import read_chain
from ...model.host import Host, Process
from ...model.services import Member, Service
from ..definition import Definition, idle_pod_state
from .base import Installer
from .traces import KOPS_PEER_CERTIFICATES

_MANAGER = "etcd-manager"
_WITH_KOPS = "a host where kops works"
_ROLL = Step(_WITH_KOPS, "then apply the change", "kops update cluster --yes && kops rolling-update cluster --yes")
_MEMBERS = f"Change `spec.etcdClusters[].etcdMembers` and the control plane's instance groups with `kops edit`. {_ROLL}"


class Kops(Installer):
    name = "kops"
    repairs = False

    def installed(self, service: Service) -> bool:
        if isinstance(service, Member):
            return bool(service.pod and service.pod.name.startswith(_MANAGER))
        return service.manifest is not None and any(_managers(service.host))

    def advice(self, finding_id: str) -> str:
        if finding_id.startswith("cert.ca_"):
            return f"kops owns the CAs: rotate them with `kops create keypair` and `kops promote keypair`. {_ROLL}"
        if finding_id.startswith(("cert.", "client.")):
            return (
                "etcd-manager issues etcd's certificates each time it starts, so restart its container. "
                "kube-apiserver gets a new one only with a new node. "
                + str(Step(_WITH_KOPS, "replace the nodes", "kops rolling-update cluster --force --yes"))
            )
        if finding_id.startswith(("member.", "storage.")):
            return "etcd-manager runs this member: its log is /var/log/etcd.log, or etcd-events.log beside it."
        field = "kubeAPIServer" if finding_id.startswith("apiserver.") else "etcdClusters[].manager.env"
        return f"kops writes these settings. {Step(_WITH_KOPS, f'change spec.{field}', 'kops edit cluster')} {_ROLL}"

    def forcing(self, member: Member) -> list[Step]:
        return [Step(member.host.name, "let etcd-manager restore a backup, with `etcd-manager-ctl restore-backup`")]

    def joining(self, member: Member, keep_data: Step) -> list[Step]:
        what = "leave the member list to etcd-manager, which adds and removes members itself"
        return [Step(member.host.name, f"{what}. Read /var/log/etcd.log, or etcd-events.log, for what it waits for")]

    def addition(self, host: str) -> str:
        return f"etcd-manager adds the members. {_MEMBERS}"

    def removal(self, host: str) -> str:
        return f"etcd-manager removes the members. {_MEMBERS}"

    def definitions(self, host: Host, processes: Sequence[Process]) -> Iterator[Definition]:
        managers = list(_managers(host))
        for pod in managers:
            process = next((process for process in processes if _is_child(process, pod)), None)
            started = from_process(process.args, process.env, process.pid) if process else _planned(host, pod, managers)
            if started:
                launch = replace(pod.launch, program=started.program, args=started.args, env=started.env, command=None)
                yield Definition(
                    "etcd",
                    launch,
                    idle_pod_state(host),
                    manifest=launch.manifest,
                    pod=replace(pod, program="etcd", launch=launch, probes=()),
                    process=process,
                )

    def pki_patterns(self, member: Member) -> Iterator[str]:
        yield from (
            posixpath.join(mount.host_path, "etcd-*-ca.key")
            for mount in member.launch.mounts or ()
            if mount.container_path.endswith(f"/{_MANAGER}")
        )


def _managers(host: Host) -> Iterator[Pod]:
    for path in host.found["manifests"]:
        text = host.file(path).text or ""
        try:
            pod = read_pod(path, text, (_MANAGER,)) if _MANAGER in text else None
        except RaftmendError:  # It is reported as a garbled manifest.
            continue
        if pod:
            yield pod


def _flag(pod: Pod, name: str) -> str:
    found = re.search(f"(?:^| )--?{name}[= ](\\S+)", " ".join(word.text for word in pod.launch.args))
    return found[1] if found else ""


def _is_child(process: Process, pod: Pod) -> bool:
    port = _flag(pod, "peer-urls").rpartition(":")[2]
    return process.program == "etcd" and process.env.get("ETCD_LISTEN_PEER_URLS", "").endswith(f":{port}")


def _planned(host: Host, pod: Pod, managers: Sequence[Pod]) -> Launch | None:
    """What the manager would give etcd, from its flags and from the name in the certificate on its volume."""
    paths = [path for path in host.files if any(fnmatch(path, pattern) for pattern in KOPS_PEER_CERTIFICATES)]
    for path in sorted(paths, key=lambda path: host.file(path).modified or 0, reverse=True):
        for leaf in read_chain(host.file(path).text or "").certificates[:1]:
            # "etcd-events-a" begins with the names of both clusters.
            owners = [each for each in managers if leaf.common_name.startswith(_flag(each, "cluster-name") + "-")]
            inside = container_path(pod.launch, path)
            if inside and pod is max(owners, key=lambda manager: len(_flag(manager, "cluster-name")), default=None):
                place = Place(str(pod.launch.manifest))
                settings = _settings(pod, leaf.common_name, inside.removesuffix("/peers/me.crt"))
                env = [Variable(f"ETCD_{name}", value, place) for name, value in settings.items()]
                return Launch("etcd", env=(*env, *(each for each in pod.launch.env if each.name.startswith("ETCD_"))))
    return None


def _settings(pod: Pod, name: str, pki: str) -> dict[str, str]:
    volume, _unused, token = pki.rpartition("/pki/")
    address, clients, peers = name + _flag(pod, "dns-suffix"), _flag(pod, "client-urls"), _flag(pod, "peer-urls")
    settings = {
        "NAME": name,
        "DATA_DIR": f"{volume}/data/{token}",
        "LISTEN_CLIENT_URLS": clients.replace("__name__", "0.0.0.0"),
        "LISTEN_PEER_URLS": peers.replace("__name__", "0.0.0.0"),
        "ADVERTISE_CLIENT_URLS": clients.replace("__name__", address),
        "INITIAL_ADVERTISE_PEER_URLS": peers.replace("__name__", address),
    }
    for prefix, directory, stem in (("", f"{pki}/clients", "server"), ("PEER_", f"{pki}/peers", "me")):
        settings[f"{prefix}CLIENT_CERT_AUTH"] = "true"
        settings[f"{prefix}TRUSTED_CA_FILE"] = f"{directory}/ca.crt"
        settings[f"{prefix}CERT_FILE"] = f"{directory}/{stem}.crt"
        settings[f"{prefix}KEY_FILE"] = f"{directory}/{stem}.key"
    return settings
