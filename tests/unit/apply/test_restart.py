import socket
from unittest.mock import Mock

import pytest

from plugins.module_utils._host.apply import launchers, service
from plugins.module_utils._host.apply.interruption import Interruption
from plugins.module_utils._host.errors import StepFailed
from plugins.module_utils._host.etcd.client import RequestFailed
from plugins.module_utils._host.protocol import (
    FileChange,
    PeerUrlChange,
    Target,
    UpdatePeerUrls,
    VerifyStart,
    WriteFiles,
)
from plugins.module_utils._host.system.commands import Result
from tests.unit.apply.member import CLUSTER, LocalMember, write_wal


@pytest.fixture
def member(carry_out, etc, monkeypatch):
    return LocalMember(carry_out, etc, monkeypatch)


@pytest.mark.parametrize(
    "state, job, crashed",
    [("failed", "7", False), ("dead", "7", False), ("failed", "", True), ("dead", "", True), ("start", "7", False)],
)
def test_the_end_of_the_old_process_is_no_crash_of_the_new(monkeypatch, state, job, crashed):
    monkeypatch.setattr(launchers, "show", lambda _: [{"SubState": state, "NRestarts": "0"}])
    monkeypatch.setattr(launchers, "run", lambda *_, **__: Result(0, f"SubState={state}\nJob={job}\n".encode(), ""))
    unit = launchers.Unit(Target("etcd.service", "etcd"))
    unit._began -= 90
    assert unit.has_crashed() is crashed


def test_a_sound_member_gets_its_file_and_restarts_once(member):
    answer = member.restart("new")
    assert (answer.get("stopped"), member.events, member.settings.read_text()) == (None, ["start on new"], "new")


@pytest.mark.parametrize("was_up, is_named", [(True, True), (True, False), (False, True)])
def test_a_member_that_misses_one_answer_does_not_slip_past_the_gate(member, was_up, is_named):
    member.has_leader, member.is_named, member.down_peers = False, is_named, {"c"}
    answer = member.restart("new", together=not was_up, was_up=was_up)
    assert ("a quorum needs 2" in answer.get("stopped", "")) is was_up
    assert len(member.events) == (0 if was_up else 1)


@pytest.mark.parametrize("ends", [True, False])
def test_a_process_that_says_nothing_is_gated_unless_it_ends_meanwhile(member, monkeypatch, ends):
    def serves(*_):
        if ends and not member.events:
            member.crash()
        return bool(member.events) or None

    monkeypatch.setattr(service.Service, "serves", serves)
    monkeypatch.setattr(Interruption, "_check_gate", Mock(side_effect=StepFailed("the gate refuses")))
    answer = member.restart("new", was_up=False)
    assert (answer.get("stopped"), member.events) == ((None, ["start on new"]) if ends else ("the gate refuses", []))


def lose_wal(member):
    next(member.wal.iterdir()).unlink()


@pytest.mark.parametrize("operation", ["restart", "write"])
@pytest.mark.parametrize(
    "harm, why",
    [
        (lose_wal, "holds no WAL"),
        (lambda member: write_wal(member.wal, "b", CLUSTER), "holds the data of member b"),
        (lambda member: write_wal(member.wal, "a", "dead"), "belongs to another cluster"),
        (lambda member: member.stored.pop(0), "not in the cluster's member list"),
        (lambda member: member.neighbours.update(b=("a", CLUSTER)), "b already runs as member a"),
        (lambda member: member.neighbours.update(b=("1", "f00"), c=None), "b serves another cluster (f00)"),
        (lambda member: member.set_up("after", forces_new_cluster=True), "force-new-cluster is set"),
        (lambda member: member.other_file.write_text("force-new-cluster: true"), "has changed since it was read"),
    ],
    ids=["no WAL", "a copy", "foreign", "removed", "twin", "superseded", "forced", "edited since"],
)
def test_the_host_asks_the_start_rule_before_it_starts_a_member_or_helps_it_to_start(member, operation, harm, why):
    member.crash()
    harm(member)
    answer = member.restart("new") if operation == "restart" else member.write("new")
    assert why in answer["stopped"]
    assert (member.events, member.settings.read_text()) == ([], "old")


@pytest.mark.parametrize(
    "place, why",
    [
        ({"program": "/no/such/etcd"}, "its program /no/such/etcd is missing"),
        ({"program": "/bin/false"}, "`/bin/false --version` fails"),
        ({"needed_files": ["/no/such.pem"]}, "/no/such.pem does not exist"),
        ({"listeners": [["192.0.2.77", 2380]]}, "192.0.2.77, which this host does not have"),
    ],
)
def test_a_process_that_would_not_come_back_is_left_running(member, place, why):
    member.set_up("after", **place)
    assert why in member.restart("new")["stopped"]
    assert (member.events, member.settings.read_text()) == ([], "old")


def test_a_new_port_that_another_program_holds_is_no_place_to_restart_to(member):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        member.set_up("after", listeners=[holder.getsockname()])
        assert "another program listens on port" in member.restart("new")["stopped"]
        member.set_up("before", listeners=[holder.getsockname()])
        assert "stopped" not in member.restart("new")


