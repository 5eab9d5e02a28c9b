import json
from datetime import timedelta
from pathlib import Path

import pytest

from plugins.plugin_utils._core.diagnosis.checks.log.symptoms import FINDINGS_BY_CAUSE
from plugins.plugin_utils._core.diagnosis.checks.member.fatal_lines import fatal_lines
from plugins.plugin_utils._core.formats.logs.patterns import cause_descriptions
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.run import Run
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from plugins.plugin_utils._core.reports.plan import closing
from tests.unit import pki
from tests.unit.scene import Scene, outline

OUTSIDE = "198.51.100.7"
UNKNOWN_CA = "tls: failed to verify certificate: x509: certificate signed by unknown authority"
BAD_CERTIFICATE = "remote error: tls: bad certificate"


def journal(ago, text, writer="etcd[100]"):
    return f"{pki.NOW - timedelta(seconds=ago):%Y-%m-%dT%H:%M:%S}+0000 node {writer}: {text}"


def rejected(source, error="EOF", ages=range(40, 0, -2)):
    fields = {"level": "warn", "msg": "rejected connection on client endpoint", "remote-addr": f"{source}:40000"}
    return [journal(ago, json.dumps(fields | {"server-name": "", "error": error})) for ago in ages]


def from_logs(scene, **options):
    return [each for each in scene.diagnose(**options).findings if each.id.startswith("log.")]


def run_haproxy(node, ago=3000):
    process = {"pid": 300, "program": "haproxy", "args": ["haproxy"], "started": pki.NOW.timestamp() - ago}
    node.processes["haproxy"] = node.processes["etcd"] | process | {"cgroup": "/haproxy.service"}


def test_a_balancer_gets_a_listener_on_every_member():
    scene = Scene("kubeadm", apiservers=0)
    scene["node2"].logs["etcd"] = rejected(OUTSIDE)
    (finding,) = from_logs(scene, metrics_port=2391)
    assert outline(finding) == "log.eof_noise info node2 on_request"
    assert ("log", f"node2, from {OUTSIDE}: 20 lines in 38 s, about one every 2 s") in finding.evidence
    assert [edit.value for remedy in finding.fix.remedies for edit in remedy.edits] == [
        f"http://127.0.0.1:2381,http://203.0.113.{number}:2391" for number in (11, 12, 13)
    ]
    assert "`server node3 203.0.113.13:2379 check port 2391`" in finding.fix.text


def test_the_repair_prints_the_check_even_if_no_noise_has_come_since_the_restarts():
    scene, options = Scene("kubeadm", apiservers=0), Options(allow=("log.eof_noise",))
    scene["node2"].logs["etcd"] = rejected(OUTSIDE)
    before = scene.diagnose()
    plan = make_plan(before.model, requests_for_repair(before, options), options)
    run = Run("1", "repair", {}, [plan], changes=3, found=[(each.id, each.hosts) for each in before.findings])
    scene["node2"].logs["etcd"] = []
    text = closing(run, scene.diagnose(), [], check_mode=False)
    assert "`server node3 203.0.113.13:2379 check port 2381`" in text.partition("NEXT")[2]
    assert "fixed" not in text


@pytest.mark.parametrize(
    ("etcd", "listener", "says"),
    [
        ("3.2.21", None, "check-ssl"),
        ("3.5.16", "http://0.0.0.0:9379", "check port 9379"),
        ("3.5.16", "https://203.0.113.11:2381", "raftmend_metrics_port"),
    ],
)
def test_no_listener_is_added_where_it_cannot_or_need_not_be(etcd, listener, says):
    scene = Scene(members=1, apiservers=0, etcd=etcd)
    if listener:
        scene["node1"].set({"listen-metrics-urls": listener})
        scene["node1"].start()
    scene["node1"].logs["etcd"] = rejected(OUTSIDE)
    (finding,) = from_logs(scene)
    assert outline(finding) == "log.eof_noise info node1 advice" and says in finding.fix.text


def test_an_old_apiserver_is_blamed_only_for_its_first_endpoint():
    scene = Scene(etcd="3.3.11", kubernetes="1.9.8")
    run_haproxy(scene["node1"])
    scene["node1"].logs["etcd"] = scene["node2"].logs["etcd"] = rejected("203.0.113.11")
    apiserver, balancer = from_logs(scene)
    assert apiserver.hosts == ("node1",) and "/healthz/ping" in apiserver.fix.text
    assert balancer.hosts == ("node2",) and "haproxy" in dict(balancer.evidence)["likely"]


def test_the_start_of_an_apiserver_raises_nothing():
    scene = Scene()
    scene["node1"].start("kube-apiserver")
    scene["node2"].logs["etcd"] = rejected("203.0.113.11", ages=[25, 24, 24, 23, 10])
    assert from_logs(scene) == []


def test_the_dials_of_a_member_that_keeps_crashing_are_no_balancer():
    scene = Scene(apiservers=0)
    scene["node2"].logs["etcd"] = sorted(rejected("203.0.113.13") + rejected(OUTSIDE))
    assert "node3" in from_logs(scene)[0].summary
    scene["node3"].crash()
    (finding,) = from_logs(scene)
    assert OUTSIDE in finding.summary and "node3" not in finding.summary


def test_a_peer_that_has_lost_its_key_is_not_taken_for_a_health_check():
    scene = Scene(apiservers=0)
    scene["node2"].logs["etcd"] = rejected(scene["node1"].address)
    assert [finding.id for finding in from_logs(scene)] == ["log.eof_noise"]
    del scene["node1"].files["/etc/ssl/etcd/ssl/member-node1-key.pem"]
    assert from_logs(scene) == []


