import os
import shutil

import pytest

from plugins.plugin_utils._core.diagnosis.checks.member.data_access import data_access
from plugins.plugin_utils._core.diagnosis.checks.member.start_rule import why_not_start
from plugins.plugin_utils._core.diagnosis.remedies import GiveData, Start
from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.model.data_verdict import FORGOTTEN
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit import pki
from tests.unit.checks.test_deaths import under_systemd, zap
from tests.unit.data_scene import member_of, with_data
from tests.unit.host.data_directory import examined, segments, write_data
from tests.unit.scene import UNITS, Scene, outline

LINK = {"path": "/var/lib/etcd", "target": "/srv/gone"}
DISK = {"point": "/var/lib/etcd", "source": "/dev/sdb1", "defined_in": "/etc/fstab"}


@pytest.fixture
def sound(tmp_path):
    return examined(write_data(tmp_path / "sound")) | {"others": []}


@pytest.fixture
def damaged(tmp_path):
    os.truncate(write_data(tmp_path / "damaged") / "member/snap/db", 20_000)
    return examined(tmp_path / "damaged") | {"others": []}


def crashed(*hosts, **options):
    scene = Scene(**{"apiservers": 0, **options})
    for host in hosts:
        scene[host].crash()
    return scene


def old(path="/var/lib/etcd-old", days=0.1, **facts):
    modified = pki.NOW.timestamp() - days * 86400
    usual = {"revision": 900, "member_id": "a2", "cluster_id": "c1"}
    return {"path": f"{path}/member", "modified": modified, **usual, **facts}


def as_user(scene):
    for node in scene.members:
        node.write(f"{UNITS}/etcd.service", node.read(f"{UNITS}/etcd.service") + "User=etcd\n", modified=0)
    return scene


def denial(path="/var/lib/etcd/member", to="write"):
    return {"denials": [{"path": path, "owner": "root", "mode": 0o700, "to": to}]}


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_damage_is_one_finding_and_nothing_is_started(layout, damaged):
    scene = crashed("node2", layout=layout)
    evidence = with_data(scene, node2=damaged)
    finding = scene.finding(evidence)
    assert outline(finding) == "member.data_damaged critical node2 on_request"
    assert "member/snap/db is damaged: it is cut short" in finding.summary
    diagnosis = scene.diagnose(evidence)
    assert not make_plan(diagnosis.model, requests_for_repair(diagnosis, Options()), Options()).steps


def test_the_start_rule_refuses_damaged_data(damaged):
    member = member_of(with_data(crashed("node2"), node2=damaged), "node2")
    assert "cut short" in why_not_start(member, member)


def test_a_first_start_that_failed_has_lost_nothing():
    scene = crashed("node1", members=1)
    scene["node1"].storage["has_wal"] = False
    for revision, is_lost in ((1, False), (2, True)):
        findings = scene.findings(with_data(scene, node1={"applied": [0, revision]}))
        assert any(finding.id == "member.data_lost" for finding in findings) == is_lost


def test_sound_data_is_started(sound):
    scene = crashed("node2")
    assert outline(scene.finding(with_data(scene, node2=sound))) == "member.down critical node2 automatic"


@pytest.mark.parametrize(
    ("had", "expected"),
    [(0, "member.down critical node2 automatic"), (156, "member.data_lost critical node2 on_request")],
)
def test_a_line_of_lost_data_counts_until_the_files_hold_more(sound, had, expected):
    scene = crashed("node2")
    scene["node2"].logs["etcd"] = [f"panic: tocommit(900) is out of range [lastIndex({had})]. {FORGOTTEN}"]
    assert outline(scene.finding(with_data(scene, node2=sound))) == expected


def test_a_member_is_started_once_its_symlink_is_mended(sound):
    scene = crashed("node2")
    error = "cannot access data directory: mkdir /var/lib/etcd: file exists"
    scene["node2"].logs["etcd"] = under_systemd(60, zap("fatal", "discovery failed", error=error))
    assert outline(scene.finding()) == "member.down critical node2 advice"
    assert outline(scene.finding(with_data(scene, node2=sound))) == "member.down critical node2 automatic"


