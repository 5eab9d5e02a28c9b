"""Read the dictionaries that make up `raftmend_ignore` and `raftmend_rules`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...common.errors import RaftmendError
from ...inventory.options import did_you_mean


@dataclass(frozen=True)
class Entry:
    # Such as "raftmend_ignore, entry 2".
    where: str
    values: Mapping[str, object]

    def error(self, text: str) -> RaftmendError:
        return RaftmendError(f"{self.where}: {text}")

    def text(self, key: str, default: str | None = None) -> str:
        """Without a default, the key is required."""
        value = self.values.get(key)
        if isinstance(value, Mapping | list | tuple):
            raise self.error(f"{key} must be text.")
        if text := "" if value is None else str(value).strip():
            return text
        if default is None:
            raise self.error(f"{key} is missing.")
        return default

    def words(self, key: str) -> tuple[str, ...]:
        """One word or several. An empty list is refused, since leaving the key out means "all"."""
        if key not in self.values:
            return ()
        value = self.values[key]
        items = value if isinstance(value, list | tuple) else [value]
        if not items or not all(isinstance(item, str | int) and item != "" for item in items):
            raise self.error(f"{key} must be a word or a list of words, and not empty.")
        return tuple(map(str, items))


def read_entries(variable: str, items: Sequence[Mapping[str, object]], keys: Sequence[str]) -> list[Entry]:
    entries = [Entry(f"{variable}, entry {number}", item) for number, item in enumerate(items, 1)]
    for entry in entries:
        for key in (str(key) for key in entry.values if key not in keys):
            raise entry.error(f"{key} is not one of {', '.join(keys)}.{did_you_mean(key, keys)}")
    return entries
