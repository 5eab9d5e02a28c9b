"""The certificates that kubeadm issues beside etcd's. Renewing only etcd's would leave the control plane down."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

from ......module_utils._host.protocol import KubeadmRenew
from ....common.finding_kinds import Kind
from ....common.steps import on_host
from ....common.versions import Version
from ....common.wording import listed
from ....formats.x509.certificate import Certificate, format_time
from ....formats.x509.pem import read_chain
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.host import Host
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import Remedy, Restart, RunKubeadm
from ..cert.dates import is_near, severity_of, when

KUBEADM_EXPIRY = Kind(
    "apiserver.cert_expiry",
    symptom="kubectl, the scheduler and the controller manager are turned away, or soon will be, even with etcd well.",
    cause="kube-apiserver's own certificates, or those in kubeadm's kubeconfigs, have expired or expire within "
    "`raftmend_warning_days`. kubeadm issues them on the same day as etcd's.",
    fix="On request, `kubeadm certs renew` runs for each of them, under the journal.",
    errors=("certificate has expired or is not yet valid", "You must be logged in to the server (Unauthorized)"),
)
_RELOADS = Version(1, 17)
_AFTERWARDS = "Then restart the scheduler and the controller manager, and copy admin.conf anew to where kubectl runs."


@dataclass(frozen=True)
class _Due:
    host: Host
    # As `kubeadm certs renew` takes it.
    name: str
    path: str
    certificate: Certificate


@check
def kubeadm_dates(model: Model, options: Options) -> Iterator[Finding]:
    hosts = dict.fromkeys(apiserver.host for apiserver in model.apiservers if apiserver.manifest)
    due = sorted((leaf for host in hosts for leaf in _due(host, options)), key=lambda leaf: leaf.certificate.not_after)
    if not due:
        return
    first, now = due[0], due[0].host.now
    names = listed((leaf.name for leaf in due), most=7)
    yield Finding(
        KUBEADM_EXPIRY,
        severity_of(first.certificate, now, options),
        tuple(sorted({leaf.host.name for leaf in due})),
        f"kubeadm's {names} must be renewed: {first.name} {when(first.certificate, now)}.",
        _fix(model, due),
        tuple(
            ("file", f"{leaf.host.name}:{leaf.path}, valid to {format_time(leaf.certificate.not_after)}")
            for leaf in due
        ),
    )


def _due(host: Host, options: Options) -> Iterator[_Due]:
    for name, entry in (host.found.get("kubeadm") or {}).get("leaves", {}).items():
        for certificate in read_chain(entry["pem"]).certificates:
            if is_near(certificate, host.now, options):
                yield _Due(host, name, entry["path"], certificate)


def _fix(model: Model, due: list[_Due]) -> Fix:
    names = list(dict.fromkeys(leaf.name for leaf in due))
    if why := next(filter(None, map(_obstacle, due)), None):
        return advice(f"{why} {' '.join(_by_hand(due))} {_AFTERWARDS}")
    text = f"Have kubeadm renew {listed(names, most=7)}. {_AFTERWARDS}"
    remedies: list[Remedy] = []
    for host in dict.fromkeys(leaf.host for leaf in due):
        own, kubeadm = [leaf for leaf in due if leaf.host is host], host.found["kubeadm"]
        renewals = [(leaf.name, _rewritten(leaf.path)) for leaf in own]
        instruction = KubeadmRenew(kubeadm["program"], kubeadm["directory"], renewals)
        remedies.append(RunKubeadm(host, f"kubeadm certs renew {', '.join(leaf.name for leaf in own)}", instruction))
        old = (each for each in model.apiservers if each.host is host and each.version and each.version < _RELOADS)
        remedies += [Restart(apiserver) for apiserver in old if any(leaf.path.endswith(".crt") for leaf in own)]
    return on_request(text, *remedies)


def _by_hand(due: list[_Due]) -> Iterator[str]:
    for host in dict.fromkeys(leaf.host for leaf in due):
        names = dict.fromkeys(leaf.name for leaf in due if leaf.host is host)
        yield on_host(
            host.name, ("then renew them", " && ".join(f"kubeadm certs renew {quote(name)}" for name in names))
        )


def _rewritten(path: str) -> list[str]:
    return [path, f"{path.removesuffix('.crt')}.key"] if path.endswith(".crt") else [path]


def _obstacle(due: _Due) -> str | None:
    host, kubeadm = due.host, due.host.found["kubeadm"]
    if not kubeadm["program"]:
        return f"{host.name} has no kubeadm on its PATH."
    for entry in kubeadm["authorities"].values():
        for authority in read_chain(entry["pem"]).certificates:
            if due.certificate.signed_by(authority) and authority.not_after < host.now:
                return f"First replace {entry['path']} on {host.name}, which has expired too."
            if due.certificate.signed_by(authority) and entry["has_key"]:
                return None
    return f"{host.name} lacks the key of {due.certificate.issuer}, which kubeadm needs."
