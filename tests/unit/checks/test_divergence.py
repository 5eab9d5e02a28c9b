import random

import pytest

from plugins.module_utils._host.etcd import hashes
from plugins.module_utils._host.etcd.client import RequestFailed
from plugins.module_utils._host.etcd.maintenance import Hash
from plugins.plugin_utils._core.diagnosis.checks.storage.comparison import have_drifted
from plugins.plugin_utils._core.model.contents import Progress
from tests.unit.contents import answers, hashed, tell
from tests.unit.data_scene import with_data
from tests.unit.scene import Scene, outline


def twice(scene, *values):
    return hashed(scene, answers(*values), answers(*values))


def gaps(scene, evidence, **options):
    return [(gap.hosts, gap.why) for gap in scene.diagnose(evidence, **options).gaps if "same data" in gap.what]


def test_equal_hashes_are_quiet():
    scene = Scene()
    evidence = hashed(scene, answers(7, 7, 7))
    assert (scene.findings(evidence), gaps(scene, evidence)) == ([], [])


def test_evidence_without_hashes_gives_no_finding_and_no_gap():
    scene = Scene()
    assert (scene.findings(), gaps(scene, scene.evidence())) == ([], [])


def test_the_minority_is_named_and_the_snapshot_comes_from_the_majority():
    scene = Scene().hide_client_ports()
    finding = scene.finding(twice(scene, 7, 8, 7))
    assert outline(finding) == "storage.corrupt critical node2 advice"
    assert finding.summary == "The data of node2 differs from that of the majority, node1 and node3."
    assert "(1) On node1, take a snapshot" in finding.fix.text
    assert "member remove a2" in finding.fix.text
    assert "move-leader" not in finding.fix.text and "disarm" not in finding.fix.text
    assert ("node2", "hash 8 at revision 50") in finding.evidence


def test_an_odd_leader_hands_over_first():
    scene = Scene().hide_client_ports()
    finding = scene.finding(twice(scene, 8, 7, 7))
    assert finding.hosts == ("node1",)
    assert finding.fix.text.index("move-leader a2") < finding.fix.text.index("member remove a1")


@pytest.mark.parametrize(
    ("values", "odd"),
    [((1, 1, 1, 2, 3), "node4,node5"), ((2, 2, 1, 1, 1), "node1,node2"), ((1, 1, 1, 2, None), "node4")],
)
def test_the_minority_of_five(values, odd):
    scene = Scene(members=5)
    assert outline(scene.finding(twice(scene, *values))) == f"storage.corrupt critical {odd} on_request"


@pytest.mark.parametrize("values", [(1, 2, 3), (1, 2, None), (1, 1, 2, None, None), (1, 1, 2, 2, 3)])
def test_without_a_majority_nobody_is_to_be_replaced(values):
    scene = Scene(members=len(values))
    finding = scene.finding(twice(scene, *values))
    assert "no majority" in finding.summary
    assert "member remove" not in finding.fix.text


def test_a_learner_has_no_vote():
    scene = Scene(members=4)
    scene.stored[3]["isLearner"] = True
    (finding,) = (each for each in scene.findings(twice(scene, 8, 7, 7, 8)) if each.id == "storage.corrupt")
    assert finding.hosts == ("node1", "node4")


@pytest.mark.parametrize(
    ("rounds", "left_out"),
    [
        ([answers(7, 8, 7), answers(9, 9, 9, revision=51)], []),
        ([answers(7, 8, 7)], [("node2",)]),
        ([answers(7, None, 7) | answers(None, 8, compacted=40)] * 2, [("node2",)]),
        ([answers(7, None, 7) | answers(None, 8, revision=49)] * 2, [("node2",)]),
        ([answers(7, "a future revision", 7), answers(5, 5, 5, revision=30)], []),
    ],
)
def test_only_a_repeated_difference_over_the_same_revisions_counts(rounds, left_out):
    scene = Scene()
    evidence = hashed(scene, *rounds)
    assert scene.findings(evidence) == []
    assert [hosts for hosts, _ in gaps(scene, evidence)] == left_out


def test_a_large_database_is_said_to_be_unchecked():
    scene = Scene()
    evidence = tell(scene.evidence(), "node1", hashes={"too_large": 800 << 20})
    ((hosts, why),) = gaps(scene, evidence)
    assert hosts == ("node1", "node2", "node3") and "raftmend_hash_max_mb=1001" in why
    assert gaps(scene, evidence, hash_max_mb=0) == []


def test_the_alarm_joins_the_finding_and_the_hashes_say_who():
    scene = Scene().hide_client_ports()
    scene["node3"].alarms.append("CORRUPT")
    finding = scene.finding(twice(scene, 8, 7, 7))
    assert finding.hosts == ("node1",)
    assert "CORRUPT alarm" in finding.symptoms[0] and "alarm disarm" in finding.fix.text


