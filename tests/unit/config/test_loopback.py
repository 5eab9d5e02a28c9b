"""A member that only its own host can reach, and that tells others to dial it."""

import pytest

from tests.unit.config.launches import judged, only
from tests.unit.scene import Scene, outline

PEERS = [
    "--name=a",
    "--initial-advertise-peer-urls=http://192.0.2.1:2380",
    "--initial-cluster=a=http://192.0.2.1:2380,b=http://192.0.2.2:2380",
]


@pytest.mark.parametrize(
    "args",
    [
        ["--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://192.0.2.1:2379"],
        ["--listen-client-urls=http://[::1]:2379", "--advertise-client-urls=http://etcd.test:2379"],
        ["--advertise-client-urls=http://192.0.2.1:2379"],
        PEERS,
    ],
)
def test_the_configuration_alone_shows_it(args):
    assert only(judged(args=args)) == ("loopback_only", "warning", "advice", {})


@pytest.mark.parametrize(
    "args",
    [
        ["--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://localhost:2379"],
        ["--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://0.0.0.0:2379"],
        ["--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://192.0.2.1:2379"],
        ["--listen-client-http-urls=http://192.0.2.1:2382", "--advertise-client-urls=http://192.0.2.1:2382"],
        [*PEERS, "--listen-peer-urls=http://127.0.0.1:2380,http://192.0.2.1:2380"],
    ],
)
def test_what_can_be_reached_is_quiet(args):
    assert judged(args=args).problems == ()


def test_a_diagnosis_tells_it_once():
    scene = Scene(apiservers=0)
    scene["node2"].set({"listen-client-urls": "https://127.0.0.1:2379"})
    scene["node2"].start()
    finding = scene.finding()
    assert finding.id == "config.advertised_url"
    assert not [text for text in finding.symptoms if "only on loopback" in text]


def test_a_diagnosis_tells_it_where_the_address_is_not_the_hosts_own():
    scene = Scene(members=1, apiservers=0)
    node = scene["node1"]
    node.reissue(node.paths.server_cert, sans=["127.0.0.1", node.address, "198.51.100.7"])
    node.set({"listen-client-urls": "https://127.0.0.1:2379", "advertise-client-urls": "https://198.51.100.7:2379"})
    node.start()
    assert outline(scene.finding()).startswith("config.loopback_only")

    forwarded = scene.evidence()
    for link in forwarded["hosts"]["node1"]["inspected"]["members"]["etcd.service"]["links"]:
        for failure in ("stage", "reason", "detail"):
            link.pop(failure, None)
        link.update(served=[node.read(node.paths.server_cert)], version="3.5.16", cluster_id="c1")
    assert "config.loopback_only" not in [each.id for each in scene.diagnose(forwarded).findings]
