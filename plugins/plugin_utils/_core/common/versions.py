"""Release numbers of etcd, Kubernetes and Go."""

from __future__ import annotations

import re
from typing import NamedTuple

_NUMBER = re.compile(r"(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?")


class Version(NamedTuple):
    major: int
    minor: int
    patch: int = 0

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


def find_version(text: str | None) -> Version | None:
    """The first release number in a banner, an image tag or a bare number."""
    found = _NUMBER.search(text or "")
    return Version(*(int(part or 0) for part in found.groups())) if found else None


def names_patch(text: str) -> bool:
    """A number such as 3.5 stands for some patch of that minor release, and seldom for the first."""
    found = _NUMBER.search(text)
    return bool(found and found[3])
