import re

import pytest

from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.operations.rollback.rotation import phases_in_force
from tests.unit import pki
from tests.unit.model.test_machines import second_name
from tests.unit.scene import STARTED, Scene
from tests.unit.simulation.hosts import Killed


def rotate(cluster, bend=None, **options):
    """The phases that made a change, and the last round."""
    cluster.bend = bend or (lambda _evidence: None)
    assert not cluster.run("rotate_ca", **options).stopped
    changing = [turn for turn in cluster.rounds if turn.plan and turn.plan.steps]
    return [re.findall(r"PHASE (\w+)", turn.text)[-1] for turn in changing], cluster.rounds[-1]


def why(turn):
    assert turn.plan.steps == ()
    return " ".join(refusal.why for refusal in turn.plan.refusals)


def assert_rotated(cluster):
    scene = cluster.scene
    ((new,),) = {cluster.certificates(node.name, node.paths.ca) for node in scene.nodes}
    assert new.key_id != scene.ca.certificate.key_id
    assert all(cluster.certificates(node.name, path)[0].signed_by(new) for node in scene.nodes for path in node.issued)
    diagnosis = scene.diagnose()
    model = diagnosis.model
    assert {(each.certificate, each.key.path) for each in model.authorities} == {(new, scene["node1"].paths.ca_key)}
    assert all(files[node.paths.ca]["text"] == new.pem for node in scene.nodes for files in node.loaded.values())
    assert {each.severity.value for each in diagnosis.findings} <= {"info"}


@pytest.mark.parametrize(
    "shape", [{"layout": "kubespray", "apiservers": 2, "workers": 1}, {"layout": "kubeadm", "apiservers": 3}]
)
def test_a_rotation_runs_through_and_restarts_each_reader_twice(simulate, shape):
    cluster = simulate(Scene(**shape))
    phases, last = rotate(cluster)
    assert phases == ["prepare", "trust", "leaves", "drop", "tidy"]
    assert "complete" in last.text
    assert len(cluster.hosts.restarts) == 2 * (3 + shape["apiservers"])
    assert_rotated(cluster)


def test_killed_after_every_change_it_finishes_and_no_path_ever_fails(simulate):
    cluster, kills = simulate(Scene(apiservers=0, workers=1)), 0

    def kill_after_a_change():
        if any(not change.is_copy for change in cluster.steps[-1].file_changes):
            raise Killed

    while True:
        try:
            rotate(cluster, after_each_step=kill_after_a_change)
            break
        except Killed:
            kills += 1
        assert all(link.works for service in build_model(cluster.evidence()).services for link in service.links)
        assert kills < 20
    assert kills == 1 + 4 + 4 + 4 + 1
    assert_rotated(cluster)


@pytest.mark.parametrize("variable", ["until", "rotate_until"])
@pytest.mark.parametrize(("until", "ran"), [("prepare", 1), ("trust", 2), ("leaves", 3), ("verify", 3)])
def test_it_pauses_after_any_phase_and_the_pause_is_healthy(simulate, variable, until, ran):
    cluster = simulate(Scene(members=1, apiservers=0))
    first, last = rotate(cluster, allow_downtime=True, **{variable: until})
    assert f"run again without raftmend_{variable}" in last.text
    assert cluster.scene.findings() == []
    assert rotate(cluster, allow_downtime=True, **{variable: until})[0] == []
    assert cluster.certificates("node1", cluster.scene["node1"].paths.ca)[0] == cluster.scene.ca.certificate
    assert (len(first), first + rotate(cluster, allow_downtime=True)[0]) == (
        ran,
        ["prepare", "trust", "leaves", "drop", "tidy"],
    )
    assert_rotated(cluster)


def test_separate_peer_and_client_cas_each_get_a_successor_and_a_stranger_stays(simulate):
    scene, peer_ca, stranger = Scene("kubeadm", apiservers=0), pki.authority("peer-ca"), pki.authority("stranger")
    path = "/etc/kubernetes/pki/etcd/peer-ca.crt"
    for node in scene.members:
        node.write_pair(path, path.replace(".crt", ".key"), peer_ca)
        node.write(node.paths.ca, scene.ca.pem + stranger.pem)
        node.set({"peer-trusted-ca-file": path})
        node.reissue(node.paths.peer_cert, ca=peer_ca)
        node.start()
    cluster = simulate(scene)
    assert "complete" in rotate(cluster)[1].text
    (peer,), (client, kept) = cluster.certificates("node3", path), cluster.certificates("node3", node.paths.ca)
    assert (peer.common_name[:8], client.common_name[:8], kept) == ("peer-ca-", "etcd-ca-", stranger.certificate)
    assert cluster.certificates("node3", node.paths.peer_cert)[0].signed_by(peer)
    assert scene.findings() == []


