import random
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.apply import snapshot, snapshot_sources
from plugins.module_utils._host.etcd import bolt
from plugins.module_utils._host.etcd.client import RequestFailed
from plugins.module_utils._host.etcd.maintenance import Hash, Status
from plugins.module_utils._host.protocol import TakeSnapshot
from tests.unit.host.database import DATABASE, PAGE, SNAPSHOT, overwritten, with_hash

RUBBLE = overwritten(2 * PAGE, random.Random(1).randbytes(len(DATABASE) - 2 * PAGE))


class Member:
    def __init__(self, member_id):
        self.state = Status("c1", member_id, 50, "3.5.16", 0, has_leader=True, is_learner=False)
        self.hash, self.sends, self.corrupt = Hash(7, (0, 50)), SNAPSHOT, []

    def status(self):
        return given(self.state)

    def corrupt_members(self):
        return given(self.corrupt)

    def hash_at(self, _revision, _seconds):
        return given(self.hash)

    def snapshot(self, _seconds):
        return [given(self.sends)]


def given(answer):
    if answer is None:
        raise RequestFailed("no")
    return answer


@pytest.fixture
def cluster(carry_out, etc, tmp_path, monkeypatch):
    members = {name: Member(name) for name in "abc"}
    monkeypatch.setattr(snapshot_sources, "Maintenance", lambda access, *_: members[access["client_urls"][0]])
    monkeypatch.setattr(snapshot, "_RESERVE", 0)
    (etc / "db").write_bytes(DATABASE)

    def take(run="20260101-000000-0000", keep=2, voters="bc", **changes):
        others = [{"id": name, "name": name, "client_urls": [name]} for name in voters]
        instruction = TakeSnapshot(
            "ab", {"client_urls": ["a"]}, str(etc / "db"), "c1", "a", others, required=True, may_copy=False
        )
        return carry_out(instruction._replace(**changes), run=run, keep_snapshots=keep)

    def saved():
        return sorted(path.name for path in (tmp_path / "state/snapshots").iterdir())

    return SimpleNamespace(**members, take=take, saved=saved, directory=tmp_path / "state/snapshots")


def run(day):
    return f"2026010{day}-000000-0000"


def test_a_snapshot_is_saved_for_root_alone(cluster):
    path = cluster.directory / f"{run(1)}-ab.db"
    assert cluster.take()["outputs"] == {"snapshot ab": str(path)}
    assert path.read_bytes() == SNAPSHOT and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "sends, words",
    [
        (None, "sent no snapshot"),
        (b"", "does not match its hash"),
        (DATABASE, "does not match its hash"),
        (SNAPSHOT.replace(b"vvvv", b"vvvw", 1), "does not match its hash"),
        (with_hash(RUBBLE), "is damaged: page"),
    ],
    ids=["nothing", "empty", "no hash", "changed", "rubble"],
)
def test_a_required_snapshot_that_fails_stops_the_run(cluster, sends, words):
    cluster.a.sends = sends
    answer = cluster.take(voters="")
    assert words in answer["stopped"] and "raftmend_snapshot=false" in answer["stopped"]
    assert answer["outputs"] == {} and cluster.saved() == []
    assert "from member b" in cluster.take()["notes"][0]


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"cluster_id": "c2"}, "belongs to another cluster"),
        ({"member_id": "b"}, "answers as member b"),
        ({"is_learner": True}, "is a learner"),
        ({"has_leader": False}, "has no leader"),
    ],
)
def test_the_host_asks_again_whether_its_member_is_a_sound_voter(cluster, changes, words):
    cluster.a.state = cluster.a.state._replace(**changes)
    assert words in cluster.take(voters="", may_copy=True)["stopped"]


def test_a_member_that_gets_nothing_through_raft_gives_no_snapshot(cluster):
    cluster.a.corrupt = None
    assert "does not answer" in cluster.take(voters="")["stopped"]


def test_a_member_with_the_corrupt_alarm_gives_no_snapshot(cluster):
    cluster.c.corrupt = ["a"]
    assert "from member b" in cluster.take()["notes"][0]


