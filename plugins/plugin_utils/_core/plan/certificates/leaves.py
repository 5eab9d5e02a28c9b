"""Draft new certificates and keys, and the steps that must come before they can be written."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from .....module_utils._host.protocol import MakeKey, MakeRecipient, SealKey, Sign
from ...common.errors import RaftmendError
from ...common.json_type import Json
from ...diagnosis.checks.cert.trust import is_revoked
from ...diagnosis.remedies import CopyKey, Reissue
from ...discovery.apiserver_files import why_key_must_stay
from ...formats.x509.certificate import Certificate, format_time, key_id
from ...formats.x509.issue import Template
from ...formats.x509.template import parse_san
from ...model.addresses import LISTEN
from ...model.cluster import Model
from ...model.host import File, Host
from ...model.pki import Authority, Identity
from ..diffs import describe, describe_certificate, key_diff
from ..drafts import Draft, Drafts
from ..installer_overrides.kubespray import master_copy
from ..types import Diff, Refused, Step, Task, reasons_of
from .signing import CertificateText, Output, SealedCaKey, SigningRequest, private_key_id

# The stages of preparation, in their order: each may need what the one before returns.
_TITLES: dict[type, str] = {
    MakeKey: "make new keys, which stay on this host",
    MakeRecipient: "make a one-time key, so that private keys can be sent here encrypted",
    SealKey: "encrypt keys to the hosts that keep copies",
    Sign: "sign with the CA's key",
}
Preparation = MakeKey | MakeRecipient | SealKey | Sign


class Leaves:
    def __init__(self, model: Model, drafts: Drafts, ca_key: str | None) -> None:
        self._model = model
        self._drafts = drafts
        self._ca_key = ca_key
        self._instructions: dict[tuple[type, str], dict[str, Preparation]] = defaultdict(dict)
        self._tasks: dict[tuple[type, str], list[Task]] = defaultdict(list)
        self.issued: list[tuple[Identity, Template]] = []
        self.notes: list[str] = []
        # One host with a wrong clock must not set the dates.
        self.now = statistics.median_low([host.now for host in model.hosts.values()])

    @cached_property
    def _controller_key(self) -> str | None:
        return private_key_id(self._ca_key) if self._ca_key else None

    def start_after(self, old: Certificate) -> datetime:
        return start_after(self._model, old, self.now)

    def steps(self) -> Iterator[Step]:
        for stage, title in _TITLES.items():
            for (instruction, host), instructions in self._instructions.items():
                if instruction == stage:
                    yield Step(host, title, tuple(instructions.values()), reasons_of(self._tasks[instruction, host]))

    def reissue(self, wishes: Sequence[tuple[Task, Reissue]]) -> None:
        by_file: dict[Draft, list[Reissue]] = defaultdict(list)
        for task, wish in wishes:
            by_file[self._drafts.open(task, wish.identity.host, wish.identity.cert)].append(wish)
        renewed_keys = {
            _key_name(wish.identity) for _unused, wish in wishes if wish.new_key or not wish.identity.key.public_key
        }
        for draft, merged in by_file.items():
            try:
                self._reissue(draft, merged, _key_name(merged[0].identity) in renewed_keys)
            except RaftmendError as error:
                raise Refused(str(error), draft.tasks) from None
        self._check_shared_keys(renewed_keys)

    def copy_key(self, task: Task, remedy: CopyKey) -> None:
        draft = self._drafts.open(task, remedy.host, remedy.host.file(remedy.path))
        draft.readers += remedy.readers
        self._send_key(remedy.source, {"path": remedy.source_path}, draft)

    def _reissue(self, draft: Draft, wishes: list[Reissue], new_key: bool) -> None:
        identity, issuer = wishes[0].identity, wishes[0].issuer
        if any(wish.issuer.key_id != issuer.key_id for wish in wishes):
            raise RaftmendError(f"{draft.path} serves in roles that need different CAs. Give each role its own file.")
        for file in (identity.cert, identity.key):
            if file.error and not file.missing:
                raise RaftmendError(f"{file.path} {file.error}.")
        if issuer.not_after <= self.now:
            raise RaftmendError(f"The CA {issuer.subject} expired at {format_time(issuer.not_after)}.")
        if not new_key and (why := why_key_must_go(self._model, identity)):
            raise RaftmendError(why)
        template = _template(wishes)
        ready = next(iter(wishes[0].signed), None)
        authority = None if ready else self.authority(issuer)
        public_key = self._new_key(identity, draft.tasks) if new_key else str(identity.key.public_key)
        name = f"certificate {identity.host.name} {draft.path}"
        start = self.start_after(identity.leaf or issuer)
        order = SigningRequest(name, template, public_key, issuer, self.now, authority is None, ready, start)
        if authority:
            self.prepare(authority.host, Sign(name, {"path": authority.key.path}, order), draft.tasks)
        # What the old chain held above its leaf still leads to the root, if the issuer is the same.
        same = identity.leaf is not None and identity.leaf.signed_by(issuer)
        above = identity.chain[1:] if same else () if issuer.self_signed else (issuer,)
        above = above if wishes[0].intermediates is None else wishes[0].intermediates
        above = wishes[0].signed[1:] if ready else above
        self._install(draft, order, above, identity.leaf)
        self._keep_master_copy(identity, draft, order, above)
        self.issued.append((identity, template))

    def _install(
        self, draft: Draft, order: SigningRequest, above: tuple[Certificate, ...], old: Certificate | None
    ) -> None:
        template, issuer = order.template, order.issuer
        lifetime = min(template.lifetime, issuer.not_after - self.now) if issuer else template.lifetime
        signer = issuer.subject if issuer else template.name
        after = describe(template.name, signer, template.sans, template.usages, self.now + lifetime)
        after += "with a new key\n" if isinstance(order.public_key, Output) else ""
        draft.content["text"] = CertificateText(order, draft.text or "", above)
        draft.diff = Diff(draft.path, describe_certificate(old) if old else "", after)

    def authority(self, issuer: Certificate) -> Authority | None:
        """None where the controller holds the key."""
        found = next((each for each in self._model.authorities if each.certificate.key_id == issuer.key_id), None)
        if found or self._controller_key == issuer.key_id:
            return found
        given = "raftmend_ca_key is another key" if self._ca_key else "Give it as raftmend_ca_key"
        raise RaftmendError(f"No host that was read has the key of the CA {issuer.subject}. {given}.")

    def _new_key(self, identity: Identity, tasks: list[Task]) -> Output:
        name = _key_name(identity)
        old = identity.leaf.key_type if identity.leaf else "unsupported"
        weak = old == "unsupported" or (old.startswith("RSA") and int(old.split()[1]) < 2048)
        self.prepare(identity.host, MakeKey(name, "RSA 2048" if weak else old), tasks)
        for task in tasks:
            draft = self._drafts.open(task, identity.host, identity.key)
            draft.content["key"] = {"staged": name}
            draft.diff = draft.diff or key_diff(draft.path, "a new private key, made on this host")
            user = identity.service and identity.service.launch.user
            if identity.key.missing and user:
                draft.access["owner"] = user
        return Output(name)

    def _keep_master_copy(
        self, identity: Identity, draft: Draft, order: SigningRequest, above: tuple[Certificate, ...]
    ) -> None:
        copies = master_copy(self._model, identity, self.notes)
        if copies is None:
            return
        keeper, cert, key = copies
        new_key = isinstance(order.public_key, Output)
        # If the installer's copy was not read, send the key only when the certificate gets a new one.
        stale = not identity.key_matches if key.unchecked else not _holds(key, identity.key.public_key)
        for task in draft.tasks:
            copy = self._drafts.open(task, keeper, cert)
            if not new_key and not stale:
                copy.content["beside_key"] = {"path": key.path, "public_key": identity.key.public_key}
            else:
                key_copy = self._drafts.open(task, keeper, key)
                key_copy.is_copy = True
                source = {"staged": _key_name(identity)} if new_key else {"path": identity.key.path}
                self._send_key(identity.host, source, key_copy)
        copy.is_copy = True
        self._install(copy, order, above, None)
        copy.diff = Diff(copy.path, "", f"the new certificate of {identity.host.name}\n")

    def _send_key(self, source: Host | None, key: Json, draft: Draft) -> None:
        recipient, sealed = f"recipient {draft.host.name}", f"sealed {draft.host.name} {draft.path}"
        self.prepare(draft.host, MakeRecipient(recipient), draft.tasks)
        if source:
            self.prepare(source, SealKey(sealed, key, Output(recipient)), draft.tasks)
        draft.content["key"] = {"sealed": Output(sealed) if source else SealedCaKey(Output(recipient))}
        sender = source.name if source else "the controller"
        draft.diff = key_diff(draft.path, f"the private key from {sender}, sent encrypted")

    def prepare(self, host: Host, instruction: Preparation, tasks: list[Task]) -> None:
        self._instructions[type(instruction), host.name][instruction.output] = instruction
        self._tasks[type(instruction), host.name] += tasks

    def _check_shared_keys(self, renewed: set[str]) -> None:
        for identity in (identity for cluster in self._model.clusters for identity in cluster.identities):
            key = self._drafts.find(identity.host, identity.key)
            cert = self._drafts.find(identity.host, identity.cert)
            if key and _key_name(identity) in renewed and identity.key_matches and not (cert and cert.content):
                raise Refused(f"{identity.cert.path} would lose its key, {identity.key.path}.", key.tasks)
            if key and _key_name(identity) in renewed and (why := why_key_must_stay(self._model, identity)):
                raise Refused(why, key.tasks)


def why_key_must_go(model: Model, identity: Identity) -> str | None:
    if not any(is_revoked(identity, member, port) for member in model.members for port in LISTEN):
        return None
    return (
        f"{identity.cert.path} is revoked, and a new certificate would let its key in again. Find out why. With the "
        "CA's key at hand, raftmend.etcd.renew_certs -e raftmend_renew_keys=true replaces the key; else do so by hand."
    )


def start_after(model: Model, old: Certificate, now: datetime) -> datetime:
    """A host whose clock is behind, and which accepts the old certificate, must accept the new one."""
    return min([now, *(host.now for host in model.hosts.values() if host.now >= old.not_before)])


def _key_name(identity: Identity) -> str:
    return f"key {identity.host.name} {identity.key.inode or identity.key.path}"


def _holds(file: File, public_key: str | None) -> bool:
    return file.public_key is not None and public_key is not None and key_id(file.public_key) == key_id(public_key)


def _template(wishes: list[Reissue]) -> Template:
    identity, issuer = wishes[0].identity, wishes[0].issuer
    template = next((wish.template for wish in wishes if wish.template), None)
    if template is None:
        if identity.leaf is None or not identity.leaf.signed_by(issuer):
            raise RaftmendError(f"{identity.cert.path} holds no certificate of {issuer.subject}, so it is not renewed.")
        template = Template.like(identity.leaf)
    sans = [parse_san(name) for wish in wishes for name in wish.add_sans]
    usages = {usage for wish in wishes for usage in wish.add_usages}
    return replace(
        template,
        sans=tuple(dict.fromkeys([*template.sans, *sans])),
        usages=None if template.usages is None else template.usages | usages,
    )
