"""The plan for one phase. A phase is planned whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...common.errors import RaftmendError
from ...common.wording import listed
from ...diagnosis.remedies import Remedy, Restart, SetPeerUrls
from ...formats.etcd_config.catalog import NO_CLIENT_AUTH, TLS_NOT_IN_FORCE
from ...model.services import Member, Service
from ...plan.backup_timers import with_backup_timers
from ...plan.planner import make_plan
from ...plan.rolling import is_cut_off
from ...plan.types import EVERYWHERE, Plan, Refused, Request, refused
from .known_clients import at_closing
from .move import Move, secure_peer_urls
from .phases import TlsPhase
from .settings import is_half_moved

# The cluster has these for as long as plain HTTP is open beside TLS.
_ON_THE_WAY = (TLS_NOT_IN_FORCE.id, NO_CLIENT_AUTH.id)


def plan_phase(move: Move, phase: TlsPhase) -> Plan:
    try:
        return _plan(move, phase)
    except (RaftmendError, Refused) as error:
        return refused(phase.id, [(EVERYWHERE, str(error))])


def _plan(move: Move, phase: TlsPhase) -> Plan:
    if phase is TlsPhase.PREPARE:
        return Plan(tuple(move.credentials.ca_steps()))
    if phase is TlsPhase.LEAVES:
        remedies = tuple(move.credentials.remedies())
    else:
        remedies = tuple(remedy for service in move.services for remedy in _remedies(move, phase, service))
    request = Request(
        phase.id,
        "",
        remedies,
        # The journal then tells a rollback that it would part the members again.
        critical=phase is TlsPhase.OPEN and any(map(is_cut_off, move.model.members)),
        # These take a listener away, so its clients need not be served afterwards.
        allowed=phase in (TlsPhase.CLOSE, TlsPhase.TIDY),
    )
    options = replace(move.options, allow=(*move.options.allow, *_ON_THE_WAY))
    plan = make_plan(move.model, [request], options)
    if plan.refusals:
        return Plan(refusals=plan.refusals)
    # A phase's values may be temporary. What an installer has to keep is told when the move is complete.
    return with_backup_timers(replace(plan, override_notes=(), override_files={}), move.model)


def _remedies(move: Move, phase: TlsPhase, service: Service) -> Iterator[Remedy]:
    edits = move.goals.edits(phase, service)
    yield from edits
    if move.awaits_restart(phase, service):
        yield Restart(service)
    if not isinstance(service, Member):
        return
    # No other member may restart while this one is out of its peers' reach.
    cannot_wait = phase is TlsPhase.OPEN and is_half_moved(service)
    if cannot_wait:
        yield from move.goals.edits(TlsPhase.PEERS, service)
    if (phase is TlsPhase.PEERS or cannot_wait) and (urls := secure_peer_urls(service)):
        yield SetPeerUrls(service, urls)
    if phase is TlsPhase.CLOSE and edits:
        yield from at_closing(move, service)


def outlook(move: Move, present: TlsPhase) -> Iterator[str]:
    """A preview shows one phase, so the first plan tells of the rest."""
    members = [service for service in move.moving if isinstance(service, Member)]
    ports = sorted({url.port or 0 for member in members for url in move.goals.listeners_to_open(member)})
    if present in (TlsPhase.PREPARE, TlsPhase.LEAVES):
        yield (
            f"The later phases restart {listed(move.moving, most=12)}, one at a time: "
            "a member up to four times, and a kube-apiserver up to twice."
        )
    if ports:
        yield (
            f"For the time of the move, etcd also takes TLS clients on port {listed(ports)}. "
            "To move clients of your own, pause with -e raftmend_until=clients."
        )
