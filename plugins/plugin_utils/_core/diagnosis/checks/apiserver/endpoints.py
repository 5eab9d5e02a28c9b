"""Where kube-apiserver's endpoints lead. The cluster that answers decides, since balancers and aliases are fine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....formats.etcd_config.apiserver import OVERRIDES, SERVERS
from ....formats.x509.names import missing_sans
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, endpoint_url, network_urls, same_place, urls_of
from ....model.cluster import Cluster, Model
from ....model.links import MISDIRECTED, UNANSWERED, Failure, Link
from ....model.services import ApiServer, Member
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ..config.settings import change
from ..member.members import is_learner, listens_at

DEAD = Kind(
    "apiserver.dead_endpoint",
    symptom="kube-apiserver logs failed connections without end. If no endpoint is left, it exits after 20 s.",
    cause="--etcd-servers or --etcd-servers-overrides has a URL that no voting member serves: an old host, or a typo.",
    fix="On request, it is replaced by the members' URLs.",
    errors=(
        "addrConn.createTransport failed to connect",
        "error creating storage factory",
        "not supported for learner",
    ),
)
FOREIGN = Kind(
    "apiserver.foreign_endpoint",
    symptom="Objects come and go between two requests, or one kube-apiserver shows other objects than the rest.",
    cause="One of its endpoints belongs to another etcd cluster, such as the one for events.",
    fix="On request, it is replaced by the members' URLs. What was written to the other cluster stays there.",
    errors=("Too large resource version", "required revision is a future revision"),
)
SINGLE = Kind(
    "apiserver.single_endpoint",
    symptom="kube-apiserver fails whenever one member on another host does, although etcd still has a quorum.",
    cause="It knows only that member.",
    fix="On request, the other members are added.",
)


@dataclass(frozen=True, eq=False)
class Endpoints:
    """One list: that of --etcd-servers, or of one override."""

    apiserver: ApiServer
    setting: str
    # Such as "/events#" for an override.
    prefix: str
    links: dict[str, Link]
    cluster: Cluster | None

    @property
    def label(self) -> str:
        return f"--{self.setting}" + (f" for {self.prefix[:-1]}" if self.prefix else "")


@check
def endpoints(model: Model, _options: Options) -> Iterator[Finding]:
    for apiserver in model.apiservers:
        lists = list(endpoint_lists(model, apiserver))
        faults = {other.prefix: _faults(other) for other in lists}
        for each in lists:
            for kind, links in faults[each.prefix].items():
                yield _finding(each, kind, links, _fix(each, lists, faults))


def endpoint_lists(model: Model, apiserver: ApiServer) -> Iterator[Endpoints]:
    config, by_url = apiserver.config, {link.url: link for link in apiserver.links}
    lists = [(SERVERS, "", list(config.items(SERVERS)))]
    for item in config.items(OVERRIDES):
        resource, _unused, servers = item.partition("#")
        lists.append((OVERRIDES, f"{resource}#", servers.split(";")))
    for setting, prefix, texts in lists:
        links = {text: link for text in texts if (link := by_url.get(str(endpoint_url(config, text))))}
        if links and len(links) == len(set(texts)):
            yield Endpoints(apiserver, setting, prefix, links, _home(model, apiserver, list(links.values()), prefix))


def _home(model: Model, apiserver: ApiServer, links: list[Link], prefix: str) -> Cluster | None:
    """The cluster that the list is meant for."""

    def votes(cluster: Cluster) -> int:
        return sum(link.target in cluster.members or link.cluster_id == (cluster.id or "") for link in links)

    # Ties go to the one that holds more, which is the main cluster.
    best = max(
        model.clusters, key=lambda each: (votes(each), (each.leader and each.leader.status.revision) or 0), default=None
    )
    if best and votes(best):
        return best
    if prefix or len(model.clusters) != 1 or any(gap.fails for gap in model.gaps):
        return None
    # An etcd outside the inventory is accepted, unless no other kube-apiserver uses it.
    others = [other for other in model.clusters[0].apiservers if other is not apiserver]
    return model.clusters[0] if others or not any(link.works for link in links) else None


def _faults(endpoints: Endpoints) -> dict[Kind, list[Link]]:
    faults: dict[Kind, list[Link]] = {}
    links = list(endpoints.links.values())
    for link in links:
        if _is_foreign(link, endpoints):
            faults.setdefault(FOREIGN, []).append(link)
        elif _is_dead(link, endpoints.cluster):
            faults.setdefault(DEAD, []).append(link)
    return faults or ({SINGLE: links} if len(links) == 1 and _is_one_remote_member(links[0]) else {})


def _is_foreign(link: Link, endpoints: Endpoints) -> bool:
    cluster = endpoints.cluster
    if not cluster or link.target in cluster.members:
        return False
    if link.target or link.cluster_id:
        return bool(link.target or (cluster.id and link.cluster_id != cluster.id))
    # An etcd under another CA does not tell its cluster ID.
    ours = {identity.leaf for identity in cluster.identities}
    is_stranger = link.failure is Failure.SERVER_UNTRUSTED and link.served[0] not in ours
    return is_stranger and any(other.works for other in endpoints.links.values())


def _is_dead(link: Link, cluster: Cluster | None) -> bool:
    """Whether the endpoint itself is wrong. If a member's real URL fails, the member or the network is at fault."""
    target, url = link.target, network_urls([link.url])[0]
    if target and is_learner(target):
        return True
    if link.failure not in (*UNANSWERED, *MISDIRECTED) or not cluster or not cluster.stored:
        return False
    known = network_urls(text for entry in cluster.stored for text in entry.client_urls)
    known += [url for member in cluster.members for url in urls_of(member.config, ADVERTISE["client"])]
    if any(other.scheme == url.scheme and same_place(other, url, link.source.host) for other in known):
        return False
    return not (target and listens_at(target, "client", url, link.source.host))


