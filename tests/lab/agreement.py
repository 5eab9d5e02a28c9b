"""Whether the members hold the same data, as etcdctl tells it."""

import json
from collections.abc import Sequence
from typing import Any

from .cluster import Cluster
from .host import Host
from .shell import LabError, in_parallel, wait_until


class Diverged(AssertionError):
    """Members answer, and what they hold differs. Waiting does not mend that, so it is no LabError."""


def running_members(cluster: Cluster) -> list[Host]:
    """Those that have a process, whether or not it answers."""
    return [host for host in cluster.members if host.alive and cluster.etcd_pid(host)]


def ask(cluster: Cluster, host: Host, *args: str) -> Any:
    """The data is what is judged here, so a member is read even where a test has left it with a bad certificate."""
    try:
        return json.loads(cluster.etcdctl(host, "--insecure-skip-tls-verify", "--write-out=json", *args).stdout)
    except LabError as error:
        raise LabError(f"etcd on {host.name} does not answer: {error}") from error


def assert_members_agree(cluster: Cluster, hosts: Sequence[Host] = (), timeout: float = 120) -> None:
    """These members, or all that run, are of one cluster and have one hash at one revision."""
    wait_until(lambda: _compare(cluster, hosts or running_members(cluster)), "the members' hashes", timeout)


def _compare(cluster: Cluster, hosts: Sequence[Host]) -> bool:
    if not hosts:
        raise LabError("no member runs")
    # A linearizable read also makes each member catch up.
    headers = in_parallel(lambda host: ask(cluster, host, "get", "health")["header"], hosts)
    _assert_equal("cluster IDs", hosts, [f"{header['cluster_id']:x}" for header in headers])
    # The highest, so that a member which silently lacks the last writes never passes.
    revision = max(header["revision"] for header in headers)
    hashkv = ("endpoint", "hashkv", f"--rev={revision}")
    answers = in_parallel(lambda host: ask(cluster, host, *hashkv)[0]["HashKV"], hosts)
    if len({answer.get("compact_revision") for answer in answers}) > 1:
        raise LabError(f"the members have compacted up to different revisions: {answers}")
    _assert_equal(f"hashes at revision {revision}", hosts, [answer["hash"] for answer in answers])
    return True


def _assert_equal(what: str, hosts: Sequence[Host], values: Sequence[object]) -> None:
    if len(set(values)) > 1:
        raise Diverged(f"the members' {what} differ: {dict(zip(hosts, values, strict=True))}")
