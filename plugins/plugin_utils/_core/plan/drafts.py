"""The files as a plan will leave them. Every edit of one file, under any of its names, lands on one draft."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..common.json_type import Json
from ..discovery.find_services import sources
from ..model.host import File, Host
from ..model.services import Member, Service
from .types import OUTSIDE_LIMIT, Diff, Refused, Task


@dataclass(eq=False)
class Draft:
    host: Host
    file: File
    # What it will hold; None where it goes, or where that is not known before the run.
    text: str | None
    tasks: list[Task] = field(default_factory=list)
    # The fields of the change that take the place of `text`, and those for its owner and mode.
    content: Json = field(default_factory=dict)
    access: Json = field(default_factory=dict)
    # Those that must restart to see it, beyond what their settings tell.
    readers: list[Service] = field(default_factory=list)
    # Shown in place of the texts.
    diff: Diff | None = None
    # The installer's own copy of another host's file, which no process reads.
    is_copy: bool = False
    keeps_date: bool = False

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def changes_content(self) -> bool:
        return bool(self.content) or self.text != self.file.text

    def is_named(self, path: str | None) -> bool:
        return path is not None and (path == self.path or self.host.file(path).place == self.file.place)

    def concerns(self, service: Service) -> bool:
        """Whether the service needs this file, or one in this directory."""
        inside = self.path.rstrip("/") + "/"
        return service.host is self.host and (
            service in self.readers
            or any(self.is_named(path) or path.startswith(inside) for path in paths_used_by(service))
        )

    def diffs(self) -> Iterator[Diff]:
        if self.diff:
            yield self.diff
        elif self.changes_content:
            yield Diff(self.path, self.file.text or "", self.text or "")
        if self.access and not self.file.missing:
            before = {"owner": self.file.owner, "group": self.file.group, "mode": self.file.mode}
            yield Diff(self.path, _access_text({key: before[key] for key in self.access}), _access_text(self.access))


def _access_text(access: Json) -> str:
    return "".join(
        f"{key} {value:04o}\n" if isinstance(value, int) else f"{key} {value}\n"
        for key, value in access.items()
        if value is not None
    )


def pki_files(service: Service) -> list[File]:
    files = [file for identity in service.identities.values() for file in (identity.cert, identity.key)]
    return files + [trust.file for trust in service.trusts.values()]


def paths_used_by(service: Service) -> list[str]:
    data = [service.storage.path] if isinstance(service, Member) and service.storage.path else []
    return [*sources(service), *(file.path for file in pki_files(service)), *data]


class Drafts:
    def __init__(self) -> None:
        self._drafts: dict[tuple[str, str], Draft] = {}

    def __iter__(self) -> Iterator[Draft]:
        """Only those that change something."""
        return (draft for draft in self._drafts.values() if draft.changes_content or draft.access)

    def on(self, host: Host) -> list[Draft]:
        return [draft for draft in self if draft.host is host]

    def find(self, host: Host, file: File) -> Draft | None:
        return self._drafts.get((host.name, file.place))

    def open(self, task: Task, host: Host, file: File) -> Draft:
        if not host.changeable:
            raise Refused(f"{host.name} {OUTSIDE_LIMIT}", [task])
        draft = self._drafts.setdefault((host.name, file.place), Draft(host, file, file.text))
        if task not in draft.tasks:
            draft.tasks.append(task)
        return draft

    def texts(self, host: Host) -> dict[str, str]:
        texts = host.texts
        for draft in self.on(host):
            for path in {draft.path, *filter(draft.is_named, host.files)}:
                if draft.text is None:
                    texts.pop(path, None)
                else:
                    texts[path] = draft.text
        return texts
