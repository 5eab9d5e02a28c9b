from types import SimpleNamespace

import pytest

from plugins.module_utils._host.apply import clients, gates, members
from plugins.module_utils._host.apply.gates import check_quorum
from plugins.module_utils._host.apply.members import PeerHealth
from plugins.module_utils._host.apply.restore.serving import ask_apiserver
from plugins.module_utils._host.errors import StepFailed
from plugins.module_utils._host.etcd.client import EtcdClient, RequestFailed
from plugins.module_utils._host.etcd.connection import Reply
from plugins.module_utils._host.etcd.health import Proof
from plugins.module_utils._host.etcd.rpc import Caller, encode
from plugins.module_utils._host.etcd.status import MemberStatus
from plugins.module_utils._host.protocol import AskApiserver, Target

UP, DOWN = PeerHealth(None), PeerHealth("is down")
LED = {"status": {"leader": "1"}, "errors": {}}


def gate(health, learners="", own="a", downtime=False):
    stored = [{"id": name, "name": name, "is_learner": name in learners} for name in ["a", *health]]
    cluster = SimpleNamespace(health_of=lambda *_: health)
    target = Target("etcd.service", "etcd", stored_members=stored, member_id=own)
    return [member["id"] for member in check_quorum(cluster, MemberStatus({"errors": {}}), target, downtime)]


def test_the_gate_opens_only_on_a_quorum_of_other_voters():
    assert gate({"b": UP, "c": UP, "d": UP, "e": DOWN}) == ["b", "c", "d"]
    with pytest.raises(StepFailed, match=r"1 of 3 members would be up, and a quorum needs 2\. c is down"):
        gate({"b": UP, "c": DOWN, "d": UP}, learners="d", downtime=True)


def test_members_that_meet_only_through_this_one_are_no_quorum():
    assert gate({"b": PeerHealth(None, {"a", "c"}), "c": PeerHealth(None, {"a", "b"})}) == ["b", "c"]
    with pytest.raises(StepFailed, match="too few reach each other"):
        gate({"b": PeerHealth(None, {"a"}), "c": PeerHealth(None, {"a"})})


def test_the_only_member_needs_consent_and_a_stranger_never_restarts():
    assert gate({}, downtime=True) == []
    with pytest.raises(StepFailed, match="raftmend_allow_downtime"):
        gate({})
    with pytest.raises(StepFailed, match="member list"):
        gate({"b": UP, "c": UP}, own="x")


def client_error(stage, reason):
    return {"errors": {"client": {"stage": stage, "reason": reason, "detail": ""}}}


@pytest.mark.parametrize(
    "state, proof, is_proven, is_down",
    [
        (LED, Proof(), True, False),
        ({**LED, "alarms": []}, None, False, False),
        ({**LED, "errors": {"alarms": {"detail": "request timed out"}}}, None, False, False),
        ({"status": {"leader": "1", "isLearner": True}, "errors": {}}, None, True, False),
        ({"status": {"raftTerm": "2"}, "errors": {}}, None, False, True),
        (client_error("tls", "timeout"), None, False, True),
        (client_error("tls", "alert"), None, False, False),
        (client_error("tcp", "refused"), None, False, False),
        ({"metrics": {"etcd_server_has_leader": 1}, "errors": {}}, None, False, False),
    ],
)
def test_a_member_counts_only_on_proof_and_is_down_only_where_it_shows_no_leader(state, proof, is_proven, is_down):
    status = MemberStatus(state, proof)
    assert (status.is_proven, status.is_down) == (is_proven, is_down)


def answer_of(member_id, cluster_id=0xC1):
    return encode({1: encode({1: cluster_id, 2: member_id, 3: 50})})


@pytest.fixture
def fault_of_b(monkeypatch):
    """Why the gate does not count member b, whose peer port answers, given what its client port says to each call."""

    def ask(answers, without_client_port=(), client_url="https://192.0.2.2:2379"):
        def call(_caller, method, *_):
            answer = answers[method] if isinstance(answers, dict) else answers
            if isinstance(answer, str):
                raise RequestFailed(answer)
            return answer

        monkeypatch.setattr(Caller, "call", call)
        monkeypatch.setattr(EtcdClient, "state", lambda *_, **__: LED)
        monkeypatch.setattr(members, "probe", lambda *_: {"cluster_id": "c1"})
        monkeypatch.setattr(members, "prove_on_peer_port", lambda *_: Proof("c1"))
        other = {"id": "b", "client_urls": [client_url], "peer_urls": ["https://192.0.2.2:2380"]}
        cluster = members.ClusterClient(SimpleNamespace(login=None, timeout=1), {})
        target = Target("etcd.service", "etcd", cluster_id="c1", without_client_port=without_client_port)
        return cluster.health_of([other], target)["b"].fault

    return ask


