"""The answers of the modules when they are told which certificate or endpoint to look at."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timezone

from ...common.errors import RaftmendError
from ...common.json_type import Json
from ...discovery.read_host import record
from ...discovery.read_links import read_links
from ...formats.etcd_config.types import Config
from ...formats.launch.types import Launch
from ...formats.x509.names import missing_sans
from ...formats.x509.verify import Reason, Usage, verify
from ...model.addresses import network_urls
from ...model.as_json import identity_json, link_json
from ...model.host import File, Host
from ...model.pki import Identity, Trust
from ...model.services import Service, State

CONSUMER = "endpoint_info"


def file_request(paths: Sequence[str | None], timeout: int) -> Json:
    return {"visit": "inspect", "timeout": timeout, "pki_files": {path: [] for path in paths if path}}


def endpoint_request(arguments: Json, timeout: int) -> Json:
    for url in arguments["urls"]:
        if not url.startswith(("http://", "https://")) or not network_urls([url]):
            raise RaftmendError(f"{url!r} is not a URL of the form https://host:port.")
    credentials = {"cert": arguments["cert"], "key": arguments["key"]} if arguments["cert"] else None
    links = [{"url": url, "port": arguments["port"], "credentials": credentials} for url in arguments["urls"]]
    return {**file_request([arguments["ca"]], timeout), "links": {CONSUMER: links}}


def as_host(name: str, inspected: Json) -> Host:
    files = {path: record(File, facts, path=path) for path, facts in inspected["files"].items() if facts}
    return Host(name, name, datetime.fromtimestamp(inspected["time"], timezone.utc), files=files, inspected=inspected)


def named_certificate(host: Host, arguments: Json) -> Json:
    path, key, ca = arguments["path"], arguments["key"], arguments["ca"]
    identity = Identity(host, "server", _readable(host, path), _readable(host, key) if key else File(""))
    if not identity.leaf:
        raise RaftmendError(f"{host.name}: {path} does not load: {identity.bundle.error}.")
    missing = missing_sans(identity.leaf, arguments["names"])
    problems = [f"it does not cover {name}" for name in missing]
    problems += [f"{key} is not its key"] if key and not identity.key_matches else []
    problems += _chain_problems(identity, _trust(host, ca) if ca else None, arguments["usages"])
    return {
        "certificates": [{**identity_json(identity), "role": None}],
        "days_left": (identity.leaf.not_after - host.now).days,
        "missing_names": missing,
        "problems": list(dict.fromkeys(problems)),
        "valid": not problems,
    }


def _chain_problems(identity: Identity, trust: Trust | None, usages: Sequence[Usage]) -> Iterator[str]:
    roots = trust.roots if trust else ()
    ignored = set() if trust else {Reason.UNKNOWN_AUTHORITY}
    ignored |= set() if usages else {Reason.WRONG_USAGE}
    for usage in usages or ("serverAuth",):
        verdict = verify(identity.chain, roots, usage, identity.host.now)
        yield from (defect.text for defect in verdict.defects if defect.reason not in ignored)


def named_endpoints(host: Host, arguments: Json) -> Json:
    consumer = Service(host, CONSUMER, Launch(CONSUMER), Config({}), State.RUNNING, unit=CONSUMER)
    if arguments["ca"]:
        consumer.trusts["server"] = consumer.trusts["peer"] = _trust(host, arguments["ca"])
    endpoints = [{**link_json(link), "consumer": None} for link in read_links(consumer, [])]
    complete = len(endpoints) == len(arguments["urls"])
    return {"endpoints": endpoints, "reachable": complete and all(endpoint["works"] for endpoint in endpoints)}


def _trust(host: Host, path: str) -> Trust:
    trust = Trust(host, "server", _readable(host, path))
    if not trust.roots:
        raise RaftmendError(f"{host.name}: {path} yields no CA: {trust.bundle.error or trust.bundle.flaw}.")
    return trust


def _readable(host: Host, path: str) -> File:
    file = host.file(path)
    if file.error:
        raise RaftmendError(f"{host.name}: {path} {file.error}.")
    return file
