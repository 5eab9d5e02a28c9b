"""Undo a stop. The service is started as any other is, so that the start rule is asked."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from .....module_utils._host.protocol import STOPPED_DROP_IN, STOPPED_SUFFIX
from ...common.errors import RaftmendError
from ...common.json_type import Json
from ...diagnosis.remedies import Remedy, Restore, Start
from ...discovery.read_host import record
from ...model.cluster import Model
from ...model.host import File, Host


def parked_manifests(journal: Sequence[Json], run: str) -> dict[str, str]:
    """Each manifest that the run has taken from kubelet, and that is still away, with the place where it was put."""
    files = [entry for entry in journal if entry["kind"] == "file"]
    copies = {posixpath.basename(entry["path"]): entry["path"] for entry in files}
    names = {
        entry["path"]: posixpath.basename(entry["path"]) + STOPPED_SUFFIX + run for entry in files if not entry["now"]
    }
    return {path: copies[name] for path, name in names.items() if name in copies}


def start_pod(model: Model, host: Host, run: str, parked: str, first: Json) -> Iterator[Remedy]:
    """`first` is the run's first entry for the manifest. To write that file back would start the pod unasked."""
    service = next((service for service in model.services if service.host is host and service.manifest == parked), None)
    if service is None:
        raise RaftmendError(
            f"Run {run} is not undone: it has stopped a pod on {host.name}, and whether that may start again cannot "
            f"be checked. Its manifest was put at {parked}. If it may start, move that back to {first['path']}, "
            "and run again."
        )
    file = host.file(parked)
    if first["before"] and first["before"]["sha256"] != file.sha256:
        yield Restore(host, file, record(File, first["old_file"], path=parked), run, first["number"], ())
    yield Start(service)


def is_drop_in(path: str) -> bool:
    return posixpath.basename(path) == STOPPED_DROP_IN


def start_unit(model: Model, host: Host, first: Json) -> Iterator[Remedy]:
    """Only a start takes the drop-in away, and only a stop puts it back. A unit that did not run before keeps it."""
    if first["now"] and not first["before"]:
        yield from (Start(each) for each in model.services if each.host is host and first["readers"].get(each.key))
