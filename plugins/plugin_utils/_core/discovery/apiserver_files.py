"""A kube-apiserver's files beyond those that its etcd flags name: the usual ones for etcd, and Kubernetes' own."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from ..formats.etcd_config.apiserver import OWN_ADDRESSES
from ..formats.etcd_config.types import Config
from ..formats.launch.paths import host_path
from ..formats.x509.pem import read_chain
from ..model.addresses import ADVERTISE, is_absent, urls_of
from ..model.cluster import Model
from ..model.pki import Identity
from ..model.services import ApiServer
from .installers.kubespray import Kubespray, cert_dir
from .installers.traces import CERT_DIR

CA, CERT, KEY = "etcd-cafile", "etcd-certfile", "etcd-keyfile"
_KUBEADM = ("etcd/ca.crt", "apiserver-etcd-client.crt", "apiserver-etcd-client.key")
_KUBERNETES_CA_FLAGS = ("--client-ca-file", "--requestheader-client-ca-file", "--kubelet-certificate-authority")
_FILE_FLAG = re.compile(r"--(?!etcd-).*-(file|key|certificate|certificate-authority)")


def kubernetes_ca_files(apiserver: ApiServer) -> dict[str, str]:
    return {flag: path for flag, path in _other_files(apiserver) if flag in _KUBERNETES_CA_FLAGS}


def kubernetes_key_files(apiserver: ApiServer) -> list[tuple[str, str]]:
    return [(flag, path) for flag, path in _other_files(apiserver) if flag.endswith(("-key", "-key-file"))]


def serving_identity(apiserver: ApiServer) -> Identity | None:
    """Its own certificate, which is read only where `files_for_new_address` asks for it."""
    paths, host = dict(_other_files(apiserver)), apiserver.host
    cert, key = paths.get("--tls-cert-file"), paths.get("--tls-private-key-file")
    return Identity(host, "apiserver", host.file(cert), host.file(key)) if cert and key else None


def files_for_new_address(model: Model, apiserver: ApiServer) -> list[str]:
    """Its own certificate, and where its CA's key may lie. Nothing on a host that shows no sign of having moved."""
    host, identity = apiserver.host, serving_identity(apiserver)
    members = [member for member in model.members if member.host is host]
    named = [apiserver.config.text(name) for name in OWN_ADDRESSES]
    named += [url.host for member in members for name in ADVERTISE.values() for url in urls_of(member.config, name)]
    pem = (host.found.get("kubeadm") or {}).get("leaves", {}).get("apiserver", {}).get("pem", "")
    is_uncovered = any(
        set(host.addresses).isdisjoint(set(leaf.ip_addresses) - {"127.0.0.1", "::1"})
        for leaf in read_chain(pem).certificates
    )
    if not identity or not (is_uncovered or any(is_absent(text, host) for text in named)):
        return []
    stems = [posixpath.splitext(path)[0] for path in kubernetes_ca_files(apiserver).values()]
    return [identity.cert.path, *(stem + ending for stem in stems for ending in (".key", "-key.pem"))]


def why_key_must_stay(model: Model, identity: Identity) -> str | None:
    """Why this key must not be replaced: another flag names it without its certificate."""
    host = identity.host
    for apiserver in (apiserver for apiserver in model.apiservers if apiserver.host is host):
        is_pair = any(host.file(path).place == identity.cert.place for _unused, path in _other_files(apiserver))
        for flag, path in kubernetes_key_files(apiserver):
            if host.file(path).place == identity.key.place and (flag.startswith("--service-account") or not is_pair):
                return (
                    f"{identity.key.path} is also kube-apiserver's {flag}, so it is not replaced. "
                    "Give that flag a copy of its own first."
                )
    return None


def _other_files(apiserver: ApiServer) -> list[tuple[str, str]]:
    """Each flag with its path on the host. A flag may repeat."""
    words = [part for word in apiserver.launch.args for part in word.text.split("=", 1)]
    return [
        (flag, path)
        for flag, value in pairwise(words)
        if _FILE_FLAG.fullmatch(flag) and value and not value.startswith("-")
        if (path := host_path(apiserver.launch, value))
    ]


def usual_files(model: Model, apiserver: ApiServer) -> list[tuple[str, ...]]:
    """A CA file, a certificate and a key by their paths on the host, the likeliest first."""
    return list(dict.fromkeys(paths for paths in _candidates(model, apiserver) if all(paths)))


def _candidates(model: Model, apiserver: ApiServer) -> Iterator[tuple[str, ...]]:
    def named_in(config: Config) -> tuple[str, ...]:
        texts = (config.text(setting) for setting in (CA, CERT, KEY))
        return tuple(text and (host_path(apiserver.launch, text) or "") for text in texts)

    if apiserver.running_config and named_in(apiserver.running_config) != named_in(apiserver.config):
        yield named_in(apiserver.running_config)
    if apiserver.manifest:
        # kubeadm keeps them beside Kubernetes' own CA.
        directory = apiserver.config.text("client-ca-file").rpartition("/")[0] or "/etc/kubernetes/pki"
        yield tuple(host_path(apiserver.launch, f"{directory}/{name}") or "" for name in _KUBEADM)
    neighbours = [member for member in model.members if member.host is apiserver.host]
    directories = [cert_dir(member) for member in neighbours if member.installer == Kubespray.name]
    for directory in directories or {CERT_DIR}.intersection(apiserver.host.found.get("existing", ())):
        node = f"{directory}/node-{apiserver.host.name}"
        yield f"{directory}/ca.pem", f"{node}.pem", f"{node}-key.pem"
    yield from (named_in(other.config) for other in model.apiservers if other is not apiserver)
