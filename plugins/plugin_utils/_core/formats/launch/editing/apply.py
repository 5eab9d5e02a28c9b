"""Change how a program is started, touching only the lines meant.

No change is trusted: each is read back as the launcher would read it, and kept only if nothing else moved.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from ....common.errors import RaftmendError
from ...yaml.editing import Document
from ..flags import Flag, flags_of
from ..hidden import tokens_in
from ..pod import read_pod
from ..systemd.unit import read_unit
from ..types import Edit, Launch
from ..words import effective, is_name
from .choices import flag_additions, flag_replacements, variable_removals, variable_settings
from .pod import add_mount, set_probe
from .unit import files_of, into_drop_in, is_vendor
from .words import Change, removals

__all__ = ["add_mount", "apply_edits", "read_again", "set_probe"]


def apply_edits(
    launch: Launch, texts: Mapping[str, str], edits: Sequence[Edit], config_file: str | None = None
) -> dict[str, str]:
    """The new text of each file that changes. `config_file` is the host path for YAML edits that name none."""
    edited = dict(texts)
    last = {(edit.channel, _key(edit)): edit for edit in edits if edit.channel != "yaml"}
    if last:
        edited = _Editor(launch, edited, list(last.values())).run()
    for edit in edits:
        if edit.channel == "yaml":
            path = edit.path or config_file
            if path is None or path not in edited:
                raise RaftmendError(f"cannot change {edit.key}: the config file {path or ''} was not read")
            edited[path] = _edit_config(edited[path], path, edit)
    changed = {path: text for path, text in edited.items() if text != texts.get(path)}
    for path, text in changed.items():
        _refuse_foreign_tokens(path, texts.get(path, ""), text)
    return changed


def _refuse_foreign_tokens(path: str, old: str, new: str) -> None:
    """The host fills in a token from the file that it writes, so one from another file would be written as it is."""
    if tokens_in(new) - tokens_in(old):
        raise RaftmendError(f"The change would copy a value that stays on the host into {path}. Make it by hand.")


def read_again(launch: Launch, texts: Mapping[str, str]) -> Launch:
    """The launch as these texts describe it, with a drop-in that an edit has added."""
    found = None
    if unit := launch.unit:
        found = read_unit(unit.name, files_of(unit, texts), texts, unit.hostname, unit.program, unit.systemd_version)
    elif launch.manifest and (pod := read_pod(launch.manifest, texts.get(launch.manifest, ""))):
        found = pod.launch
    if found is None:
        raise RaftmendError(f"no unit or manifest that starts {launch.program} was read, so there is none to edit")
    return found


def _edit_config(text: str, path: str, edit: Edit) -> str:
    document = Document(text, path)
    keys: list[str] = []
    for part in [edit.key] if document.node([edit.key]) else edit.key.split("."):
        # etcd matches keys whatever their case.
        siblings = document.value(keys)
        alike = [key for key in siblings if key.lower() == part.lower()] if isinstance(siblings, dict) else []
        keys.append(alike[-1] if alike and part not in alike else part)
    if edit.value is None:
        document.delete(keys)
    else:
        document.put(keys, list(edit.value) if isinstance(edit.value, tuple) else edit.value)
    return document.text


def _key(edit: Edit) -> str:
    return edit.key.lstrip("-") if edit.channel == "flag" else edit.key


def _spelt(edit: Edit) -> str | None:
    if isinstance(edit.value, tuple):
        return ",".join(edit.value)
    if isinstance(edit.value, bool):
        return str(edit.value).lower()
    return None if edit.value is None else str(edit.value)


def _named(launch: Launch, name: str) -> list[Flag]:
    return [flag for flag in flags_of(launch) if flag.name == name]


def _values(launch: Launch) -> dict[tuple[str, str], object]:
    values: dict[tuple[str, str], object] = {("env", variable.name): variable.value for variable in launch.env}
    for flag in flags_of(launch):
        values["flag", flag.name] = [occurrence.value for occurrence in _named(launch, flag.name)]
    return values


def _links(launch: Launch) -> Iterator[tuple[tuple[str, str], tuple[str, str]]]:
    """Pairs of a flag and the variable that fills it, where that variable is not itself a setting of etcd."""
    for flag in flags_of(launch):
        same = "ETCD_" + flag.name.upper().replace("-", "_")
        for name in {site.value for word in flag.words for char in word.chars for site in char.sites}:
            if name == same or name in launch.word_lists or not name.startswith("ETCD_"):
                yield ("flag", flag.name), ("env", name)


def _holds(launch: Launch, edit: Edit) -> bool:
    value = _spelt(edit)
    if edit.channel == "env":
        variable = effective(launch.env).get(edit.key)
        return (variable.value if variable else None) == value
    flags = _named(launch, _key(edit))
    if value is None or not flags:
        return value is None and not flags
    if len(flags[-1].words) > 1 and value.lower() in ("true", "false"):
        return False
    return ("true" if flags[-1].value is None else flags[-1].value) == value


def _mentions(launch: Launch, edit: Edit) -> int:
    if edit.channel == "flag":
        return len(_named(launch, _key(edit)))
    return sum(variable.name == edit.key for variable in launch.env) + _mangled_lines(launch, edit.key)


def _mangled_lines(launch: Launch, name: str, value: str | None = None) -> int:
    """A line that yields the very `value` asked for is right, however much it looks like a mistake."""
    return sum(entry.name == name and (value is None or entry.actual != value) for entry in launch.mangled)


def _faults(launch: Launch) -> int:
    return len(launch.errors) + sum(entry.fatal or entry.name is None for entry in launch.mangled)


class _Editor:
    def __init__(self, launch: Launch, texts: dict[str, str], edits: list[Edit]) -> None:
        self._texts = texts
        self._launch = read_again(launch, texts)
        self._edits = edits
        self._done: list[Edit] = []

    def run(self) -> dict[str, str]:
        # Top down, because mending one line can bring those below it back into view.
        lines = {entry.name: entry.place.line or 0 for entry in self._launch.mangled}
        for edit in sorted(self._edits, key=lambda edit: (edit.key not in lines, lines.get(edit.key, 0))):
            if "\0" in (_spelt(edit) or "") or (edit.channel == "env" and _spelt(edit) and not is_name(edit.key)):
                raise RaftmendError(f"cannot set {edit.key!r}: a program cannot be given that name or value")
            self._apply(edit)
            self._done.append(edit)
        return self._texts

    def _apply(self, edit: Edit) -> None:
        value, key = _spelt(edit), _key(edit)
        if value is None:
            self._remove(edit, keep=0)
        elif edit.channel == "env":
            while not _holds(self._launch, edit) or _mangled_lines(self._launch, key, value):
                self._set_variable(edit, value)
        else:
            # kube-apiserver adds up a repeated list flag, where etcd takes the last.
            if self._launch.program.endswith("kube-apiserver"):
                self._remove(edit, keep=1)
            if not _holds(self._launch, edit):
                flags = _named(self._launch, key)
                adding = flag_additions(self._launch, self._texts, f"--{key}={value}", edit.path)
                ways = flag_replacements(self._texts, flags[-1], value) if flags else adding
                self._take_first(edit, ways, lambda after: _holds(after, edit))

    def _set_variable(self, edit: Edit, value: str) -> None:
        def distance(launch: Launch) -> tuple[int, bool]:
            return _mangled_lines(launch, edit.key, value), not _holds(launch, edit)

        ways = variable_settings(self._launch, self._texts, edit.key, value, edit.path)
        self._take_first(edit, ways, lambda after: distance(after) < distance(self._launch))

    def _remove(self, edit: Edit, keep: int) -> None:
        while _mentions(self._launch, edit) > keep:
            if edit.channel == "flag":
                ways = removals(self._texts, _named(self._launch, _key(edit))[0].words)
            else:
                ways = variable_removals(self._launch, self._texts, edit.key)
            self._take_first(edit, ways, lambda after: _mentions(after, edit) < _mentions(self._launch, edit))

    def _take_first(self, edit: Edit, ways: Iterator[Change], helps: Callable[[Launch], bool]) -> None:
        reasons = []
        for path, text in ways:
            try:
                changes = into_drop_in(self._launch.unit, self._texts, path, text) if is_vendor(path) else {path: text}
                texts = {**self._texts, **changes}
                after = read_again(self._launch, texts)
            except RaftmendError as error:
                reasons.append(str(error))
                continue
            if helps(after):
                if not (harm := self._harm(after)):
                    self._texts, self._launch = texts, after
                    return
                reasons.insert(0, harm)
        raise self._refusal(edit, reasons[0] if reasons else "it cannot be written so that it is read back as meant")

    def _harm(self, after: Launch) -> str | None:
        before = self._launch
        meant: set[tuple[str, str]] = {(edit.channel, _key(edit)) for edit in self._edits}
        removed = {(edit.channel, _key(edit)) for edit in self._edits if edit.value is None}
        allowed = set(meant)
        for flag, variable in {*_links(before), *_links(after)}:
            # Removing ETCD_NAME from under --name=${ETCD_NAME} would leave an empty name, not the default.
            if flag in meant or (variable in meant and (variable not in removed or variable[1] in before.word_lists)):
                allowed |= {flag, variable}
        allowed -= {(edit.channel, _key(edit)) for edit in self._done if not _holds(after, edit)}
        old, new = _values(before), _values(after)
        moved = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key) and key not in allowed)
        if moved:
            return "that would also change " + ", ".join("--" * (kind == "flag") + name for kind, name in moved)
        if _faults(after) > _faults(before) or _surroundings(after) != _surroundings(before):
            return "that would break the lines around it"
        return None

    def _refusal(self, edit: Edit, why: str) -> RaftmendError:
        places = [variable.place for variable in self._launch.env if variable.name == edit.key]
        places += [entry.place for entry in self._launch.mangled if entry.name == edit.key]
        places += [flag.words[-1].place for flag in _named(self._launch, _key(edit))]
        where = places[-1] if places else edit.path or self._launch.files[0]
        return RaftmendError(f"{where}: cannot change {edit.key}: {why}. Edit it by hand.")


def _surroundings(launch: Launch) -> tuple[object, ...]:
    return launch.program, launch.user, launch.group, launch.working_directory, launch.image, launch.mounts