def test_an_alarm_that_outlived_its_cause_is_only_to_be_lifted():
    scene = Scene()
    scene["node3"].alarms.append("CORRUPT")
    finding = scene.finding(hashed(scene, answers(7, 7, 7)))
    assert "equal now" in finding.summary and "alarm disarm" in finding.fix.text
    assert "equal now" not in scene.finding(hashed(scene, answers(7, 7, None))).summary


def test_a_revision_that_has_drifted_needs_no_hash():
    scene = Scene()
    evidence = scene.evidence()
    for host, revision in (("node1", 50), ("node2", 50), ("node3", 49)):
        tell(evidence, host, progress={"revision": revision, "first_index": 90, "last_index": 90})
    finding = scene.finding(evidence)
    assert finding.hosts == ("node3",)
    assert ("node3", "revision 49 at raft index 90") in finding.evidence


@pytest.mark.parametrize(
    ("began", "revision", "playbook"), [("empty", 21, "restore"), ("restored", 21, None), ("empty", 200, None)]
)
def test_keys_that_are_in_no_raft_entry_call_for_a_restore_and_not_a_rebuild(began, revision, playbook):
    scene = Scene()
    evidence = with_data(scene, **{host: {"began": began} for host in ("node1", "node2", "node3")})
    for host, reached in (("node1", 222), ("node2", 222), ("node3", revision)):
        tell(evidence, host, progress={"revision": reached, "first_index": 35, "last_index": 35})
    finding = scene.finding(evidence)
    assert finding.hosts == ("node3",)
    assert ("in no raft entry" in finding.summary, "raftmend.etcd.restore" in finding.fix.text) == (bool(playbook),) * 2
    assert finding.fix.mode.value == ("advice" if playbook else "on_request")


def test_members_with_one_history_never_seem_to_drift():
    chance = random.Random(1)
    for _ in range(2000):
        revisions = [1]
        for _ in range(30):
            revisions.append(revisions[-1] + chance.choice((0, 1, 1)))
        samples = (sorted(chance.choices(range(31), k=3)) for _ in range(2))
        assert not have_drifted(*(Progress(revisions[at], first, last) for first, at, last in samples))


class Store:
    def __init__(self, revision, compacted=0, salt=0):
        self.revision, self.compacted, self.salt, self.asked = revision, compacted, salt, []

    def __call__(self, revision, _seconds):
        self.asked.append(revision)
        if revision > self.revision:
            raise RequestFailed("mvcc: required revision is a future revision")
        if 0 < revision <= self.compacted:
            raise RequestFailed("mvcc: required revision has been compacted")
        revision = revision or self.revision
        return Hash(revision + self.salt, (self.compacted, revision))


@pytest.mark.parametrize(
    ("stores", "asked"),
    [
        ([(50,), (52,), (51,)], [[0], [50], [50]]),
        ([(50, 50), (50, 50), (50, 50)], [[0], [0], [0]]),
        ([(50,), (40,), (50,)], [[0, 40], [50, 0], [50, 40]]),
        ([(50,), (50, 0, 1), (50,)], [[0, 0], [50, 50], [50, 50]]),
    ],
)
def test_each_member_is_hashed_no_more_than_it_takes(stores, asked, monkeypatch):
    monkeypatch.setattr(hashes, "_PAUSE", 0)
    members = {str(number): Store(*store) for number, store in enumerate(stores)}
    hashes.hash_rounds(members, 3, float("inf"))
    assert [store.asked for store in members.values()] == asked


def test_a_slow_hash_is_the_last():
    def slow(_revision, _seconds):
        raise RequestFailed("The read operation timed out")

    first, last = Store(50), Store(50)
    (only,) = hashes.hash_rounds({"a1": first, "a2": slow, "a3": last}, 3, float("inf"))
    assert (first.asked, last.asked) == ([0], [])
    scene = Scene()
    assert "raftmend_timeout" in gaps(scene, hashed(scene, only))[0][1]


def test_the_only_holder_of_keys_outside_the_log_is_not_rebuilt():
    scene = Scene()
    evidence = with_data(scene, **{host: {"began": "empty"} for host in ("node1", "node2", "node3")})
    for host, reached in (("node1", 222), ("node2", 21), ("node3", 21)):
        tell(evidence, host, progress={"revision": reached, "first_index": 35, "last_index": 35})
    finding = scene.finding(evidence)
    assert finding.summary.endswith("node1 began on a database without its WAL.")
    assert not finding.fix.remedies and "Keep every copy" in finding.fix.text
