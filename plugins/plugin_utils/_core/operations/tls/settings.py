"""The settings that each phase gives a service. A phase is done when it has none left to give.

etcd 3.4 cannot serve HTTP and TLS on one port. 3.5 can, but then nothing tells which clients are still plain.
So every release gets a temporary TLS port beside each plain client port, at a fixed distance from it.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from ...common.errors import RaftmendError
from ...diagnosis.checks.config.settings import change
from ...diagnosis.remedies import EditFile, Remedy
from ...discovery.tls_files import LISTENERS_OF, lacks_mutual_tls, tls_files, tls_settings
from ...formats.etcd_config.apiserver import OVERRIDES, SERVERS
from ...formats.etcd_config.urls import Url
from ...formats.launch.editing.apply import add_mount
from ...formats.launch.paths import container_path
from ...model.addresses import ADVERTISE, LISTEN, Port, apiserver_urls, endpoint_url, network_urls, owner, urls_of
from ...model.cluster import Model
from ...model.services import Member, Service
from ...plan.drafts import Drafts
from ...plan.edited_service import reread
from ...plan.edits import draft_remedy
from ...plan.types import Request, Task
from .phases import COMMAND, TlsPhase

Settings = dict[str, str]
_CLIENT_URLS = LISTEN["client"]
_DEMAND: dict[Port, str] = {"client": "client-cert-auth", "peer": "peer-client-cert-auth"}


def with_tls(text: str) -> str:
    return re.sub(r"(?i)\bhttp://", "https://", text)


def _all_with_tls(urls: Iterable[str]) -> str:
    return ",".join(dict.fromkeys(with_tls(url.strip()) for url in urls))


def is_half_moved(member: Member) -> bool:
    """Its entry in the member list has a scheme that it does not listen for, so no peer reaches it."""
    stored = {url.scheme for url in network_urls(member.stored.peer_urls if member.stored else ())}
    return bool(stored) and stored.isdisjoint(url.scheme for url in urls_of(member.config, LISTEN["peer"]))


@dataclass(frozen=True)
class Goals:
    model: Model
    # From a client port to its temporary port.
    offset: int

    def settings(self, phase: TlsPhase, service: Service) -> Settings:
        """Only those that its files do not have yet."""
        wanted: Settings = {}
        if isinstance(service, Member):
            of_members = {
                TlsPhase.OPEN: self._open,
                TlsPhase.PEERS: self._peers,
                TlsPhase.CLOSE: self._close,
                TlsPhase.TIDY: self._tidy,
            }
            wanted = of_members[phase](service) if phase in of_members else {}
        elif phase is TlsPhase.CLIENTS and lacks_mutual_tls(service, "client"):
            wanted = _endpoints(service, partial(self._secure_endpoint, service)) | self._files(service, "client")
        elif phase is TlsPhase.RETURN:
            wanted = _endpoints(service, partial(self._original_endpoint, service))
        stated = {name: service.config.text(name) if service.config.origin(name) else "" for name in wanted}
        return {name: value for name, value in wanted.items() if stated[name] != value}

    def edits(self, phase: TlsPhase, service: Service) -> list[Remedy]:
        """Raises RaftmendError where the files cannot take them."""
        settings = self.settings(phase, service)
        files = {name: file for port in LISTEN for name, file in tls_files(self.model, service, port).items()}
        paths = [file.path for name, file in files.items() if name in settings]
        hidden = sorted({posixpath.dirname(path) for path in paths if not container_path(service.launch, path)})
        if hidden and not service.manifest:
            raise RaftmendError(f"The container of {service} does not see {hidden[0]}. Mount that directory first.")
        manifest = str(service.manifest)
        mounts = (partial(add_mount, host_path=each, path=manifest, read_only=True) for each in hidden)
        edits: list[Remedy] = [change(service, settings)] if settings else []
        return edits + [EditFile(service.host, manifest, mount, "mount the certificates") for mount in mounts]

    def after(self, service: Service, phases: Iterable[TlsPhase]) -> Service:
        """The service as these phases would leave its files."""
        drafts, task = Drafts(), Task(Request(COMMAND, "", ()), service.host, ())
        for phase in phases:
            if edits := self.edits(phase, service):
                for edit in edits:
                    draft_remedy(drafts, task, edit)
                service = reread(service, drafts.texts(service.host))
        return service

    # The temporary ports

    def temporary_listeners(self, member: Member) -> list[Url]:
        """Ours are never advertised, which tells them from a port of the user's at the same distance."""
        listeners = urls_of(member.config, _CLIENT_URLS)
        advertised = {url.port for url in urls_of(member.config, ADVERTISE["client"])}
        beside = [self._beside(url) for url in listeners]
        return [url for url in listeners if url in beside and url.port not in advertised]

    def listeners_to_open(self, member: Member) -> list[Url]:
        """None where a TLS port of the user's already takes the clients, and no kube-apiserver has to move."""
        listeners = urls_of(member.config, _CLIENT_URLS)
        secure, plain = [url for url in listeners if url.is_tls], [url for url in listeners if not url.is_tls]
        is_dialled = any(
            not url.is_tls and owner(url, apiserver.host, [member], "client")
            for apiserver in member.cluster.apiservers
            for url in apiserver_urls(apiserver.config)
        )
        is_served = all(any(url.is_local or own.is_wildcard or own.host == url.host for own in secure) for url in plain)
        return [] if is_served and not is_dialled else [url for url in map(self._beside, plain) if url not in secure]

    def _beside(self, url: Url) -> Url:
        return replace(url, scheme="https", port=(url.port or 0) + self.offset)

    # Members

    def _open(self, member: Member) -> Settings:
        wanted: Settings = {}
        for port in (port for port in LISTEN if lacks_mutual_tls(member, port)):
            wanted |= self._files(member, port)
            names = (*LISTENERS_OF[port], *(["listen-metrics-urls"] if port == "client" else []))
            if any(url.is_tls for name in names for url in urls_of(member.config, name)):
                # From 3.4 on, a CA file alone shuts out the callers that this TLS port admits today.
                wanted.pop(tls_settings(member, port).ca, None)
            elif port == "client":
                wanted[_DEMAND[port]] = "true"
        if added := self.listeners_to_open(member):
            wanted[_CLIENT_URLS] = ",".join([*member.config.items(_CLIENT_URLS), *map(str, added)])
            # etcd refuses a listener that is set beside an advertised URL that is not.
            if not member.config.origin(ADVERTISE["client"]):
                wanted[ADVERTISE["client"]] = ",".join(_advertised(member, "client"))
        return wanted

    def _peers(self, member: Member) -> Settings:
        if not lacks_mutual_tls(member, "peer"):
            return {}
        wanted = self._mutual(member, "peer")
        if member.config.origin("initial-cluster"):
            wanted["initial-cluster"] = with_tls(member.config.text("initial-cluster"))
        return wanted

    def _close(self, member: Member) -> Settings:
        return self._mutual(member, "client") if lacks_mutual_tls(member, "client") else {}

    def _mutual(self, member: Member, port: Port) -> Settings:
        urls = {name: member.config.items(name) for name in LISTENERS_OF[port]}
        urls[ADVERTISE[port]] = _advertised(member, port)
        secured = {name: _all_with_tls(items) for name, items in urls.items() if items}
        return secured | self._files(member, port) | {_DEMAND[port]: "true"}

    def _tidy(self, member: Member) -> Settings:
        going = self.temporary_listeners(member)
        kept = [text for text in member.config.items(_CLIENT_URLS) if not set(network_urls([text])) & set(going)]
        return {_CLIENT_URLS: ",".join(kept)} if going else {}

    def _files(self, service: Service, port: Port) -> Settings:
        return {
            name: container_path(service.launch, file.path) or file.path
            for name, file in tls_files(self.model, service, port).items()
            if not service.config.text(name)
        }

    # kube-apiservers

    def member_at(self, apiserver: Service, url: Url) -> Member | None:
        return owner(url, apiserver.host, self.model.members, "client")

    def _secure_endpoint(self, apiserver: Service, url: Url) -> Url:
        member = self.member_at(apiserver, url)
        if url.is_tls or not member:
            return url
        is_open = any(own.port == url.port and not own.is_tls for own in urls_of(member.config, _CLIENT_URLS))
        return self._beside(url) if is_open else replace(url, scheme="https")

    def _original_endpoint(self, apiserver: Service, url: Url) -> Url:
        member = self.member_at(apiserver, url)
        is_temporary = member and any(own.port == url.port for own in self.temporary_listeners(member))
        return replace(url, port=(url.port or 0) - self.offset) if is_temporary else url


def _advertised(member: Member, port: Port) -> tuple[str, ...]:
    """In place of the default, etcd may advertise another address. The member list has that one."""
    stored = member.stored and (member.stored.peer_urls if port == "peer" else member.stored.client_urls)
    return stored if stored and not member.config.origin(ADVERTISE[port]) else member.config.items(ADVERTISE[port])


def _endpoints(apiserver: Service, moved: Callable[[Url], Url]) -> Settings:
    def rewritten(found: re.Match[str]) -> str:
        url = endpoint_url(apiserver.config, found[0])
        return str(moved(url)) if url and moved(url) != url else found[0]

    return {name: re.sub(r"[^,;#]+", rewritten, apiserver.config.text(name)) for name in (SERVERS, OVERRIDES)}
