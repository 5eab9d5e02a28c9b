"""The phases of a rotation. Each names the changes that it makes, in the plan and in the journals."""

from __future__ import annotations

from enum import Enum

COMMAND = "rotate_ca"


class RotationPhase(Enum):
    PREPARE = "make the new CA, or note your own"
    TRUST = "trust both CAs everywhere, and restart what reads them"
    LEAVES = "replace every leaf and its key"
    VERIFY = "check that every path works with the new leaves, and that no known client needs the old CA"
    DROP = "drop the old CA, put the new key in its place, and restart again"
    TIDY = "remove the rotation's own files"

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def id(self) -> str:
        return f"rotation.{self.word}"

    @property
    def rank(self) -> int:
        return list(RotationPhase).index(self)
