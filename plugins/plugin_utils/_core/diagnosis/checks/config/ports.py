"""The ports that a member needs, against the sockets of other programs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind
from ....common.steps import on_host
from ....common.wording import listed
from ....discovery.read_unit_host import read_unit_host
from ....formats.etcd_config.rules.listeners import LISTENERS
from ....formats.etcd_config.urls import Url
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, LISTEN, Port, accepts, network_urls, urls_of
from ....model.cluster import Model
from ....model.host import Socket
from ....model.services import Member
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ..member.members import last_said
from .listeners import cannot_bind, dialled_urls, listeners_of, readable, rewritten
from .settings import change

PORT_TAKEN = Kind(
    "config.port_taken",
    symptom="etcd exits at start.",
    cause="Another program, or another etcd, listens on one of its ports.",
    fix="Stop or move the other program. Where etcd can do without that address, it gives it up on request.",
    errors=("bind: address already in use",),
)
_PUBLISHERS = ("docker-proxy", "conmon")


@check
def taken_ports(model: Model, _options: Options) -> Iterator[Finding]:
    for member in readable(model.members):
        clashes = [
            (name, url, socket)
            for name, url in listeners_of(member)
            for socket in member.host.sockets
            if _overlaps(socket, url) and _is_foreign(socket, member, model)
        ]
        if clashes:
            _unused, url, socket = clashes[0]
            holder = f"{socket.program} (process {socket.pid})"
            summary = f"{member} needs port {url.port}, on which {holder} listens."
            fix = _give_way(member, clashes) or advice(
                f"Stop that program or move it to another port. {_finding_it(member, socket)}"
            )
            yield cannot_bind(PORT_TAKEN, member, [name for name, _url, _socket in clashes], summary, fix)


@check
def borrowed_ports(model: Model, _options: Options) -> Iterator[Finding]:
    """Where ip_local_port_range includes etcd's ports, the kernel lends them to any program that dials out."""
    for member in readable(model.members):
        sockets = read_unit_host(member).borrowed_ports if last_said(member, *PORT_TAKEN.errors) else ()
        clashes = ((name, each) for name, url in listeners_of(member) for each in sockets if _overlaps(each, url))
        if clash := next(clashes, None):
            name, socket = clash
            holder = f"an outgoing connection of {socket.program} (process {socket.pid})"
            ports = ",".join(map(str, sorted({url.port or 0 for _name, url in listeners_of(member)})))
            fix = advice(
                f"Add {ports} to the sysctl net.ipv4.ip_local_reserved_ports, also in /etc/sysctl.d. "
                f"Then restart that program, and start etcd. {_finding_it(member, socket)}"
            )
            yield cannot_bind(
                PORT_TAKEN, member, [name], f"{member} needs port {socket.port}, which {holder} has.", fix
            )


def _finding_it(member: Member, socket: Socket) -> str:
    if socket.program == "docker-proxy":
        return on_host(member.host.name, ("find its container", f"docker ps --filter publish={socket.port}"))
    return on_host(member.host.name, ("find its unit", f"systemctl status {socket.pid}"))


def _overlaps(socket: Socket, url: Url) -> bool:
    held = Url(url.scheme, socket.address, socket.port)
    if socket.port != url.port or (held.address and url.address and held.address.version < url.address.version):
        return socket.port == url.port and url.is_wildcard
    # A socket on "::" may be for IPv6 alone, but seldom is.
    return url.is_wildcard or held.is_wildcard or socket.address == url.bound_address


def _is_foreign(socket: Socket, member: Member, model: Model) -> bool:
    if socket.pid is None or (member.process and member.process.pid == socket.pid):
        return False
    # Such a program holds the port for a member in a container, or has the member inside it.
    is_published = not member.pod and member.launch.mounts is not None
    if socket.program in ("k3s", "k3s-server") or (is_published and socket.program in _PUBLISHERS):
        return False
    if member.is_up and socket.port in {url.port for name in LISTENERS for url in urls_of(member.live_config, name)}:
        return False
    # An etcd that the first visit did not see is this member, started again since.
    others = {other.process.pid for other in model.members if other.host is member.host and other.process}
    return socket.program != "etcd" or socket.pid in others


def _give_way(member: Member, clashes: list[tuple[str, Url, Socket]]) -> Fix | None:
    """Drop the addresses that are taken, if no known client dials etcd there."""
    host, sockets = member.host, [socket for _setting, _url, socket in clashes]
    settings: dict[str, str | None] = {}
    for name in dict.fromkeys(name for name, _url, _socket in clashes):
        port = next((port for port in LISTEN if LISTEN[port] == name), None)
        if port is None and (member.pod or name != "listen-metrics-urls"):
            return None
        wanted = _expected_urls(member, port) if port else []
        changes = {url: _free_parts(url, wanted, sockets) for clash, url, _unused in clashes if clash == name}
        settings[name] = rewritten(member, name, changes) or None
        left = network_urls((settings[name] or "").split(","))
        if port and not (left and all(any(accepts(other, url, host) for other in left) for url in wanted)):
            return None
    told = listed(f"{name} to {value or 'nothing'}" for name, value in settings.items())
    return on_request(f"Leave that address to the other program: set {told}.", change(member, settings))


def _free_parts(listener: Url, wanted: list[Url], sockets: list[Socket]) -> list[Url]:
    """A wildcard can shrink to the addresses that are needed and free."""
    hosts = [url.host for url in wanted if url.address and url.port == listener.port] + ["127.0.0.1"]
    parts = [replace(listener, host=host) for host in hosts if listener.is_wildcard]
    return [url for url in parts if not any(_overlaps(socket, url) for socket in sockets)]


def _expected_urls(member: Member, port: Port) -> list[Url]:
    return urls_of(member.config, ADVERTISE[port]) + dialled_urls(member, port)
