"""What outlives a job of ansible-runner, through which AWX runs every playbook."""

import base64
import json
import subprocess

import pytest

from tests.demo.fault import drop_own_address
from tests.lab import Spec, network
from tests.tools import environments

pytestmark = [pytest.mark.minutes(2), pytest.mark.long]


def job(cluster, directory, playbook, variables):
    """Its exit code, its output and its artifacts. It can write no report."""
    (directory / "env").mkdir(parents=True)
    (directory / "project").mkdir()
    (directory / "project/site.yml").write_text(f"- import_playbook: raftmend.etcd.{playbook}\n")
    (directory / "env/extravars").write_text(json.dumps({**variables, "raftmend_output_dir": "site.yml/reports"}))
    runner = environments.environment("ansible-runner") / "ansible-runner"
    words = ("run", directory, "--playbook", "site.yml", "--inventory", cluster.inventory, "--ident", "job")
    command = [*network.enter(cluster.lab.namespace), runner, *words]
    done = subprocess.run(command, env=cluster.controller.environment(), stdin=subprocess.DEVNULL, timeout=600)
    events = (json.loads(path.read_text()) for path in directory.glob("artifacts/job/job_events/*.json"))
    [last] = [event for event in events if event["event"] == "playbook_on_stats"]
    return done.returncode, (directory / "artifacts/job/stdout").read_text(), last["event_data"]["artifact_data"]


def serious(result):
    return [(each["id"], each["hosts"]) for each in result["findings"] if each["severity"] != "info"]


def test_a_workflow_that_diagnoses_repairs_and_diagnoses_again(lab, tmp_path):
    cluster = lab(Spec("kubespray", apiservers=0))
    drop_own_address(cluster, "node2")
    status, output, artifacts = job(cluster, tmp_path / "first", "diagnose", {})
    found = artifacts["etcd_diagnose_result"]
    assert (status, found["failed"], serious(found)) == (2, True, [("cert.san_missing", ["node2"])]), output
    assert "fatal: [node2]" in output and "CRITICAL  node2  cert.san_missing" in output

    # A workflow gives each job the artifacts of those before it, as extra variables.
    setting = {"raftmend_etcd_settings": {"snapshot-count": 4321}}
    status, output, more = job(cluster, tmp_path / "second", "repair", artifacts | setting)
    repair = more["etcd_repair_result"]
    assert (status, repair["failed"], serious(repair), repair["refused"]) == (0, False, [], []), output
    assert repair["changes"] and repair["run"] in output
    assert "etcd_snapshot_count: '4321'" in "".join(repair["installer_settings"].values())
    for name, text in repair["installer_settings"].items():
        assert base64.b64decode(repair["installer_settings_base64"][name]).decode() == text
        assert f"The file {name} for your installer could not be written" in output

    status, output, last = job(cluster, tmp_path / "third", "diagnose", artifacts | more)
    assert (status, last["etcd_diagnose_result"]["failed"]) == (0, False), output
    assert "This run has left no reports" in output
