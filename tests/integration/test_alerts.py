"""The shipped alert rules, in promtool, on the metrics that a diagnosis writes."""

import os
import re
import subprocess

import pytest
import yaml

from tests.integration.test_reports import program
from tests.tools.installing import BIN, CHECKOUT, link
from tests.unit import pki
from tests.unit.reports.samples import broken, outputs
from tests.unit.scene import Scene

pytestmark = pytest.mark.minutes(1)

RULES = CHECKOUT / "docs/prometheus/alerts.yml"
NOW, HOUR = int(pki.NOW.timestamp()), 3600
SOURCE = {"instance": "ops:9100", "job": "node"}
TIMER = {"installed": True, "is_active": True, "is_enabled": True, "service_result": "success", "missing": []}


def metrics(scene, off=(), **hours_since_backup):
    evidence = scene.evidence()
    for host, hours in hours_since_backup.items():
        evidence["hosts"][host]["found"]["backup_timer"] = {**TIMER, "good": {"time": NOW - hours * HOUR}}
    for host in off:
        evidence["hosts"][host] = {"roles": ["etcd"], "error": "it is unreachable"}
    return outputs(evidence)["raftmend.prom"]


def series(text):
    """promtool's clock begins at 0, so that is when the evidence was collected."""
    source = ",".join(f'{name}="{value}"' for name, value in SOURCE.items())
    for line in (line for line in text.splitlines() if not line.startswith("#")):
        name, _space, value = line.rpartition(" ")
        labelled = name.replace("{", f"{{{source},", 1) if "{" in name else f"{name}{{{source}}}"
        yield {"series": labelled, "values": f"{int(value) - NOW * ('_timestamp_' in name)}+0x30"}


def assert_alerts(directory, text, hours, *expected):
    """Each is its name, its summary and its further labels. No other may fire."""
    rules = {rule["alert"]: rule for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
    alerts = {name: [] for name in rules}
    for name, summary, labels in expected:
        labels = {**(SOURCE if text else {}), **labels, **rules[name]["labels"]}
        alerts[name].append({"exp_labels": labels, "exp_annotations": {"summary": summary}})
    cases = [{"eval_time": f"{hours}h", "alertname": name, "exp_alerts": alerts[name]} for name in rules]
    test = {"interval": "1h", "input_series": list(series(text)), "alert_rule_test": cases}
    path = directory / "test.yml"
    path.write_text(yaml.safe_dump({"rule_files": [str(RULES)], "evaluation_interval": "1h", "tests": [test]}))
    done = subprocess.run([program("promtool"), "test", "rules", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_healthy_cluster_raises_nothing_until_the_next_check_is_late(tmp_path):
    text = metrics(Scene(), node1=23, node2=23)
    assert f'raftmend_database_size_bytes{{host="node1",name="etcd1"}} {20 << 20}\n' in text
    assert f'raftmend_backup_last_success_timestamp_seconds{{host="node2"}} {NOW - 23 * HOUR}\n' in text
    assert_alerts(tmp_path, text, 25)
    late = "The last check of etcd is more than 26 hours old. Look at the job that runs it."
    assert_alerts(tmp_path, text, 27, ("EtcdCheckStale", late, {}))


def test_a_check_that_has_never_run(tmp_path):
    summary = "Prometheus has no result of the check of etcd. Look at the job that runs it, and at node_exporter."
    assert_alerts(tmp_path, "", 2, ("EtcdCheckMissing", summary, {}))


def finding(alert, words, name, host):
    return (
        alert,
        f"etcd has the {words} {name} on {host}. Read report.html.",
        {"id": name, "host": host, "waived": "false"},
    )


def test_findings(tmp_path):
    critical = finding("EtcdCriticalFinding", "critical finding", "cert.san_missing", "node2")
    warning = finding("EtcdWarningFinding", "warning", "cert.expiring", "node1")
    assert_alerts(tmp_path, metrics(broken()), 1, critical, warning)


def test_a_host_that_was_not_read(tmp_path):
    summary = "The last check of etcd could not read every host. Read report.html."
    assert_alerts(tmp_path, metrics(Scene(), off=["node3"]), 1, ("EtcdCheckIncomplete", summary, {}))


def test_a_database_near_its_own_quota(tmp_path):
    scene = Scene()
    scene["node3"].set({"quota-backend-bytes": 25 << 20})
    scene["node3"].storage["db_bytes"] = 45 << 19
    scene["node3"].start()
    text = "".join(line for line in metrics(scene).splitlines(True) if not line.startswith("raftmend_finding{"))
    summary = "etcd's database on node3 takes 90% of its quota."
    assert_alerts(tmp_path, text, 1, ("EtcdDatabaseNearQuota", summary, {"host": "node3", "name": "etcd3"}))


def test_the_newest_backup_counts(tmp_path):
    assert_alerts(tmp_path, metrics(Scene(), node1=72, node2=2), 1)
    summary = "At the last check, the newest scheduled backup of etcd was 2d 0h 0m 0s old."
    assert_alerts(tmp_path, metrics(Scene(), node1=72, node2=48), 1, ("EtcdBackupOld", summary, {}))


@pytest.mark.long
def test_the_nightly_script_hands_over_the_metrics_of_a_run_that_fails(tmp_path):
    [script] = re.findall(r"```sh\n(#!/bin/sh\n.*?)```", (CHECKOUT / "docs/pipelines.md").read_text(), re.DOTALL)
    (tmp_path / "inventory").write_text("[etcd]\nnode1 ansible_ssh_executable=/bin/false\n")
    (tmp_path / "textfiles").mkdir()
    script = re.sub(r"(?m)^(\w+)=/.*", rf"\1={tmp_path}/\1", script)
    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", "ANSIBLE_COLLECTIONS_PATH": str(link(tmp_path))}
    done = subprocess.run(["sh", "-c", script], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 2, done.stdout + done.stderr
    [metrics_file] = (tmp_path / "textfiles").iterdir()
    assert (metrics_file.name, metrics_file.stat().st_mode & 0o777) == ("raftmend.prom", 0o644)
    assert "raftmend_incomplete 1\n" in metrics_file.read_text()
