"""The pod and service ranges, against the hosts' addresses and networks and against each other."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

from ...common.errors import RaftmendError
from ...common.finding_kinds import Severity
from ...inventory.options import Options
from ...model.candidates import RANGES, Candidate, Site, address_in
from ...model.cluster import Gap
from ..checks.preflight.kinds import RANGE_OVERLAP
from ..findings import Finding, advice
from .addresses import addresses_of
from .values import invalid


def load_netaddr() -> Any:
    """Only here, so that nobody has to install it in the middle of an outage."""
    try:
        import netaddr
    except ImportError:
        command = shlex.join([sys.executable, "-m", "pip", "install", "netaddr"])
        raise RaftmendError(f"preflight needs netaddr on the controller. Install it: {command}") from None
    return netaddr


class _Range(NamedTuple):
    variable: str
    text: str
    # The inventory sets none, and the installer may not be kubespray.
    is_default: bool

    def __str__(self) -> str:
        return f"{self.variable} ({self.text}{', which is the default of kubespray' if self.is_default else ''})"


def overlaps(site: Site, _options: Options) -> Iterator[Finding | Gap]:
    if site.is_anonymized:
        yield Gap("the pod and service ranges", (), "the evidence is anonymized, which has moved every address")
        return
    netaddr, blocks = load_netaddr(), {}
    for each in _ranges(site):
        if block := _block(each.text):
            blocks[each] = netaddr.IPSet([block.cidr])
        else:
            yield invalid((), each.variable, each.text, "a range such as 10.233.0.0/18")
    for one, other in combinations(blocks, 2):
        if one.variable != other.variable and blocks[one] & blocks[other]:
            severity = Severity.WARNING if one.is_default or other.is_default else Severity.CRITICAL
            yield Finding(RANGE_OVERLAP, severity, (), f"{one} overlaps {other}.", advice(RANGE_OVERLAP.fix))
    for each, block in blocks.items():
        for candidate in site.candidates:
            yield from _host_overlaps(candidate, each, block)


def _ranges(site: Site) -> Iterator[_Range]:
    for family in dict.fromkeys(family for each in site.candidates for family in each.families):
        for variable, default in RANGES[family].items():
            texts = [each.variables[variable] for each in site.candidates if variable in each.variables]
            yield from (_Range(variable, text, False) for text in dict.fromkeys(texts) if text)
            if not texts:
                yield _Range(variable, default, True)


def _block(text: str) -> Any:
    """None if it is no range. netaddr alone would also take a bare address, or a short one such as 10/8."""
    netaddr = load_netaddr()
    address, _slash, length = text.partition("/")
    try:
        return netaddr.IPNetwork(text) if address_in(address) and length.isdecimal() else None
    except (netaddr.AddrFormatError, ValueError):
        return None


def _host_overlaps(candidate: Candidate, each: _Range, block: Any) -> Iterator[Finding]:
    """All hosts get the same summary, so that one range is one finding."""
    netaddr = load_netaddr()
    interfaces = candidate.host.found["addresses"] if candidate.host else ()
    networks = {str(network.ip): network.cidr for network in map(netaddr.IPNetwork, interfaces)}
    for stated in (stated for stated in addresses_of(candidate) if stated.address and "%" not in stated.text):
        network = networks.get(stated.address or "")
        if netaddr.IPAddress(stated.address) in block:
            is_sure, where = not each.is_default, f"{stated.variable} is {stated.text}, which lies in the range"
        elif network and block & netaddr.IPSet([network]):
            is_sure, where = False, f"{stated.variable} is {stated.text}, in the network {network}"
        else:
            continue
        yield Finding(
            RANGE_OVERLAP,
            Severity.CRITICAL if is_sure else Severity.WARNING,
            (candidate.name,),
            f"{each} overlaps the hosts' own addresses.",
            advice(RANGE_OVERLAP.fix),
            ((candidate.name, where),),
        )
