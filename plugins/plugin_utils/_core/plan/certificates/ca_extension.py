"""Draft a CA with the same name and key and a later end. Every leaf that the old one signed stays valid under it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .....module_utils._host.protocol import Sign
from ...common.errors import RaftmendError
from ...diagnosis.remedies import ExtendCa
from ...formats.x509.certificate import Certificate, armor
from ...formats.x509.issue import Template, replace_certificates
from ..diffs import describe, describe_certificate
from ..drafts import Drafts
from ..types import Diff, Task
from .leaves import Leaves
from .signing import Deferred, SigningRequest, StepOutputs


@dataclass(frozen=True)
class _BundleText(Deferred):
    """A CA file's text. Each CA keeps its place, since installers sign with the first."""

    text: str
    held: tuple[Certificate | SigningRequest, ...]

    def value(self, step_outputs: StepOutputs, ca_key: str | None) -> str:
        held = (ca.certificate(step_outputs, ca_key) if isinstance(ca, SigningRequest) else ca for ca in self.held)
        return replace_certificates(self.text, tuple(held))


def draft_extension(drafts: Drafts, leaves: Leaves, task: Task, remedy: ExtendCa) -> None:
    old, trust = remedy.authority, remedy.trust
    draft = drafts.open(task, trust.host, trust.file)
    earlier = draft.content.get("text")
    if not isinstance(earlier, _BundleText) and draft.changes_content:
        raise RaftmendError(f"Another change of this plan replaces {draft.path}. Run again afterwards.")
    order = _order(leaves, task, remedy)
    held = earlier.held if isinstance(earlier, _BundleText) else trust.roots
    draft.content["text"] = _BundleText(draft.text or "", tuple(order if each == old else each for each in held))
    after = describe(old.subject, old.issuer, old.sans, old.usages, remedy.until)
    draft.diff = Diff(draft.path, describe_certificate(old), after)


def _order(leaves: Leaves, task: Task, remedy: ExtendCa) -> SigningRequest:
    """One name for all files, so that it is signed once and every host gets the same bytes."""
    old = remedy.authority
    authority = leaves.authority(old)
    template = replace(Template.like(old), lifetime=remedy.until - leaves.now)
    name = f"extended {old.fingerprint}"
    public_key, start = armor("PUBLIC KEY", old.key_info), leaves.start_after(old)
    order = SigningRequest(name, template, public_key, None, leaves.now, on_controller=authority is None, start=start)
    if authority:
        leaves.prepare(authority.host, Sign(name, {"path": authority.key.path}, order), [task])
    return order
