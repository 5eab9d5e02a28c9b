"""How far a rotation has come, read off the cluster. Nothing but the new CA's files records that one runs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ...diagnosis.checks.cert.leaf_files import LeafFile, leaf_files
from ...formats.x509.certificate import Certificate, key_id
from ...formats.x509.pem import read_chain
from ...model.cluster import Model
from ...model.host import File, Host
from ...model.pki import Trust
from ...model.services import Service
from ...plan.history import unloaded_changes
from ..renewal.readers import changed_since
from .phases import RotationPhase

# Beside a member's CA file, where the collection looks for CAs and their keys anyway.
# The name says which keys it replaces, and whether it is the user's own CA, whose key no host has.
_NEXT = re.compile(r"next-(?P<old>[0-9a-f]{12}(?:-[0-9a-f]{12})*)(?P<given>-given)?-ca\.crt")


def _key_ids(old: Iterable[Certificate]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.key_id[:12] for each in old))


def next_paths(directory: str, old: Iterable[Certificate]) -> tuple[str, str]:
    stem = posixpath.join(directory, f"next-{'-'.join(_key_ids(old))}-ca")
    return f"{stem}.crt", f"{stem}.key"


def given_path(directory: str, old: Iterable[Certificate]) -> tuple[tuple[str, ...], str]:
    """With the beginnings of the old keys' ids, as its name has them."""
    key_ids = _key_ids(old)
    return key_ids, posixpath.join(directory, f"next-{'-'.join(key_ids)}-given-ca.crt")


def is_next_authority(path: str) -> bool:
    return bool(_NEXT.fullmatch(posixpath.basename(path)))


@dataclass(frozen=True, eq=False)
class Succession:
    """A new CA, and those that it replaces, which by the end are gone from every file."""

    old_key_ids: tuple[str, ...]
    # The new CA, then its issuers up to the root.
    chain: tuple[Certificate, ...]
    keeper: Host
    cert: File
    # None where the controller has it.
    key: File | None

    @property
    def new(self) -> Certificate:
        return self.chain[0]

    @property
    def bundle(self) -> str:
        return "".join(certificate.pem for certificate in self.chain)

    def replaces(self, certificate: Certificate) -> bool:
        """The user's CA may be the old one, signed anew for the same key."""
        return certificate.key_id.startswith(self.old_key_ids) and certificate != self.new

    def must_reissue(self, file: LeafFile) -> bool:
        if file.leaf.signed_by(self.new):
            return any(self.replaces(each) and each not in self.chain for each in file.identity.chain[1:])
        return file.issuer is not None and self.replaces(file.path[-1])

    def has_old_key(self, file: File) -> bool:
        is_old = file.public_key is not None and key_id(file.public_key).startswith(self.old_key_ids)
        return is_old and not self.has_new_key(file)

    def has_new_key(self, file: File) -> bool:
        return file.public_key is not None and key_id(file.public_key) == self.new.key_id


@dataclass(frozen=True)
class KeyPlace:
    succession: Succession
    host: Host
    path: str

    @property
    def is_for_kubeadm(self) -> bool:
        return self.path.endswith("/etcd/ca.key")


