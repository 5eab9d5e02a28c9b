"""Whoever asks for a start or a restart, and whatever is printed, the same members are refused."""

import pytest

from plugins.plugin_utils._core.diagnosis.checks.member.rebuilding import own_entry
from plugins.plugin_utils._core.diagnosis.remedies import Restart, SetPeerUrls, Start
from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.renewal.planning import plan_renewal
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from plugins.plugin_utils._core.plan.requests.single_host import setting_change
from plugins.plugin_utils._core.plan.types import Request
from tests.unit.checks.test_deaths import BAD_WAL, under_systemd
from tests.unit.plan.world import outline, refusals
from tests.unit.scene import Scene

ROLL = {"etcd_settings": {"snapshot-count": 5}}


def with_wals(scene):
    for node in scene.members:
        node.storage |= {"member_id": f"a{node.number}", "cluster_id": "c1"}
    return scene


def repair(scene, evidence=None, **options):
    diagnosis = scene.diagnose(evidence, **options)
    return make_plan(diagnosis.model, requests_for_repair(diagnosis, Options(**options)), Options(**options))


def state_of(evidence, host):
    (member,) = evidence["hosts"][host]["inspected"]["members"].values()
    return member["state"]


def restored_on_node1():
    scene = with_wals(Scene(apiservers=0))
    scene["node2"].crash()
    scene["node3"].crash()
    scene["node1"].storage |= {"member_id": "1", "cluster_id": "f00"}
    evidence = scene.evidence()
    state = state_of(evidence, "node1")
    state["status"] = {"header": {"cluster_id": str(0xF00), "member_id": "1", "revision": "50"}, "leader": "1"}
    state["members"] = [{**scene.stored[0], "ID": "1"}]
    return scene, evidence


def test_no_playbook_starts_the_old_members_beside_a_restored_one():
    scene, evidence = restored_on_node1()
    model = scene.diagnose(evidence).model
    for plan in (plan_renewal(model, Options(renew_all=True), {}), repair(scene, evidence, **ROLL)):
        assert not [step for step in outline(plan) if step.startswith(("RestartService", "VerifyStart"))]
        assert all("node1 serves another cluster (f00)" in refusals(plan)[host] for host in ("node2", "node3"))


def test_the_diagnosis_offers_no_such_start_and_does_not_blame_the_restored_member():
    scene, evidence = restored_on_node1()
    findings = scene.findings(evidence)
    assert not [remedy for finding in findings for remedy in finding.fix.remedies]
    assert any(finding.summary.endswith("That may be a restore.") for finding in findings)


def cloned(layout="kubespray"):
    scene = with_wals(Scene(layout, apiservers=0))
    scene["node3"].crash()
    scene["node3"].storage["member_id"] = "a2"
    return scene


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_a_clone_is_one_finding_whose_advice_spares_the_original(layout):
    finding = cloned(layout).finding()
    assert (finding.id, finding.hosts, finding.fix.mode.value) == ("member.cloned", ("node3",), "on_request")
    assert own_entry(finding.fix.remedies[0].member).id == "a3" and "Do not remove member a2" in finding.fix.text


@pytest.mark.parametrize("original_runs", [True, False])
def test_a_clone_is_never_started_and_the_original_is(original_runs):
    scene = cloned()
    if not original_runs:
        scene["node2"].crash()
    plan = repair(scene, **ROLL)
    assert "holds the data of member a2, and the member list has a3" in refusals(plan)["node3"]
    assert ("RestartService node2" in outline(plan)) is not original_runs


def test_with_no_member_list_neither_of_two_holders_is_started():
    scene = cloned()
    scene["node1"].crash()
    scene["node2"].crash()
    model = scene.diagnose().model
    plan = make_plan(model, [Request("start", "", (Start(member),)) for member in model.members], Options())
    assert set(refusals(plan)) == {"node2", "node3"} and "RestartService node1" in outline(plan)


def test_the_originals_entry_is_never_pointed_at_the_clone():
    model = cloned().diagnose().model
    request = Request("move", "", (SetPeerUrls(model.members[2], ("https://203.0.113.13:2390",)),), allowed=True)
    assert "holds a copy" in refusals(make_plan(model, [request], Options(allow=("member.peer_url",))))["node3"]


def test_a_restart_that_the_start_rule_would_refuse_is_not_offered():
    scene = Scene(apiservers=0)
    scene["node2"].set({"force-new-cluster": "true"})
    scene["node2"].start()
    scene["node2"].set({"snapshot-count": "5"})
    (pending,) = (finding for finding in scene.findings() if finding.id == "config.pending_restart")
    assert pending.fix.remedies == () and "force-new-cluster is set" in pending.fix.text


def lose_address(scene):
    scene["node2"].set({"listen-client-urls": f"{scene['node2'].client_url},https://203.0.113.99:2379"})
    scene["node2"].start()
    return scene.evidence()


def install(version):
    def change(scene):
        evidence = scene.evidence()
        found = evidence["hosts"]["node2"]["found"]
        found["processes"][0]["exe"] = "/usr/local/bin/etcd (deleted)"
        found["banners"] = {"/usr/local/bin/etcd": f"etcd Version: {version}"} if version else {}
        for entry in evidence["hosts"].values():
            for link in entry["inspected"]["members"]["etcd.service"]["links"]:
                link["cluster_version"] = "3.5.0"
        return evidence

    return change


