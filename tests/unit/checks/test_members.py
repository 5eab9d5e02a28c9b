from datetime import timedelta

import pytest

from plugins.plugin_utils._core.diagnosis.remedies import Rebuild
from tests.unit import pki
from tests.unit.scene import Scene, outline

NEW_URL = "https://203.0.113.12:2390"


def state_of(evidence, name):
    return evidence["hosts"][name]["inspected"]["members"]["etcd.service"]["state"]


def hang(evidence, name):
    state_of(evidence, name).clear()
    state_of(evidence, name)["errors"] = {"client": {"stage": "tls", "reason": "timeout", "detail": "timed out"}}


def line(text):
    return f"{pki.NOW:%Y-%m-%dT%H:%M:%S}+0000 node etcd[9]: {text}"


def notes(scene):
    return [each.id for each in scene.diagnose().findings if each.id.startswith("member.")]


@pytest.mark.parametrize("ended", [True, False])
def test_a_crash_loop_looks_the_same_with_a_young_process(ended):
    scene = Scene()
    young = {**scene["node2"].processes["etcd"], "started": pki.NOW.timestamp() - 1}
    scene["node2"].crash()
    between_tries, evidence = scene.finding(), scene.evidence()
    evidence["hosts"]["node2"]["found"]["processes"].append(young)
    evidence["hosts"]["node2"]["inspected"]["ended"] = [young["pid"]] if ended else []
    state_of(evidence, "node2")["errors"] = {"client": {"stage": "tcp", "reason": "refused", "detail": "refused"}}
    caught = scene.finding(evidence)
    assert outline(caught) == outline(between_tries) == "member.down critical node2 automatic"
    assert (caught.summary, caught.symptoms) == (between_tries.summary, between_tries.symptoms)


def test_a_member_that_is_slow_to_answer_is_unchecked_while_the_leader_hears_it():
    scene = Scene()
    scene["node1"].metrics['etcd_network_active_peers{Local="a1",Remote="a2"}'] = 1
    evidence = scene.evidence()
    hang(evidence, "node2")
    assert scene.findings(evidence) == []
    assert [gap.hosts for gap in scene.diagnose(evidence).gaps] == [("node2",)]


def test_a_frozen_member_is_told_how_to_go_on():
    scene = Scene()
    scene["node2"].processes["etcd"]["frozen"] = True
    scene.cut("*", "203.0.113.12", stage="tls")
    evidence = scene.evidence()
    hang(evidence, "node2")
    finding = scene.finding(evidence)
    assert outline(finding) == "member.unresponsive critical node2 advice"
    assert "kill -CONT 100" in finding.fix.text


@pytest.mark.parametrize(("port", "expected"), [("", "member.unresponsive"), (":2379", "member.no_leader")])
def test_an_answer_on_the_peer_port_tells_waiting_from_hanging(port, expected):
    scene = Scene()
    scene.cut("*", f"203.0.113.12{port}", stage="tls")
    evidence = scene.evidence()
    hang(evidence, "node2")
    assert outline(scene.finding(evidence)) == f"{expected} critical node2 advice"


def test_lost_quorum_comes_first_and_hides_no_member_that_is_down():
    scene = Scene()
    scene["node2"].stop()
    scene["node3"].crash()
    scene["node1"].crash("kube-apiserver")
    assert list(map(outline, scene.findings())) == [
        "member.quorum_lost critical node2,node3 advice",
        "member.stopped critical node2 on_request",
        "member.down critical node3 automatic",
    ]


@pytest.mark.parametrize("halt", ["stop", "crash"])
@pytest.mark.parametrize(
    ("storage", "expected"),
    [
        ({"has_wal": False}, "member.data_lost"),
        ({"member_id": "ff", "cluster_id": "c1"}, "member.removed"),
        ({"member_id": "a2", "cluster_id": "dead"}, "member.cluster_id_mismatch"),
    ],
)
def test_a_member_with_the_wrong_data_is_never_started(halt, storage, expected):
    scene = Scene()
    getattr(scene["node2"], halt)()
    scene["node2"].storage.update(storage)
    finding = scene.finding()
    assert outline(finding) == f"{expected} critical node2 on_request"
    assert list(map(type, finding.fix.remedies)) == [Rebuild]


def test_no_start_is_offered_with_force_new_cluster_or_an_unknown_wal():
    scene = Scene(members=5)
    scene["node2"].set({"force-new-cluster": "true"})
    scene["node3"].storage["has_wal"] = None
    scene["node2"].crash()
    scene["node3"].crash()
    assert [each.fix.remedies for each in scene.findings() if each.id == "member.down"] == [(), ()]


def test_a_wal_that_was_begun_anew_is_lost_data():
    scene = Scene()
    scene["node2"].crash()
    scene["node2"].logs["etcd"] = [
        line("panic: tocommit(9) is out of range. Was the raft log corrupted, truncated, or lost?")
    ]
    assert outline(scene.finding()) == "member.data_lost critical node2 on_request"


def test_a_data_dir_that_was_edited_under_a_running_member():
    scene = Scene()
    scene["node2"].set({"data-dir": "/srv/etcd"})
    scene["node2"].storage["has_wal"] = False
    assert "back to /var/lib/etcd" in scene.finding().fix.text


@pytest.mark.parametrize(("revision", "words"), [("1", "initial-cluster-state=new"), ("30", "left over")])
def test_a_mismatch_tells_its_cause(revision, words):
    scene = Scene()
    evidence = scene.evidence()
    state_of(evidence, "node1")["status"]["header"].update(cluster_id="7", revision=revision)
    finding = scene.finding(evidence)
    assert outline(finding) == "member.cluster_id_mismatch critical node1 on_request"
    assert words in finding.summary


