"""A host whose member `remove_member` has taken out of the cluster."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....inventory.options import Options
from ....model.cluster import Model
from ...findings import Finding, advice
from ...registry import check

RETIRED = Kind(
    "member.retired",
    symptom="The inventory's etcd group has a host on which no member runs.",
    cause="`remove_member` has removed its member, and keeps that stopped.",
    fix="Take the host out of the etcd group, or an installer may add it again. `add_member` brings it back.",
)


@check
def retired_hosts(model: Model, _options: Options) -> Iterator[Finding]:
    for host in model.hosts.values():
        if host.is_retired and host.name in model.etcd_hosts:
            summary = (
                f"The member on {host.name} was removed with remove_member, and the host is still in the etcd group."
            )
            yield Finding(RETIRED, Severity.INFO, (host.name,), summary, advice(RETIRED.fix))
