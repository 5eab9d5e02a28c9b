"""A member names its leader for some seconds after the quorum is lost."""

import pytest

from plugins.module_utils._host.protocol import TakeSnapshot
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit.scene import Scene


def just_after_a_crash(size, crashed):
    """The survivors still answer as they did before it."""
    scene = Scene(members=size, apiservers=0)
    before = scene.evidence()
    for node in scene.members[:crashed]:
        node.set({"heartbeat-interval": "250ms"})
        node.crash()
    evidence = scene.evidence()
    for node in scene.members[crashed:]:
        for key, member in evidence["hosts"][node.name]["inspected"]["members"].items():
            member["state"] = before["hosts"][node.name]["inspected"]["members"][key]["state"]
    return scene, evidence


@pytest.mark.parametrize(("size", "crashed", "up"), [(3, 1, 2), (3, 2, 0), (5, 2, 3), (5, 3, 0), (2, 1, 0)])
def test_a_leader_counts_only_while_enough_voters_run(size, crashed, up):
    scene, evidence = just_after_a_crash(size, crashed)
    (cluster,) = scene.diagnose(evidence).model.clusters
    assert (cluster.up, cluster.has_quorum) == (up, up > 0)


def test_the_repair_does_not_wait_for_a_snapshot_that_needs_a_quorum():
    scene, evidence = just_after_a_crash(3, 2)
    diagnosis = scene.diagnose(evidence)
    plan = make_plan(diagnosis.model, requests_for_repair(diagnosis, Options()), Options())
    assert [item.required for item in plan.instructions if isinstance(item, TakeSnapshot)] == [False]
    assert len(plan.restarts) == 2


def test_a_voter_that_started_between_the_two_visits_is_not_dead():
    scene, evidence = just_after_a_crash(3, 2)
    evidence["hosts"]["node3"]["inspected"] = Scene(apiservers=0).evidence()["hosts"]["node3"]["inspected"]
    assert scene.diagnose(evidence).model.clusters[0].has_quorum


def test_a_voter_on_a_host_that_was_not_read_is_not_dead():
    scene, evidence = just_after_a_crash(3, 2)
    evidence["hosts"]["node1"] = {"roles": ["etcd"], "error": "unreachable"}
    assert scene.diagnose(evidence).model.clusters[0].has_quorum
