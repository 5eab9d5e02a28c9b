"""A rotation to the user's own CA. One host keeps its certificate until the end, and the controller signs."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from .....module_utils._host.protocol import FileChange, WriteFiles
from ...common.wording import listed
from ...formats.x509.certificate import format_time
from ...inventory.options import Options
from ...plan.certificates.given_ca import GivenCa, is_given_key
from ...plan.diffs import certificates_diff
from ...plan.types import EVERYWHERE, Step
from ..engine.types import Blockers
from .phases import RotationPhase
from .state import Rotation, Succession, given_path


def succession_to(given: GivenCa, rotation: Rotation) -> Succession:
    """As it will be read off its host after the first phase. It replaces every CA that is in use."""
    trust = next(trust for trust in rotation.trusts if trust.role != "server")
    old_key_ids, path = given_path(posixpath.dirname(trust.file.path), rotation.unserved)
    return Succession(old_key_ids, given.chain, trust.host, trust.host.file(path), key=None)


def first_step(succession: Succession) -> Step:
    path, reasons = succession.cert.path, (RotationPhase.PREPARE.id,)
    change = FileChange(path, expect=None, text=succession.bundle, findings=reasons)
    diff = certificates_diff(path, (), succession.chain)
    return Step(succession.keeper.name, f"write {path}", (WriteFiles([change]),), reasons, (diff,), "nothing restarts")


def outlook(rotation: Rotation, succession: Succession) -> Iterator[str]:
    new = succession.new
    old, end = listed(each.subject for each in rotation.unserved), format_time(new.not_after)
    yield f"{new.subject} takes the place of {old}. It expires at {end}, and no leaf outlives it."
    if not new.self_signed:
        yield f"The CA files get {new.subject} alone, so that etcd lets in nothing else that {new.issuer} has signed."
    if len({file.path[-1] for file in rotation.leaves if file.is_used}) > 1:
        yield "Several CAs become one, so a client's certificate and a peer's will then come from the same CA."
    if places := [f"{place.host.name}:{place.path}" for place in rotation.key_places_of(succession)]:
        yield (
            f"The installer signs with the CA's key, so the phase drop sends it, encrypted, to {listed(places)}. "
            "The old key there is then left only in the journal: keep a copy if you still need it."
        )
    else:
        yield "The CA's key stays on the controller. Later renewals need it as raftmend_ca_key."


def against_given_ca(given: GivenCa, rotation: Rotation, options: Options) -> Blockers:
    """What would otherwise stop a later phase."""
    succession = succession_to(given, rotation)
    for file in filter(succession.must_reissue, rotation.leaves):
        for why in given.why_not_sign(file.successor(options)):
            yield file.host.name, f"raftmend_ca_cert cannot sign the successor of {file}. {why}"
    for place in rotation.key_places_of(succession):
        key = place.host.file(place.path)
        if key.sha256 and not succession.has_old_key(key):
            yield place.host.name, f"{key.path} is where the new key goes, and holds another CA's. Move it away."
        if given.certificate.key_type == "Ed25519" and place.is_for_kubeadm:
            yield place.host.name, f"kubeadm signs with {key.path}, and cannot read an Ed25519 key. Use RSA or ECDSA."


def against_other_variables(rotation: Rotation, options: Options) -> Blockers:
    """A rotation goes on with the CA that it began with."""
    way_back = "or take it back with raftmend.etcd.rollback."
    for each in rotation.successions:
        begun = f"A rotation to {each.new.subject} has begun, and {each.keeper.name} has that CA in {each.cert.path}."
        if each.key and rotation.wanted:
            yield EVERYWHERE, f"{begun} Finish it without raftmend_ca_cert and raftmend_ca_key, {way_back}"
        elif not each.key and (rotation.wanted != each.new or not is_given_key(options)):
            yield EVERYWHERE, f"{begun} Finish it with the same raftmend_ca_cert and raftmend_ca_key, {way_back}"
