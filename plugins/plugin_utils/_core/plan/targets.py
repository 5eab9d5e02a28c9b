"""A service and a file change, as the host's instructions take them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict
from itertools import pairwise

from ....module_utils._host.protocol import ANY_CONTENT, FileChange, Setup, Target
from ..common.json_type import Json
from ..diagnosis.checks.member.members import quota_of
from ..diagnosis.checks.member.start_rule import data_dir, links_to_unread_peers
from ..discovery.credentials import OUTSIDE_MOUNTS
from ..discovery.find_services import sources
from ..formats.etcd_config.rules.listeners import LISTENERS
from ..formats.etcd_config.types import Config
from ..formats.launch.paths import host_path
from ..model.access import credentials_of
from ..model.addresses import ADVERTISE, LISTEN, apiserver_urls, dialable, owner, urls_of
from ..model.cluster import Cluster
from ..model.log_sources import pod_logs
from ..model.services import ApiServer, Member, Service
from .drafts import Draft, pki_files
from .installer_overrides.kubespray import LINK_DIRECTORIES
from .types import reasons_of


def launcher(before: Service, after: Service) -> Target:
    """Enough for the host to find the service's process."""
    pod, process = after.pod or before.pod, before.process
    return Target(
        before.key,
        before.program,
        pid=process.pid if process else None,
        pod_logs=pod_logs(before, pod) if pod else None,
        before=Setup(_words(before, process.args[1:] if process else None)),
        after=Setup(_words(after, None)),
    )


def target(
    before: Service,
    after: Service,
    cluster: Cluster,
    may_drop_clients: bool = False,
    to_be_mended: Collection[Service] = (),
) -> Target:
    """With `may_drop_clients` the service need go on serving only the kube-apiservers that are known."""
    files = [before.host.file(path) for path in sources(before)]
    local = [apiserver for apiserver in cluster.apiservers if apiserver.host is before.host]
    found = launcher(before, after)
    found = found._replace(
        before=_setup(found.before, before, before.live_config),
        after=_setup(found.after, after, after.config),
        sources={file.path: file.sha256 for file in files if file.sha256 or file.missing},
        unit_files=next((unit["files"] for unit in before.host.found["units"] if unit["name"] == before.unit), []),
        api_credentials=next(filter(None, map(_api_credentials, local)), None),
    )
    if isinstance(before, Member):
        found = found._replace(
            before=_with_first_credentials(found.before, found.after),
            api_urls=[api_url(apiserver, True) for apiserver in local],
        )
        return _member(found, before, may_drop_clients, to_be_mended)
    return found._replace(
        other_api_urls=[api_url(other, local=False) for other in cluster.apiservers if other is not before],
        api_urls=[] if may_drop_clients else list(dict.fromkeys(api_url(before, local) for local in (True, False))),
        new_endpoints=[] if may_drop_clients else list(_new_endpoints(before, after)),
    )


def _with_first_credentials(before: Setup, after: Setup) -> Setup:
    """A member that gets its first certificates needs them in its gate, to ask the members that demand one."""
    names = ("credentials", "peer_credentials", "ca")
    gained = {name: after.access[name] for name in names if after.access.get(name) and not before.access.get(name)}
    return before._replace(access={**before.access, **gained})


def _words(service: Service, running: Iterable[str] | None) -> list[str]:
    # What kubelet expands, and what was cut as a secret, reads otherwise in /proc.
    words = [word.text for word in service.launch.args if not word.opaque] if running is None else running
    return [word for word in words if "REDACTED_" not in word]


def _setup(setup: Setup, service: Service, config: Config) -> Setup:
    launch = service.launch
    files = pki_files(service)
    setup = setup._replace(
        program=launch.program if launch.mounts is None and launch.program.startswith("/") else "",
        needed_files=sorted({file.path for file in files if file.path[:1] == "/" and file.error != OUTSIDE_MOUNTS}),
    )
    if not isinstance(service, Member):
        return setup._replace(url=api_url(service, local=True))
    wal = service.config.text("wal-dir")
    listeners = [url for name in LISTENERS for url in urls_of(config, name) if url.address]
    return setup._replace(
        access=service.access,
        data_dir=data_dir(service) or "a directory outside the pod's mounts",
        wal_dir=host_path(launch, wal) if wal else None,
        forces_new_cluster=service.config.enabled("force-new-cluster"),
        quota=quota_of(config),
        listeners=[("0.0.0.0" if url.is_wildcard else str(url.address), url.port or 0) for url in listeners],
    )