@pytest.mark.parametrize(
    "answer",
    [
        *("etcdserver: no leader", "etcdserver: too many requests", "etcdserver: server stopped"),
        *("Connection reset by peer", "Connection refused", "timed out", "etcdserver: permission denied", "anything"),
        *(b"", b"<html>", answer_of(0xA), answer_of(0xB, cluster_id=0xF00)),
    ],
    ids=str,
)
def test_any_error_or_unknown_reply_counts_as_down(fault_of_b, answer):
    assert fault_of_b(answer)


def test_a_member_counts_on_a_read_or_where_we_may_not_read_on_the_list_of_alarms(fault_of_b):
    assert fault_of_b(answer_of(0xB)) is None
    assert fault_of_b({"KV/Range": "etcdserver: user name is empty", "Maintenance/Alarm": answer_of(0xB)}) is None


def test_the_peer_port_gives_the_proof_only_for_a_member_that_is_known_to_have_no_client_port_for_us(fault_of_b):
    assert fault_of_b("Connection refused", without_client_port=["b"]) is None
    assert fault_of_b("Connection refused", client_url="https://127.0.0.1:2379") is None


@pytest.mark.parametrize(
    "anonymous, known, serves",
    [
        ((200, "ok"), None, True),
        ((200, "<html>"), None, False),
        ((500, "[-]etcd failed"), None, False),
        ((401, "Unauthorized"), None, False),
        ((401, '{"kind": "Status"}'), None, True),
        ((401, '{"kind": "Status"}'), (500, "[-]etcd failed"), False),
        ((401, '{"kind": "Status"}'), (200, "ok"), True),
    ],
)
def test_an_apiserver_that_turns_strangers_away_is_asked_with_a_certificate(monkeypatch, anonymous, known, serves):
    monkeypatch.setattr(gates, "_ask_health", lambda _url, pair, _timeout: Reply(*(known if pair else anonymous), None))
    assert gates.api_serves("https://192.0.2.1:6443", 1, {"cert": "c", "key": "k"} if known else None) is serves


@pytest.mark.parametrize(("reply", "serves"), [((200, "ok"), True), ((401, '{"kind": "Status"}'), False)])
def test_after_a_restore_an_apiserver_that_refuses_to_say_is_not_taken_to_serve(monkeypatch, reply, serves):
    monkeypatch.setattr(gates, "_ask_health", lambda *_: Reply(*reply, None))
    context = SimpleNamespace(timeout=1, outputs={})
    ask_apiserver(context, AskApiserver("serves", "https://192.0.2.1:6443", None, 20))
    assert context.outputs == {"serves": serves}


def test_connected_peers_are_read_from_the_metrics():
    gauge = 'etcd_network_active_peers{{Local="a1",Remote="{}"}}'
    assert MemberStatus({"metrics": {gauge.format("b2"): 1, gauge.format("c3"): 0}, "errors": {}}).peers == {"b2"}


@pytest.fixture
def refusing(monkeypatch):
    """The context of a step beside kube-apiservers that tell nobody whether they are ready."""
    monkeypatch.setattr(gates, "_ask_health", lambda *_: Reply(401, '{"kind": "Status"}', None))
    return SimpleNamespace(timeout=1, restart_timeout=0)


def test_another_apiservers_refusal_opens_no_gate(refusing):
    target = Target("kube-apiserver.service", "kube-apiserver", other_api_urls=["https://192.0.2.2:6443"])
    with pytest.raises(StepFailed, match=r"192\.0\.2\.2:6443 tells neither .* raftmend_allow_downtime=true"):
        gates.check_other_apiserver(refusing, target)


def test_an_apiserver_that_only_refuses_must_be_connected_to_etcd_again(refusing, monkeypatch):
    dialled = {2379}
    monkeypatch.setattr(clients, "find_processes", lambda _programs: [{"pid": 7}])
    monkeypatch.setattr(clients, "dialled_ports", lambda _pid: dialled)
    target = Target("etcd.service", "etcd", api_urls=["https://127.0.0.1:6443"], client_ports=[("https", 2379)])
    served = clients.Clients(refusing, target, None)
    assert served.note_what_works()
    served.check_served()
    dialled = {10250}
    with pytest.raises(StepFailed, match="kube-apiserver has not served"):
        served.check_served()
