"""Runs that meet each other, outlast their lease, or fail, on one cluster."""

import json
import re

import pytest
import yaml

from tests.integration.extending import collection_with
from tests.integration.repairing import changed, pids, running_with, wait_for_output
from tests.lab import Spec, wait_until

pytestmark = pytest.mark.minutes(2)

LEASE = "/run/raftmend/lease.json"
SHIM = "/usr/local/sbin/systemctl"
# A restart waits here, after its gate and before it stops anything, for as long as /run/hold exists.
HOLDING = """#!/bin/sh
[ "$1" != reset-failed ] || { touch /run/held; while [ -e /run/hold ]; do sleep 0.1; done; }
exec /usr/bin/systemctl "$@"
"""
FAILING_REPAIR = """
from ..common.errors import RaftmendError
from .engine.types import Operation, Phase


def _fail(_situation):
    raise {error}("There is no plan.")


OPERATIONS["repair"] = Operation("repair", [Phase("fail", "", _fail)])
"""


@pytest.fixture(scope="module")
def cluster(lab):
    return lab(Spec("kubespray", apiservers=0))


@pytest.fixture
def held(cluster):
    """The member whose restart hangs until its /run/hold is removed."""
    node = cluster["node2"]
    node.write(SHIM, HOLDING, mode=0o755)
    node.run("touch /run/hold")
    yield node
    node.run(f"rm -f {SHIM} /run/hold /run/held")


def wait_until_held(node, playbook):
    wait_until(lambda: node.exists("/run/held") or playbook.poll() is not None, "the restart to begin")
    assert playbook.poll() is None, playbook.output


def locked(cluster):
    return [host.name for host in cluster.members if host.exists(LEASE)]


def play(path, tasks, hosts="etcd", **keywords):
    path.write_text(yaml.safe_dump([{"hosts": hosts, "gather_facts": False, "tasks": tasks, **keywords}]))
    return path


def role(name, **variables):
    imported = {"ansible.builtin.import_role": {"name": f"raftmend.etcd.{name}", "rolespec_validate": False}}
    return {"block": [imported], "vars": variables}


def setting(path, host, count, **keywords):
    arguments = {"name": "snapshot-count", "value": count, "restart": True}
    return play(path, [{"raftmend.etcd.setting": arguments}], host, **keywords)


@pytest.mark.parametrize(
    ("error", "keyword"), [("RaftmendError", "max_fail_percentage"), ("OSError", "any_errors_fatal")]
)
def test_a_plan_that_is_refused_or_crashes_gives_back_every_lock(cluster, tmp_path, error, keyword):
    failing = collection_with(tmp_path, "plugin_utils/_core/operations/known.py", FAILING_REPAIR.format(error=error))
    for host in cluster.members:
        host.run("rm -rf /run/raftmend")
    path = play(tmp_path / "fail.yml", [role("repair")], **{keyword: 1})
    run = cluster.playbook(path, "--limit", "node1,node2", collections=failing)
    assert run.rc == 2 and "There is no plan." in run.output, run.output
    assert all(host.exists("/run/raftmend/lease.lock") for host in cluster.members)
    assert locked(cluster) == [], run.output


def test_every_lease_is_renewed_during_a_long_step_on_another_host(cluster, held, tmp_path):
    hasty = collection_with(tmp_path, "plugin_utils/_core/operations/engine/stepper.py", "_RENEW_AFTER = 2\n")
    settings = {"raftmend_etcd_settings": {"snapshot-count": 1111}, "raftmend_snapshot": False}
    playbook = cluster.start_playbook("repair", "--limit", "node2", "-u", "deploy", vars=settings, collections=hasty)
    wait_until_held(held, playbook)

    def expiries():
        return [json.loads(host.read(LEASE))["expires"] for host in cluster.members]

    before = expiries()
    wait_until(lambda: all(new > old for new, old in zip(expiries(), before, strict=True)), "a renewal on every host")
    held.run("rm /run/hold")
    run = playbook.finish()
    assert run.rc == 0, run.output
    assert running_with(cluster, held, "ETCD_SNAPSHOT_COUNT=1111") and locked(cluster) == []


def test_a_run_plans_only_when_the_step_of_a_dead_run_has_ended(cluster, held):
    settings = {"raftmend_etcd_settings": {"snapshot-count": 2222}, "raftmend_snapshot": False}
    dead = cluster.start_playbook("repair", "--limit", "node2", vars=settings)
    wait_until_held(held, dead)
    dead.kill()
    second = cluster.start_playbook("repair", "--limit", "node2", vars=settings)
    wait_for_output(second, "Carry out the steps")
    assert "PLAN" not in second.output
    held.run("rm /run/hold")
    run = second.finish()
    # Evidence from before the wait would have shown a restart as missing.
    assert run.rc == 0 and "PLAN  nothing to change" in run.output, run.output
    assert running_with(cluster, held, "ETCD_SNAPSHOT_COUNT=2222") and locked(cluster) == []


def test_two_playbooks_that_call_setting_cannot_restart_two_members(cluster, held, tmp_path):
    first = cluster.start_playbook(setting(tmp_path / "first.yml", "node2", 3333, become=True), "-u", "deploy")
    wait_until_held(held, first)
    before = pids(cluster)
    second = cluster.playbook(setting(tmp_path / "second.yml", "node3", 3333))
    assert second.rc == 2 and "Another run holds the lock on node3: module by root" in second.output, second.output
    assert pids(cluster) == before and not changed(second)
    held.run("rm /run/hold")
    run = first.finish()
    assert run.rc == 0, run.output
    assert running_with(cluster, held, "ETCD_SNAPSHOT_COUNT=3333") and locked(cluster) == []


def test_several_roles_work_in_one_playbook_and_one_of_them_twice(cluster, tmp_path):
    repair = role("repair", raftmend_etcd_settings={"snapshot-count": 4444}, raftmend_snapshot=False)
    path = play(tmp_path / "several.yml", [repair, role("renew_certs"), repair, role("rollback")])
    run = cluster.playbook(path, "--limit", "node1")
    assert run.rc == 0, run.output
    headlines = re.findall(r"^(REPAIR|RENEW_CERTS|ROLLBACK)  (run|nothing)", run.output, re.MULTILINE)
    assert headlines == [("REPAIR", "run"), ("RENEW_CERTS", "nothing"), ("REPAIR", "nothing"), ("ROLLBACK", "run")]
    assert not running_with(cluster, "node1", "ETCD_SNAPSHOT_COUNT=4444") and locked(cluster) == []
