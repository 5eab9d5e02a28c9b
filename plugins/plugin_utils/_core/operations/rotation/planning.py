"""The plan for a rotation's present phase. A phase is planned whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...common.errors import RaftmendError
from ...common.wording import listed
from ...diagnosis.remedies import CopyKey, MoveAside, Reissue, Remedy, Restart, SetTrust
from ...inventory.options import Options
from ...plan.certificates.given_ca import read_given_ca
from ...plan.planner import make_plan
from ...plan.types import EVERYWHERE, Plan, Request, refused
from ..renewal.due import unread_hosts
from . import authority, given
from .phases import RotationPhase
from .state import Rotation


def plan_phase(rotation: Rotation, options: Options) -> Plan:
    try:
        return _plan(rotation, options)
    except RaftmendError as error:
        return refused(rotation.phase.id, [(EVERYWHERE, str(error))])


def _plan(rotation: Rotation, options: Options) -> Plan:
    phase = rotation.phase
    if phase is RotationPhase.PREPARE and (given_ca := read_given_ca(rotation.model, options)):
        succession = given.succession_to(given_ca, rotation)
        return Plan((given.first_step(succession),), notes=(*given.outlook(rotation, succession), *_outlook(rotation)))
    if phase is RotationPhase.PREPARE:
        steps = (step for old in rotation.hierarchies for step in authority.steps_for(rotation, old, options))
        return Plan(tuple(steps), notes=tuple(_outlook(rotation)))
    remedies = {
        RotationPhase.TRUST: _trust,
        RotationPhase.LEAVES: _leaves,
        RotationPhase.DROP: _drop,
        RotationPhase.TIDY: _tidy,
    }[phase]
    plan = make_plan(rotation.model, [Request(phase.id, "", tuple(remedies(rotation, options)))], options)
    return Plan(refusals=plan.refusals) if plan.refusals else replace(plan, override_notes=(), override_files={})


def _outlook(rotation: Rotation) -> Iterator[str]:
    readers = [service for service in rotation.services if service.trusts]
    yield (
        f"The later phases replace {len(rotation.leaves)} leaves, and restart {listed(readers, most=12)} twice, one at "
        "a time. Clients outside the inventory lose access unless they catch up: see raftmend_until."
    )
    for old in () if rotation.wanted else rotation.hierarchies:
        if {each.key_id for each in old}.isdisjoint(other.certificate.key_id for other in rotation.model.authorities):
            yield f"No host has the key of {old[0].subject}. The new CA's key will lie beside the CA file on one host."
    used = [] if rotation.wanted else [file.path[1] for file in rotation.leaves if file.is_used and file.issuer]
    for issuer in dict.fromkeys(each for each in used if not each.self_signed):
        yield (
            f"{issuer.subject} is an intermediate of {issuer.issuer}. The new CA is self-signed, so etcd leaves that "
            "hierarchy. To stay in it, give the next CA as raftmend_ca_cert and raftmend_ca_key."
        )
    for name in unread_hosts(rotation.model):
        yield f"{name} could not be read. No leaf is replaced until it can be."


def _trust(rotation: Rotation, _options: Options) -> Iterator[Remedy]:
    yield from (SetTrust(each, roots) for each in rotation.trusts if (roots := rotation.with_new(each)) != each.roots)
    yield from map(Restart, rotation.unaware(holding_old=True))


def _leaves(rotation: Rotation, options: Options) -> Iterator[Remedy]:
    """With new keys, since whoever had the old CA's key often had these too."""
    for file, succession in rotation.old_leaves:
        template, above = file.successor(options, above=succession.chain[1:]), succession.chain[:-1]
        yield Reissue(file.identity, succession.new, new_key=True, template=template, intermediates=above)


def _drop(rotation: Rotation, _options: Options) -> Iterator[Remedy]:
    holding = [trust for trust in rotation.trusts if rotation.holds_old(trust)]
    yield from (SetTrust(trust, rotation.without_old(trust)) for trust in holding)
    yield from map(Restart, rotation.unaware(holding_old=False))
    for place in rotation.key_places:
        # In the same step as the CA file, so that the installer never finds a key that does not fit.
        readers = tuple(trust.service for trust in holding if trust.service and trust.host is place.host)
        if key := place.succession.key:
            yield CopyKey(place.succession.keeper, key.path, place.host, place.path, readers[:1])
        else:
            yield CopyKey(None, "", place.host, place.path, readers[:1])


def _tidy(rotation: Rotation, _options: Options) -> Iterator[Remedy]:
    for each in rotation.successions:
        yield from (MoveAside(each.keeper, file.path) for file in (each.key, each.cert) if file and file.sha256)
