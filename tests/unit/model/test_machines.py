import copy

import pytest

from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.evidence.machines import one_entry_per_machine
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.renewal.due import unread_hosts
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import setting_requests
from tests.unit.scene import Scene


def second_name(evidence, identified=True):
    """master1 is node1's name in the control plane's group."""
    hosts = evidence["hosts"]
    for name, entry in hosts.items() if identified else ():
        entry["found"]["machine"] = f"the machine of {name}"
    hosts["master1"] = copy.deepcopy(hosts["node1"])
    hosts["master1"] |= {"roles": ["control_plane"], "variables": {"ansible_host": "203.0.113.11"}}
    hosts["node1"]["roles"] = ["etcd"]
    return evidence


def unreachable(entry):
    for key in ("found", "inspected", "visit"):
        del entry[key]
    entry["error"] = "it is unreachable"


def not_root(entry):
    entry["found"]["uid"] = 1000


def cut_short(entry):
    entry["error"] = "the visit was cut short"


@pytest.mark.parametrize("identified", [True, False], ids=["present", "old evidence"])
def test_a_member_with_two_names_counts_once(identified):
    scene = Scene()
    scene["node3"].stop()
    model = build_model(second_name(scene.evidence(), identified))
    (cluster,) = model.clusters
    assert (len(cluster.members), cluster.up, len(model.apiservers)) == (3, 2, 1)
    plan = make_plan(model, setting_requests(model.members[:2], {"snapshot-count": 5}), Options())
    assert plan.steps == () and {each.host for each in plan.refusals} == {"node1", "node2"}


def test_the_machine_has_the_name_and_variables_of_the_etcd_group_and_the_roles_of_all():
    scene = Scene()
    evidence = second_name(scene.evidence())
    evidence["hosts"] = {"master1": evidence["hosts"].pop("master1"), **evidence["hosts"]}
    model = build_model(evidence)
    host = model.host_named("master1")
    assert (host.names, host.roles) == (("node1", "master1"), ("etcd", "control_plane"))
    assert host.variables["etcd_member_name"] == "etcd1" and model.etcd_hosts == ["node1", "node2", "node3"]
    assert scene.findings(evidence) == [] and unread_hosts(model) == []
    merged = one_entry_per_machine(evidence["hosts"])
    assert one_entry_per_machine(merged) == merged


@pytest.mark.parametrize("limit, door", [("node1 master1", "node1"), ("master1", "master1"), ("node2", None)])
def test_any_of_its_names_brings_it_within_the_limit(limit, door):
    evidence = second_name(Scene().evidence())
    for name, entry in evidence["hosts"].items():
        entry["changeable"] = name in limit
    host = build_model(evidence).hosts["node1"]
    assert (host.reached_as if host.changeable else None) == door


@pytest.mark.parametrize("fault", [unreachable, not_root, cut_short])
@pytest.mark.parametrize("bad, good", [("node1", "master1"), ("master1", "node1")])
def test_one_name_that_works_is_enough(fault, bad, good):
    evidence = second_name(Scene().evidence())
    fault(evidence["hosts"][bad])
    model = build_model(evidence)
    assert model.gaps == [] and unread_hosts(model) == []
    assert (model.hosts["node1"].reached_as, model.clusters[0].up) == (good, 3)


@pytest.mark.parametrize(
    "changes",
    [
        {"variables": {"ansible_host": "203.0.113.11", "ansible_port": "2222"}},
        {"variables": {"ansible_host": "203.0.113.11", "ip": "10.0.0.5"}},
        {"variables": {"ansible_host": "127.0.0.1"}},
        {"variables": {"ip": "172.17.0.1"}},
        {"roles": ["etcd"]},
    ],
)
def test_an_unreachable_name_that_may_be_another_machines_stays_unread(changes):
    evidence = second_name(Scene().evidence())
    for entry in evidence["hosts"].values():
        entry["found"]["addresses"].append("172.17.0.1/16")
    unreachable(evidence["hosts"]["master1"])
    evidence["hosts"]["master1"] |= changes
    assert unread_hosts(build_model(evidence)) == ["master1"]


@pytest.mark.parametrize("machines", ["abc", "aaa", [None] * 3], ids=["booted apart", "cloned live", "old evidence"])
def test_machines_with_one_hostname_stay_apart(machines):
    evidence = Scene().evidence()
    for entry, machine in zip(evidence["hosts"].values(), machines, strict=True):
        entry["found"] |= {"hostname": "localhost", "machine": machine}
    assert list(build_model(evidence).hosts) == ["node1", "node2", "node3"]


@pytest.mark.parametrize("name, waived", [("node1", True), ("master*", True), ("node2", False)])
def test_a_finding_has_the_etcd_name_and_is_waived_under_either(name, waived):
    scene = Scene()
    scene["node1"].set({"snapshot-count": 7})
    ignore = ({"id": "config.*", "reason": "known", "hosts": [name]},)
    finding = scene.finding(second_name(scene.evidence()), ignore=ignore)
    assert (finding.hosts, bool(finding.waived)) == (("node1",), waived)
