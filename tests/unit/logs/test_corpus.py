"""Real lines from real programs, each labelled with the fault that had been injected."""

import json
from pathlib import Path

import pytest

from plugins.plugin_utils._core.formats.logs.explain import explain
from tests.unit.logs.injected import causes_of

ROWS = [json.loads(row) for row in Path(__file__).with_name("log-lines.jsonl").read_text().splitlines()]
FAULTY = [row for row in ROWS if row["cause"] != "healthy"]
# Lines that were written during a fault, but cannot show it.
SIDE_EFFECTS = {
    ("apiserver-first-endpoint-servername", "bare-connection"): "a spare connection was dropped",
    ("apiserver-first-endpoint-servername", "handshake-abandoned"): "a spare connection was dropped",
    ("ca-expired", "unknown-authority"): "Go reports an expired CA as expired, so this is another client",
    ("ca-file-changed-without-restart", "peer-stream-lost"): "the other member was restarted",
    ("client-cert-expired", "cancelled"): "a spare connection was dropped",
    ("etcd-endpoint-down", "grpc-san-mismatch"): "kube-apiserver 1.15 logs this about members that are up",
    ("haproxy-check-ssl-no-client-cert", "routine"): "under TLS 1.3 the check passes",
    ("peer-wildcard-san-no-ptr", "request-timed-out"): "any loss of quorum looks like this",
}


def test_healthy_lines_are_harmless():
    assert {explain(row["line"]).verdict for row in ROWS if row["cause"] == "healthy"} == {"harmless"}


def test_every_other_line_is_recognised_by_its_text():
    assert [row for row in FAULTY if explain(row["line"]).pattern in ("unknown", "fatal", "information")] == []


def test_the_injected_fault_is_a_candidate_wherever_the_line_can_show_it():
    explained = [(row["cause"], explain(row["line"])) for row in FAULTY]
    missed = [(fault, found.pattern) for fault, found in explained if not causes_of(fault) & set(found.causes)]
    assert set(missed) == set(SIDE_EFFECTS)
    assert len(missed) < 0.05 * len(FAULTY)


def test_only_noise_is_called_harmless():
    for row in FAULTY:
        found = explain(row["line"])
        if found.verdict == "harmless" and (row["cause"], found.pattern) not in SIDE_EFFECTS:
            assert causes_of(row["cause"]) <= {"bare-tcp-probe", "cancelled-request"}, row


@pytest.mark.parametrize(
    "carry",
    [
        "Mar  1 07:00:02 node1 etcd[812]: {}".format,
        "2026-03-01T07:00:02+0100 node1 etcd[812]: {}".format,
        "2026-03-01T07:00:02.123456789Z stderr F {}".format,
        "[pod/etcd-node1/etcd] {}".format,
        ">   `{}`\r".format,
        lambda line: line.replace('"', "\u201d"),
        lambda line: json.dumps({"log": line + "\n", "stream": "stderr", "time": "2026-03-01T07:00:02.1Z"}),
        lambda line: json.dumps({"_PID": "812", "MESSAGE": line, "__REALTIME_TIMESTAMP": "1772348402000000"}),
    ],
    ids=["journal", "journal-iso", "cri", "kubectl", "ticket", "word-processor", "docker", "journal-json"],
)
def test_the_carrier_makes_no_difference(carry):
    for row in ROWS:
        bare, carried = explain(row["line"]), explain(carry(row["line"]))
        assert (carried.pattern, carried.remote, carried.port) == (bare.pattern, bare.remote, bare.port), row
