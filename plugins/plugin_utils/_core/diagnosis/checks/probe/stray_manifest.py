"""Two files in kubelet's directory for one pod."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....discovery.probes.kubelet import why_failing
from ....formats.launch.pod import read_pod, same_pod
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.services import Member, Service, State
from ... import capabilities
from ...findings import Finding, on_request
from ...registry import check
from ...remedies import MoveAside

STRAY_MANIFEST = Kind(
    "probe.stray_manifest",
    symptom="An edit of a static pod's manifest has no effect, or is undone within 20 s.",
    cause="A copy such as etcd.yaml.bak lies beside it. kubelet reads every file there, and the last by name wins.",
    fix="On request, the copy is moved into the journal, and kubelet runs the real manifest.",
)


@check
def stray_manifests(model: Model, _options: Options) -> Iterator[Finding]:
    for service in model.services:
        if service.manifest and service.copies:
            yield _finding(service, sorted([service.manifest, *service.copies]))


def _finding(service: Service, paths: list[str]) -> Finding:
    host, winner = service.host, paths[-1]
    real = min(paths, key=lambda path: (posixpath.basename(path) != f"{service.program}.yaml", len(path)))
    strays = [path for path in paths if path != real]
    shadowed = not same_pod(real, host.file(real).text or "", host.file(winner).text or "")
    deadly = _deadly_probe(service, winner) if shadowed else None
    if shadowed:
        summary = f"kubelet runs {winner} in place of {real}, which differs from it."
    elif winner != real:
        summary = f"kubelet runs {winner}, a copy of {real}, and will ignore any edit of the latter."
    else:
        summary = f"{listed(strays)} would take the place of {real} whenever it is touched, or that is moved away."
    breaks = [capabilities.unedited(service, "manifest")] if winner != real else []
    # An edit of the copy would be lost with it.
    breaks += [capabilities.chooses(service, "manifest")] if service.manifest != real else []
    if deadly or (shadowed and service.state is State.CRASHED):
        breaks += [capabilities.starts(service), capabilities.runs(service)]
    return Finding(
        STRAY_MANIFEST,
        Severity.CRITICAL if deadly else Severity.WARNING,
        (host.name,),
        summary,
        on_request(
            f"Move {listed(strays)} out of kubelet's directory, which restarts {service.program} from {real}.",
            *(MoveAside(host, path, (service,)) for path in strays),
        ),
        tuple(("runs" if path == winner else "ignored", path) for path in paths),
        symptoms=(f"the copy's probe cannot pass: {deadly}",) if deadly else (),
        breaks=capabilities.all_of(*breaks),
    )


def _deadly_probe(service: Service, path: str) -> str | None:
    """Copies that differ in their probes alone start the same process, so the model may hold the other one."""
    pod = read_pod(path, service.host.file(path).text or "")
    if not pod or not isinstance(service, Member):
        return None
    if [word.text for word in pod.launch.args] != [word.text for word in service.launch.args]:
        return None
    running = replace(service, pod=pod, launch=pod.launch)
    return next(
        filter(None, (why_failing(running, probe) for probe in pod.probes if probe.name != "readinessProbe")), None
    )
