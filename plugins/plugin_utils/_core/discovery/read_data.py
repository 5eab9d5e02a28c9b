"""A host's facts about a data directory as DataFiles."""

from __future__ import annotations

from ..common.json_type import Json
from ..model.data_files import (
    BrokenLink,
    Coverage,
    Damage,
    Database,
    DataFiles,
    Denial,
    Holder,
    OtherData,
    Unmounted,
    Wal,
)
from .read_host import record


def read_data(facts: Json | None) -> DataFiles:
    if not facts:
        return DataFiles()
    wal, database, applied, unmounted = map(facts.get, ("wal", "database", "applied", "unmounted"))
    return record(
        DataFiles,
        facts,
        is_known=True,
        wal=_wal(wal) if wal else None,
        database=_database(database) if database else None,
        applied=tuple(applied) if applied else None,
        denials=tuple(record(Denial, denial) for denial in facts.get("denials", ())),
        has_unused_wal=bool(facts.get("has_unused_wal")),
        not_private=tuple(facts.get("not_private", ())),
        holders=tuple(record(Holder, holder) for holder in facts.get("holders", ())),
        others=tuple(record(OtherData, other) for other in facts.get("others", ())),
        unmounted=record(Unmounted, unmounted) if unmounted else None,
        broken_link=record(BrokenLink, link) if (link := facts.get("broken_link")) else None,
    )


def _wal(facts: Json) -> Wal:
    damages = {name: _damage(facts.get(name)) for name in ("damage", "snapshot_damage")}
    return record(Wal, facts, coverage=record(Coverage, facts), **damages)


def _database(facts: Json) -> Database:
    coverage, received = record(Coverage, facts), tuple(facts.get("received", ()))
    return record(Database, facts, coverage=coverage, received=received, damage=_damage(facts.get("damage")))


def _damage(facts: Json | None) -> Damage | None:
    return record(Damage, facts) if facts else None
