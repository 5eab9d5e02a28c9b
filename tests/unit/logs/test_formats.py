"""A log gives the same result however it was saved."""

import json
from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.filter.explain_log import explain_log
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.logs.entries import entries
from plugins.plugin_utils._core.formats.logs.files import read_lines
from plugins.plugin_utils._core.formats.logs.groups import group_lines

START = datetime(2026, 3, 1, 7, tzinfo=timezone.utc)
MESSAGES = {
    '{"level":"info","msg":"Running: ","args":["etcd"]}': "starting",
    '{"level":"warn","msg":"rejected connection","remote-addr":"192.0.2.1:40000","error":"EOF"}': "bare-connection",
    "2026-03-01 07:00:00.000000 C | etcdmain: walpb: crc mismatch": "wal-damaged",
    "panic: something new": "fatal",
    "goroutine 1 [running]:": "stack-trace",
    "\tgo.etcd.io/etcd/server/v3/etcdmain/main.go:40 +0x105": "stack-trace",
    "etcd.service: Failed with result 'exit-code'.": "unit-failed",
    "Stopped etcd.service - etcd.": "unit-routine",
    "something new": "unknown",
}


def fields(message):
    return {"TID": "1", "__REALTIME_TIMESTAMP": "1772348400000000", "_HOSTNAME": "node1", "MESSAGE": message}


def docker(piece):
    return json.dumps({"log": piece, "stream": "stderr", "time": "2026-03-01T07:00:00.1Z"})


def export(message):
    return "__CURSOR=s=1;i=2\n" + "".join(f"{name}={value}\n" for name, value in fields(message).items())


def binary_export(message):
    coloured = f"\x1b[0m{message}"
    return f"__CURSOR=s=1;i=2\nMESSAGE\n{len(coloured).to_bytes(8, 'little').decode()}{coloured}\n_PID=1\n"


CRI = "2026-03-01T07:00:00.123456789Z"
FORMATS = {
    "cat": "{}".format,
    "short": "Mar 01 07:00:00 node1 etcd[8]: {}".format,
    "no-hostname": "Mar 01 07:00:00 etcd[8]: {}".format,
    "short-full": "Sun 2026-03-01 07:00:00 CET node1 (etcd)[8]: {}".format,
    "short-iso": "2026-03-01T07:00:00+0000 node1 etcd[8]: {}\n-- Boot 0123abcd --".format,
    "short-monotonic": "[   12.345678] node1 etcd[8]: {}".format,
    "short-delta": "[   12.345678 <    0.000100 >] node1 etcd[8]: {}".format,
    "short-unix": "1772348400.000000 node1 etcd[8]: {}".format,
    "with-unit": "Sun 2026-03-01 07:00:00 UTC node1 etcd.service[8]: {}".format,
    "verbose": "Sun 2026-03-01 07:00:00.000000 UTC [s=1f;i=2]\n    _PID=8\n    MESSAGE={}\n    _UID=0".format,
    "export": export,
    "export-binary": binary_export,
    "json": lambda message: json.dumps(fields(message)),
    "json-bytes": lambda message: json.dumps(fields(list(message.encode()))),
    "json-pretty": lambda message: json.dumps(fields(message), indent="\t", separators=(",", " : ")),
    "json-sse": lambda message: f"data: {json.dumps(fields(message))}\n",
    "json-seq": lambda message: f"\x1e{json.dumps(fields(message))}",
    "kubectl-timestamps": f"{CRI} {{}}\n{CRI} ".format,
    "kubectl-prefix": "[pod/etcd-node1/etcd] {}".format,
    "kubectl-both": f"[pod/etcd-node1/etcd] {CRI} {{}}".format,
    "cri-pieces": lambda message: f"{CRI} stderr P {message[:9]}\n{CRI} stdout F \n{CRI} stderr F {message[9:]}",
    "docker-pieces": lambda message: docker(message[:9]) + "\n" + docker(message[9:] + "\n"),
    "paste": "> {}\r".format,
}


@pytest.fixture
def result(tmp_path):
    def read(lines):
        (tmp_path / "log").write_text("\n".join(lines))
        counts = Counter()
        for group in group_lines(read_lines(tmp_path / "log")):
            counts[group.explanation.pattern] += group.count
        return counts

    return read


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_result(result, name):
    assert result(map(FORMATS[name], MESSAGES)) == Counter(MESSAGES.values())


@pytest.mark.parametrize("name", FORMATS)
def test_the_filter_answers_each_line_and_each_fault_once(name):
    lines = "\n".join(map(FORMATS[name], MESSAGES)).split("\n")
    answers = explain_log(lines)
    assert [answer["line"] for answer in answers] == lines
    assert sum(answer["verdict"] == "fault" for answer in answers) == 3


