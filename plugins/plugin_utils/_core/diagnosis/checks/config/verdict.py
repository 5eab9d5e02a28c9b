"""etcd's own verdict on the files that configure it."""

from __future__ import annotations

import posixpath
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ....common.finding_kinds import FixMode, Severity
from ....common.steps import on_host
from ....common.wording import listed
from ....discovery.find_services import sources
from ....discovery.read_unit_host import read_unit_host
from ....formats.etcd_config import catalog
from ....formats.etcd_config.table import setting_name
from ....formats.etcd_config.types import Problem
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, LISTEN, addresses_of, network_urls, urls_of
from ....model.cluster import Gap, Model
from ....model.services import Member, Service
from ... import capabilities
from ...findings import Finding, Fix, advice
from ...registry import check
from ...remedies import EditSettings
from ...shared_faults import once_for_all
from .settings import connections, listed_cluster, misset, names_at

_EXPOSURES = (catalog.TLS_NOT_IN_FORCE, catalog.NO_CLIENT_AUTH)
_OF_THE_RELEASE = (catalog.UNKNOWN_SETTING, catalog.DROPPED_SETTING)
_NEEDS_LOGIN = ("user name is empty", "CommonName of client")


@check
def configuration(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for service in model.services:
        if service.config.unjudged:
            yield Gap(listed(service.config.unjudged), (service.host.name,), "only running its command gives the value")
    for apiserver in model.apiservers:
        yield from (_finding(apiserver, problem) for problem in apiserver.config.problems)
    for cluster in model.clusters:
        found = (
            (tuple(origin.key for origin in problem.origins), _finding(member, problem))
            for member in cluster.members
            for problem in member.config.problems
            # The check of the member list has more to say about these.
            if problem.kind is not catalog.INITIAL_CLUSTER or problem.edits or not listed_cluster(member)
            if problem.kind is not catalog.LOOPBACK_ONLY or _is_cut_off(member, problem)
            if problem.kind not in _OF_THE_RELEASE or not _has_lost_its_program(member)
        )
        yield from once_for_all(cluster, found)


def _has_lost_its_program(member: Member) -> bool:
    """Nothing then tells its release, and the newest one would refuse settings that were right."""
    return not member.version and member.launch.mounts is None and bool(read_unit_host(member).programs)


def _is_cut_off(member: Member, problem: Problem) -> bool:
    """False where a proxy serves the URL. The check of advertised URLs covers the host's own addresses."""
    host, names = member.host, names_at(member, *problem.origins)
    unchanged = all(member.config.value(name) == member.live_config.value(name) for name in LISTEN.values())
    links = (link for service in member.cluster.services for link in service.links)
    served = network_urls(link.url for link in links if link.works and unchanged)
    advertised = (url for name in ADVERTISE.values() if name in names for url in urls_of(member.config, name))
    return all(
        url not in served and addresses_of(url, host).isdisjoint(host.addresses)
        for url in advertised
        if not url.is_local
    )


def _finding(service: Service, problem: Problem) -> Finding:
    evidence = [("setting", str(origin)) for origin in problem.origins]
    if problem.kind is catalog.UNREADABLE:
        files = map(service.host.file, sources(service))
        evidence += [("file", f"{file.path} {file.error}") for file in files if file.error]
    remedies = (EditSettings(service, problem.edits),) if problem.edits and problem.mode is not FixMode.ADVICE else ()
    hints_at_v2 = problem.kind is catalog.DROPPED_SETTING and names_at(service, *problem.origins) == ["enable-v2"]
    waiting = problem.fatal and service.process is not None
    finding = Finding(
        problem.kind,
        problem.severity,
        (service.host.name,),
        problem.summary,
        Fix(problem.mode if remedies else FixMode.ADVICE, problem.advice, remedies),
        tuple(evidence),
        risk=f"{service.program} still runs on its old settings, and will not survive a restart" if waiting else None,
        breaks=capabilities.all_of(*_consequences(service, problem)),
        # That setting only hints at v2 keys, so a finding that has counted them takes its place.
        needs=capabilities.all_of(capabilities.keeps_no_v2_keys(service) if hints_at_v2 else None),
    )
    return (
        _exposure(service, finding, problem) if isinstance(service, Member) and problem.kind in _EXPOSURES else finding
    )


def _consequences(service: Service, problem: Problem) -> Iterator[Hashable]:
    if problem.severity is Severity.INFO or problem.kind in _EXPOSURES:
        return
    if problem.fatal:
        yield capabilities.starts(service)
    # A unit that systemd refuses is inactive, as if somebody had stopped it.
    if problem.kind is catalog.UNREADABLE and service.launch.unit and service.launch.errors:
        yield capabilities.can_run(service)
    # A line that is dropped or misspelt is no setting's origin, so it counts by its name.
    keys = [*(origin.key for origin in problem.origins), *(edit.key for edit in problem.edits)]
    blamed = {*names_at(service, *problem.origins), *map(setting_name, keys)}
    yield from misset(service, blamed)
    for name in blamed:
        if isinstance(service, Member) and name.endswith(("ca-file", "cert-file", "key-file", "cert-auth")):
            yield from connections(service, "peer" if name.startswith("peer-") else "client")


def _exposure(member: Member, finding: Finding, problem: Problem) -> Finding:
    """An open port breaks nothing, unless the others expect TLS there."""
    listeners = [name for name in names_at(member, *problem.origins) if name in LISTEN.values()]
    finding = replace(finding, needs=capabilities.all_of(*(capabilities.chooses(member, name) for name in listeners)))
    if LISTEN["client"] not in listeners:
        return finding
    answer = member.host.inspected.get("strangers", {}).get(member.key)
    if answer == "served":
        return replace(finding, evidence=(*finding.evidence, ("tried", "a read with no certificate was answered")))
    errors = " ".join(str(error.get("detail")) for error in member.status.errors.values())
    if problem.kind is catalog.NO_CLIENT_AUTH and (answer == "login" or any(text in errors for text in _NEEDS_LOGIN)):
        summary = "Clients need no certificate, but etcd's own authentication is on, and asks them for a password."
        return replace(finding, severity=Severity.INFO, summary=summary)
    return finding


@check
def garbled_manifests(model: Model, _options: Options) -> Iterator[Finding]:
    for garbled in model.garbled:
        yield Finding(
            catalog.UNREADABLE,
            Severity.CRITICAL,
            (garbled.host.name,),
            f"kubelet cannot use a static pod manifest: {garbled.why.removesuffix('.')}.",
            advice(_how_to_restore(garbled.host.name, garbled.path)),
            (("file", garbled.path),),
            breaks=capabilities.all_of(capabilities.defines(garbled.host)),
        )


def _how_to_restore(host: str, manifest: str) -> str:
    if posixpath.dirname(manifest).endswith("/agent/pod-manifests"):
        anew = on_host(host, ("have it written anew, if RKE2 wrote it", "systemctl restart rke2-server"))
        return f"{anew} Otherwise correct the file."
    text = "Correct the file, or restore it from a backup."
    if posixpath.basename(manifest) == "etcd.yaml":
        text += (
            " Do not run `kubeadm init phase etcd local` without --config and this node's own configuration: it writes "
            "a cluster of one member on /var/lib/etcd, which starts empty if your data lies elsewhere."
        )
    return text
