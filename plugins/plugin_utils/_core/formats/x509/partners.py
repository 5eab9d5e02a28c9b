"""The names that installers give to the two files of a pair."""

from __future__ import annotations

import posixpath


def partner_paths(cert: str, key: str) -> list[str]:
    """Where each one's other half usually lies. Nothing, if the two are named as a pair."""
    stem = posixpath.splitext(cert)[0]
    keys = [f"{stem}.key", f"{stem}-key.pem"]
    if key == cert or key in keys:
        return []
    stem = posixpath.splitext(key)[0].removesuffix("-key")
    return [path for path in (*keys, f"{stem}.crt", f"{stem}.pem") if path.startswith("/")]
