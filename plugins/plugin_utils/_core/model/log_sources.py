"""Where a service's log lies, as `_host.logs` takes it."""

from __future__ import annotations

import glob
import re

from ..common.json_type import Json
from .services import Service


def log_source(service: Service) -> Json:
    if pod := service.pod:
        namespace, name, container = map(glob.escape, (pod.namespace, pod.name, pod.container))
        return {
            # Before Kubernetes 1.14 only the second names the pod.
            "files": [
                f"/var/log/pods/{namespace}_{name}-*/{container}/*.log",
                f"/var/log/containers/{name}-*_{namespace}_{container}-*.log",
            ],
            "docker": f"name=k8s_{pod.container}_{pod.name}-",
        }
    in_docker = re.search(r"docker[-/]([0-9a-f]{64})", service.process.cgroup) if service.process else None
    return {"unit": service.unit, "docker": in_docker and f"id={in_docker[1]}"}


def kubelet_log(service: Service) -> tuple[str, ...]:
    """kubelet's lines about this service's pod."""
    return tuple(service.host.inspected.get("kubelet_logs", {}).get(service.key) or ())
