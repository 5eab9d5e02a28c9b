"""A lost quorum, a join that was left halfway, and two voters: one finding each, with commands that can work."""

import pytest

from plugins.plugin_utils._core.common.steps import pieces
from plugins.plugin_utils._core.diagnosis.checks.member.members import rejoining
from plugins.plugin_utils._core.diagnosis.verdict import verdict_of
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.restore.lineup import line_up, obstacles
from plugins.plugin_utils._core.reports import terminal
from plugins.plugin_utils._core.reports.document import report
from tests.unit.scene import Scene, outline

NOWHERE = "https://203.0.113.99:2380"


def commands(text):
    return [piece for piece, is_command in pieces(text) if is_command]


def without(scene, *names):
    """The evidence of a cluster from which these hosts have vanished."""
    for name in names:
        scene[name].crash()
        scene.cut("*", scene[name].address)
    evidence = scene.evidence()
    for name in names:
        evidence["hosts"][name] = {"roles": ["etcd"], "error": "unreachable", "variables": scene[name].variables}
    return evidence


def set_index(evidence, name, index):
    (member,) = evidence["hosts"][name]["inspected"]["members"].values()
    member["state"]["status"]["raftIndex"] = str(index)


def added_anew(scene, **entry):
    """node2 has been removed and added again."""
    scene.stored[1] = {"ID": "9", "peerURLs": [scene["node2"].peer_url], **entry}
    return scene["node2"]


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
@pytest.mark.parametrize("survivor_runs", [True, False])
def test_two_hosts_that_are_gone_are_a_lost_quorum(layout, survivor_runs):
    scene = Scene(layout, apiservers=0)
    if not survivor_runs:
        scene["node1"].crash()
    first, *others = scene.findings(without(scene, "node2", "node3"))
    assert first.id == "member.quorum_lost" and {"node2", "node3"} <= set(first.hosts)
    assert [each.id for each in others] == ["member.down"] * (not survivor_runs)
    assert first.summary.endswith("node1 holds the best data: keep it.")
    assert "member remove" not in first.fix.text
    assert commands(first.fix.text) == [
        "ansible-playbook -i hosts.ini raftmend.etcd.recover "
        "-e raftmend_lost=node2,node3 -e raftmend_allow_data_loss=true"
    ]


def test_the_report_counts_the_member_that_still_runs():
    scene = Scene()
    evidence = without(scene, "node2", "node3")
    text = terminal.render(report(scene.diagnose(evidence), evidence, Options()))
    assert text.splitlines()[-1].startswith("Critical: quorum is lost; 1 critical finding; 1 of 3 members runs")
    assert "0 of 3" not in text
    assert f"\n{'':16}ansible-playbook -i hosts.ini raftmend.etcd.recover " in text


@pytest.mark.parametrize(
    ("indexes", "words"), [((70, 90), "node2 holds"), ((90, 70), "node1 holds"), ((90, 0), "one of")]
)
def test_the_best_data_is_the_furthest_and_is_never_guessed(indexes, words):
    scene = Scene(members=5, apiservers=0)
    evidence = without(scene, "node3", "node4", "node5")
    for name, index in zip(("node1", "node2"), indexes, strict=True):
        set_index(evidence, name, index)
    finding = scene.finding(evidence)
    assert words in finding.summary
    assert ("from the best data" in finding.fix.text) is not all(indexes)


def test_no_new_cluster_is_offered_while_the_members_can_be_mended():
    scene = Scene(apiservers=0)
    scene["node2"].stop()
    scene["node3"].crash()
    lost = scene.findings()[0]
    assert "do not force" in lost.fix.text and not commands(lost.fix.text)


def test_members_without_data_are_not_told_to_rejoin_a_cluster_without_a_quorum():
    scene = Scene(apiservers=0)
    for node in scene.members[1:]:
        node.crash()
        node.storage["has_wal"] = False
    lost, *causes = scene.findings()
    assert "from the data on node1" in lost.fix.text and "raftmend_lost" not in lost.fix.text
    assert [each.id for each in causes] == ["member.data_lost"] * 2
    assert not [each for each in causes if "member remove" in each.fix.text]


def test_one_fault_that_takes_every_member_down_stays_one_finding():
    scene = Scene(apiservers=0)
    for node in scene.members:
        node.set({"snapshot-count": "10k"})
        node.crash()
    assert scene.finding().id == "config.invalid_value"
    assert "quorum is lost" in verdict_of(scene.diagnose(), Options()).text


def test_peers_that_answer_are_no_lost_quorum_though_their_hosts_were_not_read():
    scene = Scene(apiservers=0)
    scene["node1"].crash()
    evidence = scene.evidence()
    del evidence["hosts"]["node2"], evidence["hosts"]["node3"]
    finding = scene.finding(evidence)
    assert finding.id == "member.down" and "no quorum" not in finding.risk
    assert "quorum" not in verdict_of(scene.diagnose(evidence), Options()).text


def test_a_dead_voter_that_was_added_to_a_cluster_of_one():
    scene = Scene(members=1)
    scene.stored.append({"ID": "9", "peerURLs": [NOWHERE]})
    finding = scene.finding()
    assert outline(finding) == "member.quorum_lost critical 203.0.113.99 advice"
    assert "never started" in finding.summary and "member remove" not in finding.fix.text
    assert finding.fix.text.index("Start it") < finding.fix.text.index("last resort")


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
@pytest.mark.parametrize("halt", ["stop", "crash"])
@pytest.mark.parametrize(
    "storage",
    [{"has_wal": False}, {"member_id": "a2", "cluster_id": "c1"}, {"member_id": "7", "cluster_id": "dead"}],
    ids=["empty", "old-data", "began-as-new"],
)
def test_a_member_that_was_added_is_started_and_not_added_again(layout, halt, storage):
    scene = Scene(layout, apiservers=0)
    node = added_anew(scene)
    getattr(node, halt)()
    node.storage.update(storage)
    node.logs["etcd"] = ["member a2 has already been bootstrapped"]
    finding = scene.finding()
    assert outline(finding) == "member.unstarted critical node2 on_request"
    printed = " ".join(commands(rejoining(finding.fix.remedies[0].member)))
    assert "member remove" not in printed and "member add" not in printed
    assert ("initial-cluster-state=existing" in printed) is (layout == "kubeadm")


