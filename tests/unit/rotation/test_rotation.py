import copy

import pytest

from plugins.plugin_utils._core.diagnosis.findings import Diagnosis
from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.rollback.rotation import phases_in_force
from plugins.plugin_utils._core.operations.rotation.rounds import Progress, next_round
from plugins.plugin_utils._core.operations.rotation.state import Rotation
from tests.unit import pki
from tests.unit.renewal.paper import Paper
from tests.unit.scene import STARTED, Scene


class Killed(Exception):
    pass


def changes_a_file_in_use(step):
    return any(not change.get("is_copy") for each in step.operations for change in each.get("changes", ()))


def rotate(paper, bend=None, killed=False, resumed=False, **options):
    """The phases that ran, and the last round. With `killed`, the controller dies after one change."""
    progress = Progress(is_resumed=resumed)
    while True:
        evidence = paper.scene.evidence()
        if bend:
            bend(evidence)
        # Only the beginning looks at findings.
        begun = progress.planned or resumed
        diagnosis = Diagnosis(build_model(evidence), (), ()) if begun else paper.scene.diagnose(evidence)
        assert not killed or all(link.works for each in diagnosis.model.services for link in each.links)
        turn = next_round(Rotation(diagnosis.model), diagnosis, Options(**options), progress, preview=False)
        steps = turn.plan.steps if turn.plan else ()
        changing = [number for number, step in enumerate(steps) if changes_a_file_in_use(step)]
        if killed and changing:
            paper.carry_out(steps[: changing[0] + 1])
            raise Killed
        paper.carry_out(steps)
        if not steps and not turn.look_again:
            return progress.planned, turn


def why(turn):
    assert turn.plan.steps == ()
    return " ".join(each.why for each in turn.plan.refusals)


def assert_rotated(paper):
    scene = paper.scene
    ((new,),) = {paper.certificates(node.name, node.paths.ca) for node in scene.nodes}
    assert new.key_id != scene.ca.certificate.key_id
    assert all(paper.certificates(node.name, path)[0].signed_by(new) for node in scene.nodes for path in node.issued)
    diagnosis = scene.diagnose()
    model = diagnosis.model
    assert {(each.certificate, each.key.path) for each in model.authorities} == {(new, scene["node1"].paths.ca_key)}
    assert all(files[node.paths.ca]["text"] == new.pem for node in scene.nodes for files in node.loaded.values())
    assert {each.severity.value for each in diagnosis.findings} <= {"info"}


@pytest.mark.parametrize(
    "shape", [{"layout": "kubespray", "apiservers": 2, "workers": 1}, {"layout": "kubeadm", "apiservers": 3}]
)
def test_a_rotation_runs_through_and_restarts_each_reader_twice(shape):
    paper = Paper(Scene(**shape))
    phases, last = rotate(paper)
    assert phases == ["prepare", "trust", "leaves", "drop", "tidy"]
    assert "complete" in last.heading
    assert sum(each.startswith("restart") for each in paper.operations) == 2 * (3 + shape["apiservers"])
    assert_rotated(paper)


def test_killed_after_every_change_it_finishes_and_no_path_ever_fails():
    scene = Scene(apiservers=0, workers=1)
    paper, kills, clock = Paper(scene), 0, pki.NOW.timestamp() - 3000
    while True:
        before = copy.deepcopy({node.name: (node.files, node.processes) for node in scene.nodes})
        loaded = {node.name: dict(node.loaded) for node in scene.nodes}
        try:
            rotate(paper, killed=True, resumed=bool(kills))
            break
        except Killed:
            kills, clock = kills + 1, clock + 10
        # The paper has no clock of its own.
        for node in scene.nodes:
            for path in (path for path in node.files if node.files[path] != before[node.name][0].get(path)):
                node.files[path]["modified"] = clock
            for program in (each for each in node.loaded if node.loaded[each] is not loaded[node.name][each]):
                node.processes[program]["started"] = clock + 1
        assert kills < 20
    assert kills == 1 + 4 + 4 + 4 + 1
    assert_rotated(paper)