def _member(found: Target, member: Member, may_drop_clients: bool, to_be_mended: Collection[Service]) -> Target:
    cluster = member.cluster
    revisions = [other.status.revision or 0 for other in cluster.members if other.votes]
    listeners = [] if may_drop_clients else urls_of(member.live_config, LISTEN["client"])
    return found._replace(
        cluster_id=cluster.id,
        supersedes=sorted(cluster.supersedes),
        member_id=member.stored.id if member.stored else member.status.member_id,
        stored_members=[asdict(entry) for entry in cluster.stored],
        revision=max(revisions, default=member.status.revision),
        neighbours=list(_neighbours(member)),
        without_client_port=[
            other.stored.id
            for other in cluster.members
            if other.stored and (other in to_be_mended or not _can_dial_client_port(member, other))
        ],
        clients=list({client["url"]: client for client in _clients(member, may_drop_clients)}.values()),
        peer_urls=list(member.stored.peer_urls) if member.stored and not may_drop_clients else [],
        client_ports=[(url.scheme, url.port or 0) for url in listeners],
    )


def _neighbours(member: Member) -> Iterator[Json]:
    """Where the other members are, by their own files, or else by the member list."""
    cluster = member.cluster
    for other in (other for other in cluster.members if other is not member):
        urls = {
            name: [url for url in other.access[name] if "//127." not in url] for name in ("client_urls", "peer_urls")
        }
        yield {"name": other.host.name, **urls}
    placed = [other.stored for other in cluster.members]
    yield from ({**asdict(entry), "name": entry.name or entry.id} for entry in cluster.stored if entry not in placed)
    yield from (
        {"name": link.url, "client_urls": [], "peer_urls": [link.url]} for link in links_to_unread_peers(member)
    )


def _can_dial_client_port(member: Member, other: Member) -> bool:
    # A host that cannot ask its own member has no certificate that a client port takes.
    has_credentials = member.status.source in ("gateway", "etcdctl")
    return has_credentials and not all(url.is_local for url in urls_of(other.live_config, LISTEN["client"]))


def _clients(member: Member, may_drop_clients: bool) -> Iterator[Json]:
    """Of several for one URL the last counts, so those whose own key is on this host come last."""
    for url in () if may_drop_clients else urls_of(member.live_config, ADVERTISE["client"]):
        yield {"who": "a client", "url": str(dialable(url)), "credentials": None}
    cluster = member.cluster
    for apiserver in sorted(cluster.apiservers, key=lambda apiserver: apiserver.host is member.host):
        credentials = credentials_of(apiserver.identities.get("apiserver")) if apiserver.host is member.host else None
        for url in apiserver_urls(apiserver.live_config):
            if owner(url, apiserver.host, cluster.members, "client") is member:
                yield {"who": str(apiserver), "url": str(url), "credentials": credentials}


def _new_endpoints(before: Service, after: Service) -> Iterator[Json]:
    known = sorted({link.cluster_id for link in before.links if link.cluster_id})
    credentials = credentials_of(after.identities.get("apiserver"))
    for url in apiserver_urls(after.config):
        if url not in apiserver_urls(before.config):
            yield {"url": str(url), "credentials": credentials, "cluster_ids": known}


def _api_credentials(apiserver: ApiServer) -> Json | None:
    """Its certificate for kubelets comes from the CA by which it knows its own clients."""
    paths = [_flag(apiserver, f"kubelet-client-{part}") for part in ("certificate", "key")]
    cert, key = (host_path(apiserver.launch, path) if path.startswith("/") else None for path in paths)
    return {"cert": cert, "key": key} if cert and key else None


def api_url(apiserver: Service, local: bool) -> str:
    bound = _flag(apiserver, "bind-address")
    if bound in ("", "0.0.0.0", "::"):
        routable = (address for address in apiserver.host.addresses if not address.startswith(("127.", "::1", "fe80")))
        bound = "127.0.0.1" if local else _flag(apiserver, "advertise-address") or next(routable, "")
    address = f"[{bound}]" if ":" in bound else bound
    return f"https://{address}:{_flag(apiserver, 'secure-port') or 6443}"


def _flag(service: Service, name: str) -> str:
    words = [part for word in service.launch.args for part in word.text.split("=", 1)]
    return dict(pairwise(words)).get(f"--{name}", "")


def change(draft: Draft, readers: Iterable[Target]) -> FileChange:
    content: Json = draft.content or ({"text": draft.text} if draft.changes_content else {})
    was_read = draft.file.sha256 or draft.file.missing
    return FileChange(
        draft.path,
        expect=draft.file.sha256 if content and was_read else ANY_CONTENT,
        is_copy=draft.is_copy,
        keeps_date=draft.keeps_date,
        link_directories=LINK_DIRECTORIES,
        readers=list(readers),
        findings=reasons_of(draft.tasks),
        critical=reasons_of(task for task in draft.tasks if task.request.critical),
        **content,
        **draft.access,
    )
