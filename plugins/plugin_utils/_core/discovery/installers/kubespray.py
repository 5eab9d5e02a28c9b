"""kubespray's `host` and `docker` types, which share their files."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.finding_kinds import FixMode
from ...common.wording import listed
from ...formats.etcd_config.catalog import DROPPED_SETTING
from ...formats.etcd_config.dropped import STOCK
from ...formats.etcd_config.types import Config, Problem
from ...inventory.scope import CNI_USES_ETCD
from ...model.host import Host
from ...model.services import Member, Service
from .base import ClientFiles, Installer, reads
from .traces import CERT_DIR, CNI_CERT_DIRS

EVENTS_ENV = "/etc/etcd-events.env"
# Each with the variable and value by which the inventory says that the CNI keeps its state in etcd.
_CNI_DIRS = dict(zip(CNI_CERT_DIRS, CNI_USES_ETCD, strict=True))
# What the template of etcd.env writes, always or for tracing. etcd 3.6 refuses each beside its successor.
OLD_NAMES = (
    *STOCK,
    "experimental-enable-distributed-tracing",
    "experimental-distributed-tracing-sampling-rate",
    "experimental-distributed-tracing-address",
    "experimental-distributed-tracing-service-name",
    "experimental-distributed-tracing-instance-id",
)


def cert_dir(member: Member) -> str:
    server = member.identities.get("server")
    return posixpath.dirname(server.cert.path) if server else CERT_DIR


def _keeping_template(problem: Problem, config: Config) -> Problem:
    """Do not add a setting's successor while kubespray's template writes the old name and etcd still reads it."""
    origins = filter(None, map(config.origin, OLD_NAMES))
    written = [origin.key for origin in origins if origin in problem.origins and origin.channel == "env"]
    if problem.kind is not DROPPED_SETTING or not written:
        return problem
    advice = (
        f"kubespray writes {listed(written)} at each run, and etcd 3.6 refuses to start with an old name beside its "
        "successor. So wait until every member runs 3.7, and then set the successors in etcd_extra_vars. "
        f"{problem.advice}"
    )
    return replace(problem, advice=advice, edits=(), mode=FixMode.ADVICE)


class Kubespray(Installer):
    name = "kubespray"

    def installed(self, service: Service) -> bool:
        node_certificate = posixpath.basename(service.config.text("etcd-certfile")).startswith("node-")
        return node_certificate or reads(service, "/etc/etcd.env", EVENTS_ENV)

    def complete(self, config: Config) -> Config:
        return replace(config, problems=tuple(_keeping_template(problem, config) for problem in config.problems))

    def clients(self, host: Host, members: Sequence[Member]) -> Iterator[ClientFiles]:
        yield from super().clients(host, members)
        existing = host.found.get("existing", ())
        for directory, (variable, on_etcd) in _CNI_DIRS.items():
            cert, key, ca = (f"{directory}/{name}" for name in ("cert.crt", "key.pem", "ca_cert.crt"))
            # Calico keeps the certificates of Typha and of its API server there too, whatever its datastore.
            has_files = not all(host.file(path).missing for path in (cert, key, ca))
            if directory in existing and (has_files or host.variables.get(variable) == on_etcd):
                yield ClientFiles("cni", cert, key, ca, in_use=True)
        for directory in {cert_dir(member) for member in members} or {CERT_DIR}.intersection(existing):
            admin, node = f"{directory}/admin-{host.name}", f"{directory}/node-{host.name}"
            yield ClientFiles("admin", f"{admin}.pem", f"{admin}-key.pem", f"{directory}/ca.pem")
            yield ClientFiles("cni", f"{node}.pem", f"{node}-key.pem", f"{directory}/ca.pem")
