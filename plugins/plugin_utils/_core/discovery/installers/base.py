"""What differs between installers. The base class is a hand-written unit."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...common.steps import Step
from ...formats.etcd_config.types import Config
from ...model.host import Host, Process
from ...model.pki import Role
from ...model.services import Member, Service
from ..definition import Definition

# Where `enable_tls` puts the certificates, unless an installer has a place of its own.
PKI_DIR = "/etc/etcd/pki"


@dataclass(frozen=True)
class ClientFiles:
    role: Role
    cert: str
    key: str
    ca: str | None
    in_use: bool = False


class Installer:
    name = "custom"
    # False where the product rewrites its own files, so that every repair is advice.
    repairs = True
    # The command that stops such a product, with its etcd.
    stop: str | None = None

    def installed(self, service: Service) -> bool:
        return True

    def definitions(self, host: Host, processes: Sequence[Process]) -> Iterator[Definition]:
        """The members that no unit or pod starts directly."""
        yield from ()

    def complete(self, config: Config) -> Config:
        """A member's configuration with what the product leaves unsaid."""
        return config

    def advice(self, finding_id: str) -> str:
        """How to make a change in this product's own terms, where `repairs` is false."""
        return f"{self.name} rewrites etcd's files, so make the change through it."

    def forcing(self, member: Member) -> list[Step]:
        """The steps that make a stopped member a cluster of one, where the product has its own way. Otherwise none."""
        return []

    def joining(self, member: Member, keep_data: Step) -> list[Step]:
        """The steps that make it a new member, where the product adds its members itself. Otherwise none."""
        return []

    def addition(self, host: str) -> str:
        """How to add a member in this product's own terms, where `repairs` is false."""
        return f"{self.name} keeps the member list itself, so add {host} through it."

    def removal(self, host: str) -> str:
        return f"{self.name} keeps the member list itself, so remove {host} through it."

    def clients(self, host: Host, members: Sequence[Member]) -> Iterator[ClientFiles]:
        """Where client credentials may lie on a host. `members` are those of the host that this installed."""
        for member in members:
            env = {variable.name: variable.value for variable in member.launch.env}
            if env.get("ETCDCTL_CERT") and env.get("ETCDCTL_KEY"):
                yield ClientFiles("admin", env["ETCDCTL_CERT"], env["ETCDCTL_KEY"], env.get("ETCDCTL_CACERT"))
            if (trust := member.trusts.get("client")) and member.config.text("cert-file") == f"{PKI_DIR}/server.crt":
                yield ClientFiles("admin", f"{PKI_DIR}/admin.crt", f"{PKI_DIR}/admin.key", trust.file.path)

    def pki_patterns(self, member: Member) -> Iterator[str]:
        """Further files to look at on a member's host, such as the CA's key."""
        for trust in member.trusts.values():
            directory, name = posixpath.split(trust.file.path)
            stem = posixpath.splitext(name)[0]
            for pattern in (f"{stem}[-_.]key*", "*ca[-_.]key*", "../private/*ca[-_.]*", "private/*ca[-_.]*"):
                yield posixpath.normpath(posixpath.join(directory, pattern))
            yield posixpath.join(directory, "*ca.crt")
            yield posixpath.join(directory, "*ca.pem")


def reads(service: Service, *paths: str) -> bool:
    return any(file.path in paths for file in service.launch.env_files)
