"""kube-apiserver's three TLS flags for etcd: absent, or naming other files than the ones that work."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....discovery.apiserver_files import CA, CERT, KEY, usual_files
from ....discovery.credentials import demands_certificate, file_of
from ....discovery.running import age
from ....formats.launch.paths import container_path
from ....formats.x509.pem import read_trust
from ....formats.x509.verify import OF_STRANGERS, verify
from ....inventory.options import Options
from ....model.addresses import apiserver_urls
from ....model.cluster import Cluster, Model
from ....model.host import File
from ....model.pki import Identity
from ....model.services import ApiServer
from ... import capabilities
from ...findings import Finding, advice, automatic
from ...registry import check
from ..config.settings import change, stated

TLS_FLAGS = Kind(
    "apiserver.tls_flags",
    symptom="kube-apiserver exits after 20 s, while etcd is healthy.",
    cause="--etcd-cafile, --etcd-certfile or --etcd-keyfile is absent, or names a wrong file such as Kubernetes' own.",
    fix="The flags are set to the files on that host that etcd accepts.",
    errors=(
        *("error creating storage factory", "certificate signed by unknown authority"),
        *("client didn't provide a certificate", "tls: certificate required", "must both be present"),
    ),
)
_PROVEN_SECONDS = 60


@check
def tls_flags(model: Model, _options: Options) -> Iterator[Finding]:
    for apiserver in model.apiservers:
        cluster = next((cluster for cluster in model.clusters if apiserver in cluster.apiservers), None)
        if cluster and any(url.is_tls for url in apiserver_urls(apiserver.config)):
            usual = [tuple(map(apiserver.host.file, paths)) for paths in usual_files(model, apiserver)]
            wrong = {**_wrong_ca(apiserver, cluster, usual), **_wrong_pair(apiserver, cluster, usual)}
            if wrong:
                yield _finding(apiserver, wrong)


def _wrong_ca(apiserver: ApiServer, cluster: Cluster, usual: list[tuple[File, ...]]) -> dict[str, File | None]:
    """Each wrong flag with the right file. Where there is none, a flag that is set is left to the checks of files."""
    named = file_of(apiserver, CA)
    shown = [link.served for link in apiserver.links if link.served]
    shown = shown or [identity.chain for identity in cluster.identities if identity.role == "server" and identity.chain]

    def accepts(file: File) -> bool:
        roots = read_trust(file.text or "").certificates
        verdicts = (verify(chain, roots, "serverAuth", apiserver.host.now, apiserver.go) for chain in shown)
        return bool(roots) and any(not any(defect.reason in OF_STRANGERS for defect in one.defects) for one in verdicts)

    if not shown or named.unchecked or accepts(named):
        return {}
    right = next((ca for ca, _unused, _unused in usual if accepts(ca) and _can_use(apiserver, ca)), None)
    return {CA: right} if right or not apiserver.config.text(CA) else {}


def _wrong_pair(apiserver: ApiServer, cluster: Cluster, usual: list[tuple[File, ...]]) -> dict[str, File | None]:
    named = {setting: file_of(apiserver, setting) for setting in (CERT, KEY)}
    absent = [setting for setting in named if not apiserver.config.text(setting)]
    guards = [member.trusts.get("client") for member in cluster.members if demands_certificate(member, "client")]
    roots = [root for trust in guards if trust for root in trust.roots]
    if not roots or any(file.unchecked for file in named.values()):
        return {}

    def is_accepted(cert: File, key: File) -> bool:
        pair = Identity(apiserver.host, "apiserver", cert, key)
        defects = verify(pair.chain, roots, "clientAuth", apiserver.host.now).defects if pair.key_matches else None
        return defects is not None and not any(defect.reason in OF_STRANGERS for defect in defects)

    if is_accepted(*named.values()):
        return {}
    # If the usual files are named and have gone bad, repair them instead of naming other files.
    paths = tuple(file.path for file in named.values())
    if any((cert.path, key.path) == paths for _unused, cert, key in usual):
        return {}
    pairs = [(cert, key) for _unused, cert, key in usual if is_accepted(cert, key) and _can_use(apiserver, cert, key)]
    if not pairs:
        return dict.fromkeys(absent)
    best = max(pairs, key=lambda pair: sum(file.path in paths for file in pair))
    return {setting: file for setting, file in zip(named, best, strict=True) if file.path != named[setting].path}


def _can_use(apiserver: ApiServer, *files: File) -> bool:
    return all(container_path(apiserver.launch, file.path) and not file.denied for file in files)


def _finding(apiserver: ApiServer, wrong: dict[str, File | None]) -> Finding:
    config, launch = apiserver.config, apiserver.launch
    values = {setting: container_path(launch, file.path) for setting, file in wrong.items() if file}
    if len(values) == len(wrong):
        text = listed(f"--{setting}={value}" for setting, value in values.items())
        fix = automatic(f"Set {text}.", change(apiserver, values))
    else:
        fix = advice("Put etcd's CA and a client certificate from it on this host, and name them in these flags.")
    faults = (f"--{setting} {'names the wrong file' if config.text(setting) else 'is absent'}" for setting in wrong)
    pair, is_about_pair = (CERT, KEY), set(wrong) != {CA}
    by_system = _trusts_by_system(apiserver, wrong)
    return Finding(
        TLS_FLAGS,
        Severity.INFO if by_system else Severity.CRITICAL,
        (apiserver.host.name,),
        f"kube-apiserver's {listed(faults)}" + (", so it relies on the system's CAs." if by_system else "."),
        fix,
        tuple(stated(apiserver, name) for name in wrong if config.origin(name)),
        breaks=frozenset()
        if by_system
        else capabilities.all_of(
            capabilities.starts(apiserver),
            capabilities.authenticates(apiserver) if is_about_pair else None,
            *(capabilities.dials(apiserver, link.url) for link in apiserver.links if link.failure and link.served),
            *(capabilities.chooses(apiserver, setting) for setting in (*wrong, *(pair if is_about_pair else ()))),
        ),
    )


def _trusts_by_system(apiserver: ApiServer, wrong: dict[str, File | None]) -> bool:
    """Whether the system's CAs verify etcd. kubespray adds etcd's CA there, and otherwise the process would exit."""
    unset = not apiserver.config.text(CA) and not apiserver.live_config.text(CA)
    return set(wrong) == {CA} and unset and (age(apiserver) or 0) > _PROVEN_SECONDS
