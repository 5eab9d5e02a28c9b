"""The evidence document: everything that was collected, for the whole inventory, and nothing judged.

    {"schema": 1, "collected_at": ..., "inventory": [...],
     "hosts": {name: {"roles", "changeable", "variables", "error", "found", "inspected", "visit"}}}

`found` and `inspected` are the answers of `_host.find` and `_host.inspection`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from ..common.errors import RaftmendError

SCHEMA = 1
Evidence = dict[str, Any]


def new_evidence(hosts: Mapping[str, Any], inventory: Sequence[str], now: datetime) -> Evidence:
    return {
        "schema": SCHEMA,
        "collected_at": now.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "inventory": list(inventory),
        "hosts": dict(hosts),
    }


def read_evidence(data: bytes, path: str, *, or_report: bool = False) -> Evidence:
    try:
        evidence = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise RaftmendError(f"{path} is not evidence: it is cut short or is not JSON ({error}).") from None
    if not isinstance(evidence, dict) or not isinstance(evidence.get("schema"), int):
        raise RaftmendError(f"{path} is not evidence: it has no schema number.")
    if evidence["schema"] > SCHEMA:
        raise RaftmendError(
            f"{path} has format {evidence['schema']}, and this release reads up to {SCHEMA}. Upgrade raftmend.etcd."
        )
    if "findings" in evidence and not or_report:
        raise RaftmendError(f"{path} is a report. Give the evidence.json that lies beside it.")
    if "findings" not in evidence and not (isinstance(evidence.get("hosts"), dict) and evidence["hosts"]):
        raise RaftmendError(f"{path} is not evidence: it has no hosts.")
    try:
        datetime.fromisoformat(evidence["collected_at"].removesuffix("Z"))
    except (AttributeError, KeyError, ValueError):
        raise RaftmendError(f"{path} is not evidence: collected_at is missing, or is not a time.") from None
    return evidence


def with_texts(evidence: Evidence, texts: Mapping[str, Mapping[str, str]]) -> Evidence:
    """The evidence as it would be if these files, by host and path, held these texts."""
    hosts = dict(evidence["hosts"])
    for name, changed in texts.items():
        found, inspected = hosts[name].get("found", {}), hosts[name].get("inspected", {})
        files = {**found.get("files", {}), **inspected.get("files", {})}
        for path, text in changed.items():
            real = (files.get(path) or {}).get("real_path", path)
            for alias in {path, *(other for other, facts in files.items() if facts and facts.get("real_path") == real)}:
                files[alias] = {**(files.get(alias) or {}), "text": text, "error": None, "missing": False}
        hosts[name] = {**hosts[name], "inspected": {**inspected, "files": files}}
    return {**evidence, "hosts": hosts}