def test_damage_everywhere_says_to_restore(damaged):
    scene = crashed("node1", "node2", "node3")
    finding = scene.finding(with_data(scene, node1=damaged, node2=damaged, node3=damaged))
    assert outline(finding) == "member.data_damaged critical node1,node2,node3 advice"
    assert "raftmend.etcd.restore -e raftmend_restore_from=latest" in finding.fix.text
    assert "member remove" not in finding.fix.text


def test_damage_on_a_majority_begins_with_the_survivor(damaged):
    scene = crashed("node1", "node2")
    finding = scene.finding(with_data(scene, node1=damaged, node2=damaged))
    assert finding.summary.endswith("damaged on node1 and node2. node3 holds the best data: keep it.")
    assert "The data on node3" in finding.fix.text and "raftmend.etcd.recover" in finding.fix.text


def test_damaged_and_lost_data_count_together(damaged):
    scene = crashed("node1", "node2")
    scene["node2"].storage["has_wal"] = False
    assert "damaged on node1, and lost on node2" in scene.finding(with_data(scene, node1=damaged)).summary


def test_no_restore_is_advised_where_a_start_brings_the_quorum_back(damaged, sound):
    scene = crashed("node1", "node2")
    findings = scene.findings(with_data(scene, node1=damaged, node2=sound))
    assert "member.data_damaged critical node1 advice" in map(outline, findings)
    assert not any("allow_data_loss" in finding.fix.text for finding in findings)


def test_the_only_member_is_restored_from_its_database_where_only_the_wal_is_damaged(tmp_path):
    segments(write_data(tmp_path))[1].unlink()
    scene = crashed("node1", members=1)
    finding = scene.finding(with_data(scene, node1=examined(tmp_path)))
    assert "the only member" in finding.summary
    assert "raftmend.etcd.recover" in finding.fix.text


def test_a_reading_that_ran_out_of_time_says_how_far_it_came(sound):
    sound["database"] |= {"is_complete": False, "checked_bytes": 300 << 20, "total_bytes": 2 << 30}
    scene = crashed("node2")
    (gap,) = scene.diagnose(with_data(scene, node2=sound)).gaps
    assert "300.0 MiB of its database's 2.0 GiB" in gap.why


@pytest.mark.parametrize(("etcd", "expected"), [("3.3.21", "member.wal_check_faulty"), ("3.3.22", "member.down")])
def test_a_faulty_check_is_not_damage(tmp_path, etcd, expected):
    segments(write_data(tmp_path))[0].unlink()
    scene = crashed("node2", etcd=etcd)
    ids = {finding.id for finding in scene.findings(with_data(scene, node2=examined(tmp_path)))}
    assert {each for each in ids if each.startswith("member.")} == {expected}


@pytest.mark.parametrize(("applied", "ids"), [([5000, 50], ["member.data_damaged"]), ([5000, 51], []), ([30, 50], [])])
def test_a_running_member_whose_database_is_far_ahead_of_its_log(applied, ids):
    scene = crashed(members=1)
    evidence = with_data(scene, node1={"applied": applied})
    evidence["hosts"]["node1"]["inspected"]["members"]["etcd.service"]["state"]["status"]["raftIndex"] = "9"
    assert [finding.id for finding in scene.findings(evidence)] == ids


def test_data_that_root_owns_is_given_back_and_started(sound):
    scene = as_user(crashed("node2"))
    finding = scene.finding(with_data(scene, node2=sound | denial()))
    assert outline(finding) == "member.data_denied critical node2 automatic"
    assert {type(remedy) for remedy in finding.fix.remedies} == {GiveData, Start}


def test_a_directory_above_the_data_is_not_given_away(sound):
    scene = as_user(crashed("node2"))
    finding = scene.finding(with_data(scene, node2=sound | denial("/var/lib", "enter")))
    assert not finding.fix.remedies
    assert "`chmod o+x /var/lib`" in finding.fix.text


