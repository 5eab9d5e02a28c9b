"""What kubeadm has written for an address that the host no longer has. With etcd mended, kubectl still fails."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address

from ....common.finding_kinds import Kind, Severity
from ....common.steps import Step, numbered
from ....common.wording import listed
from ....formats.etcd_config.apiserver import OWN_ADDRESSES
from ....formats.x509.certificate import Certificate
from ....formats.x509.pem import read_chain
from ....inventory.options import Options
from ....model.addresses import is_on_own_network, network_urls
from ....model.cluster import Model
from ....model.services import ApiServer
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import Readdress
from ..config.following import follow_apiserver, serving_certificate
from ..config.listeners import main_address

STALE_ADDRESS = Kind(
    "apiserver.stale_address",
    symptom="kubectl and kubelet cannot reach kube-apiserver, and kubelet keeps restarting it, while etcd is well.",
    cause="The host has a new address, and kube-apiserver's flags, probes, certificate or kubeconfigs have the old.",
    fix="On request, each of them gets the new address. Without the key of Kubernetes' CA, the finding has commands.",
    errors=("Unable to connect to the server", "The connection to the server", "connect: no route to host"),
)


@dataclass(frozen=True)
class _Stale:
    """The places that have not followed the host, each with the address that it names."""

    flags: dict[str, str]
    probes: dict[str, str]
    kubeconfigs: dict[str, str]

    @property
    def addresses(self) -> list[str]:
        return sorted({*self.flags.values(), *self.probes.values(), *self.kubeconfigs.values()})


@check
def stale_addresses(model: Model, options: Options) -> Iterator[Finding]:
    for apiserver in model.apiservers:
        given = [each for name in apiserver.host.names for each in (options.new_addresses or {}).get(name, ())]
        new = _present_address(model, apiserver, given)
        if new and apiserver.pod and (kubeadm := apiserver.host.found.get("kubeadm")):
            chain = read_chain(kubeadm["leaves"]["apiserver"]["pem"]).certificates
            leaf = chain[0] if chain else None
            stale = _stale(model, apiserver, leaf, new, new in given)
            dials_new = new in kubeadm.get("servers", {}).values()
            uncovered = leaf if leaf and new not in leaf.ip_addresses else None
            if stale.addresses or (uncovered and dials_new):
                yield _finding(model, apiserver, stale, uncovered, new)


def _present_address(model: Model, apiserver: ApiServer, given: list[str]) -> str | None:
    host = apiserver.host
    members = (main_address(member) for member in model.members if member.host is host)
    own = [text for text in host.addresses if _is_routed(text)]
    known = [apiserver.config.text("advertise-address"), *given, *members, str(host.variables.get("ansible_host"))]
    return next((address for address in known if address in own), own[0] if len(own) == 1 else None)


def _is_routed(text: str) -> bool:
    """False for a name too."""
    address = next((url.address for url in network_urls([f"[{text}]:1" if ":" in text else f"{text}:1"])), None)
    return bool(address and not (address.is_loopback or address.is_link_local or address.is_unspecified))


def _stale(model: Model, apiserver: ApiServer, leaf: Certificate | None, new: str, is_given: bool) -> _Stale:
    """An address that no host has may be a balancer's, or lead here through NAT. So it takes a second sign."""
    held = {address for host in model.hosts.values() for address in host.addresses}

    def absent(places: dict[str, str]) -> dict[str, str]:
        return {place: text for place, text in places.items() if _is_routed(text) and str(ip_address(text)) not in held}

    flags = absent({name: apiserver.config.text(name) for name in OWN_ADDRESSES})
    handlers = {probe.name: probe.handler.get("httpGet") for probe in (apiserver.pod.probes if apiserver.pod else ())}
    probes = absent({name: str(get.get("host")) for name, get in handlers.items() if isinstance(get, dict)})
    was_ours = {text for name, text in flags.items() if name == "bind-address" or is_given}
    former = _etcds_addresses(model, apiserver)
    was_ours |= {text for text in probes.values() if text in former or is_on_own_network(text, apiserver.host)}
    was_ours |= former if leaf and new not in leaf.ip_addresses else set()
    servers = absent(apiserver.host.found["kubeadm"].get("servers", {}))
    unserved = {text for text in servers.values() if leaf and text not in leaf.ip_addresses}
    return _Stale(
        {name: text for name, text in flags.items() if text in was_ours},
        {name: text for name, text in probes.items() if text in was_ours},
        {path: text for path, text in servers.items() if text in was_ours | unserved},
    )


def _etcds_addresses(model: Model, apiserver: ApiServer) -> set[str]:
    """kubeadm has made the peer certificate for the address that the host had then, and for no balancer's."""
    peers = (member.identities.get("peer") for member in model.members if member.host is apiserver.host)
    return {address for peer in peers if peer and peer.leaf for address in peer.leaf.ip_addresses}


