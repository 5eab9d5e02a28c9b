"""The chain that has to hold for a service to run on its host. Only its first broken link is reported."""

from __future__ import annotations

import posixpath
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ......module_utils._host.protocol import STOPPED_DROP_IN
from ....common.steps import on_host
from ....discovery.read_unit_host import read_unit_host
from ....inventory.options import Options
from ....model.cluster import Gap, Model
from ....model.services import Member, Service, State
from ....model.unit_host import unit_state
from ... import capabilities
from ...findings import Finding
from ...registry import check
from . import filesystem, limits, prerequisites, program, sandbox, supervision, unit
from .links import Link

# Mostly in the order in which a start meets them.
_CHAIN: tuple[Link, ...] = (
    unit.masked,
    unit.not_loaded,
    prerequisites.engine,
    prerequisites.dependency,
    prerequisites.condition,
    program.account,
    filesystem.read_only,
    filesystem.no_inodes,
    sandbox.missing_path,
    unit.working_directory,
    program.unusable,
    limits.too_low,
    sandbox.security_module,
    sandbox.closed_path,
    sandbox.closed_network,
    unit.failed_step,
    prerequisites.failed_command,
    limits.privileged_port,
    supervision.wrong_type,
    supervision.time_limit,
    prerequisites.late_address,
    prerequisites.late_mount,
    unit.start_limit,
)
_STALE = "The unit's files have changed since systemd read them."


@check
def host_chain(model: Model, _options: Options) -> Iterator[Finding | Gap]:
    for service in model.services:
        if service.host.inspected.get("unit_hosts", {}).get(service.key, {}) is None:
            why = "it did not answer in time, as happens on a file system that hangs"
            yield Gap(f"what {service.program} needs of its host", (service.host.name,), why)
        elif finding := _first_broken(service):
            yield replace(finding, needs=finding.needs | capabilities.all_of(*_earlier(service)))


def _earlier(service: Service) -> Iterator[Hashable]:
    """Other checks know of a data volume that is not mounted, and of all that lies under a pod."""
    if isinstance(service, Member) and service.data.unmounted:
        yield capabilities.chooses(service, "data-dir")
    if service.manifest:
        yield capabilities.can_run(service)


def _first_broken(service: Service) -> Finding | None:
    # Our own condition keeps it stopped.
    if STOPPED_DROP_IN in map(posixpath.basename, service.launch.files):
        return None
    facts = read_unit_host(service)
    # The check of its files names these, and they are why its last start failed.
    if service.launch.errors:
        return unit.masked(service, facts)
    finding = next(filter(None, (link(service, facts) for link in _CHAIN)), None)
    is_stale = service.state is not State.RUNNING and unit_state(service).get("NeedDaemonReload") == "yes"
    if finding and is_stale and not finding.fix.remedies:
        reload = on_host(service.host.name, ("have it read them first", "systemctl daemon-reload"))
        return replace(finding, fix=replace(finding.fix, text=f"{_STALE} {reload} {finding.fix.text}"))
    return finding
