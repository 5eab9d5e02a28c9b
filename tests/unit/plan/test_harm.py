"""A plan is checked as the cluster that it would make."""

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis import registry
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair, setting_requests
from plugins.plugin_utils._core.plan.requests.single_host import CertificateWish, certificate_change, setting_change
from tests.unit import pki
from tests.unit.plan.test_start_rule import alone
from tests.unit.plan.world import changes, outline, refusals
from tests.unit.scene import Scene

OTHER_CA = "/etc/kubernetes/pki/etcd/other.crt"
ABSENT = "/etc/kubernetes/pki/etcd/absent.crt"


@pytest.fixture(scope="module", params=["kubespray", "kubeadm"])
def diagnosis(request):
    """Of a healthy cluster, whose hosts have also been asked for the files that the tests' settings name."""
    scene = Scene(request.param, apiservers=2)
    evidence, other = scene.evidence(), pki.authority("other")
    for node in scene.nodes:
        node.write(OTHER_CA, other.pem)
        evidence["hosts"][node.name]["inspected"]["files"] |= {path: node.facts(path) for path in (OTHER_CA, ABSENT)}
    return scene.diagnose(evidence)


def repair(diagnosis, **options):
    return make_plan(diagnosis.model, requests_for_repair(diagnosis, Options(**options)), Options(**options))


@pytest.mark.parametrize(
    "settings, why",
    [
        ({"quota-backend-bytes": 1 << 20}, "critical storage.near_quota"),
        ({"quota-backend-bytes": 21 << 20}, "warning storage.near_quota"),
        ({"listen-client-urls": "https://0.0.0.0:2379,http://0.0.0.0:4001"}, "config.tls_not_in_force"),
        ({"listen-client-http-urls": "http://0.0.0.0:4001"}, "config.tls_not_in_force"),
        ({"listen-client-urls": "https://0.0.0.0:2479"}, "would no longer listen there"),
        ({"listen-peer-urls": "https://127.0.0.1:2380"}, "config.advertised_url"),
        ({"initial-advertise-peer-urls": "https://203.0.113.77:2380"}, "it would cause"),
        ({"trusted-ca-file": OTHER_CA}, "it would cause the critical cert."),
        ({"peer-trusted-ca-file": OTHER_CA}, "it would cause the critical cert."),
        ({"cert-file": ABSENT}, "cert.unusable"),
        ({"client-crl-file": ABSENT}, "cert.crl_file"),
        ({"peer-cert-allowed-cn": "nobody"}, "cert.not_allowed"),
        ({"cert-file": "/etc/kubernetes/pki/etcd/unread.crt"}, "was not read and so cannot be checked"),
        ({"data-dir": "/var/lib/etcd/new"}, "add setting to raftmend_allow"),
        ({"name": "other"}, "add setting to raftmend_allow"),
    ],
    ids=lambda value: str(*value) if isinstance(value, dict) else "",
)
def test_a_setting_that_would_add_a_fault_changes_no_member(diagnosis, settings, why):
    plan = repair(diagnosis, etcd_settings=settings)
    assert plan.steps == ()
    assert why in refusals(plan)["node1"]


def test_loopback_alone_is_refused_even_where_no_known_client_dials_the_address(diagnosis):
    plan = repair(diagnosis, etcd_settings={"listen-client-urls": "https://127.0.0.1:2379"})
    assert plan.steps == () and len(refusals(plan)) == 3


@pytest.mark.parametrize(
    "settings, why",
    [
        ({"etcd-servers": "http://203.0.113.11:2379"}, "apiserver.dead_endpoint"),
        ({"etcd-servers": "https://203.0.113.13:2379"}, "apiserver.single_endpoint"),
        ({"etcd-cafile": OTHER_CA}, "it would cause the critical"),
        ({"etcd-certfile": None}, "it would cause the critical"),
        ({"etcd-prefix": "/other"}, "add setting to raftmend_allow"),
    ],
    ids=str,
)
def test_the_same_holds_for_kube_apiserver(diagnosis, settings, why):
    plan = repair(diagnosis, apiserver_settings=settings)
    assert plan.steps == ()
    assert why in refusals(plan)["node1"]


def test_an_endpoint_that_is_no_members_is_left_for_the_host_to_try(diagnosis):
    plan = repair(diagnosis, apiserver_settings={"etcd-servers": "https://203.0.113.50:2379"})
    endpoints = [endpoint for step in plan.steps[1:] for endpoint in step.instructions[0].target.new_endpoints]
    assert [(each["url"], each["cluster_ids"]) for each in endpoints] == [("https://203.0.113.50:2379", ["c1"])] * 2


@pytest.mark.parametrize(
    "consent", [{"allow": ("storage.near_quota",)}, {"ignore": ({"id": "storage.*", "reason": "x"},)}]
)
def test_a_finding_that_the_operator_has_named_is_accepted(diagnosis, consent):
    plan = repair(diagnosis, etcd_settings={"quota-backend-bytes": 21 << 20}, **consent)
    assert not plan.refusals and len(plan.steps) == 4


def test_a_setting_that_waits_for_a_later_restart_is_judged_as_it_will_be_then():
    model = Scene().diagnose().model
    requests = setting_requests(model.members[:1], {"quota-backend-bytes": 1 << 20})
    assert "storage.near_quota" in refusals(make_plan(model, requests, Options(), restart=False))["node1"]


