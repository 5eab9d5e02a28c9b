"""Names that two members would share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...common.finding_kinds import Severity
from ...common.wording import listed
from ...inventory.options import Options
from ...model.candidates import Candidate, Site
from ..checks.preflight.kinds import DUPLICATE_NAME
from ..findings import Finding, advice


def member_names(site: Site, _options: Options) -> Iterator[Finding]:
    """kubespray numbers the members that have no name by their place in the group."""
    names = {
        each: each.variables.get("etcd_member_name", None if site.is_stacked else f"etcd{number}")
        for number, each in enumerate(site.members, 1)
    }
    for name, members in _shared(names):
        yield Finding(
            DUPLICATE_NAME,
            Severity.CRITICAL,
            tuple(each.name for each in members),
            f"The members on {listed(each.name for each in members)} would all be named {name}.",
            advice("Give each host its own `etcd_member_name` in the inventory."),
            tuple(
                (
                    each.name,
                    "etcd_member_name sets it" if each.stated("etcd_member_name") else "it is kubespray's default",
                )
                for each in members
            ),
        )


def hostnames(site: Site, _options: Options) -> Iterator[Finding]:
    for name, members in _shared({each: each.host.hostname.lower() for each in site.members if each.host}):
        yield Finding(
            DUPLICATE_NAME,
            Severity.WARNING if site.is_stacked else Severity.INFO,
            tuple(each.name for each in members),
            f"{listed(each.name for each in members)} have the same hostname, {name}.",
            advice(
                "kubeadm names each member after its host, so give each host its own name with `hostnamectl`. "
                "kubespray does that by itself, unless override_system_hostname is false."
            ),
        )


def _shared(names: Mapping[Candidate, str | None]) -> Iterator[tuple[str, list[Candidate]]]:
    for name in dict.fromkeys(filter(None, names.values())):
        if len(bearers := [each for each in names if names[each] == name]) > 1:
            yield name, bearers
