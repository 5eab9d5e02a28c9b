import pytest

from tests.unit.scene import ENV, Scene, outline, planned


def everywhere(scene, settings):
    for node in scene.members:
        node.set(settings)
        node.start()


@pytest.mark.parametrize("crashed", [False, True])
def test_a_refused_value_is_one_finding_before_and_after_the_restart(crashed):
    scene = Scene()
    scene["node2"].set({"heartbeat-interval": "100ms"})
    if crashed:
        scene["node2"].crash()
    finding = scene.finding()
    assert outline(finding) == "config.invalid_value critical node2 automatic"
    assert ("will not survive a restart" in finding.risk) is not crashed


def test_a_certificate_setting_without_its_key_is_one_finding():
    scene = Scene()
    scene["node2"].set({"key-file": None})
    scene["node2"].crash()
    assert scene.finding().id == "config.missing_setting"


def test_an_open_port_on_every_member_is_one_finding_and_hides_no_other():
    scene = Scene()
    everywhere(scene, {"client-cert-auth": None, "trusted-ca-file": None})
    assert outline(scene.finding()) == "config.no_client_auth warning node1,node2,node3 advice"
    scene["node2"].remove(scene["node2"].paths.server_key)
    assert [each.id for each in scene.findings()] == ["cert.key_unusable", "config.no_client_auth"]


@pytest.mark.parametrize(("prefix", "alarms"), [("", 0), ("peer-", 1)])
def test_etcds_own_authentication_guards_the_client_port_only(prefix, alarms):
    scene = Scene()
    everywhere(scene, {f"{prefix}client-cert-auth": None, f"{prefix}trusted-ca-file": None})
    evidence = scene.evidence()
    for entry in evidence["hosts"].values():
        entry["inspected"]["strangers"] = {"etcd.service": "login"}
    assert sum(each.id == "config.no_client_auth" for each in scene.findings(evidence)) == alarms


def test_force_new_cluster_needs_no_restart_once_it_is_removed():
    scene = Scene()
    node = scene["node2"]
    node.set({"force-new-cluster": "true"})
    assert outline(scene.finding()) == "config.force_new_cluster critical node2 on_request"
    assert "FORCE_NEW" not in planned(scene, allow=("config.force_new_cluster",))["node2", "/etc/etcd.env"]
    node.start()
    node.set({"force-new-cluster": None})
    assert scene.findings() == []


def test_releases_that_lose_writes_and_upgrades_that_skip_one():
    assert outline(Scene(etcd="3.5.1").finding()) == "config.unsafe_release warning node1,node2,node3 advice"
    assert Scene(etcd="3.4.23").finding(target_version="3.6").id == "config.unsafe_release"


def test_a_setting_that_the_next_release_drops():
    scene = Scene(etcd="3.5.32")
    everywhere(scene, {"proxy-dial-timeout": "7"})
    assert scene.findings() == []
    assert outline(scene.finding(target_version="3.6")) == "config.dropped_setting warning node1,node2,node3 on_request"


@pytest.mark.parametrize("entry", ["etcd9=https://203.0.113.12:2380", "etcd2=https://203.0.113.21:2380"])
def test_with_data_a_wrong_initial_cluster_is_harmless_and_mended_from_the_member_list(entry):
    scene = Scene()
    node = scene["node2"]
    stock = node.read(ENV)
    node.replace(ENV, "etcd2=https://203.0.113.12:2380", entry)
    assert "config.initial_cluster info node2 automatic" in map(outline, scene.diagnose().findings)
    assert scene.findings() == []
    assert planned(scene, allow=("config.initial_cluster",)) == {("node2", ENV): stock}


def test_kubeadms_shorter_lists_are_normal():
    scene = Scene("kubeadm")
    scene["node1"].set({"initial-cluster": "node1=https://203.0.113.11:2380"})
    assert "config.initial_cluster" not in [each.id for each in scene.diagnose().findings]


@pytest.mark.parametrize(
    ("was_added", "expected"),
    [(True, "config.initial_cluster critical node3 automatic"), (False, "member.data_lost critical node3 on_request")],
)
def test_without_data_only_a_member_that_was_just_added_is_helped_to_start(was_added, expected):
    scene = Scene(apiservers=0)
    node = scene["node3"]
    node.replace(ENV, "etcd2=https://203.0.113.12:2380,", "")
    node.storage["has_wal"] = False
    node.crash()
    if was_added:
        scene.stored[2] |= {"name": "", "clientURLs": []}
    assert outline(scene.finding()) == expected
