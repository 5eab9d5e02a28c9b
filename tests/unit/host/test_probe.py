"""The probe against loopback endpoints that misbehave. Each must end, and say why."""

import json
import socket
import threading
from contextlib import ExitStack, suppress

import pytest

from plugins.module_utils._host.collect.fsyncs import watch_fsyncs
from plugins.module_utils._host.etcd.grpc import try_grpc
from plugins.module_utils._host.etcd.probe import probe

TIMEOUT = 0.3
VERSION = {"etcdserver": "3.5.16", "etcdcluster": "3.5.0"}


@pytest.fixture
def serve():
    """Runs a function for each connection, with an event that is set when the test ends."""
    done = threading.Event()

    def handle(behave, connection):
        with connection, suppress(OSError):
            behave(connection, done)

    def accept(listener, behave):
        with suppress(OSError):
            while True:
                threading.Thread(target=handle, args=(behave, listener.accept()[0]), daemon=True).start()

    with ExitStack() as listeners:

        def start(behave, scheme="http"):
            listener = listeners.enter_context(socket.create_server(("127.0.0.1", 0)))
            listeners.callback(listener.shutdown, socket.SHUT_RDWR)
            threading.Thread(target=accept, args=(listener, behave), daemon=True).start()
            return f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"

        yield start
        done.set()


def reply(body, status=200):
    text = body if isinstance(body, str) else json.dumps(body)
    return f"HTTP/1.1 {status} X\r\nX-Etcd-Cluster-ID: c1\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


def routes(answers):
    def behave(connection, _done):
        for line in connection.makefile("rb"):
            if line.endswith(b" HTTP/1.1\r\n"):
                path = line.split()[1].decode()
                connection.sendall(reply(answers[path]) if path in answers else reply("", 404))

    return behave


PEER = routes({"/version": VERSION, "/members": [], "/raft/probing": {"Now": "2030-01-01T00:00:00.5Z"}})


def never_answers(_connection, done):
    done.wait()


def drips(connection, done):
    connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not done.wait(0.02):
        connection.sendall(b"x")


def floods(connection, done):
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    while not done.is_set():
        connection.sendall(bytes(1 << 20))


def says(data):
    def behave(connection, done):
        connection.sendall(data)
        done.wait()

    return behave


@pytest.mark.parametrize(
    ("behave", "scheme", "timeout", "expected"),
    [
        (never_answers, "http", TIMEOUT, ("request", "timeout")),
        (never_answers, "https", TIMEOUT, ("tls", "timeout")),
        (drips, "http", TIMEOUT, ("request", "timeout")),
        (floods, "http", 30, ("request", "too_large")),
        (says(b"SSH-2.0-OpenSSH_9.2\r\n"), "http", 30, ("request", "not_http")),
        (says(b"SSH-2.0-OpenSSH_9.2\r\n"), "https", 30, ("tls", "not_tls")),
        (says(reply("<html>It works</html>")), "http", 30, ("request", "not_etcd")),
        (says(reply("Client sent an HTTP request to an HTTPS server.", 400)), "http", 30, ("request", "is_tls")),
        (lambda connection, _: connection.recv(1), "http", 30, ("request", "closed")),
        (routes({"/version": VERSION}), "http", 30, ("request", "wrong_port")),
    ],
)
def test_an_endpoint_that_misbehaves_gives_its_stage_and_reason(serve, behave, scheme, timeout, expected):
    facts = probe(serve(behave, scheme), "peer", None, timeout)
    assert (facts["stage"], facts["reason"]) == expected
    assert 0 < len(facts["detail"]) <= 300


def test_a_closed_port_is_refused():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        facts = probe(f"http://127.0.0.1:{unused.getsockname()[1]}", "peer", None, 30)
    assert (facts["stage"], facts["reason"]) == ("tcp", "refused")


def test_a_peer_tells_its_cluster_and_its_clock(serve):
    facts = probe(serve(PEER), "peer", None, 30)
    assert "stage" not in facts
    assert (facts["cluster_id"], facts["cluster_version"]) == ("c1", "3.5.0")
    assert facts["clock"]["theirs"] == "2030-01-01T00:00:00.5Z"


def test_a_peer_port_is_no_client_port(serve):
    assert probe(serve(PEER), "client", None, 30)["reason"] == "wrong_port"


def test_one_stall_of_a_busy_server_is_no_failure(serve):
    behaviours = iter([never_answers])
    facts = probe(serve(lambda *args: next(behaviours, PEER)(*args)), "peer", None, 1.5)
    assert "stage" not in facts


def test_one_hang_up_is_no_refusal(serve):
    behaviours = iter([lambda connection, _done: connection.recv(1)])
    facts = probe(serve(lambda *args: next(behaviours, PEER)(*args)), "peer", None, 30)
    assert "stage" not in facts


def test_a_server_that_dies_under_the_probe_is_found_gone():
    listener = socket.create_server(("127.0.0.1", 0))

    def die():
        with listener.accept()[0] as connection, listener:
            connection.recv(1)

    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    threading.Thread(target=die, daemon=True).start()
    assert probe(url, "peer", None, 30)["reason"] == "refused"


def test_a_server_that_answers_only_in_small_segments(serve):
    def behave(connection, done):
        is_small = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG) <= 536
        (PEER if is_small else never_answers)(connection, done)

    assert probe(serve(behave), "peer", None, 1.5)["reason"] == "large_packets"


def frame(kind, flags, payload):
    return len(payload).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, 1]) + payload


STATUS = bytes(5) + b"\x0a\x03\x08\xc1\x01"


@pytest.mark.parametrize(
    ("behave", "timeout", "expected"),
    [
        (says(frame(4, 0, b"") + frame(1, 4, b"\x88") + frame(0, 1, STATUS)), 30, {"works": True, "cluster_id": "c1"}),
        (says(frame(1, 5, b"\x3f\xe1\x1f\x88")), 30, {"works": True}),
        (says(frame(1, 5, b"\x8d")), 30, {"works": False}),
        (says(reply("", 400)), 30, {"works": False}),
        (floods, 30, {"works": False}),
        (never_answers, TIMEOUT, {"works": None}),
    ],
)
def test_a_grpc_call(serve, behave, timeout, expected):
    assert try_grpc(serve(behave), None, timeout) == expected


def histogram(quick, slow, seconds):
    name = "etcd_disk_wal_fsync_duration_seconds_"
    buckets = {'bucket{le="0.064"}': quick, 'bucket{le="0.128"}': quick, 'bucket{le="+Inf"}': quick + slow}
    return {name + key: value for key, value in {**buckets, "sum": seconds, "count": quick + slow}.items()}


def test_only_new_fsyncs_count(serve):
    later = "".join(f"{name} {value}\n" for name, value in histogram(20, 50, 40.25).items())
    url = serve(routes({"/metrics": later}))
    assert watch_fsyncs(url, None, histogram(10, 50, 40), 100, 30) == {"count": 10, "seconds": 0.25, "slow": 0}
    assert watch_fsyncs(url, None, histogram(10, 0, 1), 100, 30) is None
