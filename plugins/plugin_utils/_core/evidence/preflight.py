"""The evidence of a preflight is that of a diagnosis, with `preflight` in each host's entry in place of `inspected`.

It holds the inventory's variables as `intended`, the host's answer to each visit, and an `error` if one failed.
"""

from __future__ import annotations

from .document import Evidence


def is_preflight(evidence: Evidence) -> bool:
    return any(isinstance(entry, dict) and "preflight" in entry for entry in evidence["hosts"].values())
