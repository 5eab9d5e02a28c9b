"""Advice on damaged or misplaced data must not give up what may still be had."""

import os
import shutil

import pytest

from tests.unit.checks.test_data import DISK, crashed, old
from tests.unit.checks.test_deaths import under_systemd, zap
from tests.unit.checks.test_quorum_and_joins import set_index, without
from tests.unit.contents import tell
from tests.unit.data_scene import holding, with_data
from tests.unit.host.data_directory import aged, examined, overwrite, segments, write_data
from tests.unit.scene import Scene, outline


def facts_of(directory):
    return examined(directory) | {"others": []}


def test_a_host_that_was_not_read_is_not_given_up_for_damaged_ones(tmp_path):
    os.truncate(write_data(tmp_path) / "member/snap/db", 20_000)
    scene, damaged = crashed("node1", "node2"), facts_of(tmp_path)
    finding = scene.finding(holding(without(scene, "node3"), node1=damaged, node2=damaged))
    before_the_command = finding.fix.text.partition("ansible-playbook")[0]
    assert "The data on node3 was not read" in before_the_command
    assert "make sure that etcd is off on node3" in before_the_command


def test_the_last_database_is_preferred_to_a_backup(tmp_path):
    overwrite(segments(write_data(tmp_path))[-1], 300, b"XXXX")
    scene = crashed("node1")
    lost, *_others = scene.findings(holding(without(scene, "node2", "node3"), node1=facts_of(tmp_path)))
    assert "the database on node1 is: keep it" in lost.summary
    assert "raftmend.etcd.recover" in lost.fix.text and "raftmend.etcd.restore" not in lost.fix.text


@pytest.mark.parametrize("hosts", [["node1"], ["node1", "node2", "node3"]])
def test_a_database_whose_wal_was_deleted_is_preferred_to_a_backup(tmp_path, hosts):
    shutil.rmtree(write_data(tmp_path) / "member/wal")
    scene = crashed(*hosts, members=len(hosts))
    for host in hosts:
        scene[host].storage.update(has_wal=False, member_id=None, cluster_id=None)
    advice = " ".join(
        each.fix.text for each in scene.findings(with_data(scene, **dict.fromkeys(hosts, facts_of(tmp_path))))
    )
    assert "raftmend.etcd.recover" in advice and "raftmend.etcd.restore" not in advice


def test_a_later_term_beats_a_longer_log(tmp_path):
    longer = facts_of(write_data(tmp_path / "longer", aged().entries(156).entries(200)))
    later = facts_of(write_data(tmp_path / "later", aged().entries(156).entries(170, term=3)))
    longer["wal"]["commit"] = 156
    scene = crashed("node1", "node2", members=5)
    lost, *_others = scene.findings(holding(without(scene, "node3", "node4", "node5"), node1=longer, node2=later))
    assert "node2 holds the best data" in lost.summary


@pytest.mark.parametrize(
    ("running", "words"),
    [(150, "node1 holds the best"), (170, "on one of node1 and node2"), (200, "node2 holds the best")],
)
def test_entries_that_may_never_have_been_committed_do_not_beat_a_running_member(tmp_path, running, words):
    down = facts_of(write_data(tmp_path, aged().entries(156).entries(200)))
    down["wal"]["commit"] = 156
    scene = crashed("node1", members=5)
    evidence = holding(without(scene, "node3", "node4", "node5"), node1=down)
    set_index(evidence, "node2", running)
    assert words in scene.findings(evidence)[0].summary


@pytest.mark.parametrize(
    ("error", "is_read_whole", "mode"),
    [
        ("walpb: crc mismatch", True, "automatic"),
        ("walpb: crc mismatch", False, "advice"),
        ("wal: conflicting metadata found", True, "advice"),
    ],
)
def test_files_that_are_sound_again_outrank_an_old_line(tmp_path, error, is_read_whole, mode):
    scene, sound = crashed("node1", members=1), facts_of(write_data(tmp_path))
    sound["wal"]["is_complete"] = is_read_whole
    scene["node1"].logs["etcd"] = under_systemd(600, zap("fatal", "discovery failed", error=error))
    assert outline(scene.finding(with_data(scene, node1=sound))) == f"member.down critical node1 {mode}"


