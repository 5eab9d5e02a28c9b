"""The things that a fault can break. A finding that `needs` one is a symptom of a finding that `breaks` it."""

from __future__ import annotations

from collections.abc import Hashable

from ..model.cluster import Cluster
from ..model.host import Host
from ..model.links import Link
from ..model.pki import Identity, Trust
from ..model.services import Service


def defines(host: Host) -> Hashable:
    """Its manifests can be read, so that what it should run is known."""
    return "defines", host


def starts(service: Service) -> Hashable:
    """Its files and its host let it start."""
    return "starts", service


def can_run(service: Service) -> Hashable:
    """Its host and its data let it run. While a finding breaks this, no plan starts or restarts it."""
    return "can_run", service


def chooses(service: Service, setting: str) -> Hashable:
    """Its files give this setting a sound value, so that a restart would be harmless."""
    return "chooses", service, setting


def unedited(service: Service, setting: str) -> Hashable:
    """Nobody has left an edit of this setting half done. Unlike with `chooses`, the new value is taken as right."""
    return "unedited", service, setting


def is_choice(effect: Hashable) -> bool:
    return isinstance(effect, tuple) and effect[0] == "chooses"


def runs(service: Service) -> Hashable:
    """Its process is there, and answers on its ports."""
    return "runs", service


def serves(service: Service) -> Hashable:
    """It can carry out a client's request."""
    return "serves", service


def belongs(service: Service) -> Hashable:
    """The others take it for the member that it thinks it is."""
    return "belongs", service


def listens(service: Service, port: str) -> Hashable:
    """It listens where, and how, the others expect its "client" or "peer" port."""
    return "listens", service, port


def dials(service: Service, url: str) -> Hashable:
    """This is the right URL for it to dial, and it dials it directly."""
    return "dials", service, url


def known_at(*places: tuple[Host, str]) -> Hashable:
    """These hosts have not all just moved to these addresses, so that certificates and clients should know them."""
    return "known_at", frozenset(places)


def stays(cluster: Cluster) -> Hashable:
    """None of its members' hosts has moved."""
    return "stays", cluster


def some_stay(cluster: Cluster) -> Hashable:
    """Not all of them have. That would explain a wrong address that every member has, and take its remedy's place."""
    return "chooses", cluster, "the hosts' addresses"


def follows(service: Service) -> Hashable:
    """It has followed every host that has moved. Until then, what else would change its addresses must wait."""
    return chooses(service, "the hosts' addresses")


def present(url: str) -> Hashable:
    """A member is there behind this URL of the member list."""
    return "present", url


def reaches(link: Link) -> Hashable:
    return "reaches", link


def quorum(cluster: Cluster) -> Hashable:
    return "quorum", cluster


def agrees(cluster: Cluster) -> Hashable:
    """Its members hold the same data."""
    return "agrees", cluster


def takes_writes(cluster: Cluster) -> Hashable:
    """No alarm is raised."""
    return "takes_writes", cluster


def has_room(service: Service) -> Hashable:
    """Its database is no larger than its keys make it."""
    return "has_room", service


def keeps_no_v2_keys(service: Service) -> Hashable:
    return "keeps_no_v2_keys", service


def presents(identity: Identity) -> Hashable:
    """Its certificate and key load, and verify."""
    return "presents", identity.host.name, identity.cert.path


def covers(identity: Identity) -> Hashable:
    """Its certificate has the names that it needs."""
    return "covers", identity.host.name, identity.cert.path


def trusts(trust: Trust) -> Hashable:
    """The CAs that its reader has loaded are the right ones."""
    return "trusts", trust.host.name, trust.file.path


def authenticates(service: Service) -> Hashable:
    """It is set up to show a client certificate and to verify a server's."""
    return "authenticates", service


def keeps_time(host: Host) -> Hashable:
    return "keeps_time", host


def all_of(*effects: Hashable | None) -> frozenset[Hashable]:
    return frozenset(effect for effect in effects if effect is not None)
