"""The paths that tell the installers apart. The first visit asks for them before the model's code is imported."""

from __future__ import annotations

from ...common.json_type import Json

# Where kubespray, Red Hat and Debian keep the settings of etcd's unit.
ENV_FILES = ("/etc/etcd.env", "/etc/etcd/etcd.conf", "/etc/default/etcd")
# kubespray's certificates for etcd, and the copies that it makes for Calico and Cilium.
CERT_DIR = "/etc/ssl/etcd/ssl"
CNI_CERT_DIRS = ("/etc/calico/certs", "/etc/cilium/certs")
# By program, a file that shows that kubeadm has set it up on a host.
KUBEADM_CERTIFICATES = {
    "etcd": "/etc/kubernetes/pki/etcd/server.crt",
    "kube-apiserver": "/etc/kubernetes/pki/apiserver.crt",
}
# On the member's volume, under its cluster's token.
KOPS_PEER_CERTIFICATES = ("/mnt/*/pki/*/peers/me.crt", "/mnt/disks/*/pki/*/peers/me.crt")


def find_request() -> Json:
    """With glob patterns: files to `read`, and paths whose presence tells something."""
    return {
        "visit": "find",
        "read": list(KOPS_PEER_CERTIFICATES),
        "exist": [*ENV_FILES, CERT_DIR, *CNI_CERT_DIRS, *KUBEADM_CERTIFICATES.values()],
    }
