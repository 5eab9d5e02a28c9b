"""The move from plain HTTP to mutual TLS on a real cluster. etcd and etcdctl judge it."""

import json
import re
from typing import Any

from tests.lab import Cluster, Host, Run
from tests.lab.layouts.base import JUDGE
from tests.lab.plain import make_plain

__all__ = ["enable_tls", "identities", "make_plain", "see_only_mutual_tls"]
# Asks for /version, with TLS if the URL has it, and without a certificate.
_ASK = """
import ssl, sys, urllib.request
urllib.request.urlopen(sys.argv[1] + "/version", timeout=5, context=ssl._create_unverified_context()).read()
"""


def enable_tls(cluster: Cluster, *args: str, succeeds: bool = True, **variables: object) -> Run:
    done = cluster.playbook("enable_tls", *args, vars={f"raftmend_{name}": it for name, it in variables.items()})
    assert (done.rc == 0) == succeeds, done.output
    return done


def member_list(cluster: Cluster) -> Any:
    return json.loads(cluster.etcdctl("node1", "member", "list", "--write-out=json").stdout)


def identities(cluster: Cluster) -> tuple[int, dict[str, int]]:
    answer = member_list(cluster)
    return answer["header"]["cluster_id"], {member["name"]: member["ID"] for member in answer["members"]}


def admits_strangers(host: Host, port: int) -> list[str]:
    """The schemes with which a caller without a certificate gets an answer."""
    asked = {each: ["python3", "-c", _ASK, f"{each}://{host.address}:{port}"] for each in ("http", "https")}
    return [scheme for scheme, command in asked.items() if host.run(command, check=False).returncode == 0]


def ports_of_etcd(host: Host) -> set[int]:
    lines = (line for line in host.run("ss -Hltnp").stdout.splitlines() if '"etcd"' in line)
    return {int(re.findall(r":(\d+)\s", line)[0]) for line in lines}


def see_only_mutual_tls(cluster: Cluster) -> None:
    for host in cluster.members:
        assert ports_of_etcd(host) - {2381} == {2379, 2380}
        assert admits_strangers(host, 2379) == admits_strangers(host, 2380) == []
        assert cluster.etcd_works(host)
    stranger = cluster.members[0]
    plain = [JUDGE, f"--endpoints=http://{stranger.address}:2379", "--command-timeout=1s", "get", "health"]
    assert stranger.run(plain, check=False).returncode
    urls = {url for member in member_list(cluster)["members"] for url in member["peerURLs"] + member["clientURLs"]}
    assert urls == {f"https://{host.address}:{port}" for host in cluster.members for port in (2379, 2380)}
    for host in cluster.control_plane:
        assert cluster.api_works(host)
        (endpoints,) = re.findall(r"--etcd-servers=(\S+)", host.read(cluster.paths(host).apiserver_config))
        assert all(re.fullmatch(r"https://[\d.]+:2379", url) for url in endpoints.split(","))
