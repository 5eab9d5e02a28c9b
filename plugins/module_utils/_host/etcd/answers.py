"""Read etcd's answers, which differ between the gateway, etcdctl and the peer port."""

import re
from typing import List, Optional, Tuple

from ..json_type import Json

# At most this many URLs of a member list or a flag are tried.
MAX_ENDPOINTS = 64


def stored_members(state: Json) -> List[Json]:
    """The member list in a state, from whichever source gave one, with hex ids."""
    entries = state.get("members") or state.get("peer", {}).get("members")
    return [
        {
            "id": format(int(entry.get("ID") or entry["id"]), "x"),
            "name": str(entry.get("name", "")),
            "peer_urls": [str(url) for url in entry.get("peerURLs") or ()],
            "client_urls": [str(url) for url in entry.get("clientURLs") or ()],
            "is_learner": bool(entry.get("isLearner")),
        }
        for entry in (entries if isinstance(entries, list) else [])
        if isinstance(entry, dict) and str(entry.get("ID") or entry.get("id")).isdigit()
    ]


def database_sizes(state: Json) -> Tuple[int, Optional[int]]:
    """The bytes that etcd counts against its quota, and those of them that are in use. 0 and None are unknown."""

    def size(field: str, metric: str) -> int:
        measured = (value for name, value in (state.get("metrics") or {}).items() if name.endswith(metric))
        try:
            return int((state.get("status") or {}).get(field) or next(measured, 0))
        except (TypeError, ValueError, OverflowError):
            return 0

    return size("dbSize", "db_total_size_in_bytes"), size("dbSizeInUse", "db_total_size_in_use_in_bytes") or None


def alarms_in(text: str) -> List[Json]:
    """As etcdctl prints them, and as a status lists them among its errors."""
    found = re.findall(r"(?:memberID:\s*(\d+)\s+)?alarm:\s*(\w+)", text)
    return [{"memberID": member or "0", "alarm": alarm} for member, alarm in found]