def test_damaged_data_is_not_given_back(damaged):
    scene = as_user(crashed("node2"))
    assert scene.finding(with_data(scene, node2=damaged | denial())).id == "member.data_damaged"


@pytest.mark.parametrize(("etcd", "is_named"), [("3.4.10", True), ("3.3.24", True), ("3.4.13", False)])
def test_only_some_releases_demand_the_mode_700(sound, etcd, is_named):
    scene = crashed("node2", etcd=etcd)
    findings = scene.findings(with_data(scene, node2=sound | {"not_private": ["/var/lib/etcd"]}))
    assert any("`chmod 700 /var/lib/etcd`" in finding.fix.text for finding in findings) == is_named


@pytest.mark.parametrize(("program", "expected"), [("bbolt", "member.data_locked"), ("etcd", "member.down")])
def test_a_lock_is_named_unless_it_is_the_next_start(program, expected):
    scene = crashed("node2")
    assert scene.finding(with_data(scene, node2={"holders": [{"pid": 77, "program": program}]})).id == expected


def test_a_lock_of_an_etcd_that_serves_is_not_ended():
    scene = crashed("node2")
    model = build_model(with_data(scene, node2={"holders": [{"pid": 100, "program": "etcd"}]}))
    serving, waiting, _ = model.members
    serving.host = waiting.host
    waiting.host.found["processes"].append({"pid": 100})
    (finding,) = data_access(model, Options())
    assert "leave it running" in finding.fix.text
    assert "kill" not in finding.fix.text


def test_a_wiped_kubeadm_node_has_only_lost_its_data():
    scene = Scene("kubeadm")
    scene["node2"].set({"initial-cluster": f"node1={scene['node1'].peer_url},node2={scene['node2'].peer_url}"})
    scene["node2"].set({"initial-cluster-state": "existing"})
    scene["node2"].crash()
    scene["node2"].storage["has_wal"] = False
    assert outline(scene.finding()) == "member.data_lost critical node2 on_request"


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"unmounted": DISK}, "since /var/lib/etcd is not mounted"),
        ({"broken_link": LINK}, "/var/lib/etcd is a symlink to /srv/gone, which does not exist"),
        ({"others": [old()]}, "its data is in /var/lib/etcd-old"),
        ({"others": [old(member_id="b7")]}, "has lost its data"),
    ],
)
def test_lost_data_says_where_it_is(facts, words):
    scene = crashed("node2")
    scene["node2"].storage["has_wal"] = False
    finding = scene.finding(with_data(scene, node2=facts))
    assert (finding.id, words in finding.summary) == ("member.data_lost", True)


@pytest.mark.parametrize(
    ("others", "words"),
    [([], "mount the disk that holds /srv/gone"), ([old()], "ln -sfn /var/lib/etcd-old /var/lib/etcd")],
)
def test_a_member_behind_a_broken_symlink_is_not_replaced(others, words):
    scene = crashed("node2")
    scene["node2"].storage["has_wal"] = False
    advice = scene.finding(with_data(scene, node2={"broken_link": LINK, "others": others})).fix.text
    assert words in advice and "member remove" not in advice


@pytest.mark.parametrize(
    ("began", "other", "ids"),
    [
        ("empty", old(), ["member.started_empty"]),
        ("restored", old(), []),
        (None, old(), []),
        ("empty", old(revision=50, member_id="a1"), ["member.started_empty"]),
        ("empty", old(revision=50, member_id="a1", is_copy=True), []),
        ("empty", old(revision=50, member_id="a1", days=2), []),
        ("empty", old(revision=50, member_id="b7"), []),
        ("empty", old(days=90), []),
    ],
)
def test_only_a_new_beginning_beside_recent_and_further_data_is_a_fault(began, other, ids):
    scene = crashed(members=1)
    assert [each.id for each in scene.findings(with_data(scene, node1={"began": began, "others": [other]}))] == ids


