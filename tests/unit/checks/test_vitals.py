"""Members that keep being ended, and those that are out of file descriptors."""

import json
import random

import pytest

from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.discovery.ends.unit import unit_ends
from plugins.plugin_utils._core.discovery.requests.vitals import vitals_request
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit import pki
from tests.unit.scene import Scene, outline

NOW = pki.NOW.timestamp()
AGAIN = "etcd.service: Scheduled restart job, restart counter is at 1."
KILL = ("etcd.service: Main process exited, code=killed, status=9/KILL", AGAIN)
TERM = ("etcd.service: Deactivated successfully.", AGAIN)
STOP = ("Stopping etcd.service - etcd...", "etcd.service: Deactivated successfully.", "Stopped etcd.service - etcd.")
PANIC = ("etcd.service: Main process exited, code=exited, status=2/INVALIDARGUMENT", AGAIN)
TIMEOUT = ("etcd.service: start operation timed out. Terminating.", "etcd.service: Failed with result 'timeout'.")
OOM = ("etcd.service: A process of this unit has been killed by the OOM killer.", *KILL)
READY = json.dumps({"level": "info", "msg": "ready to serve client requests"})
WARNING = "member.keeps_restarting warning node2 advice"


def journal(ending, ages, ready=True, running=True):
    """systemd's lines for processes that each ended this many seconds ago."""
    starting = ["Starting etcd.service - etcd...", *["Started etcd.service - etcd."] * ready]
    lines = [[NOW - ages[0] - 3, text] for text in starting]
    for age in ages:
        lines += [[NOW - age, text] for text in ending]
        lines += [[NOW - age + 1, text] for text in starting if running or age != ages[-1]]
    return lines


def evidence_with(scene, **vitals):
    evidence = scene.evidence()
    inspected = evidence["hosts"]["node2"]["inspected"]
    inspected["vitals"] = dict.fromkeys(inspected["members"], vitals)
    return evidence


def findings(scene, **vitals):
    return scene.findings(evidence_with(scene, **vitals))


def of_unit(ending, ages, scene=None, ready=True, state=(), **history):
    scene = scene or Scene()
    scene["node2"].states["etcd"].update({"Type": "notify", **dict(state)})
    lines = journal(ending, ages, ready, "etcd" in scene["node2"].processes)
    return findings(scene, history={"systemd": lines, "kernel": [], "jobs": [], **history})


def of_pod(events, last_log=(READY,), scene=None, **history):
    starts = [NOW - 400, NOW - 300, NOW - 200, NOW - 100]
    runtime = [[start + 80, event] for start in starts[:-1] for event in events]
    facts = {"starts": starts, "is_running": True, "runtime": runtime, "last_log": list(last_log)}
    return findings(scene or Scene("kubeadm"), history={"kernel": [], "kubelet": [], "jobs": [], **facts, **history})


@pytest.mark.parametrize(
    ("ending", "ages", "words"),
    [
        (KILL, [40, 35, 30], "killed with SIGKILL, by another process"),
        (TERM, [900, 500, 30], "killed with SIGTERM"),
        (("etcd.service: Main process exited, code=exited, status=137/n/a", AGAIN), [90, 60, 30], "SIGKILL"),
        (("etcd.service: main process exited, code=killed, status=9/KILL",), [90, 60, 30], "SIGKILL"),
        (OOM, [3000, 1000], "by the OOM killer"),
        (("etcd.service: systemd-oomd killed 9 process(es) in this unit.", *KILL), [90, 30], "systemd-oomd"),
        (PANIC, [3000, 2000, 1000], "crashing by itself"),
        (STOP, [930, 630, 330, 30], "restarted through systemd"),
        (STOP, [3000, 2900, 2000, 1700, 900, 850, 400, 30], "restarted through systemd"),
    ],
)
def test_who_ends_a_unit(ending, ages, words):
    (finding,) = of_unit(ending, ages)
    assert outline(finding) == WARNING
    assert words in finding.summary


@pytest.mark.parametrize(
    ("ending", "ages"),
    [
        (KILL, [60, 30]),
        (KILL, [940, 935, 930]),
        (OOM, [30]),
        (STOP, [50, 45, 40, 35, 30]),
        (STOP, [2000, 1800, 900, 200, 30]),
        (STOP, [1200, 1140, 1080, 1020]),
        (TIMEOUT, [300, 200, 100]),
        (("etcd.service: Watchdog timeout (limit 30s)!", *PANIC), [110, 70, 30]),
    ],
    ids=["twice", "long-ago", "once", "in-a-row", "now-and-then", "rhythm-has-ceased", "quorum-is-back", "no-watchdog"],
)
def test_what_is_no_fault(ending, ages):
    assert of_unit(ending, ages) == []


