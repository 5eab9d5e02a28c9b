"""How far the move to TLS has come, read off the cluster."""

from __future__ import annotations

from copy import copy
from typing import TypeVar

from ...inventory.options import Options
from ...model.cluster import Model
from ...model.services import Member, Service
from ...plan.certificates.given_ca import read_given_ca
from ...plan.history import unloaded_changes
from .credentials import Credentials
from .phases import ROLLING, TlsPhase
from .settings import Goals, with_tls

AnyService = TypeVar("AnyService", bound=Service)


class Move:
    def __init__(self, model: Model, options: Options) -> None:
        self.model, self.options = model, options
        self.goals = Goals(model, options.tls_port_offset)
        self.given_ca = read_given_ca(model, options)
        self.credentials = Credentials(model, options, self.given_ca)
        self.services = list(dict.fromkeys(service for cluster in model.clusters for service in cluster.services))

    def is_done(self, phase: TlsPhase) -> bool:
        if phase is TlsPhase.PREPARE:
            return not self.credentials.needs_ca
        if phase is TlsPhase.LEAVES:
            return self.credentials.is_complete
        return not any(self.has_work(phase, service) for service in self.services)

    def has_work(self, phase: TlsPhase, service: Service) -> bool:
        moves_entry = phase is TlsPhase.PEERS and isinstance(service, Member) and secure_peer_urls(service)
        return bool(moves_entry or self.goals.settings(phase, service)) or self.awaits_restart(phase, service)

    def awaits_restart(self, phase: TlsPhase, service: Service) -> bool:
        """Nothing records what a config file held when the process read it, so the journal is asked too."""
        is_journalled = any(phase.id in change["findings"] for change in unloaded_changes(service))
        return is_journalled or bool(service.process and self.goals.settings(phase, as_running(service)))

    @property
    def moving(self) -> list[Service]:
        return [service for service in self.services if any(self.has_work(phase, service) for phase in ROLLING)]


def secure_peer_urls(member: Member) -> tuple[str, ...]:
    """Empty where the member list has them already."""
    stored = member.stored.peer_urls if member.stored else ()
    wanted = tuple(dict.fromkeys(map(with_tls, stored)))
    return wanted if wanted != stored else ()


def as_running(service: AnyService) -> AnyService:
    running = copy(service)
    running.config = service.live_config
    return running
