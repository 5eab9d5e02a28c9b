"""What a running member stores, as far as its host has asked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..common.json_type import Json
from ..common.versions import Version
from ..formats.etcd_config.types import Config
from .services import Member

WITHOUT_V2 = Version(3, 6)


@dataclass(frozen=True)
class KeyHash:
    value: int
    # Only hashes from one compaction up to one revision can be compared.
    compacted: int
    revision: int


@dataclass(frozen=True)
class Progress:
    """It had this revision at some raft index from the first to the last."""

    revision: int
    first_index: int
    last_index: int


@dataclass(frozen=True)
class Contents:
    # False in evidence from a release that did not ask.
    asked: bool = False
    progress: Progress | None = None
    # The hashes that its host got from the whole cluster, by member ID.
    rounds: tuple[Mapping[str, KeyHash], ...] = ()
    # Why members gave none, the latest first.
    hash_errors: tuple[str, ...] = ()
    # The bytes in use, where they kept its host from asking for hashes.
    too_large: int | None = None
    # How many v2 keys and directories lie at the top, by the API and by the newest raft snapshot.
    v2_served: int | None = None
    v2_saved: int | None = None
    # Its host has looked for them. It does so only ahead of an upgrade, or where a start would refuse them.
    v2_asked: bool = False


def contents_of(member: Member) -> Contents:
    facts: Json = (member.host.inspected.get("members", {}).get(member.key) or {}).get("contents") or {}
    hashes, progress, v2 = (facts.get(name) or {} for name in ("hashes", "progress", "v2"))
    rounds = hashes.get("rounds", ())
    return Contents(
        asked=bool(facts),
        progress=Progress(**progress) if progress and all(progress.values()) else None,
        rounds=tuple(map(_hashes, rounds)),
        hash_errors=tuple(said["error"] for each in reversed(rounds) for said in each.values() if "error" in said),
        too_large=hashes.get("too_large"),
        v2_served=v2.get("served"),
        v2_saved=v2.get("saved"),
        v2_asked=bool(v2),
    )


def _hashes(answers: Json) -> dict[str, KeyHash]:
    hashed = ((member, said) for member, said in answers.items() if "hash" in said)
    return {member: KeyHash(said["hash"], said["compacted"], said["revision"]) for member, said in hashed}


def refuses_v2_keys(config: Config) -> bool:
    """Whatever its name says, no stage drops them."""
    return config.text("v2-deprecation") in ("write-only", "write-only-drop-data", "gone")
