"""A rotation to the user's own CA, with the hosts' real openssl."""

import pickle

import pytest
from cryptography import x509

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.discovery.build import build_model
from tests.unit import pki
from tests.unit.rotation.test_rotation import rotate, why
from tests.unit.scene import STARTED, Scene
from tests.unit.simulation.hosts import Killed

ROOT = pki.authority("root")
MIDDLE = ROOT.intermediate("middle")
LOWER = MIDDLE.intermediate("lower")
ALONE = {"members": 1}


def own(*chain):
    return {"ca_cert": "".join(each.pem for each in chain), "ca_key": chain[0].key_pem, "allow_downtime": True}


def key_holders(cluster, ca):
    """Any file of any host counts, also those of the journals."""
    line = ca.key_pem.splitlines()[2].encode()
    files = ((name, disk, path) for name, disk in cluster.hosts.disks.items() for path in disk.root.rglob("*"))
    return [
        (name, disk.outside(str(path))) for name, disk, path in files if path.is_file() and line in path.read_bytes()
    ]


def assert_uses(cluster, *chain):
    for node in cluster.scene.nodes:
        assert cluster.certificates(node.name, node.paths.ca) == (chain[0].certificate,)
        assert not [path for path in node.files if "next-" in path]
        for path in node.issued:
            leaf, *above = cluster.certificates(node.name, path)
            assert leaf.signed_by(chain[0].certificate)
            assert above == [each.certificate for each in chain[:-1]]
    assert cluster.scene.findings() == []


def under(scene, middle, trusted):
    for node in scene.nodes:
        node.write(node.paths.ca, "".join(each.pem for each in trusted), modified=STARTED - 60)
        node.write_key(node.paths.ca_key, middle)
        for path in node.issued:
            node.write(path, node.reissue(path, ca=middle).pem + middle.pem)
        node.start()
    return scene


def test_killed_after_every_change_it_finishes_and_kubespray_gets_the_key(simulate):
    cluster, chain = simulate(Scene(members=1, apiservers=0, workers=1)), (LOWER, MIDDLE, ROOT)

    def kill_after_a_change():
        if any(not change.is_copy for change in cluster.steps[-1].file_changes):
            raise Killed

    for _ in range(20):
        try:
            rotate(cluster, after_each_step=kill_after_a_change, **own(*chain))
            break
        except Killed:
            assert all(link.works for service in build_model(cluster.evidence()).services for link in service.links)
    assert_uses(cluster, *chain)
    assert key_holders(cluster, LOWER) == [("node1", "/etc/ssl/etcd/ssl/ca-key.pem")]
    assert LOWER.key_pem.splitlines()[2].encode() not in pickle.dumps([step.instructions for step in cluster.steps])
    phases, last = rotate(cluster, **own(*chain))
    assert (phases, last.text) == ([], "ROTATION  nothing to do: the cluster's CA is CN=lower already")


def without_key(scene):
    scene["node1"].remove(scene["node1"].paths.ca_key)


@pytest.mark.parametrize(
    ("layout", "change", "gets_key"),
    [
        ("kubeadm", None, True),
        ("kubeadm", without_key, False),
        ("kubespray", without_key, True),
        ("kubespray", lambda scene: scene["node1"].variables.update(cert_management="none"), False),
    ],
)
def test_the_key_goes_only_where_the_installer_signs(simulate, layout, change, gets_key):
    cluster = simulate(Scene(layout, **ALONE))
    if change:
        change(cluster.scene)
    rotate(cluster, **own(ROOT))
    assert_uses(cluster, ROOT)
    assert key_holders(cluster, ROOT) == [("node1", cluster.scene["node1"].paths.ca_key)] * gets_key
    assert ("stays on the controller" in str(cluster.rounds[0].plan.notes)) is not gets_key


@pytest.mark.parametrize(
    ("trusted", "new"),
    [
        ([ROOT], ROOT.intermediate("next")),
        ([MIDDLE, ROOT], ROOT.intermediate("next")),
        ([MIDDLE], ROOT.intermediate("middle", key=MIDDLE.key, days=4000)),
        ([ROOT], MIDDLE),
        ([MIDDLE, ROOT], MIDDLE),
    ],
    ids=["root alone", "whole chain", "signed anew", "the same", "only the root goes"],
)
def test_leaves_from_an_intermediate_move_and_its_root_is_trusted_no_more(simulate, trusted, new):
    cluster = simulate(under(Scene("kubeadm", **ALONE), MIDDLE, trusted))
    assert "complete" in rotate(cluster, **own(new, ROOT))[1].text
    assert_uses(cluster, new, ROOT)


@pytest.mark.parametrize("layout", ["kubeadm", "kubespray"])
@pytest.mark.parametrize("trusted", [[ROOT], [MIDDLE, ROOT], [MIDDLE]], ids=["root", "whole chain", "intermediate"])
def test_leaves_from_an_intermediate_move_to_a_new_root_where_no_ca_is_given(simulate, layout, trusted):
    cluster = simulate(under(Scene(layout, **ALONE), MIDDLE, trusted))
    assert "complete" in rotate(cluster, allow_downtime=True)[1].text
    assert "etcd leaves that hierarchy" in str(cluster.rounds[0].plan.notes)
    node = cluster.scene["node1"]
    (new,) = cluster.certificates("node1", node.paths.ca)
    assert new.self_signed and new != ROOT.certificate
    for path in node.issued:
        (leaf,) = cluster.certificates("node1", path)
        assert leaf.signed_by(new)
    authorities = build_model(cluster.evidence()).authorities
    assert [each.certificate for each in authorities if each.key.path == node.paths.ca_key] == [new]
    assert cluster.scene.findings() == []


