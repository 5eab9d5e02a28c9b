"""Where an installer would undo a plan's changes, and what keeps them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from .....module_utils._host.redaction.cuts import TOKEN
from ...diagnosis.checks.config.following import URL_SETTINGS
from ...diagnosis.remedies import Readdress
from ...formats.etcd_config.apiserver import OVERRIDES, OWN_ADDRESSES, SERVERS
from ...formats.x509.issue import Template
from ...model.cluster import Model
from ...model.host import Host
from ...model.pki import Identity
from ..drafts import Drafts
from ..effects import Effect
from ..start_blockers import differences
from . import kubeadm, kubespray
from .types import Advice, Changes
from .values import holds_secret

_INSTALLERS = {"kubespray": kubespray.advise, "kubeadm": kubeadm.advise}
# An installer works these out from the hosts' addresses, so a move must not pin them.
_DERIVED = (*URL_SETTINGS, "initial-cluster", SERVERS, OVERRIDES, *OWN_ADDRESSES)


def _keeper(installer: str) -> str:
    """All of kubespray's types share one inventory, and so one set of files."""
    return "kubespray" if installer == "kubespray-kubeadm" else installer


def advise(
    model: Model,
    effects: Sequence[Effect],
    issued: Sequence[tuple[Identity, Template]],
    drafts: Drafts,
    moves: Mapping[Host, Mapping[str, str]],
) -> Advice:
    changes: dict[str, Changes] = defaultdict(Changes)
    for service in (each for each in model.services if each.host in moves):
        changes[_keeper(service.installer)].moves[service.host] = moves[service.host]
    new = {address for addresses in moves.values() for address in addresses.values()}
    for effect in effects:
        before, after = effect.before, effect.after
        own = changes[_keeper(before.installer)]
        moving = [any(isinstance(each, Readdress) for each in task.request.remedies) for task in effect.tasks]
        if not all(moving):
            own.services.append((before, after))
        if names := sorted(differences(before.config, after.config).difference(_DERIVED if any(moving) else ())):
            own.settings[before] = {
                name: after.config.text(name) if after.config.origin(name) else None for name in names
            }
        for draft in drafts.on(before.host):
            if draft.access and not draft.file.missing and draft.concerns(before):
                own.access.setdefault(before.host.name, []).append(draft.path)
    for identity, template in issued:
        added = [str(name) for name in template.sans if not identity.leaf or name not in identity.leaf.sans]
        if (added := [name for name in added if name not in new]) and identity.service:
            changes[_keeper(identity.service.installer)].sans.append((identity, added))
    advice = Advice()
    for installer, advise_on in _INSTALLERS.items():
        if installer in changes:
            _leave_out_secrets(changes[installer], installer, advice)
            advise_on(model, changes[installer], advice)
    return advice


def _leave_out_secrets(changes: Changes, installer: str, advice: Advice) -> None:
    """That includes a value with a token in it, which stands for a secret that has stayed on the host."""
    for settings in changes.settings.values():
        for name in [name for name, value in settings.items() if value and _is_secret(name, value)]:
            del settings[name]
            advice.notes.append(f"{name} may hold a secret, so no file has it. Give it to {installer} yourself.")


def _is_secret(name: str, value: str) -> bool:
    return holds_secret(value, name) or bool(TOKEN.search(value))
