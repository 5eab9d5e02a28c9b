"""The second visit to a host: read what the configuration names, and try every path, all under one deadline."""

import glob
import os
import time
from functools import partial
from typing import Any, Callable, Dict, List, Optional, Tuple

from ..etcd.answers import MAX_ENDPOINTS, stored_members
from ..etcd.client import EtcdClient
from ..etcd.probe import probe
from ..etcd.storage import describe_storage
from ..json_type import Json
from ..system import network
from ..system.files import read_text_file
from ..system.logs import read_kubelet_log, read_log, read_log_file
from ..system.parallel import Job, gather
from ..system.pki import read_pki_file
from .contents import describe_contents
from .data import examine_data
from .exposure import ask_as_stranger, binds_any_address
from .fsyncs import watch_fsyncs
from .login_shell import describe_login
from .unit_host import describe_unit_host
from .vitals import describe_vitals

_MAX_MATCHES = 16


def describe_node(wanted: Json, deadline: float) -> Json:
    """A host without static pods need not compile this code."""
    from . import node

    return node.describe_node(wanted, deadline)


# Each takes its part of the request and a deadline, and returns what it has by then.
_DESCRIBERS: Dict[str, Callable[[Json, float], Json]] = {
    "callers": lambda wanted, _deadline: {"addresses": network.callers_of(wanted["ports"])},
    "data": examine_data,
    "unit_hosts": describe_unit_host,
    "node": describe_node,
    "vitals": describe_vitals,
}


def inspect(request: Json) -> Json:
    """Each section of the answer is keyed as in the request. What did not finish in time is None."""
    timeout = request["timeout"]
    deadline = time.monotonic() + 3 * timeout
    pki_files = dict(request.get("pki_files", {}))
    for pattern in request.get("pki_patterns", []):
        for path in sorted(glob.glob(pattern))[:_MAX_MATCHES]:
            pki_files.setdefault(path, [])
    sections: Dict[str, Dict[str, Callable[[], Any]]] = {
        **_logs(request, deadline),
        "kubelet_logs": {key: partial(read_kubelet_log, pod) for key, pod in request.get("pods", {}).items()},
        "members": {
            key: partial(_member, member, request, deadline) for key, member in request.get("members", {}).items()
        },
        "links": {key: partial(_probe_all, links, timeout) for key, links in request.get("links", {}).items()},
        "files": {
            **{path: partial(read_text_file, path) for path in request.get("text_files", [])},
            **{path: partial(read_pki_file, path, readers) for path, readers in pki_files.items()},
        },
        "strangers": {key: partial(ask_as_stranger, url, timeout) for key, url in request.get("strangers", {}).items()},
        "storage": {key: partial(describe_storage, *paths) for key, paths in request.get("storage", {}).items()},
        "lookups": {name: partial(_within, timeout, network.look_up, name) for name in request.get("lookups", [])},
        "reverse_lookups": {
            address: partial(_within, timeout, _reverse_lookups, address)
            for address in request.get("reverse_lookups", [])
        },
        "host": {"sockets": partial(network.listening, request.get("ports", []), request.get("pids", []))},
    }
    for section, describe in _DESCRIBERS.items():
        sections[section] = {
            key: partial(describe, wanted, deadline) for key, wanted in request.get(section, {}).items()
        }
    if request.get("members"):
        sections["host"]["login"] = describe_login
    work: Dict[Tuple[str, str], Callable[[], Any]] = {
        (section, key): job for section, jobs in sections.items() for key, job in jobs.items()
    }
    answer: Json = {section: {} for section in sections}
    for (section, key), value in gather(work, 3 * timeout + 2).items():
        answer[section][key] = value
    answer["ended"] = [pid for pid in request.get("pids", []) if not os.path.exists("/proc/{}".format(pid))]
    return dict(answer, binds_any_address=binds_any_address(), time=time.time())


def _logs(request: Json, deadline: float) -> Dict[str, Dict[str, Callable[[], Any]]]:
    journals = {key: Job(partial(read_log, source)) for key, source in request.get("logs", {}).items()}

    def after_the_journal(key: str, path: str) -> List[str]:
        # In a crash loop, the journal must not hold an exit whose reason the file did not have yet.
        journals[key].result(deadline)
        return read_log_file(path)

    return {
        "logs": {key: partial(job.result, deadline + 2) for key, job in journals.items()},
        "log_files": {key: partial(after_the_journal, key, path) for key, path in request.get("log_files", {}).items()},
    }


def _within(seconds: float, work: Callable[[str], Any], argument: str) -> Any:
    return Job(partial(work, argument)).result(time.monotonic() + seconds)


def _reverse_lookups(address: str) -> List[Json]:
    """Several, since a resolver with two upstreams or two PTR records answers differently each time."""
    return [network.look_up_reverse(address) for _unused in range(4)]


def _probe_all(links: List[Json], timeout: float) -> List[Json]:
    work = {
        index: partial(probe, link["url"], link["port"], link["credentials"], timeout, link.get("grpc", False))
        for index, link in enumerate(links[:MAX_ENDPOINTS])
    }
    return [facts for facts in gather(work, timeout + 2).values() if facts]


def _member(member: Json, request: Json, visit_deadline: float) -> Json:
    """Its state, its paths to its peers, and its own client URLs as a client on its host meets them."""
    timeout, access = request["timeout"], member["access"]
    etcd_client = EtcdClient(access, request.get("login"), timeout)

    def links(urls: List[str], port: str, credentials: Optional[Json]) -> "Job[List[Json]]":
        wanted = [{"url": url, "port": port, "credentials": credentials} for url in urls]
        return Job(partial(_probe_all, wanted, timeout))

    peer_credentials = access.get("peer_credentials")
    jobs = [links(member["peers"], "peer", peer_credentials)]
    state: Json = {}
    if member["running"]:
        jobs.append(links(member["advertised"], "client", etcd_client.credentials))
        state = etcd_client.state(quietly=True)
        # The stored list is the truth, and may name peers that no file does.
        stored = [url for entry in stored_members(state) for url in entry["peer_urls"]]
        known = member["peers"] + member["own_peer_urls"]
        jobs.append(links([url for url in stored if url not in known], "peer", peer_credentials))
    deadline = time.monotonic() + timeout + 2
    wanted = member.get("contents")
    contents = Job(partial(describe_contents, wanted, etcd_client, dict(state), visit_deadline)) if wanted else None
    if etcd_client.url and state.get("metrics") and "slow_disk_ms" in request:
        state["fsyncs"] = watch_fsyncs(
            etcd_client.url, etcd_client.credentials, state["metrics"], request["slow_disk_ms"], timeout
        )
    return {
        "state": state,
        "contents": contents.result(visit_deadline + 1) if contents else None,
        "credentials": etcd_client.credentials,
        "links": [facts for job in jobs for facts in job.result(deadline) or []],
    }
