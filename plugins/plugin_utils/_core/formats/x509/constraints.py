"""A CA's name constraints, for the four types of name that Go enforces."""

from __future__ import annotations

import re

from .certificate import Certificate
from .fields import DNS, EMAIL, IP, URI, AltName

ENFORCED = (DNS, EMAIL, IP, URI)


def forbidden_names(authority: Certificate, names: tuple[AltName, ...]) -> list[str]:
    forbidden = []
    for name in names:
        if name.tag not in ENFORCED:
            continue
        permitted = [_within(name, subtree) for subtree in authority.permitted_names if subtree.tag == name.tag]
        excluded = [_within(name, subtree) for subtree in authority.excluded_names if subtree.tag == name.tag]
        if any(excluded) or (permitted and not any(permitted)):
            forbidden.append(str(name))
    return forbidden


def _within(name: AltName, subtree: AltName) -> bool:
    if name.tag == IP:
        size = len(name.value)
        network, mask = subtree.value[:size], subtree.value[size:]
        return len(mask) == size and not any((a ^ b) & m for a, b, m in zip(name.value, network, mask, strict=True))
    host, domain = str(name).lower(), str(subtree).lower()
    if name.tag == EMAIL:
        if "@" in domain:
            return host == domain
        host = host.rpartition("@")[2]
    elif name.tag == URI:
        found = re.search(r"//(?:[^/@]*@)?([^/:?#]*)", host)
        host = found[1] if found else ""
    return not domain or host == domain or host.endswith(domain if domain.startswith(".") else f".{domain}")
