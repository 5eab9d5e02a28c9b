"""The evidence as it would be with the files of a journal back in their places."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...common.json_type import Json
from ...discovery.find_services import sources
from ...evidence.document import Evidence
from ...formats.x509.certificate import Certificate
from ...formats.x509.pem import read_chain
from ...model.cluster import Model
from ...model.host import File, Host

ABSENT = {"error": "does not exist", "missing": True}
_CONTENT = ("text", "sha256", "public_key", "key_error", "error", "missing")
# A file as it is, and as it was. None where there was none.
Restoration = tuple[Host, File, File | None]


def as_restored(evidence: Evidence, model: Model, restorations: Iterable[Restoration]) -> Evidence:
    hosts = dict(evidence["hosts"])
    leaves: dict[Certificate, list[str]] = {}
    for host, file, old in restorations:
        # Without a unit's or a manifest's file the host would tell of other services, which cannot be foreseen.
        if old is None and any(file.path in sources(service) for service in model.services if service.host is host):
            continue
        hosts[host.name] = _with_file(hosts[host.name], file, old)
        if old and (chain := read_chain(file.text or "").certificates):
            leaves[chain[0]] = [certificate.pem for certificate in read_chain(old.text or "").certificates]
    for name, entry in hosts.items():
        if leaves and entry.get("inspected"):
            hosts[name] = {**entry, "inspected": _serving(entry["inspected"], leaves)}
    return {**evidence, "hosts": hosts}


def restored_facts(facts: Json | None, path: str, old: File | None) -> Json:
    """A file keeps its place, its owner and its date."""
    if old is None:
        return dict(ABSENT)
    return {"real_path": path, **(facts or {}), **{name: getattr(old, name) for name in _CONTENT}}


def _with_file(entry: Json, file: File, old: File | None) -> Json:
    inspected = entry.get("inspected") or {}
    files = {**entry["found"]["files"], **inspected.get("files", {})}
    names = [
        name
        for name, facts in files.items()
        if facts and (facts.get("real_path") == file.path or (old and file.inode and facts.get("inode") == file.inode))
    ]
    restored = {name: restored_facts(files.get(name), file.path, old) for name in {file.path, *names}}
    return {**entry, "inspected": {**inspected, "files": {**inspected.get("files", {}), **restored}}}


def _serving(facts: Any, leaves: Mapping[Certificate, list[str]]) -> Any:
    """A probe would be shown the old chain, since a member serves what is on its disk."""
    if isinstance(facts, list):
        return [_serving(item, leaves) for item in facts]
    if not isinstance(facts, dict):
        return facts
    if "url" in facts and facts.get("served"):
        shown = read_chain(facts["served"][0]).certificates
        return {**facts, "served": leaves[shown[0]]} if shown and leaves.get(shown[0]) else facts
    return {key: _serving(item, leaves) for key, item in facts.items()}
