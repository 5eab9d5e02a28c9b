"""A running cluster, as tests see it. Wherever a host is wanted, its name does too."""

import re
import secrets
import subprocess
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from ssl import SSLContext
from typing import Any

from cryptography import x509

from . import machine, network, pki, provision
from .controller import Controller, Run
from .host import Host
from .https import Connection, tls_context
from .layouts.base import KUBERNETES_PKI, Paths
from .registry import Lab
from .shell import LabError, as_text, in_parallel, run_bytes, wait_until
from .spec import Spec

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
# `make_plain` leaves this file on a host, whose member is then asked with whatever scheme its settings have.
MAY_BE_PLAIN = "/root/may-be-plain"


@dataclass(frozen=True)
class Route:
    address: str
    port: int
    # The CA file, the certificate and the key on the member's host. Without them it is plain HTTP.
    files: tuple[str, ...] = ()

    @property
    def flags(self) -> list[str]:
        tls = (f"--{flag}={path}" for flag, path in zip(("cacert", "cert", "key"), self.files, strict=False))
        return [f"--endpoints={'https' if self.files else 'http'}://{self.address}:{self.port}", *tls]


class Cluster:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.name = lab.name
        self.layout = provision.layout_of(lab)
        self.spec = self.layout.spec
        self.hosts = self.layout.hosts
        self.members = self.layout.members
        self.control_plane = self.layout.control_plane
        self.workers = self.layout.workers
        self.controller = Controller(lab)
        self.inventory = self.controller.inventory
        self.start_playbook = self.controller.start_playbook

    @classmethod
    def up(cls, spec: Spec, name: str | None = None, persistent: bool = False) -> "Cluster":
        """Start a healthy cluster. Unless it is persistent, it is reaped once this process has died."""
        if reason := machine.why_unusable():
            raise LabError(reason)
        machine.install_packages()
        lab = Lab.create(spec, name)
        try:
            cluster = cls(lab)
            cluster.reset()
        except BaseException:
            lab.destroy()
            raise
        if persistent:
            lab.persist()
        return cluster

    @classmethod
    def attach(cls, name: str) -> "Cluster":
        """Use a cluster that another process started."""
        return cls(Lab(name))

    def reset(self) -> None:
        """Go back to the healthy state: new hosts, disks and networks, with the same certificates."""
        self.__dict__.pop("_api_context", None)
        for host in self.hosts:
            host.address = network.address_of(host.number)
        provision.start_afresh(self.lab, self.layout)
        self.controller.set_up(self.layout)
        self.wait_healthy()
        self.layout.settle()

    def down(self) -> None:
        self.lab.destroy()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *error: object) -> None:
        self.down()

    def __getitem__(self, host: Host | str) -> Host:
        for candidate in self.hosts:
            if host in (candidate, candidate.name):
                return candidate
        raise LabError(f"the lab {self.name} has no host {host}")

    def paths(self, host: Host | str) -> Paths:
        return self.layout.paths(self[host])

    def ctl(self, *argv: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run a program of this machine in the controller's network namespace."""
        return as_text(run_bytes(*network.enter(self.lab.namespace), *argv, check=check))

    def playbook(self, playbook: str | Path, *args: str, timeout: float = 900, **options: Any) -> Run:
        """Run a playbook to its end, with the options of `start_playbook`."""
        return self.start_playbook(playbook, *args, **options).finish(timeout)

    # etcd

    def start_etcd(self, host: Host | str) -> None:
        self.layout.etcd.start(self[host])

    def stop_etcd(self, host: Host | str) -> None:
        self.layout.etcd.stop(self[host])

    def restart_etcd(self, host: Host | str) -> None:
        self.layout.etcd.restart(self[host])

    def etcd_pid(self, host: Host | str) -> int | None:
        return self.layout.etcd.pid(self[host])

    def etcd_log(self, host: Host | str) -> str:
        return self.layout.etcd.log(self[host])

    def etcdctl(self, host: Host | str, *args: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run the real etcdctl on a member's host, against that member's advertised address."""
        # A command that has to succeed outwaits an election, which takes up to 10 s under kubespray's settings.
        patience = ("--dial-timeout=15s", "--command-timeout=15s") if check else ("--dial-timeout=5s",)
        command = self.layout.etcdctl_command(self[host], *patience, *args)
        if (route := self.client_route(host)) is not None:
            others = [word for word in command if not word.startswith(("--endpoints=", "--cacert", "--cert", "--key="))]
            command = [*others[:3], *route.flags, *others[3:]]
        return self[host].run(command, check=check)

    def client_route(self, host: Host | str) -> Route | None:
        """How to reach a member that `make_plain` has changed, with TLS as soon as it has any. None for others."""
        host, paths = self[host], self.paths(host)
        settings = host.run(["sh", "-c", f'test -e {MAY_BE_PLAIN} && cat "$0"', paths.config], check=False).stdout
        if not settings:
            return None
        ports = [int(port) for port in re.findall(rf"https://{host.address}:(\d379)", settings)]
        if not ports:
            return Route(host.address, 2379)
        # enable_tls has another name for the administrator's pair than the debian layouts.
        cert, key = (path.replace("/pki/client.", "/pki/admin.") for path in (paths.client_cert, paths.client_key))
        return Route(host.address, min(ports), (paths.ca, cert, key))

    def etcd_works(self, host: Host | str) -> bool:
        """Whether a request through this member reaches a quorum."""
        return self[host].alive and self.etcdctl(host, "get", "health", check=False).returncode == 0

    # kube-apiserver

    def start_apiserver(self, host: Host | str) -> None:
        self.layout.apiserver.start(self[host])

    def stop_apiserver(self, host: Host | str) -> None:
        self.layout.apiserver.stop(self[host])

    def restart_apiserver(self, host: Host | str) -> None:
        self.layout.apiserver.restart(self[host])

    def apiserver_pid(self, host: Host | str) -> int | None:
        return self.layout.apiserver.pid(self[host])

    def apiserver_log(self, host: Host | str) -> str:
        return self.layout.apiserver.log(self[host])

    @cached_property
    def _api_context(self) -> SSLContext:
        ca = self._find_ca(f"{KUBERNETES_PKI}/ca.crt", f"{KUBERNETES_PKI}/ca.key")
        admin = ca.issue("lab", eku=["client"], organization="system:masters")
        return tls_context(ca.cert_pem, admin.cert_pem + admin.key_pem)

    def api_connection(self, host: Host | str, timeout: float = 10) -> Connection:
        """An administrator's connection to a kube-apiserver, from its own host."""
        return Connection(self[host].namespace, self[host].address, 6443, self._api_context, timeout)

    def api(self, host: Host | str, path: str, body: object = None, method: str | None = None) -> Any:
        with closing(self.api_connection(host)) as connection:
            return connection.ask(path, body, method)

    def api_works(self, host: Host | str) -> bool:
        """Whether a write through this kube-apiserver can be read back."""
        try:
            return self._write_and_read(host)
        except LabError:
            return False

    def _write_and_read(self, host: Host | str) -> bool:
        name = f"lab-{secrets.token_hex(6)}"
        self.api(host, CONFIG_MAPS, {"metadata": {"name": name}, "data": {"name": name}})
        return bool(self.api(host, f"{CONFIG_MAPS}/{name}")["data"] == {"name": name})

    def wait_healthy(self, timeout: float = 180) -> None:
        """Wait until every member and every kube-apiserver serves."""

        def member(host: Host) -> None:
            try:
                wait_until(lambda: self.etcdctl(host, "get", "health"), f"etcd on {host.name}", timeout)
            except LabError as error:
                raise LabError(f"{error}\n{self.etcd_log(host)[-3000:]}") from error

        in_parallel(member, self.members)
        for host in self.control_plane:
            self._wait_for_apiserver(host, timeout)

    def _wait_for_apiserver(self, host: Host, timeout: float) -> None:
        try:
            what = f"kube-apiserver on {host.name}"
            wait_until(lambda: self.api(host, "/healthz") and self._write_and_read(host), what, timeout)
        except LabError as error:
            raise LabError(f"{error}\n{self.apiserver_log(host)[-3000:]}") from error

    # Certificates

    def certificate(self, host: Host | str, path: str) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self[host].read_bytes(path))

    def ca(self) -> pki.Pair:
        """etcd's CA as it is now, from the first host that has its key."""
        paths = self.paths(self.members[0])
        return self._find_ca(paths.ca, paths.ca_key)

    def _find_ca(self, cert: str, key: str) -> pki.Pair:
        for host in self.hosts:
            if host.alive and host.exists(key):
                return pki.Pair.load(host.read(cert), host.read(key))
        raise LabError(f"no running host has {key}")

    def issuer_of(self, certificate: x509.Certificate) -> pki.Pair:
        """etcd's CA, or Kubernetes' own for a certificate that names one of those."""
        stems = {"CN=kubernetes": "ca", "CN=front-proxy-ca": "front-proxy-ca"}
        if stem := stems.get(certificate.issuer.rfc4514_string()):
            return self._find_ca(f"{KUBERNETES_PKI}/{stem}.crt", f"{KUBERNETES_PKI}/{stem}.key")
        return self.ca()

    def reissue(
        self,
        host: Host | str,
        path: str,
        *,
        sans: Sequence[str] | None = None,
        not_before: datetime | None = None,
        not_after: datetime | None = None,
        eku: Sequence[str] | None = None,
        ca: pki.Pair | None = None,
    ) -> x509.Certificate:
        """Replace a certificate in place with one for the same key, which differs only in what is given."""
        old = self.certificate(host, path)
        new = (ca or self.issuer_of(old)).resign(old, sans, eku, not_before, not_after)
        self[host].write(path, pki.to_pem(new))
        return new
