"""Renewal by an outside CA: requests go into the output directory, and its answers are found beside them."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from .....module_utils._host.protocol import Sign
from ...common.errors import RaftmendError
from ...diagnosis.checks.cert.certificates import verifiers
from ...diagnosis.checks.cert.leaf_files import LeafFile
from ...diagnosis.remedies import Reissue
from ...formats.x509.certificate import Certificate
from ...formats.x509.fields import ALT_NAMES, read_alt_names
from ...formats.x509.issue import Template, UnsignedRequest, fits, request_to_be_signed
from ...formats.x509.pem import read_chain
from ...plan.certificates.signing import Deferred, StepOutputs
from ...plan.types import Step
from .due import RENEWAL, Due

# ansible-core depends on cryptography, but ansible-test imports every file without it.
with suppress(ImportError):
    from cryptography import x509

DIRECTORY = "csr"
# The texts in the output directory, by their path below it.
CsrFiles = Mapping[str, str]


@dataclass(frozen=True)
class _Message(Deferred):
    unsigned: UnsignedRequest

    def value(self, step_outputs: StepOutputs, ca_key: str | None) -> list[str | None]:
        return [base64.b64encode(self.unsigned.tbs).decode(), self.unsigned.digest]


def request_name(file: LeafFile) -> str:
    return f"{_stem(file)}.csr"


def answer_name(file: LeafFile) -> str:
    return f"{_stem(file)}.pem"


def _stem(file: LeafFile) -> str:
    """Names come from hosts, so nothing in them may lead out of the directory."""
    path = file.identity.cert.path.strip("/")
    host, name = (re.sub(r"[^\w.-]|^\.", "_", part) for part in (file.host.name, re.sub(r"\.(pem|crt)$", "", path)))
    return f"{DIRECTORY}/{host}/{name}"


def with_pending_names(due: Due, csr_files: CsrFiles) -> Due:
    """A run from cron must not take the names out of a request that still waits for its answer."""
    request = csr_files.get(request_name(due.file))
    pending = _requested(due.file, request).sans if request else ()
    return replace(due, template=replace(due.template, sans=tuple(dict.fromkeys([*due.template.sans, *pending]))))


def check_gain(file: LeafFile, answer: Certificate, renew_days: int) -> None:
    if answer.not_after < min(file.leaf.not_after, file.host.now + timedelta(days=renew_days)):
        raise RaftmendError(f"{answer_name(file)} is due already, and ends before {file} does. Nothing was changed.")


def request_steps(wanted: Sequence[Due]) -> Iterator[Step]:
    """A request is signed with the key that it is for, on that key's host."""
    for host in dict.fromkeys(due.file.host for due in wanted):
        instructions = tuple(_signing(due) for due in wanted if due.file.host is host)
        yield Step(host.name, "sign requests for an outside CA", instructions, (RENEWAL,))


def _signing(due: Due) -> Sign:
    key = due.file.identity.key
    message = _Message(request_to_be_signed(due.template, str(key.public_key)))
    return Sign(request_name(due.file), {"path": key.path}, message)


def assembled(steps: Sequence[Step], signatures: Mapping[str, str]) -> dict[str, str]:
    """The requests that these steps signed, as files for the output directory."""
    return {
        instruction.output: message.unsigned.assemble(base64.b64decode(signatures[instruction.output]))
        for step in steps
        for instruction in step.instructions
        if isinstance(instruction, Sign) and isinstance(message := instruction.message, _Message)
    }


def answer_for(file: LeafFile, csr_files: CsrFiles) -> tuple[Certificate, ...] | None:
    """The chain to install. An answer counts only while its request lies beside it, and must fit that request."""
    request, answer = csr_files.get(request_name(file)), csr_files.get(answer_name(file))
    if request is None or answer is None or file.issuer is None:
        return None
    chain = tuple(each for each in read_chain(answer).certificates if not (each.is_ca and each.self_signed))
    if chain[:1] == (file.leaf,):
        return None
    if len(chain) == 1 and chain[0].signed_by(file.issuer):
        chain += file.identity.chain[1:]
    template, key = _requested(file, request), str(file.identity.key.public_key)
    trusted = {trust.roots for use in file.uses for trust in verifiers(use, file.cluster)} or {file.cluster.roots}
    if reasons := sorted({why for roots in trusted for why in fits(chain, template, key, roots, file.host.now)}):
        raise RaftmendError(
            f"{answer_name(file)} does not fit the request for {file}: {'; '.join(reasons)}. Nothing was changed."
        )
    return chain


def _requested(file: LeafFile, text: str) -> Template:
    """With the names that the run which wrote the request added."""
    try:
        request = x509.load_pem_x509_csr(text.encode("ascii", "replace"))
        values = [each.value.public_bytes() for each in request.extensions if each.oid.dotted_string == ALT_NAMES]
    except ValueError:
        raise RaftmendError(f"{request_name(file)} is damaged. Remove it, and run again for a new one.") from None
    template = Template.like(file.leaf)
    return replace(template, sans=(*template.sans, *(name for value in values for name in read_alt_names(value))))


def installation(file: LeafFile, chain: tuple[Certificate, ...]) -> Reissue:
    template = replace(Template.like(chain[0]), lifetime=chain[0].not_after - file.host.now)
    return Reissue(file.identity, file.path[1], template=template, signed=chain)


def answered(file: LeafFile, csr_files: CsrFiles) -> bool:
    """Whether the answer is what the host now has, so that its request can go."""
    return read_chain(csr_files.get(answer_name(file), "")).certificates[:1] == (file.leaf,)
