import pytest

from tests.unit.scene import ENV, Scene, outline, planned

CALICO = "/etc/calico/certs"
STOCK = "ETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK=True\nETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL=5s\n"
ALLOWED = {"target_version": "3.7.1", "allow": ("config.dropped_setting",)}


@pytest.mark.parametrize("name", ["apiserver.crt", "typha-server.crt"])
def test_calicos_other_certificates_are_not_etcds(name):
    scene = Scene()
    scene["node1"].write(f"{CALICO}/{name}", scene.ca.pem)
    diagnosis = scene.diagnose()
    assert not [each.summary for each in diagnosis.findings if CALICO in each.summary or "Calico" in each.summary]
    assert not [each for each in diagnosis.model.clients if each.in_use]


@pytest.mark.parametrize("lost", [["cert.crt"], ["cert.crt", "key.pem"], ["key.pem", "ca_cert.crt"]])
def test_one_of_its_files_shows_that_the_others_are_lost(lost):
    scene = Scene(workers=1)
    for name in lost:
        scene["node4"].remove(f"{CALICO}/{name}")
    assert {outline(each).split(maxsplit=1)[1].rpartition(" ")[0] for each in scene.findings()} == {"critical node4"}


def test_the_inventory_shows_that_all_of_them_are_lost():
    scene = Scene()
    scene["node1"].write(f"{CALICO}/openssl.conf", "")
    scene["node1"].variables["calico_datastore"] = "etcd"
    assert {each.id for each in scene.findings()} == {"cert.ca_file", "cert.unusable"}


def on_3_6(lines):
    scene = Scene(etcd="3.6.14")
    for node in scene.members:
        node.write(ENV, node.read(ENV) + lines)
        node.start()
    return scene


@pytest.mark.parametrize("more", ["", "ETCD_EXPERIMENTAL_ENABLE_DISTRIBUTED_TRACING=true\n"])
def test_what_the_template_writes_gets_no_successor_before_3_7(more):
    scene = on_3_6(STOCK + more)
    found = [each for each in scene.diagnose(**ALLOWED).findings if each.id == "config.dropped_setting"]
    assert found and all(each.fix.mode.value == "advice" and "kubespray writes" in each.fix.text for each in found)
    assert planned(scene, **ALLOWED) == {}


def test_the_users_own_variables_are_still_replaced():
    text = planned(on_3_6(STOCK + "ETCD_EXPERIMENTAL_COMPACTION_BATCH_LIMIT=7\n"), **ALLOWED)["node2", ENV]
    assert STOCK in text and "\nETCD_COMPACTION_BATCH_LIMIT=7" in text
    assert "FEATURE_GATES" not in text
