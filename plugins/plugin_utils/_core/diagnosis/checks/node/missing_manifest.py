"""A node that kubeadm has set up, and whose manifest is gone."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from shlex import quote

from ....common.finding_kinds import Severity
from ....common.steps import Step, numbered
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.node import read_node
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from .kinds import MANIFEST_MISSING

_ANEW = {
    "etcd": (
        "Restore it from a backup, or copy it from another member and put in this host's name and addresses. "
        "Do not run `kubeadm init phase etcd local` without --config and this node's own configuration."
    ),
    "kube-apiserver": (
        "Restore it from a backup, or have kubeadm write it anew, in its init phase control-plane/apiserver. "
        "That needs this cluster's own configuration as --config."
    ),
}


@check
def missing_manifests(model: Model, _options: Options) -> Iterator[Finding]:
    for host in model.hosts.values():
        node = read_node(host, model.services)
        for program, backup in node.facts["backups"].items() if node else ():
            path = f"{(host.found['pod_directories'] or ['/etc/kubernetes/manifests'])[0]}/{program}.yaml"
            fix = _ANEW[program]
            parked = (each for each in host.found["parked_manifests"] if posixpath.basename(each).startswith(program))
            if backup := next(parked, backup):
                look = Step(host.name, f"check that {backup} has the image and the flags that {program} last ran with")
                put_back = Step(host.name, "put it back", f"install -D -m 600 {quote(backup)} {quote(path)}")
                fix = numbered([look, put_back])
            # They may dial a member that the model does not have.
            links = [link for each in model.apiservers if each.host is host for link in each.links if not link.target]
            lost = [capabilities.defines(host), *map(capabilities.reaches, links)] if program == "etcd" else []
            lost += [capabilities.dials(link.source, link.url) for link in links] if program == "etcd" else []
            yield Finding(
                MANIFEST_MISSING,
                Severity.CRITICAL,
                (host.name,),
                f"Nothing starts {program} on {host.name}: its manifest {path} is gone.",
                advice(fix),
                breaks=capabilities.all_of(*lost),
            )
