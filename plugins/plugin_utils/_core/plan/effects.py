"""What the drafts mean for each service: whether it must restart, and whether it may."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..common.versions import Version
from ..diagnosis.checks.member.start_rule import why_not_rejoin, why_not_start
from ..diagnosis.remedies import Readdress, Restart, SetPeerUrls, Start
from ..discovery.find_services import sources
from ..formats.etcd_config.apiserver import OVERRIDES
from ..formats.launch.pod import same_pod
from ..model.addresses import endpoint_url, owner
from ..model.cluster import Model
from ..model.services import Member, Service, State
from .drafts import Draft, Drafts
from .edited_service import reread
from .pods import names_pod
from .start_blockers import (
    differences,
    in_effect,
    is_joining,
    pending_edits,
    why_clients_lose,
    why_start_would_fail,
    why_unproven,
)
from .types import OUTSIDE_LIMIT, Refused, Task

PENDING = "config.pending_restart"
_FORCE = "force-new-cluster"
# With another value, the program would not find the data that it has now, or could not read it.
_PLACE_OF_DATA = {
    "etcd": {"data-dir", "wal-dir", "name"},
    "kube-apiserver": {"etcd-prefix", "etcd-servers-overrides", "storage-backend", "encryption-provider-config"},
}


@dataclass(eq=False)
class Effect:
    before: Service
    after: Service
    # Those that it reads only as it starts.
    drafts: list[Draft]
    tasks: list[Task]
    restarts: bool = False
    peer_urls: tuple[str, ...] | None = None
    # Of a member whose host has moved: the old addresses, each with the new one.
    addresses: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def refuse(self, why: str) -> Refused:
        return Refused(why, self.tasks)


def effect_on(
    model: Model, service: Service, drafts: Drafts, tasks: Sequence[Task], accepts_pending: bool
) -> Effect | None:
    local = [draft for draft in drafts.on(service.host) if not draft.is_copy]
    wishes = list(_wishes(service, tasks))
    addresses = next((wish.addresses for _unused, wish in wishes if isinstance(wish, Readdress)), {})
    # A member whose files have moved already may still run on the old address, and must be looked for at the new.
    after = reread(service, drafts.texts(service.host)) if local or addresses else service
    used = [draft for draft in local if draft.concerns(service) or draft.concerns(after) or _shadows(draft, service)]
    if not used and not wishes:
        return None
    involved = [*(task for draft in used for task in draft.tasks), *(task for task, _unused in wishes)]
    effect = Effect(service, after, [], list(dict.fromkeys(involved)), addresses=addresses)
    effect.peer_urls = next((wish.urls for _unused, wish in wishes if isinstance(wish, SetPeerUrls)), None)
    _check_data_stays(model, effect, used)

    configuration = [draft for draft in used if _configures(draft, service) or _configures(draft, after)]
    read_once = [draft for draft in used if draft.changes_content and _is_read_once(draft, service)]
    effect.drafts = [*read_once, *(configuration if _starts_otherwise(effect, configuration) else ())]
    if service.state is State.RUNNING:
        effect.restarts = bool(effect.drafts) or any(isinstance(wish, Restart) for _unused, wish in wishes)
    elif is_joining(service, after):
        effect.notes.append(f"{service} has no WAL yet, so its first start is left to systemd, kubelet or you.")
    elif service.state is State.CRASHED:
        effect.restarts = bool(used) or any(not isinstance(wish, SetPeerUrls) for _unused, wish in wishes)
    else:
        effect.restarts = _starts_on_request(effect, wishes)
    _check_start(effect, drafts, configuration, accepts_pending or any(task.request.owns_pending for task in involved))
    return effect


def _wishes(
    service: Service, tasks: Sequence[Task]
) -> Iterator[tuple[Task, Start | Restart | SetPeerUrls | Readdress]]:
    for task in tasks:
        for remedy in task.remedies:
            if isinstance(remedy, SetPeerUrls) and remedy.member is service:
                yield task, remedy
            if isinstance(remedy, Readdress) and remedy.service is service and isinstance(service, Member):
                yield task, remedy
            if isinstance(remedy, Start | Restart) and remedy.service is service:
                yield task, remedy


def _configures(draft: Draft, service: Service) -> bool:
    return draft.changes_content and any(map(draft.is_named, sources(service)))


def _shadows(draft: Draft, service: Service) -> bool:
    """kubelet replaces a pod when a second manifest for it comes or goes."""
    if not service.pod or posixpath.dirname(draft.path) != posixpath.dirname(service.manifest or ""):
        return False
    texts = () if draft.is_named(service.manifest) else (draft.file.text, draft.text)
    return any(names_pod(draft.path, text, service.pod) for text in texts if text)


def _is_read_once(draft: Draft, service: Service) -> bool:
    if service in draft.readers or _shadows(draft, service):
        return True
    if any(draft.is_named(trust.file.path) for trust in service.trusts.values()):
        return True
    is_leaf = any(draft.is_named(file.path) for each in service.identities.values() for file in (each.cert, each.key))
    return is_leaf and not _rereads_leaves(service)


def _rereads_leaves(service: Service) -> bool:
    version = service.version
    if version is None:
        return True
    if isinstance(service, Member):
        return version >= Version(3, 3, 4) or Version(3, 2, 19) <= version < Version(3, 3)
    return version >= Version(1, 16, 3)


def _starts_otherwise(effect: Effect, configuration: list[Draft]) -> bool:
    """Whether the edits give the process anything that it does not have. Mending a file's form does not."""
    before, after = effect.before, effect.after
    if not configuration:
        return False
    if before.state is not State.RUNNING:
        return True
    for draft in configuration:
        if draft.is_named(before.manifest) and not same_pod(draft.path, draft.file.text or "", draft.text or ""):
            return True
    changed = differences(before.config, after.config) & differences(before.live_config, after.config)
    return bool(in_effect(changed)) or _surroundings(before) != _surroundings(after)


