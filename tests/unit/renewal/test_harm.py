"""Where a new certificate would leave a cluster worse than the old one did."""

import pytest

from tests.unit.renewal.paper import Paper
from tests.unit.renewal.test_renewal import renew, written
from tests.unit.rotation.test_rotation import rotate
from tests.unit.scene import Scene

CRL = "/etc/kubernetes/pki/etcd/peers.crl"


@pytest.mark.parametrize("command", ["renew_certs", "repair", "rotate_ca"])
def test_a_member_whose_clock_is_behind_still_accepts_the_others(simulate, command):
    scene = Scene("kubeadm", apiservers=0)
    scene["node3"].clock_offset = -3600
    old = scene["node1"].reissue(scene["node1"].paths.peer_cert, days=20).certificate
    cluster = simulate(scene)
    cluster.succeed(command, renew_all=True)
    assert cluster.certificates("node1", scene["node1"].paths.peer_cert)[0] != old
    assert [each.id for each in scene.findings()] == ["network.clock_skew"]


@pytest.mark.parametrize("change", [renew, Paper.repair])
def test_a_revoked_key_is_not_signed_again_but_can_be_replaced(change):
    scene = Scene("kubeadm", apiservers=0)
    leaf = scene["node2"].reissue(scene["node2"].paths.peer_cert, days=20)
    for node in scene.members:
        node.write(CRL, scene.ca.revoke(leaf))
        node.set({"peer-crl-file": CRL})
        node.start()
    plan = change(Paper(scene))
    assert written(plan) == []
    assert "is revoked" in plan.refusals[0].why
    assert written(renew(Paper(scene), renew_keys=True)) == ["node2 peer.crt", "node2 peer.key"]


@pytest.mark.parametrize(
    ("key_flag", "with_certificate", "replaced"),
    [
        ("service-account-signing-key-file", True, False),
        ("tls-private-key-file", False, False),
        ("tls-private-key-file", True, True),
    ],
)
def test_a_key_that_kube_apiserver_needs_for_something_else_stays(key_flag, with_certificate, replaced):
    scene = Scene(apiservers=2)
    node = scene["node1"]
    certificate = {"tls-cert-file": node.paths.apiserver_cert} if with_certificate else {}
    node.set({key_flag: node.paths.apiserver_key, **certificate}, "kube-apiserver")
    node.start("kube-apiserver")
    plan = renew(Paper(scene), renew_all=True, renew_keys=True)
    assert ("node1 node-node1-key.pem" in written(plan)) is replaced
    assert any(key_flag in each.why for each in plan.refusals) is not replaced


@pytest.mark.parametrize("whose", ["apiserver_key", "server_key"])
@pytest.mark.parametrize("through_a_link", [False, True])
def test_the_key_that_signs_tokens_stays_and_a_rotation_does_not_begin(simulate, whose, through_a_link):
    scene = Scene(apiservers=2)
    node = scene["node1"]
    key = getattr(node.paths, whose)
    path = "/etc/kubernetes/pki/sa.key" if through_a_link else key
    node.files[path], before = dict(node.files[key]), node.files[key]["public_key"]
    node.set({"service-account-signing-key-file": path}, "kube-apiserver")
    node.start("kube-apiserver")

    cluster = simulate(scene)
    _, turn = rotate(cluster)
    assert "service-account-signing-key-file" in turn.plan.refusals[0].why
    assert cluster.steps == []
    renew(Paper(scene), renew_all=True, renew_keys=True)
    assert node.files[key]["public_key"] == before


def test_a_relative_path_does_not_hide_that_kubernetes_shares_the_ca(simulate):
    scene = Scene(apiservers=2)
    node = scene["node1"]
    node.replace(node.paths.apiserver_config, "[Service]\n", "[Service]\nWorkingDirectory=/etc/ssl/etcd/ssl\n")
    node.set({"client-ca-file": "ca.pem"}, "kube-apiserver")
    node.start("kube-apiserver")
    cluster = simulate(scene)
    _, turn = rotate(cluster)
    assert "would lock out every kubelet" in turn.plan.refusals[0].why
    assert cluster.steps == []


def test_a_worker_whose_clock_is_behind_accepts_the_new_ca(simulate):
    scene = Scene(apiservers=2, workers=1)
    scene["node4"].clock_offset = -3600
    cluster = simulate(scene)
    rotate(cluster)
    assert scene.ca.certificate not in cluster.certificates("node4", scene["node4"].paths.ca)
    assert scene.findings() == []


def test_a_revoked_leaf_does_not_hold_back_the_others_on_its_host():
    scene = Scene("kubeadm", apiservers=0)
    node = scene["node2"]
    leaf = node.reissue(node.paths.client_cert, days=5)
    node.reissue(node.paths.peer_cert, days=1)
    for member in scene.members:
        member.write(CRL, scene.ca.revoke(leaf))
        member.set({"client-crl-file": CRL})
        member.start()
    plan = renew(Paper(scene))
    assert written(plan) == ["node2 peer.crt"]
    assert "healthcheck-client.crt is revoked" in str((plan.refusals, plan.notes))
