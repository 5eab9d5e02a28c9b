"""etcd's check of where a peer dials from, over repeated lookups, and the ways to pass it."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from typing import Literal

from ....common.versions import Version
from ....common.wording import listed
from ....formats.x509.certificate import Certificate
from ....formats.x509.names import peer_source_verdict

Outcome = Literal["accepted", "ptr_only", "intermittent", "rejected"]
_FIRST_CHECK = Version(3, 2)
_FIRST_REVERSE_LOOKUP = Version(3, 2, 5)


def outcome(
    leaf: Certificate,
    source: str,
    answers: Sequence[Sequence[str]],
    resolved: Mapping[str, Sequence[str]],
    version: Version | None,
) -> Outcome:
    """`answers` has the names that each reverse lookup gave, and `version` is the accepting member's."""
    if (version and version < _FIRST_CHECK) or peer_source_verdict(leaf, source, (), resolved).accepted:
        return "accepted"
    if version and version < _FIRST_REVERSE_LOOKUP:
        return "rejected"
    passes = [peer_source_verdict(leaf, source, names, {}).accepted for names in answers]
    return "rejected" if not any(passes) else "ptr_only" if all(passes) else "intermittent"


def matching_sans(leaf: Certificate, source: str, answers: Sequence[Sequence[str]]) -> list[str]:
    """The SANs that would match the answers that match none now."""
    failing = (names for names in answers if names and not peer_source_verdict(leaf, source, names, {}).accepted)
    return list(dict.fromkeys(names[0].removesuffix(".") for names in failing))


def matching_record(leaf: Certificate, source: str, own_names: Sequence[str] = ()) -> str | None:
    """A PTR record that would match the SANs, if possible for one of the peer's own names."""
    label = source.replace(".", "-").replace(":", "-")
    made_up = (name.replace("*", label, 1) for name in leaf.dns_names if name != "localhost")
    fitting = (name for name in (*own_names, *made_up) if peer_source_verdict(leaf, source, [name], {}).by == "ptr")
    name = next(fitting, None)
    return f"{ipaddress.ip_address(source).reverse_pointer}. PTR {name}." if name else None


def for_changing_addresses(sans: Sequence[str], records: Sequence[str]) -> str:
    ways = [f"add {listed(sans)} as a DNS SAN"] if sans else []
    ways += [f"publish {listed(f'`{record}`' for record in records)}"] if records else []
    lasting = ", or ".join(ways) or "add a DNS SAN that resolves to the address"
    return f"Where addresses change, as with pods, that does not last: {lasting}."