def test_a_lost_key_is_no_obstacle_and_the_new_one_goes_where_the_installer_looks(simulate):
    scene = Scene("kubeadm", members=1)
    scene["node1"].remove(scene["node1"].paths.ca_key)
    cluster = simulate(scene)
    rotate(cluster, allow_downtime=True)
    assert_rotated(cluster)


def unreachable(name):
    return lambda evidence: evidence["hosts"][name].update(error="it is unreachable")


def test_an_unreachable_worker_keeps_the_old_leaves_served_and_later_catches_up(simulate):
    cluster = simulate(Scene(apiservers=0, workers=1))
    phases, last = rotate(cluster, unreachable("node4"))
    assert phases == ["prepare", "trust"]
    assert "PHASE leaves" in last.text
    assert "could not be read" in why(last)
    assert rotate(cluster)[0] == ["trust", "leaves", "drop", "tidy"]


def test_the_old_ca_is_not_dropped_while_a_host_is_unreachable_or_a_plugin_has_old_files(simulate):
    cluster = simulate(Scene(apiservers=0, workers=1))
    rotate(cluster, rotate_until="leaves")

    def calico(evidence):
        process = {"program": "calico-node", "started": 0, "reads": "/etc/calico/certs"}
        evidence["hosts"]["node4"]["found"]["cni_processes"] = [process]

    assert "could not be read" in why(rotate(cluster, unreachable("node4"))[1])
    assert "calico-node on node4" in why(rotate(cluster, calico)[1])
    assert len(cluster.certificates("node1", cluster.scene["node1"].paths.ca)) == 2


def shares_ca(scene):
    scene["node1"].set({"client-ca-file": scene["node1"].paths.ca}, "kube-apiserver")
    scene["node1"].start("kube-apiserver")


def shares_a_copy_of_the_ca(scene):
    scene["node1"].write("/var/lib/kubernetes/ca.pem", scene.ca.pem)
    scene["node1"].set({"client-ca-file": "/var/lib/kubernetes/ca.pem"}, "kube-apiserver")
    scene["node1"].start("kube-apiserver")


def trusts_by_system(scene):
    scene["node2"].set({"etcd-cafile": None}, "kube-apiserver")
    scene["node2"].start("kube-apiserver")
    scene["node2"].processes["kube-apiserver"]["started"] = STARTED


@pytest.mark.parametrize(
    ("shape", "fault", "bend", "reason"),
    [
        ({"apiservers": 2}, shares_ca, None, "is also a CA of Kubernetes"),
        ({"apiservers": 2}, shares_a_copy_of_the_ca, None, "is also a CA of Kubernetes"),
        ({"apiservers": 2}, trusts_by_system, None, "Set etcd-cafile"),
        ({"apiservers": 1}, None, None, "raftmend_allow_downtime"),
        ({"apiservers": 0, "members": 1}, None, None, "is the only member"),
        ({"apiservers": 0}, lambda scene: scene["node3"].crash(), None, "raftmend.etcd.repair"),
        ({"apiservers": 0}, None, unreachable("node1"), "is on no host that was read"),
        ({"apiservers": 0}, None, lambda evidence: evidence["hosts"]["node2"].update(changeable=False), "--limit"),
    ],
)
def test_it_refuses_before_anything_is_made(simulate, shape, fault, bend, reason):
    cluster = simulate(Scene(**shape))
    if fault:
        fault(cluster.scene)
    assert reason in why(rotate(cluster, bend)[1])
    assert cluster.steps == []


@pytest.mark.parametrize(
    ("next_ca", "ca", "leaf", "numbers", "more"),
    [
        (None, "new", "new", [4], True),
        ("made", "new", "new", [3], True),
        ("made", "both", "new", [2], True),
        ("made", "both", "old", [1], True),
        ("made", "old", "old", [0], False),
        (None, "old", "old", [], False),
    ],
)
def test_a_rollback_goes_back_one_phase_at_a_time(next_ca, ca, leaf, numbers, more):
    changes = [("prepare", "next", None, next_ca), ("trust", "ca", "old", ca), ("leaves", "leaf", "old", leaf)]
    changes += [("drop", "ca", "both", ca), ("tidy", "next", "made", next_ca)]
    journal = [
        {
            "number": number,
            "findings": [f"rotation.{phase}"],
            "path": path,
            "before": {"sha256": before},
            "now": {"sha256": now},
        }
        for number, (phase, path, before, now) in enumerate(changes)
    ]
    left = list(phases_in_force({"node1": journal}).values())
    assert [entry["number"] for entries in left[:1] for entry in entries["node1"]] == numbers
    assert (len(left) > 1) is more


def test_a_rotation_finishes_where_the_host_of_the_ca_has_two_names(simulate):
    cluster = simulate(Scene(apiservers=2))
    rotate(cluster, bend=second_name)
    assert_rotated(cluster)
