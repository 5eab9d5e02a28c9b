"""Leaf certificates against each host's own clock."""

from __future__ import annotations

from collections.abc import Iterator

from ....common.finding_kinds import FixMode, Kind, Severity
from ....common.wording import counted
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ... import capabilities
from ...findings import Finding, Fix
from ...registry import check
from .certificates import located, named, reissue
from .dates import ERRORS, bites, is_near, severity_of, signs, span, when
from .leaf_files import LeafFile, leaf_files

EXPIRED = Kind(
    "cert.expired",
    symptom="New connections fail. Open ones live on, so the cluster may look healthy until something restarts.",
    cause="A leaf certificate has expired.",
    fix="It is reissued with the same subject, names and key. Nothing restarts.",
    errors=ERRORS,
)
EXPIRING = Kind(
    "cert.expiring",
    symptom="None yet.",
    cause="A leaf certificate expires within `raftmend_warning_days`.",
    fix="It is reissued with the same subject, names and key. Nothing restarts.",
)
NOT_YET_VALID = Kind(
    "cert.not_yet_valid",
    symptom="New connections fail.",
    cause="A certificate's first day is still ahead: it was issued by a host whose clock was fast.",
    fix="A leaf is reissued.",
    errors=ERRORS,
)


@check
def dates(model: Model, options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        # One run of an installer issues them all, so they fall due together.
        groups: dict[Kind, list[LeafFile]] = {}
        for file in leaf_files([cluster]):
            if kind := _kind(file, options):
                groups.setdefault(kind, []).append(file)
        for kind, files in groups.items():
            files.sort(key=lambda file: (not file.is_used, file.leaf.not_after))
            yield _finding(model, cluster, kind, files, options)


def _kind(file: LeafFile, options: Options) -> Kind | None:
    now, leaf = file.host.now, file.leaf
    if now < leaf.not_before:
        return NOT_YET_VALID
    if now > leaf.not_after:
        return EXPIRED
    return EXPIRING if is_near(leaf, now, options) and not file.ends_with_its_ca else None


def _finding(model: Model, cluster: Cluster, kind: Kind, files: list[LeafFile], options: Options) -> Finding:
    first, them = files[0], "it" if len(files) == 1 else "them"
    summary = f"{named(first.identity)} {when(first.leaf, first.host.now)}"
    if len(files) > 1:
        summary += f"; {counted(len(files), 'certificate')} are affected"
    if not first.is_used:
        summary += f"; the cluster does not depend on {them}"
    text = f"Reissue {them} with the same names."
    fixes = [reissue(model, cluster, file.identity, text, template=file.successor(options)) for file in files]
    remedies = tuple(remedy for fix in fixes if fix.mode is FixMode.AUTOMATIC for remedy in fix.remedies)
    hosts = {file.host for file in files if file.is_used is first.is_used}
    # Extending a CA that has expired renews these too.
    under_dead_ca = all(file.limit and file.limit < file.host.now for file in files)
    return Finding(
        kind,
        severity_of(first.leaf, first.host.now, options) if first.is_used else Severity.INFO,
        tuple(sorted(host.name for host in hosts)),
        f"{summary}.",
        Fix(FixMode.AUTOMATIC, text, remedies) if remedies else fixes[0],
        tuple(("file", _dated(file)) for file in files),
        breaks=capabilities.all_of(
            *(effect for file in files if bites(file.leaf, file.host.now) for effect in file.effects)
        ),
        needs=capabilities.all_of(
            capabilities.keeps_time(first.host) if len(hosts) == 1 else None,
            *(signs(certificate) for certificate in first.path[1:] if under_dead_ca),
        ),
    )


def _dated(file: LeafFile) -> str:
    return f"{file.host.name}:{located(file.identity.cert, file.identity.cert_origin)}, valid {span(file.leaf)}"
