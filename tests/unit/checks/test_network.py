import pytest

from plugins.plugin_utils._core.diagnosis.remedies import Restart
from plugins.plugin_utils._core.formats.etcd_config.urls import parse_url
from plugins.plugin_utils._core.model.proxies import capturing_variable
from tests.unit import pki
from tests.unit.scene import ENV, Scene, outline, planned

NODE2, NODE3 = "203.0.113.12", "203.0.113.13"
REFUSED = {"reason": "refused"}


@pytest.mark.parametrize(
    ("cuts", "expected"),
    [
        ([("*", f"{NODE2}:2380", {})], "network.blocked critical node2"),
        ([("node2", ":2380", {})], "network.blocked critical node2"),
        ([("node2", ":2380", {}), ("node1", NODE2, {}), ("node3", NODE2, {})], "network.blocked critical node2"),
        ([("node2", f"{NODE3}:2380", {})], "network.blocked critical node2,node3"),
        ([("node2", NODE3, {}), ("node3", NODE2, {})], "network.blocked critical node2,node3"),
        ([("*", ":2380", {})], "network.blocked critical node1,node2,node3"),
        ([("*", f"{NODE3}:2380", REFUSED)], "network.refused critical node3"),
        ([("node2", ":2380", {"reason": "no_route"})], "network.blocked critical node2"),
        ([("node2", ":2380", {"stage": "dns", "reason": "unresolved"})], "network.dns critical node2"),
        ([("*", ":2380", {"stage": "dns", "reason": "unresolved"})], "network.dns critical node1,node2,node3"),
        ([("*", f"{NODE3}:2380", {"stage": "tls", "reason": "not_tls"})], "network.wrong_endpoint critical node3"),
        ([("*", f"{NODE3}:2380", {"stage": "tls", "reason": "large_packets"})], "network.large_packets critical node3"),
    ],
)
def test_failed_paths_give_one_finding_where_the_cause_is(cuts, expected):
    scene = Scene()
    for source, url, how in cuts:
        scene.cut(source, url, **how)
    assert outline(scene.finding()) == f"{expected} advice"


def test_a_one_way_link_says_why_health_looks_fine():
    scene = Scene()
    scene.cut("*", f"{NODE2}:2380")
    assert "so etcd looks healthy" in scene.finding().risk


def test_a_stopped_member_does_not_hide_a_firewall():
    scene = Scene(members=5)
    scene["node2"].stop()
    scene.cut("*", f"{NODE3}:2380", **REFUSED)
    assert [(each.id, each.hosts) for each in scene.findings()] == [
        ("member.stopped", ("node2",)),
        ("network.refused", ("node3",)),
    ]


def test_a_working_member_that_answers_late_is_unchecked_and_no_fault():
    scene = Scene()
    scene.cut("*", NODE2, stage="tls")
    evidence = scene.evidence()
    for entry in evidence["hosts"].values():
        state = entry["inspected"]["members"]["etcd.service"]["state"]
        state["status"]["leader"], state["metrics"]["etcd_server_has_leader"] = "161", 1
    assert scene.findings(evidence) == []
    assert any("raftmend_timeout" in gap.why for gap in scene.diagnose(evidence).gaps)


def test_a_balancer_that_takes_the_connection_and_says_nothing():
    scene = Scene("kubeadm")
    node, url = scene["node2"], "https://203.0.113.50:2380"
    node.reissue(node.paths.peer_cert, sans=["localhost", "127.0.0.1", NODE2, "203.0.113.50"])
    node.set({"initial-advertise-peer-urls": url, "initial-cluster": f"node2={url}"})
    node.start()
    scene.stored[1]["peerURLs"] = [url]
    scene.cut("*", url, stage="tls")
    assert outline(scene.finding()) == "network.silent critical node2 advice"