def test_a_fault_that_is_there_already_or_grows_milder_does_not_stand_in_the_way():
    scene = Scene()
    for node in scene.members:
        node.storage["db_bytes"] = 3 << 30
    for settings in ({"snapshot-count": 5}, {"quota-backend-bytes": (3 << 30) + 4096}):
        assert not repair(scene.diagnose(), etcd_settings=settings).refusals


def test_the_repairs_beside_a_harmful_setting_go_ahead():
    scene = Scene()
    scene["node2"].reissue(scene["node2"].paths.peer_cert, sans=["localhost"])
    plan = repair(scene.diagnose(), etcd_settings={"quota-backend-bytes": 1 << 20})
    assert {refusal.id for refusal in plan.refusals} == {"setting"}
    assert [change.path for change in changes(plan, "node2")] == [scene["node2"].paths.peer_cert]
    assert not [step for step in outline(plan) if step.startswith("restart")]


def test_a_check_that_cannot_judge_the_result_refuses_it(diagnosis, monkeypatch):
    def fragile(model, _options):
        return [] if model.members[0].config.value("max-wals") != 7 else [][0]

    checks = (*registry.all_checks(), fragile)
    monkeypatch.setattr("plugins.plugin_utils._core.diagnosis.diagnose.all_checks", lambda: checks)
    assert "could not be checked beforehand" in refusals(repair(diagnosis, etcd_settings={"max-wals": 7}))["node1"]


@pytest.mark.parametrize("quota, goes_ahead", [(8 << 20, False), ((2 << 30) + (1 << 20), True)])
def test_a_full_database_does_not_hide_that_the_quota_would_shrink(quota, goes_ahead):
    scene = Scene(apiservers=0)
    for node in scene.members:
        node.storage["db_bytes"] = (2 << 30) + (2 << 20)
    plan = repair(scene.diagnose(), etcd_settings={"quota-backend-bytes": quota})
    assert bool(plan.steps) is goes_ahead
    assert goes_ahead or "change, and not mend, the critical storage.near_quota" in refusals(plan)["node1"]


def test_a_plain_listener_does_not_hide_a_wider_one():
    scene = Scene(apiservers=0)
    for node in scene.members:
        node.set({"listen-client-urls": f"https://0.0.0.0:2379,http://{node.address}:4001"})
        node.start()
    wider = {"listen-client-urls": "https://0.0.0.0:2379,http://0.0.0.0:4001"}
    assert "config.tls_not_in_force" in refusals(repair(scene.diagnose(), etcd_settings=wider))["node1"]
    assert len(repair(scene.diagnose(), etcd_settings={"snapshot-count": 5}).restarts) == 3


@pytest.mark.parametrize("name", ["trusted-ca-file", "peer-trusted-ca-file"])
def test_a_module_does_not_leave_a_foreign_ca_for_the_next_restart(name):
    scene = Scene(apiservers=0)
    node, evidence = scene["node2"], scene.evidence()
    for path, text in ((OTHER_CA, ""), (ABSENT, pki.authority(key=scene.ca.key).pem)):
        node.write(path, pki.authority("other").pem + text)
        evidence["hosts"]["node2"]["inspected"]["files"][path] = node.facts(path)
    model = alone(evidence, "node2")
    foreign, both = (
        make_plan(model, setting_change(model, "etcd", None, name, path, False), Options(), restart=False)
        for path in (OTHER_CA, ABSENT)
    )
    assert (foreign.steps, len(foreign.refusals), outline(both)) == ((), 1, ["WriteFiles node2"])


def test_a_module_installs_a_certificate_with_fewer_names_only_on_request():
    scene = Scene(apiservers=0)
    node = scene["node2"]
    leaf = scene.ca.issue(**{**node.issued[node.paths.server_cert], "sans": ["localhost", "127.0.0.1", node.address]})
    model, wish = alone(scene.evidence(), "node2"), CertificateWish(node.paths.server_cert, content=leaf.pem)
    with pytest.raises(RaftmendError, match=r"lacks .*node2.*add cert\.san_missing to raftmend_allow"):
        certificate_change(model, wish)
    assert certificate_change(model, wish, allow=["cert.san_missing"])


def test_a_foreign_ca_is_refused_although_no_known_client_would_be_shut_out():
    scene = Scene(apiservers=0)
    evidence, other = scene.evidence(), pki.authority("other")
    for node in scene.nodes:
        node.write(OTHER_CA, other.pem)
        evidence["hosts"][node.name]["inspected"]["files"][OTHER_CA] = node.facts(OTHER_CA)
    plan = repair(scene.diagnose(evidence), etcd_settings={"trusted-ca-file": OTHER_CA})
    assert plan.steps == () and "would no longer trust CN=etcd-ca" in refusals(plan)["node1"]


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
@pytest.mark.parametrize("fault", ["cert.wrong_ca", "cert.ca_file"])
def test_the_refusals_of_a_process_end_with_its_restart(layout, fault):
    scene = Scene(layout)
    node = scene["node3"]
    other = pki.authority("other").pem
    node.write(node.paths.ca, other if fault == "cert.wrong_ca" else "\ufeff" + scene.ca.pem + other)
    node.start()
    assert scene.finding().id == fault
    plan = repair(scene.diagnose(), allow=(fault,))
    assert refusals(plan) == {}
    assert "RestartService node3" in outline(plan)
