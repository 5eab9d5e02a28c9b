"""How far a rotation has come, read off the cluster. Nothing but the new CA's two files records that one runs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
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
_NEXT = re.compile(r"next-([0-9a-f]{12})-ca\.crt")


def next_paths(directory: str, old: Certificate) -> tuple[str, str]:
    stem = posixpath.join(directory, f"next-{old.key_id[:12]}-ca")
    return f"{stem}.crt", f"{stem}.key"


def is_next_authority(path: str) -> bool:
    return bool(_NEXT.fullmatch(posixpath.basename(path)))


@dataclass(frozen=True)
class Succession:
    """A new CA, and the one that it replaces, which by the end is gone from every file."""

    old_key_id: str
    new: Certificate
    keeper: Host
    cert: File
    key: File

    def replaces(self, certificate: Certificate) -> bool:
        return certificate.key_id.startswith(self.old_key_id)

    def has_old_key(self, file: File) -> bool:
        return file.public_key is not None and key_id(file.public_key).startswith(self.old_key_id)

    def has_new_key(self, file: File) -> bool:
        return file.public_key is not None and key_id(file.public_key) == self.new.key_id


@dataclass(frozen=True)
class KeyPlace:
    succession: Succession
    host: Host
    path: str


class Rotation:
    def __init__(self, model: Model) -> None:
        self.model = model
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
        anchors = {file.path[-1].key_id: file.path[-1] for file in self.leaves if file.is_used and file.issuer}
        return [each for each in anchors.values() if each.key_id not in new and not self.successor(each)]

    @cached_property
    def old_leaves(self) -> list[tuple[LeafFile, Succession]]:
        return [(file, each) for file in self.leaves if file.issuer and (each := self.successor(file.path[-1]))]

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
        return [place for succession in self.successions for place in self._key_places(succession)]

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


def usual_key_path(ca_path: str) -> str:
    stem, suffix = posixpath.splitext(ca_path)
    return f"{stem}-key.pem" if suffix == ".pem" else f"{stem}.key"


def _successions(host: Host) -> Iterator[Succession]:
    for path, file in host.files.items():
        if named := _NEXT.fullmatch(posixpath.basename(path)):
            for new in read_chain(file.text or "").certificates[:1]:
                yield Succession(named[1], new, host, file, host.file(f"{path.removesuffix('.crt')}.key"))


def _has_not_read(service: Service, file: File) -> bool:
    if service.process is None:
        return False
    journalled = any(change["path"] == file.real_path for change in unloaded_changes(service))
    return journalled or changed_since(file, service.process.started)
