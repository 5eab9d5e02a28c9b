"""What the log of the latest attempt changes in the finding that a service is down."""

import json
from datetime import timedelta

import pytest

from tests.unit import pki
from tests.unit.checks.test_log_findings import journal
from tests.unit.scene import Scene


def zap(level, msg, **fields):
    return json.dumps({"level": level, "msg": msg, **fields})


def systemd(ago, text):
    return journal(ago, text, "systemd[1]")


def under_systemd(ago, *lines, end="code=exited, status=1/FAILURE"):
    ending = [systemd(ago, f"etcd.service: Main process exited, {end}")] if end else []
    return [systemd(ago, "Starting etcd..."), *(journal(ago, line) for line in (BANNER, *lines)), *ending]


def in_a_pod(ago, *lines):
    return [f"{(pki.NOW - timedelta(seconds=ago)).isoformat()} stderr F {line}" for line in (BANNER, *lines)]


def diagnosed(log, layout="kubespray", end="crash", **scene_options):
    scene = Scene(layout, apiservers=0, **scene_options)
    getattr(scene["node2"], end)()
    scene["node2"].logs["etcd"] = log
    (finding,) = (each for each in scene.diagnose().findings if each.id.startswith("member.") and each.risk)
    return finding


BANNER = zap("info", "Running: ")
READY = zap("info", "ready to serve client requests")
KILLED = "code=killed, status=9/KILL"
BAD_WAL = zap("fatal", "discovery failed", error="walpb: crc mismatch")
DENIED = zap("fatal", "discovery failed", error=f"open /{'long/' * 90}db: permission denied")
# As etcd 3.3.11, 3.4.23 and 3.5.16 end on damaged data, without most of the stack.
ENDINGS = [
    ([BAD_WAL], "write-ahead log", "walpb: crc mismatch"),
    (["panic: cannot use none as id"], "write-ahead log", "cannot use none as id"),
    (
        [
            "panic: runtime error: makeslice: len out of range",
            "goroutine 1 [running]:",
            "github.com/coreos/etcd/wal.(*decoder).decodeRecord(0xc0001, 0xc0002)",
        ],
        "write-ahead log",
        "makeslice",
    ),
    (
        [zap("panic", "failed to open database", error="invalid database"), "panic: failed to open database"],
        "member/snap/db, is damaged",
        "failed to open database: invalid database",
    ),
    (
        ["unexpected fault address 0x7f38d4033000", "fatal error: fault", "[signal SIGBUS: bus error code=0x2]"],
        "member/snap/db, is damaged",
        "SIGBUS",
    ),
    (
        [
            "panic: recovering backend from snapshot error: snap: snapshot file doesn't exist",
            "\tpanic: runtime error: invalid memory address or nil pointer dereference",
        ],
        "older than its raft snapshot",
        "snapshot file doesn't exist",
    ),
    (
        [zap("fatal", "discovery failed", error="detected disallowed custom content in v2store")],
        "the v2 store has content",
        "disallowed custom content",
    ),
    ([DENIED], "may not read or write", json.loads(DENIED)["error"]),
    ([zap("warn", "failed to verify flags", error="bad value")], "refuses one of its settings", "bad value"),
]


@pytest.mark.parametrize(("layout", "carry"), [("kubespray", under_systemd), ("kubeadm", in_a_pod)])
@pytest.mark.parametrize(("lines", "cause", "quoted"), ENDINGS)
def test_a_start_that_cannot_work_is_not_offered(layout, carry, lines, cause, quoted):
    finding = diagnosed(carry(5, *lines), layout)
    assert (finding.id, finding.fix.mode.value, finding.fix.remedies) == ("member.down", "advice", ())
    assert cause in finding.summary and quoted in dict(finding.evidence)["log"]


