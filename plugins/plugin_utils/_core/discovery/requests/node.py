"""Ask about what a static pod needs of its node."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from ...common.json_type import Json
from ...inventory.options import Options
from ...model.host import Host
from ...model.node import KUBELET, kubelet_process, kubelet_unit, pods_among, unit_states
from ...model.services import ApiServer, Member, Service
from ..installers.traces import KUBEADM_CERTIFICATES

# A kubelet that is going to give up does so in this time.
_YOUNG_SECONDS = 45


def node_request(host: Host, services: Sequence[Service], options: Options) -> Json | None:
    pods, undefined = pods_among(services), undefined_programs(host, services)
    if not host.is_root or not (pods or undefined):
        return None
    unit, process = kubelet_unit(host), kubelet_process(host)
    is_first_start = not unit or unit["state"].get("NRestarts") == "0"
    return {
        "timeout": options.timeout,
        "kubelet": {
            "unit": unit["name"] if unit else KUBELET,
            "files": unit["files"] if unit else [],
            "pid": process["pid"] if process else None,
            "settled": bool(process and (is_first_start or host.now.timestamp() - process["started"] > _YOUNG_SECONDS)),
        },
        "units": unit_states(host),
        "images": sorted({each.launch.image for each in pods if each.launch.image and not each.process}),
        "paths": sorted({volume.path for each in pods if each.pod for volume in each.pod.volumes}),
        "undefined": undefined,
    }


def undefined_programs(host: Host, services: Sequence[Service]) -> list[str]:
    """Those that kubeadm has set up on this host, that it is meant to run, and of which no manifest is left."""
    apiservers = [service for service in services if isinstance(service, ApiServer)]
    is_dialled = any("//127.0.0.1:2379" in url for apiserver in apiservers for url in apiserver.endpoints)
    wanted = {
        "etcd": ("etcd" in host.roles or is_dialled) and not any(isinstance(each, Member) for each in services),
        "kube-apiserver": "control_plane" in host.roles and not apiservers,
    }
    names = [posixpath.basename(path) for path in host.found["manifests"]]
    return [
        program
        for program, certificate in KUBEADM_CERTIFICATES.items()
        if wanted[program] and certificate in host.found.get("existing", ())
        if not any(name.startswith(program) for name in names)
    ]
