"""The edits with which a member that is kept stopped starts again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .....module_utils._host.protocol import FileChange
from ...common.errors import RaftmendError
from ...diagnosis.checks.config.settings import change as edit_settings
from ...model.services import Member
from ..drafts import Drafts
from ..edited_service import reread
from ..edits import draft_remedy
from ..pods import stamped
from ..targets import change
from ..types import Diff, Request, Task
from .roster import parked_manifest


@dataclass(frozen=True)
class Edited:
    # The member with its new files.
    after: Member
    changes: tuple[FileChange, ...] = ()
    diffs: tuple[Diff, ...] = ()


def edited(member: Member, settings: Mapping[str, str | None], reason: str, run_id: str) -> Edited:
    """A manifest is edited where it lies while the pod is stopped."""
    drafts, task = Drafts(), Task(Request(reason, "", ()), member.host, ())
    if settings:
        draft_remedy(drafts, task, edit_settings(member, settings))
    if member.manifest:
        # kubelet would hold the back-off of its crashes against a pod that it knows.
        draft = drafts.open(task, member.host, member.host.file(member.manifest))
        draft.text = stamped(draft.path, draft.text or "", member.host.now.isoformat(timespec="milliseconds"))
    after = reread(member, drafts.texts(member.host))
    if not isinstance(after, Member):
        raise RaftmendError(f"The files of {member} would no longer start etcd.")
    parked = parked_manifest(member, run_id)
    changes = (
        change(draft, ())._replace(path=parked if parked and draft.path == member.manifest else draft.path)
        for draft in drafts
    )
    return Edited(after, tuple(changes), tuple(diff for draft in drafts for diff in draft.diffs()))
