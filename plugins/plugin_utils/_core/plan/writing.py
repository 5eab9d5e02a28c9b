"""Decide in which step each draft is written.

A file that a process reads only as it starts is written in the step that restarts it, behind that step's gate, so
a refusal leaves nothing pending. All other files are written first: every leaf is renewed before any restart.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._host.protocol import FileChange, WriteFiles
from ..common.errors import RaftmendError
from ..formats.launch.pod import same_pod
from ..model.host import File, Host
from ..model.services import Member, State
from .drafts import Draft, Drafts
from .effects import Effect
from .moving import at_new_addresses
from .pods import stamped, unparked
from .start_blockers import is_joining
from .targets import change, launcher, target
from .types import Diff, Step, reasons_of


class Writer:
    def __init__(self, drafts: Drafts, effects: Sequence[Effect]) -> None:
        self._drafts = drafts
        self._effects = effects
        self._written: set[Draft] = set()

    def without_restart(self) -> Iterator[Step]:
        waiting = {draft for effect in self._effects if effect.restarts for draft in effect.drafts}
        drafts = [draft for draft in self._drafts if draft not in waiting]
        # Write the installer's copies first. Once a member's own file is right, no finding would point to them.
        for host in dict.fromkeys(draft.host for draft in sorted(drafts, key=lambda draft: not draft.is_copy)):
            yield self._step(host, [draft for draft in drafts if draft.host is host], "nothing restarts")

    def ahead_of_start(self, effect: Effect) -> Iterator[Step]:
        """All but a manifest, whose change is itself the start."""
        drafts = [draft for draft in self._unwritten(effect) if not draft.is_named(effect.after.manifest)]
        if drafts:
            yield self._step(effect.before.host, drafts, "")

    def with_restart(self, effect: Effect) -> tuple[list[FileChange], list[Diff]]:
        drafts = self._unwritten(effect)
        if manifest := effect.after.manifest:
            last = self._new_manifest(effect, manifest)
            drafts = [*(draft for draft in drafts if draft is not last), last]
            drafts += [self._unparked(effect, last)] if effect.before.parked else []
        return self._take(drafts)

    def _unwritten(self, effect: Effect) -> list[Draft]:
        return [draft for draft in dict.fromkeys(effect.drafts) if draft not in self._written]

    def _new_manifest(self, effect: Effect, path: str) -> Draft:
        host = effect.before.host
        draft = self._drafts.open(effect.tasks[0], host, host.file(path))
        if not effect.before.parked and not draft.content and same_pod(path, draft.file.text or "", draft.text or ""):
            try:
                draft.text = stamped(path, draft.text or "", host.now.isoformat(timespec="milliseconds"))
            except RaftmendError as error:
                raise effect.refuse(str(error)) from None
            draft.diff = None
        return draft

    def _unparked(self, effect: Effect, parked: Draft) -> Draft:
        """Move a manifest back into kubelet's directory."""
        host = parked.host
        path = unparked(effect.before, parked.path)
        if "REDACTED_" in (parked.text or ""):
            raise effect.refuse(f"{parked.path} holds a password. Move it back to {path} by hand.")
        draft = self._drafts.open(effect.tasks[0], host, File(path, missing=True))
        draft.text, draft.access = parked.text, {"mode": parked.file.mode}
        parked.text, parked.content = None, {"remove": True}
        return draft

    def _take(self, drafts: list[Draft]) -> tuple[list[FileChange], list[Diff]]:
        self._written.update(drafts)
        changes = [
            change(draft, (launcher(each.before, each.after) for each in self._effects if self._awaits(each, draft)))
            for draft in drafts
        ]
        return changes, [diff for draft in drafts for diff in draft.diffs()]

    @staticmethod
    def _awaits(effect: Effect, draft: Draft) -> bool:
        service = effect.before
        return draft in effect.drafts and bool(service.unit or service.manifest)

    def _step(self, host: Host, drafts: list[Draft], availability: str) -> Step:
        changes, diffs = self._take(drafts)
        may_start = [
            at_new_addresses(target(effect.before, effect.after, effect.before.cluster), effect, self._effects)
            for effect in self._effects
            if isinstance(effect.before, Member) and effect.before.state is State.CRASHED and effect.before.host is host
            if not is_joining(effect.before, effect.after)
        ]
        names = [draft.path + (" (kubespray's master copy)" if draft.is_copy else "") for draft in drafts]
        title = "change " + (", ".join(names) if len(names) < 3 else f"{len(names)} files")
        reasons = reasons_of(task for draft in drafts for task in draft.tasks)
        return Step(host.name, title, (WriteFiles(changes, may_start),), reasons, tuple(diffs), availability)