@pytest.mark.parametrize(
    ("no_proxy", "url", "captured"),
    [
        ("", "https://10.0.0.1:2380", True),
        ("", "https://127.0.0.2:2380", False),
        ("", "https://localhost:2380", False),
        ("", "http://10.0.0.1:2380", False),
        ("*", "https://10.0.0.1:2380", False),
        ("a, 10.0.0.1 ", "https://10.0.0.1:2380", False),
        ("10.0.0.1:2379", "https://10.0.0.1:2380", True),
        ("10.0.0.9/24", "https://10.0.0.1:2380", False),
        ("10.0.0.*", "https://10.0.0.1:2380", True),
        ("10.0.0.0/8", "https://node.example:2380", True),
        ("example", "https://node.example:2380", False),
        ("EXAMPLE", "https://example:2380", False),
        (".example", "https://example:2380", True),
        ("*.example", "https://a.b.example:2380", False),
        ("ample", "https://example:2380", True),
        ("fd00::1", "https://[fd00:0::1]:2380", False),
        ("[fd00::1]:2380", "https://[fd00::1]:2380", False),
        ("fd00::/8", "https://10.0.0.1:2380", True),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(no_proxy, url, captured):
    assert bool(capturing_variable({"https_proxy": "p:1", "no_proxy": no_proxy}, parse_url(url))) is captured


def test_grpc_takes_the_https_proxy_for_plain_urls_too():
    assert capturing_variable({"HTTPS_PROXY": "p:1"}, parse_url("http://10.0.0.1:2379"), grpc=True) == "HTTPS_PROXY"


def test_a_proxy_in_the_file_bites_at_the_next_restart():
    scene = Scene()
    scene["node2"].write(ENV, scene["node2"].read(ENV) + "HTTPS_PROXY=http://p:1\nno_proxy=a,203.0.113.11\n")
    finding = scene.finding()
    assert outline(finding) == "network.proxy critical node2 automatic"
    (edit,) = finding.fix.remedies[0].edits
    assert (edit.key, edit.value) == ("no_proxy", f"a,203.0.113.11,{NODE3},{NODE2}")


def test_a_process_that_has_not_read_its_no_proxy_is_restarted():
    scene = Scene()
    scene["node2"].processes["etcd"]["env"]["HTTPS_PROXY"] = "http://p:1"
    scene["node2"].write(ENV, scene["node2"].read(ENV) + "NO_PROXY=203.0.113.0/24\n")
    finding = scene.finding()
    assert outline(finding) == "network.proxy warning node2 automatic"
    assert isinstance(finding.fix.remedies[0], Restart)


def test_a_kube_apiserver_that_runs_behind_a_proxy_is_mended():
    scene = Scene()
    scene["node1"].processes["kube-apiserver"]["env"]["HTTPS_PROXY"] = "http://p:1"
    assert "NO_PROXY=203.0.113.11," in "".join(planned(scene, allow_downtime=True).values())


def test_the_port_of_a_member_whose_manifest_cannot_be_read_is_no_second_fault():
    scene = Scene("kubeadm", members=1)
    scene["node1"].crash()
    scene["node1"].replace("/etc/kubernetes/manifests/etcd.yaml", "spec:", "spec: [")
    assert outline(scene.finding()) == "config.unreadable critical node1 advice"


def test_a_proxy_leaves_a_loopback_endpoint_alone():
    scene = Scene("kubeadm")
    scene["node1"].processes["kube-apiserver"]["env"]["HTTPS_PROXY"] = "http://p:1"
    assert scene.findings() == []


@pytest.mark.parametrize(("members", "offset", "words"), [(3, 5, "4.8 s ahead of"), (2, -900, "14 minutes behind")])
def test_the_odd_clock_is_named(members, offset, words):
    scene = Scene(members=members)
    scene["node2"].clock_offset = offset
    *pair, finding = scene.findings()
    assert [each.id for each in pair] == ["member.no_spare"] * (members == 2)
    assert outline(finding) == "network.clock_skew warning node2 advice"
    assert words in finding.summary


def test_the_controllers_own_clock_does_not_matter():
    scene = Scene()
    for node in scene.nodes:
        node.clock_offset = 500
    assert scene.findings() == []


@pytest.mark.parametrize(("round_trip", "hosts"), [(0.01, [("node2",)]), (3, [])])
def test_a_peers_answer_measures_what_a_slow_visit_cannot(round_trip, hosts):
    scene = Scene()
    evidence, now = scene.evidence(), pki.NOW.timestamp()
    for name, entry in evidence["hosts"].items():
        entry["visit"] = {"sent": now - 5, "received": now + 5}
        for link in entry["inspected"]["members"]["etcd.service"]["links"] if name != "node2" else ():
            theirs = pki.NOW.fromtimestamp(now + 2 * (NODE2 in link["url"]), pki.NOW.tzinfo)
            link["clock"] = {
                "theirs": f"{theirs:%Y-%m-%dT%H:%M:%S}.000000001Z",
                "sent": now,
                "received": now + round_trip,
            }
    assert [each.hosts for each in scene.findings(evidence)] == hosts


def test_a_wrong_clock_explains_the_certificates_that_it_refuses():
    scene = Scene()
    scene["node2"].clock_offset = -400 * 86400
    assert outline(scene.finding()) == "network.clock_skew critical node2 advice"


def test_a_probe_without_a_result_is_no_pass():
    scene = Scene()
    evidence = scene.evidence()
    del evidence["hosts"]["node1"]["inspected"]["members"]["etcd.service"]["links"][0]
    assert [gap.what for gap in scene.diagnose(evidence).gaps] == [f"the path to https://{NODE2}:2380"]


@pytest.mark.parametrize(
    ("prefix", "sources", "detail", "is_firewall"),
    [
        (24, "*", "timed out", True),
        (32, "*", "timed out", False),
        (32, "node2", "timed out", True),
        (24, "node2", "Network is unreachable", False),
    ],
    ids=["one-network", "routed", "one-way", "no-route"],
)
def test_a_firewall_is_named_only_where_packets_have_a_way(prefix, sources, detail, is_firewall):
    scene = Scene(apiservers=0)
    for node in scene.nodes:
        node.addresses = ["127.0.0.1/8", f"{node.address}/{prefix}"]
    scene.cut(sources, ":2380", detail=detail)
    assert scene.finding().summary.startswith("A firewall most likely blocks port 2380") is is_firewall


def test_a_host_that_cannot_reach_itself_is_not_told_of_other_hosts():
    scene = Scene(apiservers=0)
    scene.cut("node2", scene["node2"].client_url)
    finding = scene.finding()
    assert finding.summary.startswith("A client on node2 cannot reach") and "ip link show lo" in finding.fix.text


def test_a_loopback_interface_that_is_down_is_the_one_finding():
    scene = Scene()
    scene.cut("node1", scene["node1"].client_url)
    evidence = scene.evidence()
    evidence["hosts"]["node1"]["found"]["loopback_is_down"] = True
    (finding,) = scene.findings(evidence)
    assert (finding.id, finding.severity.value, finding.hosts) == ("network.loopback_down", "critical", ("node1",))
    assert "ip link set lo up" in finding.fix.text and "cannot reach" in finding.symptoms[0]


def test_a_member_that_its_own_host_cannot_reach_is_not_said_to_have_no_leader():
    scene = Scene(apiservers=0)
    scene.cut("node1", scene["node1"].client_url)
    evidence = scene.evidence()
    timed_out = {"stage": "tcp", "reason": "timeout", "detail": "timed out"}
    for host, entry in evidence["hosts"].items():
        (member,) = entry["inspected"]["members"].values()
        member["state"]["metrics"] = {}
        if host == "node1":
            member["state"] = {"errors": {"client": timed_out, "peer": timed_out}}
    diagnosis = scene.diagnose(evidence)
    assert [each.id for each in scene.findings(evidence)] == ["network.blocked"]
    assert "whether the member has a leader" in [gap.what for gap in diagnosis.gaps]
