"""Proxy variables that send etcd's traffic elsewhere. Our probes dial directly, so only the environment tells."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....discovery.running import age
from ....formats.etcd_config.urls import Url
from ....formats.launch.types import Edit
from ....inventory.options import Options
from ....model.addresses import ADVERTISE, LISTEN, network_urls, urls_of
from ....model.cluster import Model
from ....model.links import Link
from ....model.proxies import captured_links, variable
from ....model.services import Member, Service
from ... import capabilities
from ...findings import Finding, Fix, advice, automatic
from ...registry import check
from ...remedies import EditSettings, Restart

PROXY = Kind(
    "network.proxy",
    symptom="curl reaches etcd from the host, and a member or kube-apiserver does not.",
    cause="HTTP_PROXY or HTTPS_PROXY is in the program's environment, and NO_PROXY does not cover etcd's addresses.",
    fix="They are added to NO_PROXY, and the program is restarted.",
    errors=("proxyconnect tcp", "failed to do connect handshake", "Forbidden", "Service Unavailable"),
)
_PROVEN_SECONDS = 60


@check
def proxies(model: Model, _options: Options) -> Iterator[Finding]:
    for service in model.services:
        live = service.process.env if service.process else {}
        # What no file of its own sets may come from systemd's defaults, and then stays.
        planned = {**live, **{variable.name: variable.value for variable in service.launch.env}}
        now, later = captured_links(service, live), captured_links(service, planned)
        if now or later:
            yield _finding(service, planned, now, later)


def _finding(service: Service, env: Mapping[str, str], now: dict[Link, str], later: dict[Link, str]) -> Finding:
    captured = {**now, **later}
    name = next(iter(captured.values()))
    place = next(
        (variable.place for variable in reversed(service.launch.env) if variable.name == name), "its environment"
    )
    is_member = isinstance(service, Member)
    felt = now if service.process else later
    return Finding(
        PROXY,
        Severity.WARNING if now and _gets_through(service, env.get(name, "")) else Severity.CRITICAL,
        (service.host.name,),
        f"{name} sends {service.program}'s connections to {'its peers' if is_member else 'etcd'} through a proxy.",
        _fix(service, env, later),
        (
            ("setting", f"{name}={env.get(name, '')}  ({service.host.name}, {place})"),
            ("NO_PROXY", f"lacks {listed(url.host for url in _urls(captured))}"),
        ),
        risk="it takes effect at the next restart" if service.process and not now else None,
        breaks=capabilities.all_of(
            *map(capabilities.reaches, felt),
            capabilities.starts(service) if not is_member and len(felt) == len(service.links) else None,
        ),
    )


def _urls(links: Mapping[Link, str]) -> list[Url]:
    return network_urls(link.url for link in links)


def _gets_through(service: Service, proxy: str) -> bool:
    """It has worked for a while, and its log does not complain of the proxy."""
    address = proxy.rpartition("@")[2].rpartition("//")[2].strip("/")
    complaints = (*PROXY.errors, "prober detected unhealthy status", "createTransport failed", address or "proxy")
    works = service.is_up if isinstance(service, Member) else True
    is_quiet = not any(words in line for line in service.log[-50:] for words in complaints)
    return works and is_quiet and (age(service) or 0) > _PROVEN_SECONDS


def _fix(service: Service, env: Mapping[str, str], captured: dict[Link, str]) -> Fix:
    if not captured:
        return automatic(f"Restart {service.program}: its files are right already.", Restart(service))
    urls = _urls(captured)
    if isinstance(service, Member):
        # Its HTTP gateway dials its own client port.
        urls += [url for table in (LISTEN, ADVERTISE) for url in urls_of(service.config, table["client"])]
    name = variable(env, "NO_PROXY") or "NO_PROXY"
    added = list(dict.fromkeys(url.host for url in urls if not url.is_local and not url.is_wildcard))
    text = f"Add {','.join(added)} to {name}, and restart {service.program}."
    written = {variable.name: variable for variable in service.launch.env}
    if name in written and written[name].opaque:
        return advice(text)
    value = ",".join(filter(None, (env.get(name, "").strip(", "), *added)))
    path = written[name].place.path if name in written else None
    return automatic(text, EditSettings(service, (Edit("env", name, value, path),)))