@pytest.mark.parametrize(
    ("line", "limit", "words", "lifted"),
    [
        ("Watchdog timeout (limit 30s)!", "WatchdogUSec", "has WatchdogSec=", "WatchdogSec=0"),
        ("Service reached runtime time limit. Stopping.", "RuntimeMaxUSec", "Sec=30s", "RuntimeMaxSec=infinity"),
    ],
)
def test_a_time_limit_is_blamed_while_the_unit_has_it(line, limit, words, lifted):
    ending, others = (f"etcd.service: {line}", *PANIC), {"WatchdogUSec": "1h", "RuntimeMaxUSec": "1h"}
    (finding,) = of_unit(ending, [50, 20], state={limit: "30s"})
    assert outline(finding) == WARNING
    assert words in finding.summary and lifted in finding.fix.text
    assert of_unit(ending, [50, 20], state={**others, limit: "infinity"}) == []


def test_a_crash_loop_that_was_mended_is_quiet():
    assert of_unit(PANIC, [50, 40, 30], ready=False) == []
    assert of_unit(PANIC, [50, 40, 30], state={"Type": "simple"}) == []


@pytest.mark.parametrize(("ending", "ages"), [(KILL, [90, 80, 70]), (STOP, [160, 100, 40 + 21, 20])])
def test_ends_before_a_change_of_its_files_are_forgotten(ending, ages):
    scene = Scene()
    scene["node2"].reissue(scene["node2"].paths.server_cert)
    assert of_unit(ending, ages, scene) == []


def test_so_are_those_before_a_drop_in_was_removed():
    assert of_unit(OOM, [90, 60], drop_ins_changed=NOW - 50) == []


def test_a_member_that_serves_and_never_counts_as_started():
    found = of_unit(TIMEOUT, [130, 30], ready=False, state={"ActiveState": "activating"})
    assert len(found) == 1
    assert "start timeout" in " ".join([found[0].summary, *found[0].symptoms])


def test_the_kernel_tells_an_oom_kill_from_another():
    kernel = [[NOW - age, "Memory cgroup out of memory: Killed process 7 (etcd) total-vm:1kB"] for age in (90, 30)]
    (finding,) = of_unit(KILL, [90, 30], state={"MemoryMax": str(512 << 20)}, kernel=kernel)
    assert "memory limit of 512 MiB" in finding.summary


def test_a_timer_is_blamed_only_if_it_ran_at_those_moments():
    ages = [700, 130, 30]
    timer = {"kind": "timer", "place": "tidy.timer", "does": "stop", "active": True}
    (finding,) = of_unit(STOP, ages, jobs=[{**timer, "runs": [NOW - age - 1 for age in ages]}])
    assert "restarted by the timer tidy.timer" in finding.summary
    assert of_unit(STOP, ages, jobs=[{**timer, "runs": [NOW - 31]}]) == []


def test_a_timer_that_has_been_stopped_is_history():
    ages = [930, 630, 330, 30]
    timer = {"kind": "timer", "place": "tidy.timer", "does": "stop", "active": False}
    assert of_unit(STOP, ages, jobs=[{**timer, "runs": [NOW - age for age in ages]}]) == []


def test_a_cron_job_is_blamed_only_for_a_rhythm():
    cron = [{"kind": "cron", "place": "/etc/cron.d/tidy:2", "does": "stop"}]
    (finding,) = of_unit(STOP, [630, 330, 30], jobs=cron)
    assert "cron job in /etc/cron.d/tidy:2" in finding.summary
    assert of_unit(STOP, [2000, 330, 30], jobs=cron) == []


@pytest.mark.parametrize(("ending", "mode"), [(KILL, "automatic"), (OOM, "advice")])
def test_caught_between_two_starts_it_is_the_same_finding(ending, mode):
    scene = Scene()
    scene["node2"].crash()
    (finding,) = of_unit(ending, [30, 20, 5], scene)
    assert outline(finding) == f"member.keeps_restarting critical node2 {mode}"