def test_a_join_that_a_firewall_stops_is_the_firewalls_finding():
    scene = Scene(apiservers=0)
    added_anew(scene).crash()
    scene["node2"].storage["has_wal"] = False
    scene.cut("node2", ":2380")
    finding = scene.finding()
    assert outline(finding) == "network.blocked critical node2 advice"
    assert "has never joined" in " ".join(finding.symptoms)


@pytest.mark.parametrize("storage", [{"has_wal": False}, {"member_id": "a2", "cluster_id": "c1"}])
def test_a_learner_that_never_started_is_promoted_after_its_start(storage):
    scene = Scene(apiservers=0).hide_client_ports()
    added_anew(scene, isLearner=True).stop()
    scene["node2"].storage.update(storage)
    finding = scene.finding()
    assert outline(finding) == "member.learner warning node2 advice"
    assert commands(finding.fix.text)[-1].endswith("member promote 9")


def test_a_third_member_that_was_never_promoted_is_one_warning():
    scene = Scene("kubeadm").hide_client_ports()
    scene.stored[2]["isLearner"] = True
    finding = scene.finding()
    assert outline(finding) == "member.learner warning node3 advice"
    assert commands(finding.fix.text)[0].endswith("/proc/100/root/usr/local/bin/etcdctl member promote a3")


def test_two_voters_are_a_warning():
    assert outline(Scene(members=2).finding()) == "member.no_spare warning node1,node2 advice"


def test_of_two_voters_one_is_removed_before_it_stops_and_returns_as_a_learner():
    printed = commands(rejoining(Scene(members=2).diagnose().model.members[1]))
    assert "member remove a2" in printed[0] and "systemctl stop" in printed[1]
    assert printed[-2].endswith("--learner")


def test_a_member_that_votes_is_not_replaced_while_another_is_down():
    scene = Scene()
    scene["node3"].crash()
    assert not commands(rejoining(scene.diagnose().model.members[1]))


@pytest.mark.parametrize("url", ["https://203.0.113.12:2379", "http://203.0.113.12:2380", NOWHERE])
@pytest.mark.parametrize("is_learner", [False, True])
def test_a_member_that_was_added_with_another_url(url, is_learner):
    scene = Scene(apiservers=0)
    node = added_anew(scene, peerURLs=[url], isLearner=is_learner)
    node.crash()
    node.storage["has_wal"] = False
    node.logs["etcd"] = ["error validating peerURLs {}: unmatched member while checking PeerURLs"]
    finding = scene.finding()
    assert finding.hosts == ("node2",) and f"added with the peer URL {url}, and its own is" in finding.summary
    printed = " ".join(commands(finding.fix.text))
    # An update would make a learner a voter.
    assert (f"member update 9 --peer-urls={node.peer_url}" in printed) is not is_learner
    assert ("member add" in printed) is is_learner and url not in printed


def test_an_entry_for_another_host_is_not_given_to_a_removed_member():
    scene = Scene(apiservers=0)
    added_anew(scene, peerURLs=[NOWHERE]).crash()
    scene["node2"].storage.update(member_id="a2", cluster_id="c1")
    assert sorted(each.id for each in scene.findings()) == ["member.removed", "member.unstarted"]


def test_a_voter_that_is_listed_at_localhost_lets_no_member_join():
    scene = Scene(members=2, apiservers=0)
    scene.stored[0]["peerURLs"] = ["http://localhost:2380"]
    added_anew(scene).crash()
    scene["node2"].storage.update(has_wal=False, member_id=None, cluster_id=None)
    finding = scene.finding()
    assert "cannot join, since the member list has node1 only at http://localhost:2380" in finding.summary
    assert "raftmend.etcd.recover" in finding.fix.text and "The quorum returns" not in finding.fix.text


def test_a_voter_whose_files_say_localhost_too_is_corrected_before_a_recovery():
    scene, url = Scene(members=2, apiservers=0), "https://localhost:2380"
    scene.stored[0]["peerURLs"] = [url]
    scene["node1"].set({"initial-advertise-peer-urls": url, "initial-cluster": f"etcd1={url}"})
    scene["node1"].start()
    added_anew(scene).crash()
    scene["node2"].storage.update(has_wal=False, member_id=None, cluster_id=None)
    diagnosis = scene.diagnose()
    lost = next(each for each in diagnosis.findings if each.id == "member.quorum_lost")
    assert "own address into initial-advertise-peer-urls" in lost.fix.text.partition("raftmend.etcd.recover")[0]
    lineup = line_up(diagnosis.model, diagnosis.model.clusters[0])
    assert ("node1", "etcd on node1 advertises no peer URL that another host could dial.") in obstacles(
        diagnosis, lineup
    )


def test_one_voter_that_can_be_dialled_is_enough_for_a_join():
    scene = Scene(apiservers=0)
    scene.stored[2]["peerURLs"] = ["http://localhost:2380"]
    added_anew(scene).crash()
    scene["node2"].storage.update(has_wal=False, member_id=None, cluster_id=None)
    assert not any("cannot join" in each.summary for each in scene.findings())