def test_a_stray_with_more_data_is_not_written_off():
    scene = Scene()
    evidence = scene.evidence()
    state_of(evidence, "node3")["status"]["header"].update(cluster_id="7", revision="9000")
    assert scene.finding(evidence).fix.text.startswith("Make sure which side")


def test_an_old_cluster_that_still_dials_leaves_the_members_blameless():
    scene = Scene()
    scene["node2"].logs["etcd"] = [
        line('{"level":"warn","msg":"request cluster ID mismatch","remote-peer-cluster-id":"beef"}')
    ]
    finding = scene.finding()
    assert outline(finding) == "member.foreign_peer warning node2 advice"
    assert "cluster beef" in finding.summary


def test_a_mismatch_from_before_a_members_rebuild_is_no_foreign_peer():
    scene = Scene()
    before = f"{pki.NOW - timedelta(seconds=4):%Y-%m-%dT%H:%M:%S}+0000"
    scene["node1"].logs["etcd"] = [f'{before} node etcd[9]: {{"level":"warn","msg":"request cluster ID mismatch"}}']
    evidence = scene.evidence()
    assert scene.finding(evidence).id == "member.foreign_peer"
    for process in evidence["hosts"]["node2"]["found"]["processes"]:
        process["started"] = pki.NOW.timestamp() - 2
    assert "member.foreign_peer" not in [each.id for each in scene.findings(evidence)]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"name": "etcd4"}, "member.absent critical etcd4"),
        ({}, "member.unstarted critical 203.0.113.99"),
        ({"isLearner": True}, "member.learner warning 203.0.113.99"),
    ],
)
def test_an_entry_with_nobody_behind_it(entry, expected):
    scene = Scene()
    scene.stored.append({"ID": "9", "peerURLs": ["https://203.0.113.99:2380"], **entry})
    assert outline(scene.finding()) == f"{expected} advice"


@pytest.mark.parametrize(("index", "alarms"), [("99990", []), ("500", ["member.learner warning node4 on_request"])])
def test_a_learner_is_a_fault_only_when_it_lags(index, alarms):
    scene = Scene("kubeadm", members=4)
    scene.stored[3]["isLearner"] = True
    evidence = scene.evidence()
    for name, value in {"node1": "100000", "node4": index}.items():
        (member,) = evidence["hosts"][name]["inspected"]["members"].values()
        member["state"]["status"]["raftIndex"] = value
    assert list(map(outline, scene.findings(evidence))) == alarms


@pytest.mark.parametrize(("size", "ids"), [(1, ["member.no_spare"]), (3, []), (4, ["member.even_size"])])
def test_the_size_is_a_matter_of_advice(size, ids):
    scene = Scene(members=size)
    assert (scene.findings(), notes(scene)) == ([], ids)


@pytest.mark.parametrize(("restarted", "remedies"), [(True, ["SetPeerUrls"]), (False, ["SetPeerUrls", "Restart"])])
def test_a_moved_peer_port(restarted, remedies):
    scene = Scene()
    scene["node2"].set({"listen-peer-urls": NEW_URL, "initial-advertise-peer-urls": NEW_URL})
    if restarted:
        scene["node2"].start()
    finding = scene.finding()
    assert outline(finding) == "member.peer_url critical node2 on_request"
    assert list(dict.fromkeys(type(each).__name__ for each in finding.fix.remedies)) == remedies
    assert finding.fix.remedies[0].urls == (NEW_URL,)


def test_a_stored_http_url_after_the_move_to_tls():
    scene = Scene()
    scene.stored[1]["peerURLs"] = ["http://203.0.113.12:2380"]
    assert outline(scene.finding()) == "member.peer_url critical node2 on_request"


def test_a_name_for_the_same_address_is_no_difference():
    scene = Scene()
    scene.stored[1]["peerURLs"] = ["https://node2:2380"]
    assert scene.findings() == []


@pytest.mark.parametrize(
    ("release", "expected"), [("3.5.20", []), ("3.6.5", ["member.version_skew warning node3 advice"])]
)
def test_mixed_releases(release, expected):
    scene = Scene("kubeadm")
    scene["node3"].replace(scene["node3"].paths.config, "3.5.16", release)
    assert [outline(each) for each in scene.findings() if each.id.startswith("member.")] == expected
    assert notes(scene) == ["member.version_skew"]


def test_a_member_that_has_never_run_has_lost_nothing():
    scene = Scene()
    del scene.stored[1]["clientURLs"]
    scene["node2"].stop()
    scene["node2"].storage["has_wal"] = False
    assert outline(scene.finding()) == "member.stopped critical node2 advice"


def test_old_members_stay_down_beside_a_restored_one():
    scene = Scene()
    for name in ("node2", "node3"):
        scene[name].crash()
        scene[name].storage.update(cluster_id="c1", member_id=f"a{name[-1]}")
    evidence = scene.evidence()
    status = state_of(evidence, "node1")["status"]
    status["header"]["cluster_id"], status["leader"] = "7", "161"
    findings = scene.findings(evidence)
    assert "member.cluster_id_mismatch" in [each.id for each in findings]
    assert [remedy for each in findings for remedy in each.fix.remedies] == []


def test_another_etcd_on_a_members_host_is_a_cluster_of_its_own():
    scene = Scene()
    args = ["/opt/etcd", "--listen-peer-urls=http://127.0.0.1:2388", "--listen-client-urls=http://127.0.0.1:2389"]
    evidence = scene.evidence()
    process = {**scene["node3"].processes["etcd"], "pid": 7, "args": args, "env": {}, "cgroup": "/user.slice"}
    evidence["hosts"]["node3"]["found"]["processes"].append(process)
    assert [len(cluster.members) for cluster in scene.diagnose(evidence).model.clusters] == [3, 1]
