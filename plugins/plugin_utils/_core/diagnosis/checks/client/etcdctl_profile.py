"""The file that makes plain `etcdctl` work in root's login shell.

It defines a function and exports nothing: from 3.4, etcdctl refuses a flag whose variable is set too.
"""

from __future__ import annotations

import shlex
from dataclasses import dataclass

from ......module_utils._host.redaction.profile_text import FUNCTION, GUARD, HEADER, PROFILE, UNEXPORT
from ....common.errors import RaftmendError
from ....formats.x509.names import missing_sans
from ....formats.x509.pem import read_trust
from ....formats.x509.verify import verify
from ....model.addresses import network_urls
from ....model.host import Host
from ....model.services import Member
from ...remedies import CreateFile


@dataclass(frozen=True)
class ClientSettings:
    endpoints: str = ""
    cacert: str = ""
    cert: str = ""
    key: str = ""


def main_member(members: list[Member]) -> Member | None:
    """Of those of one host: not the one that holds only events."""
    return min(members, key=lambda member: ":2379" not in member.live_config.text("listen-client-urls"), default=None)


def settings_for(member: Member) -> ClientSettings:
    """Those with which the member's own host has just asked it."""
    urls = network_urls(member.access["client_urls"])
    server = member.identities.get("server")
    leaf = server.leaf if server else None
    url = next((url for url in urls if not (url.is_tls and leaf and missing_sans(leaf, [url.host]))), None)
    url = url or next(iter(urls), None)
    if not url or not url.is_tls:
        return ClientSettings(str(url or ""))
    asked = member.host.inspected.get("members", {}).get(member.key) or {}
    pair = asked.get("credentials") or {}
    return ClientSettings(str(url), _ca_of(member), pair.get("cert", ""), pair.get("key", ""))


def _ca_of(member: Member) -> str:
    """The CA that etcd trusts for its clients need not be the one that signed its own certificate."""
    host, server = member.host, member.identities.get("server")
    named = member.access["ca"] or ""
    for file in (host.file(named), *host.files.values()) if server and server.leaf else ():
        roots = read_trust(file.text).certificates if file.text and "CERTIFICATE" in file.text else ()
        if (
            server
            and any(root.is_ca for root in roots)
            and verify(server.chain, roots, "serverAuth", host.now, None).ok
        ):
            return file.path
    return str(named)


def is_installed(host: Host) -> bool:
    return (host.file(PROFILE).text or "").startswith(HEADER)


def takes_exports_back(host: Host) -> bool:
    return UNEXPORT in (host.file(PROFILE).text or "")


def install(host: Host, settings: ClientSettings, member: Member | None, unexport: bool = False) -> CreateFile:
    if not host.file(PROFILE).missing and PROFILE in host.files and not is_installed(host):
        raise RaftmendError(f"{PROFILE} on {host.name} was not written by raftmend.etcd. Move it away first.")
    if not settings.endpoints:
        raise RaftmendError(f"{host.name} has no member with a client URL to give to etcdctl.")
    version = member.version if member else None
    # 3.6 has one API, and warns of the variable. From 3.4, the second API is something to ask for by name.
    api = "" if version and version >= (3, 6) else "3"
    old_api = "2" if version and version < (3, 4) else "$api"
    quoted = {name: shlex.quote(value) for name, value in vars(settings).items()}
    exports = UNEXPORT if unexport or takes_exports_back(host) else ""
    text = f"{HEADER}\n{GUARD}{exports}{FUNCTION.format(api=api, old_api=old_api, **quoted)}"
    return CreateFile(host, PROFILE, text, 0o644)
