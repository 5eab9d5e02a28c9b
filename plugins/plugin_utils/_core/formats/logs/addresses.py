"""The hosts, ports and names that a log message mentions."""

from __future__ import annotations

import ipaddress
import re
from typing import NamedTuple

_ADDRESS = r"(\[[0-9a-fA-F:.]{2,45}\]|[\w.-]{1,253}):(\d{1,5})\b"
_ACCEPTED = re.compile(rf"(?:rejected connection|handshake error) from {_ADDRESS}")
_LOCAL = re.compile(rf" tcp {_ADDRESS}->")
# The surest first: what was really dialled, then what was meant to be.
_DIALLED = [
    re.compile(lead + _ADDRESS)
    for lead in (
        r"dial tcp ",
        r" tcp \S{1,60}->",
        r"(?:connect to \{ ?(?:Addr: )?|Failed to dial |(?:Get|Post) )(?:https?://)?",
        r"endpoints?://[\w-]{1,60}/(?:#initially=\[)?(?:https?://)?",
        r"^(?:https?://)?",
    )
]
_DNS_NAMES = re.compile(r"(\S{1,45}) does not match any of DNSNames(?: \[([^\]]*))?")
_WANTED = re.compile(r"(?:, not|wanted to match|validate certificate for) ([\w.:-]{0,252}\w)")
_PLAIN_NAME = re.compile(r"(\*\.)?[\w.-]{1,253}", re.ASCII)


class Ends(NamedTuple):
    remote: str | None
    port: int | None


def find_ends(text: str) -> Ends:
    """The other side's IP address, and the port on which the server of the two listens."""
    if accepted := _ACCEPTED.search(text):
        # Any socket in a failed source check is the resolver's.
        local = None if "DNSNames" in text else _LOCAL.search(text)
        return Ends(_ip(accepted[1]), int(local[2]) if local else None)
    for pattern in _DIALLED:
        if dialled := pattern.search(text):
            return Ends(_ip(dialled[1]), int(dialled[2]))
    return Ends(_refused_source(text), None)


def fill_advice(advice: str, text: str, remote: str | None) -> str:
    """Put the line's own addresses and names into a pattern's next step."""
    if "{" not in advice:
        return advice
    wanted = _WANTED.search(text)
    return advice.format(
        source=remote or "of its source address",
        wanted=wanted[1] if wanted else "the name that was dialled",
        ptr=_matching_pointer(text, remote),
    )


def _refused_source(text: str) -> str | None:
    found = _DNS_NAMES.search(text) if "DNSNames" in text else None
    return _ip(found[1]) if found else None


def _matching_pointer(text: str, source: str | None) -> str:
    found = _DNS_NAMES.search(text)
    listed = (found[2] or "").split() if found else []
    names = [name for name in listed if _PLAIN_NAME.fullmatch(name) and name != "localhost" and not _ip(name)]
    if not source or not names:
        return "a PTR record that names one of the certificate's DNS SANs"
    owner = ipaddress.ip_address(source).reverse_pointer
    record = f"the record `{owner}. PTR {names[0].replace('*', 'NAME')}.`"
    record += ", with any NAME" if names[0].startswith("*") else ""
    return record + (f" (or one that matches {', '.join(names[1:4])})" if names[1:] else "")


def _ip(host: str) -> str | None:
    try:
        return str(ipaddress.ip_address(host.strip("[]").partition("%")[0]))
    except ValueError:
        return None
