"""A health check that leaves nothing in etcd's log: GET /health on a plain-HTTP metrics listener."""

from __future__ import annotations

from collections.abc import Sequence
from ipaddress import ip_address

from ....common.errors import RaftmendError
from ....common.wording import listed
from ....formats.etcd_config.edits import setting_edits
from ....formats.etcd_config.urls import Url
from ....model.addresses import ADVERTISE, LISTEN, urls_of
from ....model.cluster import Cluster
from ....model.host import Host
from ....model.services import Member
from ...findings import Fix, advice, on_request
from ...remedies import EditSettings
from .streams import Stream

_SETTING = "listen-metrics-urls"
_WITH_CERTIFICATE = (
    "etcd before 3.3 has no metrics listener. Give the check a client certificate; in haproxy,"
    " `option httpchk GET /health`, and `check check-ssl verify required ca-file CA crt CERT_AND_KEY` on each server."
)


def runs_haproxy(host: Host | None) -> bool:
    return host is not None and any(process["program"] == "haproxy" for process in host.found["processes"])


def use_metrics_listener(cluster: Cluster, checks: Sequence[Stream], port: int) -> Fix:
    """A balancer checks every member, so each gets the listener, unless the checks all come over loopback."""
    local = all(ip_address(stream.explanation.remote or "0.0.0.0").is_loopback for stream in checks)
    members = [member for member in cluster.members if not local or any(stream.service is member for stream in checks)]
    if any(not member.version or member.version < (3, 3) for member in members):
        return advice(_WITH_CERTIFICATE)
    remedies, servers = [], []
    try:
        for member in members:
            address, client_port = _checked_at(member, local)
            host = f"[{address}]" if ":" in address else address
            present = next((url for url in _listeners_on(member, _SETTING, address) if not url.is_tls), None)
            if not present:
                remedies.append(_add_listener(member, address, port, f"http://{host}:{port}"))
            check_port = present.port if present else port
            servers.append(f"`server {member.host.name} {host}:{client_port} check port {check_port}`")
    except RaftmendError as error:
        return advice(f"Check GET /health on a plain-HTTP {_SETTING}. {error}")
    usage = f"check GET /health there. In haproxy's backend: `option httpchk GET /health`, {', '.join(servers)}."
    if not remedies:
        return advice(f"etcd has a plain-HTTP metrics listener, so have the balancer {usage}")
    return on_request(
        f"Add a plain-HTTP listener on port {port} of {listed(each.service.host.name for each in remedies)}. It shows"
        f" /health and /metrics, and no data, to whoever can reach it. Then have the balancer {usage}",
        *remedies,
        afterwards=f"Once every member has its metrics listener, have the balancer {usage}",
    )


def _checked_at(member: Member, local: bool) -> tuple[str, int]:
    """etcd binds only to addresses, and a wildcard would open the listener to more networks than need it."""
    for url in (*urls_of(member.config, ADVERTISE["client"]), *urls_of(member.config, LISTEN["client"])):
        addresses = [str(url.address)] if url.address else member.host.resolve(url.host)
        own = [each for each in addresses if each in member.host.addresses and not ip_address(each).is_loopback]
        if url.port and (own or local):
            return "127.0.0.1" if local else own[0], url.port
    raise RaftmendError(f"{member.host.name} advertises no address of its own to add one on.")


def _listeners_on(member: Member, setting: str, address: str) -> list[Url]:
    names = (address, "localhost") if address == "127.0.0.1" else (address,)
    return [url for url in urls_of(member.config, setting) if url.is_wildcard or url.host in names]


def _add_listener(member: Member, address: str, port: int, url: str) -> EditSettings:
    own = [other.port for name in (_SETTING, *LISTEN.values()) for other in _listeners_on(member, name, address)]
    bound = [socket.port for socket in member.host.sockets if socket.address in (address, "0.0.0.0", "::")]
    if port in (*own, *bound):
        raise RaftmendError(f"Port {port} is taken on {member.host.name}: choose another with raftmend_metrics_port.")
    value = ",".join([*member.config.items(_SETTING), url])
    return EditSettings(member, setting_edits(member.config, member.launch, member.version, _SETTING, value))