def _is_one_remote_member(link: Link) -> bool:
    target = link.target
    if not target or not link.is_remote or target.cluster.size == 1:
        return False
    # A floating address moves on to another member.
    url = network_urls([link.url])[0]
    advertisers = [
        member
        for member in target.cluster.members
        if any(same_place(url, own, link.source.host) for own in urls_of(member.config, ADVERTISE["client"]))
    ]
    return advertisers == [target]


def _finding(endpoints: Endpoints, kind: Kind, links: list[Link], fix: Fix) -> Finding:
    apiserver, cluster, urls = endpoints.apiserver, endpoints.cluster, listed(link.url for link in links)
    none_left = kind is not SINGLE and not any(link.works for link in endpoints.links.values() if link not in links)
    summaries = {
        DEAD: f"names {urls}, where no voting member serves",
        FOREIGN: f"names {urls}, where another cluster answers",
        SINGLE: f"names only {urls}, a member on another host",
    }
    causes = [capabilities.listens(link.target, "client") for link in links if link.target and kind is DEAD]
    causes += [capabilities.present(link.url) for link in links if kind is DEAD and len(links) == 1]
    # A balancer has nobody to pass a connection to while the cluster is down.
    causes += [capabilities.quorum(cluster)] if cluster and kind is DEAD and none_left else []
    return Finding(
        kind,
        Severity.CRITICAL if kind is FOREIGN or none_left else Severity.WARNING,
        (apiserver.host.name,),
        f"kube-apiserver's {endpoints.label} {summaries[kind]}.",
        fix,
        (("setting", str(apiserver.config.origin(endpoints.setting))), *((_outcome(link)) for link in links)),
        breaks=capabilities.all_of(
            capabilities.chooses(apiserver, endpoints.setting),
            capabilities.starts(apiserver) if none_left else None,
            *(capabilities.dials(apiserver, link.url) for link in links if kind is not SINGLE),
        ),
        needs=capabilities.all_of(*causes, capabilities.follows(apiserver)),
    )


def _outcome(link: Link) -> tuple[str, str]:
    if link.target and is_learner(link.target):
        return "endpoint", f"{link.url} is a learner"
    return "endpoint", f"{link.url}: {link.failure.value if link.failure else f'cluster {link.cluster_id} answers'}"


def _fix(endpoints: Endpoints, lists: list[Endpoints], faults: dict[str, dict[Kind, list[Link]]]) -> Fix:
    """Overrides share one flag, so the new value mends all of its lists at once."""
    apiserver, setting = endpoints.apiserver, endpoints.setting
    mended = {other.prefix: _mended(other, faults[other.prefix]) for other in lists if faults[other.prefix]}
    if not mended[endpoints.prefix]:
        return advice(f"Give {endpoints.label} the client URLs of its cluster's voting members.")
    value = value_with(apiserver, setting, mended)
    return on_request(f"Set --{setting}={value}.", change(apiserver, {setting: value}))


def value_with(apiserver: ApiServer, setting: str, lists: Mapping[str, list[str]]) -> str:
    """The setting's value with these lists, by their prefixes, in place of its own."""
    if setting == SERVERS:
        return ",".join(lists[""])
    items = ((item, "".join(item.partition("#")[:2])) for item in apiserver.config.items(OVERRIDES))
    return ",".join(prefix + ";".join(lists[prefix]) if lists.get(prefix) else item for item, prefix in items)


def _mended(endpoints: Endpoints, faults: dict[Kind, list[Link]]) -> list[str]:
    cluster = endpoints.cluster
    if not cluster or not cluster.has_quorum:
        return []
    bad = [link for kind, links in faults.items() if kind is not SINGLE for link in links]
    kept = {text: link for text, link in endpoints.links.items() if link not in bad}
    # An endpoint on its own host, or a balancer, is enough by itself.
    if len(kept) == 1 and not _is_one_remote_member(*kept.values()) and len(endpoints.links) < cluster.size:
        return list(kept)
    named = {link.target for link in kept.values()}
    lacking = (member for member in cluster.members if member.votes and member not in named)
    urls = [*kept, *(url for member in lacking for url in usable_urls(member, endpoints.apiserver)[:1])]
    return urls if urls != list(endpoints.links) else []


def usable_urls(member: Member, apiserver: ApiServer) -> list[str]:
    server = member.identities.get("server")
    return [
        str(url)
        for url in urls_of(member.live_config, ADVERTISE["client"])
        if not url.is_wildcard and (member.host is apiserver.host or not url.is_local)
        if not url.is_tls or (server and server.leaf and not missing_sans(server.leaf, [url.host], apiserver.go))
    ]