@pytest.mark.parametrize(
    ("log", "layout"),
    [
        (under_systemd(5, READY, end=KILLED), "kubespray"),
        (under_systemd(6, BAD_WAL) + under_systemd(5, end=KILLED), "kubespray"),
        (
            under_systemd(5, READY, zap("error", "failed to remove file", error="input/output error"), end=KILLED),
            "kubespray",
        ),
        (under_systemd(5, "panic: something new"), "kubespray"),
        (in_a_pod(6, BAD_WAL) + in_a_pod(5, READY), "kubeadm"),
        (in_a_pod(9000, BAD_WAL) + in_a_pod(5), "kubeadm"),
        (in_a_pod(5, READY, zap("warn", "failed to read a file", error="open a: permission denied")), "kubeadm"),
        (in_a_pod(5, READY, zap("error", "Detected compaction hash mismatch")), "kubeadm"),
    ],
)
def test_a_member_that_was_merely_killed_is_started(log, layout):
    finding = diagnosed(log, layout)
    assert finding.fix.mode.value == "automatic" and "crc" not in str(finding.evidence)


def test_an_empty_error_is_not_quoted():
    finding = diagnosed(under_systemd(5, READY, f"{pki.NOW:%Y-%m-%d %H:%M:%S}.000000 C | etcdmain: <nil>"))
    assert "<nil>" not in f"{finding.summary} {finding.evidence}"


def test_the_error_is_quoted_also_from_where_it_arose():
    arose = zap("error", "problem loading JWT options", error="auth: invalid auth signature method")
    finding = diagnosed(under_systemd(5, arose, zap("fatal", "discovery failed", error="auth: invalid auth options")))
    assert [text.rpartition(": ")[2] for name, text in finding.evidence if name == "log"] == [
        "invalid auth signature method",
        "invalid auth options",
    ]


def test_an_attempt_that_has_only_begun_does_not_hide_the_last_one():
    assert "write-ahead log" in diagnosed(under_systemd(15, BAD_WAL) + under_systemd(0, end=None)).summary


def test_what_systemd_cannot_do_now_beats_an_earlier_incident():
    log = [*under_systemd(50, BAD_WAL), systemd(5, "etcd.service: Failed to load environment files: No such file")]
    assert "EnvironmentFile" in diagnosed(log).summary


def test_the_killer_is_named():
    oom = systemd(5, "etcd.service: A process of this unit has been killed by the OOM killer.")
    finding = diagnosed([*under_systemd(500, READY, end=None), oom, systemd(5, f"Main process exited, {KILLED}")])
    assert "out of memory" in finding.summary and finding.fix.mode.value == "automatic"


def test_a_stopped_member_gets_its_start_unless_its_last_one_failed():
    assert diagnosed(under_systemd(5, READY, end=None), end="stop").fix.mode.value == "on_request"
    finding = diagnosed(under_systemd(5, BAD_WAL), end="stop")
    assert (finding.id, finding.fix.mode.value) == ("member.stopped", "advice") and "write-ahead" in finding.summary


@pytest.mark.parametrize(("line", "mode"), [(DENIED, "automatic"), (BAD_WAL, "advice")], ids=["denied", "damaged"])
def test_a_later_edit_may_have_mended_anything_but_the_data(line, mode):
    scene = Scene(apiservers=0)
    node = scene["node2"]
    node.crash()
    node.logs["etcd"] = under_systemd(600, line)
    node.write(node.paths.config, node.read(node.paths.config))
    assert scene.diagnose().findings[0].fix.mode.value == mode


@pytest.mark.parametrize(("line", "is_started"), [(DENIED, True), (BAD_WAL, False)], ids=["denied", "damaged"])
def test_the_repair_of_another_cause_starts_it_unless_its_data_is_damaged(line, is_started):
    scene = Scene(apiservers=0)
    node = scene["node2"]
    node.crash()
    node.logs["etcd"] = under_systemd(5, line)
    node.set({"election-timeout": "5000 # ms"})
    cause = scene.diagnose().findings[0]
    assert cause.id.startswith("config.")
    assert ("Start" in [type(remedy).__name__ for remedy in cause.fix.remedies]) is is_started


def test_a_release_whose_check_is_faulty_is_blamed_and_not_the_data():
    finding = diagnosed(under_systemd(5, BAD_WAL), etcd="3.3.21")
    assert "checks its WAL wrongly" in finding.summary and "member remove" not in finding.fix.text


