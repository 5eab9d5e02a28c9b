import pytest

from plugins.plugin_utils._core.diagnosis.remedies import Readdress, SetPeerUrls
from tests.unit import pki
from tests.unit.checks.test_deaths import under_systemd, zap
from tests.unit.scene import ENV, Scene, outline, planned

OWN = "https://203.0.113.12"


def repaired(scene, finding):
    return planned(scene, allow=(finding.id,))["node2", ENV]


@pytest.mark.parametrize("crashed", [False, True])
def test_a_listener_on_an_address_that_the_host_lacks(crashed):
    scene = Scene()
    node = scene["node2"]
    stock = node.read(ENV)
    node.set({"listen-peer-urls": "https://203.0.113.21:2380"})
    if crashed:
        node.crash()
    finding = scene.finding()
    assert outline(finding) == "config.address_absent critical node2 on_request"
    assert repaired(scene, finding) == stock


def test_a_host_with_a_new_address_moves_everything_along():
    scene = Scene(apiservers=0)
    node = scene["node2"]
    node.addresses[1] = "203.0.113.99/24"
    node.variables["ip"] = "203.0.113.99"
    node.crash()
    finding = scene.finding()
    assert outline(finding) == "config.address_absent critical node2 on_request"
    assert Readdress(finding.fix.remedies[0].service, {"203.0.113.12": "203.0.113.99"}) in finding.fix.remedies
    assert any("203.0.113.99" in getattr(each, "add_sans", ()) for each in finding.fix.remedies)


def test_a_floating_address_may_be_absent_where_the_kernel_allows_it():
    scene = Scene()
    scene["node2"].set({"listen-client-urls": f"{OWN}:2379,https://203.0.113.200:2379,https://127.0.0.9:2379"})
    scene["node2"].start()
    evidence = scene.evidence()
    assert scene.finding(evidence).id == "config.address_absent"
    evidence["hosts"]["node2"]["inspected"]["binds_any_address"] = True
    assert scene.findings(evidence) == []


@pytest.mark.parametrize(
    ("listen", "holder", "result"),
    [
        (f"{OWN}:2379,https://127.0.0.1:2379", "127.0.0.1", f"{OWN}:2379"),
        ("https://0.0.0.0:2379", "203.0.113.200", f"{OWN}:2379,https://127.0.0.1:2379"),
        (f"{OWN}:2379", "0.0.0.0", None),
        (f"{OWN}:2379,https://127.0.0.1:2379", "203.0.113.12", None),
    ],
)
def test_a_taken_port_is_given_up_only_where_nobody_looks_for_etcd(listen, holder, result):
    scene = Scene()
    node = scene["node2"]
    node.set({"listen-client-urls": listen})
    node.sockets.append({"address": holder, "port": 2379, "pid": 7, "program": "haproxy"})
    node.crash()
    finding = scene.finding()
    assert outline(finding) == f"config.port_taken critical node2 {'on_request' if result else 'advice'}"
    assert "haproxy (process 7)" in finding.summary
    assert not result or f"ETCD_LISTEN_CLIENT_URLS={result}\n" in repaired(scene, finding)


@pytest.mark.parametrize(("address", "program"), [("203.0.113.200", "haproxy"), ("203.0.113.12", "etcd")])
def test_another_address_or_its_own_new_process_takes_no_port(address, program):
    scene = Scene()
    scene["node2"].sockets.append({"address": address, "port": 2379, "pid": 7, "program": program})
    scene["node2"].crash()
    assert scene.finding().id == "member.down"


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize(
    ("setting", "value", "severity"),
    [
        ("advertise-client-urls", "https://127.0.0.1:2379", "warning"),
        ("advertise-client-urls", "https://0.0.0.0:2379", "warning"),
        ("advertise-client-urls", f"{OWN}:2397", "warning"),
        ("advertise-client-urls", "http://203.0.113.12:2379", "warning"),
        ("initial-advertise-peer-urls", "https://localhost:2380", "warning"),
        ("listen-client-urls", "https://127.0.0.1:2379", "critical"),
        ("listen-peer-urls", f"{OWN}:2390", "critical"),
        ("listen-peer-urls", "http://203.0.113.12:2380", "critical"),
    ],
)
def test_whichever_setting_strayed_is_put_back(setting, value, severity, restarted):
    scene = Scene()
    node = scene["node2"]
    stock = node.read(ENV)
    node.set({setting: value})
    if restarted:
        node.start()
    finding = scene.finding()
    assert outline(finding) == f"config.advertised_url {severity} node2 on_request"
    assert planned(scene, allow=(finding.id,)) == {("node2", ENV): stock}


def test_an_advertised_peer_port_that_nothing_serves_stays_out_of_the_member_list():
    scene = Scene()
    node = scene["node2"]
    stock = node.read(ENV)
    node.set({"initial-advertise-peer-urls": f"{OWN}:2390"})
    node.start()
    finding = scene.finding()
    assert repaired(scene, finding) == stock
    assert not any(isinstance(each, SetPeerUrls) for each in finding.fix.remedies)


def test_a_single_member_may_keep_to_loopback():
    scene = Scene("kubeadm", members=1)
    scene["node1"].set(
        {"listen-client-urls": "https://127.0.0.1:2379", "advertise-client-urls": "https://127.0.0.1:2379"}
    )
    scene["node1"].start()
    assert scene.findings() == []


def test_a_dropped_line_is_the_cause_of_the_default_listener():
    scene = Scene()
    scene["node2"].replace(ENV, "ETCD_LISTEN_PEER_URLS", "export ETCD_LISTEN_PEER_URLS")
    scene["node2"].start()
    assert outline(scene.finding()) == "config.mangled_line critical node2 on_request"


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("listen tcp 203.0.113.99:2379: bind: cannot assign requested address", "resolves to 203.0.113.99"),
        ("listen tcp: lookup localhost on 203.0.113.53:53: no such host", "does not resolve"),
        ("listen tcp 203.0.113.12:2379: bind: cannot assign requested address", None),
        ("listen tcp 203.0.113.99:2380: bind: cannot assign requested address", None),
    ],
)
def test_a_localhost_that_leads_elsewhere(error, words):
    scene = Scene(apiservers=0)
    node = scene["node2"]
    node.set({"listen-client-urls": f"{OWN}:2379,https://localhost:2379"})
    node.crash()
    node.logs["etcd"] = under_systemd(5, zap("fatal", "discovery failed", error=error))
    finding = scene.finding()
    assert finding.id == ("config.localhost_elsewhere" if words else "member.down")
    if words:
        assert words in finding.summary
        assert f"{OWN}:2379,https://127.0.0.1:2379" in repaired(scene, finding)


def test_an_address_that_was_corrected_since_is_not_blamed_on_localhost():
    scene = Scene(apiservers=0)
    node = scene["node2"]
    node.crash()
    node.set({"listen-client-urls": f"{OWN}:2379,https://localhost:2379"})
    node.write(ENV, node.read(ENV), modified=pki.NOW.timestamp() - 60)
    error = "listen tcp 203.0.113.99:2379: bind: cannot assign requested address"
    node.logs["etcd"] = under_systemd(200, zap("fatal", "discovery failed", error=error))
    assert outline(scene.finding()) == "member.down critical node2 automatic"
