"""What the checks of settings share: where a member listens, what a wrong setting breaks, and how to change one."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping

from ....formats.etcd_config.edits import setting_edits
from ....formats.etcd_config.table import known_releases
from ....formats.etcd_config.urls import Url
from ....formats.launch.types import Origin
from ....model.addresses import ADVERTISE, LISTEN, Port
from ....model.services import Member, Service
from ... import capabilities
from ...remedies import EditSettings

# /proc gives a process's start to the tick, and the clock may have been adjusted since.
CLOCK_SLACK = 2


def change(service: Service, settings: Mapping[str, str | None]) -> EditSettings:
    version = (service.version or max(known_releases())) if isinstance(service, Member) else None
    edits = (setting_edits(service.config, service.launch, version, *pair) for pair in settings.items())
    return EditSettings(service, tuple(edit for choice in edits for edit in choice))


def joined(urls: Iterable[Url]) -> str:
    return ",".join(dict.fromkeys(map(str, urls)))


def stated(service: Service, name: str) -> tuple[str, str]:
    """A setting as a line of evidence."""
    return "setting", f"{service.config.text(name)}  ({service.config.origin(name) or f'the default of {name}'})"


def names_at(service: Service | None, *origins: Origin | None) -> list[str]:
    settings = service.config.settings.values() if service else ()
    return [setting.name for setting in settings if setting.origin and setting.origin in origins]


def running_value(service: Service, name: str) -> str | None:
    """What the process has, where the files have been edited since."""
    value = service.live_config.text(name)
    return value if value != service.config.text(name) else None


def listed_cluster(member: Member) -> str | None:
    """initial-cluster as the member list gives it. None where the list does not say, or lacks this member."""
    names = {peer.stored: peer.name for peer in member.cluster.members}
    entries = [
        (names.get(entry) if entry == member.stored else entry.name or names.get(entry), entry)
        for entry in member.cluster.stored
    ]
    if member.stored is None or member.is_stray or not all(name for name, _unused in entries):
        return None
    return ",".join(sorted(f"{name}={url}" for name, entry in entries for url in entry.peer_urls))


def misset(service: Service, names: Iterable[str]) -> Iterator[Hashable]:
    """The capabilities that wrong values of these settings break."""
    for name in names:
        yield capabilities.chooses(service, name)
        for port in LISTEN:
            if isinstance(service, Member) and name in (LISTEN[port], ADVERTISE[port]):
                yield capabilities.listens(service, port)


def connections(member: Member, port: Port) -> Iterator[Hashable]:
    """The connections that stand or fall with the TLS settings of one port."""
    for service in member.cluster.services:
        for link in service.links:
            if link.port == port and (link.target is member or service is member) and link.served:
                yield capabilities.dials(service, link.url)
