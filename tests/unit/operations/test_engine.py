import copy
import re

import pytest

from plugins.module_utils._host.protocol import RestartService, TakeSnapshot
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis.findings import Diagnosis
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.advance import advance
from plugins.plugin_utils._core.operations.engine.run import Run
from plugins.plugin_utils._core.operations.engine.types import Situation
from plugins.plugin_utils._core.operations.known import OPERATIONS
from tests.unit import pki
from tests.unit.plan.world import World
from tests.unit.renewal.paper import Paper
from tests.unit.scene import Scene

ALL = ("node1", "node2", "node3")
ROLL = {"etcd_settings": {"snapshot-count": 5}}
DONE = {"changed": False, "undone": False, "outputs": {}}


def new_run(command, locked=ALL):
    return Run("provisional", command, {"token": "ours"}, locks={host: host for host in locked})


def next_round(run, scene, options=None, **fields):
    evidence = scene.evidence()
    situation = Situation(run, evidence, scene.diagnose(evidence), Options(**options or {}), pki.NOW, **fields)
    return advance(OPERATIONS[run.command], situation)


def run_through(run, paper, options=None, **fields):
    """As the role `apply` does. Returns the rounds."""
    rounds = []
    while not rounds or rounds[-1].more:
        rounds.append(next_round(run, paper.scene, options, **fields))
        paper.carry_out(run.steps)
        run.step_outputs, run.next_step = paper.step_outputs, len(run.steps)
        run.changes += len(run.steps)
    return rounds


@pytest.mark.parametrize("command", OPERATIONS)
def test_nothing_is_planned_from_what_was_read_without_a_lock(command):
    run = new_run(command, locked=["node2"])
    first = next_round(run, Scene(), ROLL)
    assert first.look_again and first.more and not run.plans and not run.rounds
    assert [(step.host, step.instructions) for step in run.steps] == [("node1", ()), ("node3", ())]
    for step in run.steps:
        run.record(step, {**DONE, "machine": step.host})
    next_round(run, Scene(), {**ROLL, "member": "node3", "restore_from": "latest"})
    assert run.rounds == 1 and run.id != "provisional"


def test_a_host_that_comes_back_is_locked_before_the_next_round_and_costs_it_no_outputs():
    run = new_run("rollback")
    next_round(run, Scene())
    run.step_outputs.outputs["node1"] = []
    del run.locks["node3"]
    assert next_round(run, Scene()).look_again
    assert run.steps[run.next_step].host == "node3" and run.step_outputs.outputs == {"node1": []}


@pytest.mark.parametrize("command", ["repair", "renew_certs", "rotate_ca"])
def test_check_mode_plans_one_round_and_gives_no_step_and_no_lock(command):
    run = new_run(command, locked=())
    only = next_round(run, Scene(apiservers=0), {**ROLL, "renew_all": True}, check_mode=True)
    assert only.plan.steps and not only.more and not only.files
    assert run.steps == [] and run.hosts_to_release == []


def test_no_round_follows_a_step_that_was_not_carried_out():
    run, scene = new_run("renew_certs"), Scene()
    assert next_round(run, scene, {"renew_all": True}).more
    assert not next_round(run, scene).more
    assert "could not carry out the step" in run.stopped and run.rounds == 1


def test_later_rounds_keep_the_snapshot_and_none_follows_a_stop():
    world, run = World(), new_run("rotate_ca", locked=())
    run.add_lock_steps(ALL)
    assert [run.label(index) for index in range(len(run.steps))] == ["lock"] * 3
    for step in run.steps:
        run.record(step, {**DONE, "machine": step.host})
    run.add(world.roll())
    assert [run.label(index) for index in range(len(run.steps))] == ["1/4", "2/4", "3/4", "4/4"]
    for step in run.steps:
        saved = {item.output: "/saved.db" for item in step.instructions if isinstance(item, TakeSnapshot)}
        run.record(step, {**DONE, "outputs": saved})
    run.add(world.roll())
    assert [type(step.instructions[0]) for step in run.steps] == [RestartService] * 3
    assert run.unlocked_hosts(world.model()) == []
    run.add(world.roll())
    assert run.steps == [] and "could not carry out the step" in run.stopped