class Rotation:
    def __init__(self, model: Model, wanted: Certificate | None = None) -> None:
        """`wanted` is the user's own CA."""
        self.model, self.wanted = model, wanted
        self.leaves = list(leaf_files(model.clusters))
        self.trusts = [trust for cluster in model.clusters for trust in cluster.trusts]
        self.services = list(dict.fromkeys(service for cluster in model.clusters for service in cluster.services))
        self.successions = [succession for host in model.hosts.values() for succession in _successions(host)]

    @cached_property
    def phase(self) -> RotationPhase:
        """The first phase with work left. If an installer has undone a phase meanwhile, that phase comes again."""
        if self.unserved or not self.successions:
            return RotationPhase.PREPARE
        if any(self.with_new(trust) != trust.roots for trust in self.trusts) or self.unaware(holding_old=True):
            return RotationPhase.TRUST
        if self.old_leaves:
            return RotationPhase.LEAVES
        holds_old = any(map(self.holds_old, self.trusts))
        return (
            RotationPhase.DROP
            if holds_old or self.unaware(holding_old=False) or self.key_places
            else RotationPhase.TIDY
        )

    def successor(self, certificate: Certificate) -> Succession | None:
        return next((succession for succession in self.successions if succession.replaces(certificate)), None)

    @cached_property
    def unserved(self) -> list[Certificate]:
        """The CAs in use for which no successor has been made."""
        new = {succession.new.key_id for succession in self.successions}
        waiting = [each for each in self._anchors if each.key_id not in new and not self.successor(each)]
        waiting = [each for each in waiting if each != self.wanted]
        # A root that stayed in a CA file would go on vouching for its old intermediate.
        known = [root for trust in self.trusts for root in trust.roots]
        below = list(dict.fromkeys([*waiting, *filter(None, [self.wanted])]))
        above = _issuers(below, [*known, *(each for file in self.leaves for each in file.identity.chain[1:])])
        return [*waiting, *(each for each in above if each in known and not self.successor(each))]

    @cached_property
    def hierarchies(self) -> list[list[Certificate]]:
        """Each gets one new CA: a CA in use, then the intermediates below it and the trusted CAs above it."""
        found: list[list[Certificate]] = []
        for old in (each for each in self.unserved if each in self._anchors):
            below = (each for file in self.leaves if file.is_used and old in file.path for each in file.path[1:])
            found.append(list(dict.fromkeys([old, *below, *_issuers([old], self.unserved)])))
        return found or [[each] for each in self.unserved]

    @cached_property
    def _anchors(self) -> list[Certificate]:
        in_use = {file.path[-1].key_id: file.path[-1] for file in self.leaves if file.is_used and file.issuer}
        return list(in_use.values())

    @property
    def has_wanted(self) -> bool:
        """The user's own CA is the cluster's, and no rotation is under way."""
        return not self.successions and not self.unserved and self._anchors == [self.wanted]

    @cached_property
    def old_leaves(self) -> list[tuple[LeafFile, Succession]]:
        files = [file for file in self.leaves if file.issuer]
        return [(file, each) for file in files for each in self.successions if each.must_reissue(file)]

    def holds_old(self, trust: Trust) -> bool:
        return any(map(self.successor, trust.roots))

    def with_new(self, trust: Trust) -> tuple[Certificate, ...]:
        """The old CA stays first for as long as its key is the one that the installer signs with."""
        added = (each.new for root in trust.roots if (each := self.successor(root)))
        return (*trust.roots, *(new for new in dict.fromkeys(added) if new not in trust.roots))

    def without_old(self, trust: Trust) -> tuple[Certificate, ...]:
        return tuple(dict.fromkeys(each.new if (each := self.successor(root)) else root for root in trust.roots))

    def unaware(self, holding_old: bool) -> list[Service]:
        """Those whose process started before their CA file got the new CA, or lost the old one."""
        return [
            service
            for service in self.services
            for trust in service.trusts.values()
            if self.holds_old(trust) is holding_old and any(each.new in trust.roots for each in self.successions)
            if _has_not_read(service, trust.file)
        ]

    @cached_property
    def key_places(self) -> list[KeyPlace]:
        """Where the new key has yet to go: over each copy of the old, and wherever else the installer needs it."""
        return [place for succession in self.successions for place in self.key_places_of(succession)]

    def key_places_of(self, succession: Succession) -> Iterator[KeyPlace]:
        return self._key_places(succession) if succession.key else self._installers_key_places(succession)

    def _installers_key_places(self, succession: Succession) -> Iterator[KeyPlace]:
        """The user's key goes only where kubespray or kubeadm has been signing, and to kubespray's first host."""
        places: dict[KeyPlace, Trust] = {}
        for trust in (trust for trust in self.trusts if trust.role != "server"):
            if any(root == succession.new or succession.replaces(root) for root in trust.roots):
                places.setdefault(KeyPlace(succession, trust.host, usual_key_path(trust.file.path)), trust)
        kubesprays = [place for place, trust in places.items() if _kubespray_signs(trust)]
        for place, trust in places.items():
            key, is_pod = place.host.file(place.path), bool(trust.service and trust.service.manifest)
            has_signed = succession.has_old_key(key) and (place in kubesprays or (is_pod and place.is_for_kubeadm))
            if has_signed or (place in kubesprays[:1] and not succession.has_new_key(key)):
                yield place

    def _key_places(self, succession: Succession) -> Iterator[KeyPlace]:
        files = [(host, file) for host in self.model.hosts.values() for file in host.files.values()]
        old = [(host, file) for host, file in files if succession.has_old_key(file)]
        holders = {host for host, file in files if succession.has_new_key(file) and file is not succession.key}
        holders |= {host for host, _unused in old}
        yield from (KeyPlace(succession, host, file.path) for host, file in old)
        trust = next((trust for trust in self.trusts if trust.role != "server" and succession.new in trust.roots), None)
        # kubespray makes a CA of its own where the first etcd host has no key.
        if trust and trust.host not in holders and (not holders or is_kubesprays(trust)):
            yield KeyPlace(succession, trust.host, usual_key_path(trust.file.path))


def is_kubesprays(trust: Trust) -> bool:
    return trust.service is not None and trust.service.installer == "kubespray"


def _kubespray_signs(trust: Trust) -> bool:
    return is_kubesprays(trust) and trust.host.variables.get("cert_management") != "none"


def _issuers(certificates: list[Certificate], candidates: list[Certificate]) -> list[Certificate]:
    """Those above them, at any height."""
    found = list(certificates)
    for below in found:
        above = (each for each in dict.fromkeys(candidates) if not below.self_signed and below.signed_by(each))
        found += [each for each in above if each not in found]
    return found[len(certificates) :]


def usual_key_path(ca_path: str) -> str:
    stem, suffix = posixpath.splitext(ca_path)
    return f"{stem}-key.pem" if suffix == ".pem" else f"{stem}.key"


def _successions(host: Host) -> Iterator[Succession]:
    for path, file in host.files.items():
        if named := _NEXT.fullmatch(posixpath.basename(path)):
            key = None if named["given"] else host.file(f"{path.removesuffix('.crt')}.key")
            if chain := read_chain(file.text or "").certificates:
                yield Succession(tuple(named["old"].split("-")), chain[:1] if key else chain, host, file, key)


def _has_not_read(service: Service, file: File) -> bool:
    if service.process is None:
        return False
    journalled = any(change["path"] == file.real_path for change in unloaded_changes(service))
    return journalled or changed_since(file, service.process.started)
