"""The hosts that preflight could not try, or must not."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.finding_kinds import Severity
from ...common.playbook_command import Invocation, playbook_command
from ...common.steps import CONTROLLER, Step, paragraphs
from ...inventory.options import Options
from ...model.candidates import Site
from ...model.cluster import Gap
from ..checks.preflight.kinds import ETCD_PRESENT, UNREACHABLE
from ..findings import Finding, advice


def unreachable(site: Site, _options: Options) -> Iterator[Finding | Gap]:
    for each in site.candidates:
        is_needed = each.will_be_member or each.will_be_client
        if each.error:
            yield Finding(
                UNREACHABLE,
                Severity.CRITICAL if is_needed else Severity.WARNING,
                (each.name,),
                f"Ansible could not check {each.name}.",
                advice(UNREACHABLE.fix),
                (("why", each.error),),
            )
        elif is_needed and not each.etcd and not each.examined:
            why = "Ansible skipped it; look for an error above"
            if each.host and not each.host.is_root:
                why = "Ansible did not run as root there; use --become, or set ansible_become"
            yield Gap("ports, paths, proxies and disk", (each.name,), why, fails=True)


def etcd_present(site: Site, options: Options) -> Iterator[Finding]:
    # The path of an inventory tends to name its owner.
    command = playbook_command("diagnose", Invocation() if options.anonymize else site.model.invocation)
    steps = [
        str(Step(CONTROLLER, "check that etcd with diagnose", command)),
        "If it is a leftover that no cluster needs, remove it and run preflight again.",
    ]
    for each in site.candidates:
        if each.etcd and (each.will_be_member or each.will_be_client):
            yield Finding(
                ETCD_PRESENT,
                Severity.CRITICAL if each.will_be_member else Severity.WARNING,
                (each.name,),
                "etcd is already installed, so preflight has left it alone. Use diagnose for such a host.",
                advice(paragraphs(steps)),
                ((each.name, each.etcd),),
            )
