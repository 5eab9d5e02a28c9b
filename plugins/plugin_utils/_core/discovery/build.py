"""Build the model from evidence, which may so far hold only the first visit to each host."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..common.errors import RaftmendError
from ..common.json_type import Json
from ..common.playbook_command import invocation_in
from ..common.versions import Version
from ..evidence.document import Evidence
from ..evidence.machines import one_entry_per_machine
from ..model.access import access_to
from ..model.cluster import Gap, Model
from ..model.services import ApiServer, Member, Service
from .credentials import find_authorities, find_clients
from .find_services import find_services
from .grouping import attach_apiserver, attach_client, count_voters, group_members
from .read_host import read_host
from .read_links import read_links
from .running import settle


def build_model(evidence: Evidence, target: Version | None = None) -> Model:
    """`target` is a later etcd release to judge the configuration for as well."""
    model = Model(evidence["collected_at"], invocation_in(evidence))
    services: list[Service] = []
    for name, entry in one_entry_per_machine(evidence["hosts"]).items():
        with _sparing_the_rest(model, "the whole host", name):
            services += _add_host(model, name, entry, target)

    members = [service for service in services if isinstance(service, Member)]
    model.apiservers = [service for service in services if isinstance(service, ApiServer)]
    for service in services:
        with _sparing_the_rest(model, f"the paths of {service.program}", service.host.name):
            service.links = read_links(service, members)
            settle(service)
    model.clusters = group_members(members)
    for cluster in model.clusters:
        count_voters(cluster)
    for apiserver in model.apiservers:
        attach_apiserver(apiserver, model.clusters)
    for client in model.clients:
        attach_client(client, model.clusters)
    model.authorities = find_authorities(list(model.hosts.values()))
    return model


@contextmanager
def _sparing_the_rest(model: Model, what: str, host: str) -> Iterator[None]:
    try:
        yield
    except RaftmendError as error:
        model.gaps.append(Gap(what, (host,), str(error), fails=True))
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        why = f"its evidence is damaged ({type(error).__name__}: {error})"
        model.gaps.append(Gap(what, (host,), why, fails=True))


def _add_host(model: Model, name: str, entry: Json, target: Version | None) -> list[Service]:
    must_be_checked = "etcd" in entry["roles"]
    model.inventory[name] = entry.get("variables", {})
    model.aliases |= dict.fromkeys(entry.get("other_names", ()), name)
    model.etcd_hosts += [name] if must_be_checked else []
    if entry.get("error"):
        model.gaps.append(Gap("the whole host", (name,), entry["error"], fails=must_be_checked))
        return []
    host = read_host(name, entry)
    gaps_before = len(model.gaps)
    services = list(find_services(host, model, target))
    clients = list(find_clients(host, services))
    members = [service for service in services if isinstance(service, Member)]
    for member in members:
        member.access = access_to(member, services, clients)
    explained = len(model.gaps) > gaps_before or any(garbled.host is host for garbled in model.garbled)
    if not host.is_root:
        why = "Ansible did not run as root there; use --become, or set ansible_become"
        model.gaps.append(Gap("keys, processes and logs", (name,), why, fails=must_be_checked))
    elif must_be_checked and not members and not explained and not host.is_retired:
        why = "it is in the etcd group, but no unit, static pod or process there runs etcd"
        model.gaps.append(Gap("etcd", (name,), why, fails=True))
    model.hosts[name] = host
    model.clients += clients
    return services