@pytest.mark.parametrize(
    ("command", "cni_uses_etcd", "workers", "included"),
    [
        ("repair", True, None, False),
        ("renew_certs", False, None, False),
        ("renew_certs", True, None, True),
        ("renew_certs", True, False, False),
        ("rollback", True, None, False),
        ("rotate_ca", False, None, True),
    ],
)
def test_workers_are_read_only_where_they_matter(command, cni_uses_etcd, workers, included):
    run = new_run(command)
    first = next_round(
        run, Scene("kubeadm"), {"workers": workers}, unvisited_workers=["w"], cni_uses_etcd=cni_uses_etcd
    )
    assert (run.include_workers, first.look_again, not run.rounds) == (included,) * 3


def test_a_rotation_refuses_to_leave_workers_out():
    with pytest.raises(RaftmendError, match="leaves out 1 worker"):
        next_round(new_run("rotate_ca"), Scene(), {"workers": False}, unvisited_workers=["w"])


def test_a_renewal_ends_by_saying_what_is_served():
    rounds = run_through(new_run("renew_certs"), Paper(Scene()), {"renew_all": True})
    assert [bool(each.plan) for each in rounds] == [True, False]
    assert rounds[-1].text == "SERVED  node1, node2 and node3: the certificate on disk"


def test_a_renewal_without_the_cas_key_writes_its_requests():
    scene = Scene("kubeadm")
    paper = Paper(scene)
    for node in scene.members:
        node.remove(node.paths.ca_key)
    scene["node2"].reissue(scene["node2"].paths.peer_cert, days=10, starts=-355)
    files = run_through(new_run("renew_certs"), paper, output_dir="out/")[-1].files
    assert [text.partition("\n")[0] for text in files.write.values()] == ["-----BEGIN CERTIFICATE REQUEST-----"]
    assert "1 request went to out/" in files.announcement


def test_a_rotation_goes_through_its_phases_and_hands_out_the_new_ca_once():
    rounds = run_through(new_run("rotate_ca"), Paper(Scene(apiservers=0)))
    assert [re.findall(r"(?:PHASE|ROTATION) +(\S+)", each.text)[-1] for each in rounds] == [
        *("prepare", "trust", "leaves", "drop", "tidy", "complete:")
    ]
    assert [list(each.files.write) for each in rounds if each.files] == [["new-ca.pem"]]


def test_a_rollback_reads_the_journals_before_it_plans():
    rounds = run_through(new_run("rollback"), Paper(Scene()))
    assert [each.plan and each.plan.notes for each in rounds] == [None, ("No host has a run to undo.",)]


def test_a_machine_is_locked_and_changed_through_the_name_that_works():
    world, run = World(), new_run("repair", locked=["node1", "node3"])
    world.hosts["node2"]["found"]["machine"] = "second"
    world.hosts["master2"] = {**copy.deepcopy(world.hosts["node2"]), "roles": ["control_plane"]}
    world.hosts["node2"]["found"]["uid"] = 1000
    situation = Situation(run, world.evidence(), Diagnosis(world.model(), (), ()), Options(**ROLL), pki.NOW)
    advance(OPERATIONS["repair"], situation)
    (lock,) = run.steps
    assert run.delegate_for(lock) == "master2"
    run.record(lock, {**DONE, "machine": "second"})
    advance(OPERATIONS["repair"], situation)
    request = run.request([step for step in run.steps if step.host == "node2"][-1], situation.options)
    assert (request["host"], request["lease"], request["journal"]["hosts"]) == ("master2", "keep", ["node2"])
    assert run.hosts_to_release == ["master2"]
