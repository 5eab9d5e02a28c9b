"""A host whose loopback interface is down reaches none of its own addresses, though other hosts do."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.steps import Step, numbered
from ....inventory.options import Options
from ....model.cluster import Model
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check

LOOPBACK_DOWN = Kind(
    "network.loopback_down",
    symptom="etcdctl, kube-apiserver and kubelet's probes fail on one host, while other hosts reach its member.",
    cause="The interface lo is down. All that a host sends to itself passes through it, whatever the address.",
    fix="Run `ip link set lo up`, and find what took it down.",
    errors=("network is unreachable", "i/o timeout"),
)


@check
def loopback_down(model: Model, _options: Options) -> Iterator[Finding]:
    for host in dict.fromkeys(service.host for service in model.services):
        if not host.found.get("loopback_is_down"):
            continue
        links = (link for service in model.services if service.host is host for link in service.links)
        local = [link for link in links if not link.is_remote and not link.works]
        yield Finding(
            LOOPBACK_DOWN,
            Severity.CRITICAL,
            (host.name,),
            f"The loopback interface of {host.name} is down, so no program there reaches another one.",
            advice(numbered([Step(host.name, "bring it up", "ip link set lo up")])),
            breaks=capabilities.all_of(*(capabilities.dials(link.source, link.url) for link in local)),
        )
