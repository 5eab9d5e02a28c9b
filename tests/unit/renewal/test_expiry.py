import base64
from datetime import timedelta

import pytest

from plugins.module_utils._host.collect import kubeadm
from tests.unit import pki
from tests.unit.renewal.paper import Paper
from tests.unit.scene import Scene, outline

EVERY = "node1,node2,node3"
ALLOW = ("cert.ca_expiry",)


def end_ca(scene, days, nodes=None):
    ending = pki.authority(key=scene.ca.key, days=days)
    for node in nodes or scene.nodes:
        node.write(node.paths.ca, ending.pem)
        for program in list(node.processes):
            node.start(program)


def expire_leaves(scene):
    for node in scene.nodes:
        for path in node.issued:
            node.reissue(path, days=-1)


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_expired_leaves_are_one_finding_and_its_repair_takes_the_unused_too(layout):
    scene = Scene(layout)
    paper = Paper(scene)
    expire_leaves(scene)
    assert outline(scene.finding()) == f"cert.expired critical {EVERY} automatic"
    paper.repair()
    assert not [each for each in scene.diagnose().findings if each.id.startswith("cert.")]


def test_an_unused_leaf_alone_is_no_alarm():
    scene = Scene()
    scene["node2"].reissue(scene["node2"].paths.client_cert, days=-1)
    assert scene.findings() == []


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_an_expired_ca_is_extended_with_the_leaves_that_ended_with_it(layout):
    scene = Scene(layout)
    paper = Paper(scene)
    expire_leaves(scene)
    end_ca(scene, -1)
    assert outline(scene.finding()) == f"cert.ca_expiry critical {EVERY} on_request"
    assert paper.repair().steps == ()
    assert paper.repair(allow=ALLOW).refusals == ()
    (extended,) = {paper.certificates(node.name, node.paths.ca)[0] for node in scene.nodes}
    assert (extended.key_id, extended.not_after) == (scene.ca.certificate.key_id, pki.NOW + timedelta(3650))
    assert scene.findings() == []


def test_an_expiring_ca_rolls_keeps_its_bundle_and_leaves_good_leaves_alone():
    scene = Scene(apiservers=2)
    other, ending = pki.authority("other"), pki.authority(key=scene.ca.key, days=20)
    for node in scene.nodes:
        node.write(node.paths.ca, ending.pem + other.pem)
        node.remove(node.paths.ca_key)
        for program in list(node.processes):
            node.start(program)
    paper, leaf = Paper(scene), node.read(node.paths.server_cert)
    plan = paper.repair(allow=ALLOW, only=ALLOW, ca_key=scene.ca.key_pem)
    assert [step.availability for step in plan.steps if "restart etcd" in step.title] == ["2 of 3 members stay up"] * 3
    first, second = paper.certificates(node.name, node.paths.ca)
    assert (first.not_after, second) == (pki.NOW + timedelta(3650), other.certificate)
    assert node.read(node.paths.server_cert) == leaf


def test_members_that_outlived_their_ca_restart_together_and_only_with_consent():
    scene = Scene(apiservers=0)
    healthy = scene.evidence()
    end_ca(scene, -1)
    paper, evidence = Paper(scene), scene.evidence()
    for name, entry in evidence["hosts"].items():
        state = healthy["hosts"][name]["inspected"]["members"]["etcd.service"]["state"]
        entry["inspected"]["members"]["etcd.service"]["state"] = state
    scene.evidence = lambda **_: evidence
    refused = paper.repair(allow=ALLOW)
    assert refused.steps == ()
    assert "raftmend_allow_downtime" in refused.refusals[0].why
    plan = paper.repair(allow=ALLOW, allow_downtime=True)
    assert [restart.ungated for restart in plan.restarts] == [True] * 3


def test_a_host_that_an_extension_missed_is_found():
    scene = Scene()
    end_ca(scene, 20, [scene["node3"]])
    assert outline(scene.finding()) == "cert.ca_expiry warning node3 on_request"
    paper = Paper(scene)
    paper.repair(allow=ALLOW)
    assert paper.certificates("node3", scene["node3"].paths.ca) == (scene.ca.certificate,)


@pytest.fixture
def kubernetes(tmp_path, monkeypatch):
    """A kubeadm host's evidence, with /etc/kubernetes read by the real collector."""
    monkeypatch.setattr(kubeadm, "HOME", str(tmp_path))
    monkeypatch.setattr(kubeadm, "which", lambda name: f"/usr/bin/{name}")
    (tmp_path / "pki").mkdir()

    def build(days, has_key=True):
        ca = pki.authority("kubernetes")
        leaf = ca.issue("admin", days=days)
        cert, key = (base64.b64encode(text.encode()).decode() for text in (leaf.pem + leaf.key_pem, leaf.key_pem))
        (tmp_path / "admin.conf").write_text(f"    client-certificate-data: {cert}\n    client-key-data: {key}\n")
        files = {"ca.crt": ca.pem, "apiserver.crt": leaf.pem} | ({"ca.key": ca.key_pem} if has_key else {})
        for name, text in files.items():
            (tmp_path / "pki" / name).write_text(text)
        scene = Scene("kubeadm")
        evidence = scene.evidence()
        evidence["hosts"]["node1"]["found"]["kubeadm"] = found = kubeadm.describe_kubeadm()
        assert "PRIVATE" not in str(found)
        assert key[40:80] not in str(found)
        return scene.findings(evidence)

    return build


def test_kubeadms_own_certificates(kubernetes):
    assert kubernetes(days=200) == []
    assert list(map(outline, kubernetes(days=20))) == ["apiserver.cert_expiry warning node1 on_request"]
    (finding,) = kubernetes(days=-1)
    assert outline(finding) == "apiserver.cert_expiry critical node1 on_request"
    assert [name for name, _ in finding.fix.remedies[0].instruction.renewals] == ["apiserver", "admin.conf"]


def test_kubeadm_is_not_run_without_its_key(kubernetes):
    (finding,) = kubernetes(days=-1, has_key=False)
    assert (finding.fix.remedies, "kubeadm certs renew" in finding.fix.text) == ((), True)