def _surroundings(service: Service) -> object:
    """What a process gets besides the settings that we model."""
    launch = service.launch
    variables = {each.name: each.value for each in launch.env if not each.name.startswith(("ETCD_", "ETCDCTL_"))}
    words = [word.text for word in launch.args] if service.program != "etcd" else None
    return launch.program, launch.user, launch.group, launch.image, launch.mounts, variables, words


def _starts_on_request(effect: Effect, wishes: Sequence[tuple[Task, object]]) -> bool:
    if any(isinstance(wish, Start) and task.request.allowed for task, wish in wishes):
        return True
    why = why_not_start(effect.before, effect.after)
    effect.notes.append(f"{effect.before} does not run, and this run does not start it. {why or ''}".rstrip())
    return False


def _check_data_stays(model: Model, effect: Effect, used: list[Draft]) -> None:
    before, after = effect.before, effect.after
    moved = sorted(differences(before.config, after.config) & _PLACE_OF_DATA[before.program])
    if OVERRIDES in moved and _overridden(model, before) == _overridden(model, after):
        moved.remove(OVERRIDES)
    editors = [task for draft in used if _configures(draft, after) for task in draft.tasks]
    if moved and (unasked := [task for task in editors if not task.request.allowed]):
        name = moved[0]
        raise Refused(
            f"It would change {name} from {before.config.text(name)!r} to {after.config.text(name)!r}. "
            f"If that is meant, add {unasked[0].request.id} to raftmend_allow.",
            unasked,
        )


def _overridden(model: Model, apiserver: Service) -> list[tuple[str, set[Member | str]]]:
    """Each resource with the members that keep it. A URL that is no member's stands for itself."""

    def keeper(text: str) -> Member | str:
        url = endpoint_url(apiserver.config, text)
        return (owner(url, apiserver.host, model.members, "client") if url else None) or text

    overrides = (item.partition("#") for item in apiserver.config.items(OVERRIDES))
    return [(resource, {keeper(text) for text in urls.split(";")}) for resource, _unused, urls in overrides]


def _check_start(effect: Effect, drafts: Drafts, configuration: list[Draft], accepts_pending: bool) -> None:
    before, after = effect.before, effect.after
    if configuration and (why := why_clients_lose(before, after)):
        if before.manifest or not all(task.request.may_break for task in effect.tasks):
            raise effect.refuse(why)
        effect.restarts = False
        effect.notes.append(f"This run does not restart {before}. {why}")
    if not effect.restarts:
        if why := why_not_rejoin(before):
            raise effect.refuse(why)
        if isinstance(after, Member) and after.config.enabled(_FORCE) and not before.config.enabled(_FORCE):
            raise effect.refuse(
                f"raftmend.etcd never sets {_FORCE}, since {before} would drop every other member at its next start."
            )
        if configuration and before.config.starts and (why := why_start_would_fail(before, after, None)):
            leave_broken(effect, why)
        return
    if not before.host.changeable:
        raise effect.refuse(f"{before.host.name} {OUTSIDE_LIMIT}")
    if not before.unit and not before.manifest:
        raise effect.refuse(f"Neither a systemd unit nor a static pod starts {before}, so it cannot be restarted.")
    if why := why_not_start(before, after):
        raise effect.refuse(why)
    brings_a_fault_back = any(task.request.may_break for task in effect.tasks)
    if why := why_start_would_fail(before, after, drafts) or (
        why_unproven(before, after) if brings_a_fault_back else None
    ):
        leave_broken(effect, why)
    elif not accepts_pending and (pending := pending_edits(before, after)):
        raise effect.refuse(
            f"Restarting {before.program} would also activate edits that somebody made after it started "
            f"({', '.join(pending)}). If they are meant, add {PENDING} to raftmend_allow."
        )


def leave_broken(effect: Effect, why: str) -> None:
    """Refuse to restart a service that would not come back. A rollback may write a unit's files all the same."""
    before = effect.before
    if before.manifest or not all(task.request.may_break for task in effect.tasks):
        raise effect.refuse(f"{before.program} would not come back from a restart: {why}")
    effect.restarts = False
    effect.notes.append(f"This run does not restart {before}, which will not come back from its next restart: {why}")
