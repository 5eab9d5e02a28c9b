"""The clients that must follow a member: kubelet's probes, kubeadm, etcdctl, and the backup timer."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .....module_utils._host.redaction.profile_text import PROFILE
from ...diagnosis.checks.client.etcdctl_profile import ClientSettings, install, is_installed, main_member
from ...diagnosis.checks.probe.best_probe import best_probes
from ...diagnosis.remedies import EditFile, EditSettings, Remedy
from ...discovery.probes.kubelet import why_failing
from ...discovery.tls_files import tls_files, usual_places
from ...formats.launch.paths import container_path
from ...formats.launch.types import Edit
from ...formats.launch.words import effective
from ...model.addresses import network_urls
from ...model.cluster import Model
from ...model.services import Member
from .move import Move
from .phases import TlsPhase
from .settings import with_tls

_ENDPOINTS = "ETCDCTL_ENDPOINTS"
_ANNOTATION = re.compile(r"""kubeadm\.kubernetes\.io/etcd\.advertise-client-urls["']?:\s*\S+""")


def at_closing(move: Move, member: Member) -> Iterator[Remedy]:
    closed = move.goals.after(member, [TlsPhase.CLOSE])
    if not isinstance(closed, Member):
        return
    failing = [probe for probe in (closed.pod.probes if closed.pod else ()) if why_failing(closed, probe)]
    if failing:
        yield from best_probes(move.model, closed, failing, move.options).remedies
    if member.manifest:
        yield EditFile(member.host, member.manifest, _with_secure_annotation, "tell kubeadm the new client URL")
    settings = etcdctl_settings(move.model, closed)
    variable = effective(member.launch.env).get(_ENDPOINTS)
    if variable and with_tls(variable.value) != variable.value:
        files = {"ETCDCTL_CACERT": settings.cacert, "ETCDCTL_CERT": settings.cert, "ETCDCTL_KEY": settings.key}
        values = {name: container_path(member.launch, path) or path for name, path in files.items()}
        values[_ENDPOINTS] = with_tls(variable.value)
        yield EditSettings(member, tuple(Edit("env", *pair, variable.place.path) for pair in values.items()))
    is_main = member is main_member([each for each in move.model.members if each.host is member.host])
    if is_main and is_installed(member.host) and "http://" in (member.host.file(PROFILE).text or ""):
        yield install(member.host, settings, member)


def _with_secure_annotation(manifest: str) -> str:
    """`kubeadm join` and `kubeadm upgrade` find the members by this annotation."""
    return _ANNOTATION.sub(lambda found: with_tls(found[0]), manifest)


def etcdctl_settings(model: Model, member: Member) -> ClientSettings:
    """Where no CA's key was at hand to issue an administrator's pair, the member's own has to do."""
    cert, key, ca = tls_files(model, member, "client").values()
    admin = [member.host.file(path) for path in usual_places(model, member).admin]
    pair = (cert, key) if any(file.error for file in admin) else admin
    urls = [url for url in network_urls(member.access["client_urls"]) if url.is_tls]
    return ClientSettings("".join(map(str, urls[:1])), ca.path, *(file.path for file in pair))
