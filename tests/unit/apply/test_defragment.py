"""The host's real step, on a member whose Maintenance service is stood in for."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from plugins.module_utils._host.apply import defragment, members, probes
from plugins.module_utils._host.collect.kubelet import describe_kubelet
from plugins.module_utils._host.etcd import rpc
from plugins.module_utils._host.etcd.client import EtcdClient, RequestFailed
from plugins.module_utils._host.protocol import Defragment
from plugins.module_utils._host.system.processes import is_frozen, is_held
from tests.lab.shell import wait_until
from tests.unit.apply.member import LocalMember

MIB = 1 << 20


class BloatedMember(LocalMember):
    def __init__(self, carry_out, etc, monkeypatch):
        super().__init__(carry_out, etc, monkeypatch)
        self.size, self.in_use, self.version = 100 * MIB, 10 * MIB, "3.5.16"
        self.applied, self.can_hand_over, self.meanwhile = 9000, True, lambda: None
        # The request's failure, and how many requests for the status then time out.
        self.failure, self.blocked_for = None, 0
        monkeypatch.setattr(defragment, "Maintenance", lambda *_: self)
        monkeypatch.setattr(EtcdClient, "state", lambda *_, **__: self._state())
        monkeypatch.setattr(members.ClusterClient, "hand_over", lambda _, to: self._hand_over(to))
        monkeypatch.setattr(members.ClusterClient, "health_of", lambda _, others, _target: self._health_of(others))

    def step(self, **fields):
        usual = {"quota": None, "gated": True, "output": "sizes", "seconds": 20, "probe_patience": None}
        return self.carry_out(Defragment(self.target, **usual | fields))

    def _state(self):
        return {"version": self.version, "status": {"dbSize": self.size, "dbSizeInUse": self.in_use}}

    def _health_of(self, others):
        return {each["id"]: members.PeerHealth("is down" if each["id"] in self.down_peers else None) for each in others}

    def _hand_over(self, successor):
        self.events.append(f"hand over to {successor['id']}")
        return self.can_hand_over

    def position(self):
        return 50, self.applied, 9000

    def defragment(self, _seconds):
        self.events.append("defragment")
        self.meanwhile()
        if self.failure:
            raise RequestFailed(self.failure)
        self.size = self.in_use

    def status(self):
        if self.blocked_for:
            self.blocked_for -= 1
            self.size = self.size if self.blocked_for else self.in_use
            raise RequestFailed("timed out")


@pytest.fixture
def member(carry_out, etc, monkeypatch):
    return BloatedMember(carry_out, etc, monkeypatch)


@pytest.fixture
def kubelet(monkeypatch):
    with subprocess.Popen(["sleep", "60"]) as process:
        monkeypatch.setattr(probes, "kubelet_pids", lambda: [process.pid])
        yield process.pid
        process.kill()


def test_a_leader_hands_over_first(member):
    member.leader = "10"
    sizes = member.step()["outputs"]["sizes"]
    assert (member.events, sizes["before"], sizes["after"]) == (["hand over to b", "defragment"], 100 * MIB, 10 * MIB)


@pytest.mark.parametrize(
    ("version", "quota", "goes_on"), [("3.5.16", None, False), ("3.5.16", 50 * MIB, True), ("3.2.32", None, True)]
)
def test_a_leader_that_cannot_hand_over_goes_on_only_where_it_must(member, version, quota, goes_on):
    member.leader, member.can_hand_over, member.version = "10", False, version
    assert ("stopped" not in member.step(quota=quota), "defragment" in member.events) == (goes_on, goes_on)


def leave_a_file(member):
    (member.wal.parent / "snap").mkdir()
    (member.wal.parent / "snap/db.tmp").touch()


def lose_one_of_five(member):
    member.stored += [{"ID": str(int(name, 16)), "name": name} for name in "de"]
    member.down_peers.add("e")


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (lambda member: setattr(member, "applied", 7000), "lags by 2000 entries"),
        (lambda member: setattr(member, "has_leader", False), "answers no read"),
        (lambda member: setattr(member, "running_on", "in another cluster"), "another member answers"),
        (lambda member: setattr(member, "in_use", 1 << 60), "a copy of the database needs"),
        (lambda member: member.down_peers.add("b"), "must not be defragmented: without it 1 of 3"),
        (lose_one_of_five, "while e does not serve"),
        (leave_a_file, "could bring deleted keys back"),
    ],
)
def test_the_host_asks_again_just_before(member, fault, why):
    member.leader = "10"
    fault(member)
    answer = member.step()
    assert why in answer["stopped"]
    assert (member.events, answer["changed"]) == ([], False)


def test_a_request_that_breaks_off_is_outwaited_and_not_repeated(member):
    member.failure, member.blocked_for = "it hung up", 3
    assert member.step()["outputs"]["sizes"]["after"] == 10 * MIB
    assert member.events == ["defragment"]


def test_a_request_that_fails_stops_the_run(member):
    member.failure = "permission denied"
    assert "has not been defragmented: permission denied" in member.step()["stopped"]


@pytest.mark.parametrize(("state", "why"), [("at an old revision", "older data"), (None, "has not served")])
def test_the_member_must_serve_its_data_afterwards(member, state, why):
    member.meanwhile = lambda: vars(member).update(running_on=state, has_leader=bool(state))
    assert why in member.step()["stopped"]


@pytest.mark.parametrize(("quota", "stops"), [(10 * MIB, True), (11 * MIB, False), (-1, False)])
def test_the_alarm_stays_while_the_quota_is_full(member, quota, stops):
    assert ("stopped" in member.step(quota=quota)) is stops


@pytest.mark.parametrize("patience", [0, 0.1])
def test_kubelet_is_suspended_until_the_end(member, kubelet, patience):
    member.meanwhile = lambda: wait_until(lambda: is_frozen(kubelet), "kubelet to be suspended", 5)
    assert "kubelet was suspended" in member.step(probe_patience=patience)["notes"][0]
    assert not is_frozen(kubelet)


def test_kubelet_is_left_alone_where_the_probe_is_patient_enough(member, kubelet):
    assert "kubelet" not in str(member.step(probe_patience=55)["notes"])


def test_a_member_that_hangs_stops_the_run_and_is_left_to_kubelet(member, kubelet):
    ends = threading.Event()
    member.meanwhile = ends.wait
    answer = member.step(seconds=0, probe_patience=0)
    ends.set()
    assert "no other member is touched" in answer["stopped"]
    assert not is_frozen(kubelet)


@pytest.mark.parametrize("ending", ["finishes", "stalls"])
def test_kubelet_stays_suspended_after_a_timeout_while_etcd_writes_its_copy(member, kubelet, tmp_path, ending):
    ends = threading.Event()
    member.meanwhile, member.target = ends.wait, member.target._replace(pid=os.getpid())
    with open(tmp_path / "db.tmp.123", "w") as copy:
        answer = member.step(seconds=0, probe_patience=55)
        ends.set()
        assert "kubelet stays suspended" in answer["stopped"]
        assert is_frozen(kubelet) and is_held(kubelet) and not is_held(os.getpid())
        wanted = {"unit": "none.service", "files": [], "pid": kubelet, "settled": True}
        assert describe_kubelet(wanted, time.monotonic() + 30)["held"]
        if ending == "finishes":
            copy.close()
        else:
            os.utime(copy.name, (0, 0))
        wait_until(lambda: not is_frozen(kubelet), "kubelet to go on", 10)


def test_a_step_that_is_killed_does_not_leave_kubelet_suspended(kubelet):
    if not (step := os.fork()):
        with suppress(BaseException), probes.ProbeHold(0, None):
            signal.pause()
        os._exit(1)
    try:
        wait_until(lambda: is_frozen(kubelet), "kubelet to be suspended", 5)
    finally:
        os.kill(step, signal.SIGKILL)
        os.waitpid(step, 0)
    wait_until(lambda: not is_frozen(kubelet), "kubelet to go on", 5)


@pytest.mark.parametrize(("error", "tries"), [(ValueError("it hung up"), 1), (RequestFailed("permission denied"), 2)])
def test_a_request_that_may_have_arrived_is_not_sent_to_the_members_other_url(monkeypatch, error, tries):
    sent = []

    def fail(*_):
        raise error

    monkeypatch.setattr(rpc.Call, "__enter__", lambda call: call)
    monkeypatch.setattr(rpc.Call, "begin", lambda _, method, *__: sent.append(method))
    monkeypatch.setattr(rpc.Call, "messages", fail)
    with pytest.raises(RequestFailed):
        defragment.Maintenance({"client_urls": ["http://127.0.0.1:1", "http://127.0.0.1:2"]}, None, 1).defragment(1)
    assert sent == ["Maintenance/Defragment"] * tries