def _finding(model: Model, apiserver: ApiServer, stale: _Stale, uncovered: Certificate | None, new: str) -> Finding:
    host = apiserver.host
    parts = {"address": stale.flags, "probes": stale.probes, "certificate": uncovered, "kubeconfigs": stale.kubeconfigs}
    names = [name for name, is_stale in parts.items() if is_stale]
    servers = host.found["kubeadm"].get("servers", {})
    admin = next((path for path in servers if path.endswith("/admin.conf")), None)
    is_dead = admin in stale.kubeconfigs or servers.get(admin) == new
    verb = "is" if names in (["address"], ["certificate"]) else "are"
    change = f"has {new} now, and not {listed(stale.addresses)}" if stale.addresses else f"has {new} now"
    evidence = [("setting", f"{text}  ({apiserver.config.origin(name)})") for name, text in stale.flags.items()]
    evidence += [("probes", f"{listed(stale.probes)} ask {listed(stale.probes.values())}")] if stale.probes else []
    evidence += [("covers", listed(uncovered.ip_addresses))] if uncovered else []
    evidence += [("file", f"{path} dials {text}") for path, text in stale.kubeconfigs.items()]
    return Finding(
        STALE_ADDRESS,
        Severity.CRITICAL,
        (host.name,),
        f"{'kubectl is dead' if is_dead else 'The control plane cannot work'}: the API server's {listed(names)} {verb} "
        f"stale. {host.name} {change}.",
        _fix(model, apiserver, stale, uncovered, new),
        tuple(evidence),
        breaks=capabilities.all_of(
            capabilities.starts(apiserver) if stale.probes or "bind-address" in stale.flags else None
        ),
        needs=capabilities.all_of(
            capabilities.follows(apiserver)
            if any(member.host is host for member in model.members)
            else next((capabilities.stays(each) for each in model.clusters if apiserver in each.apiservers), None)
        ),
    )


def _fix(model: Model, apiserver: ApiServer, stale: _Stale, uncovered: Certificate | None, new: str) -> Fix:
    addresses = {old: new for old in stale.addresses if ip_address(old).version == ip_address(new).version}
    certificate = serving_certificate(model, apiserver, addresses or {"": new})
    if len(addresses) < len(stale.addresses) or (uncovered and not certificate):
        return advice(numbered(_steps(apiserver, stale, uncovered, new)))
    remedies = list(follow_apiserver(model, apiserver, {apiserver.host: addresses}, {})) if addresses else certificate
    # A kubeconfig alone may have dialled another host.
    has_moved = [Readdress(apiserver, addresses)] if stale.flags or stale.probes else []
    return on_request(f"Put {new} into each of them.", *(remedies or ()), *has_moved)


def _steps(apiserver: ApiServer, stale: _Stale, uncovered: Certificate | None, new: str) -> Iterator[Step]:
    host, stamp = apiserver.host.name, f"{apiserver.host.now:%Y%m%dT%H%M%S}"
    home = posixpath.dirname(apiserver.host.found["kubeadm"]["directory"])
    yield Step(host, "keep a copy of the files", shlex.join(["cp", "-aT", home, f"{home}.kept-{stamp}"]))
    if uncovered:
        yield Step(host, "make a certificate for the new address", _reissue(apiserver, uncovered, stale, new, stamp))
    files = [*stale.kubeconfigs, *([apiserver.manifest or ""] if stale.flags or stale.probes else [])]
    if files:
        edits = (word for old in stale.addresses for word in ("-e", rf"s/\b{re.escape(old)}\b/{new}/g"))
        yield Step(host, "put the new address in", shlex.join(["sed", "-i", "--follow-symlinks", *edits, *files]))
    yield Step(host, "restart kubelet", "systemctl restart kubelet")
    if stale.kubeconfigs:
        yield Step(host, "restart the scheduler and the controller manager, and copy admin.conf anew for kubectl")
        yield Step(host, "edit the old address out of the ConfigMaps kube-proxy, cluster-info and kubeadm-config")


def _reissue(apiserver: ApiServer, old: Certificate, stale: _Stale, new: str, stamp: str) -> str:
    """`kubeadm certs renew` would keep the old names. With a version given, kubeadm needs no network."""
    directory = apiserver.host.found["kubeadm"]["directory"]
    names = [name for name in (*old.dns_names, *old.ip_addresses) if name not in stale.addresses]
    paths = (f"{directory}/apiserver.{ending}" for ending in ("crt", "key"))
    options = {
        "cert-dir": directory,
        "apiserver-advertise-address": new,
        "apiserver-cert-extra-sans": ",".join(names),
        "service-cidr": apiserver.config.text("service-cluster-ip-range"),
        "kubernetes-version": f"v{apiserver.version}" if apiserver.version else "",
    }
    issue = ["kubeadm", "init", "phase", "certs", "apiserver"]
    issue += [f"--{name}={value}" for name, value in options.items() if value]
    return " && ".join(map(shlex.join, [*(["mv", path, f"{path}.aside-{stamp}"] for path in paths), issue]))
