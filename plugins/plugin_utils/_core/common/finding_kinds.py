"""The kinds of finding. Each is declared beside the code that raises it, and documents itself."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Severity(Enum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class FixMode(Enum):
    AUTOMATIC = "automatic"
    ON_REQUEST = "on_request"
    ADVICE = "advice"


@dataclass(frozen=True)
class Kind:
    """One finding id, with the text of its entry in docs/findings.md."""

    id: str
    symptom: str
    cause: str
    fix: str
    # Fragments of what etcd, etcdctl or kube-apiserver print, so that a search for the error finds the entry.
    errors: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        KINDS[self.id] = self


KINDS: dict[str, Kind] = {}