def test_a_repair_starts_one_that_systemd_has_given_up():
    scene = Scene()
    scene["node2"].crash()
    history = {"systemd": journal(KILL, [30, 20, 5], running=False), "kernel": [], "jobs": []}
    diagnosis = scene.diagnose(evidence_with(scene, history=history))
    plan = make_plan(diagnosis.model, requests_for_repair(diagnosis, Options()), Options())
    assert not plan.refusals
    assert "node2" in [step.host for step in plan.steps]


def said(message, level="info", second=0):
    return json.dumps({"level": level, "ts": f"2026-01-01T00:00:{second:02}Z", "msg": message})


@pytest.mark.parametrize(
    ("events", "last_log", "words"),
    [
        (["exit"], [READY], "killed with SIGKILL"),
        ([], [READY], "killed with SIGKILL"),
        (["exit"], [READY, said("received signal; shutting down")], "killed with SIGTERM"),
        (["exit"], [READY, "panic: runtime error: index out of range"], "crashing by itself"),
        (["oom", "exit"], [READY], "OOM killer"),
        (["stop", "exit", "sandbox"], [READY], "sandbox dies"),
        (["stop", "exit"], [READY, said("received signal; shutting down")], "by kubelet"),
        ([], [said("/health error", "warn"), said("received signal; shutting down", second=9)], "by kubelet"),
    ],
)
def test_who_ends_a_pod(events, last_log, words):
    (finding,) = of_pod(events, last_log)
    assert outline(finding) == WARNING
    assert words in finding.summary


def test_a_sandbox_that_the_journal_has_just_after_its_container():
    runtime = [
        [NOW - age + late, event] for age in (300, 200, 100) for late, event in ((-1, "stop"), (0.01, "sandbox"))
    ]
    (finding,) = of_pod([], runtime=runtime)
    assert "sandbox dies" in finding.summary


def test_a_pod_that_failed_to_start_and_now_runs_is_quiet():
    assert of_pod(["exit"], [said("starting an etcd server"), said("discovery failed", "fatal")]) == []


def test_one_kill_after_a_crash_loop_is_one_kill():
    runtime = [[NOW - 399.5, "exit"], [NOW - 299.5, "exit"], [NOW - 120, "exit"]]
    assert of_pod([], runtime=runtime) == []


def test_probes_that_failed_before_a_peer_came_back_are_history():
    scene = Scene("kubeadm")
    scene["node3"].start()
    assert of_pod(["stop", "exit"], scene=scene) == []


def test_three_stops_with_crictl_are_quiet():
    assert of_pod(["halt", "exit"]) == []


def test_a_unit_that_has_never_ended_is_not_asked_for_its_history():
    scene = Scene()
    scene["node2"].states["etcd"]["InactiveEnterTimestampMonotonic"] = "5000000"
    asked = [vitals_request(member, Options()) for member in build_model(scene.evidence()).members]
    assert ["unit" in each for each in asked] == [False, True, False]


def test_any_order_of_systemds_lines_gives_ends_in_order():
    rng, texts = random.Random(1), [text for _time, text in journal((*OOM, *STOP, *PANIC, *TIMEOUT, ""), [1])]
    for _unused in range(300):
        times = [end.time for end in unit_ends(list(enumerate(rng.choices(texts, k=20))), [], notifies=True)]
        assert times == sorted(set(times))


def held(count, limit=1024, port=2379, **holder):
    listener = ["203.0.113.12", port]
    return {
        "open": count + 30,
        "limit": limit,
        "accepted": [{"listener": listener, "count": count}],
        "connections": [{"listener": listener, "remote": "203.0.113.11", "count": count, **holder}],
    }


@pytest.mark.parametrize(
    ("facts", "severity", "words"),
    [
        (held(874), "critical", "203.0.113.12:2379 takes no new connection: its limit is 1024, and a client on node1"),
        (
            held(106, 256, pid=7, program="leak", unit="a.service"),
            "critical",
            "leak (process 7 in a.service) holds 106",
        ),
        (held(994, port=2380), "critical", "is out of file descriptors: "),
        (held(800), "warning", "nearly out"),
        ({"open": 900, "limit": 1024}, "warning", "it has 900 open"),
    ],
)
def test_out_of_file_descriptors(facts, severity, words):
    (finding,) = findings(Scene(), open_files=facts)
    assert outline(finding) == f"member.file_descriptors {severity} node2 advice"
    assert words in finding.summary


def test_many_connections_within_the_limit_are_quiet():
    assert findings(Scene(), open_files=held(700)) == []