@pytest.mark.parametrize(
    "harm, why",
    [
        (lose_address, "would not come back from a restart: etcd on node2 is set to listen on 203.0.113.99"),
        (install("3.4.23"), "would not come back from a restart: node2 has etcd 3.4.23"),
        (install(None), "would not come back from a restart: its program /usr/local/bin/etcd is missing"),
        (install("3.5.30"), "(etcd 3.5.30 in place of 3.5.16)"),
    ],
    ids=["address gone", "older program", "no program", "newer program"],
)
def test_a_working_member_is_not_restarted_into_what_its_host_now_holds(harm, why):
    scene = Scene(apiservers=0)
    evidence = harm(scene)
    plan = repair(scene, evidence, **ROLL)
    assert why in refusals(plan)["node2"] and "RestartService node2" not in outline(plan)
    model = scene.diagnose(evidence).model
    assert make_plan(model, [Request("bare", "", (Restart(model.members[1]),))], Options()).steps == ()


@pytest.mark.parametrize("release, is_safe", [("3.5.30", False), ("3.5.31", True), ("3.6.11", False), ("3.6.12", True)])
def test_a_learners_peer_url_is_updated_only_where_it_stays_a_learner(release, is_safe):
    scene = Scene(members=4, apiservers=0, etcd=release)
    scene.stored[3] |= {"isLearner": True, "peerURLs": ["https://203.0.113.14:2390"]}
    diagnosis = scene.diagnose()
    (finding,) = (finding for finding in diagnosis.findings if finding.id == "member.peer_url")
    assert bool(finding.fix.remedies) is ("into the member list" in finding.fix.text) is is_safe
    request = Request("move", "", (SetPeerUrls(diagnosis.model.members[3], (scene["node4"].peer_url,)),))
    assert bool(make_plan(diagnosis.model, [request], Options()).steps) is is_safe


def test_no_playbook_starts_a_member_whose_log_says_that_its_data_is_damaged():
    scene = Scene(apiservers=0)
    scene["node2"].crash()
    scene["node2"].logs["etcd"] = under_systemd(5, BAD_WAL)
    plan = plan_renewal(scene.diagnose().model, Options(renew_all=True), {})
    assert "its last start failed" in refusals(plan)["node2"] and "RestartService node2" not in outline(plan)


def alone(evidence, host):
    """What a module sees."""
    return build_model({**evidence, "hosts": {host: evidence["hosts"][host]}})


def module_restart(evidence, host):
    model = alone(evidence, host)
    return make_plan(model, setting_change(model, "etcd", None, "snapshot-count", 5, True), Options())


def test_a_restored_member_on_a_host_that_was_not_read_is_known_by_its_peer_port():
    scene, evidence = restored_on_node1()
    for host in ("node2", "node3"):
        for link in evidence["hosts"][host]["inspected"]["members"]["etcd.service"]["links"]:
            link |= {"cluster_id": "f00"} if link["url"] == scene["node1"].peer_url else {}
    why = f"{scene['node1'].peer_url} serves another cluster (f00)"
    assert why in refusals(module_restart(evidence, "node2"))["node2"]
    evidence["hosts"]["node1"] = {"roles": ["etcd"], "error": "it is unreachable"}
    plan = repair(scene, evidence, **ROLL)
    assert plan.restarts == [] and why in refusals(plan)["node3"]


def test_a_module_tells_the_host_where_to_ask_for_a_member_that_is_down():
    scene = cloned()
    (restart,) = module_restart(scene.evidence(), "node3").restarts
    assert [each["peer_urls"] for each in restart.target.neighbours] == [[node.peer_url] for node in scene.nodes[:2]]


def test_a_restored_member_that_is_down_too_is_not_overrun():
    scene, _evidence = restored_on_node1()
    scene["node1"].stop()
    plan = repair(scene, **ROLL)
    assert plan.restarts == [] and "node1 holds the data of another cluster (f00)" in refusals(plan)["node2"]


def test_a_learner_is_judged_by_the_release_that_runs_as_well():
    scene = Scene(members=4, apiservers=0)
    scene.stored[3] |= {"isLearner": True, "peerURLs": ["https://203.0.113.14:2390"]}
    evidence = scene.evidence()
    for host in evidence["hosts"].values():
        host["found"]["banners"]["/usr/local/bin/etcd"] = "etcd Version: 3.5.31"
        host["found"]["processes"][0]["exe"] = "/usr/local/bin/etcd (deleted)"
    (finding,) = (finding for finding in scene.findings(evidence) if finding.id == "member.peer_url")
    assert finding.fix.remedies == () and "makes it a voter" in finding.fix.text


def with_expired_peers():
    scene = with_wals(Scene(apiservers=0))
    for node in scene.members:
        node.reissue(node.paths.peer_cert, days=-1)
    return scene


def test_a_crashing_member_that_must_not_start_keeps_its_files_and_the_others_are_mended():
    scene = with_expired_peers()
    scene["node3"].crash()
    scene["node3"].storage["has_wal"] = False
    (finding,) = (finding for finding in scene.findings() if finding.id == "cert.expired")
    assert "Leave the files on node3" in finding.fix.text and "holds no WAL" in finding.fix.text
    plan = repair(scene)
    assert set(refusals(plan)) == {"node3"} and {"WriteFiles node1", "WriteFiles node2"} <= set(outline(plan))


@pytest.mark.parametrize("options", [{}, ROLL])
def test_old_members_that_run_without_a_quorum_do_not_get_it_back_beside_a_restored_one(options):
    scene = with_expired_peers()
    scene["node1"].stop()
    scene["node1"].storage |= {"member_id": "1", "cluster_id": "f00"}
    plan = repair(scene, **options)
    assert plan.restarts == [] and {step.host for step in plan.steps if step.file_changes} <= {"node1"}
    assert "node1 holds the data of another cluster (f00)" in refusals(plan)["node2"]
