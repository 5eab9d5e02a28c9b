"""The best probe for a member's version, and the remedies that give it one."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any

from ....common.versions import Version
from ....common.wording import listed
from ....discovery.credentials import demands_certificate
from ....discovery.probes.exec_probe import V3_BY_DEFAULT, variable_for
from ....discovery.probes.kubelet import METRICS, has_livez, listeners, why_refused
from ....formats.etcd_config.urls import Url
from ....formats.launch.editing.pod import Manifest, add_mount, set_probe
from ....formats.launch.paths import container_path
from ....formats.launch.pod import Probe
from ....formats.x509.issue import Template
from ....formats.x509.names import missing_sans
from ....inventory.options import Options
from ....model.addresses import LISTEN, dialable, urls_of
from ....model.cluster import Model
from ....model.host import File
from ....model.pki import Identity
from ....model.services import Member
from ...findings import Fix, advice, automatic
from ...remedies import EditFile, Reissue, Remedy
from ..config.settings import change

LIVENESS = "livenessProbe"
_METRICS_LISTENER = Version(3, 3)
_SERIALIZABLE_HEALTH = Version(3, 5, 3)
# Starting a program takes far longer than the default of one second on a busy node.
_EXEC_TIMEOUT = 15
_CLIENT = Template.new("kube-etcd-healthcheck-client", None, (), ("clientAuth",), timedelta(days=365))
Handlers = Mapping[str, Mapping[str, Any]]


def has_local_page(version: Version | None) -> bool:
    """Whether this release has a health endpoint that does not depend on the rest of the cluster."""
    return has_livez(version) or bool(version and version >= _SERIALIZABLE_HEALTH)


def best_probes(model: Model, member: Member, probes: Sequence[Probe], options: Options, by_exec: bool = False) -> Fix:
    names = [probe.name for probe in probes]
    if by_exec or options.probe_style == "exec" or (member.version and member.version < _METRICS_LISTENER):
        return _by_exec(model, member, names)
    return _by_metrics(member, names, options.metrics_port)


def _by_metrics(member: Member, names: Sequence[str], wanted_port: int) -> Fix:
    plain = [url for url in urls_of(member.config, METRICS) if not url.is_tls]
    added: list[Remedy] = []
    if not plain:
        taken = {listener.url.port for listener in listeners(member)} | {socket.port for socket in member.host.sockets}
        plain = [Url("http", "127.0.0.1", next(port for port in count(wanted_port) if port not in taken))]
        added = [change(member, {METRICS: ",".join([*member.config.items(METRICS), str(plain[0])])})]
    url = dialable(min(plain, key=lambda url: not url.is_local))
    paths = {name: _page(member.version, name) for name in names}
    handlers = {
        name: {"httpGet": {"host": url.host, "path": path, "port": url.port, "scheme": "HTTP"}}
        for name, path in paths.items()
    }
    told = listed(f"{name} at {url}{path}" for name, path in paths.items())
    text = f"Add a metrics listener on loopback, and point {told}." if added else f"Point {told}."
    return automatic(text, *added, _edit(member, handlers))


def _page(version: Version | None, name: str) -> str:
    if has_livez(version):
        return "/livez" if name == LIVENESS else "/readyz"
    return "/health?exclude=NOSPACE&serializable=true" if name == LIVENESS and has_local_page(version) else "/health"


def _by_exec(model: Model, member: Member, names: Sequence[str]) -> Fix:
    url, trust = _own_endpoint(member), member.trusts.get("client")
    text = f"Let {listed(names)} run etcdctl"
    if not url or (url.is_tls and not trust):
        return advice(f"{text}, with etcd's CA, against a client URL that etcd's certificate covers.")
    files = {"cacert": trust.file.path} if trust and url.is_tls else {}
    issued: list[Remedy] = []
    if trust and url.is_tls and demands_certificate(member, "client"):
        identity = _health_check_identity(model, member, posixpath.dirname(trust.file.path))
        files |= {"cert": identity.cert.path, "key": identity.key.path}
        text += f" with a client certificate of its own, {identity.cert.path}"
        if why_refused(member, identity):
            signers = (authority.certificate for authority in model.authorities if authority.certificate in trust.roots)
            if not (issuer := next(signers, None)):
                return advice(f"{text}. No host that was read holds the key of a CA that could sign it.")
            issued = [Reissue(identity, issuer, new_key=True, template=_CLIENT)]
    inside = {flag: container_path(member.launch, path) for flag, path in files.items()}
    settings = {"endpoints": str(url), **{flag: inside[flag] or path for flag, path in files.items()}}
    # etcdctl refuses a flag whose variable is set too.
    env = {variable.name for variable in member.launch.env}
    variables = {variable_for(flag): value for flag, value in settings.items() if variable_for(flag) in env}
    flags = [f"--{flag}={value}" for flag, value in settings.items() if variable_for(flag) not in env]
    variables |= {"ETCDCTL_API": "3"} if "ETCDCTL_API" in env else {}
    handlers = {name: {"exec": {"command": _command(member.version, name, flags)}} for name in names}
    mounts = [path for flag, path in files.items() if not inside[flag]]
    return automatic(f"{text}.", *issued, _edit(member, handlers, mounts, variables))


def _own_endpoint(member: Member) -> Url | None:
    server = member.identities.get("server")
    urls = sorted(map(dialable, urls_of(member.config, LISTEN["client"])), key=lambda url: not url.is_local)
    leaf = server.leaf if server else None
    return next((url for url in urls if not url.is_tls or (leaf and not missing_sans(leaf, [url.host]))), None)


def _health_check_identity(model: Model, member: Member, directory: str) -> Identity:
    """kubeadm's, unless that is only another name for what kube-apiserver or etcd presents."""

    def at(stem: str) -> Identity:
        paths = (posixpath.join(directory, f"{stem}.{ending}") for ending in ("crt", "key"))
        cert, key = (member.host.files.get(path) or File(path, error="does not exist", missing=True) for path in paths)
        return Identity(member.host, "healthcheck", cert, key, member)

    usual = at("healthcheck-client")
    in_use = {identity.key.public_key for service in model.services for identity in service.identities.values()}
    return at("probe-client") if usual.key.public_key and usual.key.public_key in in_use else usual


def _command(version: Version | None, name: str, flags: Sequence[str]) -> list[str]:
    words = ["etcdctl", *flags, "get", "health", *(["--consistency=s"] if name == LIVENESS else [])]
    # Later images have no shell, and need none.
    return ["/bin/sh", "-ec", f"ETCDCTL_API=3 {shlex.join(words)}"] if version and version < V3_BY_DEFAULT else words


def _edit(
    member: Member, handlers: Handlers, mounts: Sequence[str] = (), variables: Mapping[str, str] | None = None
) -> EditFile:
    path = str(member.manifest)
    rewrite = partial(_rewritten, path, handlers, mounts, variables or {})
    return EditFile(member.host, path, rewrite, f"replace {listed(handlers)}", (member,))


def _rewritten(path: str, handlers: Handlers, mounts: Sequence[str], variables: Mapping[str, str], text: str) -> str:
    for name, handler in handlers.items():
        manifest = Manifest(set_probe(text, name, handler, path), path)
        if "exec" in handler and any(
            probe.name == name and probe.timeout < _EXEC_TIMEOUT for probe in manifest.pod.probes
        ):
            manifest.document.put([*manifest.container, name, "timeoutSeconds"], _EXEC_TIMEOUT)
        text = manifest.document.text
    for name, value in variables.items():
        text = Manifest(text, path).set_variable(name, value)
    for mount in mounts:
        text = add_mount(text, mount, path, read_only=True)
    return text
