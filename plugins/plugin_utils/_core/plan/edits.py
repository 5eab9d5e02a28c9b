"""Turn the remedies that change files into drafts."""

from __future__ import annotations

from ..common.errors import RaftmendError
from ..diagnosis.remedies import (
    CreateFile,
    EditFile,
    EditSettings,
    MoveAside,
    Remedy,
    ReplaceAddresses,
    Restore,
    SetAccess,
    SetTrust,
)
from ..formats.launch.editing.apply import apply_edits
from ..formats.launch.paths import host_path
from ..formats.x509.issue import replace_certificates
from ..formats.x509.pem import read_trust
from ..model.host import File, Host
from .diffs import certificates_diff, file_diff
from .drafts import Draft, Drafts
from .edited_service import reread
from .types import Diff, Refused, Task


def draft_remedy(drafts: Drafts, task: Task, remedy: Remedy) -> None:
    match remedy:
        case EditSettings():
            _edit_settings(drafts, task, remedy)
        case EditFile(host, path, edit, _, readers):
            draft = _editable(drafts, task, host, host.file(path))
            draft.text = edit(draft.text or "")
            draft.diff = file_diff(path, draft.file.text, draft.text)
            draft.readers += readers
        case ReplaceAddresses(host, path, addresses):
            draft = drafts.open(task, host, host.file(path))
            draft.content["addresses"] = {**draft.content.get("addresses", {}), **addresses}
            draft.diff = Diff(
                path, *("".join(f"{each}\n" for each in side) for side in (addresses, addresses.values()))
            )
        case CreateFile(host, path, text, mode):
            draft = drafts.open(task, host, _or_missing(host, path))
            draft.text = text
            draft.diff = file_diff(path, draft.file.text, text)
            if draft.file.mode != mode:
                draft.access["mode"] = mode
        case MoveAside(host, path, readers):
            draft = drafts.open(task, host, host.file(path))
            draft.text, draft.content = None, {} if draft.file.missing else {"remove": True}
            draft.diff = file_diff(path, draft.file.text, None)
            draft.readers += readers
        case SetTrust():
            _set_trust(drafts, task, remedy)
        case SetAccess(host, path, owner, group, mode):
            draft = drafts.open(task, host, host.file(path))
            wanted = {"owner": owner, "group": group, "mode": mode}
            draft.access |= {key: to for key, to in wanted.items() if to not in (None, getattr(draft.file, key))}
        case Restore(host, file, old, run, number, readers):
            draft = drafts.open(task, host, file)
            draft.text, draft.content = old.text, {"backup": (run, number)}
            draft.diff = file_diff(file.path, file.text, old.text)
            draft.readers += readers


def _or_missing(host: Host, path: str) -> File:
    """A file that nothing names yet was never read. The host refuses the write if it does exist."""
    return host.files.get(path) or File(path, error="does not exist", missing=True)


def _editable(drafts: Drafts, task: Task, host: Host, file: File) -> Draft:
    draft = drafts.open(task, host, file)
    if draft.content:
        raise Refused(f"Another change of this plan replaces {file.path}. Run again afterwards.", [task])
    if draft.text is None and not file.missing:
        raise Refused(f"{file.path} {file.error or 'could not be read'}.", [task])
    return draft


def _edit_settings(drafts: Drafts, task: Task, remedy: EditSettings) -> None:
    host = remedy.service.host
    texts = drafts.texts(host)
    # Earlier edits have moved the lines.
    service = reread(remedy.service, texts)
    if not service.unit and not service.manifest:
        raise RaftmendError(f"No unit or manifest starts {service}, so there is no file to change.")
    config_file = host_path(service.launch, service.config.file) if service.config.file else None
    for path, text in apply_edits(service.launch, texts, remedy.edits, config_file).items():
        draft = _editable(drafts, task, host, _or_missing(host, path))
        if "REDACTED_" in text and "REDACTED_" not in (draft.file.text or ""):
            raise RaftmendError(f"The change would copy a password into {path}. Make it by hand.")
        draft.text = text
        draft.keeps_date = remedy.keeps_date and path == config_file and len(draft.tasks) == 1


def _set_trust(drafts: Drafts, task: Task, remedy: SetTrust) -> None:
    file = remedy.trust.file
    if not remedy.certificates:
        raise Refused(f"{file.path} would trust nothing.", [task])
    draft = _editable(drafts, task, remedy.trust.host, file)
    # Two findings may each add a CA to one file.
    held = read_trust(file.text or "").certificates
    added = [certificate for certificate in read_trust(draft.text or "").certificates if certificate not in held]
    wanted = tuple(dict.fromkeys([*remedy.certificates, *added]))
    text = replace_certificates(draft.text or "", wanted)
    if read_trust(text).error:
        text = "".join(certificate.pem for certificate in wanted)
    draft.text, draft.diff = text, certificates_diff(file.path, held, wanted)