@pytest.mark.parametrize(("until", "ran"), [("prepare", 1), ("trust", 2), ("leaves", 3), ("verify", 3)])
def test_it_pauses_after_any_phase_and_the_pause_is_healthy(until, ran):
    paper = Paper(Scene(members=1, apiservers=0))
    first, last = rotate(paper, rotate_until=until, allow_downtime=True)
    assert "paused" in last.heading
    assert paper.scene.findings() == []
    assert rotate(paper, rotate_until=until, allow_downtime=True)[0] == []
    assert paper.certificates("node1", paper.scene["node1"].paths.ca)[0] == paper.scene.ca.certificate
    assert (len(first), first + rotate(paper, allow_downtime=True)[0]) == (
        ran,
        ["prepare", "trust", "leaves", "drop", "tidy"],
    )
    assert_rotated(paper)


def test_separate_peer_and_client_cas_each_get_a_successor_and_a_stranger_stays():
    scene, peer_ca, stranger = Scene("kubeadm", apiservers=0), pki.authority("peer-ca"), pki.authority("stranger")
    path = "/etc/kubernetes/pki/etcd/peer-ca.crt"
    for node in scene.members:
        node.write_pair(path, path.replace(".crt", ".key"), peer_ca)
        node.write(node.paths.ca, scene.ca.pem + stranger.pem)
        node.set({"peer-trusted-ca-file": path})
        node.reissue(node.paths.peer_cert, ca=peer_ca)
        node.start()
    paper = Paper(scene, peer_ca)
    assert "complete" in rotate(paper)[1].heading
    (peer,), (client, kept) = paper.certificates("node3", path), paper.certificates("node3", node.paths.ca)
    assert (peer.common_name[:8], client.common_name[:8], kept) == ("peer-ca-", "etcd-ca-", stranger.certificate)
    assert paper.certificates("node3", node.paths.peer_cert)[0].signed_by(peer)
    assert scene.findings() == []


def test_a_lost_key_is_no_obstacle_and_the_new_one_goes_where_the_installer_looks():
    scene = Scene("kubeadm", members=1)
    scene["node1"].remove(scene["node1"].paths.ca_key)
    paper = Paper(scene)
    rotate(paper, allow_downtime=True)
    assert_rotated(paper)


def unreachable(name):
    return lambda evidence: evidence["hosts"][name].update(error="it is unreachable")


def test_an_unreachable_worker_keeps_the_old_leaves_served_and_later_catches_up():
    paper = Paper(Scene(apiservers=0, workers=1))
    phases, last = rotate(paper, unreachable("node4"))
    assert phases == ["prepare", "trust", "leaves"]
    assert "could not be read" in why(last)
    assert rotate(paper)[0] == ["trust", "leaves", "drop", "tidy"]


def test_the_old_ca_is_not_dropped_while_a_host_is_unreachable_or_a_plugin_has_old_files():
    paper = Paper(Scene(apiservers=0, workers=1))
    rotate(paper, rotate_until="leaves")

    def calico(evidence):
        process = {"program": "calico-node", "started": 0, "reads": "/etc/calico/certs"}
        evidence["hosts"]["node4"]["found"]["cni_processes"] = [process]

    assert "could not be read" in why(rotate(paper, unreachable("node4"))[1])
    assert "calico-node on node4" in why(rotate(paper, calico)[1])
    assert len(paper.certificates("node1", paper.scene["node1"].paths.ca)) == 2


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


def under_intermediate(scene):
    node, middle = scene["node2"], scene.ca.intermediate()
    node.write(node.paths.server_cert, node.reissue(node.paths.server_cert, ca=middle).pem + middle.pem)


@pytest.mark.parametrize(
    ("shape", "fault", "bend", "reason"),
    [
        ({"apiservers": 2}, shares_ca, None, "is also a CA of Kubernetes"),
        ({"apiservers": 2}, shares_a_copy_of_the_ca, None, "is also a CA of Kubernetes"),
        ({"apiservers": 2}, trusts_by_system, None, "Set etcd-cafile"),
        ({"apiservers": 0}, under_intermediate, None, "is an intermediate"),
        ({"apiservers": 1}, None, None, "raftmend_allow_downtime"),
        ({"apiservers": 0, "members": 1}, None, None, "is the only member"),
        ({"apiservers": 0}, lambda scene: scene["node3"].crash(), None, "raftmend.etcd.repair"),
        ({"apiservers": 0}, None, unreachable("node1"), "is on no host that was read"),
        ({"apiservers": 0}, None, lambda evidence: evidence["hosts"]["node2"].update(changeable=False), "--limit"),
    ],
)
def test_it_refuses_before_anything_is_made(shape, fault, bend, reason):
    paper = Paper(Scene(**shape))
    if fault:
        fault(paper.scene)
    assert reason in why(rotate(paper, bend)[1])
    assert paper.operations == []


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
