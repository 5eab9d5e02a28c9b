"""A run that reads one node of three, as on its console."""

import pytest

from plugins.plugin_utils._core.diagnosis.remedies import Restart, Start
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.types import Request
from plugins.plugin_utils._core.reports.document import report
from plugins.plugin_utils._core.reports.views import headcount
from tests.unit.data_scene import with_data
from tests.unit.scene import Scene

LEFT_ALONE = "the other members were not read, and this step leaves them alone"


def seen_from(scene, *hosts):
    evidence = scene.evidence()
    evidence["hosts"] = {host: evidence["hosts"][host] for host in hosts}
    return evidence


def silence(evidence):
    for entry in evidence["hosts"].values():
        for member in entry["inspected"]["members"].values():
            member["state"] = {"errors": {"client": {"reason": "alert", "detail": "bad certificate"}}}
    return evidence


def plan_of(remedy, model, service):
    return make_plan(model, [Request("a.fault", "A fault.", (remedy(service),))], Options())


def meanwhile(plan):
    assert not plan.refusals
    return [step.availability for step in plan.steps if step.availability]


def blind_spots(diagnosis):
    return [gap.hosts for gap in diagnosis.gaps if gap.what == "whether the cluster serves"]


def test_a_member_that_is_down_is_started_and_nothing_is_claimed_of_the_others():
    scene = Scene()
    scene["node2"].crash()
    diagnosis = scene.diagnose(seen_from(scene, "node2"))
    assert meanwhile(plan_of(Start, diagnosis.model, diagnosis.model.members[0])) == [LEFT_ALONE]
    assert blind_spots(diagnosis) == [("etcd1", "etcd3")]
    [finding] = [each for each in diagnosis.findings if each.severity.value == "critical"]
    assert finding.id == "member.down"
    assert "not known whether the cluster serves" in finding.risk
    described = report(diagnosis, seen_from(scene, "node2"), Options())
    assert "most members were not read" in described["verdict"]["text"]
    assert headcount(described["clusters"]) == ("1 of 3", "read")


def test_a_member_that_runs_and_cannot_be_asked_is_not_restarted():
    scene = Scene()
    model = scene.diagnose(silence(seen_from(scene, "node2"))).model
    plan = plan_of(Restart, model, model.members[0])
    assert not plan.steps
    assert "may need it for its quorum" in plan.refusals[0].why


def test_a_member_that_is_cut_off_is_restarted_and_the_others_may_still_serve():
    scene = Scene()
    scene.cut("node2", ":2380")
    scene.cut("*", "203.0.113.12:2380")
    diagnosis = scene.diagnose(seen_from(scene, "node2"))
    assert meanwhile(plan_of(Restart, diagnosis.model, diagnosis.model.members[0])) == [LEFT_ALONE]
    assert blind_spots(diagnosis) == [("etcd1", "etcd3")]


def test_a_member_that_is_cut_off_does_not_declare_the_quorum_lost():
    scene = Scene()
    scene.cut("node2", ":2380")
    scene.cut("*", "203.0.113.12:2380")
    evidence = seen_from(scene, "node2")
    diagnosis = scene.diagnose(evidence)
    [finding] = [each for each in diagnosis.findings if each.severity.value == "critical"]
    assert finding.summary.startswith("Either the quorum is lost, or node2 is cut off")
    assert "best data" not in finding.summary and "raftmend.etcd.recover" not in finding.fix.text
    assert "The cluster has no quorum" not in finding.symptoms
    assert "quorum is lost" not in report(diagnosis, evidence, Options())["verdict"]["text"]

    for host in ("node1", "node3"):
        evidence["hosts"][host] = {"roles": ["etcd"], "error": "it is unreachable"}
    finding = scene.findings(evidence)[0]
    assert finding.summary.startswith("Quorum is lost") and "raftmend.etcd.recover" in finding.fix.text


def test_a_kube_apiserver_that_the_other_members_may_serve_is_not_restarted():
    scene = Scene()
    scene["node1"].crash()
    model = scene.diagnose(seen_from(scene, "node1")).model
    plan = plan_of(Restart, model, model.apiservers[0])
    assert not plan.steps
    assert "raftmend_allow_downtime" in plan.refusals[0].why


def test_the_database_tells_of_members_that_the_settings_do_not_name():
    scene = Scene("kubeadm")
    scene["node1"].set({"initial-cluster": f"node1={scene['node1'].peer_url}"})
    scene["node1"].crash()
    scene["node1"].storage["member_id"] = "a1"
    stored = [{"id": f"{each.member_id:x}", "name": "", "peer_urls": [each.peer_url]} for each in scene.members]
    evidence = with_data(scene, node1={"database": {"path": "/var/lib/etcd/member/snap/db", "members": stored}})
    evidence["hosts"] = {"node1": evidence["hosts"]["node1"]}
    diagnosis = scene.diagnose(evidence)
    assert blind_spots(diagnosis) == [("203.0.113.12", "203.0.113.13")]
    assert diagnosis.model.clusters[0].size == 3


def test_a_member_that_is_up_speaks_for_the_cluster():
    scene = Scene()
    evidence = seen_from(scene, "node2")
    assert {finding.id for finding in scene.findings(evidence)} == {"installer.inventory"}
    assert scene.findings(evidence | {"inventory": ["node2,"]}) == []
    diagnosis = scene.diagnose(evidence)
    assert [gap.hosts for gap in diagnosis.gaps] == [("etcd1",), ("etcd3",)]
    assert not diagnosis.model.clusters[0].is_out_of_sight


@pytest.mark.parametrize(
    ("are_down", "said"),
    [(True, "there is no quorum to lose"), (False, "it is not known whether the cluster has a quorum")],
)
def test_with_every_host_read_a_plan_says_only_what_is_known(are_down, said):
    scene = Scene()
    for node in scene.members if are_down else ():
        node.crash()
    diagnosis = scene.diagnose(scene.evidence() if are_down else silence(scene.evidence()))
    assert meanwhile(plan_of(Restart, diagnosis.model, diagnosis.model.members[0])) == [said]
    assert blind_spots(diagnosis) == []
