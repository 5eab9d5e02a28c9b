"""Values that a step needs and only an earlier step can give: public keys, signatures, sealed keys."""

from __future__ import annotations

import base64
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ...common.errors import RaftmendError
from ...formats.x509.certificate import Certificate, key_id
from ...formats.x509.envelope import envelope
from ...formats.x509.issue import Template, Unsigned, replace_certificates, sign_with, to_be_signed

# ansible-core depends on cryptography, but ansible-test imports every file without it.
with suppress(ImportError):
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes


@dataclass
class StepOutputs:
    """What the steps so far have returned. Nothing in it is secret."""

    outputs: dict[str, Any] = field(default_factory=dict)
    unsigned: dict[str, Unsigned] = field(default_factory=dict)
    signed: dict[str, Certificate] = field(default_factory=dict)


class Deferred(ABC):
    @abstractmethod
    def value(self, step_outputs: StepOutputs, ca_key: str | None) -> Any:
        """`ca_key` is the controller's own, which is passed along and never stored."""


@dataclass(frozen=True)
class Output(Deferred):
    name: str

    def value(self, step_outputs: StepOutputs, ca_key: str | None) -> Any:
        return step_outputs.outputs[self.name]


@dataclass(frozen=True)
class SigningRequest(Deferred):
    """A certificate to be signed. Its value is the message for the CA's host; the signature returns under `name`."""

    name: str
    template: Template
    public_key: str | Output
    # None for a self-signed one.
    issuer: Certificate | None
    now: datetime
    on_controller: bool = False
    # What an outside CA has signed already.
    ready: Certificate | None = None
    # When it must be valid, if that is before `now`.
    start: datetime | None = None

    def _unsigned(self, step_outputs: StepOutputs) -> Unsigned:
        if self.name not in step_outputs.unsigned:
            public_key = resolve(self.public_key, step_outputs, None)
            step_outputs.unsigned[self.name] = to_be_signed(
                self.template, public_key, self.issuer, self.now, self.start
            )
        return step_outputs.unsigned[self.name]

    def value(self, step_outputs: StepOutputs, ca_key: str | None) -> list[str | None]:
        unsigned = self._unsigned(step_outputs)
        return [base64.b64encode(unsigned.tbs).decode(), unsigned.digest]

    def certificate(self, step_outputs: StepOutputs, ca_key: str | None) -> Certificate:
        if self.ready:
            return self.ready
        if self.name not in step_outputs.signed:
            unsigned = self._unsigned(step_outputs)
            step_outputs.signed[self.name] = (
                sign_with(unsigned, ca_key or "")
                if self.on_controller
                else unsigned.assemble(base64.b64decode(step_outputs.outputs[self.name]))
            )
        return step_outputs.signed[self.name]


@dataclass(frozen=True)
class CertificateText(Deferred):
    """A file's text with the ordered certificate in place of its own."""

    order: SigningRequest
    text: str
    intermediates: tuple[Certificate, ...] = ()

    def value(self, step_outputs: StepOutputs, ca_key: str | None) -> str:
        return replace_certificates(self.text, (self.order.certificate(step_outputs, ca_key), *self.intermediates))


@dataclass(frozen=True)
class SealedCaKey(Deferred):
    """The controller's key, encrypted to the host that is to keep it."""

    recipient: Output

    def value(self, step_outputs: StepOutputs, ca_key: str | None) -> str:
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        return envelope(_load_key(ca_key or "").private_bytes(*form), self.recipient.value(step_outputs, None))


def resolve(value: Any, step_outputs: StepOutputs, ca_key: str | None) -> Any:
    if isinstance(value, Deferred):
        return value.value(step_outputs, ca_key)
    if isinstance(value, dict):
        return {key: resolve(item, step_outputs, ca_key) for key, item in value.items()}
    if hasattr(value, "_fields"):
        return value._make(resolve(field, step_outputs, ca_key) for field in value)
    if isinstance(value, list | tuple):
        return [resolve(item, step_outputs, ca_key) for item in value]
    return value


def _load_key(pem: str) -> PrivateKeyTypes:
    try:
        return serialization.load_pem_private_key(pem.encode("ascii", "replace"), password=None)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        raise RaftmendError("raftmend_ca_key must be the text of a PEM private key without a passphrase.") from None


def private_key_id(pem: str) -> str:
    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return key_id(_load_key(pem).public_key().public_bytes(*form).decode())
