import pytest

from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit.scene import Scene, outline

ALLOWED = Options(allow=("storage.nospace",))


def out_of_space():
    scene = Scene()
    scene["node2"].alarms.append("NOSPACE")
    scene["node2"].storage["db_bytes"] = 2 << 30
    return scene


def plan(diagnosis):
    return make_plan(diagnosis.model, requests_for_repair(diagnosis, ALLOWED), ALLOWED)


def test_space_is_reclaimed_one_member_at_a_time_with_the_leader_last():
    scene = out_of_space()
    assert outline(scene.finding()) == "storage.nospace critical node2 on_request"
    steps = [(type(step.instructions[0]).__name__, step.host) for step in plan(scene.diagnose()).steps]
    assert [do for do, _ in steps] == ["TakeSnapshot", "Compact", *["Defragment"] * 3, "DisarmAlarm"]
    assert [host for do, host in steps if do == "Defragment"] == ["node2", "node3", "node1"]


def test_no_space_is_reclaimed_unless_every_member_is_within_the_limit():
    scene = out_of_space()
    evidence = scene.evidence()
    evidence["hosts"]["node3"]["changeable"] = False
    planned = plan(scene.diagnose(evidence))
    assert planned.steps == ()
    assert "node3 is outside --limit" in planned.refusals[0].why


@pytest.mark.parametrize("trouble", [lambda node: node.stop(), lambda node: node.alarms.append("CORRUPT")])
def test_other_trouble_comes_before_space(trouble):
    scene = out_of_space()
    trouble(scene["node3"])
    assert plan(scene.diagnose()).steps == ()


@pytest.mark.parametrize(
    ("storage", "options", "expected"),
    [
        ({"db_bytes": 1800 << 20}, {}, ["storage.near_quota warning"]),
        ({"db_bytes": 1800 << 20}, {"full_percent": 90}, []),
        ({"free_bytes": 5 << 30}, {}, ["storage.disk_full warning"]),
        ({"free_bytes": 1 << 20}, {}, ["storage.disk_full critical"]),
        ({"filesystem": "tmpfs"}, {}, ["member.data_on_tmpfs critical"]),
        ({"filesystem": "overlay"}, {}, []),
    ],
)
def test_room_and_filesystem(storage, options, expected):
    scene = Scene()
    scene["node2"].storage.update(storage)
    assert list(map(outline, scene.findings(**options))) == [f"{each} node2 advice" for each in expected]


def test_a_full_disk_explains_a_crash():
    scene = Scene()
    scene["node2"].storage["free_bytes"] = 0
    scene["node2"].crash()
    assert outline(scene.finding()) == "storage.disk_full critical node2 advice"


@pytest.mark.parametrize(
    ("count", "slow", "seconds", "found"), [(6, 6, 1.5, 1), (40, 1, 9, 0), (1, 1, 2, 0), (0, 0, 0, 0), (6, 6, 0.5, 0)]
)
def test_a_disk_is_slow_when_most_of_its_new_fsyncs_are(count, slow, seconds, found):
    scene = Scene()
    evidence = scene.evidence()
    state = evidence["hosts"]["node2"]["inspected"]["members"]["etcd.service"]["state"]
    state["fsyncs"] = {"count": count, "slow": slow, "seconds": seconds}
    assert list(map(outline, scene.findings(evidence))) == ["storage.slow_disk warning node2 advice"] * found


@pytest.mark.parametrize(
    ("layout", "host", "found"), [("kubespray", "node1", 1), ("kubespray", "node2", 0), ("kubeadm", "node1", 0)]
)
def test_only_kubesprays_first_host_needs_the_ca_key(layout, host, found):
    scene = Scene(layout)
    scene[host].remove(scene[host].paths.ca_key)
    assert list(map(outline, scene.findings())) == ["installer.ca_key_missing warning node1 advice"] * found


@pytest.mark.parametrize(
    "change",
    [
        lambda node: node.variables.update(access_ip="198.51.100.7"),
        lambda node: node.variables.update(etcd_member_name="etcd1"),
        lambda node: node.roles.__setitem__(0, "control_plane"),
    ],
)
def test_the_inventory_disagrees(change):
    scene = Scene()
    change(scene["node2"])
    assert outline(scene.finding()) == "installer.inventory warning node2 advice"


def test_a_working_member_that_the_inventory_lacks():
    scene = Scene()
    evidence = scene.evidence()
    del evidence["hosts"]["node3"]
    assert outline(scene.finding(evidence)) == "installer.inventory warning etcd3 advice"
