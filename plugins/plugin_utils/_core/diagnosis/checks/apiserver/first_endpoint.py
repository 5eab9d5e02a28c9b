"""kube-apiserver 1.13.0 to 1.16.2 checks every member's certificate against the name of its first endpoint."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ....common.finding_kinds import FixMode, Kind, Severity
from ....common.wording import listed
from ....formats.etcd_config.apiserver import OVERRIDES, SERVERS
from ....formats.x509.names import missing_sans
from ....inventory.options import Options
from ....model.addresses import endpoint_url, network_urls
from ....model.cluster import Model
from ....model.links import Link
from ....model.pki import Identity
from ....model.services import FIRST_NAME_FIXED, ApiServer
from ... import capabilities
from ...findings import Finding, Fix, advice, automatic
from ...registry import check
from ...remedies import Restart
from ...shared_faults import all_fixes
from ..cert.certificates import reissue
from ..config.settings import change, stated

FIRST_ENDPOINT = Kind(
    "apiserver.first_endpoint",
    symptom="kube-apiserver hangs, and cannot start, while its first endpoint is down, although etcd has a quorum.",
    cause="Releases 1.13.0 to 1.16.2 check every member's certificate against the first endpoint's name.",
    fix="That name is added to every member's certificate. Where nothing can sign and the first member is already "
    "dead, a live one is put first, which only limits the damage. Kubernetes 1.16.3 ends the bug.",
    errors=("x509: certificate is valid for", "Unable to create storage backend", "remote error: tls: bad certificate"),
)
_UPGRADE = f"Kubernetes {FIRST_NAME_FIXED} ends the bug."


@dataclass(frozen=True)
class Endpoints:
    """One list that an affected kube-apiserver dials: --etcd-servers, or an override, which has a prefix."""

    apiserver: ApiServer
    prefix: str
    links: dict[str, Link]

    @property
    def setting(self) -> str:
        return OVERRIDES if self.prefix else SERVERS

    @property
    def first(self) -> Link:
        return next(iter(self.links.values()))

    @property
    def name(self) -> str:
        return network_urls([self.first.url])[0].host

    @property
    def refused(self) -> list[Link]:
        others = (link for link in self.links.values() if link is not self.first)
        leaves = ((link, server.chain if (server := _server(link)) else link.served) for link in others)
        return [link for link, chain in leaves if chain and missing_sans(chain[0], [self.name], self.apiserver.go)]

    @property
    def is_cut_off(self) -> bool:
        """Only members that it refuses are left."""
        alive = [link for link in self.links.values() if _serves(link)]
        return bool(alive) and all(link in self.refused for link in alive)


def _server(link: Link) -> Identity | None:
    return link.target.identities.get("server") if link.target else None


def _serves(link: Link) -> bool:
    return link.works and (not link.target or link.target.is_up)


@check
def first_endpoints(model: Model, _options: Options) -> Iterator[Finding]:
    affected = (each for each in model.apiservers if each.checks_first_name)
    if lists := [endpoints for apiserver in affected for endpoints in _lists(apiserver) if endpoints.refused]:
        yield _finding(model, lists)


def _lists(apiserver: ApiServer) -> Iterator[Endpoints]:
    config, by_url = apiserver.config, {link.url: link for link in apiserver.links}
    overrides = (item.partition("#") for item in config.items(OVERRIDES))
    for prefix, texts in [
        ("", config.items(SERVERS)),
        *((f"{key}#", urls.split(";")) for key, _unused, urls in overrides),
    ]:
        links = {text: link for text in texts if (link := by_url.get(str(endpoint_url(config, text))))}
        if len(links) == len(set(texts)) > 1 and all(link.url.startswith("https") for link in links.values()):
            yield Endpoints(apiserver, prefix, links)


def _finding(model: Model, lists: list[Endpoints]) -> Finding:
    cut_off = [endpoints for endpoints in lists if endpoints.is_cut_off]
    names = listed(endpoints.name for endpoints in cut_off or lists)
    result = f"has lost etcd with {names}" if cut_off else f"will fail whenever {names} does"
    evidence = [stated(endpoints.apiserver, endpoints.setting) for endpoints in lists]
    evidence += [
        ("refuses", f"{link.url}, whose certificate does not cover {endpoints.name}")
        for endpoints in lists
        for link in endpoints.refused
    ]
    # Where a member lacks its own name, or the list is wrong anyway, that is the fault to name.
    own_names = [server for endpoints in lists for link in endpoints.refused if (server := _server(link))]
    return Finding(
        FIRST_ENDPOINT,
        Severity.CRITICAL,
        tuple(dict.fromkeys(endpoints.apiserver.host.name for endpoints in lists)),
        f"kube-apiserver {listed(endpoints.apiserver.version for endpoints in lists)} {result}: "
        "it checks every member's certificate against the name of its first endpoint.",
        _fix(model, lists),
        tuple(dict.fromkeys(evidence)),
        breaks=capabilities.all_of(*(capabilities.starts(endpoints.apiserver) for endpoints in cut_off)),
        needs=capabilities.all_of(*map(capabilities.covers, own_names if len(set(own_names)) == 1 else ())),
    )


def _fix(model: Model, lists: list[Endpoints]) -> Fix:
    text = f"Add {listed(endpoints.name for endpoints in lists)} to every member's certificate."
    fixes = [
        reissue(model, link.target.cluster, server, text, add_sans=(endpoints.name,))
        if link.target and (server := _server(link))
        else advice(f"{text} {link.url} is on no host that was read.")
        for endpoints in lists
        for link in endpoints.refused
    ]
    whole = all_fixes(fixes)
    cut_off = [endpoints for endpoints in lists if endpoints.is_cut_off]
    if whole.mode is not FixMode.ADVICE or not cut_off:
        return Fix(whole.mode, f"{whole.text} {_UPGRADE}", whole.remedies)
    settings = dict.fromkeys((endpoints.apiserver, endpoints.setting) for endpoints in cut_off)
    return automatic(
        "Put a live member first. This only limits the damage: kube-apiserver then depends on that one. "
        f"What lasts: {whole.text} {_UPGRADE}",
        *(change(apiserver, {setting: _reordered(apiserver, setting, cut_off)}) for apiserver, setting in settings),
        *(Restart(endpoints.apiserver, failing=True) for endpoints in cut_off if not endpoints.prefix),
    )


def _reordered(apiserver: ApiServer, setting: str, cut_off: list[Endpoints]) -> str:
    """Put the member on its own host first, so that the kube-apiservers do not all depend on one member."""

    def order(endpoints: Endpoints) -> list[str]:
        links = endpoints.links
        return sorted(links, key=lambda text: (not _serves(links[text]), links[text].is_remote))

    new = {other.prefix: order(other) for other in cut_off if other.apiserver is apiserver}
    if setting == SERVERS:
        return ",".join(new[""])
    items = ((item, "".join(item.partition("#")[:2])) for item in apiserver.config.items(OVERRIDES))
    return ",".join(prefix + ";".join(new[prefix]) if prefix in new else item for item, prefix in items)
