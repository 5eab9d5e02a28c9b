"""Whether a service can get at its certificate, key and CA files: as its user, and from inside its container."""

from __future__ import annotations

import posixpath
from collections.abc import Hashable, Iterator
from functools import partial

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....discovery.credentials import OUTSIDE_MOUNTS
from ....formats.launch.editing.pod import add_mount
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.host import File, Host
from ....model.services import Service
from ... import capabilities
from ...findings import Finding, Fix, advice, automatic
from ...registry import check
from ...remedies import EditFile, SetAccess
from ...shared_faults import once_for_all
from .certificates import settings_of
from .trust import premises

NO_ACCESS = Kind(
    "cert.no_access",
    symptom="etcd does not start, or fails every new handshake.",
    cause="The service's user may not read a certificate, key or CA file, or enter a directory above it.",
    fix="The file is handed to that user, or the directory is opened for passing through.",
    errors=("permission denied",),
)
NOT_MOUNTED = Kind(
    "cert.not_mounted",
    symptom="The container exits over a file that is plainly there on the host.",
    cause="A certificate, key or CA file lies outside every volume that the container mounts.",
    fix="A static pod gets the file's directory as a read-only volume.",
    errors=("no such file or directory",),
)


@check
def file_access(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        found = (find(member) for member in cluster.members for find in (_denied, _unmounted))
        yield from once_for_all(cluster, ((None, finding) for finding in found if finding))
    yield from filter(None, (find(apiserver) for apiserver in model.apiservers for find in (_denied, _unmounted)))


def _files(service: Service) -> list[File]:
    files = [file for identity in service.identities.values() for file in (identity.cert, identity.key)]
    return list({file.path: file for file in (*files, *(trust.file for trust in service.trusts.values()))}.values())


def _consequences(service: Service, files: list[File]) -> frozenset[Hashable]:
    shown = (identity for identity in service.identities.values() if identity.cert in files or identity.key in files)
    trusted = (trust for trust in service.trusts.values() if trust.file in files)
    return capabilities.all_of(
        capabilities.starts(service), *map(capabilities.presents, shown), *map(capabilities.trusts, trusted)
    )


def _denied(service: Service) -> Finding | None:
    user = service.launch.user or "root"
    denied = [file for file in _files(service) if user in file.denied]
    if not denied:
        return None
    obstacles = list(dict.fromkeys(file.denied[user] for file in denied))
    return Finding(
        NO_ACCESS,
        Severity.CRITICAL,
        (service.host.name,),
        f"{service.program} runs as {user}, who may not open {listed(obstacles)}.",
        automatic(f"Give {user} access.", *(grant for file in denied for grant in _grants(service.host, user, file))),
        tuple(("file", f"{file.path}  ({file.owner}:{file.group} {file.mode or 0:04o})") for file in denied),
        breaks=_consequences(service, denied),
    )


def _grants(host: Host, user: str, file: File) -> Iterator[SetAccess]:
    """A file gets a new owner, and stays private. A directory may be shared, so it only becomes traversable."""
    obstacle, mode = file.denied[user], file.mode or 0
    if obstacle != file.real_path:
        yield SetAccess(host, obstacle, mode=file.obstacle_modes[obstacle] | 0o111)
    # Behind a closed directory, the file itself may be the next obstacle.
    readable = mode & 0o400 if file.owner == user else mode & 0o004 or (file.group == user and mode & 0o040)
    if obstacle == file.real_path or not readable:
        yield SetAccess(host, file.real_path or file.path, owner=user, mode=mode | 0o400)


def _unmounted(service: Service) -> Finding | None:
    outside = [file for file in _files(service) if file.error == OUTSIDE_MOUNTS]
    if not outside:
        return None
    paths = [file.path for file in outside]
    identities = [each for each in service.identities.values() if each.cert in outside or each.key in outside]
    trusts = [trust for trust in service.trusts.values() if trust.file in outside]
    mounts = (mount.container_path for mount in service.launch.mounts or ())
    return Finding(
        NOT_MOUNTED,
        Severity.CRITICAL,
        (service.host.name,),
        f"{service} cannot see {listed(paths)} from inside its container.",
        _mount(service, paths),
        (("mounts", listed(mounts, 12) or "nothing"),),
        breaks=_consequences(service, outside),
        needs=premises(trusts) | capabilities.all_of(*(effect for each in identities for effect in settings_of(each))),
    )


def _mount(service: Service, paths: list[str]) -> Fix:
    if absent := [path for path in paths if service.host.file(path).error]:
        return advice(f"Correct the path: the host has no {listed(absent)} either.")
    # A mount hides what the image has there, so never the whole of /etc or /usr.
    places = [path if path.count("/") < 3 else posixpath.dirname(path) for path in paths]
    text = f"Mount {listed(places)} in the container, read-only."
    if not (manifest := service.manifest):
        return advice(text)
    edits = (partial(add_mount, host_path=place, path=manifest, read_only=True) for place in dict.fromkeys(places))
    return automatic(text, *(EditFile(service.host, manifest, edit, text, (service,)) for edit in edits))