@pytest.mark.parametrize("text", ["Dear all,\nsee you on Monday.", '{"a": 1}', "Mar 01 07:00:00 node1 cron[8]: hello"])
def test_a_log_in_which_no_line_can_be_read_is_an_error(result, text):
    with pytest.raises(RaftmendError, match=r"Cannot read the log .*log: none of its lines"):
        result([text])


def stops(count, minutes, hosts=("node1",)):
    times = (START + timedelta(minutes=minutes * number) for number in range(count))
    said = '{"level":"info","msg":"received signal; shutting down"}'
    return [f"{time.isoformat()} {host} etcd[8]: {said}" for time in times for host in hosts]


@pytest.mark.parametrize(
    ("lines", "faults"),
    [
        (stops(20, 3), 16),
        (stops(20, 3)[::-1], 16),
        (stops(4, 1), 0),
        (stops(20, 24 * 60), 0),
        (stops(2, 1, ["node1", "node2", "node3"]), 0),
        ([f"etcd.service: Scheduled restart job, restart counter is at {number}." for number in range(5)], 1),
    ],
    ids=["twenty-in-an-hour", "newest-first", "a-few", "daily", "rolling", "without-times"],
)
def test_many_restarts_are_a_fault(result, lines, faults):
    assert result(lines)["many-restarts"] == faults
    assert sum(answer["verdict"] == "fault" for answer in explain_log(lines)) == faults


@pytest.mark.parametrize("stamp", ["[{seconds:12.6f}]", "[{seconds:12.6f} <    1.000000 >]", "Mär {time:%d %H:%M:%S}"])
@pytest.mark.parametrize("said", ["Stopping etcd...", "etcd.service: Scheduled restart job, restart counter is at 1."])
@pytest.mark.parametrize(("minutes", "faults"), [(1, 4), (24 * 60, 0)])
def test_restarts_are_timed_without_a_date_too(result, stamp, said, minutes, faults):
    gaps = [timedelta(minutes=minutes * number) for number in range(8)]
    lines = [f"{stamp.format(seconds=gap.total_seconds(), time=START + gap)} n1 systemd[1]: {said}" for gap in gaps]
    assert result(lines)["many-restarts"] == faults


def test_containers_that_start_once_each_have_not_restarted(result):
    assert result([f'etcd{number}-1  | {{"level":"info","msg":"Running: "}}' for number in range(5)]) == {"starting": 5}


@pytest.mark.parametrize(
    ("said", "pattern"),
    [
        ("kernel: Out of memory: Killed process 1234 ({}) total-vm:100kB", "out-of-memory"),
        ("systemd[1]: {}.service: Failed with result 'exit-code'.", "unit-failed"),
        ("kubelet[9]: back-off 5m0s restarting failed container={} pod=web_default(1)", "crash-loop"),
    ],
)
def test_the_crash_of_another_program_is_no_fault(result, said, pattern):
    for name, expected in (("etcd", pattern), ("java", "other-program")):
        assert result([f"Mar 01 07:00:00 node1 {said.format(name)}"]) == {expected: 1}


@pytest.mark.parametrize(
    ("message", "error", "verdict"),
    [
        ("setting up serving from embedded etcd failed.", "http: Server closed", "harmless"),
        ("setting up serving from embedded etcd failed.", "mux: server closed", "harmless"),
        ("setting up serving from embedded etcd failed.", "accept tcp: use of closed network connection", "harmless"),
        ("setting up serving from embedded etcd failed.", "tls: no certificates configured", "fault"),
        ("failed to send watch response to gRPC stream", "code = Unavailable desc = transport is closing", "harmless"),
    ],
)
def test_an_orderly_end_is_no_fault(message, error, verdict):
    (answer,) = explain_log([json.dumps({"level": "error", "msg": message, "error": error})])
    assert answer["verdict"] == verdict


@pytest.mark.parametrize(("release", "pattern"), [("3.3.21", "wal-check-faulty"), ("3.3.22", "wal-damaged")])
def test_the_release_that_wrote_a_log_counts(result, release, pattern):
    stamp = "2026-03-01 07:00:00.000000"
    assert result([f"{stamp} I | etcdmain: etcd Version: {release}", f"{stamp} C | etcdmain: walpb: crc mismatch"])[
        pattern
    ]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(sorted(FORMATS)), max_size=3), st.integers(0, 200), st.text(max_size=4))
def test_mixed_and_garbled_formats_never_raise(names, place, noise):
    text = "\n".join(FORMATS[name]("panic: x") for name in names)
    lines = (text[:place] + noise + text[place + 3 :]).split("\n")
    assert all(0 <= entry.position < len(lines) for entry in entries(lines))
    assert len(explain_log(lines)) == len(lines)
