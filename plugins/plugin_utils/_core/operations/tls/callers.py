"""The clients that a phase would cut off. Nothing but their connections tells of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .....module_utils._host.protocol import ListCallers
from ...common.json_type import Json
from ...common.wording import listed
from ...discovery.credentials import demands_certificate
from ...discovery.running import age
from ...discovery.tls_files import LISTENERS_OF
from ...model.addresses import urls_of
from ...model.services import Member
from ...plan.types import Step
from .move import Move, as_running
from .phases import TlsPhase

# The phase before has restarted the members, and a client takes some seconds to dial again.
_REDIAL_SECONDS = 10


class Connected(NamedTuple):
    """Whole sentences about some of a member's clients."""

    who: str
    advice: str


def listing_steps(move: Move, phase: TlsPhase) -> list[Step]:
    steps: list[Step] = []
    for member in _losing_ports(move, phase):
        if member.process:
            seconds = 1 if steps else max(1, _REDIAL_SECONDS - min(age(each) or 0 for each in move.model.members))
            instruction = ListCallers(_output(member), member.process.pid, min(seconds, _REDIAL_SECONDS))
            steps.append(Step(member.host.name, "list the clients that are connected", (instruction,)))
    return steps


def still_connected(move: Move, phase: TlsPhase, outputs: Json) -> Iterator[tuple[str, Connected]]:
    for member in _losing_ports(move, phase):
        if _output(member) not in outputs:
            yield member.host.name, Connected(f"The clients of {member} could not be listed.", "Run again.")
            continue
        running = as_running(member)
        told = _on_closing_ports if phase is TlsPhase.CLOSE else _on_temporary_ports
        yield from ((member.host.name, each) for each in told(move, running, outputs[_output(member)]))


def _losing_ports(move: Move, phase: TlsPhase) -> list[Member]:
    return [member for member in move.model.members if move.has_work(phase, member)]


def _output(member: Member) -> str:
    return f"callers {member.host.name} {member.key}"


def _on_closing_ports(move: Move, member: Member, callers: list[Json]) -> Iterator[Connected]:
    listeners = [url for name in LISTENERS_OF["client"] for url in urls_of(member.config, name)]
    plain, secure = ({url.port for url in listeners if url.is_tls is is_tls} for is_tls in (False, True))
    # etcd serves https metrics with the TLS settings of its client ports.
    metrics = {url.port for url in urls_of(member.config, "listen-metrics-urls") if url.is_tls}
    unchecked = set() if demands_certificate(member, "client") else secure | metrics
    open_to_other_hosts = unchecked | {url.port for url in listeners if not url.is_tls and not url.is_local}
    # Where a port also takes TLS, the kube-apiservers are on it, and have their certificates by now.
    # But one on another host cannot be told from the other programs there.
    doubtful = [
        each
        for each in callers
        if each["port"] in (plain & secure) | unchecked
        and (not _may_be_apiserver(member, each) or (not each["pid"] and each["port"] in open_to_other_hosts))
    ]
    if found := [each for each in callers if each["port"] in plain - secure]:
        places = move.goals.temporary_listeners(member) or [url for url in listeners if url.is_tls]
        yield Connected(
            f"These clients still use plain HTTP: {_named(move, found)}.",
            f"Give each a certificate, move it to https on port {listed(url.port for url in places)}, and run again.",
        )
    if doubtful:
        who = f"These clients are on a port that has not demanded a certificate so far: {_named(move, doubtful)}."
        if shared := [each["address"] for each in doubtful if _may_be_apiserver(member, each)]:
            who += f" The client at {listed(shared)} may be the kube-apiserver, which is ready, or another program."
        yield Connected(who, "Make sure that each uses TLS, with a certificate.")


def _on_temporary_ports(move: Move, member: Member, callers: list[Json]) -> Iterator[Connected]:
    """A process that is connected to both ports loses nothing. An address may stand for several programs."""
    going = {url.port for url in move.goals.temporary_listeners(member)}
    staying = {port - move.goals.offset for port in going if port}
    moved = [each for each in callers if each["port"] in staying and not _may_be_apiserver(member, each)]
    safe = {each["pid"] for each in moved if each["pid"]}
    if found := [each for each in callers if each["port"] in going and each["pid"] not in safe]:
        who, ports = f"These clients still use the temporary port: {_named(move, found)}.", listed(sorted(staying))
        addresses = {each["address"] for each in moved if not each["pid"]}
        if on_both := [each["address"] for each in found if not each["pid"] and each["address"] in addresses]:
            who += f" Port {ports} also has a client at {listed(on_both)}, but that may be another program."
        yield Connected(who, f"Move each to https on port {ports}, and run again.")


def _may_be_apiserver(member: Member, caller: Json) -> bool:
    """Only on the member's own host does a connection show its process."""
    apiservers = member.cluster.apiservers
    if caller["pid"]:
        return any(
            each.host is member.host and each.process and each.process.pid == caller["pid"] for each in apiservers
        )
    return any(each.host is not member.host and caller["address"] in each.host.addresses for each in apiservers)


def _named(move: Move, callers: list[Json]) -> str:
    def name(caller: Json) -> str:
        if caller["pid"]:
            return f"{caller['program']} (process {caller['pid']} on this host, port {caller['port']})"
        hosts = [host.name for host in move.model.hosts.values() if caller["address"] in host.addresses]
        return f"{caller['address']} ({', '.join([*hosts[:1], 'port ' + str(caller['port'])])})"

    return listed(map(name, callers), most=50)
