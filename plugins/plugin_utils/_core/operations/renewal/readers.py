"""Whether what runs has taken up what is on disk."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.wording import listed
from ...model.cluster import Model
from ...model.host import File
from ...model.links import Link
from ...model.pki import Identity

# A process's start is known only roughly.
_MARGIN = 0.5


def changed_since(file: File, started: float) -> bool:
    return (file.modified or 0) > started + _MARGIN


def links(model: Model) -> Iterator[Link]:
    return (link for service in model.services for link in service.links)


def presenter(link: Link) -> Identity | None:
    return link.target.identities.get("peer" if link.port == "peer" else "server") if link.target else None


def served_otherwise(model: Model) -> Iterator[str]:
    for link in links(model):
        identity = presenter(link)
        if identity and identity.leaf and link.served and link.served[0] != identity.leaf:
            yield f"{link.url} still serves another certificate than {identity.host.name}:{identity.cert.path}."


def seen_serving(model: Model) -> set[str]:
    """The hosts whose member was seen to serve the certificate on its disk."""
    return {each.host.name for link in links(model) if (each := presenter(link)) and link.served[:1] == (each.leaf,)}


def stale_plugins(model: Model) -> Iterator[str]:
    """The network plugin's pods belong to Kubernetes, so restarting them is left to the operator."""
    stale = [
        (host.name, process["program"])
        for host in model.hosts.values()
        for process in host.found.get("cni_processes", ())
        for path, file in host.files.items()
        if path.startswith(process["reads"] + "/") and changed_since(file, process["started"])
    ]
    if stale:
        hosts, programs = map(listed, zip(*stale, strict=True))
        yield (
            f"{programs} on {hosts} started before the files for etcd changed, and still has the old ones. "
            "Restart those pods, by a rollout restart of their DaemonSet or Deployment."
        )
