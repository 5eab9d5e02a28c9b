"""Where an installer would undo a plan's changes, and what keeps them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ...formats.x509.issue import Template
from ...model.cluster import Model
from ...model.pki import Identity
from ..drafts import Drafts
from ..effects import Effect
from ..start_blockers import differences
from . import kubeadm, kubespray
from .types import Advice, Changes

_INSTALLERS = {"kubespray": kubespray.advise, "kubeadm": kubeadm.advise}


def _keeper(installer: str) -> str:
    """All of kubespray's types share one inventory, and so one set of files."""
    return "kubespray" if installer == "kubespray-kubeadm" else installer


def advise(
    model: Model, effects: Sequence[Effect], issued: Sequence[tuple[Identity, Template]], drafts: Drafts
) -> Advice:
    changes: dict[str, Changes] = defaultdict(Changes)
    for effect in effects:
        before, after = effect.before, effect.after
        own = changes[_keeper(before.installer)]
        own.services.append((before, after))
        if names := sorted(differences(before.config, after.config)):
            own.settings[before] = {
                name: after.config.text(name) if after.config.origin(name) else None for name in names
            }
        for draft in drafts.on(before.host):
            if draft.access and not draft.file.missing and draft.concerns(before):
                own.access.setdefault(before.host.name, []).append(draft.path)
    for identity, template in issued:
        added = [str(name) for name in template.sans if not identity.leaf or name not in identity.leaf.sans]
        if added and identity.service:
            changes[_keeper(identity.service.installer)].sans.append((identity, added))
    advice = Advice()
    for installer, advise_on in _INSTALLERS.items():
        if installer in changes:
            advise_on(model, changes[installer], advice)
    return advice