@pytest.mark.parametrize(
    "settings, why",
    [
        ("crashes", "etcd exits as it starts"),
        ("refuses reads", "a client could not read at https://192.0.2.1:2379: no"),
        ("refuses writes", "a client could not write at https://192.0.2.1:2379: no"),
        ("refuses peers", "its peers could not reach https://192.0.2.1:2380: refused"),
        ("raises OSError", "The restart could not be followed"),
        ("in another cluster", "etcd came back in cluster f00"),
        ("at an old revision", "etcd came back at revision 1, and the cluster had reached 50"),
    ],
)
def test_a_step_after_which_clients_are_not_served_as_before_is_undone(member, settings, why):
    answer = member.restart(settings)
    assert why in answer["stopped"] and "The step was undone" in answer["stopped"] and answer["undone"]
    assert (member.events, member.settings.read_text()) == ([f"start on {settings}", "start on old"], "old")


def test_a_client_on_another_host_counts_though_the_plan_does_not_know_it(member):
    member.target, member.connected = member.target._replace(clients=[]), {("192.0.2.1", 2379): "192.0.2.9"}
    assert "the client at 192.0.2.9 could not read" in member.restart("refuses reads")["stopped"]


def test_what_clients_did_not_get_before_is_not_asked_for_afterwards(member):
    member.running_on = "refuses writes"
    assert "stopped" not in member.restart("refuses writes")


def test_the_alarm_that_a_small_quota_has_raised_goes_with_the_undo(member):
    member.set_up("after", quota=1)
    member.on_start = lambda: member.alarms.append({"alarm": "NOSPACE"})
    assert member.restart("refuses writes")["undone"]
    assert member.events[-1] == "disarm"


def test_the_restart_in_an_undo_passes_the_gate(member):
    member.on_start = lambda: member.down_peers.add("c")
    answer = member.restart("refuses writes")
    assert "could not be undone: etcd must not be restarted: without it 1 of 3" in answer["stopped"]
    assert (member.events, answer["undone"]) == (["start on refuses writes"], False)


def test_a_member_that_is_down_is_undone_whatever_the_others_do(member):
    member.on_start = lambda: member.down_peers.add("c")
    assert member.restart("crashes")["undone"]


def test_an_undo_never_starts_a_member_with_force_new_cluster(member):
    member.set_up("before", forces_new_cluster=True)
    assert "force-new-cluster is set" in member.restart("crashes")["stopped"]
    assert member.events == ["start on crashes"]


@pytest.mark.parametrize("settings", ["in another cluster", "at an old revision"])
@pytest.mark.parametrize("together", [False, True])
def test_a_member_that_comes_up_on_the_wrong_data_is_stopped(member, settings, together):
    member.crash()
    answer = member.restart(settings, together=together)
    answer = member.carry_out(VerifyStart(member.target)) if together else answer
    assert "etcd has been stopped" in answer["stopped"]
    assert member.events == [f"start on {settings}", "stop"]


def test_a_pod_is_kept_stopped_by_moving_its_manifest_out_of_kubelets_directory(carry_out, etc, monkeypatch):
    manifest = etc / "manifests/etcd.yaml"
    manifest.parent.mkdir()
    manifest.write_text("pod")
    monkeypatch.setattr(service.Service, "await_new", Mock(side_effect=service.NotIntact("It is in another cluster.")))
    monkeypatch.setattr(launchers.StaticPod, "process", lambda *_: manifest.exists())
    answer = carry_out(VerifyStart(Target(str(manifest), "etcd", pod_logs=f"{etc}/*.log")))
    (parked,) = etc.glob("etcd.yaml*")
    assert (parked.read_text(), list(manifest.parent.iterdir())) == ("pod", [])
    assert f"Its manifest is now {parked}" in answer["stopped"]


def test_an_undo_leaves_a_file_on_which_another_service_has_restarted(member):
    shared = member.settings.with_name("ca.pem")
    shared.write_text("old CA")
    readers = [Target("etcd.service", "etcd"), Target("other.service", "kube-apiserver")]
    member.carry_out(WriteFiles([FileChange(str(shared), text="new CA", readers=readers)]))
    member.end_other_service()
    answer = member.restart("crashes")
    assert (shared.read_text(), member.settings.read_text()) == ("new CA", "old")
    assert f"{shared} stays as it is" in answer["stopped"]


def test_a_learners_peer_url_is_not_updated_where_that_would_make_it_a_voter(member):
    member.stored[1]["isLearner"] = True
    change = PeerUrlChange("b", [], ["https://192.0.2.2:2390"])
    answer = member.carry_out(UpdatePeerUrls({}, change))
    assert "would become a voter" in answer["stopped"] and not answer["changed"]


def test_a_request_that_fails_once_before_the_restart_is_still_part_of_the_proof(member, monkeypatch):
    answer, failures = member._answer, ["KV/Range", "KV/Txn"]

    def in_an_election(method):
        if method in failures:
            failures.remove(method)
            raise RequestFailed("etcdserver: leader changed")
        return answer(method)

    monkeypatch.setattr(member, "_answer", in_an_election)
    assert "could not write" in member.restart("refuses writes")["stopped"]


def test_a_copy_is_known_by_the_peers_member_list_where_the_plan_had_none(member):
    member.crash()
    member.set_up("after", access={"peer_urls": ["https://192.0.2.1:2380"]})
    member.stored.append({"ID": "13", "name": "d", "peerURLs": ["https://192.0.2.1:2380"]})
    assert "the member list has d for this host" in member.restart("new")["stopped"]
    assert member.events == []