def test_what_another_etcd_wrote_later_is_not_old_data():
    scene, facts = crashed(members=1), {"began": "empty", "began_at": old()["modified"] - 60, "others": [old()]}
    assert not scene.findings(with_data(scene, node1=facts))


def test_a_member_that_joined_a_restored_cluster_has_not_started_empty():
    scene, joined = crashed(), {"began": "empty", "others": [old()]}
    assert not scene.findings(with_data(scene, node1={"began": "restored"}, node2=joined, node3=joined))


def test_the_data_of_another_member_on_the_host_is_not_old_data():
    scene = crashed(members=1)
    evidence = with_data(scene, node1={"began": "empty", "others": [old("/var/lib/etcd-events")]})
    evidence["hosts"]["node1"]["inspected"]["storage"]["etcd-events.service"] = {"real_path": "/var/lib/etcd-events"}
    assert not scene.findings(evidence)


def test_a_disk_that_is_not_mounted_is_the_cause_of_an_empty_cluster():
    scene = crashed(members=1)
    finding = scene.finding(with_data(scene, node1={"began": "empty", "unmounted": DISK}))
    assert outline(finding) == "member.disk_not_mounted critical node1 advice"
    assert "`mount /var/lib/etcd`" in finding.fix.text


@pytest.mark.parametrize("goes_with_container", [True, False])
def test_data_outside_the_volumes_is_judged_by_the_running_container(goes_with_container):
    scene = crashed(layout="kubeadm", members=1)
    scene["node1"].set({"data-dir": "/var/lib/etcd-restored"})
    scene["node1"].start()
    facts = {"goes_with_container": goes_with_container, "others": [old("/var/lib/etcd")]}
    summaries = [finding.summary for finding in scene.findings(with_data(scene, node1=facts))]
    expected = "etcd on node1 started empty in /var/lib/etcd-restored, outside every volume."
    expected += " The old data is in /var/lib/etcd."
    assert summaries == [expected] * goes_with_container


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize(("age", "is_named"), [(86400, True), (-1, False)])
def test_an_old_etcd_in_another_network_holds_the_lock(waits, age, is_named):
    scene = crashed("node2")
    if waits:
        scene["node2"].start()
        scene.cut("*", scene["node2"].address, stage="tls")
    evidence = with_data(
        scene, node2={"holders": [{"pid": 7, "program": "etcd", "started": pki.NOW.timestamp() - age}]}
    )
    (inspected,) = evidence["hosts"]["node2"]["inspected"]["members"].values()
    errors = {"client": "timeout", "peer": "closed"}
    inspected["state"] = {"errors": {port: {"reason": reason, "detail": reason} for port, reason in errors.items()}}
    assert (scene.finding(evidence).id == "member.data_locked") is is_named


@pytest.mark.parametrize(("members", "expected"), [(1, "member.data_damaged"), (3, "member.data_lost")])
def test_a_torn_database_without_a_wal(tmp_path, members, expected):
    shutil.rmtree(write_data(tmp_path / "torn") / "member/wal")
    os.truncate(tmp_path / "torn/member/snap/db", 8192)
    scene = crashed("node1", members=members)
    scene["node1"].storage["has_wal"] = False
    scene["node1"].set({"initial-cluster-state": "new"})
    finding = scene.finding(with_data(scene, node1=examined(tmp_path / "torn") | {"others": []}))
    assert finding.id == expected and ("first start that was cut off" in finding.summary) is (members == 1)
    assert members == 3 or "systemctl restart" not in finding.fix.text


@pytest.mark.parametrize(
    ("theirs", "words"), [("empty", "on this host and not on theirs"), ("restored", "another restore")]
)
def test_a_member_that_was_restored_apart(theirs, words):
    scene = crashed()
    evidence = with_data(scene, node1={"began": theirs}, node2={"began": "restored"})
    (inspected,) = evidence["hosts"]["node2"]["inspected"]["members"].values()
    inspected["state"]["status"]["header"].update(cluster_id="7", revision="1")
    finding = scene.finding(evidence)
    assert words in finding.summary and finding.fix.text.startswith("Make sure which side")
