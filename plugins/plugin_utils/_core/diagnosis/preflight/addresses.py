"""The addresses that two hosts share, or that a host lacks."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from ipaddress import ip_address

from ...common.finding_kinds import Severity
from ...common.wording import listed
from ...inventory.options import Options
from ...model.candidates import ACCESS_ADDRESSES, OWN_ADDRESSES, Candidate, Site, Stated
from ..checks.preflight.kinds import ADDRESS_ABSENT, DUPLICATE_ADDRESS
from ..findings import Finding, advice


def is_addressed(candidate: Candidate, stated: Stated | None) -> frozenset[Hashable]:
    """For `breaks` and `needs`: the host is the only one with this address, and has it."""
    return frozenset([("is_addressed", candidate, (stated.address or stated.text.lower()) if stated else None)])


def addresses_of(candidate: Candidate) -> list[Stated]:
    """The valid ones that the cluster would use, names included."""
    stated = [*filter(None, [candidate.main]), *candidate.stated(*OWN_ADDRESSES, *ACCESS_ADDRESSES)]
    return [each for each in dict.fromkeys(stated) if each.is_valid and not each.is_wildcard]


def duplicates(site: Site, _options: Options) -> Iterator[Finding]:
    for names in site.twins:
        summary = f"{listed(names)} are one machine, and each of them is meant to run a member."
        fix = advice("Correct `ansible_host` in the inventory, or take all but one of these names out of the group.")
        yield Finding(DUPLICATE_ADDRESS, Severity.CRITICAL, tuple(names), summary, fix)
    users: dict[str, dict[Candidate, list[Stated]]] = {}
    for candidate in site.candidates:
        for stated in addresses_of(candidate):
            users.setdefault(stated.address or stated.text.lower(), {}).setdefault(candidate, []).append(stated)
    # A host's line that was copied whole repeats several addresses, and is one mistake.
    shared: dict[tuple[Candidate, ...], list[str]] = {}
    for address, hosts in users.items():
        # Names that could not be read may be those of one machine, which is a fault only among members.
        if len(hosts) > 1 and (any(each.host for each in hosts) or sum(each.will_be_member for each in hosts) > 1):
            shared.setdefault(tuple(hosts), []).append(address)
    for sharers, addresses in shared.items():
        uses = [(host, stated) for address in addresses for host in sharers for stated in users[address][host]]
        yield _duplicate(sharers, addresses, uses)


def _duplicate(hosts: tuple[Candidate, ...], addresses: list[str], uses: list[tuple[Candidate, Stated]]) -> Finding:
    """Where only one host really has the address, the mistake is in the lines of the others."""
    owners = [host for host in hosts if any(map(host.has, addresses))]
    wrong = [host for host in hosts if [host] != owners]
    hint = (
        f"{owners[0].name} has it on an interface, so correct {listed(host.name for host in wrong)}."
        if len(owners) == 1
        else ""
    )
    return Finding(
        DUPLICATE_ADDRESS,
        Severity.CRITICAL,
        tuple(host.name for host in wrong),
        f"{listed(host.name for host in hosts)} would share {listed(addresses)}.",
        advice(f"{DUPLICATE_ADDRESS.fix} {hint}".strip()),
        tuple((host.name, f"{stated.variable} is {stated.text}") for host, stated in uses),
        breaks=frozenset(each for host, stated in uses if host in wrong for each in is_addressed(host, stated)),
    )


def absent(site: Site, _options: Options) -> Iterator[Finding]:
    for each in site.candidates:
        if not each.host:
            continue
        own = (address for address in map(ip_address, each.host.addresses) if not address.is_link_local)
        has = ((each.name, f"has {listed(address for address in own if not address.is_loopback) or 'no address'}"),)
        lacking: dict[str | None, list[Stated]] = {}
        for stated in addresses_of(each):
            if stated.variable in OWN_ADDRESSES and not each.has(stated.address):
                lacking.setdefault(stated.address, []).append(stated)
        for address, uses in lacking.items():
            is_used = each.main in uses or each.listens_on in uses or 6 in each.families
            yield Finding(
                ADDRESS_ABSENT,
                Severity.CRITICAL if is_used else Severity.WARNING,
                (each.name,),
                f"{each.name} does not have {address}, which the inventory gives it as "
                f"{listed(use.variable for use in uses)}.",
                advice(ADDRESS_ABSENT.fix),
                has,
                needs=is_addressed(each, uses[0]),
            )
        variable = each.main_variables[0]
        if each.examined and variable not in each.variables and not each.main:
            summary = f"{each.name} has no default route, and the inventory does not say which address to use."
            fix = advice(f"Set `{variable}` for {each.name} in the inventory.")
            is_used = each.will_be_member and not (each.listens_on and each.dialled_at)
            yield Finding(
                ADDRESS_ABSENT, Severity.CRITICAL if is_used else Severity.WARNING, (each.name,), summary, fix, has
            )