def test_kubelet_tells_why_there_is_no_new_container():
    scene = Scene("kubeadm", members=1, apiservers=0)
    scene["node1"].crash()
    scene["node1"].logs["etcd"] = in_a_pod(50, DENIED)
    evidence = scene.evidence()
    lines = [journal(9, 'failed to "StartContainer" for "etcd" with ErrImagePull', "kubelet[9]")]
    evidence["hosts"]["node1"]["inspected"]["kubelet_logs"] = {scene["node1"].paths.config: lines}
    finding = scene.diagnose(evidence).findings[0]
    assert "cannot be pulled" in finding.summary and dict(finding.evidence)["log"].startswith("kubelet: ")


def test_kube_apiserver_is_judged_by_the_same_table():
    scene = Scene()
    scene["node1"].crash("kube-apiserver")
    scene["node1"].logs["kube-apiserver"] = [journal(5, "Error: unknown flag: --insecure-port")]
    finding = scene.diagnose().findings[0]
    assert (finding.id, finding.fix.mode.value) == ("apiserver.down", "advice")
    assert finding.summary == "kube-apiserver on node1 is down: it refuses one of its settings."


@pytest.mark.parametrize(("layout", "carry"), [("kubespray", under_systemd), ("kubeadm", in_a_pod)])
def test_words_that_no_table_knows_are_the_summary_and_bar_a_third_start(layout, carry):
    first, second = (zap("fatal", "gave up", error=f"no luck with thing {number}") for number in (1, 2))
    finding = diagnosed(carry(15, first) + carry(5, second), layout)
    assert finding.summary == 'etcd on node2 has crashed with "gave up: no luck with thing 2".'
    assert (finding.fix.mode.value, finding.fix.remedies) == ("advice", ())


@pytest.mark.parametrize(
    "log",
    [
        under_systemd(15, "panic: one thing") + under_systemd(5, "panic: another"),
        under_systemd(15, READY, "panic: one thing") + under_systemd(5, READY, "panic: one thing"),
        under_systemd(15, end=KILLED) + under_systemd(5, end=KILLED),
        under_systemd(3015, "panic: one thing") + under_systemd(3005, "panic: one thing"),
    ],
    ids=["other-words", "served", "killed", "long-ago"],
)
def test_two_deaths_that_need_not_repeat_bar_no_start(log):
    assert diagnosed(log).fix.mode.value == "automatic"


@pytest.mark.parametrize(
    ("in_the_journal", "in_the_file", "words"),
    [
        ([], [("fatal", "illegal v2store content")], "illegal v2store content"),
        (["panic: invalid freelist page: 3, page type is leaf"], [], "invalid freelist page"),
    ],
)
def test_a_member_that_logs_to_a_file_is_heard_in_both_places(in_the_journal, in_the_file, words):
    def written(ago, level, message):
        return zap(level, message, ts=(pki.NOW - timedelta(seconds=ago)).isoformat())

    scene = Scene(apiservers=0)
    scene["node2"].crash()
    lines = [systemd(60, "Stopped etcd."), *under_systemd(60, *in_the_journal)]
    scene["node2"].logs["etcd"] = [line for line in lines if BANNER not in line]
    file = [
        written(900, "info", "Running: "),
        written(899, "fatal", "an old fault"),
        written(59.8, "info", "Running: "),
    ]
    evidence = scene.evidence()
    file += [written(59.7, *line) for line in in_the_file]
    evidence["hosts"]["node2"]["inspected"]["log_files"] = {"etcd.service": file}
    assert words in dict(scene.finding(evidence).evidence)["log"]


def test_a_log_file_that_cannot_be_opened_is_named():
    line = 'failed to verify flags: open sink "/var/log/etcd/etcd.log": open /var/log/etcd/etcd.log: permission denied'
    assert diagnosed(under_systemd(60, line)).summary == "etcd on node2 has crashed: it cannot open its log file."


def test_lost_data_is_shown_by_the_message_and_not_by_the_raw_line():
    scene, error = Scene(apiservers=0), "member a2 has already been bootstrapped"
    scene["node2"].crash()
    scene["node2"].logs["etcd"] = under_systemd(5, zap("fatal", "discovery failed", error=error, stacktrace="main"))
    evidence = scene.evidence()
    for storage in evidence["hosts"]["node2"]["inspected"]["storage"].values():
        storage.update(has_wal=False, member_id=None, cluster_id=None)
    (finding,) = scene.findings(evidence)
    assert (finding.id, dict(finding.evidence)["log"]) == ("member.data_lost", f"discovery failed: {error}")