def test_the_hash_of_a_member_that_was_blamed_still_makes_the_majority(cluster):
    cluster.a.hash, cluster.a.corrupt = Hash(8, (0, 50)), ["b"]
    assert "from member c" in cluster.take()["notes"][0]


def test_a_corrupt_member_that_has_blamed_all_others_gives_no_snapshot(cluster):
    cluster.a.hash, cluster.a.corrupt = Hash(8, (0, 50)), ["b", "c"]
    assert "The member here holds other data" in cluster.take()["stopped"]


def test_the_alarm_decides_between_two_hashes(cluster):
    cluster.a.hash, cluster.a.corrupt = Hash(8, (0, 50)), ["a"]
    assert "from member b" in cluster.take(voters="b")["notes"][0]


def test_an_alarm_that_names_nobody_leaves_it_to_the_hashes(cluster):
    cluster.a.corrupt = ["0"]
    assert "from the member here" in cluster.take()["notes"][0]
    cluster.a.hash = cluster.b.hash = None
    assert "may be the one that raised" in cluster.take()["stopped"]


def test_a_member_whose_hash_is_not_the_majoritys_gives_no_snapshot(cluster):
    cluster.a.hash = Hash(8, (0, 50))
    assert "from member b" in cluster.take()["notes"][0]
    assert "holds other data" in cluster.take(voters="b")["stopped"]


def test_hashes_of_other_spans_or_releases_are_not_compared(cluster):
    cluster.b.hash, cluster.c.hash = Hash(8, (40, 50)), Hash(8, (0, 50))
    cluster.c.state = cluster.c.state._replace(version="3.4.23")
    assert "from the member here" in cluster.take()["notes"][0]


def test_a_cluster_that_is_down_is_not_kept_down_by_a_damaged_file(cluster, etc):
    cluster.a.state = None
    (etc / "db").write_bytes(RUBBLE)
    answer = cluster.take(voters="", required=False, may_copy=True)
    assert "stopped" not in answer and "is damaged: page" in answer["notes"][0]
    assert answer["outputs"] == {} and cluster.saved() == []


def test_a_file_that_keeps_changing_is_not_taken(cluster, monkeypatch):
    cluster.a.state = None
    newest, transactions = bolt.Database.newest_meta, iter(range(100))
    monkeypatch.setattr(
        bolt.Database, "newest_meta", lambda self: newest(self)._replace(transaction=next(transactions))
    )
    assert "kept changing" in cluster.take(voters="", may_copy=True)["stopped"]


def test_copies_never_push_out_a_verified_snapshot(cluster):
    cluster.take(run(1))
    # An earlier release named its copies like snapshots.
    (cluster.directory / f"{run(2)}-ab.db").write_bytes(DATABASE)
    cluster.take(run(3))
    cluster.a.state = None
    for day in (4, 5, 6):
        assert "etcdutl snapshot restore" in cluster.take(run(day), voters="", may_copy=True)["notes"][0]
    assert cluster.saved() == [f"{run(1)}-ab.db", f"{run(3)}-ab.db", f"{run(5)}-ab.copy.db", f"{run(6)}-ab.copy.db"]


def test_snapshots_of_a_cluster_that_lost_its_data_leave_the_last_one_that_has_it(cluster, monkeypatch):
    monkeypatch.setattr(bolt, "progress_of", lambda path: bolt.Progress(0, 900 if run(2) in path else 5))
    for day in range(1, 6):
        cluster.take(run(day), keep=1)
    assert cluster.saved() == [f"{run(2)}-ab.db", f"{run(5)}-ab.db"]


def test_a_resumed_run_keeps_the_snapshot_from_before_its_first_change(cluster):
    for content in (b"1111", b"2222", b"3333"):
        cluster.a.sends = with_hash(DATABASE.replace(b"vvvv", content))
        cluster.take(keep=1)
    first, resumed = ((cluster.directory / name).read_bytes() for name in cluster.saved())
    assert b"1111" in first and b"3333" in resumed


def test_a_snapshot_does_not_fill_the_disk(cluster):
    cluster.a.state = cluster.a.state._replace(database_bytes=1 << 60)
    assert "a snapshot needs" in cluster.take()["stopped"]