@pytest.mark.parametrize(
    ("members", "down", "words", "stops"),
    [(3, (), "", True), (3, ("node3",), "the quorum needs it", False), (1, (), "stop the whole cluster", True)],
)
def test_a_member_is_stopped_for_its_disk_only_if_it_can_be_spared(members, down, words, stops):
    scene = crashed(*down, members=members)
    findings = scene.findings(with_data(scene, node1={"unmounted": DISK, "others": []}))
    (fix,) = (each.fix.text for each in findings if each.id == "member.disk_not_mounted")
    assert (words in fix, "systemctl stop" in fix) == (True, stops)


@pytest.mark.parametrize(("cluster_id", "ids"), [("cdf818194e3a8c32", []), ("c2", ["member.started_empty"])])
def test_what_a_trial_of_etcd_left_is_not_the_clusters_old_data(cluster_id, ids):
    scene, new = Scene(apiservers=0), {"began": "empty", "others": []}
    beside = new | {"others": [old("/root/default.etcd", days=10, cluster_id=cluster_id)]}
    assert [each.id for each in scene.findings(with_data(scene, node1=new, node2=beside, node3=new))] == ids


@pytest.mark.parametrize(("began", "ids"), [("empty", ["member.restore_without_wal"]), ("restored", []), (None, [])])
def test_a_restored_wal_that_etcd_does_not_use_counts_unless_it_was_copied_into_place(began, ids):
    scene = Scene(apiservers=0)
    evidence = with_data(scene, **{host: {"began": began, "has_unused_wal": True} for host in ("node1", "node2")})
    assert [finding.id for finding in scene.findings(evidence)] == ids


@pytest.mark.parametrize("hosts", [["node2"], ["node1", "node2"]])
def test_a_member_that_differs_is_never_the_source_of_a_second_restore(hosts):
    scene = Scene(apiservers=0)
    evidence = with_data(scene, **{host: {"began": "empty", "has_unused_wal": True} for host in hosts})
    for host, revision in (("node1", 900), ("node2", 500), ("node3", 900)):
        tell(evidence, host, progress={"revision": revision, "first_index": 1000, "last_index": 1000})
    assert outline(scene.finding(evidence)) == "storage.corrupt critical node2 on_request"


def without_its_wal(scene, directory):
    shutil.rmtree(write_data(directory) / "member/wal")
    scene["node1"].storage.update(has_wal=False, member_id=None, cluster_id=None)


@pytest.mark.parametrize("peers", ["unreachable", "in its database"])
def test_the_first_node_of_kubeadm_is_not_recovered_as_the_only_one(tmp_path, peers):
    scene = Scene("kubeadm", apiservers=0)
    scene["node1"].set({"initial-cluster": f"node1={scene['node1'].peer_url}"})
    scene["node1"].crash()
    without_its_wal(scene, tmp_path)
    facts = facts_of(tmp_path)
    evidence = with_data(scene, node1=facts)
    for host in ("node2", "node3"):
        evidence["hosts"][host] = {"roles": ["etcd"], "error": "it is unreachable"}
    if peers == "in its database":
        facts["database"]["members"] += [{"id": "b2", "name": "", "peer_urls": [scene["node2"].peer_url]}]
        evidence["hosts"] = {"node1": evidence["hosts"]["node1"]}
    lost = next(each for each in scene.findings(evidence) if each.id == "member.data_lost")
    assert "raftmend.etcd.recover" not in lost.fix.text


def test_a_damaged_database_without_a_wal_is_not_offered(tmp_path):
    scene = crashed("node1", members=1)
    without_its_wal(scene, tmp_path)
    facts = facts_of(tmp_path)
    facts["database"]["damage"] = {"file": "db", "how": "is damaged: a page is empty"}
    assert not any("raftmend.etcd.recover" in each.fix.text for each in scene.findings(with_data(scene, node1=facts)))
