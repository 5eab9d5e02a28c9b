"""What Kubernetes needs once etcd has other data: endpoints without the lost hosts, and caches that start anew."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .....module_utils._host.protocol import AskApiserver, RestartCaches, RestartService
from ...common.wording import listed
from ...diagnosis.by_hand.service import has_own_files
from ...diagnosis.checks.apiserver.endpoints import Endpoints, usable_urls
from ...diagnosis.remedies import Restart, Start
from ...inventory.options import Options
from ...model.addresses import network_urls, same_place
from ...model.cluster import Model
from ...model.links import Link
from ...model.restorations import Progress
from ...model.services import ApiServer, State
from ..membership.followers import endpoint_request, plan_followers
from ..targets import target
from ..types import Plan, Request, Step

# After a short stop of etcd it dials again within this time. After a long one it may wait for two minutes.
_REDIAL_SECONDS = 20


def has_gone_back(progress: Progress) -> bool:
    """Whether the revision is now lower than one that clients may have seen."""
    return progress.is_being_undone or progress.restoration.revision == progress.restoration.snapshot_revision


def _output(apiserver: ApiServer) -> str:
    return f"whether {apiserver} serves"


def asking_steps(progresses: Sequence[Progress]) -> Iterator[Step]:
    for progress in progresses:
        had_served = any(record.get("was_up") for record in progress.records.values())
        for apiserver in () if has_gone_back(progress) else progress.cluster.apiservers:
            found = target(apiserver, apiserver, progress.cluster)
            if apiserver.state is State.RUNNING and found.before.url:
                seconds = _REDIAL_SECONDS if had_served else 1
                asking = AskApiserver(_output(apiserver), found.before.url, found.api_credentials, seconds)
                yield Step(apiserver.host.name, "see whether kube-apiserver serves", (asking,))


def plan_apiservers(
    model: Model, progresses: Sequence[Progress], outputs: Mapping[str, Any], command: str, options: Options
) -> Plan:
    apiservers = list(dict.fromkeys(each for progress in progresses for each in progress.cluster.apiservers))
    stale = [each for progress in progresses if has_gone_back(progress) for each in progress.cluster.apiservers]
    serving = [each for each in apiservers if outputs.get(_output(each)) and each not in stale]
    due = [each for each in apiservers if each not in serving and each.state is not State.STOPPED]
    remedies = tuple(
        Restart(each) if each.state is State.RUNNING else Start(each) for each in filter(has_own_files, due)
    )
    requests = [
        Request(command, "kube-apiserver must serve the data that etcd has now.", remedies),
        endpoint_request(command, model, lambda endpoints: _without_lost_hosts(endpoints, progresses)),
    ]
    # The snapshot that was just restored is as good as a new one, and Kubernetes has been down all along.
    plan = plan_followers(model, requests, replace(options, allow_downtime=True, snapshot=False))
    hosts = dict.fromkeys(each.host.name for each in stale if each.host.changeable)
    title = "restart kube-controller-manager, kube-scheduler and kubelet, where they run"
    steps = (*map(_ungated, plan.steps), *(Step(host, title, (RestartCaches(),)) for host in hosts))
    notes = [f"kube-apiserver serves on {listed(each.host.name for each in serving)}."] if serving else []
    notes += [f"Restart {each} yourself: no unit or static pod starts it." for each in due if not has_own_files(each)]
    return replace(plan, steps=steps, notes=(*plan.notes, *notes))


def _ungated(step: Step) -> Step:
    """The others may run without serving, or serve from a cache that is wrong."""
    instructions = (
        each._replace(downtime=True) if isinstance(each, RestartService) else each for each in step.instructions
    )
    return replace(step, instructions=tuple(instructions), availability="")


def _without_lost_hosts(endpoints: Endpoints, progresses: Sequence[Progress]) -> list[str]:
    """If those hosts came back, kube-apiserver would spread its requests over two clusters."""
    progress = next(
        (each for each in progresses if each.cluster is endpoints.cluster and not each.is_being_undone), None
    )
    kept = [text for text, link in endpoints.links.items() if not progress or not _leads_to_lost_host(link, progress)]
    voters = (member for member in (progress.cluster.members if progress else ()) if member.votes)
    return (
        kept or [url for member in voters for url in usable_urls(member, endpoints.apiserver)[:1]] or [*endpoints.links]
    )


def _leads_to_lost_host(link: Link, progress: Progress) -> bool:
    if link.target:
        return link.target.is_stray
    (url,), host = network_urls([link.url]), link.source.host
    present = network_urls(text for entry in progress.cluster.stored for text in entry.client_urls)
    lost = network_urls(
        text for each in progress.restoration.left_out for text in (*each["peer_urls"], *each["client_urls"])
    )
    # A balancer's URL is advertised by the members that stay too.
    is_advertised = any(same_place(url, own, host) for own in present)
    return (
        not url.is_local
        and not is_advertised
        and any(same_place(url, replace(own, port=url.port), host) for own in lost)
    )