def test_the_old_ca_is_named_where_the_note_of_the_rotation_was_lost(simulate):
    cluster = simulate(Scene(**ALONE))
    node, old = cluster.scene["node1"], cluster.scene.ca.certificate
    rotate(cluster, until="leaves", **own(ROOT))
    node.remove(next(path for path in node.files if "next-" in path))
    assert f"{old.subject} is still trusted, in node1:{node.paths.ca}" in rotate(cluster, **own(ROOT))[1].text


def test_the_end_of_the_old_root_does_not_shorten_the_new_leaves(simulate):
    old = pki.authority("old", days=40)
    cluster = simulate(under(Scene("kubeadm", **ALONE), old.intermediate(), [old]))
    rotate(cluster, **own(ROOT))
    assert (cluster.certificates("node1", cluster.scene["node1"].paths.server_cert)[0].not_after - pki.NOW).days > 360


def test_a_rollback_takes_the_key_away_again(simulate):
    cluster = simulate(Scene(**ALONE))
    before = cluster.contents()
    rotate(cluster, **own(MIDDLE, ROOT))
    assert not [refusal for plan in cluster.roll_back(allow_downtime=True) for refusal in plan.refusals]
    assert cluster.contents() == before


@pytest.mark.parametrize(
    ("first", "second", "way_on"),
    [
        (own(ROOT), {}, "with the same raftmend_ca_cert"),
        (own(ROOT), own(MIDDLE, ROOT), "with the same raftmend_ca_cert"),
        (own(ROOT), {"ca_cert": ROOT.pem}, "with the same raftmend_ca_cert"),
        ({"allow_downtime": True}, own(ROOT), "without raftmend_ca_cert"),
    ],
    ids=["forgotten", "another", "no key", "too late"],
)
def test_a_rotation_goes_on_only_with_the_ca_that_it_began_with(simulate, first, second, way_on):
    cluster = simulate(Scene(**ALONE))
    rotate(cluster, until="prepare", **first)
    assert way_on in why(rotate(cluster, **{"allow_downtime": True, **second})[1])


def test_a_rotation_finishes_although_the_ca_has_come_near_its_end_meanwhile(simulate):
    cluster, ca = simulate(Scene(**ALONE)), pki.authority("short", days=100)
    rotate(cluster, until="leaves", **own(ca))
    assert "complete" in rotate(cluster, warning_days=200, **own(ca))[1].text


def is_kubernetes_ca(scene):
    scene["node1"].write("/var/lib/kubernetes/ca.pem", MIDDLE.pem)
    scene["node1"].set({"client-ca-file": "/var/lib/kubernetes/ca.pem"}, "kube-apiserver")
    scene["node1"].start("kube-apiserver")


CONSTRAINED = pki.authority(extensions=[(x509.NameConstraints([x509.DNSName("corp.test")], None), True)])


@pytest.mark.parametrize(
    ("layout", "change", "chain", "reason"),
    [
        ("kubespray", None, [CONSTRAINED], "forbid localhost and node1"),
        ("kubespray", is_kubernetes_ca, [MIDDLE, ROOT], "is a CA of Kubernetes"),
        ("kubespray", is_kubernetes_ca, [ROOT], "is a CA of Kubernetes or has signed one"),
        ("kubespray", lambda scene: scene["node1"].write_key(scene["node1"].paths.ca_key, LOWER), [ROOT], "another CA"),
        ("kubeadm", None, [pki.authority(key=pki.new_key("ed25519"))], "cannot read an Ed25519 key"),
    ],
)
def test_it_refuses_before_anything_is_written(simulate, layout, change, chain, reason):
    cluster = simulate(Scene(layout, members=1))
    if change:
        change(cluster.scene)
    assert reason in why(rotate(cluster, **own(*chain))[1])
    assert cluster.steps == []


def test_an_intermediate_that_kubernetes_uses_too_is_not_replaced(simulate):
    cluster = simulate(under(Scene(**ALONE), MIDDLE, [ROOT]))
    is_kubernetes_ca(cluster.scene)
    assert "CN=middle, is also a CA of Kubernetes" in why(rotate(cluster, allow_downtime=True)[1])
    assert cluster.steps == []


def test_a_wrong_key_is_an_error_and_the_right_one_is_none_for_a_renewal_before_the_rotation(simulate):
    cluster = simulate(Scene(**ALONE))
    with pytest.raises(RaftmendError, match="is not the key of CN=root"):
        rotate(cluster, ca_cert=ROOT.pem, ca_key=cluster.scene.ca.key_pem)
    assert cluster.steps == []
    assert cluster.run("renew_certs", renew_all=True, **own(ROOT)).changes
