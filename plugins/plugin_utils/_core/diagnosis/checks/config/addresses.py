"""The addresses that a member listens on, against its host's interfaces."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind
from ....common.wording import listed
from ....formats.etcd_config.rules.listeners import LISTENERS
from ....formats.etcd_config.urls import Url
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, urls_of
from ....model.cluster import Model
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import SetPeerUrls
from ...shared_faults import all_fixes
from ..cert.certificates import add_names
from .listeners import cannot_bind, listeners_of, main_address, own_addresses, readable, rewritten, stored_urls
from .settings import change, misset

ADDRESS_ABSENT = Kind(
    "config.address_absent",
    symptom="etcd exits at start, often after a reboot or on a host that was cloned.",
    cause="It is set to listen on an address that its host does not have.",
    fix="On request the host's present address takes its place, in the settings, the certificates and the member list.",
    errors=("bind: cannot assign requested address",),
)


@check
def absent_addresses(model: Model, _options: Options) -> Iterator[Finding]:
    for member in readable(model.members):
        host = member.host
        absent = [(name, url) for name, url in listeners_of(member) if _is_absent(url, member)]
        if absent and host.addresses and not host.inspected.get("binds_any_address"):
            addresses = listed(url.host for _unused, url in absent)
            summary = f"{member} is set to listen on {addresses}, which {host.name} does not have."
            gone = {url.host for _unused, url in absent}
            finding = cannot_bind(
                ADDRESS_ABSENT, member, [name for name, _unused in absent], summary, _move(model, member, gone)
            )
            outdated = _naming(member, gone)
            yield replace(
                finding,
                evidence=(*finding.evidence, ("has", listed(own_addresses(member)) or "only loopback")),
                breaks=finding.breaks.union(
                    misset(member, outdated), (capabilities.unedited(member, name) for name in outdated)
                ),
            )


def _is_absent(url: Url, member: Member) -> bool:
    if not url.address or url.is_wildcard or (url.address.is_loopback and url.address.version == 4):
        return False
    return str(getattr(url.address, "ipv4_mapped", None) or url.address) not in member.host.addresses


def _naming(member: Member, addresses: set[str]) -> list[str]:
    names = (*LISTENERS, *ADVERTISE.values())
    return [name for name in names if any(url.host in addresses for url in urls_of(member.config, name))]


def _move(model: Model, member: Member, gone: set[str]) -> Fix:
    new = main_address(member)
    if new is None:
        return advice(f"Give {member.host.name} that address back, or make etcd listen on one that it has.")

    def moved(url: Url) -> Url:
        return replace(url, host=new) if url.host in gone else url

    settings = {
        name: rewritten(member, name, {url: [moved(url)] for url in urls_of(member.config, name)})
        for name in _naming(member, gone)
    }
    fixes = [on_request(f"Use {new} instead.", change(member, settings))]
    if not set(settings).isdisjoint(ADVERTISE.values()):
        fixes += add_names(model, member, [new])
    stored = stored_urls(member)
    if ADVERTISE["peer"] in settings and any(url.host in gone for url in stored):
        text = f"Use {new} instead, in the member list too. Clients that dial {listed(sorted(gone))} must follow."
        fixes.insert(0, on_request(text, SetPeerUrls(member, tuple(str(moved(url)) for url in stored))))
    return all_fixes(fixes)
