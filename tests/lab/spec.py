"""The description of a lab cluster."""

from dataclasses import dataclass

from .binaries import KUBERNETES, LOCAL_ETCD
from .shell import LabError

LAYOUTS = (
    *("kubespray", "kubespray-docker", "kubespray-kubeadm", "kubeadm", "kubeadm-external"),
    *("debian-env", "debian-flags", "debian-yaml", "redhat", "custom-ipv6", "custom-auth", "k3s", "rke2", "kops"),
)
_WITHOUT_APISERVER = ("redhat", "custom-ipv6", "custom-auth", "k3s", "rke2", "kops")


@dataclass(frozen=True)
class Spec:
    """Members are node1, node2 and so on. The first `apiservers` of them run kube-apiserver; workers come last."""

    layout: str = "kubespray"
    etcd: str = "local" if LOCAL_ETCD else "3.5"
    members: int = 3
    apiservers: int | None = None  # one, or under kubeadm one on every node
    kubernetes: str = KUBERNETES
    workers: int = 0
    containerd: int = 1  # its major release

    def __post_init__(self) -> None:
        if self.apiservers is None:
            usual = self.members if self.layout.endswith("kubeadm") else int(self.layout not in _WITHOUT_APISERVER)
            object.__setattr__(self, "apiservers", usual)
        if self.apiservers and self.layout in _WITHOUT_APISERVER:
            raise LabError(f"the {self.layout} layout has no kube-apiserver")
        if self.layout not in LAYOUTS:
            raise LabError(f"there is no layout {self.layout!r}; choose from {', '.join(LAYOUTS)}")
        if self.members < 1 or not 0 <= (self.apiservers or 0) <= self.members:
            raise LabError("a cluster has at least one member, and at most one kube-apiserver on each")
        if self.workers and self.layout != "kubespray":
            raise LabError("only the kubespray layout has workers")
        if self.containerd not in ((1, 2) if self.layout == "kubeadm" else (1,)):
            raise LabError("containerd is 1, or in the kubeadm layout 1 or 2")
        if "kubeadm" in self.layout and self.kubernetes != KUBERNETES:
            raise LabError(f"the kubeadm layout runs Kubernetes {KUBERNETES} only")

    def __str__(self) -> str:
        workers = f"-{self.workers}w" if self.workers else ""
        kubernetes = f"-k8s{self.kubernetes}" if self.kubernetes != KUBERNETES else ""
        containerd = f"-containerd{self.containerd}" if self.containerd != 1 else ""
        return f"{self.layout}-{self.etcd}-{self.members}m-{self.apiservers}a{workers}{kubernetes}{containerd}"
