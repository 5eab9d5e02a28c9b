"""The public parts of the certificates that kubeadm issues beside etcd's, and that expire on the same day."""

import base64
import binascii
import os
import re
from typing import Any, Dict, List

from ..system.commands import which
from ..system.files import peek

HOME = "/etc/kubernetes"
# By the names that `kubeadm certs renew` takes.
CERTIFICATES = ("apiserver", "apiserver-kubelet-client", "front-proxy-client")
KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")
# It may list other clusters too, in any order.
_ROOTS_KUBECONFIG = "/root/.kube/config"
_AUTHORITIES = ("ca", "front-proxy-ca")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
_SERVER = re.compile(r"""\bserver["']?:\s*["']?https://(\[[0-9a-fA-F:]+\]|[0-9.]+)(?::\d+)?["'/\s]""")
_EMBEDDED = re.compile(r"""client-certificate-data["']?:\s*["']?([A-Za-z0-9+/=]+)""")


def describe_kubeadm() -> Dict[str, Any]:
    """Empty on a host that kubeadm did not set up. It runs no program, and returns only certificates and addresses."""
    directory = os.path.realpath(os.path.join(HOME, "pki"))
    if not any(os.path.exists(os.path.join(HOME, name)) for name in KUBECONFIGS):
        return {}
    leaves = {name: first_certificate(os.path.join(directory, name + ".crt")) for name in CERTIFICATES}
    leaves.update({name: first_certificate(os.path.join(HOME, name)) for name in KUBECONFIGS})
    authorities = {
        name: dict(first_certificate(stem + ".crt"), has_key=os.path.exists(stem + ".key"))
        for name in _AUTHORITIES
        for stem in [os.path.join(directory, name)]
    }
    paths = [os.path.join(HOME, name) for name in (*KUBECONFIGS, "kubelet.conf")]
    return {
        "program": which("kubeadm"),
        "directory": directory,
        "leaves": leaves,
        "authorities": authorities,
        "servers": {path: server for path in paths for server in _servers_in(path)[:1]},
        "copies": {_ROOTS_KUBECONFIG: _servers_in(_ROOTS_KUBECONFIG)},
    }


def _servers_in(path: str) -> List[str]:
    return [address.strip("[]") for address in _SERVER.findall(peek(path))]


def first_certificate(path: str) -> Dict[str, Any]:
    """Of a PEM file, or the one that a kubeconfig embeds."""
    text = peek(path)
    embedded = _EMBEDDED.search(text)
    try:
        text = base64.b64decode(embedded.group(1)).decode("ascii", "replace") if embedded else text
    except binascii.Error:
        text = ""
    first = _CERTIFICATE.search(text)
    return {"path": path, "pem": first.group(0) + "\n" if first else ""}