def test_a_bad_client_is_a_fault_amid_the_noise():
    scene = Scene()
    scene["node2"].logs["etcd"] = sorted(rejected(OUTSIDE) * 10 + rejected(OUTSIDE, UNKNOWN_CA, [35, 25, 15]))
    fault, noise = from_logs(scene)
    assert [outline(fault), noise.id] == ["log.client_refused warning node2 advice", "log.eof_noise"]
    assert OUTSIDE in fault.summary and '"certificate signed by unknown authority"' in fault.summary


@pytest.mark.parametrize(
    ("error", "ages", "severity"),
    [
        (UNKNOWN_CA, [10], "info"),
        ("tls: first record does not look like a TLS handshake", [14, 13, 12, 10], "info"),
        ("tls: first record does not look like a TLS handshake", [90, 60, 30, 1], "warning"),
        (BAD_CERTIFICATE, [1500, 1200, 900, 600, 290], "warning"),
    ],
)
def test_only_what_keeps_on_is_a_warning(error, ages, severity):
    scene = Scene()
    scene["node1"].logs["etcd"] = rejected(OUTSIDE, error, ages)
    assert list(map(outline, from_logs(scene))) == [f"log.client_refused {severity} node1 advice"]


@pytest.mark.parametrize("error", ["EOF", UNKNOWN_CA])
@pytest.mark.parametrize(
    "since",
    [
        lambda scene: scene["node2"].start(),
        lambda scene: scene["node2"].reissue(scene["node2"].paths.server_cert),
        lambda scene: scene["node3"].reissue(scene["node3"].paths.client_cert),
        lambda scene: run_haproxy(scene["node3"], ago=30),
        lambda scene: scene["node2"].logs.update(etcd=rejected("203.0.113.13", UNKNOWN_CA, range(900, 800, -2))),
    ],
    ids=["restart", "fix here", "fix there", "client restarted", "long ago"],
)
def test_the_past_raises_nothing(error, since):
    scene = Scene()
    scene["node2"].logs["etcd"] = rejected("203.0.113.13", error, range(100, 59, -1))
    assert from_logs(scene)
    since(scene)
    assert from_logs(scene) == []


def test_a_neighbours_restart_raises_nothing():
    scene = Scene()
    said = [
        "dial tcp 203.0.113.13:2380: connect: connection refused",
        "peer 1 became inactive",
        "etcdserver: no leader",
    ]
    scene["node2"].logs["etcd"] = [journal(ago, text) for ago in range(20, 10, -1) for text in said]
    assert from_logs(scene) == [] and scene.findings() == []


def test_lines_are_symptoms_of_the_finding_that_explains_them():
    scene = Scene()
    node = scene["node2"]
    node.reissue(node.paths.server_cert, sans=["localhost", "127.0.0.1"])
    node.logs["etcd"] = sorted(rejected("203.0.113.11", BAD_CERTIFICATE) + rejected(OUTSIDE, BAD_CERTIFICATE, [3, 2]))
    finding = scene.finding()
    assert finding.id == "cert.san_missing"
    assert '22 "bad certificate" lines in node2\'s log' in finding.symptoms


def test_a_members_own_fault_does_not_hide_an_outside_clients():
    scene = Scene()
    node = scene["node2"]
    node.reissue(node.paths.server_cert, days=-1)
    node.logs["etcd"] = rejected(OUTSIDE, "x509: certificate has expired or is not yet valid")
    assert [each.id for each in scene.findings()] == ["cert.expired", "log.client_refused"]


def test_only_known_causes_are_tied():
    assert set(FINDINGS_BY_CAUSE) <= set(cause_descriptions())


EXITED = journal(5, "etcd.service: Main process exited, code=exited, status=2/INVALIDARGUMENT", "systemd[1]")
KILLED = "etcd.service: Main process exited, code=killed, status=9/KILL"
FATAL = '{"level":"fatal","msg":"discovery failed","error":"wal: crc mismatch","stacktrace":"main.main"}'


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ([journal(5, FATAL), EXITED], "discovery failed: wal: crc mismatch"),
        ([journal(5, "panic: page 3 is bad"), journal(5, "  /go/bolt/db.go:12 +0x1"), EXITED], "panic: page 3 is bad"),
        (
            [journal(5, "flag provided but not defined: -x"), journal(5, "  Show the help."), EXITED],
            "flag provided but not defined: -x",
        ),
        ([journal(500, FATAL), journal(6, "slow fdatasync"), journal(5, KILLED, "systemd[1]")], KILLED),
    ],
)
def test_fatal_lines(log, words):
    scene = Scene()
    scene["node2"].crash()
    scene["node2"].logs["etcd"] = [*log, journal(0, "etcd.service: Scheduled restart job", "systemd[1]")]
    assert fatal_lines(scene.diagnose().model.members[1]) == [words]


def test_a_real_kubelets_lines_tell_why_a_pod_dies():
    scene = Scene("kubeadm", members=1, apiservers=0)
    scene["node1"].crash()
    recorded = (Path(__file__).parents[1] / "logs/kubelet-1.34.txt").read_text().splitlines()
    evidence = scene.evidence()
    lines = [journal(9, line.partition("]: ")[2], "kubelet[9]") for line in recorded]
    evidence["hosts"]["node1"]["inspected"]["kubelet_logs"] = {scene["node1"].paths.config: lines}
    diagnosis = scene.diagnose(evidence)
    assert '1 "CrashLoopBackOff" line in kubelet\'s log on node1' in diagnosis.findings[0].symptoms
    (words,) = fatal_lines(diagnosis.model.members[0])
    assert words.startswith("kubelet: ") and "failed startup probe" in words
